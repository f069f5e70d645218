"""How a model was compiled: its optimizer, losses and metrics, as a file states them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from minitf import train
from minitf.io.files.documents import expect, field
from minitf.io.layered.loss_config import Reader, serialize_function
from minitf.layers.base.symbolic import as_list
from minitf.layers.models.model import Model
from minitf.layers.settings.configs import setting_names, squashed
from minitf.layers.training.choices import LOSSES
from minitf.train.foreign import KerasAdam, LegacyKerasAdagrad, LegacyKerasRMSProp, TfjsAdadelta
from minitf.train.settings import EPSILON

_OPTIMIZERS: dict[str, type[train.Optimizer]] = {
    "SGD": train.SGDOptimizer, "Momentum": train.MomentumOptimizer,
    "Adagrad": train.AdagradOptimizer, "Adadelta": train.AdadeltaOptimizer,
    "RMSProp": train.RMSPropOptimizer, "Adam": train.AdamOptimizer, "Adamax": train.AdamaxOptimizer,
    "KerasAdam": KerasAdam, "LegacyKerasAdagrad": LegacyKerasAdagrad,
    "LegacyKerasRMSProp": LegacyKerasRMSProp, "TfjsAdadelta": TfjsAdadelta,
}  # fmt: skip
_KERAS_NAMES = {
    "lr": "learning_rate",
    "beta_1": "beta1",
    "beta_2": "beta2",
    "nesterov": "use_nesterov",
}
_IRRELEVANT = {
    "name",
    "ema_momentum",
    "ema_overwrite_frequency",
    "jit_compile",
    "is_legacy_optimizer",
}
_LOSS_WEIGHTS = "minitf_loss_weights"  # TensorFlow.js refuses a file that has "loss_weights"


def serialize_training(model: Model) -> dict[str, Any]:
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
            lambda loss: serialize_function(
                LOSSES.get(loss, loss) if isinstance(loss, str) else loss
            ),
        ),
        "metrics": _nested(model.metrics, serialize_function) or [],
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


def saved_compile_arguments(
    document: dict[str, Any], custom: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The arguments for `compile`, or None if the file has none. Raises if we cannot use them."""
    topology = document["modelTopology"]
    config = (
        document.get("trainingConfig")
        or topology.get("training_config")
        or topology.get("model_config", topology).get("compile_config")
    )
    if not config:
        return None
    expect(config, dict, "the training config")
    if config.get("weighted_metrics"):
        raise ValueError("weighted metrics are not supported")
    reader = Reader(document, custom)
    optimizer = _optimizer(config.get("optimizer_config") or config.get("optimizer"), reader)
    loss = _nested(config.get("loss"), reader.loss)
    metrics = _nested(config.get("metrics"), reader.metric)
    if reader.is_keras3 and isinstance(metrics, list) and _has_several_outputs(topology):
        metrics = [as_list(entry) for entry in metrics]  # one for each output, and not all for all
    weights = config.get(_LOSS_WEIGHTS) or config.get("loss_weights")
    return {
        "optimizer": optimizer,
        "loss": loss,
        "metrics": metrics or None,
        "loss_weights": weights,
    }


def _has_several_outputs(topology: dict[str, Any]) -> bool:
    config = topology.get("model_config", topology).get("config")
    outputs = config.get("output_layers", []) if isinstance(config, dict) else []
    return len(outputs) > 1 and not (isinstance(outputs, list) and isinstance(outputs[0], str))


def _optimizer(record: Any, reader: Reader) -> train.Optimizer:
    kind = field(record, "class_name", str, "the optimizer").rpartition(">")[2]
    saved = field(record, "config", dict, "the optimizer")
    config = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in saved.items()}
    config = {_KERAS_NAMES.get(key, key): value for key, value in config.items()}
    if kind == "SGD" and config.get("momentum"):
        kind = "Momentum"
    if squashed(kind) == "rmsprop" and "rho" in config:  # to Keras, `decay` is that of the rate
        config |= {"decay": config.pop("rho"), "learning_rate_decay": config.get("decay")}
    if reader.is_keras and kind not in reader.custom:
        is_legacy = "use_ema" not in config  # which came with the optimizers of Keras 2.11
        if kind == "Adam":
            kind = "KerasAdam"
        elif is_legacy and kind in ("RMSprop", "Adagrad"):
            kind = f"LegacyKeras{kind}"
    elif reader.is_tfjs and kind == "Adadelta":
        kind = "TfjsAdadelta"
    cls = reader.custom.get(kind) or {k.lower(): c for k, c in _OPTIMIZERS.items()}.get(
        kind.lower()
    )
    if not (isinstance(cls, type) and issubclass(cls, train.Optimizer)):
        raise ValueError(f"the optimizer {kind!r} is unknown")
    taken = setting_names(cls)
    for key, value in config.items():
        is_on = value not in (None, EPSILON) if key == "epsilon" else value
        if is_on and key not in taken and key not in _IRRELEVANT:
            raise ValueError(f"the optimizer's setting {key!r} is not supported")
    return cls.from_config({k: v for k, v in config.items() if k in taken and v is not None})
