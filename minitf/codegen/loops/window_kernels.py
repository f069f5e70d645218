"""Convolution and pooling as plain loops. `backends/python_windows.py` has the same formulas."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from minitf.backends.interface import Shape, Window
from minitf.codegen.loops.code import Code, Index, linear
from minitf.core.dtypes import INTEGERS, limits
from minitf.core.layout import contiguous_strides
from minitf.program.lowering.plan import Region


@contextlib.contextmanager
def _taps(code: Code, window: Window, output: Index) -> Iterator[tuple[Index, Index, list[str]]]:
    """Loop over one output pixel's taps: each, the pixel it reads, and when that is no padding."""
    with code.loops("uvw", window.size) as tap:
        pixel, inside = [], []
        for axis, name in enumerate("zyx"[-len(tap) :]):
            length, size, stride, dilation, before, count = (field[axis] for field in window)
            place = linear([(output[axis], stride), (tap[axis], dilation)], -before)
            pixel.append(code.let(name, "index", place))
            if before > 0:
                inside.append(f"{name} >= 0")
            if (count - 1) * stride - before + (size - 1) * dilation >= length:
                inside.append(f"{name} < {length}")
        yield tap, pixel, inside


def _is_finite(x: Region) -> bool:
    """Whether that is known before the program runs."""
    return x.buffer.constant is not None and bool(np.isfinite(x.buffer.constant).all())


def _convolution(result: str) -> Callable[..., None]:
    """All three go through the same products. They differ in which array is added to."""

    def convolve(
        code: Code, a: Region, b: Region, shape: Shape, window: Window, depthwise: bool
    ) -> None:
        out = code.out
        y, x, filters = {"y": (out, a, b), "x": (a, out, b), "filters": (b, a, out)}[result]
        multiplier = filters.shape[-1]
        # Padding is zeros. They add nothing to a sum, unless they meet an infinity or a NaN.
        skips_padding = result == "x" or _is_finite(b)
        code.clear_output()
        with (
            code.loops("n", x.shape[:1]) as (n,),
            code.loops("pqr", window.output) as output,
            _taps(code, window, output) as (tap, pixel, inside),
            code.when(*inside if skips_padding else ()),
            code.loops("ij", filters.shape[-2:]) as (i, j),
        ):
            channel = f"({linear([(i, multiplier), (j, 1)])})" if multiplier > 1 else i
            terms = {
                "y": code.at(y, n, *output, channel if depthwise else j),
                "x": code.at(x, n, *pixel, i),
                "filters": code.at(filters, *tap, i, j),
            }
            if inside and not skips_padding:
                is_inside, zero = f"({code.AND.join(inside)})", code.literal(0, x.buffer.dtype)
                terms["x"] = code.apply("where", x.buffer.dtype, is_inside, terms["x"], zero)
            code.add_to(terms.pop(result), " * ".join(terms.values()), out.buffer.dtype)

    return convolve


def _lowest(code: Code, dtype: str) -> str:
    return code.literal(limits(dtype)[0] if dtype in INTEGERS else -math.inf, dtype)


def max_pool(code: Code, x: Region, window: Window) -> None:
    """The inner loops run along the channels, which lie side by side."""
    out = code.out.reshaped((x.shape[0], *window.output, x.shape[-1])) or code.out
    dtype = x.buffer.dtype
    with code.loops("n", x.shape[:1]) as (n,), code.loops("pqr", window.output) as output:
        with code.loops("i", x.shape[-1:]) as (i,):
            code.set(code.at(out, n, *output, i), _lowest(code, dtype))
        with (
            _taps(code, window, output) as (_, pixel, inside),
            code.when(*inside),
            code.loops("i", x.shape[-1:]) as (i,),
        ):
            best = code.at(out, n, *output, i)
            code.set(best, code.apply("maximum", dtype, best, code.at(x, n, *pixel, i)))


def max_pool_positions(code: Code, x: Region, window: Window) -> None:
    out = code.out.reshaped((x.shape[0], *window.output, x.shape[-1])) or code.out
    dtype = x.buffer.dtype
    with (
        code.loops("n", x.shape[:1]) as (n,),
        code.loops("pqr", window.output) as output,
        code.loops("i", x.shape[-1:]) as (i,),
    ):
        best, target = code.let("best", dtype, _lowest(code, dtype)), code.at(out, n, *output, i)
        code.set(target, "-1")
        with _taps(code, window, output) as (_, pixel, inside), code.when(*inside):
            value = code.at(x, n, *pixel, i)
            wins = code.apply("beats_max", dtype, value, best)
            # The first tap wins even if it is the lowest there is.
            with code.when(code.apply("logical_or", "bool", f"({target} < 0)", wins)):
                code.set(best, value)
                code.set(target, linear(list(zip(pixel, contiguous_strides(window.input)))))


def _picking(is_pick: bool) -> Callable[..., None]:
    def move(code: Code, x: Region, positions: Region, **size: int) -> None:
        code.clear_output()
        with code.loops("nji", positions.shape) as (n, j, i):
            slot = code.let("slot", "int32", code.at(positions, n, j, i))
            with code.when(f"{slot} >= 0"):
                if is_pick:
                    code.set(code.at(code.out, n, j, i), code.at(x, n, slot, i))
                else:
                    code.add_to(code.at(code.out, n, slot, i), code.at(x, n, j, i), x.buffer.dtype)

    return move


LOOPS: dict[str, Callable[..., None]] = {
    "convolve": _convolution("y"),
    "convolve_to_input": _convolution("x"),
    "convolve_to_filters": _convolution("filters"),
    "max_pool": max_pool,
    "max_pool_positions": max_pool_positions,
    "pick": _picking(is_pick=True),
    "unpick": _picking(is_pick=False),
}
