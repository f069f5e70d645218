"""A short type runs in a wider dtype, so a cast to it only rounds, or wraps around."""

from __future__ import annotations

import math

from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.math.comparison import where

# For each: the bits after the point, and the greatest exponent.
SHORT_FLOATS = {"float16": (10, 15), "bfloat16": (7, 127)}
_FRACTION_BITS = {"float32": 23, "float64": 52}
INT32_SPAN = range(-(2**31), 2**31)


def wrap_around(x: Tensor, span: range) -> Tensor:
    """Integers, brought into `span` as an overflow would bring them."""
    count = span.stop - span.start
    return (x - span.start) % count + span.start if span.start else x % count


def shortened(x: Tensor, type: str) -> Tensor:
    """Round to a float with fewer bits. The gradient skips the rounding."""
    bits, top = SHORT_FLOATS[type]
    overflow, least_normal, least = 2.0 ** (top + 1), 2.0 ** (1 - top), 2.0 ** (1 - top - bits)
    room = "float64" if type == "bfloat16" else x.dtype  # for numbers well past `overflow`
    exact = stop_gradient(x).cast(room).maximum(-overflow).minimum(overflow)
    # Veltkamp's splitting: a sum with a large multiple of itself has no room for the low bits.
    large = exact * 2.0 ** (_FRACTION_BITS[room] - bits) + exact
    rounded = large - (large - exact)
    rounded = where(exact.abs() < least_normal, (exact / least).round() * least, rounded)
    rounded = where(rounded.abs() < overflow, rounded, rounded * math.inf)
    return rounded.cast(x.dtype) + where(x.is_finite(), x - stop_gradient(x), 0)
