"""Scores that are reported and not minimised. Every loss can serve as one too."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minitf.core.arguments import as_int, as_number
from minitf.core.convert import TensorLike, as_float, as_real, as_tensor
from minitf.core.tensor import Tensor
from minitf.layers.settings import losses
from minitf.layers.settings.auc import area, as_curve, merged, tabulated
from minitf.layers.settings.labels import as_classes, as_labels, paired
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import ones


def _has_no_nan(rows: Tensor) -> Tensor:
    """A row with a NaN names no class, though `argmax` gives it one."""
    return ~rows.is_nan().any(-1)


def binary_accuracy(y_true: TensorLike, y_pred: TensorLike, threshold: float = 0.5) -> Tensor:
    """The share of each row that is on the right side of `threshold`.

    >>> tf.metrics.binary_accuracy([[1, 0]], [[0.9, 0.6]])
    Tensor([0.5], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "binary_accuracy")
    is_right = where(wanted > 0.5, found > threshold, found <= threshold)  # NaN is on neither side
    is_yes_or_no = wanted.abs() <= 1  # -1 is the no of a hinge loss
    return (is_right & is_yes_or_no).cast(found.dtype).mean(-1)


def categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """1 for each row whose largest value is where its one-hot label's is, and else 0.

    >>> tf.metrics.categorical_accuracy([[0, 1], [0, 1]], [[0.2, 0.8], [0.7, 0.3]])
    Tensor([1., 0.], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "categorical_accuracy")
    is_right = wanted.argmax(-1) == found.argmax(-1)
    return (is_right & _has_no_nan(wanted) & _has_no_nan(found)).cast(found.dtype)


def sparse_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """`categorical_accuracy`, for labels that are class numbers.

    >>> tf.metrics.sparse_categorical_accuracy([1, 1], [[0.2, 0.8], [0.7, 0.3]])
    Tensor([1., 0.], dtype=float32)
    """
    op = "sparse_categorical_accuracy"
    found = as_float(y_pred, "y_pred", op)
    classes = as_classes(as_real(y_true, "y_true", op), found.shape, op)
    return ((classes == found.argmax(-1)) & _has_no_nan(found)).cast(found.dtype)


def top_k_categorical_accuracy(y_true: TensorLike, y_pred: TensorLike, k: int = 5) -> Tensor:
    """1 for each row in which fewer than `k` classes score above the right one, and else 0.

    >>> tf.metrics.top_k_categorical_accuracy([[0, 1, 0]], [[0.5, 0.3, 0.2]], k=2)
    Tensor([1.], dtype=float32)
    """
    wanted, found = paired(y_true, y_pred, "top_k_categorical_accuracy")
    hits = sparse_top_k_categorical_accuracy(wanted.argmax(-1), found, k)
    return where(_has_no_nan(wanted), hits, 0)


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
    return (is_near_the_top & _has_no_nan(found)).cast(found.dtype)


def precision(y_true: TensorLike, y_pred: TensorLike, threshold: float = 0.5) -> Tensor:
    """Of the predictions above `threshold`, the share whose label is 1.

    >>> tf.metrics.precision([1, 0, 1, 1], [0.9, 0.8, 0.1, 0.2])
    Tensor(0.5, dtype=float32)
    """
    return _pooled(precision, y_true, y_pred, threshold=threshold)


def recall(y_true: TensorLike, y_pred: TensorLike, threshold: float = 0.5) -> Tensor:
    """Of the labels that are 1, the share whose prediction is above `threshold`.

    >>> tf.metrics.recall([1, 1, 1, 1], [0.9, 0.3, 0.1, 0.2])
    Tensor(0.25, dtype=float32)
    """
    return _pooled(recall, y_true, y_pred, threshold=threshold)


def r2_score(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The share of the labels' variance that the predictions explain, averaged over the columns.

    A column of equal labels has no variance. It scores 1 if it is predicted exactly, and else 0.

    >>> tf.metrics.r2_score([1, 2, 3], [1, 2, 4])
    Tensor(0.5, dtype=float32)
    """
    return _pooled(r2_score, y_true, y_pred)


def root_mean_squared_error(y_true: TensorLike, y_pred: TensorLike) -> Tensor:
    """The root of the mean of all the squared errors, in the labels' own unit.

    >>> tf.metrics.root_mean_squared_error([0, 0], [1, 7])
    Tensor(5., dtype=float32)
    """
    return _pooled(root_mean_squared_error, y_true, y_pred)


def auc(
    y_true: TensorLike,
    y_pred: TensorLike,
    num_thresholds: int | None = None,
    curve: str = "ROC",
    from_logits: bool | None = None,
) -> Tensor:
    """The area under the "ROC" curve, or under "PR", that of precision against recall.

    The first is the chance that a label of 1 scores above a label of 0. It is 0 if either is
    missing. Both are exact, unless you ask for Keras's estimate from `num_thresholds` evenly spaced
    probabilities. Only that needs `from_logits`.

    >>> tf.metrics.auc([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4])
    Tensor(0.75, dtype=float32)
    """
    settings = {"num_thresholds": num_thresholds, "curve": curve, "from_logits": from_logits}
    return _pooled(auc, y_true, y_pred, **settings)


