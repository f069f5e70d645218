"""How each output of a model is scored: a loss and some metrics, under masks and weights."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from minitf.backends.interface import Shape
from minitf.core.arguments import as_flag, as_number
from minitf.core.convert import as_float
from minitf.core.errors import bad_argument
from minitf.core.masks import masks
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import as_list
from minitf.layers.settings import foreign, logits, losses
from minitf.layers.settings.labels import as_classes, as_labels, require_within
from minitf.layers.training.choices import (
    LOSSES,
    Function,
    as_loss,
    as_metric,
    kind_of,
    taken_apart,
    unreduced,
)
from minitf.ops.math.comparison import where
from minitf.ops.nn import losses as loss_ops
from minitf.ops.shape.creation import one_hot, ones

_CATEGORICAL = (losses.categorical_crossentropy, losses.sparse_categorical_crossentropy)
_OF_PROBABILITIES = (
    *_CATEGORICAL, losses.binary_crossentropy, losses.kullback_leibler_divergence,
    loss_ops.log_loss,
)  # fmt: skip
# Outside these ranges a label is clipped, or the loss can fall for ever.
_LABEL_RANGES: dict[Any, tuple[float, float]] = {
    losses.binary_crossentropy: (0, 1), loss_ops.sigmoid_cross_entropy: (0, 1),
    loss_ops.log_loss: (0, 1), losses.kullback_leibler_divergence: (0, 1),
    losses.hinge: (-1, 1), losses.squared_hinge: (-1, 1), loss_ops.hinge_loss: (0, 1),
    losses.categorical_hinge: (0, 1), losses.categorical_crossentropy: (0, math.inf),
    loss_ops.softmax_cross_entropy: (0, math.inf), losses.poisson: (0, math.inf),
    losses.mean_squared_logarithmic_error: (0, math.inf),
}  # fmt: skip


def for_each_output(given: Any, names: Sequence[str], name: str, op: str) -> list[Any]:
    """From a list in order, a dict by name (None where it is silent), or one value for all."""
    if isinstance(given, Mapping):
        if not set(given) <= set(names):
            raise bad_argument(op, name, f"have keys among the outputs, {names}", list(given))
        return [given.get(output) for output in names]
    if not isinstance(given, list | tuple):
        return [given] * len(names)
    if len(given) != len(names):
        raise bad_argument(op, name, f"have an entry for each output of {names}", len(given))
    return list(given)


class Objective:
    """How one output is scored. With None as its loss, it adds nothing to the total."""

    def __init__(self, output: str, loss: Any, weight: Any, metrics: Any) -> None:
        self.output = output
        self.loss: Any = loss
        if loss is not None:
            self.loss = as_loss(loss)
        self.weight = 1.0 if weight is None else as_number(weight, "loss_weights", "compile")
        if not 0 <= self.weight < math.inf:
            raise bad_argument("compile", "loss_weights", "be finite and at least 0", self.weight)
        wanted = [] if metrics is None else as_list(metrics)
        self.metrics = [as_metric(given, self.loss) for given in wanted if given is not None]
        self.needs_labels = loss is not None or bool(self.metrics)
        self._each = unreduced(self.loss)
        self._function, settings = taken_apart(self.loss)
        self._settings = dict(settings)
        self._kind = kind_of(self.loss)
        self._is_ours = self._kind in (*LOSSES.values(), *foreign.BY_NAME.values())
        self._range = _LABEL_RANGES.get(self._kind) if self._is_ours else None
        self.limits_labels = bool(self._range) or self._kind in _CATEGORICAL

    def fitted(self, labels: Tensor, shape: Shape, op: str) -> Tensor:
        """The labels in the form that the loss takes, for predictions of `shape`."""
        if self._kind is losses.sparse_categorical_crossentropy:
            return as_classes(labels, shape, op, "y")
        if self._is_ours or (*labels.shape, 1) == shape or labels.shape == (*shape, 1):
            labels = as_labels(labels, shape, op, "y")
        if len(shape) <= 2:  # a sequence waits for its mask, since padding can have any label
            self._require_range(labels, op)
        return labels  # a user's loss can take class numbers, or anything else

    def _require_range(self, labels: Tensor, op: str) -> None:
        if self._range:
            hint = f", which is no label for {self._kind.__name__}"
            require_within(labels, *self._range, op, "y", hint)

    def pair(self, labels: Tensor, output: Tensor, op: str) -> tuple[Tensor, Tensor, Tensor | None]:
        """The labels, the predictions and their mask, ready for `cost` and `sums`."""
        mask = masks.get(output)
        if len(output.shape) == 1:  # losses reduce the last axis, which must not be the batch
            output = logits.transfer(output, output.expand_dims(1))
        labels = self.fitted(labels, output.shape, op)
        if mask is not None:
            mask = mask.cast("bool")
            labels, output = self._padded(labels, output, mask)
        if len(output.shape) > 2:
            self._require_range(labels, op)
        self._require_suitable(output, op)
        return labels, output, mask

    def _padded(self, labels: Tensor, output: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """With harmless values at the masked steps, for a loss that would refuse others."""
        if self._range:
            labels = where(_leading(mask, labels), labels, 0)
        if self._kind in _OF_PROBABILITIES and logits.find(output, "sigmoid", "softmax") is None:
            output = where(_leading(mask, output), output, 0.5)
        return labels, output

    def _require_suitable(self, output: Tensor, op: str) -> None:
        """The losses of `tf.losses` take any numbers, but a model would learn badly from some."""
        if self._kind is loss_ops.log_loss:
            require_within(output, 0, 1, op, "y_pred", losses.advice("sigmoid"))
        elif self._kind is loss_ops.sigmoid_cross_entropy:
            logits.declare(output, "sigmoid")
        elif self._kind is loss_ops.softmax_cross_entropy:
            losses.require_classes(output, op)
            logits.declare(output, "softmax")

    def cost(
        self, labels: Tensor, output: Tensor, mask: Tensor | None, weights: Tensor | None
    ) -> tuple[Tensor, Tensor | int]:
        """The mean loss, and the number of examples or unmasked steps that it is the mean of."""
        if mask is None and weights is None and (scores := self._logits(output)) is not None:
            if self._kind is losses.sparse_categorical_crossentropy:
                labels = one_hot(labels, scores.shape[-1], dtype=scores.dtype)
            labels = _like(labels, scores)
            return loss_ops.cross_entropy(labels, scores, mean=True), output.shape[0]
        return _mean(self._each, labels, output, mask, weights)

    def _logits(self, output: Tensor) -> Tensor | None:
        """The logits, if the loss is the cross-entropy of their softmax, which has a fused mean."""
        if len(output.shape) < 2 or output.shape[-1] < 2 or 0 in output.shape:
            return None
        if self.loss is loss_ops.softmax_cross_entropy:
            return output
        function, settings = self._function, self._settings
        if function not in _CATEGORICAL or settings.get("label_smoothing"):
            return None
        if as_flag(settings.get("from_logits", False), "from_logits", "compile"):
            logits.declare(output, "softmax")
            return output
        return logits.find(output, "softmax")

    def sums(
        self, labels: Tensor, output: Tensor, mask: Tensor | None
    ) -> list[Sequence[Tensor | int]]:
        """For each metric, its mean and count in this batch, or its sums if it is pooled."""
        found: list[Sequence[Tensor | int]] = []
        for metric in self.metrics:
            if metric.pooled is None:
                found.append(_mean(metric.function, labels, output, mask, None))
            else:
                real = ones((), "bool") if mask is None else _leading(mask, output)
                wanted = as_labels(labels, output.shape, metric.name).cast("float64")
                found.append(metric.function(wanted, output, real.broadcast_to(output.shape)))
        return found


def _like(labels: Tensor, output: Tensor) -> Tensor:
    """Labels in the dtype of the predictions, unless they are class numbers."""
    is_unlike = labels.dtype != output.dtype and labels.shape == output.shape
    return labels.cast(output.dtype) if is_unlike else labels


def _mean(
    function: Function, labels: Tensor, output: Tensor, mask: Tensor | None, weights: Tensor | None
) -> tuple[Tensor, Tensor | int]:
    labels = _like(labels, output)
    values = as_float(function(labels, output), "the result of the loss or metric", "compile")
    if weights is not None:
        if values.shape[: weights.rank] != weights.shape:
            must = f"match the leading axes of what the loss returns, {values.shape}"
            got = f"shape {weights.shape}. A class_weight needs one class for each of those values"
            raise bad_argument("fit", "sample_weight", must, got)
        values = values * _leading(weights, values).cast(values.dtype)
    if mask is None or 0 < values.rank < mask.rank:  # the latter scored each sequence as a whole
        return values.mean(), output.shape[0]
    steps = mask.cast("int32").sum()
    if not values.shape:  # already averaged, so ask again about the real steps alone
        real = output[mask]
        return (function(labels[mask], real) if real.size else values * 0), steps
    total = where(_leading(mask, values), values, 0).sum()
    count = steps.cast(values.dtype) * (values.size // max(mask.size, 1))
    return total / count.maximum(1), steps


def _leading(x: Tensor, values: Tensor) -> Tensor:
    """`x` lined up with the first axes of `values`, where broadcasting would take the last."""
    return x.reshape(x.shape + (1,) * (values.rank - x.rank))


def objectives(names: list[str], loss: Any, loss_weights: Any, metrics: Any) -> list[Objective]:
    """One for each output. Metrics that are not given by output are for each that has a loss."""
    chosen = for_each_output(loss, names, "loss", "compile")
    is_nested = isinstance(metrics, list | tuple) and any(
        isinstance(m, list | tuple) for m in metrics
    )
    if not is_nested and not isinstance(metrics, Mapping):
        has_losses = any(each is not None for each in chosen)
        metrics = [None if each is None and has_losses else metrics for each in chosen]
    weights = for_each_output(loss_weights, names, "loss_weights", "compile")
    metrics = for_each_output(metrics, names, "metrics", "compile")
    found = [Objective(*row) for row in zip(names, chosen, weights, metrics)]
    if {objective.weight for objective in found if objective.loss is not None} == {0}:
        raise bad_argument("compile", "loss_weights", "not all be 0", loss_weights)
    return found
