"""The primitives that follow indices, or find them. An index has always been checked before."""

from __future__ import annotations

import math
from typing import Any

from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Held, Lowering, Rule
from minitf.core.dtypes import FLOATS
from minitf.program.program import Value


def _gather(g: Lowering, y: Value, x: Value, indices: Value, axis: int) -> Held:
    held, rank = g.order_of(x), len(indices.shape)
    wire = g.get(x, held).op("Gather", g.get(indices), axis=held.index(axis))
    becomes = [
        range(axis, axis + rank) if a == axis else [a + (rank - 1) * (a > axis)] for a in held
    ]
    return Held(wire, tuple(a for axes in becomes for a in axes))


def scattered(updates: Wire, places: Wire, shape: list[Any], size: Any, how: str = "add") -> Wire:
    """Zeros, with `size` places along axis 1, that take in `updates` of that `shape`."""
    blank = updates.graph.zeros([shape[0], size, *shape[2:]], updates.dtype)
    return blank.op("ScatterElements", places.op("Expand", shape), updates, axis=1, reduction=how)


def _scatter_add(g: Lowering, y: Value, x: Value, indices: Value, axis: int, size: int) -> Wire:
    count = math.prod(indices.shape)
    shape = [math.prod(y.shape[:axis]), count, math.prod(y.shape[axis + 1 :])]
    places = g.get(indices, shape=[1, count, 1])
    return scattered(g.get(x, shape=shape), places, shape, size).reshape(y.shape)


def _last_writer(g: Lowering, y: Value, positions: Value, size: int) -> Wire:
    shape = [1, math.prod(positions.shape)]
    numbers = (g.graph.arange(shape[1], "int32") + 1).reshape(shape)
    return scattered(numbers, g.get(positions, shape=shape), shape, size, "max").reshape(y.shape)


def _ranked(g: Lowering, x: Value, count: Any, axis: int, largest: bool) -> Wire:
    """In a tie, TopK puts the lower index first, as we do."""
    wire = g.get(x).cast("int32" if x.dtype == "bool" else x.dtype)
    inputs, dtypes = [wire, g.graph.sizes([count])], [wire.dtype, "int64"]
    return g.graph.node("TopK", inputs, dtypes, axis=axis, largest=largest)[1].cast("int32")


def _precedes(a: Wire, b: Wire) -> Any:
    """a < b, with NaN last."""
    if a.dtype not in FLOATS:
        return a < b
    return (a < b) | (b.op("IsNaN", dtype="bool") & ~a.op("IsNaN", dtype="bool"))


def bisected(rows: Wire, length: int, values: Wire, start: Wire, side: str) -> Wire:
    """How many elements of its row each value passes, found bit by bit. `start` holds zeros."""
    passed = start
    for bit in reversed(range(length.bit_length())):
        trial = passed + (1 << bit)
        last = rows.op("GatherElements", trial.op("Min", length) - 1, axis=-1)
        passes = _precedes(last, values) if side == "left" else ~_precedes(values, last)
        passed = (passes & (trial <= length)).where(trial, passed)
    return passed


def _searchsorted(g: Lowering, y: Value, sequence: Value, values: Value, side: str) -> Wire:
    start = g.graph.zeros(y.shape, "int32")
    return bisected(g.get(sequence), int(sequence.shape[-1]), g.get(values), start, side)


RULES: dict[str, Rule] = {
    "gather": _gather,
    "scatter_add": _scatter_add,
    "last_writer": _last_writer,
    "top_indices": lambda g, y, x, k: _ranked(g, x, k, -1, largest=True),
    "argsort": lambda g, y, x, axis: _ranked(g, x, x.shape[axis], axis, largest=False),
    "searchsorted": _searchsorted,
}
