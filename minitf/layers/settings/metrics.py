"""Scores that are reported and not minimised. Every loss can serve as one too."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_int
from minitf.core.convert import TensorLike, as_float, as_real, as_tensor
from minitf.core.tensor import Tensor
from minitf.layers.settings import losses
from minitf.layers.settings.labels import as_classes, paired


def binary_accuracy(y_true: TensorLike, y_pred: TensorLike, threshold: float = 0.5) -> Tensor:
    """The share of each row that is on the right side of `threshold`.

    >>> tf.metrics.binary_accuracy([[1, 0]], [[0.9, 0.6]])
    Tensor([0.5], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "binary_accuracy")
    return ((wanted > 0.5) == (found > threshold)).cast(found.dtype).mean(-1)


def categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """1 for each row whose largest value is where its one-hot label's is, and else 0.

    >>> tf.metrics.categorical_accuracy([[0, 1], [0, 1]], [[0.2, 0.8], [0.7, 0.3]])
    Tensor([1., 0.], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "categorical_accuracy")
    return (wanted.argmax(-1) == found.argmax(-1)).cast(found.dtype)


def sparse_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`categorical_accuracy`, for labels that are class numbers.

    >>> tf.metrics.sparse_categorical_accuracy([1, 1], [[0.2, 0.8], [0.7, 0.3]])
    Tensor([1., 0.], dtype=float32)
    """
    op = "sparse_categorical_accuracy"
    found = as_float(y_pred, "y_pred", op)
    classes = as_classes(as_real(y_true, "y_true", op), found.shape, op)
    return (classes == found.argmax(-1)).cast(found.dtype)


def top_k_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike, k: int = 5) -> Tensor:
    """1 for each row in which fewer than `k` classes score above the right one, and else 0.

    >>> tf.metrics.top_k_categorical_accuracy([[0, 1, 0]], [[0.5, 0.3, 0.2]], k=2)
    Tensor([1.], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "top_k_categorical_accuracy")
    return sparse_top_k_categorical_accuracy(wanted.argmax(-1), found, k)


def sparse_top_k_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike, k: int = 5) -> Tensor:
    """`top_k_categorical_accuracy`, for labels that are class numbers.

    >>> tf.metrics.sparse_top_k_categorical_accuracy([2], [[0.5, 0.3, 0.2]], k=2)
    Tensor([0.], dtype=float32)
    """
    op = "sparse_top_k_categorical_accuracy"
    found = as_float(y_pred, "y_pred", op)
    classes = as_classes(as_real(y_true, "y_true", op), found.shape, op)
    right = found.gather(classes.expand_dims(-1), -1, classes.rank)
    rivals = (found > right).cast("int32").sum(-1)
    is_near_the_top = rivals < as_int(k, "k", op, minimum=1)
    return (is_near_the_top & ~right.squeeze(-1).is_nan()).cast(found.dtype)  # NaN has no rivals


def precision(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Of the predictions above 0.5, the share whose label is 1.

    >>> tf.metrics.precision([1, 0, 1, 1], [0.9, 0.8, 0.1, 0.2])
    Tensor(0.5, dtype=float32)
    """
    return _pooled(precision, y_true, y_pred)


def recall(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """Of the labels that are 1, the share whose prediction is above 0.5.

    >>> tf.metrics.recall([1, 1, 1, 1], [0.9, 0.3, 0.1, 0.2])
    Tensor(0.25, dtype=float32)
    """
    return _pooled(recall, y_true, y_pred)


def r2_score(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The share of the labels' variance that the predictions explain.

    >>> tf.metrics.r2_score([1, 2, 3], [1, 2, 4])
    Tensor(0.5, dtype=float32)
    """
    return _pooled(r2_score, y_true, y_pred)


class Pooled(NamedTuple):
    """A score that is no mean over examples. Its `sums` add up over batches, and it does not."""

    sums: Callable[[Array, Array], Sequence[float]]
    result: Callable[..., float]


def ratio(total: float, count: float) -> float:
    return total / count if count else 0.0


def _hits(among: Array, chosen: Array) -> tuple[float, float]:
    return float(((among > 0.5) & (chosen > 0.5)).sum()), float((among > 0.5).sum())


def _moments(wanted: Array, found: Array) -> list[float]:
    y = wanted.astype(np.float64)
    with np.errstate(all="ignore"):
        return [y.size, float(y.sum()), float((y * y).sum()), float(((y - found) ** 2).sum())]


def _explained(count: float, total: float, squares: float, errors: float) -> float:
    spread = squares - ratio(total * total, count)
    return 1 - errors / spread if spread > 0 else math.nan


POOLED: dict[Any, Pooled] = {
    precision: Pooled(lambda wanted, found: _hits(found, wanted), ratio),
    recall: Pooled(_hits, ratio),
    r2_score: Pooled(_moments, _explained),
}


def _pooled(metric: Any, y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    wanted, found = paired(y_true, y_pred, metric.__name__)
    sums, result = POOLED[metric]
    value = result(*sums(wanted.numpy(), found.numpy()))
    return as_tensor(value, "result", metric.__name__, found.dtype)


_SCORES: tuple[Callable[..., Tensor], ...] = (
    binary_accuracy, categorical_accuracy, sparse_categorical_accuracy, top_k_categorical_accuracy,
    sparse_top_k_categorical_accuracy, precision, recall, r2_score,
)  # fmt: skip
BY_NAME = {f.__name__: f for f in _SCORES} | losses.BY_NAME
