"""float16 and bfloat16 run in float32, so a cast to one of them only rounds."""

from __future__ import annotations

import math

from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.math.comparison import where

# For each: the bits after the point, and the greatest exponent.
SHORT_FLOATS = {"float16": (10, 15), "bfloat16": (7, 127)}


def shortened(x: Tensor, type: str) -> Tensor:
    """Round to a float with fewer bits. The gradient skips the rounding."""
    bits, top = SHORT_FLOATS[type]
    exact = stop_gradient(x).cast("float64")
    exponent = (exact.abs().log() / math.log(2)).floor().clip_by_value(1 - top, top)
    spacing = 2.0 ** (exponent - bits)
    rounded = (exact / spacing).round() * spacing
    rounded = where(rounded.abs() < 2.0 ** (top + 1), rounded, rounded * math.inf)
    return rounded.cast(x.dtype) + where(x.is_finite(), x - stop_gradient(x), 0)
