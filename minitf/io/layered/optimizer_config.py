"""An optimizer in a file: its kind and its settings, in the terms of whoever wrote it."""

from __future__ import annotations

import re
from typing import Any

from minitf import train
from minitf.io.files.documents import field
from minitf.io.layered.keras_config import OURS_ALONE
from minitf.io.layered.loss_config import USERS_OWN, Reader
from minitf.io.layered.serialize import require_json
from minitf.layers.settings.configs import setting_names, squashed
from minitf.train import foreign
from minitf.train.clipping import CLIPPING
from minitf.train.schedules import SCHEDULES, schedule_from
from minitf.train.settings import EPSILON

_OPTIMIZERS: dict[str, type[train.Optimizer]] = {
    "SGD": train.SGDOptimizer, "Momentum": train.MomentumOptimizer,
    "Adagrad": train.AdagradOptimizer, "Adadelta": train.AdadeltaOptimizer,
    "RMSProp": train.RMSPropOptimizer, "Adam": train.AdamOptimizer, "Adamax": train.AdamaxOptimizer,
    "AdamW": train.AdamWOptimizer, "Nadam": train.NadamOptimizer,
    "KerasAdam": foreign.KerasAdam, "KerasAdamW": foreign.KerasAdamW,
    "LegacyKerasAdagrad": foreign.LegacyKerasAdagrad,
    "LegacyKerasRMSProp": foreign.LegacyKerasRMSProp, "TfjsAdadelta": foreign.TfjsAdadelta,
}  # fmt: skip
_ANY_CASE = {name.lower(): cls for name, cls in _OPTIMIZERS.items()}
_KERAS_NAMES = {
    "lr": "learning_rate", "beta_1": "beta1", "beta_2": "beta2", "nesterov": "use_nesterov",
    "clipvalue": "clip_value", "clipnorm": "clip_norm", "global_clipnorm": "global_clip_norm",
}  # fmt: skip
_IRRELEVANT = {
    "name", "ema_momentum", "ema_overwrite_frequency", "jit_compile", "is_legacy_optimizer",
}  # fmt: skip


def serialize_optimizer(optimizer: train.Optimizer) -> dict[str, Any]:
    config, schedule = optimizer.get_config(), optimizer.schedule
    kind = _saved_name(type(optimizer), _OPTIMIZERS)
    if schedule is not None:
        record = {"class_name": _saved_name(type(schedule), SCHEDULES)}
        config["learning_rate"] = record | {"config": schedule.get_config()}
        require_json(config["learning_rate"], "the settings of the schedule")
    if schedule is not None or config.keys() & CLIPPING:  # TensorFlow.js would train without them
        kind = kind if kind.startswith(USERS_OWN) else OURS_ALONE + kind
    settings = {re.sub("_(.)", lambda m: m[1].upper(), key): value for key, value in config.items()}
    return {"class_name": kind, "config": settings}


def _saved_name(cls: type, ours: dict[str, Any]) -> str:
    """A user's class must not come back as ours of the same name."""
    is_taken = cls.__name__.lower() in map(str.lower, ours)
    users = USERS_OWN * is_taken + cls.__name__
    return next((name for name, known in ours.items() if known is cls), users)


def saved_optimizer(record: Any, reader: Reader) -> train.Optimizer:
    stated = field(record, "class_name", str, "the optimizer")
    kind = stated.rpartition(">")[2]
    saved = field(record, "config", dict, "the optimizer")
    config = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in saved.items()}
    if kind not in reader.custom or reader.is_keras:
        config = {_KERAS_NAMES.get(key, key): value for key, value in config.items()}
    if isinstance(config.get("learning_rate"), dict):
        config["learning_rate"] = _schedule(config["learning_rate"], reader)
    if kind == "SGD" and config.get("momentum"):
        kind = "Momentum"
    if squashed(kind) == "rmsprop" and "rho" in config:  # to Keras, `decay` is that of the rate
        config |= {"decay": config.pop("rho"), "learning_rate_decay": config.get("decay")}
    if reader.is_keras and kind not in reader.custom:
        if config.get("clip_norm") and () < reader.version <= (2, 3):  # some took the global norm
            raise ValueError("the optimizer's 'clipnorm' is not supported from before Keras 2.4")
        kind = _as_in_keras(kind, config)
    elif reader.is_tfjs and kind == "Adadelta":
        kind = "TfjsAdadelta"
    ours = None if stated.startswith(USERS_OWN) else _ANY_CASE.get(kind.lower())
    cls = reader.custom.get(kind) or ours
    if not (isinstance(cls, type) and issubclass(cls, train.Optimizer)):
        raise ValueError(f"the optimizer {kind!r} is unknown. Pass it in custom_objects")
    taken = [*setting_names(cls), *CLIPPING]
    for key, value in config.items():
        is_on = value not in (None, EPSILON) if key == "epsilon" else value
        if is_on and key not in taken and key not in _IRRELEVANT:
            raise ValueError(f"the optimizer's setting {key!r} is not supported")
    return cls.from_config({k: v for k, v in config.items() if k in taken and v is not None})


def _as_in_keras(kind: str, config: dict[str, Any]) -> str:
    """The kind of ours that steps as Keras's does, with `config` changed to suit."""
    is_legacy = "use_ema" not in config  # which came with the optimizers of Keras 2.11
    limits = [name for name in ("clip_norm", "global_clip_norm", "clip_value") if config.get(name)]
    for name in set(CLIPPING) - set(limits if is_legacy else limits[:1]):  # they heed just one
        config.pop(name, None)
    if kind == "AdamW" and is_legacy:  # of TensorFlow Addons, whose decay ignores the rate
        raise ValueError("an AdamW from before Keras 2.11 is not supported")
    if kind in ("Adam", "AdamW"):
        config["weight_decay"] = config.get("weight_decay") or 0
        return "KerasAdamW" if config["weight_decay"] else "KerasAdam"
    if kind == "Nadam":
        decay = config.pop("decay", config.pop("schedule_decay", 0.004))
        config["momentum_decay"] = decay if is_legacy else 1
    return f"LegacyKeras{kind}" if is_legacy and kind in ("RMSprop", "Adagrad") else kind


def _schedule(record: dict[str, Any], reader: Reader) -> train.Schedule:
    stated = field(record, "class_name", str, "the schedule")
    kind, config = stated.rpartition(">")[2], dict(field(record, "config", dict, "the schedule"))
    if reader.is_keras and kind not in reader.custom:
        config.pop("name", None)
        if config.get("warmup_target") is None:  # without which Keras has no warm-up
            config.pop("warmup_steps", None)
    is_users = ">" in stated or record.get("registered_name")
    known = {**({} if is_users else SCHEDULES), **reader.custom}
    return schedule_from({"class_name": kind, "config": config}, known)
