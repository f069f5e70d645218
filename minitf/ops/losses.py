"""Losses: how far predictions are from labels, weighted and reduced in one shared way."""

from __future__ import annotations

import enum
import math
from typing import Any

from minitf.core import layout
from minitf.core.arguments import as_int, as_number
from minitf.core.convert import TensorLike, as_alike, as_float, as_pair
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.ops.comparison import where

__all__ = ["compute_weighted_loss", "softmax_cross_entropy"]


class Reduction(enum.IntEnum):
    """How the losses of single examples become one number."""

    NONE = 0  #: They do not.
    MEAN = 1  #: Their weighted sum, over the sum of the weights.
    SUM = 2  #: Their weighted sum.
    SUM_BY_NONZERO_WEIGHTS = 3  #: Their weighted sum, over the count of weights that are not 0.


def _as_same_shape(op: str, **values: Any) -> list[Tensor]:
    labels, predictions = as_alike(op, as_float, **values)
    if labels.shape != predictions.shape:
        first, second = values
        raise bad_argument(
            op, second, f"have the shape of {first}, {labels.shape}", predictions.shape
        )
    return [labels, predictions]


def _reduced(op: str, losses: TensorLike, weights: TensorLike | None, reduction: int) -> Tensor:
    reduction = as_int(reduction, "reduction", op)
    if reduction not in list(Reduction):
        raise bad_argument(op, "reduction", "be a tf.Reduction", describe(reduction))
    if weights is None:
        each = as_float(losses, "losses", op)
        if reduction == Reduction.NONE:
            return each.clone()
        return each.sum() if reduction == Reduction.SUM else each.sum() / max(each.size, 1)
    each, scales = as_pair(op, losses, weights, as_float, ("losses", "weights"))
    shape = layout.broadcast_shapes(op, each.shape, scales.shape)
    weighted = each * scales
    if reduction == Reduction.NONE:
        return weighted
    if reduction == Reduction.SUM:
        return weighted.sum()
    counted = scales if reduction == Reduction.MEAN else (scales != 0).cast(scales.dtype)
    return weighted.sum().div_no_nan(counted.broadcast_to(shape).sum())  # no weight, no loss


def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike | None = None,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Multiply losses by weights, which broadcast, and reduce them.

    >>> tf.losses.compute_weighted_loss([1, 2, 9], [1, 1, 0])
    Tensor(1.5, dtype=float32)
    """
    return _reduced("compute_weighted_loss", losses, weights, reduction)


def softmax_cross_entropy(
    onehot_labels: TensorLike,
    logits: TensorLike,
    weights: TensorLike | None = None,
    label_smoothing: float = 0,
    reduction: Reduction = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """-sum(labels * log(softmax(logits))) over the last axis.

    `label_smoothing` spreads that share of each label evenly over all the classes.

    >>> tf.losses.softmax_cross_entropy([[0, 1]], [[0, 0]])
    Tensor(0.6931, dtype=float32)
    """
    op = "softmax_cross_entropy"
    labels, scores = _as_same_shape(op, onehot_labels=onehot_labels, logits=logits)
    if not scores.shape:
        raise bad_argument(op, "logits", "have an axis of classes", "a scalar")
    if smoothing := as_number(label_smoothing, "label_smoothing", op):
        labels = labels * (1 - smoothing) + smoothing / max(labels.shape[-1], 1)
    surprise = -scores.log_softmax()
    masked = (surprise == math.inf) & (labels == 0)  # a class ruled out costs nothing, not 0 * inf
    return _reduced(op, (labels * where(masked, 0, surprise)).sum(-1), weights, reduction)
