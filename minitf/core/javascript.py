"""JavaScript's spellings, so that code from a TensorFlow.js tutorial ports line by line.

There is one rule. Drop a final Sync or Async, then ignore underscores and, after the first letter,
case: `batchNorm4d` finds `batch_norm4d`, and `dataSync` finds `data`. It applies only once normal
lookup has failed, so `dir()`, editors and type checkers see the Python names alone.
"""

from __future__ import annotations

import re
import sys
from typing import Any, TypeVar

T = TypeVar("T")

_RENAMED = {"whereAsync": "argwhere"}  # in JavaScript, not the asynchronous form of `where`


def _squashed(name: str) -> str:
    return name[0] + name[1:].replace("_", "").lower()


def python_name(owner: Any, name: str) -> str | None:
    """Our name for the attribute of `owner` that JavaScript calls `name`, if there is one."""
    if "_" not in name and name[1:] != name[1:].lower():
        wanted = _squashed(re.sub("(?<=.)(Async|Sync)$", "", _RENAMED.get(name, name)))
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


def javascript_module(name: str) -> None:
    """Make the module called `name` answer to JavaScript's spellings too."""
    module = sys.modules[name]
    vars(module)["__getattr__"] = lambda attribute: lookup(module, attribute)
