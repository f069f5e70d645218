"""Tensors in a few characters, for tables and pictures."""

from __future__ import annotations

import unicodedata
from typing import Any

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.backends.numpy_arrays import as_array
from minitf.core.tensor import Tensor
from minitf.support.text import clipped


def columns(text: str) -> int:
    """Its width in a fixed-width font, where a Chinese character takes two and an accent none."""
    if text.isascii():
        return len(text)
    spacing = [c for c in text if unicodedata.category(c) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in spacing)


def show_shape(shape: Shape) -> str:
    return f"[{', '.join(map(str, shape))}]"


def show_value(value: Any) -> str:
    """One element, to four significant digits."""
    if isinstance(value, str):
        return clipped(repr(value[:40]), 24)
    return str(value) if isinstance(value, int) else f"{value + 0:.4g}"  # + 0 turns -0 into 0


def brief(x: Tensor, limit: int = 32) -> str:
    """All the values if they fit in `limit` characters, and else their range."""
    values = as_array(x)
    if x.size == 0:
        return "empty"
    if x.size <= limit // 3 and (len(text := _nested(values.tolist())) <= limit or not x.shape):
        return text
    if values.dtype.kind in "Oc":
        return f"{show_value(values.flat[:1].item())}, …"
    distinct = without_repeats(x)
    low, high = distinct.min().item(), distinct.max().item()
    if np.isnan(low):
        return "has NaN"
    return f"all {show_value(low)}" if low == high else f"{show_value(low)} … {show_value(high)}"


def without_repeats(x: Tensor) -> Array:
    """The values, with each broadcast axis cut down to one."""
    return as_array(x)[tuple(slice(None if stride else 1) for stride in x.strides)]


def _nested(values: Any) -> str:
    if not isinstance(values, list):
        return show_value(values)
    return f"[{', '.join(map(_nested, values))}]"
