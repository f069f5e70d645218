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


def _log_loss(labels, p, epsilon=0):
    return -labels * np.log(p + epsilon) - (1 - labels) * np.log(1 - p + epsilon)


def _huber(error, delta):
    return np.where(abs(error) <= delta, error**2 / 2, delta * (abs(error) - delta / 2))


def _sigmoid(x):
    return 1 / (1 + np.exp(-x))


def _plain_and_weighted(name, each, predictions, **options):
    loss, inputs = getattr(tf.losses, name), (uniform(0.1, 0.9, 2, 3), predictions)
    yield Case(
        f"losses.{name}",
        lambda *xs: loss(*xs, **options),
        lambda *xs: each(*xs).mean(),
        *inputs,
    )
    yield Case(
        f"losses.{name}",
        lambda y, p, w: loss(y, p, weights=w, reduction=tf.Reduction.NONE, **options),
        lambda y, p, w: each(y, p) * w,
        *inputs,
        uniform(0.5, 2, 2, 1),
    )


_SCORES, _PROBABILITIES = normal(2, 3), uniform(0.1, 0.9, 2, 3)

CASES = [
    *_plain_and_weighted("absolute_difference", lambda y, p: abs(y - p), _SCORES),
    *_plain_and_weighted("mean_squared_error", lambda y, p: (y - p) ** 2, _SCORES),
    *_plain_and_weighted("huber_loss", lambda y, p: _huber(y - p, 1), _SCORES),
    *_plain_and_weighted("huber_loss", lambda y, p: _huber(y - p, 0.7), _SCORES, delta=0.7),
    *_plain_and_weighted(
        "hinge_loss", lambda y, p: np.maximum(1 - (2 * y - 1) * p, 0), uniform(-9, 9, 2, 3)
    ),
    *_plain_and_weighted("cosine_distance", lambda y, p: 1 - (y * p).sum(0)[None], _SCORES, axis=0),
    *_plain_and_weighted("cosine_distance", lambda y, p: 1 - (y * p).sum(), _SCORES),
    *_plain_and_weighted("log_loss", lambda y, p: _log_loss(y, p, 1e-7), _PROBABILITIES),
    *_plain_and_weighted(
        "log_loss", lambda y, p: _log_loss(y, p, 0.1), _PROBABILITIES, epsilon=0.1
    ),
    *_plain_and_weighted("sigmoid_cross_entropy", lambda y, z: _log_loss(y, _sigmoid(z)), _SCORES),
    *_plain_and_weighted(
        "sigmoid_cross_entropy",
        lambda y, z: _log_loss(0.7 * y + 0.15, _sigmoid(z)),
        _SCORES,
        label_smoothing=0.3,
    ),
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
