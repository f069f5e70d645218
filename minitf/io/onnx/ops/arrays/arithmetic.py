"""Arithmetic, and the elementary functions."""

from __future__ import annotations

import functools
from collections.abc import Callable

from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.io.onnx.ops.arrays.settings import Flag
from minitf.ops.math import arithmetic, rounding, unary
from minitf.ops.math.comparison import where

_FLOAT32_MAX = 3.4028234663852886e38


def _div(a: Tensor, b: Tensor) -> Tensor:
    """A quotient of integers is rounded toward zero, where ours is rounded down."""
    if a.dtype in FLOATS:
        return a / b
    quotient = a // b
    return quotient + ((quotient < 0) & (quotient * b != a))


def _mod(a: Tensor, b: Tensor, *, fmod: Flag = 0) -> Tensor:
    """The remainder has the sign of b, or with `fmod`, that of a."""
    if not fmod:
        return a % b
    if a.dtype not in FLOATS:
        return a - _div(a, b) * b
    return a % where(a < 0, -b.abs(), b.abs())


def _pow(base: Tensor, exponent: Tensor) -> Tensor:
    """The two may differ in type, and the result has that of the base."""
    if base.dtype in FLOATS:
        return base ** (exponent if exponent.dtype == base.dtype else exponent.cast(base.dtype))
    return (base.cast("float64") if exponent.dtype in FLOATS else base) ** exponent


def _clip(
    x: Tensor,
    low: Tensor | None = None,
    high: Tensor | None = None,
    *,
    min: float = -_FLOAT32_MAX,
    max: float = _FLOAT32_MAX,
    opset: int,
) -> Tensor:
    """Where the limits cross, the upper one wins."""
    if opset < 11:
        return x.maximum(min).minimum(max)
    x = x if low is None else x.maximum(low.reshape(()))
    return x if high is None else x.minimum(high.reshape(()))


def _folding(function: Callable[[Tensor, Tensor], Tensor]) -> Op:
    return Op(lambda *xs: functools.reduce(function, xs))


OPS = {
    "Abs": Op(unary.abs, wraps=True),
    "Acos": Op(unary.acos),
    "Acosh": Op(unary.acosh),
    "Add": Op(arithmetic.add, wraps=True),
    "Asin": Op(unary.asin),
    "Asinh": Op(unary.asinh),
    "Atan": Op(unary.atan),
    "Atanh": Op(unary.atanh),
    "Ceil": Op(rounding.ceil),
    "Clip": Op(_clip, not_learned=[1, 2]),
    "Cos": Op(unary.cos),
    "Cosh": Op(unary.cosh),
    "Div": Op(_div, wraps=True),
    "Erf": Op(unary.erf),
    "Exp": Op(unary.exp),
    "Expm1": Op(unary.expm1),
    "Floor": Op(rounding.floor),
    "Log": Op(unary.log),
    "Log1p": Op(unary.log1p),
    "Max": _folding(arithmetic.maximum),
    "Mean": Op(lambda *xs: functools.reduce(arithmetic.add, xs) / len(xs)),
    "Min": _folding(arithmetic.minimum),
    "Mod": Op(_mod),
    "Mul": Op(arithmetic.mul, wraps=True),
    "Neg": Op(unary.neg, wraps=True),
    "Pow": Op(_pow),
    "Reciprocal": Op(unary.reciprocal),
    "Round": Op(lambda x: x.round()),
    "Sign": Op(unary.sign),
    "Sin": Op(unary.sin),
    "Sinh": Op(unary.sinh),
    "Sqrt": Op(unary.sqrt),
    "Sub": Op(arithmetic.sub, wraps=True),
    "Sum": _folding(arithmetic.add),
    "Tan": Op(unary.tan),
    "Tanh": Op(unary.tanh),
}
