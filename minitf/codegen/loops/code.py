"""Writing a function as loops and assignments. A subclass supplies one language's spelling."""

from __future__ import annotations

import abc
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minitf.backends.interface import Shape
from minitf.codegen.loops.operations import (
    Operation,
    span_of,
)
from minitf.program.lowering.plan import Buffer, Region

Index = Sequence[str]  # an expression for each axis


class Failure(NamedTuple):
    """Why a check stops the program."""

    status: int  # what C returns
    exception: str  # what Python raises
    reason: str


def linear(terms: Sequence[tuple[str, int]], constant: int = 0) -> str:
    """The sum of each expression times its factor, and the constant, such as `i * 4 + j - 1`."""
    parts = []
    for term, factor in terms:
        if term.isdigit():
            constant += int(term) * factor
        elif factor:
            parts.append((factor, term if abs(factor) == 1 else f"{term} * {abs(factor)}"))
    if constant or not parts:
        parts.append((constant, str(abs(constant))))
    text = "".join(f" {'-' if sign < 0 else '+'} {part}" for sign, part in parts)
    return text[3:] if text[1] == "+" else "-" + text[3:]


def is_literal(x: Region) -> bool:
    """Whether `x` is one number, which is written where it is used."""
    return x.buffer.constant is not None and x.buffer.size == 1


class Code(abc.ABC):
    """The body of the function that does one operation. It fills `out` from its parameters."""

    AND: str

    def __init__(self, operation: Operation, helpers: set[str]) -> None:
        self.out, self.is_check = operation.output, operation.is_check
        self.helpers = helpers  # the names of those that the file has to define
        self.parameters: dict[tuple[Buffer, range], str] = {}
        for x in operation.reads():
            if not is_literal(x):
                count = len(self.parameters)
                name = "abcdef"[count] if count < 6 else f"x{count}"
                self.parameters.setdefault((x.buffer, span_of(x)), name)
        self._lines: list[tuple[str, str]] = []  # each with the local name that it defines
        self._depth = 1

    def at(self, x: Region, *index: str, shift: int = 0) -> str:
        """The value of an element, or of the one that is `shift` places after it in memory."""
        if is_literal(x):
            assert x.buffer.constant is not None
            return self.literal(x.buffer.constant.item(), x.buffer.dtype)
        return self.stored(x, *index, shift=shift)

    def stored(self, x: Region, *index: str, shift: int = 0) -> str:
        """Each parameter starts at the lowest position that is reached through it."""
        start = span_of(self.out if x.buffer is self.out.buffer else x).start
        position = linear(list(zip(index, x.strides)), x.offset + shift - start)
        return f"{self.parameter(x)}[{bare(position)}]"

    def parameter(self, x: Region) -> str:
        return "out" if x.buffer is self.out.buffer else self.parameters[x.buffer, span_of(x)]

    @contextlib.contextmanager
    def loops(self, letters: str, sizes: Shape) -> Iterator[list[str]]:
        """Nested loops, whose counters are named by `letters`. One with a single turn is just 0."""
        numbered = [f"{letters[0]}{axis}" for axis in range(len(sizes))]
        names = letters if len(sizes) <= len(letters) else numbered
        with contextlib.ExitStack() as blocks:
            for name, size in zip(names, sizes):
                if size != 1:
                    blocks.enter_context(self.block(self.loop_heading(name, size)))
            yield ["0" if size == 1 else name for name, size in zip(names, sizes)]

    def when(self, *conditions: str) -> contextlib.AbstractContextManager[None]:
        if not conditions:
            return contextlib.nullcontext()
        return self.block(self.heading("if", self.AND.join(conditions)))

    @contextlib.contextmanager
    def block(self, heading: str) -> Iterator[None]:
        self.write(heading)
        self._depth += 1
        yield
        self._depth -= 1
        self.end_block()

    def let(self, name: str, dtype: str, value: str) -> str:
        """Define a local variable. The dtype "index" is a position in an array."""
        self.write(self.definition(name, dtype, value), name)
        return name

    def write(self, line: str, defines: str = "") -> None:
        self._lines.append(("    " * self._depth + line, defines))

    def text(self) -> str:
        """The lines, less any that define a name that is never used, which C would warn of."""
        kept = ""
        for line, name in reversed(self._lines):
            if not name or re.search(rf"\b{name}\b", kept):
                kept = f"{line}\n{kept}"
        return kept

    @abc.abstractmethod
    def literal(self, value: Any, dtype: str) -> str: ...
    @abc.abstractmethod
    def apply(self, op: str, dtype: str, *operands: str) -> str:
        """An elementwise op on operands of this dtype."""

    @abc.abstractmethod
    def convert(self, value: str, source: str, target: str) -> str: ...
    @abc.abstractmethod
    def set(self, target: str, value: str) -> None: ...
    @abc.abstractmethod
    def add_to(self, target: str, value: str, dtype: str) -> None: ...
    @abc.abstractmethod
    def definition(self, name: str, dtype: str, value: str) -> str: ...
    @abc.abstractmethod
    def loop_heading(self, name: str, size: int) -> str: ...
    @abc.abstractmethod
    def heading(self, keyword: str, condition: str) -> str: ...
    @abc.abstractmethod
    def end_block(self) -> None: ...
    @abc.abstractmethod
    def clear_output(self) -> None: ...
    @abc.abstractmethod
    def fail(self, failure: Failure) -> None: ...
    @abc.abstractmethod
    def require_index(self, value: str, dtype: str, allowed: range, failure: Failure) -> None:
        """Fail unless the value is a whole number in that range."""


def bare(expression: str) -> str:
    """Without a pair of parentheses around the whole of it."""
    depth = 0
    for character in expression[:-1]:
        depth += (character == "(") - (character == ")")
        if depth == 0:
            return expression
    return expression[1:-1] or expression
