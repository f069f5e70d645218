"""Ops that fold axes away, run along one, or rank its elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from minitf.core.arguments import as_axes, as_axis
from minitf.core.dtypes import FLOATS, limits
from minitf.core.tensor import Tensor
from minitf.io.onnx.element_types import ElementType
from minitf.io.onnx.op import Ints, Op, Types
from minitf.io.onnx.ops.arrays.settings import Flag, integers
from minitf.ops.math import reductions
from minitf.ops.math.comparison import where
from minitf.ops.shape.constructors import scalar
from minitf.ops.shape.joining import stack
from minitf.ops.shape.shapes import move_axis

Fold: TypeAlias = Callable[[Tensor, Ints, bool], Tensor]


def _reduction(fold: Fold, of_nothing: float | None = None) -> Op:
    """`of_nothing` is the result where there are no elements, if `fold` has none."""

    def run(
        x: Tensor,
        given: Tensor | None = None,
        *,
        axes: Ints = (),
        keepdims: Flag = 1,
        noop_with_empty_axes: Flag = 0,
        types: Types,
    ) -> Tensor:
        axes = integers(given, axes)
        axes = as_axes(axes if axes or noop_with_empty_axes else None, x.rank, "reduce", "axes")
        if of_nothing is None or x.size:
            return fold(x, axes, bool(keepdims))
        shape = reductions.reduced_shape(x.shape, axes, bool(keepdims))
        return _nearest(of_nothing, x.dtype, types[0]).broadcast_to(shape)

    return Op(run, wraps=True)


def _nearest(infinity: float, dtype: str, type: ElementType | None) -> Tensor:
    """The least or the greatest value that a type has."""
    if dtype in FLOATS or dtype == "bool":
        return scalar(infinity if dtype in FLOATS else infinity > 0, dtype)
    low, high = (type.span[0], type.span[-1]) if type and type.span else limits(dtype)
    if type and type.name == "uint64":
        low, high = 0, -1  # the bits of 2**64 - 1, which is then refused
    return scalar(high if infinity > 0 else low, dtype)


def _floats(x: Tensor) -> Tensor:
    """Integers get a float that holds them. The result is truncated to their type afterwards."""
    return x if x.dtype in FLOATS else x.cast("float64")


def _root(x: Tensor) -> Tensor:
    """With a gradient of 0 at 0, or a row of padding would fill every gradient with NaN."""
    is_zero = x == 0
    return where(is_zero, 0, where(is_zero, 1, x).sqrt())


def _position(find: Callable[[Tensor, int, bool], Tensor]) -> Op:
    def run(x: Tensor, *, axis: int = 0, keepdims: Flag = 1, select_last_index: Flag = 0) -> Tensor:
        if not select_last_index:
            return find(x, axis, bool(keepdims))
        from_the_end = find(x.reverse(axis), axis, bool(keepdims))
        return x.shape[axis] - 1 - from_the_end

    return Op(run, ["int64"])


def _running(scan: Callable[[Tensor, int, bool, bool], Tensor]) -> Op:
    def run(x: Tensor, axis: Tensor, *, exclusive: Flag = 0, reverse: Flag = 0) -> Tensor:
        return scan(x, axis.item(), bool(exclusive), bool(reverse))

    return Op(run, wraps=True)


def _log_cum_sum_exp(x: Tensor, *, axis: int = 0) -> Tensor:
    """Each round doubles how far back an element reaches. One shift for all would underflow."""
    y, reach = move_axis(x, as_axis(axis, x.rank, "LogCumSumExp"), 0), 1
    while reach < len(y):
        y, reach = y[:reach].concat(stack([y[:-reach], y[reach:]]).logsumexp(0)), 2 * reach
    return move_axis(y, 0, axis)


def _top_k(
    x: Tensor,
    count: Tensor | None = None,
    *,
    k: int = -1,
    axis: int = -1,
    largest: Flag = 1,
    sorted: Flag = 1,
) -> list[Tensor]:
    """Of equal elements, the first comes first, for the smallest as for the largest."""
    axis, k = as_axis(axis, x.rank, "TopK"), k if count is None else count.item()
    rows = move_axis(x, axis, -1)
    keys = rows if largest else -rows if x.dtype in FLOATS else -1 - rows  # which cannot overflow
    values, indices = keys.topk(k)
    values = values if largest else rows.take_along_axis(indices)
    return [move_axis(values, -1, axis), move_axis(indices, -1, axis)]


OPS = {
    "ArgMax": _position(reductions.argmax),
    "ArgMin": _position(reductions.argmin),
    "CumProd": _running(Tensor.cumprod),
    "CumSum": _running(Tensor.cumsum),
    "LogCumSumExp": Op(_log_cum_sum_exp),
    "ReduceL1": _reduction(lambda x, *how: x.abs().sum(*how)),
    "ReduceL2": _reduction(lambda x, *how: _root(_floats(x).square().sum(*how))),
    "ReduceLogSum": _reduction(lambda x, *how: _floats(x).sum(*how).log()),
    "ReduceLogSumExp": _reduction(lambda x, *how: _floats(x).logsumexp(*how), -math.inf),
    "ReduceMax": _reduction(reductions.max, -math.inf),
    "ReduceMean": _reduction(lambda x, *how: _floats(x).mean(*how)),
    "ReduceMin": _reduction(reductions.min, math.inf),
    "ReduceProd": _reduction(reductions.prod),
    "ReduceSum": _reduction(reductions.sum),
    "ReduceSumSquare": _reduction(lambda x, *how: (x * x).sum(*how)),
    "TopK": Op(_top_k, [0, "int64"], outputs=2),
}
