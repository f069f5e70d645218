"""TensorFlow has more types than we have dtypes, so each runs in a dtype that can hold it.

A result is then rounded, or wrapped around, to the values that its own type has.
"""

from __future__ import annotations

import math

from minitf.core.dtypes import FLOATS, INTEGERS
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import to_dtype
from minitf.ops.math.comparison import where

COMPLEX = ("DT_COMPLEX64", "DT_COMPLEX128")
# For each: the bits after the point, and the greatest exponent.
SHORT_FLOATS = {"DT_HALF": (10, 15), "DT_BFLOAT16": (7, 127)}
SHORT_INTEGERS = {
    "DT_INT8": range(-(2**7), 2**7),
    "DT_UINT8": range(2**8),
    "DT_INT16": range(-(2**15), 2**15),
    "DT_UINT16": range(2**16),
    "DT_UINT32": range(2**32),
}
_WIDER = {("int32", "int64"), ("float32", "float64")}


def _shorten(x: Tensor, bits: int, top: int) -> Tensor:
    """Round to a float with fewer bits. The gradient skips the rounding."""
    exact = stop_gradient(x).cast("float64")
    exponent = (exact.abs().log() / math.log(2)).floor().clip_by_value(1 - top, top)
    spacing = 2.0 ** (exponent - bits)
    rounded = (exact / spacing).round() * spacing
    rounded = where(rounded.abs() < 2.0 ** (top + 1), rounded, rounded * math.inf)
    return rounded.cast(x.dtype) + where(x.is_finite(), x - stop_gradient(x), 0)


def _wrap_around(x: Tensor, span: range) -> Tensor:
    return (x - span.start) % len(span) + span.start if span.start else x % len(span)


def cast(x: Tensor, type: str) -> Tensor:
    """What TensorFlow's `Cast` gives."""
    dtype = to_dtype(type)
    if x.dtype == "int64" and dtype == "int32":
        x = _wrap_around(x, range(-(2**31), 2**31))
    y = x if x.dtype == dtype else x.cast(dtype)
    if type in SHORT_INTEGERS:
        return _wrap_around(y, SHORT_INTEGERS[type])
    return _shorten(y, *SHORT_FLOATS[type]) if type in SHORT_FLOATS else y


def widen(x: Tensor, dtype: str | None) -> Tensor:
    """The converter stores 64-bit weights in 32 bits, though the graph computes in 64."""
    return x.cast(dtype) if dtype and (x.dtype, dtype) in _WIDER else x


def conform(result: Tensor, type: str | None) -> Tensor:
    """A result in its declared type. One of another kind, such as a comparison's, is left alone."""
    for kind in (INTEGERS, FLOATS):
        if type and result.dtype in kind and to_dtype(type) in kind:
            return cast(result, type)
    return result
