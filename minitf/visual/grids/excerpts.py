"""Which cells of a tensor to show, and how to set them out as text."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from minitf.backends.interface import Shape, Strided
from minitf.core.convert import as_tensor
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.support.text import clipped
from minitf.visual.text import columns

GAP = "…"
WIDEST_ROW = 16


def as_shown(value: Any, name: str, op: str) -> Tensor:
    """Like `as_tensor`, but a variable stays itself, since a recorder would hear it being read."""
    if not isinstance(value, Tensor):
        return as_tensor(value, name, op)
    value._require_usable(op, name)
    return value


def kind_of(x: Tensor) -> str:
    return f"Variable '{clipped(str(x.name), 40)}'" if isinstance(x, Variable) else "Tensor"


def position_of(x: Strided, index: Shape) -> int:
    """Where in its storage `x[index]` lives."""
    return x.offset + sum(i * stride for i, stride in zip(index, x.strides))


def subscript(index: Iterable[int | str]) -> str:
    return f"[{', '.join(map(str, index)) or '()'}]"


def both_ends(size: int, most: int) -> list[int | None]:
    """The indices of an axis, with None in place of the middle if there are more than `most`.

    >>> both_ends(100, 4)
    [0, 1, None, 98, 99]
    """
    if size <= most:
        return list(range(size))
    return [*range(most - most // 2), None, *range(size - most // 2, size)]


@dataclass(frozen=True)
class Plane:
    """The last two axes of a tensor, at one index of the others. None marks what is left out."""

    label: str
    row_labels: list[str]
    column_labels: list[str]
    rows: list[list[Shape | None]]


class Excerpt:
    """A tensor of any rank as a few small planes. The cost does not depend on its size.

    Up to `whole` values are all shown. Beyond that, `most` limits the planes, rows and columns.
    """

    def __init__(self, shape: Shape, whole: int, most: tuple[int, int, int]) -> None:
        self.size = math.prod(shape)
        is_small = 0 < self.size <= whole
        most_planes, most_rows, most_columns = (whole, whole, WIDEST_ROW) if is_small else most
        count = math.prod(shape[:-2]) if self.size else 0
        rows = _steps(shape[-2:-1], most_rows)
        across = _steps(shape[-1:], most_columns)
        self.planes = [
            None if n is None else _plane(_unravel(n, shape[:-2]), rows, across)
            for n in both_ends(count, most_planes)
        ]
        #: The index of each cell that is shown, in row-major order.
        self.indices = [
            index
            for plane in filter(None, self.planes)
            for row in plane.rows
            for index in row
            if index is not None
        ]

    @property
    def notice(self) -> str:
        """A line that says how much is left out, or nothing if nothing is."""
        shown = len(self.indices)
        return f"Shortened: {shown:,} of {self.size:,} values are shown." * (shown < self.size)

    def as_text(self, text_of: Callable[[Shape], str]) -> list[str]:
        """Indented lines, with `text_of(index)` in each cell."""
        lines = []
        for plane in self.planes:
            if plane is None:
                lines.append(GAP)
                continue
            rows = [[GAP if i is None else text_of(i) for i in row] for row in plane.rows]
            lines += [plane.label] * bool(plane.label) + aligned(rows)
        return ["  " + line for line in lines]


def aligned(rows: Sequence[Sequence[str]], labelled: bool = False) -> list[str]:
    """Rows as lines, in columns that are flush right, except for a first column of labels."""
    widths = [max(map(columns, column)) for column in zip(*rows)]
    lines = []
    for row in rows:
        cells = [" " * (width - columns(cell)) + cell for cell, width in zip(row, widths)]
        if labelled:
            cells[0] = row[0].ljust(widths[0])
        lines.append("  ".join(cells).rstrip())
    return lines


def _steps(axis: Shape, most: int) -> list[Shape | None]:
    """Parts of an index along one axis. An axis that the tensor lacks has one, which is empty."""
    return [None if i is None else (i,) for i in both_ends(axis[0], most)] if axis else [()]


def _plane(leading: Shape, rows: list[Shape | None], across: list[Shape | None]) -> Plane:
    def labels(steps: list[Shape | None]) -> list[str]:
        return [str(step[0]) if step else "" for step in steps]

    cells = [[None if i is None or j is None else leading + i + j for j in across] for i in rows]
    label = subscript((*leading, ":", ":")) if leading else ""
    return Plane(label, labels(rows), labels(across), cells)


def _unravel(n: int, shape: Shape) -> Shape:
    """The `n`th index of `shape` in row-major order."""
    return tuple(n // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape))
