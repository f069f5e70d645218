import functools

import torch
from torch import nn
from torch.nn import functional

from benchmarks.networks import EPSILON, LEARNING_RATE, MOMENTUM

native = torch.tensor


def channels_last(x):
    """PyTorch's order of axes, over memory that keeps the channels together."""
    return x.permute(0, 3, 1, 2) if x.ndim == 4 else x


def batch_norm(x, mean, variance, offset, scale):
    y = functional.batch_norm(channels_last(x), mean, variance, scale, offset, eps=EPSILON)
    return y.permute(0, 2, 3, 1)


_norm_layer = functools.cache(lambda channels: nn.BatchNorm2d(channels, EPSILON))


def batch_norm_training(x, dy):
    layer, x = _norm_layer(x.shape[-1]), channels_last(x).requires_grad_()
    gradients = torch.autograd.grad(layer(x), [x, layer.weight, layer.bias], channels_last(dy))
    return gradients[0].permute(0, 2, 3, 1)


def upsample(x):
    y = functional.interpolate(channels_last(x), scale_factor=2, mode="bilinear")
    return y.permute(0, 2, 3, 1)


def chain(start, b):
    x = start.requires_grad_()
    for _ in range(250):
        x = x + torch.tanh(x * b) * 0.01
    return torch.autograd.grad(x.sum(), start)[0]


KERNELS = {
    "add": torch.add,
    "mul": torch.mul,
    "add_transposed": lambda a, b: a + b.T,
    "exp": torch.exp,
    "exp_strided": lambda x: torch.exp(x[::2]),
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "softplus": functional.softplus,
    "erf": torch.erf,
    "sin": torch.sin,
    "sinh": torch.sinh,
    "cumsum1": lambda x: torch.cumsum(x, 1),
    "top5": lambda x: torch.topk(x, 5).values,
    "upsample": upsample,
    "pow": torch.pow,
    "atan2": torch.atan2,
    "mod": torch.remainder,
    "sum": lambda x: torch.sum(x, dtype=x.dtype),
    "sum0": lambda x: torch.sum(x, 0),
    "sum1": lambda x: torch.sum(x, 1),
    "sum1_transposed": lambda x: torch.sum(x.T, 1),
    "max1": lambda x: torch.amax(x, 1),
    "argmax1": lambda x: torch.argmax(x, 1),
    "softmax": lambda x: torch.softmax(x, -1),
    "batch_norm": batch_norm,
    "batch_norm_training": batch_norm_training,
    "matmul": torch.matmul,
    "chain": chain,
}


class Residual(nn.Sequential):
    def forward(self, x):
        return super().forward(x) + x


class Flatten(nn.Module):
    def forward(self, x):
        return x.permute(0, 2, 3, 1).flatten(1)  # a view, since the channels are last in memory


def _weighted(kind, kernel, stride):
    if kind == "dense":
        layer = nn.Linear(*kernel.shape)
        layer.weight.data, layer.bias.data = kernel.T.contiguous(), torch.zeros(kernel.shape[1])
        return layer
    size, _, inputs, outputs = kernel.shape
    groups, order = (1, (3, 2, 0, 1)) if kind == "conv" else (inputs, (2, 3, 0, 1))
    layer = nn.Conv2d(inputs, outputs * groups, size, stride, size // 2, groups=groups, bias=False)
    layer.weight.data = kernel.permute(order).clone(memory_format=torch.channels_last)
    return layer


def network(workload, images, labels, *kernels):
    kernels, layers = iter(kernels), []
    plain = {
        "norm": lambda: (nn.BatchNorm2d if images.ndim == 4 else nn.BatchNorm1d)(width, EPSILON),
        "relu": lambda: nn.ReLU(inplace=True),
        "relu6": lambda: nn.ReLU6(inplace=True),
        "pool": lambda: nn.MaxPool2d(2),
        "flatten": Flatten,
        "average": lambda: nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()),
    }
    for kind, *settings in workload.layers:
        if kind in plain:
            layers.append(plain[kind]())
        elif kind == "keep":
            kept = len(layers)
        elif kind == "add":
            layers[kept:] = [Residual(*layers[kept:])]
        else:
            layers.append(_weighted(kind, next(kernels), settings[-1]))
            width = len(layers[-1].weight)
    model, x = nn.Sequential(*layers).train(workload.training), channels_last(images)
    if not workload.training:
        return torch.inference_mode()(lambda: model(x))
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE, MOMENTUM)

    def step():
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step
