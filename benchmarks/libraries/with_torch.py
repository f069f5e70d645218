import torch
from torch.nn import functional

from benchmarks.workloads import EPSILON, LEARNING_RATE, MOMENTUM

native = torch.tensor


def batch_norm(x, mean, variance, offset, scale):
    channels_last = x.permute(0, 3, 1, 2)
    y = functional.batch_norm(channels_last, mean, variance, scale, offset, eps=EPSILON)
    return y.permute(0, 2, 3, 1)


KERNELS = {
    "add": torch.add,
    "exp": torch.exp,
    "sum": torch.sum,
    "batch_norm": batch_norm,
    "matmul": torch.matmul,
}


def training(images, labels, *weights):
    *hidden, last = (w.requires_grad_() for w in weights)
    offsets = [torch.zeros(w.shape[1], requires_grad=True) for w in hidden]
    scales = [torch.ones(w.shape[1], requires_grad=True) for w in hidden]
    optimizer = torch.optim.SGD([*weights, *offsets, *scales], LEARNING_RATE, MOMENTUM)

    def step():
        optimizer.zero_grad()
        x = images
        for w, offset, scale in zip(hidden, offsets, scales):
            x = functional.batch_norm(x @ w, None, None, scale, offset, True, eps=EPSILON).relu()
        loss = functional.cross_entropy(x @ last, labels)
        loss.backward()
        optimizer.step()
        return loss.detach()

    return step
