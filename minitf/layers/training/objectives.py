"""What `compile` was given, resolved into a loss and some metrics for each output of a model."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from minitf import train
from minitf.backends.interface import Shape
from minitf.core.arguments import as_number
from minitf.core.convert import as_float, as_pair
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.context import masks
from minitf.layers.base.symbolic import as_list
from minitf.layers.settings import logits, losses, metrics
from minitf.layers.settings.configs import squashed
from minitf.layers.settings.losses import as_classes, as_labels
from minitf.layers.settings.metrics import POOLED, Pooled
from minitf.ops import losses as loss_ops
from minitf.ops.comparison import where
from minitf.ops.creation import one_hot

Function = Callable[..., Any]  # of (y_true, y_pred)

_OPTIMIZERS: dict[str, Callable[[], train.Optimizer]] = {
    "sgd": lambda: train.sgd(0.01),
    "momentum": lambda: train.momentum(0.01, 0.9),
    "adagrad": lambda: train.adagrad(0.01),
    "adadelta": lambda: train.adadelta(1.0),
    "rmsprop": lambda: train.rmsprop(0.001),
    "adam": train.adam,
    "adamax": train.adamax,
}
_OPS = {
    name: getattr(loss_ops, name) for name in loss_ops.__all__ if name != "compute_weighted_loss"
}
LOSSES = _OPS | {"huber": loss_ops.huber_loss} | losses.BY_NAME
METRICS = LOSSES | metrics.BY_NAME
_CATEGORICAL = (
    losses.categorical_crossentropy,
    losses.sparse_categorical_crossentropy,
)
_YES_ABOVE = {  # the losses for questions of yes or no, and where a prediction turns to yes
    losses.binary_crossentropy: 0.5, loss_ops.log_loss: 0.5, losses.hinge: 0,
    losses.squared_hinge: 0, loss_ops.hinge_loss: 0, loss_ops.sigmoid_cross_entropy: 0,
}  # fmt: skip


def as_optimizer(given: Any) -> train.Optimizer:
    if isinstance(given, train.Optimizer):
        return given
    return _named(given, _OPTIMIZERS, "optimizer", "an optimizer")()  # type: ignore[no-any-return]


def _named(given: Any, table: Mapping[str, Any], name: str, other: str = "a function") -> Any:
    for key, value in table.items():
        if isinstance(given, str) and squashed(given) == squashed(key):
            return value
    kind = ValueError if isinstance(given, str) else TypeError
    must = f"be {other}, or one of {', '.join(table)}"
    raise bad_argument("compile", name, must, describe(given), kind)


def _unreduced(function: Function) -> Function:
    """`tf.losses` average over the batch unless told not to, and weights must come before that."""
    if function is loss_ops.cosine_distance:
        return functools.partial(function, axis=-1, reduction=loss_ops.Reduction.NONE)
    if function in _OPS.values():
        return functools.partial(function, reduction=loss_ops.Reduction.NONE)
    return function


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


class Metric(NamedTuple):
    name: str
    function: Function
    pooled: Pooled | None = None  # None for a mean over examples


class Objective:
    """How one output is judged."""

    def __init__(self, output: str, loss: Any, weight: Any, metrics: Any) -> None:
        self.output = output
        self.loss = loss if callable(loss) else _named(loss, LOSSES, "loss")
        self.weight = 1.0 if weight is None else as_number(weight, "loss_weights", "compile")
        self.metrics = [self._metric(m) for m in ([] if metrics is None else as_list(metrics))]
        self._each = _unreduced(self.loss)
        self._is_ours = self.loss in LOSSES.values()

    def _metric(self, given: Any) -> Metric:
        if isinstance(given, str) and squashed(given) in ("accuracy", "acc"):
            return Metric(given, functools.partial(_accuracy, loss=self.loss))
        if isinstance(given, str) and squashed(given) in ("crossentropy", "ce"):
            return Metric(given, functools.partial(_crossentropy, loss=self.loss))
        if callable(given):
            function, name = given, getattr(given, "func", given)  # see through a partial
            name = getattr(name, "__name__", type(name).__name__).strip("<>")
        else:
            function, name = _named(given, {"accuracy": None} | METRICS, "metrics"), given
        pooled = next((how for known, how in POOLED.items() if known is function), None)
        return Metric(name, _unreduced(function), pooled)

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


def _yes_above(loss: Function, y_pred: Tensor) -> float | None:
    known = [threshold for function, threshold in _YES_ABOVE.items() if function is loss]
    return known[0] if known else 0.5 if y_pred.shape[-1] == 1 else None


def _accuracy(y_true: Tensor, y_pred: Tensor, loss: Function) -> Tensor:
    if (threshold := _yes_above(loss, y_pred)) is not None:
        return metrics.binary_accuracy(y_true, y_pred, threshold)
    if y_true.shape == y_pred.shape:
        return metrics.categorical_accuracy(y_true, y_pred)
    return metrics.sparse_categorical_accuracy(y_true, y_pred)


def _crossentropy(y_true: Tensor, y_pred: Tensor, loss: Function) -> Tensor:
    if _yes_above(loss, y_pred) is not None:
        return losses.binary_crossentropy(y_true, y_pred)
    if y_true.shape == y_pred.shape:
        return losses.categorical_crossentropy(y_true, y_pred)
    return losses.sparse_categorical_crossentropy(y_true, y_pred)


def objectives(names: list[str], loss: Any, loss_weights: Any, metrics: Any) -> list[Objective]:
    """One for each output. A flat list of metrics is for every output, and a nested one is not."""
    if isinstance(metrics, list | tuple) and not any(isinstance(m, list | tuple) for m in metrics):
        metrics = [metrics] * len(names)
    settings = {"loss": loss, "loss_weights": loss_weights, "metrics": metrics}
    columns = [for_each_output(given, names, name, "compile") for name, given in settings.items()]
    return [Objective(*row) for row in zip(names, *columns)]