class Pooled(NamedTuple):
    """A score that is no mean over examples. Its `sums` gather over batches, and it does not."""

    sums: Callable[..., Sequence[Tensor]]  # of float64 labels and predictions, and which are real
    score: Callable[..., Tensor]  # of the sums
    merge: Callable[[Any, Any], Sequence[Any]] | None = None  # None if the sums simply add up

    def result(self, *sums: Any) -> float:
        """The score, for sums that have been read into arrays."""
        return float(self.score(*(as_tensor(x, "sums", "result", "float64") for x in sums)).item())


def ratio(total: float, count: float) -> float:
    return total / count if count else 0.0


def _hits(among: Tensor, chosen: Tensor) -> list[Tensor]:
    return [(among & chosen).cast("float64").sum(), among.cast("float64").sum()]


def _of_chosen(wanted: Tensor, found: Tensor, real: Tensor, threshold: float = 0.5) -> list[Tensor]:
    return _hits(real & (found > as_number(threshold, "threshold", "precision")), wanted > 0.5)


def _of_wanted(wanted: Tensor, found: Tensor, real: Tensor, threshold: float = 0.5) -> list[Tensor]:
    return _hits(real & (wanted > 0.5), found > as_number(threshold, "threshold", "recall"))


def _moments(wanted: Tensor, found: Tensor, real: Tensor) -> list[Tensor]:
    """For each column: the count, the mean, and the sums of squared deviations and errors."""
    axes = list(range(max(wanted.rank - 1, 1))) if wanted.rank else None

    def total(x: Tensor) -> Tensor:
        return where(real, x, 0).sum(axes)

    count = real.cast("float64").sum(axes)
    # Measured from one of themselves, equal labels deviate by exactly 0, however the mean rounds.
    origin = where(count > 0, where(real, wanted, -math.inf).max(axes), 0)
    offset = total(wanted - origin).div_no_nan(count)
    spread = total((wanted - origin - offset).square())
    return [count, origin + offset, spread, total((wanted - found).square())]


def _merged_moments(a: Sequence[Any], b: Sequence[Any]) -> list[Any]:
    """Chan's update. The shorter sum(y ** 2) - n * mean ** 2 cancels to nothing near 1e9."""
    (count_a, mean_a, spread_a, errors_a), (count_b, mean_b, spread_b, errors_b) = a, b
    count, gap = count_a + count_b, mean_b - mean_a
    share = count_b / count.clip(1)
    spread = spread_a + spread_b + gap * gap * count_a * share
    return [count, mean_a + gap * share, spread, errors_a + errors_b]


def _explained(count: Tensor, mean: Tensor, spread: Tensor, errors: Tensor) -> Tensor:
    return (1 - where(spread == 0, errors.sign(), errors / spread)).mean()


def _squared_errors(wanted: Tensor, found: Tensor, real: Tensor) -> list[Tensor]:
    return [where(real, wanted - found, 0).square().sum(), real.cast("float64").sum()]


def _root_of_mean(total: Tensor, count: Tensor) -> Tensor:
    return total.div_no_nan(count).sqrt()


POOLED: dict[Any, Pooled] = {
    precision: Pooled(_of_chosen, Tensor.div_no_nan),
    recall: Pooled(_of_wanted, Tensor.div_no_nan),
    r2_score: Pooled(_moments, _explained, _merged_moments),
    root_mean_squared_error: Pooled(_squared_errors, _root_of_mean),
    auc: Pooled(tabulated, area, merged),
}


def pooling(metric: Any, **settings: Any) -> Pooled:
    """How to pool `metric` under these settings."""
    sums, score, merge = POOLED[metric]
    if "curve" in settings:  # the one setting that matters only at the end
        score = functools.partial(score, curve=as_curve(settings.pop("curve")))
    return Pooled(functools.partial(sums, **settings), score, merge)


def _pooled(metric: Any, y_true: TensorLike, y_pred: TensorLike, **settings: Any) -> Tensor:
    op = metric.__name__
    dtype = paired(y_true, y_pred, op)[1].dtype
    found = as_real(y_pred, "y_pred", op, "float64").cast("float64")
    wanted = as_labels(as_real(y_true, "y_true", op, "float64"), found.shape, op).cast("float64")
    sums, score, _ = pooling(metric, **settings)
    return score(*sums(wanted, found, ones(found.shape, "bool"))).cast(dtype)


_SCORES: tuple[Callable[..., Tensor], ...] = (
    binary_accuracy, categorical_accuracy, sparse_categorical_accuracy, top_k_categorical_accuracy,
    sparse_top_k_categorical_accuracy, precision, recall, r2_score, root_mean_squared_error, auc,
)  # fmt: skip
BY_NAME = {f.__name__: f for f in _SCORES} | losses.BY_NAME
