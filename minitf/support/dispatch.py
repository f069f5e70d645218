"""The wrapper around every public op. It takes symbolic tensors, and other spellings of keywords.

An op knows of neither, and fails on both. Only then do we look at the arguments: to call it again
with its own keywords, or to add it to a model's graph as a layer. So other calls pay for no search.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from minitf.support.javascript import python_keywords
from minitf.support.supplied import supplied

ops: dict[str, Callable[..., Any]] = {}  # by public name, such as "relu" or "image.resize_bilinear"


class Symbolic:
    """The base of `SymbolicTensor`, for the code that it is built on."""

    __slots__ = ()


def holds_symbolic(value: Any, depth: int = 3) -> bool:
    if isinstance(value, list | tuple) and depth:
        return any(holds_symbolic(item, depth - 1) for item in value)
    return isinstance(value, Symbolic)


def accept_symbolic(module: str) -> None:
    """Put a wrapper around each op among the public names of `module`."""
    members = vars(sys.modules[module])
    for name, op in list(members.items()):
        is_op = inspect.isfunction(op) and op.__module__.startswith("minitf.ops.")
        if (is_op or name == "stop_gradient") and name[0] != "_":
            public_name = f"{module}.{name}".removeprefix("minitf.")
            ops[public_name] = op
            members[name] = vars(op).get("public") or _wrapped(op, public_name)


def unwrapped(f: Any) -> Any:
    """The op within a public function of ours. Anything else, a user's wrapper too, is itself."""
    op = getattr(f, "__wrapped__", None)
    return op if op is not None and getattr(op, "public", None) is f else f


def for_methods(op: Any) -> Any:
    """`op` with no wrapper, which is quicker, unless it has a keyword with another spelling."""
    bare = unwrapped(op)
    code = bare.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return op if any("_" in name for name in parameters) else bare


def _wrapped(op: Any, name: str) -> Any:
    @functools.wraps(op)
    def public(*args: Any, **keywords: Any) -> Any:
        try:
            return op(*args, **keywords)
        except (TypeError, ValueError):
            respelled = python_keywords(op, keywords)
            is_respelled = respelled.keys() != keywords.keys()
            if not (is_respelled or holds_symbolic([*args, *keywords.values()])):
                raise
        if is_respelled:
            return public(*args, **respelled)
        return supplied("apply_op")(name, args, keywords)

    # Pickle finds a function by this path, and `op` is what stands under its own name.
    op.public, public.__qualname__ = public, f"{op.__qualname__}.public"
    return public
