"""The optimizer, loss or metric that an argument of `compile` stands for."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from minitf import train
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.settings import activations, foreign, logits, losses, metrics
from minitf.layers.settings.configs import squashed
from minitf.layers.settings.crossentropies import Crossentropy
from minitf.layers.settings.metric_objects import MetricObject
from minitf.layers.settings.metrics import POOLED, Pooled, pooling
from minitf.ops.nn import losses as loss_ops
from minitf.support.dispatch import unwrapped

Function = Callable[..., Any]  # of (y_true, y_pred)

_OPTIMIZERS: dict[str, Callable[[], train.Optimizer]] = {
    "sgd": lambda: train.sgd(0.01),
    "momentum": lambda: train.momentum(0.01, 0.9),
    "adagrad": lambda: train.adagrad(0.01),
    "adadelta": lambda: train.adadelta(1.0),
    "rmsprop": lambda: train.rmsprop(0.001),
    "adam": train.adam,
    "adamax": train.adamax,
    "adamw": train.adamw,
    "nadam": train.nadam,
}
_OPS = {
    name: getattr(loss_ops, name) for name in loss_ops.__all__ if name != "compute_weighted_loss"
}
LOSSES = _OPS | {"huber": loss_ops.huber_loss} | losses.BY_NAME
METRICS = LOSSES | metrics.BY_NAME
_YES_OR_NO = (losses.binary_crossentropy, loss_ops.log_loss)
_ACTIVATIONS = (  # for the losses that take raw scores, what makes probabilities of them
    (losses.hinge, "sigmoid"), (losses.squared_hinge, "sigmoid"), (loss_ops.hinge_loss, "sigmoid"),
    (loss_ops.sigmoid_cross_entropy, "sigmoid"), (loss_ops.softmax_cross_entropy, "softmax"),
)  # fmt: skip
_OF_PROBABILITIES = (
    metrics.binary_accuracy, metrics.precision, metrics.recall, losses.binary_crossentropy,
    losses.categorical_crossentropy, losses.sparse_categorical_crossentropy,
    losses.kullback_leibler_divergence, loss_ops.log_loss,
)  # fmt: skip
_HIGHER_IS_BETTER = (
    metrics.binary_accuracy, metrics.categorical_accuracy, metrics.sparse_categorical_accuracy,
    metrics.top_k_categorical_accuracy, metrics.sparse_top_k_categorical_accuracy,
    metrics.precision, metrics.recall, metrics.r2_score, metrics.auc, foreign.cosine_similarity,
)  # fmt: skip


def as_optimizer(given: Any) -> train.Optimizer:
    if isinstance(given, train.Optimizer):
        return given
    return _named(given, _OPTIMIZERS, "optimizer", "an optimizer")()  # type: ignore[no-any-return]


def as_loss(given: Any) -> Function:
    if isinstance(given, type):
        raise bad_argument("compile", "loss", "be an instance", f"the class {given.__name__}")
    return _checked(unwrapped(given)) if callable(given) else _named(given, LOSSES, "loss")


def _checked(given: Function) -> Function:
    """A misspelt setting is found now, and not at the first batch, or never."""
    function, settings = taken_apart(given)
    if function in METRICS.values():
        inspect.signature(function).bind_partial(**settings)
    return given


def taken_apart(given: Function) -> tuple[Function, dict[str, Any]]:
    """The function inside a loss or a metric, and the settings that it is called with."""
    if isinstance(given, Crossentropy) and type(given).__call__ is Crossentropy.__call__:
        return given.function, given.get_config()
    if isinstance(given, MetricObject) and type(given).__call__ is MetricObject.__call__:
        return given.function, given._settings()
    if isinstance(given, functools.partial) and not given.args:
        return unwrapped(given.func), given.keywords
    return unwrapped(given), {}


def kind_of(given: Function) -> Function:
    """The function of ours that `given` is a form of, or else `given` without its settings."""
    function = taken_apart(given)[0]
    return inspect.unwrap(function) if function in foreign.BY_NAME.values() else function


class Metric(NamedTuple):
    name: str
    function: Function  # for a pooled metric, it gives the sums
    pooled: Pooled | None = None  # None for a mean over examples
    rises: bool = False  # whether it is known to rise as a model gets better


def shorthand(name: str) -> Function | None:
    """The metric that a name such as "pr_auc" or "top_3_accuracy" stands for."""
    if match := re.fullmatch("top([1-9][0-9]{0,8})acc(uracy)?", squashed(name)):
        return functools.partial(_top_k_accuracy, k=int(match[1]))
    known: dict[str, Function] = {
        "rmse": metrics.root_mean_squared_error,
        "rocauc": metrics.auc,
        "prauc": functools.partial(metrics.auc, curve="PR"),
    }
    return known.get(squashed(name))


def as_metric(given: Any, loss: Function | None) -> Metric:
    """What "accuracy" and "crossentropy" mean depends on the `loss`."""
    if isinstance(given, str) and squashed(given) in ("accuracy", "acc"):
        return Metric(given, functools.partial(_accuracy, loss=loss))
    if isinstance(given, str) and squashed(given) in ("crossentropy", "ce"):
        return Metric(given, functools.partial(_crossentropy, loss=loss))
    if isinstance(given, type):
        raise bad_argument("compile", "metrics", "be instances", f"the class {given.__name__}")
    chosen = shorthand(given) if isinstance(given, str) else unwrapped(given)
    if not callable(chosen):
        others = dict.fromkeys(["accuracy", "rmse", "pr_auc", "top_3_accuracy"])  # for the error
        chosen = _named(given, others | METRICS, "metrics")
    function, settings = taken_apart(_checked(chosen))
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    name = given.name if isinstance(given, MetricObject) else name
    pooled = pooling(function, **settings) if any(function is known for known in POOLED) else None
    each = pooled.sums if pooled else unreduced(chosen)
    if function is metrics.auc and settings.get("from_logits") is None:
        each = functools.partial(_of_ranks, each, loss)
    elif function in _OF_PROBABILITIES and not settings:
        each = functools.partial(_of_probabilities, each, loss)
    rises = function in _HIGHER_IS_BETTER
    return Metric(given if isinstance(given, str) else name, each, pooled, rises)


def _named(given: Any, table: Mapping[str, Any], name: str, other: str = "a function") -> Any:
    for key, value in table.items():
        if isinstance(given, str) and squashed(given) == squashed(key):
            return value
    kind = ValueError if isinstance(given, str) else TypeError
    must = f"be {other}, or one of {', '.join(table)}"
    raise bad_argument("compile", name, must, describe(given), kind)


def unreduced(given: Function) -> Function:
    """Some losses average over the batch unless told not to, and weights must come before that."""
    function, settings = taken_apart(given)
    if function is loss_ops.cosine_distance:
        settings = {"axis": -1} | settings
    if function in _OPS.values():
        settings = {"reduction": loss_ops.Reduction.NONE} | settings
    return functools.partial(function, **settings) if settings else function


def _activation(loss: Any, y_pred: Tensor) -> str | None:
    """What would make probabilities of `y_pred`, or None if the loss takes it as it is."""
    kind = kind_of(loss)  # compared and not looked up, since a user's loss need not be hashable
    return next((name for known, name in _ACTIVATIONS if known is kind), logits.declared(y_pred))


def _of_probabilities(
    metric: Function, loss: Any, y_true: Tensor, y_pred: Tensor, *rest: Tensor
) -> Any:
    if name := _activation(loss, y_pred):
        y_pred = activations.get(name)(y_pred)
    return metric(y_true, y_pred, *rest)


def _of_ranks(sums: Function, loss: Any, y_true: Tensor, y_pred: Tensor, real: Tensor) -> Any:
    """A sigmoid keeps the order of its logits, but would round the large ones to a tie."""
    if _activation(loss, y_pred) == "sigmoid":
        return sums(y_true, y_pred, real, from_logits=True)
    return _of_probabilities(sums, loss, y_true, y_pred, real)


def _is_yes_or_no(loss: Function, y_pred: Tensor) -> bool:
    """Whether each output is a question of its own, and not a class to choose among."""
    is_binary = kind_of(loss) in _YES_OR_NO or _activation(loss, y_pred) == "sigmoid"
    return is_binary or y_pred.shape[-1] == 1


def _accuracy(y_true: Tensor, y_pred: Tensor, loss: Any) -> Tensor:
    if _is_yes_or_no(loss, y_pred):
        return metrics.binary_accuracy(y_true, y_pred, 0 if _activation(loss, y_pred) else 0.5)
    if y_true.shape == y_pred.shape:
        return metrics.categorical_accuracy(y_true, y_pred)
    return metrics.sparse_categorical_accuracy(y_true, y_pred)


def _top_k_accuracy(y_true: Tensor, y_pred: Tensor, k: int) -> Tensor:
    if y_true.shape == y_pred.shape:
        return metrics.top_k_categorical_accuracy(y_true, y_pred, k)
    return metrics.sparse_top_k_categorical_accuracy(y_true, y_pred, k)


def _crossentropy(y_true: Tensor, y_pred: Tensor, loss: Any) -> Tensor:
    from_logits = _activation(loss, y_pred) is not None
    if _is_yes_or_no(loss, y_pred):
        return losses.binary_crossentropy(y_true, y_pred, from_logits)
    if y_true.shape == y_pred.shape:
        return losses.categorical_crossentropy(y_true, y_pred, from_logits)
    return losses.sparse_categorical_crossentropy(y_true, y_pred, from_logits)
