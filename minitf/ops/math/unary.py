"""Functions of one tensor, applied to each element."""

from __future__ import annotations

import math

from minitf.core.convert import TensorLike, as_float, as_numeric, as_real
from minitf.core.tensor import Tensor
from minitf.ops.checks import as_summand
from minitf.ops.fusion import activation_rule
from minitf.ops.math.complex_numbers import magnitude
from minitf.ops.math.elementwise import elementwise

__all__ = [
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "cos", "cosh", "erf", "exp", "expm1",
    "log", "log1p", "neg", "reciprocal", "rsqrt", "sign", "sin", "sinh", "sqrt", "square", "tan",
    "tanh",
]  # fmt: skip

_neg = elementwise("neg", lambda dy, y, x: -dy)


def neg(x: TensorLike) -> Tensor:
    """-x.

    >>> tf.neg([1, -2])
    Tensor([-1.,  2.], dtype=float32)
    """
    return _neg(as_summand(x, "x", "neg"))


_abs = elementwise("abs", lambda dy, y, x: dy * sign(x))


def abs(x: TensorLike) -> Tensor:
    """The absolute value, or the magnitude of a complex number. The gradient at 0 is 0.

    >>> tf.abs([-2, 3 + 4j])
    Tensor([2., 5.], dtype=float32)
    """
    t = as_summand(x, "x", "abs")
    return magnitude(t) if t.dtype == "complex64" else _abs(t)


_sign = elementwise("sign")


def sign(x: TensorLike) -> Tensor:
    """-1, 0 or 1. NaN stays NaN.

    >>> tf.sign([-3, 0, 0.5])
    Tensor([-1.,  0.,  1.], dtype=float32)
    """
    return _sign(as_real(x, "x", "sign"))


def square(x: TensorLike) -> Tensor:
    """x * x. Bools count as 0 and 1.

    >>> tf.square([2, -3])
    Tensor([4., 9.], dtype=float32)
    """
    t = as_summand(x, "x", "square")
    return t * t


def reciprocal(x: TensorLike) -> Tensor:
    """1 / x.

    >>> tf.reciprocal([2, -4])
    Tensor([ 0.5 , -0.25], dtype=float32)
    """
    return 1 / as_numeric(x, "x", "reciprocal")


def rsqrt(x: TensorLike) -> Tensor:
    """1 / sqrt(x).

    >>> tf.rsqrt([4, 100])
    Tensor([0.5, 0.1], dtype=float32)
    """
    return 1 / _sqrt(as_float(x, "x", "rsqrt"))


_sqrt = elementwise("sqrt", lambda dy, y, x: dy / (2 * y))


def sqrt(x: TensorLike) -> Tensor:
    """The square root.

    >>> tf.sqrt([4, 2])
    Tensor([2.    , 1.4142], dtype=float32)
    """
    return _sqrt(as_float(x, "x", "sqrt"))


_exp = elementwise("exp", lambda dy, y, x: dy * y)


def exp(x: TensorLike) -> Tensor:
    """e to the power x.

    >>> tf.exp([0, 1])
    Tensor([1.    , 2.7183], dtype=float32)
    """
    return _exp(as_float(x, "x", "exp"))


_expm1 = elementwise("expm1", lambda dy, y, x: dy * exp(x))


def expm1(x: TensorLike) -> Tensor:
    """exp(x) - 1, without losing the digits of a small x.

    >>> tf.expm1([1e-10])
    Tensor([1.e-10], dtype=float32)
    """
    return _expm1(as_float(x, "x", "expm1"))


_log = elementwise("log", lambda dy, y, x: dy / x)


def log(x: TensorLike) -> Tensor:
    """The natural logarithm.

    >>> tf.log([1, 10])
    Tensor([0.    , 2.3026], dtype=float32)
    """
    return _log(as_float(x, "x", "log"))


_log1p = elementwise("log1p", lambda dy, y, x: dy / (1 + x))


def log1p(x: TensorLike) -> Tensor:
    """log(1 + x), without losing the digits of a small x.

    >>> tf.log1p([1e-10])
    Tensor([1.e-10], dtype=float32)
    """
    return _log1p(as_float(x, "x", "log1p"))


_sin = elementwise("sin", lambda dy, y, x: dy * cos(x))


