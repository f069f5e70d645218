"""Convolution and pooling, against references that visit one window at a time."""

import numpy as np

import minitf as tf
from tests.ops.table import Case, normal


def over_windows(fold, x, size, strides, margins, dilations=None, fill=0.0):
    """`fold` of each [*size, channels] window of the batch `x`, padded with `fill`."""
    dilations = dilations or [1] * len(size)
    x = np.pad(x, [(0, 0), *margins, (0, 0)], constant_values=fill)
    spans = [(n - 1) * d + 1 for n, d in zip(size, dilations)]
    counts = [(n - span) // s + 1 for n, span, s in zip(x.shape[1:], spans, strides)]
    rows = [
        fold(image[tuple(map(slice, start, start + spans, dilations))])
        for image in x
        for start in np.array(list(np.ndindex(*counts))) * strides
    ]
    return np.reshape(rows, (len(x), *counts, -1))


def conv(x, w, *geometry):
    return over_windows(lambda v: np.tensordot(v, w, v.ndim), x, w.shape[:-2], *geometry)


def depthwise(x, w, *geometry):
    return over_windows(lambda v: np.einsum("hwc,hwcm->cm", v, w), x, w.shape[:2], *geometry)


def transposed(y, w, shape, *geometry):
    """By definition: element i is the inner product of y with the convolution of basis vector i."""
    basis = np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.reshape([np.vdot(y, conv(x, w, *geometry)) for x in basis], shape)


def pooled(fold, x, *geometry):
    return over_windows(lambda v: fold(v.reshape(-1, v.shape[-1]), 0), x, *geometry, fill=np.nan)


def dilated(x, w, *geometry):
    return over_windows(lambda v: (v + w).max((0, 1)), x, w.shape[:2], *geometry, fill=-np.inf)


def normalised(x, radius, bias, alpha, beta):
    index = np.arange(x.shape[-1])
    return x / (bias + alpha * x**2 @ (abs(index[:, None] - index) <= radius)) ** beta


def last(x):
    return np.moveaxis(x, 1, -1)


def first(x):
    return np.moveaxis(x, -1, 1)


NONE = (0, 0)
ACTIVATIONS = {
    "linear": lambda y: y,
    "relu": lambda y: y.clip(0),
    "relu6": lambda y: y.clip(0, 6),
    "elu": lambda y: np.where(y > 0, y, np.expm1(y)),
    "sigmoid": lambda y: 1 / (1 + np.exp(-y)),
    "leakyrelu": lambda y: np.where(y > 0, y, 0.3 * y),
}

CASES = [
    Case(
        "conv1d",
        lambda x, w: tf.conv1d(x, w, 2, "same", "NCW", 2),
        lambda x, w: first(conv(last(x), w, [2], [(0, 1)], [2])),
        normal(2, 1, 4),
        normal(2, 1, 3),
    ),
    Case(
        "conv1d",
        lambda x, w: tf.conv1d(x, w, 2, 1, dim_rounding_mode="ceil"),
        lambda x, w: conv(x[None], w, [2], [(1, 2)])[0],
        normal(3, 2),
        normal(2, 2, 1),
    ),
    Case(
        "conv2d",
        lambda x, w: tf.conv2d(x, w, [2, 1], "same"),
        lambda x, w: conv(x, w, [2, 1], [NONE, (0, 1)]),
        normal(1, 3, 2, 2),
        normal(1, 2, 2, 3),
    ),
    Case(
        "conv2d",
        lambda x, w: tf.conv2d(x, w, [1, 2], [NONE, NONE, (1, 0), (0, 2)], "NCHW", [1, 2]),
        lambda x, w: first(conv(last(x[None]), w, [1, 2], [(1, 0), (0, 2)], [1, 2]))[0],
        normal(1, 2, 3),
        normal(2, 2, 1, 2),
    ),
    Case(
        "conv3d",
        lambda x, w: tf.conv3d(x, w, [1, 2, 1], "same", "NCDHW", [1, 1, 2]),
        lambda x, w: first(conv(last(x), w, [1, 2, 1], [(0, 1), NONE, (1, 1)], [1, 1, 2])),
        normal(1, 1, 2, 1, 3),
        normal(2, 1, 2, 1, 2),
    ),
    Case(
        "depthwise_conv2d",
        lambda x, w: tf.depthwise_conv2d(x, w, [2, 1], 1, "NCHW", [1, 2], "round"),
        lambda x, w: first(depthwise(last(x), w, [2, 1], [(1, 2), (1, 1)], [1, 2])),
        normal(1, 2, 2, 3),
        normal(1, 2, 2, 2),
    ),
    Case(
        "separable_conv2d",
        lambda x, w, p: tf.separable_conv2d(x, w, p, 1, "valid", [1, 2], "NCHW"),
        lambda x, w, p: first(depthwise(last(x), w, [1, 1], [NONE] * 2, [1, 2]) @ p[0, 0]),
        normal(1, 1, 2, 3),
        normal(1, 2, 1, 2),
        normal(1, 1, 2, 3),
    ),
    Case(
        "conv2d_transpose",
        lambda y, w: tf.conv2d_transpose(y, w, [2, 3, 2, 1], 2, "same"),
        lambda y, w: transposed(y, w, (2, 3, 2, 1), [2, 2], [(0, 1), NONE]),
        normal(2, 2, 1, 2),
        normal(2, 1, 1, 2),
    ),
    Case(
        "conv2d_transpose",
        lambda y, w: tf.conv2d_transpose(y, w, [2, 1, 5], 1, 0, data_format="NCHW", dilations=2),
        lambda y, w: first(transposed(y, w, (1, 1, 5, 2), [1, 1], [NONE] * 2, [2, 2]))[0],
        normal(1, 1, 3),
        normal(1, 2, 2, 1),
    ),
    Case(
        "conv3d_transpose",
        lambda y, w: tf.conv3d_transpose(y, w, [1, 3, 1, 4, 1], [1, 1, 2], "valid"),
        lambda y, w: transposed(y, w, (1, 3, 1, 4, 1), [1, 1, 2], [NONE] * 3),
        normal(1, 2, 1, 2, 2),
        normal(2, 1, 1, 1, 2),
    ),
    *[
        case
        for kind, fold in (("max", np.nanmax), ("avg", np.nanmean))
        for case in (
            Case(
                f"{kind}_pool",
                lambda x, kind=kind: getattr(tf, f"{kind}_pool")(x, [2, 3], [2, 1], 1, "ceil"),
                lambda x, fold=fold: pooled(fold, x, [2, 3], [2, 1], [(1, 1)] * 2),
                normal(1, 2, 3, 2),
            ),
            Case(
                f"{kind}_pool3d",
                lambda x, kind=kind: getattr(tf, f"{kind}_pool3d")(x, 2, 2, "same", None, "NCDHW"),
                lambda x, fold=fold: first(pooled(fold, last(x), [2] * 3, [2] * 3, [(0, 1)] * 3)),
                normal(1, 2, 2, 1, 3),
            ),
            Case(
                "pool",
                lambda x, kind=kind: tf.pool(x, 2, kind, "same", [1, 2]),
                lambda x, f=fold: pooled(f, x[None], [2, 2], [1, 1], [(0, 1), (1, 1)], [1, 2])[0],
                normal(2, 4, 1),
            ),
        )
    ],
    Case(  # the gradient as a function of dy, whose own gradient picks out the winners
        "max_pool",
        lambda dy: tf.grad(lambda x: tf.max_pool(x, [1, 2], 1, "valid"))(
            tf.tensor([[[1], [5], [2], [3]]], dtype=tf.clone(dy).dtype), dy
        ),
        lambda dy: np.array([[[0], dy[0, 0] + dy[0, 1], [0], dy[0, 2]]]),
        normal(1, 3, 1),
    ),
    Case(
        "max_pool_with_argmax",
        lambda x: tf.max_pool_with_argmax(x, 2, 1, "valid").result,
        lambda x: pooled(np.max, x, [2, 2], [1, 1], [NONE] * 2),
        normal(2, 2, 3, 1),
    ),
    Case(
        "dilation2d",
        lambda x, w: tf.dilation2d(x, w, [2, 1], "same", [1, 2]),
        lambda x, w: dilated(x, w, [2, 1], [NONE, (1, 1)], [1, 2]),
        normal(1, 2, 3, 2),
        normal(2, 2, 2),
    ),
    Case(
        "local_response_normalization",
        tf.local_response_normalization,
        lambda x: normalised(x, 5, 1, 1, 0.5),
        normal(1, 1, 7),
    ),
    Case(
        "local_response_normalization",
        lambda x: tf.local_response_normalization(x, 1, 2, 0.1, 0.75),
        lambda x: normalised(x, 1, 2, 0.1, 0.75),
        normal(2, 1, 1, 4),
    ),
    Case(
        "fused.conv2d",
        lambda x, w, b, a: tf.fused.conv2d(x, w, 1, 0, "NCHW", 1, None, b, "prelu", a),
        lambda x, w, b, a: first(
            np.where((y := conv(last(x), w, [1, 1], [NONE] * 2) + b) > 0, y, a * y)
        ),
        normal(1, 1, 2, 3),
        normal(1, 2, 1, 2),
        normal(2),
        normal(2),
    ),
    Case(
        "fused.depthwise_conv2d",
        lambda x, w, b: tf.fused.depthwise_conv2d(x, w, 1, "valid", bias=b, activation="elu"),
        lambda x, w, b: ACTIVATIONS["elu"](depthwise(x[None], w, [1, 1], [NONE] * 2) + b)[0],
        normal(1, 3, 2),
        normal(1, 2, 2, 1),
        normal(1, 1, 1, 2),
    ),
    *[
        Case(
            "fused.matmul",
            lambda a, b, c, name=name: tf.fused.matmul(a, b, True, False, c, name, None, 0.3),
            lambda a, b, c, activation=activation: activation(a.T @ b + c),
            lambda _: [[1, -5]],  # far enough out to reach both of relu6's limits
            normal(1, 3),
            normal(3),
        )
        for name, activation in ACTIVATIONS.items()
    ],
]
