"""One layer from its saved record. Only our own classes and the caller's can be named."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from minitf import layers
from minitf.io.files import limits
from minitf.io.files.documents import expect
from minitf.io.layered import keras_config
from minitf.io.layered.keras_layers import CustomScaleLayer, Lambda, LayerScale
from minitf.io.layered.preprocessing_config import unwrapped
from minitf.layers.base.layer import Layer
from minitf.layers.operations.layer import Operation
from minitf.layers.settings import activations, constraints, initializers, regularizers
from minitf.layers.settings.configs import setting_names
from minitf.support.text import printable

# How to find the function for a setting whose name ends in one of these.
_FINDERS: dict[str, Callable[[Any], Any]] = {
    "activation": activations.get,
    "initializer": initializers.get,
    "regularizer": regularizers.get,
    "constraint": constraints.get,
}
NULL_IS_A_VALUE = ("merge_mode", "standardize", "split")  # elsewhere, it means the default
TRUE_DTYPE_KEY = "minitf_dtype"
_HOLD_LAYERS = ("layer", "backward_layer", "cell", "cells")
_UNVOUCHED_SIZES = (
    "n", "size", "strides", "pool_size", "dilation_rate", "padding", "cropping", "height", "width",
)  # fmt: skip


def built_in_layers() -> dict[str, type[Layer]]:
    found = {n: c for n, c in vars(layers).items() if isinstance(c, type) and issubclass(c, Layer)}
    found = {name: cls for name, cls in found.items() if name[0].isupper() and cls is not Layer}
    return found | {cls.__name__: cls for cls in (Operation, Lambda, LayerScale, CustomScaleLayer)}


class LayerDeserializer:
    """Lists what it cannot honour in `problems` and goes on, so that all are told at once."""

    def __init__(
        self,
        custom: Mapping[str, Any],
        writer: keras_config.Writer,
        inner: Callable[[Any], Layer | None],
        models: list[str],
    ) -> None:
        self.custom, self.writer = custom, writer
        self.inner = inner  # makes a layer that is within another, and may be a whole model
        self.built_in = built_in_layers()
        self.problems: list[str] = []
        self.models = models  # the names of those being assembled, outermost first
        self._lambdas: dict[str, Any] = {}  # what each of the caller's functions stands in for

    def users(self, name: Any) -> Any:
        """The caller's object of this name. Keras may have put "package>" in front."""
        if not isinstance(name, str):
            return None
        return self.custom.get(name) or self.custom.get(name.rpartition(">")[2])

    def layer(self, kind: str, config: dict[str, Any]) -> Layer | None:
        kind = kind.removeprefix(keras_config.OURS_ALONE)
        where = f"layer {config.get('name')!r}"
        cls = self.users(kind) or self.built_in.get(kind)
        if cls is None:
            self.problems.append(f"{where} is of the unknown class {kind!r}")
            if isinstance(config.get("layer"), dict):
                self.inner(config["layer"])
            return None
        if not (isinstance(cls, type) and issubclass(cls, Layer)):
            raise ValueError(f"custom_objects[{kind!r}] must be a subclass of tf.layers.Layer")
        if cls is Operation:
            return self._made(cls, config, where)
        config = keras_config.modernized(kind, config, self.writer)
        if cls is not self.built_in.get(kind):
            return self._users_layer(cls, config)
        if cls is Lambda:
            return self._lambda(config, where)
        config |= keras_config.behaviour(kind, config, self.writer)
        if TRUE_DTYPE_KEY in config:
            config["dtype"] = config.pop(TRUE_DTYPE_KEY)

        faults, settings, taken = len(self.problems), {}, setting_names(cls)
        for key, value in config.items():
            if key not in taken or key == "weights":
                if not keras_config.does_nothing(kind, key, value):
                    self.problems.append(f"{where} ({kind}) has {key!r}: {reprlib.repr(value)}")
            elif value is not None or key in NULL_IS_A_VALUE:
                try:
                    settings[key] = self._setting(key, value)
                except (TypeError, ValueError) as error:
                    self.problems.append(f"{where} ({kind}): {error}")
        return self._made(cls, settings, where) if len(self.problems) == faults else None

    def _lambda(self, config: dict[str, Any], where: str) -> Layer | None:
        """The file holds the function's bytecode, or only its name. The caller has to give it."""
        saved, name = config.get("function"), str(config.get("name"))
        is_named = isinstance(saved, str) and config.get("function_type") != "lambda"
        arguments = expect(config.get("arguments") or {}, dict, "'arguments'")
        path = "/".join([*self.models[-1:], name])
        keys = [path, *([str(saved)] if is_named else []), name]
        key = next((key for key in keys if self.users(key)), None)
        if key is None or self._lambdas.setdefault(key, saved) != saved:
            wanted = path if key else keys[1]  # two nested models may each have a "lambda"
            function = printable(f"lambda {', '.join(['x', *arguments])}: ...")
            self.problems.append(
                f"{where} is a Lambda, whose code is never run from a file. Write its function "
                f"with minitf's ops, and pass custom_objects={{{wanted!r}: {function}}}"
            )
            return None
        if config.get("mask") is not None:
            self.problems.append(
                f"{where} (Lambda) computes a mask, so make it a layer of your own"
            )
            return None
        settings = {k: config[k] for k in setting_names(Layer) if config.get(k) is not None}
        settings["arguments"] = {name: unwrapped(value) for name, value in arguments.items()}
        return self._made(Lambda, settings | {"function": self.users(key), "key": key}, where)

    def _made(self, cls: type[Layer], settings: dict[str, Any], where: str) -> Layer | None:
        try:
            return cls.from_config(settings)
        except (TypeError, ValueError) as error:
            self.problems.append(f"{where} ({cls.__name__}): {error}")
            return None

    def _users_layer(self, cls: type[Layer], config: dict[str, Any]) -> Layer:
        """Its config is its own affair, but for what every layer's has, which it may not take."""
        taken = setting_names(cls)
        if "autocast" not in taken:  # which Keras 3 adds to a config that it makes by itself
            config.pop("autocast", None)
        common = {key: config.pop(key) for key in setting_names(Layer) if key in config}
        for key, value in config.items():
            kind = str(value.get("class_name")) if isinstance(value, dict) else ""
            kind = kind.removeprefix(keras_config.OURS_ALONE)
            if is_layer := kind in self.built_in and not key.endswith("initializer"):
                config[key] = value | {"class_name": kind}  # as its own `from_config` expects
            if "from_config" not in vars(cls) and (is_layer or key.endswith(tuple(_FINDERS))):
                if is_layer:
                    config[key] = self.inner(value)
                elif self.users(value):
                    config[key] = self.users(value)
        layer = cls.from_config(config | {k: v for k, v in common.items() if k in taken})
        layer.name = expect(common.get("name", layer.name), str, "the name of a layer")
        if common.get("trainable") is False:
            layer.trainable = False
        return layer

    def _setting(self, key: str, value: Any) -> Any:
        if key in _HOLD_LAYERS or (key.endswith("activation") and isinstance(value, dict)):
            return [*map(self.inner, value)] if isinstance(value, list) else self.inner(value)
        if key in _UNVOUCHED_SIZES and _largest(value) > limits.MAX_SETTING:
            raise ValueError(f"{key} is over the limit, {limits.MAX_SETTING}")
        find = _FINDERS.get(key.rpartition("_")[2])
        if find is None:
            return self.users(value) or value if key in ("standardize", "split") else value
        kind, config = value, {}
        if isinstance(value, dict):
            kind, config = value.get("class_name"), expect(value.get("config", {}), dict, key)
        if users := self.users(kind):
            if not inspect.isclass(users):
                return users
            return users.from_config(config) if hasattr(users, "from_config") else users(**config)
        if isinstance(value, dict):
            value = {
                "class_name": kind,
                "config": {k: v for k, v in config.items() if v is not None},
            }
        try:
            return find(value)
        except (TypeError, ValueError) as error:
            settings = f", with {reprlib.repr(config)}" if config else ""
            raise ValueError(f"{key} is {reprlib.repr(kind)}{settings}") from error


def _largest(value: Any) -> float:
    if isinstance(value, list):
        return max(map(_largest, value), default=0)
    return abs(value) if isinstance(value, int | float) else 0
