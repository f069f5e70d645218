"""The optimizer, loss or metric that an argument of `compile` stands for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from minitf import train
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.settings import losses, metrics
from minitf.layers.settings.configs import squashed
from minitf.layers.settings.metrics import POOLED, Pooled
from minitf.ops import losses as loss_ops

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
_YES_ABOVE = {  # the losses for questions of yes or no, and where a prediction turns to yes
    losses.binary_crossentropy: 0.5, loss_ops.log_loss: 0.5, losses.hinge: 0,
    losses.squared_hinge: 0, loss_ops.hinge_loss: 0, loss_ops.sigmoid_cross_entropy: 0,
}  # fmt: skip


def as_optimizer(given: Any) -> train.Optimizer:
    if isinstance(given, train.Optimizer):
        return given
    return _named(given, _OPTIMIZERS, "optimizer", "an optimizer")()  # type: ignore[no-any-return]


def as_loss(given: Any) -> Function:
    return given if callable(given) else _named(given, LOSSES, "loss")  # type: ignore[no-any-return]


class Metric(NamedTuple):
    name: str
    function: Function
    pooled: Pooled | None = None  # None for a mean over examples


def as_metric(given: Any, loss: Function) -> Metric:
    """What "accuracy" and "crossentropy" mean depends on the `loss`."""
    if isinstance(given, str) and squashed(given) in ("accuracy", "acc"):
        return Metric(given, functools.partial(_accuracy, loss=loss))
    if isinstance(given, str) and squashed(given) in ("crossentropy", "ce"):
        return Metric(given, functools.partial(_crossentropy, loss=loss))
    if callable(given):
        function, name = given, getattr(given, "func", given)  # see through a partial
        name = getattr(name, "__name__", type(name).__name__).strip("<>")
    else:
        function, name = _named(given, {"accuracy": None} | METRICS, "metrics"), given
    pooled = next((how for known, how in POOLED.items() if known is function), None)
    return Metric(name, unreduced(function), pooled)


def _named(given: Any, table: Mapping[str, Any], name: str, other: str = "a function") -> Any:
    for key, value in table.items():
        if isinstance(given, str) and squashed(given) == squashed(key):
            return value
    kind = ValueError if isinstance(given, str) else TypeError
    must = f"be {other}, or one of {', '.join(table)}"
    raise bad_argument("compile", name, must, describe(given), kind)


def unreduced(function: Function) -> Function:
    """`tf.losses` average over the batch unless told not to, and weights must come before that."""
    if function is loss_ops.cosine_distance:
        return functools.partial(function, axis=-1, reduction=loss_ops.Reduction.NONE)
    if function in _OPS.values():
        return functools.partial(function, reduction=loss_ops.Reduction.NONE)
    return function


def _yes_above(loss: Function, y_pred: Tensor) -> float | None:
    """Where a prediction turns to yes, or None if the question is which class."""
    for known, threshold in _YES_ABOVE.items():
        if known is loss:  # and no lookup, since a user's loss need not be hashable
            return threshold
    return 0.5 if y_pred.shape[-1] == 1 else None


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
