"""Other libraries' spellings, so that code from TensorFlow.js or NumPy ports line by line.

There is one rule. Drop a final Sync or Async, then ignore underscores and, after the first letter,
case: `batchNorm4d` finds `batch_norm4d`, `dataSync` finds `data`, and `astype` finds `as_type`.
An op's keywords follow it too, so `keepdims` is `keep_dims`. These names are made at run time and
left out of `dir()`, so editors and type checkers see our own names alone.
"""

from __future__ import annotations

import functools
import inspect
import operator
import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

# Where the word itself differs, and the meaning does not.
_RENAMED = {
    "whereAsync": "argwhere",  # in JavaScript, not the asynchronous form of `where`
    "absolute": "abs", "arccos": "acos", "arccosh": "acosh", "arcsin": "asin", "arcsinh": "asinh",
    "arctan": "atan", "arctan2": "atan2", "arctanh": "atanh", "clip": "clip_by_value",
    "concatenate": "concat", "copy": "clone", "flip": "reverse", "full": "fill", "multiply": "mul",
    "negative": "neg", "outer": "outer_product", "power": "pow", "ravel": "flatten",
    "subtract": "sub", "tolist": "array",
}  # fmt: skip


def _squashed(name: str) -> str:
    return name[0] + name[1:].replace("_", "").lower()


def _camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.capitalize, rest))


def _meant_by(name: str) -> str:
    return _squashed(_RENAMED.get(name, name).removesuffix("Async").removesuffix("Sync") or name)


def python_name(owner: Any, name: str) -> str | None:
    """Our name for the attribute of `owner` that others call `name`, if there is one."""
    # Layers and the like are often asked for what they lack, and NumPy has no names for theirs.
    may_be_numpys = isinstance(owner, type | type(sys))
    if name and "_" not in name and (may_be_numpys or name[1:] != name[1:].lower()):
        wanted = _meant_by(name)
        for candidate in dir(owner):
            if candidate != name and _squashed(candidate) == wanted:
                return candidate
    return None


def lookup(owner: Any, name: str) -> Any:
    """The attribute of `owner` that others call `name`."""
    if found := python_name(owner, name):
        return getattr(owner, found)
    label = owner.__name__ if isinstance(owner, type | type(sys)) else type(owner).__name__
    raise AttributeError(f"{label!r} has no attribute {name!r}", name=name, obj=owner)


@functools.cache
def _keywords_of(function: Callable[..., Any]) -> dict[str, str]:
    return {_squashed(name): name for name in inspect.signature(function).parameters}


def python_keywords(function: Callable[..., Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """`keywords`, spelled as the parameters of `function` are."""
    ours = _keywords_of(function)
    given_as: dict[str, str] = {}
    for keyword in keywords:
        name = keyword if "_" in keyword else ours.get(_squashed(keyword or "_"), keyword)
        if name in given_as:
            both = f"{given_as[name]!r} and {keyword!r}, which are one argument"
            raise TypeError(f"{function.__name__}() got both {both}") from None
        given_as[name] = keyword
    return {name: keywords[keyword] for name, keyword in given_as.items()}


def javascript_names(cls: type[T]) -> type[T]:
    """Class decorator: instances answer to JavaScript's spellings too."""
    setattr(cls, "__getattr__", lookup)  # noqa: B010 (an assignment would be type-checked)
    return cls


class _Alias(property):
    """Another spelling that was looked up in advance."""


class HidesAliases(type):
    def __dir__(cls) -> list[str]:
        return [name for name in super().__dir__() if not isinstance(getattr(cls, name, 0), _Alias)]


def look_up_in_advance(cls: type, irregular: str) -> None:
    """Add every name in `cls` in camelCase and run together, and the `irregular` spellings too.

    This is for tensors. A class with a `__getattr__` is slower to give up any attribute at all.
    """
    names = {_squashed(name): name for name in dir(cls) if name[0] != "_"}
    for alias in [*map(_camel_case, names.values()), *names, *_RENAMED, *irregular.split()]:
        if _meant_by(alias) in names and not hasattr(cls, alias):
            setattr(cls, alias, _Alias(operator.attrgetter(names[_meant_by(alias)])))


def javascript_module(name: str) -> None:
    """Make the module called `name` answer to JavaScript's spellings too."""
    module = sys.modules[name]
    vars(module)["__getattr__"] = lambda attribute: lookup(module, attribute)
