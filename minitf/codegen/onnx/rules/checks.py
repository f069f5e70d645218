"""The checks that ops make on values. ONNX has no assertion, so a failed one spoils a Gather."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Lowering
from minitf.core.dtypes import FLOATS, limits


def _is_bad_index(x: Wire, allowed: range) -> Any:
    x = x.cast("float64" if x.dtype in FLOATS else "int64")  # which hold the bounds exactly
    is_outside = (x < allowed.start) | (x >= allowed.stop)
    return is_outside | ~x.equals(x.op("Floor")) if x.dtype in FLOATS else is_outside


def _overflows(x: Wire) -> Any:
    low, high = limits("int32")
    return (x < low) | (x > high)


_ZERO_DIVISOR = "an integer is divided by zero"
# For each of `check_of`'s checks, what is wrong, and where.
CHECKS: dict[str, tuple[str, Callable[..., Wire]]] = {
    "check_index": ("an index is out of range, or is not a whole number", _is_bad_index),
    "check_fit": ("an int64 has to become an int32, and does not fit", _overflows),
    "check_divisor": (_ZERO_DIVISOR, lambda x: x.equals(0)),
    "check_power": (_ZERO_DIVISOR, lambda base, exponent: base.equals(0) & (exponent < 0)),
}


def guarded(g: Lowering, y: Wire) -> Wire:
    """y, if there was no fault. Otherwise a Gather that is named for the fault reads out of range.

    The result goes through what that Gather gives, so that no runtime can leave the check out.
    """
    for fault, (first, *rest) in g.faults.items():
        g.graph.label = "checks"
        count = sum(rest, first)
        g.graph.label = fault
        one = g.graph.sizes([1]).op("Gather", count)
        g.graph.label = "checks"
        y = y & one.cast("bool") if y.dtype == "bool" else y * one.cast(y.dtype)
    return y
