"""Settings as plain data, in the form that Keras and TensorFlow.js save."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

from minitf.core.errors import bad_argument, describe
from minitf.support.javascript import javascript_names


@javascript_names
class Configurable:
    """Keeps each argument of `__init__` in an attribute of the same name, and so can be remade."""

    _kept_as: ClassVar[dict[str, str]] = {}  # the attribute for an argument whose name is taken

    def get_config(self) -> dict[str, Any]:
        """The settings, as data that JSON can hold."""
        kept = {name: self._kept_as.get(name, name) for name in setting_names(type(self))}
        return {name: as_plain(getattr(self, at)) for name, at in kept.items() if hasattr(self, at)}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """A new one with the settings that `get_config` gave."""
        return cls(**config)


def setting_names(cls: type) -> list[str]:
    """The arguments of a class, and of each base class that it passes `**keywords` on to."""
    names: dict[str, None] = {}
    for ancestor in cls.__mro__[:-1]:
        if "__init__" in vars(ancestor):
            _, *parameters = inspect.signature(vars(ancestor)["__init__"]).parameters.values()
            names |= {
                p.name: None for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            }
            if all(p.kind != p.VAR_KEYWORD for p in parameters):
                break
    if cell_class := getattr(cls, "_cell_class", None):  # a recurrent layer takes its cell's too
        names |= dict.fromkeys(setting_names(cell_class))
    return list(names)


def as_plain(value: Any) -> Any:
    if isinstance(value, Configurable):
        return {"class_name": type(value).__name__, "config": value.get_config()}
    if isinstance(value, list | tuple):
        return [as_plain(item) for item in value]
    return value.__name__ if inspect.isfunction(value) else value


def squashed(name: str) -> str:
    """glorot_uniform, glorotUniform and GlorotUniform are one name."""
    return name.replace("_", "").lower()


def resolve(given: Any, classes: Iterable[type[Configurable]], name: str) -> Any:
    """One of `classes` from its name or its saved form. A function stands for itself."""
    if isinstance(given, type):
        return given()
    if callable(given):
        return given
    known = {squashed(cls.__name__): cls for cls in classes}
    kind, config = given, {}
    if isinstance(given, Mapping):
        kind, config = given.get("class_name"), given.get("config", {})
    if not isinstance(kind, str) or squashed(kind) not in known or not isinstance(config, Mapping):
        must = f"be a function, or one of {', '.join(cls.__name__ for cls in known.values())}"
        raise bad_argument("layers", name, must, describe(kind))
    # Old files also give the dtype here, which is the weight's own business.
    return known[squashed(kind)].from_config({k: v for k, v in config.items() if k != "dtype"})
