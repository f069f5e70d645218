import warnings

import numpy as np

import minitf as tf
from minitf.core.convert import as_alike, as_float
from tests.ops.table import Case, normal, uniform


def _reference(x, mean, variance, offset=0, scale=1, epsilon=0.001):
    return (x - mean) / np.sqrt(variance + epsilon) * scale + offset


def _inputs(shape, statistics):
    mean, offset, scale = [normal(*statistics)] * 3
    return normal(*shape), mean, uniform(0.5, 2, *statistics), offset, scale


def _deprecated(op, shape):
    def function(x, mean, variance, offset, scale):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return getattr(tf, op)(x, mean, variance, 0.25, scale, offset)

    return Case(op, function, lambda *xs: _reference(*xs, 0.25), *_inputs(shape, [1]))


def _by_batch(x, gamma, beta):
    """The layer in training, which has a primitive of its own."""
    x, gamma, beta = as_alike("batch_norm", as_float, x=x, gamma=gamma, beta=beta)
    layer = tf.layers.batch_normalization(dtype=x.dtype)
    layer(x)
    layer.gamma, layer.beta = gamma, beta
    return layer(x, training=True)


CASES = [
    Case("batch_norm", tf.batch_norm, _reference, *_inputs([3], [])),
    Case("batch_norm", tf.batch_norm, _reference, *_inputs([2, 3], [2, 1])[:3]),
    Case("batch_norm", tf.batch_norm, _reference, normal(2, 1), normal(2, 1, 1), uniform(1, 2, 2)),
    Case(
        "batch_norm",
        lambda x: tf.batch_norm(x, *tf.moments(x, 0), variance_epsilon=0.1),
        lambda x: _reference(x, x.mean(0), x.var(0), epsilon=0.1),
        normal(3, 2),
    ),
    Case(
        "batch_norm",
        _by_batch,
        lambda x, gamma, beta: _reference(x, x.mean(0), x.var(0), beta, gamma),
        normal(4, 2),
        uniform(0.5, 2, 2),
        normal(2),
    ),
    Case("batch_norm2d", tf.batch_norm2d, _reference, *_inputs([3, 2], [2])),
    Case("batch_norm3d", tf.batch_norm3d, _reference, *_inputs([2, 1, 1], [2, 1, 1])[:4]),
    Case("batch_norm4d", tf.batch_norm4d, _reference, *_inputs([1, 2, 1, 2], [2])[:3]),
    _deprecated("batch_normalization", [2]),
    *(_deprecated(f"batch_normalization{n}d", [1] * n) for n in (2, 3, 4)),
]
