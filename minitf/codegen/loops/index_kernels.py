"""The primitives that follow indices, or find them, as plain loops.

They trust their indices, as the backends' kernels do: a check always comes first.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minitf.codegen.loops.code import Code, linear
from minitf.program.lowering.plan import Region


def _indexed(is_gather: bool) -> Callable[..., None]:
    """A gather and a scatter pair up the same elements, and move values in opposite directions."""

    def move(code: Code, x: Region, indices: Region, axis: int, **size: Any) -> None:
        table = x if is_gather else code.out
        if not is_gather:
            code.clear_output()
        with (
            code.loops("ij", table.shape[:axis]) as before,
            code.loops("pq", indices.shape) as which,
        ):
            slot = code.let("slot", indices.buffer.dtype, code.at(indices, *which))
            with code.loops("rst", table.shape[axis + 1 :]) as after:
                in_table, in_rows = (*before, slot, *after), (*before, *which, *after)
                if is_gather:
                    code.set(code.at(code.out, *in_rows), code.at(x, *in_table))
                else:
                    code.add_to(code.at(code.out, *in_table), code.at(x, *in_rows), x.buffer.dtype)

    return move


def last_writer(code: Code, positions: Region, size: int) -> None:
    code.clear_output()
    count = code.let("count", "int32", "0")
    with code.loops("ijk", positions.shape) as index:
        code.add_to(count, "1", "index")
        slot = code.let("slot", positions.buffer.dtype, code.at(positions, *index))
        code.set(code.at(code.out, slot), count)


def top_indices(code: Code, x: Region, k: int) -> None:
    """An insertion sort that keeps the first k. A tie stays after the one that came first."""
    with code.loops("ijk", x.shape[:-1]) as row, code.loops("r", x.shape[-1:]) as (r,):
        place = code.let("place", "index", r)
        with code.when(f"{place} > {k}"):
            code.set(place, str(k))
        ahead = code.at(code.out, *row, f"({linear([(place, 1)], -1)})")
        beats = code.apply(
            "beats_max", x.buffer.dtype, code.at(x, *row, r), code.at(x, *row, ahead)
        )
        with code.block(code.heading("while", f"{place} > 0{code.AND}{beats}")):
            with code.when(f"{place} < {k}"):
                code.set(code.at(code.out, *row, place), ahead)
            code.set(place, f"{place} - 1")
        with code.when(f"{place} < {k}"):
            code.set(code.at(code.out, *row, place), r)


def searchsorted(code: Code, sequence: Region, values: Region, side: str) -> None:
    """Count the elements that each value passes."""
    code.clear_output()
    with code.loops("ijr", (*values.shape, sequence.shape[-1])) as (i, j, r):
        value, element = code.at(values, i, j), code.at(sequence, i, r)
        if side == "left":
            passes = code.apply("beats_max", values.buffer.dtype, value, element)
        else:
            stops = code.apply("beats_max", values.buffer.dtype, element, value)
            passes = code.apply("logical_not", "bool", stops)
        code.add_to(code.at(code.out, i, j), passes, "index")


def argsort(code: Code, x: Region, axis: int) -> None:
    """Shell's sort: insertion sorts of elements ..., 13, 4 and 1 apart. Indices break ties."""
    length, dtype = x.shape[axis], x.buffer.dtype
    with code.loops("ijk", x.shape[:axis] + x.shape[axis + 1 :]) as row:

        def at(region: Region, place: str) -> str:
            return code.at(region, *row[:axis], place, *row[axis:])

        with code.loops("r", (length,)) as (r,):
            code.set(at(code.out, r), r)
        gaps = [3**power // 2 for power in range(20, 0, -1)]
        for gap in [gap for gap in gaps if gap < length]:
            with code.block(code.loop_heading("r", length)):
                place = code.let("place", "index", "r")
                moving = code.let("moving", "int32", at(code.out, "r"))
                ahead = at(code.out, f"({place} - {gap})")
                larger = code.apply("beats_max", dtype, at(x, ahead), at(x, moving))
                smaller = code.apply("beats_max", dtype, at(x, moving), at(x, ahead))
                not_smaller = code.apply("logical_not", "bool", smaller)
                passes = code.apply("where", "bool", f"{ahead} > {moving}", not_smaller, larger)
                with code.block(code.heading("while", f"{place} >= {gap}{code.AND}{passes}")):
                    code.set(at(code.out, place), ahead)
                    code.set(place, f"{place} - {gap}")
                code.set(at(code.out, place), moving)


LOOPS: dict[str, Callable[..., None]] = {
    "gather": _indexed(is_gather=True),
    "scatter_add": _indexed(is_gather=False),
    "last_writer": last_writer,
    "top_indices": top_indices,
    "searchsorted": searchsorted,
    "argsort": argsort,
}
