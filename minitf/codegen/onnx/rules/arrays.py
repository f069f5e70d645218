"""Shapes, reductions, scans and products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Shape
from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Held, Lowering, Order, Rule, natural, permuted
from minitf.core.dtypes import INTEGERS
from minitf.program.program import Value

_BEFORE_THE_FIRST = -(2**62)  # where a backward slice stops, since -1 would mean the last


def _reshape(g: Lowering, y: Value, x: Value, **attrs: Any) -> Held | Wire:
    """If it only adds or drops axes of size 1, the others stay in the order that they are in."""
    old, new = ([a for a, n in enumerate(each.shape) if n != 1] for each in (x, y))
    held = g.order_of(x)
    if permuted(x.shape, old) != permuted(y.shape, new):
        return g.get(x, shape=y.shape)
    moved = iter([new[old.index(axis)] for axis in held if axis in old])
    order = tuple(next(moved) if axis in new else axis for axis in natural(y))
    return Held(g.get(x, held, permuted(y.shape, order)), order)


def _transpose(g: Lowering, y: Value, x: Value, **attrs: Order) -> Held:
    (axes,), order = attrs.values(), g.order_of(x)
    return Held(g.get(x, order), tuple(map(axes.index, order)))


def _broadcast(g: Lowering, y: Value, x: Value, shape: Shape) -> Held:
    order = g.order_of(x, y)
    return Held(g.operand(x, order).op("Expand", permuted(shape, order)), order)


def _concat(g: Lowering, y: Value, *pieces: Value, axis: int) -> Held:
    order = g.order_of(*pieces)
    first, *rest = [g.get(x, order) for x in pieces if 0 not in x.shape]
    return Held(first.op("Concat", *rest, axis=order.index(axis)) if rest else first, order)


def _slice(g: Lowering, y: Value, x: Value, ranges: Sequence[range]) -> Held:
    order, cuts = g.order_of(x), []
    for place, axis in enumerate(order):
        span = ranges[axis]
        if span.step < 0 or y.shape[axis] != x.shape[axis]:
            stop = _BEFORE_THE_FIRST if span.step < 0 and span.stop < 0 else span.stop
            cuts.append((span.start, stop, place, span.step))
    wire = g.get(x, order)
    return Held(wire.op("Slice", *zip(*cuts)) if cuts else wire, order)


def padded(x: Wire, before: Sequence[Any], after: Sequence[Any], *value: Any) -> Wire:
    return x.op("Pad", [*before, *after], *value) if any([*before, *after]) else x


def _embed(g: Lowering, y: Value, x: Value, ranges: Sequence[range], shape: Shape) -> Held:
    """Zeros around x. Along an axis with gaps, each place gathers its element, or a spare zero."""
    order, before, after, tables = g.order_of(x), [], [], {}
    for place, axis in enumerate(order):
        span, count = ranges[axis], x.shape[axis]
        if span.step == 1 or count == 1:
            before.append(span.start)
            after.append(shape[axis] - span.start - count)
        else:
            before.append(0)
            after.append(1)
            tables[place] = np.full(int(shape[axis]), int(count))
            tables[place][int(span.start) + span.step * np.arange(count)] = np.arange(count)
    wire = padded(g.get(x, order), before, after)
    for place, table in tables.items():
        wire = wire.op("Gather", g.graph.constant(table, "int64"), axis=place)
    return Held(wire, order)


def reduction(op: str) -> Rule:
    def rule(g: Lowering, y: Value, x: Value, axes: Shape, keep_dims: bool) -> Held:
        order = g.order_of(x)
        wire, places = g.get(x, order), sorted(map(order.index, axes))
        wire = wire.cast("int32") if x.dtype == "bool" else wire
        if op.endswith(("Max", "Min")) and axes:
            wire = _extreme(op, wire, places, keep_dims)
        elif op in ("ReduceSum", "ReduceProd") and x.dtype in INTEGERS:
            wire = _exact_reduction(op, wire, permuted(x.shape, order), places, keep_dims)
        elif axes:
            wire = wire.op(op, places, keepdims=keep_dims)
        kept = [axis for axis in order if keep_dims or axis not in axes]
        return Held(wire.cast(y.dtype), tuple(map(sorted(kept).index, kept)))

    return rule


def _extreme(op: str, x: Wire, axes: list[int], keep_dims: bool) -> Wire:
    """A maximum or a minimum, or its index. NaN wins, where onnxruntime may pass over it."""

    def reduced(op: str, x: Wire) -> Wire:
        if op.startswith("Arg"):
            return x.op(op, axis=axes[0], keepdims=keep_dims, dtype="int64")
        return x.op(op, axes, keepdims=keep_dims)

    if x.dtype in INTEGERS:
        return reduced(op, x)
    is_nan = x.op("IsNaN", dtype="bool").cast("int32")
    instead = reduced("ArgMax", is_nan) if op.startswith("Arg") else np.nan
    return reduced("ReduceMax", is_nan).cast("bool").where(instead, reduced(op, x))


def _exact_reduction(op: str, x: Wire, shape: Shape, axes: list[int], keep_dims: bool) -> Wire:
    """The last of a running total. onnxruntime reduces integers as floats, which do not wrap."""
    for axis in axes:
        running = _running(x, shape, axis, is_sum=op == "ReduceSum")
        x = running.op("Slice", [-1], [2**62], [axis])
    return x.op("Squeeze", axes) if axes and not keep_dims else x


def _running(x: Wire, shape: Shape, axis: int, is_sum: bool) -> Wire:
    if is_sum:
        return x.op("CumSum", x.graph.constant(axis, "int64"))
    for reach in [2**power for power in range((int(shape[axis]) - 1).bit_length())]:
        before = [reach * (other == axis) for other in range(len(shape))]
        x *= padded(x.op("Slice", [0], [-reach], [axis]), before, [0] * len(shape), 1)
    return x  # each round doubled the number of factors in each element


def _scan(is_sum: bool) -> Rule:
    def rule(g: Lowering, y: Value, x: Value, axis: int) -> Held:
        order = g.order_of(x)
        wide = "float64" if x.dtype == "float32" else x.dtype  # as in the engine, or it would drift
        wire, shape = g.get(x, order).cast(wide), permuted(x.shape, order)
        return Held(_running(wire, shape, order.index(axis), is_sum).cast(y.dtype), order)

    return rule


def _matmul(
    g: Lowering, y: Value, a: Value, b: Value, transpose_a: bool, transpose_b: bool
) -> Wire:
    def matrices(x: Value, is_transposed: bool) -> Wire:
        *leading, rows, columns = natural(x)
        return g.get(x, (*leading, columns, rows) if is_transposed else None)

    return matrices(a, transpose_a).op("MatMul", matrices(b, transpose_b))


def _dft(g: Lowering, y: Value, x: Value) -> Wire:
    """x is [..., samples, 2], for the real and imaginary parts."""
    return (
        g.get(x, shape=[math.prod(x.shape[:-2]), *x.shape[-2:]]).op("DFT", axis=1).reshape(y.shape)
    )


def _batch_norm(
    g: Lowering, y: Value, x: Value, mean: Value, gain: Value, offset: Value, axis: int
) -> Held:
    order = g.order_of(x)
    if order[1:2] == (axis,) and g.array(gain) is not None:
        ones = np.ones(gain.shape)  # the variance and epsilon are already in the gain
        vectors = g.get(gain), g.get(offset), g.get(mean), ones
        return Held(g.get(x, order).op("BatchNormalization", *vectors, epsilon=0.0), order)
    column = mean.shape + (1,) * (len(order) - 1 - order.index(axis) if axis in order else 0)
    centre, factor, shift = (g.get(vector, shape=column) for vector in (mean, gain, offset))
    wire = (g.get(x, order) - centre) * factor + shift
    return Held(wire if order else wire.reshape([]), order)


RULES: dict[str, Rule] = {
    "reshape": _reshape,
    "transpose": _transpose,
    "broadcast_to": _broadcast,
    "fill": _broadcast,
    "concat": _concat,
    "slice": _slice,
    "embed": _embed,
    **{name: reduction(f"Reduce{name.title()}") for name in ("sum", "prod", "max", "min")},
    "argmax": reduction("ArgMax"),
    "argmin": reduction("ArgMin"),
    "cumsum": _scan(is_sum=True),
    "cumprod": _scan(is_sum=False),
    "matmul": _matmul,
    "det": lambda g, y, x: g.get(x).op("Det"),
    "dft": _dft,
    "batch_norm": _batch_norm,
}
