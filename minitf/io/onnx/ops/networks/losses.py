"""Losses for classification. The classes lie along axis 1."""

from __future__ import annotations

from typing import Literal, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.ops.checks import require_shape
from minitf.ops.indexing.gathering import check_indices
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import ones
from minitf.ops.shape.shapes import move_axis

Reduction: TypeAlias = Literal["none", "sum", "mean"]


def _negative_log_likelihood(
    log_probabilities: Tensor,
    labels: Tensor,
    class_weights: Tensor | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> Tensor:
    op, shape = "a loss", log_probabilities.shape
    if len(shape) < 2:
        raise ValueError(f"it needs a batch and classes, but its input has the shape {shape}")
    require_shape((shape[0], *shape[2:]), labels, "labels", op)
    labels = labels.cast("int64")
    counts = ones(labels.shape, "bool") if ignore_index is None else labels != ignore_index
    labels = where(counts, labels, labels.zeros_like())
    check_indices(labels, shape[1], op, "labels")
    weights = counts.cast(log_probabilities.dtype)
    if class_weights is not None:
        require_shape(shape[1:2], class_weights, "weights", op)
        weights = weights * class_weights.gather(labels)
    picked = move_axis(log_probabilities, 1, -1).gather(labels, labels.rank, labels.rank)
    losses = where(counts, -picked, 0) * weights
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else losses.sum() / weights.sum()


def _softmax_cross_entropy(
    logits: Tensor,
    labels: Tensor,
    class_weights: Tensor | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> list[Tensor]:
    log_probabilities = logits.log_softmax(1)
    loss = _negative_log_likelihood(
        log_probabilities, labels, class_weights, ignore_index=ignore_index, reduction=reduction
    )
    return [loss, log_probabilities]


OPS = {
    "NegativeLogLikelihoodLoss": Op(_negative_log_likelihood, not_learned=(2,)),
    "SoftmaxCrossEntropyLoss": Op(_softmax_cross_entropy, outputs=2, not_learned=(2,)),
}
