"""A row of the table of ops: a function, whose signature says what a node must look like.

Its positional parameters are the node's inputs, and those that default to None are optional. Its
keyword-only parameters are the node's attributes. Each is checked at load against its annotation,
or else the type of its default, and a `Literal` refuses any other value. It can also ask for:

    opset          the version of ONNX's ops that the file uses
    output_count   how many outputs the node has
    types          the `ElementType` of each input, or None where there is no input

An attribute that has one of those names is passed as, say, `own_opset`.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import reprlib
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.graph.schedule import Schedule
from minitf.io.onnx.element_types import TYPES, ElementType, conform, numbered, wrapped

Ints: TypeAlias = tuple[int, ...]
Floats: TypeAlias = tuple[float, ...]
Texts: TypeAlias = tuple[str, ...]
Types: TypeAlias = Sequence[ElementType | None]
Settings: TypeAlias = dict[str, Any]

_FACTS = ("opset", "output_count", "types")


class TypedTensor(NamedTuple):
    """A tensor that is an attribute."""

    tensor: Tensor
    type: ElementType


@dataclasses.dataclass(frozen=True)
class Body:
    """A graph that is an attribute. An op calls it on its inputs, and gets a list of outputs."""

    schedule: Schedule
    types: Types  # of its outputs
    shapes: Sequence[Any]  # of its outputs, as far as they are declared
    captured: Sequence[Any] = ()  # the values that it reads from outside, in this run

    def __call__(self, *inputs: Any) -> list[Any]:
        if len(inputs) != len(self.schedule.fed):
            raise ValueError(f"its body takes {len(self.schedule.fed)} inputs, not {len(inputs)}")
        return self.schedule.run(*inputs, *self.captured)


@dataclasses.dataclass(frozen=True)
class Op:
    """An op with several outputs returns a tuple or a list, which may go on past those needed."""

    function: Callable[..., Any]
    # Each output's type: a name, or the number of the input whose type it has. The last entry also
    # stands for any further outputs. Or a function, of the inputs' types and the settings.
    gives: Sequence[int | str] | Callable[[Types, Settings], Types] = (0,)
    outputs: int | None = 1  # at most, if there is a limit
    wraps: bool = False  # whether a result can overflow a short integer type
    check: Callable[[Settings], object] | None = None  # raises ValueError, at load
    not_learned: Sequence[int] = ()  # inputs that hold floats, but are statistics or settings
    may_compile: bool = True  # False if its result's shape follows the values of floats

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function, eval_str=True).parameters.values())

    def settings(self, inputs: Sequence[str], attributes: Settings, **facts: Any) -> Settings:
        """The keywords for `function`, with the defaults filled in. Or one error for all faults."""
        keywords = {p.name: p for p in self._parameters if p.kind == p.KEYWORD_ONLY}
        attributes = {f"own_{k}" if k in _FACTS else k: value for k, value in attributes.items()}
        faults = self._input_faults(inputs)
        if not 0 < facts["output_count"] <= (self.outputs or facts["output_count"]):
            faults.append(f"it cannot have {facts['output_count']} outputs")
        for name, value in attributes.items():
            if name not in keywords:
                faults.append(f"attribute {reprlib.repr(name)} is not supported")
            elif not _suits(value, _hint(keywords[name])):
                faults.append(f"attribute {name!r} cannot be {reprlib.repr(value)}")
        given = attributes | facts
        settings = {name: given.get(name, each.default) for name, each in keywords.items()}
        missing = [name for name, value in settings.items() if value is inspect.Parameter.empty]
        if faults := faults + [f"attribute {name!r} is missing" for name in missing]:
            raise ValueError("; ".join(faults))
        if self.check:
            self.check(settings)
        return settings

    def _input_faults(self, inputs: Sequence[str]) -> list[str]:
        positional = [p for p in self._parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        takes_more = any(p.kind == p.VAR_POSITIONAL for p in self._parameters)
        if len(inputs) > len(positional) and not takes_more:
            return [f"it has {len(inputs)} inputs, but takes {len(positional)}"]
        given = [*inputs, *[""] * (len(positional) - len(inputs))]
        required = [i for i, each in enumerate(positional) if each.default is not None]
        required += range(len(positional), max(len(given), 1 if takes_more else 0))
        return [f"input {i} is missing" for i in required if i >= len(given) or not given[i]]

    def output_types(self, types: Types, settings: Settings, count: int) -> Types:
        if callable(self.gives):
            found = list(self.gives(types, settings))
        else:
            known = dict(enumerate(types))
            found = [TYPES[x] if isinstance(x, str) else known.get(x) for x in self.gives]
        return (found + (found[-1:] or [None]) * count)[:count]

    def bound(self, settings: Settings, gives: Types) -> Callable[..., Any]:
        """A function of a node's inputs, and after them, of what each of its bodies captures."""
        bodies = {name: value for name, value in settings.items() if isinstance(value, Body)}

        def run(*inputs: Any) -> list[Any]:
            keywords = dict(settings)
            for name, body in reversed(bodies.items()):
                start = len(inputs) - len(body.schedule.captured)
                keywords[name] = dataclasses.replace(body, captured=inputs[start:])
                inputs = inputs[:start]
            result = self.function(*inputs, **keywords)
            results = result if isinstance(result, tuple | list) else [result]
            if len(results) < len(gives):
                raise ValueError(f"it gives {len(results)} outputs, and not {len(gives)}")
            results = list(map(conform, results, gives))
            return list(map(wrapped, results, gives)) if self.wraps else results

        return run


def _hint(parameter: inspect.Parameter) -> Any:
    is_annotated = parameter.annotation is not inspect.Parameter.empty
    return parameter.annotation if is_annotated else type(parameter.default)


def _suits(value: Any, hint: Any) -> bool:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Literal:
        return isinstance(value, int | float | str) and value in arguments
    if origin in (typing.Union, types.UnionType):
        return any(_suits(value, option) for option in arguments)
    if origin is tuple:
        return isinstance(value, tuple) and all(_suits(item, arguments[0]) for item in value)
    return isinstance(value, origin or hint) or (hint is float and isinstance(value, int))


def named(name: str) -> Callable[[Types, Mapping[str, Any]], Types]:
    """For `gives`: the type whose number is in that attribute, or else that of the first input."""
    return lambda types, settings: [numbered(settings[name]) if settings[name] else types[0]]
