"""Finding the parts of a model that are not minitf's own."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any

from minitf.layers.base.weights import Weighted
from minitf.layers.settings import foreign
from minitf.support.dispatch import unwrapped


def user_code_in(model: Any, is_scored: bool) -> list[Any]:
    """The user's classes and functions that a step may run. A prediction is not scored."""
    parts: list[Any] = model._family()
    if is_scored and model._stepper:
        parts += [model.optimizer, model.optimizer._schedule]
        for objective in model._stepper.objectives:
            parts += [objective.loss, *(metric.function for metric in objective.metrics)]
        for weight in model._weight_records():
            parts += [f for f in (weight.regularizer, weight.constraint) if f is not None]
    return [found for part in parts if part is not None for found in _user_code_of(part)]


def _user_code_of(part: Any) -> Iterator[Any]:
    held: list[Any] = []
    if type(part) is functools.partial:
        held = [part.func, *part.args, *part.keywords.values()]
    elif inspect.isfunction(part):
        if not _is_our_function(unwrapped(part)):
            yield part
    elif not type(part).__module__.startswith("minitf.") or _has_replaced_methods(part):
        yield part
    elif isinstance(part, Weighted):
        held = [getattr(part, name) for name in part._setting_names()]
    for value in held:
        if callable(value) and not isinstance(value, Weighted):  # every layer has its own turn
            yield from _user_code_of(value)


def _is_our_function(f: Any) -> bool:
    """A wrapper can take the name of a function of ours, but not its place in the module."""
    home = sys.modules.get(f.__module__) if str(f.__module__).startswith("minitf.") else None
    known = [*vars(home).values(), *foreign.BY_NAME.values()] if home else []
    return any(f is each for each in known)


def _has_replaced_methods(part: Any) -> bool:
    return any(callable(getattr(type(part), name, None)) for name in getattr(part, "__dict__", ()))
