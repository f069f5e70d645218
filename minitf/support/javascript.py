"""JavaScript's spellings, so that code from a TensorFlow.js tutorial ports line by line.

There is one rule. Drop a final Sync or Async, then ignore underscores and, after the first letter,
case: `batchNorm4d` finds `batch_norm4d`, and `dataSync` finds `data`. These names are made at run
time and left out of `dir()`, so editors and type checkers see the Python names alone.
"""

from __future__ import annotations

import operator
import sys
from typing import Any, TypeVar

T = TypeVar("T")

_RENAMED = {"whereAsync": "argwhere"}  # in JavaScript, not the asynchronous form of `where`


def _squashed(name: str) -> str:
    return name[0] + name[1:].replace("_", "").lower()


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def _meant_by(name: str) -> str:
    return _squashed(_RENAMED.get(name, name).removesuffix("Async").removesuffix("Sync") or name)


def python_name(owner: Any, name: str) -> str | None:
    """Our name for the attribute of `owner` that JavaScript calls `name`, if there is one."""
    if "_" not in name and name[1:] != name[1:].lower():
        wanted = _meant_by(name)
        for candidate in dir(owner):
            if candidate != name and _squashed(candidate) == wanted:
                return candidate
    return None


def lookup(owner: Any, name: str) -> Any:
    """The attribute of `owner` that JavaScript calls `name`."""
    if found := python_name(owner, name):
        return getattr(owner, found)
    label = owner.__name__ if isinstance(owner, type | type(sys)) else type(owner).__name__
    raise AttributeError(f"{label!r} has no attribute {name!r}", name=name, obj=owner)


def javascript_names(cls: type[T]) -> type[T]:
    """Class decorator: instances answer to JavaScript's spellings too."""
    setattr(cls, "__getattr__", lookup)  # noqa: B010 (an assignment would be type-checked)
    return cls


class _Alias(property):
    """A JavaScript spelling that was looked up in advance."""


class HidesAliases(type):
    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if not isinstance(getattr(cls, name, 0), _Alias)]


def look_up_in_advance(cls: type, irregular: str) -> None:
    """Add the camelCase of every name in `cls`, and the `irregular` spellings too.

    This is for tensors. A class with a `__getattr__` is slower to give up any attribute at all.
    """
    names = {_squashed(name): name for name in dir(cls) if name[0] != "_"}
    regular = [_camel_case(name) for name in names.values() if "_" in name]
    for alias in regular + irregular.split():
        setattr(cls, alias, _Alias(operator.attrgetter(names[_meant_by(alias)])))


def javascript_module(name: str) -> None:
    """Make the module called `name` answer to JavaScript's spellings too."""
    module = sys.modules[name]
    vars(module)["__getattr__"] = lambda attribute: lookup(module, attribute)