def sin(x: TensorLike) -> Tensor:
    """The sine of an angle in radians.

    >>> tf.sin([0, 1])
    Tensor([0.    , 0.8415], dtype=float32)
    """
    return _sin(as_float(x, "x", "sin"))


_cos = elementwise("cos", lambda dy, y, x: -dy * sin(x))


def cos(x: TensorLike) -> Tensor:
    """The cosine of an angle in radians.

    >>> tf.cos([0, 1])
    Tensor([1.    , 0.5403], dtype=float32)
    """
    return _cos(as_float(x, "x", "cos"))


_tan = elementwise("tan", lambda dy, y, x: dy * (1 + y * y))


def tan(x: TensorLike) -> Tensor:
    """The tangent of an angle in radians.

    >>> tf.tan([0, 1])
    Tensor([0.    , 1.5574], dtype=float32)
    """
    return _tan(as_float(x, "x", "tan"))


_asin = elementwise("asin", lambda dy, y, x: dy / sqrt((1 - x) * (1 + x)))


def asin(x: TensorLike) -> Tensor:
    """The inverse sine, from -pi/2 to pi/2.

    >>> tf.asin([0, 1])
    Tensor([0.    , 1.5708], dtype=float32)
    """
    return _asin(as_float(x, "x", "asin"))


_acos = elementwise("acos", lambda dy, y, x: -dy / sqrt((1 - x) * (1 + x)))


def acos(x: TensorLike) -> Tensor:
    """The inverse cosine, from 0 to pi.

    >>> tf.acos([1, -1])
    Tensor([0.    , 3.1416], dtype=float32)
    """
    return _acos(as_float(x, "x", "acos"))


_atan = elementwise("atan", lambda dy, y, x: dy / (1 + x * x))


def atan(x: TensorLike) -> Tensor:
    """The inverse tangent, from -pi/2 to pi/2.

    >>> tf.atan([0, 1])
    Tensor([0.    , 0.7854], dtype=float32)
    """
    return _atan(as_float(x, "x", "atan"))


_sinh = elementwise("sinh", lambda dy, y, x: dy * cosh(x))


def sinh(x: TensorLike) -> Tensor:
    """The hyperbolic sine.

    >>> tf.sinh([0, 1])
    Tensor([0.    , 1.1752], dtype=float32)
    """
    return _sinh(as_float(x, "x", "sinh"))


_cosh = elementwise("cosh", lambda dy, y, x: dy * sinh(x))


def cosh(x: TensorLike) -> Tensor:
    """The hyperbolic cosine.

    >>> tf.cosh([0, 1])
    Tensor([1.    , 1.5431], dtype=float32)
    """
    return _cosh(as_float(x, "x", "cosh"))


_tanh = elementwise("tanh", activation_rule("tanh", lambda dy, y, x: dy * (1 - y * y)))


def tanh(x: TensorLike) -> Tensor:
    """The hyperbolic tangent.

    >>> tf.tanh([0, 1])
    Tensor([0.    , 0.7616], dtype=float32)
    """
    return _tanh(as_float(x, "x", "tanh"))


_asinh = elementwise("asinh", lambda dy, y, x: dy / cosh(y))


def asinh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic sine.

    >>> tf.asinh([0, 1])
    Tensor([0.    , 0.8814], dtype=float32)
    """
    return _asinh(as_float(x, "x", "asinh"))


_acosh = elementwise("acosh", lambda dy, y, x: dy / sinh(y))


def acosh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic cosine, for x of at least 1.

    >>> tf.acosh([1, 2])
    Tensor([0.   , 1.317], dtype=float32)
    """
    return _acosh(as_float(x, "x", "acosh"))


_atanh = elementwise("atanh", lambda dy, y, x: dy / ((1 - x) * (1 + x)))


def atanh(x: TensorLike) -> Tensor:
    """The inverse hyperbolic tangent, for x between -1 and 1.

    >>> tf.atanh([0, 0.5])
    Tensor([0.    , 0.5493], dtype=float32)
    """
    return _atanh(as_float(x, "x", "atanh"))


_erf = elementwise("erf", lambda dy, y, x: dy * (2 / math.sqrt(math.pi)) * exp(-x * x))


def erf(x: TensorLike) -> Tensor:
    """The Gauss error function.

    >>> tf.erf([0, 1])
    Tensor([0.    , 0.8427], dtype=float32)
    """
    return _erf(as_float(x, "x", "erf"))
