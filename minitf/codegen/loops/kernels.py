"""Each primitive as plain loops, written once for both languages."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial

from minitf.backends import python_scalars
from minitf.backends.interface import Shape
from minitf.codegen.loops import checks, index_kernels, window_kernels
from minitf.codegen.loops.code import Code, Index
from minitf.codegen.loops.operations import (
    Operation,
)
from minitf.core.dtypes import INTEGERS
from minitf.program.lowering.plan import Region

ELEMENTWISE = {*python_scalars.ELEMENTWISE, "int_div", "cast", "truncate", "copy", "batch_norm"}
LONG_SUM = 1024  # a float total of more terms than this would drift, so they go in groups
LONG_PRODUCT = 16 * LONG_SUM  # likewise in a matmul, where groups cost a slower order of loops


def write_operation(code: Code, operation: Operation) -> None:
    if operation.op in ELEMENTWISE:
        elementwise(code, operation)
    else:
        loops = checks.LOOPS if operation.is_check else LOOPS
        loops[operation.op](code, *operation.inputs, **operation.attrs)


def elementwise(code: Code, operation: Operation) -> None:
    views = [x for part in operation.parts() for _, x in operands(part)]
    shape = _merged_shape([operation.output, *views])
    with code.loops("ijkl", shape) as index:
        target = code.at(operation.output.reshaped(shape) or operation.output, *index)
        code.set(target, element(code, operation, shape, index))


def element(code: Code, part: Operation, shape: Shape, index: Index, known: str = "") -> str:
    """One element of its result, seen in `shape`. `known` is that of a part of another kind."""
    if part.op not in ELEMENTWISE:
        return known
    read = {i: code.at(x.reshaped(shape) or x, *index) for i, x in operands(part)}
    values = [
        element(code, x, shape, index, known) if isinstance(x, Operation) else read[i]
        for i, x in enumerate(part.inputs)
    ]
    dtype = part.inputs[-1].buffer.dtype
    if part.op in ("cast", "truncate", "copy"):
        return code.convert(values[0], dtype, part.buffer.dtype)
    if part.op == "batch_norm":
        x, mean, gain, offset = values
        return f"(({x} - {mean}) * {gain} + {offset})"
    return code.apply(part.op.replace("int_div", "floor_div"), dtype, *values)


def operands(part: Operation) -> list[tuple[int, Region]]:
    """The inputs that are read from memory, each stretched to the shape of the result."""
    shape, found = part.output.shape, []
    for i, x in enumerate(part.inputs):
        if isinstance(x, Region):
            if part.op == "batch_norm" and i > 0:  # a vector along one axis
                after = len(shape) - part.attrs["axis"] - 1
                x = x._replace(shape=x.shape + (1,) * after, strides=x.strides + (0,) * after)
            found.append((i, x.broadcast_to(shape)))
    return found


def _merged_shape(views: list[Region]) -> Shape:
    """Their shape, with two axes made one wherever every view steps evenly through both."""
    shape = views[0].shape
    axes = [axis for axis, size in enumerate(shape) if size != 1]
    merged = [shape[axis] for axis in axes[:1]]
    for outer, inner in itertools.pairwise(axes):
        if all(x.strides[outer] == shape[inner] * x.strides[inner] for x in views):
            merged[-1] *= shape[inner]
        else:
            merged.append(shape[inner])
    return tuple(merged)


def _paste(code: Code, place: Region, x: Region) -> None:
    shape = _merged_shape([place, x])
    with code.loops("ijkl", shape) as index:
        target, source = (code.at(each.reshaped(shape) or each, *index) for each in (place, x))
        code.set(target, source)


def embed(code: Code, x: Region, ranges: tuple[range, ...], shape: Shape) -> None:
    code.clear_output()
    _paste(code, code.out.sliced(ranges), x)


def concat(code: Code, *pieces: Region, axis: int) -> None:
    start = 0
    for piece in pieces:
        ranges = [range(size) for size in piece.shape]
        ranges[axis] = range(start, start + piece.shape[axis])
        start += piece.shape[axis]
        if piece.shape[axis]:
            _paste(code, code.out.sliced(tuple(ranges)), piece)


def matrices(x: Region, result: Shape, is_transposed: bool) -> Region:
    """An operand of a matmul, with the result's batch axes, and the right way round."""
    x = x.broadcast_to(result[:-2] + x.shape[-2:])
    *leading, rows, columns = range(len(x.shape))
    return x.transposed((*leading, columns, rows)) if is_transposed else x


