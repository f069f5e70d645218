"""Comparisons, logic, and logic on the bits of integers."""

from __future__ import annotations

import math
from typing import Literal

from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op, Types
from minitf.io.onnx.ops.arrays.settings import Flag
from minitf.ops.math import comparison
from minitf.ops.math.comparison import bitwise_and, where

_BOOL = ["bool"]


def _is_inf(x: Tensor, *, detect_negative: Flag = 1, detect_positive: Flag = 1) -> Tensor:
    below, above = x == -math.inf, x == math.inf
    return (below & bool(detect_negative)) | (above & bool(detect_positive))


def _bit_shift(
    x: Tensor, count: Tensor, *, direction: Literal["LEFT", "RIGHT"], types: Types
) -> Tensor:
    """A count that is negative, or not below the width, shifts every bit out."""
    width = count.zeros_like() + (types[0].bits if types[0] else 64)
    count = where((count < 0) | (count > width), width, count)
    # In two steps, since 2**count itself may not fit.
    first, second = 2 ** (count // 2).cast("int64"), 2 ** (count - count // 2).cast("int64")
    return x * first * second if direction == "LEFT" else x // first // second


OPS = {
    "And": Op(comparison.logical_and),
    "BitShift": Op(_bit_shift, wraps=True),
    "BitwiseAnd": Op(bitwise_and),
    "BitwiseNot": Op(lambda x: -1 - x, wraps=True),
    # A sum counts each shared bit twice, where "or" counts it once and "xor" not at all.
    "BitwiseOr": Op(lambda a, b: a + b - bitwise_and(a, b)),
    "BitwiseXor": Op(lambda a, b: a + b - 2 * bitwise_and(a, b)),
    "Equal": Op(comparison.equal, _BOOL),
    "Greater": Op(comparison.greater, _BOOL),
    "GreaterOrEqual": Op(comparison.greater_equal, _BOOL),
    "IsInf": Op(_is_inf, _BOOL),
    "IsNaN": Op(comparison.is_nan, _BOOL),
    "Less": Op(comparison.less, _BOOL),
    "LessOrEqual": Op(comparison.less_equal, _BOOL),
    "Not": Op(comparison.logical_not),
    "Or": Op(comparison.logical_or),
    "Where": Op(where, [1]),
    "Xor": Op(comparison.logical_xor),
}
