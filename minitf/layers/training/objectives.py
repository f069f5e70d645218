"""How each output of a model is judged: a loss and some metrics, under masks and weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from minitf.backends.interface import Shape
from minitf.core.arguments import as_number
from minitf.core.convert import as_float, as_pair
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.context import masks
from minitf.layers.base.symbolic import as_list
from minitf.layers.settings import logits, losses
from minitf.layers.settings.labels import as_classes, as_labels
from minitf.layers.training.choices import LOSSES, Function, as_loss, as_metric, unreduced
from minitf.ops import losses as loss_ops
from minitf.ops.comparison import where
from minitf.ops.creation import one_hot

_CATEGORICAL = (losses.categorical_crossentropy, losses.sparse_categorical_crossentropy)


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
    """How one output is judged."""

    def __init__(self, output: str, loss: Any, weight: Any, metrics: Any) -> None:
        self.output = output
        self.loss = as_loss(loss)
        self.weight = 1.0 if weight is None else as_number(weight, "loss_weights", "compile")
        wanted = [] if metrics is None else as_list(metrics)
        self.metrics = [as_metric(given, self.loss) for given in wanted]
        self._each = unreduced(self.loss)
        self._is_ours = self.loss in LOSSES.values()

    def fitted(self, labels: Tensor, shape: Shape, op: str) -> Tensor:
        """The labels in the form that the loss takes, for predictions of `shape`."""
        if self.loss is losses.sparse_categorical_crossentropy:
            return as_classes(labels, shape, op, "y")
        if self._is_ours or (*labels.shape, 1) == shape or labels.shape == (*shape, 1):
            return as_labels(labels, shape, op, "y")
        return labels  # a user's loss can take class numbers, or anything else

    def pair(self, labels: Tensor, output: Tensor, op: str) -> tuple[Tensor, Tensor, Tensor | None]:
        """The labels, the predictions and their mask, ready for `cost` and `sums`."""
        mask = masks.get(output)
        if len(output.shape) == 1:  # losses reduce the last axis, which must not be the batch
            output = logits.carried(output, output.expand_dims(1))
        labels = self.fitted(labels, output.shape, op)
        if labels.dtype != output.dtype and labels.shape == output.shape:
            labels = labels.cast(output.dtype)
        return labels, output, mask

    def cost(
        self, labels: Tensor, output: Tensor, mask: Tensor | None, weights: Tensor | None
    ) -> tuple[Tensor, float]:
        """The mean loss, and the number of examples or unmasked steps that it is the mean of."""
        if mask is None and weights is None and (scores := self._logits(output)) is not None:
            if self.loss is losses.sparse_categorical_crossentropy:
                labels = one_hot(labels, scores.shape[-1], dtype=scores.dtype)
            labels, scores = as_pair("compile", labels, scores, as_float, ("y", "logits"))
            return loss_ops.cross_entropy(labels, scores, mean=True), output.shape[0]
        return _mean(self._each, labels, output, mask, weights)

    def _logits(self, output: Tensor) -> Tensor | None:
        """The logits, if the loss is the cross-entropy of their softmax, which has a fused mean."""
        if len(output.shape) < 2 or output.shape[-1] < 2 or 0 in output.shape:
            return None
        if self.loss is loss_ops.softmax_cross_entropy:
            return output
        return logits.behind(output, "softmax") if self.loss in _CATEGORICAL else None

    def sums(self, labels: Tensor, output: Tensor, mask: Tensor | None) -> list[Sequence[float]]:
        """What this batch adds to each metric."""
        found: list[Sequence[float]] = []
        for name, function, pooled in self.metrics:
            if pooled is None:
                mean, count = _mean(function, labels, output, mask, None)
                found.append((mean.item() * count, count))
            else:
                real = ... if mask is None else mask.numpy().astype(bool)
                wanted = as_labels(labels, output.shape, name).numpy()
                found.append(pooled.sums(wanted[real], output.numpy()[real]))
        return found


def _mean(
    function: Function, labels: Tensor, output: Tensor, mask: Tensor | None, weights: Tensor | None
) -> tuple[Tensor, float]:
    values = as_float(function(labels, output), "the result of the loss or metric", "compile")
    if weights is not None:
        if values.shape[: weights.rank] != weights.shape:
            must = f"match the leading axes of what the loss returns, {values.shape}"
            raise bad_argument("fit", "sample_weight", must, f"shape {weights.shape}")
        values = values * _leading(weights, values).cast(values.dtype)
    if mask is None or 0 < values.rank < mask.rank:  # the latter judged each sequence as a whole
        return values.mean(), output.shape[0]
    mask = mask.cast("bool")
    steps = int(mask.numpy().sum())
    if not values.shape:  # already averaged, so ask again about the real steps alone
        return (function(labels[mask], output[mask]) if steps else values * 0), steps
    total = where(_leading(mask, values), values, 0).sum()
    return total / max(steps * values.size // mask.size, 1), steps


def _leading(x: Tensor, values: Tensor) -> Tensor:
    """`x` lined up with the first axes of `values`, where broadcasting would take the last."""
    return x.reshape(x.shape + (1,) * (values.rank - x.rank))


def objectives(names: list[str], loss: Any, loss_weights: Any, metrics: Any) -> list[Objective]:
    """One for each output. A flat list of metrics is for every output, and a nested one is not."""
    if isinstance(metrics, list | tuple) and not any(isinstance(m, list | tuple) for m in metrics):
        metrics = [metrics] * len(names)
    settings = {"loss": loss, "loss_weights": loss_weights, "metrics": metrics}
    columns = [for_each_output(given, names, name, "compile") for name, given in settings.items()]
    return [Objective(*row) for row in zip(names, *columns)]
