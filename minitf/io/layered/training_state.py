"""How a model was compiled, and how far its optimizer had got."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from minitf import train
from minitf.core.tensor import Tensor
from minitf.io.documents import expect, field
from minitf.layers.models.model import Model
from minitf.layers.settings.configs import setting_names, squashed
from minitf.layers.training.choices import LOSSES, METRICS
from minitf.ops import losses
from minitf.train.optimizer import EPSILON

_OPTIMIZERS: dict[str, type[train.Optimizer]] = {
    "SGD": train.SGDOptimizer, "Momentum": train.MomentumOptimizer,
    "Adagrad": train.AdagradOptimizer, "Adadelta": train.AdadeltaOptimizer,
    "RMSProp": train.RMSPropOptimizer, "Adam": train.AdamOptimizer, "Adamax": train.AdamaxOptimizer,
}  # fmt: skip
_KERAS_NAMES = {
    "lr": "learning_rate",
    "beta_1": "beta1",
    "beta_2": "beta2",
    "nesterov": "use_nesterov",
}
_IRRELEVANT = {"name", "ema_momentum", "jit_compile", "is_legacy_optimizer"}
_USUAL_REDUCTIONS = (None, "auto", "sum_over_batch_size", "mean")
_LOSS_WEIGHTS = "minitf_loss_weights"  # TensorFlow.js refuses a file that has "loss_weights"


def describe_training(model: Model) -> dict[str, Any]:
    if model.optimizer is None:
        raise ValueError("include_optimizer needs a model that has been compiled")
    known = {cls: name for name, cls in _OPTIMIZERS.items()}
    kind = known.get(type(model.optimizer), type(model.optimizer).__name__)
    settings = {
        re.sub("_(.)", lambda match: match[1].upper(), key): value
        for key, value in model.optimizer.get_config().items()
    }
    config = {
        "optimizer_config": {"class_name": kind, "config": settings},
        "loss": _nested(
            model.loss,
            lambda loss: _name_of(LOSSES.get(loss, loss) if isinstance(loss, str) else loss),
        ),
        "metrics": _nested(model.metrics, _name_of) or [],
    }
    if model.loss_weights is not None:
        config[_LOSS_WEIGHTS] = _nested(model.loss_weights, float)
    return config


def _nested(value: Any, function: Any) -> Any:
    """`function` applied throughout the lists and dicts that `compile` takes."""
    if isinstance(value, list | tuple):
        return [_nested(item, function) for item in value]
    if isinstance(value, Mapping) and "class_name" not in value:
        return {key: _nested(item, function) for key, item in value.items()}
    return None if value is None else function(value)


def _name_of(given: Any) -> str:
    if isinstance(given, str):
        return given
    name = getattr(given, "__name__", "")
    if not name.isidentifier():
        raise ValueError(
            f"the loss or metric {given!r} has no name to be saved by. Define it with def"
        )
    if METRICS.get(name, given) is given or LOSSES.get(name) is given:
        return name
    if given.__module__.startswith("minitf.") and name in vars(losses):
        return f"losses.{name}"  # which has a namesake among the losses for layers
    raise ValueError(f"the loss or metric {name!r} would be loaded as ours of that name. Rename it")


def optimizer_state(model: Model) -> list[tuple[str, Tensor]]:
    """Slot by slot, and within each in the model's order, which is all TensorFlow.js goes by."""
    count, *state = model.optimizer.get_weights()
    slots = list(dict.fromkeys(name.rpartition("/")[2] for name, _ in state))
    place = {variable.name: i for i, variable in enumerate(model.weights)}

    def position(named: tuple[str, Tensor]) -> tuple[int, int]:
        variable, _, slot = named[0].rpartition("/")
        return slots.index(slot), place.get(variable, len(place))

    return [count, *sorted(state, key=position)]


def restore_training(
    model: Model,
    document: dict[str, Any],
    state: list[tuple[str, Tensor]],
    renamed: Mapping[str, str],
    custom: Mapping[str, Any],
) -> None:
    """Compile as the file says. If we cannot, `fit` will say why, and the model still predicts."""
    topology = document["modelTopology"]
    config = (
        document.get("trainingConfig")
        or topology.get("training_config")
        or topology.get("model_config", topology).get("compile_config")
    )
    if not config:
        return
    try:
        expect(config, dict, "the training config")
        if config.get("weighted_metrics"):
            raise ValueError("weighted metrics are not supported")
        optimizer = _optimizer(config.get("optimizer_config") or config.get("optimizer"), custom)
        if state:
            parts = [(name.rpartition("/"), value) for name, value in state]
            optimizer.set_weights([(renamed.get(v, v) + s + slot, x) for (v, s, slot), x in parts])
        loss, metrics = (
            _nested(config.get(key), lambda saved: _function(saved, custom))
            for key in ("loss", "metrics")
        )
        weights = config.get(_LOSS_WEIGHTS) or config.get("loss_weights")
        model.compile(optimizer, loss, metrics or None, weights)
    except (ValueError, TypeError, OverflowError) as error:
        model.why_not_compiled = f"its saved training settings could not be used: {error}"


def _optimizer(record: Any, custom: Mapping[str, Any]) -> train.Optimizer:
    kind = field(record, "class_name", str, "the optimizer").rpartition(">")[2]
    saved = field(record, "config", dict, "the optimizer")
    config = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in saved.items()}
    config = {_KERAS_NAMES.get(key, key): value for key, value in config.items()}
    if kind == "SGD" and config.get("momentum"):
        kind = "Momentum"
    if squashed(kind) == "rmsprop" and "rho" in config:  # to Keras, `decay` is that of the rate
        config |= {"decay": config.pop("rho"), "learning_rate_decay": config.get("decay")}
    cls = custom.get(kind) or {k.lower(): c for k, c in _OPTIMIZERS.items()}.get(kind.lower())
    if not (isinstance(cls, type) and issubclass(cls, train.Optimizer)):
        raise ValueError(f"the optimizer {kind!r} is unknown")
    taken = setting_names(cls)
    for key, value in config.items():
        is_ours_too = key == "epsilon" and value == EPSILON
        if value and key not in taken and key not in _IRRELEVANT and not is_ours_too:
            raise ValueError(f"the optimizer's setting {key!r} is not supported")
    return cls.from_config({k: v for k, v in config.items() if k in taken and v is not None})


def _function(saved: Any, custom: Mapping[str, Any]) -> Any:
    """A loss or metric. Keras saves some as objects, which we know by name if they are plain."""
    if isinstance(saved, dict):
        kind, config = field(saved, "class_name", str, "a loss or metric"), saved.get("config")
        if kind == "function":
            return _function(expect(config, str, "a function's name"), custom)
        config = dict(expect(config, dict, kind))
        if kind == "MeanMetricWrapper":
            return _function(config.get("fn"), custom)
        usual = {"axis": -1, "threshold": 0.5, "delta": 1}
        for key, value in config.items():
            is_usual = value in _USUAL_REDUCTIONS if key == "reduction" else value == usual.get(key)
            is_off = value is None or (not value and key not in usual and key != "ignore_class")
            if key not in ("name", "dtype", "fn") and not is_usual and not is_off:
                raise ValueError(f"the setting {key!r} of {kind!r} is not supported")
        saved = kind
    name = expect(saved, str, "a loss or metric")
    if name.removeprefix("losses.") in losses.__all__ and name.startswith("losses."):
        return getattr(losses, name.removeprefix("losses."))
    return custom.get(name, name)
