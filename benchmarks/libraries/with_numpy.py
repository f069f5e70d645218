import numpy as np

from benchmarks.workloads import EPSILON, LEARNING_RATE, MOMENTUM

native = np.array


def batch_norm(x, mean, variance, offset, scale):
    return (x - mean) * (scale / np.sqrt(variance + EPSILON)) + offset


KERNELS = {
    "add": np.add,
    "exp": np.exp,
    "sum": np.sum,
    "batch_norm": batch_norm,
    "matmul": np.matmul,
}


def training(images, labels, *weights):
    """NumPy has no autodiff, so the backward pass is written out."""
    *hidden, last = weights
    layers = [(w, np.zeros_like(w[0]), np.ones_like(w[0])) for w in hidden]
    velocities = {}

    def descend(parameter, gradient):
        velocity = velocities[id(parameter)] = (
            MOMENTUM * velocities.get(id(parameter), 0) + gradient
        )
        parameter -= LEARNING_RATE * velocity

    def step():
        x, saved = images, []
        for w, offset, scale in layers:
            z = x @ w
            spread = np.sqrt(z.var(0) + EPSILON)
            unit = (z - z.mean(0)) / spread
            y = np.maximum(unit * scale + offset, 0)
            saved.append((x, unit, spread, y))
            x = y
        logits = x @ last
        logits -= logits.max(1, keepdims=True)
        log_p = logits - np.log(np.exp(logits).sum(1, keepdims=True))

        dz = (np.exp(log_p) - labels) / len(x)
        above = last
        for (w, offset, scale), (x, unit, spread, y) in zip(layers[::-1], saved[::-1]):
            dy = (dz @ above.T) * (y > 0)
            descend(above, y.T @ dz)
            d_offset, d_scale = dy.sum(0), (dy * unit).sum(0)
            dz = (dy - (d_offset + unit * d_scale) / len(x)) * (scale / spread)
            descend(offset, d_offset)
            descend(scale, d_scale)
            above = w
        descend(above, images.T @ dz)
        return -(labels * log_p).sum(1).mean()

    return step
