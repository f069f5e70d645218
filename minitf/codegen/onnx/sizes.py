"""Sizes that follow the batch's, such as `3 * batch + 1`, in a program whose batch axis is open."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from minitf.backends.interface import Array
from minitf.program.program import Program, Value


class NeedsFixedBatch(Exception):
    """One graph cannot be right for every batch size."""


@dataclasses.dataclass(frozen=True)
class Size:
    """`slope * batch + base`. Code that needs to know more than that cannot leave the axis open."""

    slope: int
    base: int = 0

    def __add__(self, other: Size | int) -> Size | int:
        slope, base = slope_and_base(other)
        return size(self.slope + slope, self.base + base)

    def __sub__(self, other: Size | int) -> Size | int:
        return self + other * -1

    def __rsub__(self, other: int) -> Size | int:
        return self * -1 + other

    def __mul__(self, factor: Size | int) -> Size | int:
        return size(self.slope * int(factor), self.base * int(factor))

    def _unknown(self, *other: object) -> NoReturn:
        raise NeedsFixedBatch

    __radd__, __rmul__ = __add__, __mul__
    __index__ = __lt__ = __le__ = __gt__ = __ge__ = __floordiv__ = __mod__ = _unknown


BATCH = Size(1)


def size(slope: int, base: int) -> Size | int:
    return Size(slope, base) if slope else base


def slope_and_base(n: Size | int) -> tuple[int, int]:
    return (n.slope, n.base) if isinstance(n, Size) else (0, n)


class Span(NamedTuple):
    """A `range` whose ends may be a `Size`."""

    start: Any
    stop: Any
    step: int


class Growing(NamedTuple):
    """A constant that follows the batch, such as a first state of zeros, or each row's number.

    Seen as [outer, rows, inner], its row i is `base + slope * batch + step * i`.
    """

    base: Array
    slope: Array | None
    step: Array | None
    rows: Size | int

    def at(self, batch: int) -> Array:
        values, rows = self.base, at(self.rows, batch)
        if self.slope is not None:
            values = values + self.slope * batch
        if self.step is not None:
            values = values + self.step * np.arange(rows, dtype=values.dtype)[:, None]
        return np.broadcast_to(values, (len(values), rows, values.shape[2]))


Constants: TypeAlias = dict[Value, Array | Growing]


class OpenProgram(NamedTuple):
    """Its shapes and attrs may hold a `Size` for an int, and a `Span` for a range."""

    program: Program
    constants: Constants


def at(attr: Any, batch: int) -> Any:
    """A shape or an attr, as it is for one batch size."""
    if isinstance(attr, Size):
        return attr.slope * batch + attr.base
    if isinstance(attr, Span):
        return range(*at(tuple(attr), batch))
    return like(attr, [at(item, batch) for item in attr]) if isinstance(attr, tuple) else attr


def like(old: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    """A tuple of the same class."""
    return old._make(items) if hasattr(old, "_make") else tuple(items)
