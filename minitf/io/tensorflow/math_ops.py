"""Ops that work on each element alone: arithmetic, functions and logic."""

from __future__ import annotations

from collections.abc import Callable

from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, FLOAT, choice
from minitf.io.tensorflow.number_types import COMPLEX, SHORT_FLOATS
from minitf.io.tensorflow.op import Op, or_more
from minitf.ops.math import arithmetic, comparison, complex_numbers, rounding, unary
from minitf.ops.nn import activations
from minitf.ops.shape import constructors


def _truncate_mod(a: Tensor, b: Tensor) -> Tensor:
    """C's remainder, with the sign of a. `tf.mod` has the divisor's, so match that to a's."""
    return arithmetic.mod(a, comparison.where((a < 0) == (b < 0), b, -b))


def truncate(x: Tensor) -> Tensor:
    """Round toward zero."""
    return comparison.where(x < 0, rounding.ceil(x), rounding.floor(x))


def _are_integers(a: Tensor, b: Tensor) -> bool:
    return a.dtype in INTEGERS and b.dtype in INTEGERS


def truncate_div(a: Tensor, b: Tensor) -> Tensor:
    return (a - _truncate_mod(a, b)) // b if _are_integers(a, b) else truncate(a / b)


def _floor_div(a: Tensor, b: Tensor) -> Tensor:
    """The quotient of floats is rounded before its floor is taken, so 1 // 0.1 is 10, and not 9."""
    return a // b if _are_integers(a, b) else rounding.floor(a / b)


def _div(a: Tensor, b: Tensor) -> Tensor:
    return truncate_div(a, b) if _are_integers(a, b) else a / b


def _clip(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """By comparison, so that a bound of NaN is no bound."""
    capped = comparison.where(x > high, high, x)
    return comparison.where(capped < low, low, capped)


def _exp(x: Tensor) -> Tensor:
    if x.dtype != "complex64":
        return unary.exp(x)
    radius, angle = unary.exp(complex_numbers.real(x)), complex_numbers.imag(x)
    return complex_numbers.complex(radius * unary.cos(angle), radius * unary.sin(angle))


def _real(run: Callable[..., Tensor], inputs: int = 1) -> Op:
    """An op that takes complex numbers in TensorFlow, but not here."""
    return Op(run, inputs, without=COMPLEX)


def per_channel(values: Tensor, x: Tensor, data_format: str) -> Tensor:
    """A vector, shaped to broadcast along the channels of x."""
    if data_format.startswith("NC") and values.rank == 1:
        return values.reshape([values.size] + [1] * (x.rank - 2))
    return values


def bias_add(x: Tensor, bias: Tensor, data_format: str) -> Tensor:
    return arithmetic.add(x, per_channel(bias, x, data_format))


ARITHMETIC = {
    "Add": Op(arithmetic.add, 2, without=["DT_STRING"]),
    "AddN": Op(lambda *terms: arithmetic.add_n(terms), or_more(1)),
    "AddV2": Op(arithmetic.add, 2),
    "BiasAdd": Op(bias_add, 2, data_format=choice("NHWC", "NCHW")),
    "Div": Op(_div, 2),
    "DivNoNan": Op(arithmetic.div_no_nan, 2),
    "FloorDiv": Op(_floor_div, 2, without=SHORT_FLOATS),
    "FloorMod": Op(arithmetic.mod, 2),
    "Maximum": Op(arithmetic.maximum, 2),
    "Minimum": Op(arithmetic.minimum, 2),
    "Mod": Op(_truncate_mod, 2),
    "Mul": Op(arithmetic.mul, 2),
    "Pow": Op(arithmetic.pow, 2),
    "RealDiv": Op(lambda a, b: a / b, 2),
    "SquaredDifference": _real(arithmetic.squared_difference, 2),
    "Sub": Op(arithmetic.sub, 2),
    "TruncateDiv": Op(truncate_div, 2, without=SHORT_FLOATS),
    "TruncateMod": Op(_truncate_mod, 2),
}

BASIC_MATHS = {
    "Abs": Op(unary.abs),
    "Acos": _real(unary.acos),
    "Acosh": _real(unary.acosh),
    "Asin": _real(unary.asin),
    "Asinh": _real(unary.asinh),
    "Atan": _real(unary.atan),
    "Atan2": Op(arithmetic.atan2, 2),
    "Atanh": _real(unary.atanh),
    "Ceil": Op(rounding.ceil),
    "ClipByValue": _real(_clip, 3),
    "Complex": Op(complex_numbers.complex, 2),
    "ComplexAbs": Op(unary.abs),
    "Cos": _real(unary.cos),
    "Cosh": _real(unary.cosh),
    "Elu": Op(activations.elu),
    "Erf": Op(unary.erf),
    "Exp": Op(_exp),
    "Expm1": _real(unary.expm1),
    "Floor": Op(rounding.floor),
    "Imag": Op(complex_numbers.imag),
    "Inv": Op(unary.reciprocal),
    "IsFinite": Op(comparison.is_finite),
    "IsInf": Op(comparison.is_inf),
    "IsNan": Op(comparison.is_nan),
    "LeakyRelu": Op(activations.leaky_relu, alpha=FLOAT.otherwise(0.2)),
    "Log": _real(unary.log),
    "Log1p": _real(unary.log1p),
    "Neg": Op(unary.neg),
    "Prelu": Op(activations.prelu, 2),
    "Real": Op(complex_numbers.real),
    "Reciprocal": Op(unary.reciprocal),
    "Relu": Op(activations.relu),
    "Relu6": Op(activations.relu6),
    "Rint": Op(rounding.round),
    "Round": Op(rounding.round),
    "Rsqrt": _real(unary.rsqrt),
    "Selu": Op(activations.selu),
    "Sigmoid": _real(activations.sigmoid),
    "Sign": _real(unary.sign),
    "Sin": _real(unary.sin),
    "Sinh": _real(unary.sinh),
    "Softplus": Op(activations.softplus),
    "Softsign": Op(lambda x: x / (1 + unary.abs(x))),
    "Sqrt": _real(unary.sqrt),
    "Square": Op(unary.square),
    "Tan": _real(unary.tan),
    "Tanh": _real(unary.tanh),
}


def _equality(compare: Callable[[Tensor, Tensor], Tensor], if_incompatible: bool) -> Op:
    def run(a: Tensor, b: Tensor, incompatible_shape_error: bool) -> Tensor:
        sizes = zip(a.shape[::-1], b.shape[::-1])
        if incompatible_shape_error or all(m == n or 1 in (m, n) for m, n in sizes):
            return compare(a, b)
        return constructors.scalar(if_incompatible, "bool")

    return Op(run, 2, incompatible_shape_error=FLAG.otherwise(True))


def _select(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Here a vector of conditions picks whole rows, where broadcasting would pick columns."""
    if condition.rank == 1:
        condition = condition.reshape([condition.size] + [1] * (a.rank - 1))
    return comparison.where(condition, a, b)


LOGIC = {
    "BitwiseAnd": Op(comparison.bitwise_and, 2),
    "Equal": _equality(comparison.equal, False),
    "Greater": Op(comparison.greater, 2),
    "GreaterEqual": Op(comparison.greater_equal, 2),
    "Less": Op(comparison.less, 2),
    "LessEqual": Op(comparison.less_equal, 2),
    "LogicalAnd": Op(comparison.logical_and, 2),
    "LogicalNot": Op(comparison.logical_not),
    "LogicalOr": Op(comparison.logical_or, 2),
    "NotEqual": _equality(comparison.not_equal, True),
    "Select": Op(_select, 3),
    "SelectV2": Op(comparison.where, 3),
}
