"""What each layer should compute, in NumPy loops. `w` holds the weights by their short names."""

import functools
import itertools
import math

import numpy as np


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


ACTIVATIONS = {"linear": lambda x: x, "tanh": np.tanh, "softmax": softmax}


def windows(x, size, strides, padding, gaps=None, fill=0.0):
    """[batch, *places, *taps, channels]."""
    gaps = gaps or [1] * len(size)
    spans = [(taps - 1) * gap + 1 for taps, gap in zip(size, gaps)]
    margins = []
    for length, span, stride in zip(x.shape[1:], spans, strides):
        total = max((math.ceil(length / stride) - 1) * stride + span - length, 0)
        same = total // 2, total - total // 2
        margins.append({"valid": (0, 0), "causal": (span - 1, 0), "same": same}[padding])
    x = np.pad(x, [(0, 0), *margins, (0, 0)], constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, spans, range(1, len(size) + 1))
    return np.moveaxis(view, len(size) + 1, -1)[:, *[np.s_[::n] for n in (*strides, *gaps)]]


def conv(c, w, x):
    kernel = w.get("kernel", w.get("depthwise_kernel"))
    groups = c.get("groups", 1) if "kernel" in w else x.shape[-1]
    if "kernel" not in w:
        kernel = kernel.reshape(*kernel.shape[:2], 1, -1)
    patches = windows(x, c["kernel_size"], c["strides"], c["padding"], c["dilation_rate"])
    parts = zip(np.split(patches, groups, -1), np.split(kernel, groups, -1))
    y = np.concatenate([np.tensordot(p, k, k.ndim - 1) for p, k in parts], -1)
    return (y @ w["pointwise_kernel"][0, 0] if "pointwise_kernel" in w else y) + w.get("bias", 0)


