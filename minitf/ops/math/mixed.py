"""Where integers meet floats: compute exactly, and round only the result.

float32 holds whole numbers up to 2**24, so promoting first would turn the id 16777217 into
16777216 before the op had seen it. The work is done in float64 instead, which holds every int32.
An int64 takes two of them: the nearest float64, and the small rest.
"""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from minitf.backends.dtype_names import float32, float64
from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.core import layout
from minitf.core.convert import NUMBERS, as_pair, as_real, as_tensor, float_beside
from minitf.core.dtypes import FLOATS, INTEGERS, WHOLE, defaults, promote
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor, from_storage

Binary: TypeAlias = Callable[[Tensor, Tensor], Tensor]

_BELOW_INT64_LIMIT = 2.0**63 - 1024  # the greatest float64 that is an int64


def combine(
    op: str,
    function: Binary,
    a: Any,
    b: Any,
    convert: Any = as_real,
    whole: Binary | None = None,
    names: tuple[str, str] = ("a", "b"),
) -> Tensor:
    """`function` of a and b, in their promoted dtype; or `whole`, if that holds no fractions."""
    if type(a) is Tensor and not a.is_disposed:  # most calls
        if type(b) is Tensor and b.dtype is a.dtype and not b.is_disposed:
            if a.dtype is float32 or a.dtype is float64:
                return function(a, b)
            if a.dtype in INTEGERS:
                return (whole or function)(a, b)
        elif type(b) in NUMBERS and a.dtype is defaults.float_dtype and 0 < abs(b) < 1e38:
            return function(a, from_storage(_storage_of(b, a.dtype), (), ()))
    numbers_as = float_beside(a, b)
    x = as_tensor(a, names[0], op, None, numbers_as)
    y = as_tensor(b, names[1], op, None, numbers_as)
    if x.dtype is y.dtype in FLOATS:
        return function(x, y)
    if not is_mixed(x, y):
        x, y = as_pair(op, x, y, convert, names)
        return (whole if whole and x.dtype in WHOLE else function)(x, y)
    dtype = promote(x.dtype, y.dtype)
    if "int64" in (x.dtype, y.dtype):
        x, y = _unrounded_pair(op, a, b, x, y, "int64")
        return _as(dtype, _with_int64(op, function, x, y))
    x, y = _unrounded_pair(op, a, b, x, y, "float64")
    return _as(dtype, function(_as("float64", x), _as("float64", y)))


def comparable(op: str, a: Any, b: Any, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Two tensors of one dtype that compare as a and b do. x and y are those, as mixed tensors."""
    width = x.dtype if x.dtype in INTEGERS else y.dtype
    x, y = _unrounded_pair(op, a, b, x, y, width)
    if x.dtype == y.dtype:
        return x, y
    if width == "int32":
        return _as("float64", x), _as("float64", y)
    layout.broadcast_shapes(op, x.shape, y.shape)
    (x, x_rest), (y, y_rest) = _split(x), _split(y)
    return x - y, y_rest - x_rest  # where x and y are close, their difference is exact


def is_mixed(x: Tensor, y: Tensor) -> bool:
    """Whether one holds integers and the other floats."""
    return x.dtype in FLOATS if y.dtype in INTEGERS else x.dtype in INTEGERS and y.dtype in FLOATS


def as_unrounded(value: Any, name: str, op: str, numbers_as: str) -> Tensor:
    """A tensor in which Python's numbers keep their values: as `numbers_as`, or else float64."""
    if numbers_as in INTEGERS:
        with contextlib.suppress(ValueError):  # too large
            x = as_tensor(value, name, op, None, numbers_as)
            if x.dtype in INTEGERS or isinstance(value, Tensor):
                return x
    return as_tensor(value, name, op, None, "float64")


def _unrounded_pair(
    op: str, a: Any, b: Any, x: Tensor, y: Tensor, numbers_as: str
) -> tuple[Tensor, Tensor]:
    """x and y, but with the floats read again if they were made of Python's numbers."""
    if x.dtype in FLOATS:
        return x if isinstance(a, Tensor) else as_unrounded(a, "a", op, numbers_as), y
    return x, y if isinstance(b, Tensor) else as_unrounded(b, "b", op, numbers_as)


def _with_int64(op: str, function: Binary, x: Tensor, y: Tensor) -> Tensor:
    """Sums can cancel and quotients round down, so in those even the last digit counts."""
    if op in ("add", "sub"):
        (x, x_rest), (y, y_rest) = _split(x), _split(y)
        return function(x, y) + function(x_rest, y_rest)
    if op == "squared_difference":
        layout.broadcast_shapes(op, x.shape, y.shape)
        return _with_int64("sub", operator.sub, x, y).square()
    if op in ("mod", "floor_div") and x.dtype == y.dtype and (y != 0).all():
        return function(x, y)
    if op in ("mod", "floor_div") and x.dtype == "int64":
        (x, rest), y = _split(x), _as("float64", y)
        carry = (x % y / y).round()
        left_over = x % y - carry * y + rest  # from the nearest multiple of y, so small and exact
        exact = left_over % y if op == "mod" else x // y + carry + left_over // y
        return function(x, y).where((rest == 0) | ~exact.is_finite(), exact)
    return function(_as("float64", x), _as("float64", y))


def _split(x: Tensor) -> tuple[Tensor, Tensor]:
    """Two float64 tensors that add up to exactly x. The second is 0 for x up to 2**53."""
    if x.dtype != "int64":
        return _as("float64", x), as_tensor(0, "rest", "split", "float64")
    nearest = x.cast("float64").minimum(_BELOW_INT64_LIMIT)
    return nearest, (stop_gradient(x) - nearest.cast("int64")).cast("float64")


def _as(dtype: str, x: Tensor) -> Tensor:
    return x if x.dtype == dtype else x.cast(dtype)


@functools.lru_cache(maxsize=256)
def _storage_of(number: float, dtype: str) -> Array:
    """A program uses the same few numbers again and again. Not for 0, which equals -0."""
    return np.array([number], NUMPY_DTYPES[dtype])
