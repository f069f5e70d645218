import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

_REDUCTIONS = {
    tf.Reduction.NONE: lambda each, weights: each * weights,
    tf.Reduction.SUM: lambda each, weights: (each * weights).sum(),
    tf.Reduction.MEAN: lambda each, weights: (each * weights).mean() / weights.mean(),
    tf.Reduction.SUM_BY_NONZERO_WEIGHTS: lambda each, weights: (each * weights).mean(),
}


def _cross_entropy(labels, logits):
    return -(labels * np.log(np.exp(logits) / np.exp(logits).sum(-1, keepdims=True))).sum(-1)


def _weighted(reduction):
    return Case(
        "losses.compute_weighted_loss",
        lambda each, weights: tf.losses.compute_weighted_loss(each, weights, reduction),
        _REDUCTIONS[reduction],
        normal(2, 3),
        uniform(0.5, 2, 2, 1),
    )


CASES = [
    *map(_weighted, _REDUCTIONS),
    Case("losses.compute_weighted_loss", tf.losses.compute_weighted_loss, np.mean, normal(3)),
    Case(
        "losses.softmax_cross_entropy",
        tf.losses.softmax_cross_entropy,
        lambda labels, logits: _cross_entropy(labels, logits).mean(),
        uniform(0.1, 1, 2, 3),
        normal(2, 3),
    ),
    Case(
        "losses.softmax_cross_entropy",
        lambda *xs: tf.losses.softmax_cross_entropy(*xs, 0.3, tf.Reduction.NONE),
        lambda labels, logits, weights: weights * _cross_entropy(0.7 * labels + 0.1, logits),
        uniform(0.1, 1, 1, 3),
        normal(1, 3),
        uniform(0.5, 2, 1),
    ),
]