def matmul(code: Code, a: Region, b: Region, transpose_a: bool, transpose_b: bool) -> None:
    a, b = matrices(a, code.out.shape, transpose_a), matrices(b, code.out.shape, transpose_b)
    dtype = a.buffer.dtype
    if dtype not in INTEGERS and a.shape[-1] > LONG_PRODUCT:
        with code.loops("nij", code.out.shape) as (*batch, i, j):

            def term(k: str) -> str:
                return f"{code.at(a, *batch, i, k)} * {code.at(b, *batch, k, j)}"

            code.set(code.at(code.out, *batch, i, j), _long_sum(code, term, a.shape[-1:], dtype))
        return
    code.clear_output()
    # In the order i, k, j, the inner loop runs along a row of b and a row of the result.
    with code.loops("nm", a.shape[:-2]) as batch, code.loops("ik", a.shape[-2:]) as (i, k):
        factor = code.let("factor", dtype, code.at(a, *batch, i, k))
        with code.loops("j", b.shape[-1:]) as (j,):
            product = code.apply("mul", dtype, factor, code.at(b, *batch, k, j))
            code.add_to(code.at(code.out, *batch, i, j), product, dtype)


def _reduction(op: str) -> Callable[..., None]:
    step = {"sum": "add", "prod": "mul"}.get(op) or f"{op.removeprefix('arg')}imum"

    def reduce(code: Code, x: Region, axes: Shape, keep_dims: bool) -> None:
        kept = tuple(axis for axis in range(len(x.shape)) if axis not in axes)
        x, dtype = x.transposed(kept + axes), x.buffer.dtype
        outer, inner = x.shape[: len(kept)], x.shape[len(kept) :]
        with code.loops("ijk", outer) as index:
            target = code.at(code.out.reshaped(outer) or code.out, *index)
            if op == "sum" and dtype not in INTEGERS and math.prod(inner) > LONG_SUM:
                code.set(target, _long_sum(code, partial(code.at, x, *index), inner, dtype))
                return
            first = code.at(x, *index, *["0"] * len(inner))
            start = code.literal(op == "prod", dtype) if op in ("sum", "prod") else first
            total = code.let("best" if start == first else "total", dtype, start)
            if op.startswith("arg"):
                code.set(target, "0")
                with code.loops("r", inner) as (r,):
                    value = code.at(x, *index, r)
                    with code.when(code.apply(f"beats_{op[3:]}", dtype, value, total)):
                        code.set(total, value)
                        code.set(target, r)
            else:
                with code.loops("rst", inner) as rest:
                    code.set(total, code.apply(step, dtype, total, code.at(x, *index, *rest)))
                code.set(target, total)

    return reduce


def _long_sum(code: Code, term: Callable[..., str], inner: Shape, dtype: str) -> str:
    zero = code.literal(0, dtype)
    total, group = code.let("total", dtype, zero), code.let("group", dtype, zero)
    count = code.let("count", "index", "0")
    with code.loops("rst", inner) as rest:
        code.add_to(group, term(*rest), dtype)
        code.add_to(count, "1", "index")
        with code.when(f"{count} == {math.isqrt(math.prod(inner))}"):
            code.add_to(total, group, dtype)
            code.set(group, zero)
            code.set(count, "0")
    return f"{total} + {group}"


def _scan(step: str) -> Callable[..., None]:
    def scan(code: Code, x: Region, axis: int) -> None:
        order = (*(other for other in range(len(x.shape)) if other != axis), axis)
        x, out = x.transposed(order), code.out.transposed(order)
        dtype = x.buffer.dtype
        wide = "float64" if dtype == "float32" else dtype  # as in the engine, or it would drift
        with code.loops("ijk", x.shape[:-1]) as index:
            total = code.let("total", wide, code.literal(step == "mul", wide))
            with code.loops("r", x.shape[-1:]) as (r,):
                value = code.convert(code.at(x, *index, r), dtype, wide)
                code.set(total, code.apply(step, wide, total, value))
                code.set(code.at(out, *index, r), code.convert(total, wide, dtype))

    return scan


LOOPS: dict[str, Callable[..., None]] = {
    **{op: _reduction(op) for op in ("sum", "prod", "max", "min", "argmax", "argmin")},
    "embed": embed,
    "concat": concat,
    "matmul": matmul,
    "cumsum": _scan("add"),
    "cumprod": _scan("mul"),
    **index_kernels.LOOPS,
    **window_kernels.LOOPS,
}
KERNELS = ELEMENTWISE | set(LOOPS)