def conv_transpose(c, w, x):
    lengths, strides = np.array(x.shape[1:-1]), np.array(c["strides"])
    spans = (np.array(c["kernel_size"]) - 1) * c["dilation_rate"] + 1
    full = (lengths - 1) * strides + spans
    y = np.zeros((len(x), *(full + strides), c["filters"]))
    for place, tap in itertools.product(np.ndindex(*lengths), np.ndindex(*c["kernel_size"])):
        y[:, *(place * strides + np.multiply(tap, c["dilation_rate"]))] += (
            x[:, *place] @ w["kernel"][tap].T
        )
    size = lengths * strides if c["padding"] == "same" else np.maximum(full, lengths * strides)
    if c["output_padding"]:
        size = full - (spans // 2 * 2 if c["padding"] == "same" else 0) + c["output_padding"]
    start = np.maximum(full - size, 0) // 2
    return y[:, *map(slice, start, start + size)] + w["bias"]


def pool(reduce, c, w, x):
    patches = windows(x, c["pool_size"], c["strides"], c["padding"], fill=np.nan)
    return reduce(patches, tuple(range(x.ndim - 1, patches.ndim - 1)))


def global_pool(reduce, c, w, x):
    return reduce(x, tuple(range(1, x.ndim - 1)), keepdims=c["keepdims"])


def up_sample(c, w, x):
    for axis, times in enumerate(np.atleast_1d(c["size"]), 1):
        old, new = np.arange(x.shape[axis]), np.arange(x.shape[axis] * times)
        at = {"nearest": new // times, "bilinear": new / times}.get(
            c.get("interpolation", "nearest"), (new + 0.5) / times - 0.5
        )
        x = np.apply_along_axis(functools.partial(np.interp, at, old), axis, x)
    return x


def crop(c, w, x):
    pairs = np.reshape(c["cropping"], (-1, 2))
    return x[:, *[slice(a, length - b) for (a, b), length in zip(pairs, x.shape[1:])]]


def normalize(c, w, x):
    axes = tuple(np.atleast_1d(c["axis"]) % x.ndim)
    w = {k: np.expand_dims(v, tuple(set(range(x.ndim)) - set(axes))) for k, v in w.items()}
    mean = w.get("moving_mean", x.mean(axes, keepdims=True))
    variance = w.get("moving_variance", x.var(axes, keepdims=True))
    return (x - mean) / np.sqrt(variance + c["epsilon"]) * w.get("gamma", 1) + w.get("beta", 0)


def relu(c, w, x):
    below = c["negative_slope"] * (x - c["threshold"])
    return np.minimum(np.where(x > c["threshold"], x, below), c["max_value"] or np.inf)


def dot(c, w, a, b):
    i, j = np.broadcast_to(c["axes"], 2) % [a.ndim, b.ndim]
    if c["normalize"]:
        a, b = (x / np.linalg.norm(x, axis=k, keepdims=True) for x, k in ((a, i), (b, j)))
    return np.array([np.atleast_1d(np.tensordot(p, q, (i - 1, j - 1))) for p, q in zip(a, b)])


def unchanged(c, w, x):
    return x


# By the layer's name, without its "1d", "2d" or "3d".
FORMULAS = {
    "dense": lambda c, w, x: x @ w["kernel"] + w["bias"],
    "activation": unchanged,
    "relu": relu,
    "leaky_relu": lambda c, w, x: np.where(x > 0, x, c["alpha"] * x),
    "prelu": lambda c, w, x: np.where(x > 0, x, w["alpha"] * x),
    "elu": lambda c, w, x: np.where(x > 0, x, c["alpha"] * np.expm1(x)),
    "thresholded_relu": lambda c, w, x: x * (x > c["theta"]),
    "softmax": lambda c, w, x: softmax(x, tuple(np.atleast_1d(c["axis"]))),
    "dropout": unchanged,
    "spatial_dropout": unchanged,
    "alpha_dropout": unchanged,
    "gaussian_noise": unchanged,
    "gaussian_dropout": unchanged,
    "flatten": lambda c, w, x: x.reshape(len(x), -1),
    "reshape": lambda c, w, x: x.reshape(len(x), *c["target_shape"]),
    "permute": lambda c, w, x: x.transpose(0, *c["dims"]),
    "repeat_vector": lambda c, w, x: np.stack([x] * c["n"], 1),
    "rescaling": lambda c, w, x: x * c["scale"] + c["offset"],
    "zero_padding": lambda c, w, x: np.pad(x, [(0, 0), *np.reshape(c["padding"], (-1, 2)), (0, 0)]),
    "cropping": crop,
    "up_sampling": up_sample,
    "conv": conv,
    "depthwise_conv": conv,
    "separable_conv": conv,
    "conv_transpose": conv_transpose,
    "max_pooling": functools.partial(pool, np.nanmax),
    "average_pooling": functools.partial(pool, np.nanmean),
    "global_max_pooling": functools.partial(global_pool, np.max),
    "global_average_pooling": functools.partial(global_pool, np.mean),
    "batch_normalization": normalize,
    "layer_normalization": normalize,
    "add": lambda c, w, *xs: sum(x[:, None] if x.ndim < xs[-1].ndim else x for x in xs),
    "subtract": lambda c, w, a, b: a - b,
    "multiply": lambda c, w, a, b: a * b,
    "average": lambda c, w, *xs: np.mean(xs, 0),
    "maximum": lambda c, w, *xs: np.max(xs, 0),
    "minimum": lambda c, w, *xs: np.min(xs, 0),
    "concatenate": lambda c, w, *xs: np.concatenate(xs, c["axis"]),
    "dot": dot,
}


def expected(kind, config, weights, xs):
    formula = functools.partial(FORMULAS[kind], config, weights)
    if config.get("data_format") == "channels_first":
        y = np.moveaxis(formula(np.moveaxis(xs[0], 1, -1)), -1, 1)
    else:
        y = formula(*xs)
    return ACTIVATIONS[config.get("activation", "linear")](y)
