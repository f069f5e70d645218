"""Elementwise ops, as formulas of wires. Most are one ONNX op."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Held, Lowering, Rule
from minitf.core.dtypes import INTEGERS, limits
from minitf.program.program import Value

_SAME_NAME = """add sub mul div neg abs sign floor ceil round sqrt exp log sin cos tan asin acos
    atan sinh cosh tanh asinh acosh atanh erf sigmoid softplus bitwise_and""".split()  # noqa: SIM905


def _one_op(op: str) -> Callable[..., Wire]:
    return lambda x, *others: x.op(op, *others)


def _ordered(x: Wire) -> Wire:
    """ONNX has no order for bools."""
    return x.cast("int32") if x.dtype == "bool" else x


def _log1p(x: Wire) -> Any:
    """The factor x / (u - 1) undoes the rounding of u."""
    u = x + 1
    return (u.equals(1) | u.equals(math.inf)).where(x, u.op("Log") * (x / (u - 1)))


def _is_negative(x: Wire) -> Any:
    return (x < 0) | (1 / x < 0)  # -0 is too


def _atan2(a: Wire, b: Wire) -> Any:
    up, across = a.op("Abs"), b.op("Abs")
    slope = up.equals(across).where(up.op("Sign"), up / across)  # 0 / 0 and inf / inf have angles
    angle = _is_negative(b).where(math.pi - slope.op("Atan"), slope.op("Atan"))
    return _is_negative(a).where(-angle, angle)


def _divided(a: Wire, b: Wire) -> tuple[Any, Any]:
    """The quotient, rounded down, and the remainder. ONNX rounds towards zero."""
    if a.dtype in INTEGERS:
        # A processor traps on a / 0, which has its own check, and on the lowest integer / -1.
        safe = (b.equals(0) | b.equals(-1)).where(1, b)
        rest, quotient = a - a / safe * safe, b.equals(-1).where(-a, a / safe)
    else:
        rest = a.op("Mod", b, fmod=1)
        quotient = b.equals(0).where(a / b, ((a - rest) / b).op("Round"))
    is_over = ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0))
    return is_over.where(quotient - 1, quotient), is_over.where(rest + b, rest)


def _pow(base: Wire, exponent: Wire) -> Any:
    if base.dtype not in INTEGERS:
        return base.op("Pow", exponent)
    # By squaring, which is exact and wraps around, where onnxruntime's Pow goes through floats.
    known = [int(x.max()) for x in exponent.parts if x.min() >= 0]
    bits = max(known[0] if known else limits(base.dtype)[1], 1).bit_length()
    result, square = base.like(1), base
    for bit in range(bits):
        result = exponent.op("BitwiseAnd", 1 << bit).equals(0).where(result, result * square)
        square = square * square
    is_fraction = (exponent < 0) & ~base.op("Abs").equals(1)
    return result if known else is_fraction.where(0, result)


def _converted(x: Wire, dtype: str) -> Any:
    """Floats saturate, and NaN becomes 0. ONNX's Cast leaves those undefined."""
    if dtype not in INTEGERS or not x.dtype.startswith("float"):
        return x.cast(dtype)
    low, high = limits(dtype)
    inside = ((x > low) & (x < high + 1.0)).where(x, 0).cast(dtype)
    return (x >= high + 1.0).where(high, (x <= low).where(low, inside))


FORMULAS: dict[str, Callable[..., Any]] = {
    **{name: _one_op(name.title().replace("_", "")) for name in _SAME_NAME},
    "maximum": lambda a, b: a | b if a.dtype == "bool" else a.op("Max", b),
    "minimum": lambda a, b: a & b if a.dtype == "bool" else a.op("Min", b),
    "relu": lambda x: x.op("Max", 0) if x.dtype in INTEGERS else x.op("Relu"),
    "expm1": lambda x: (x / 2).op("Tanh") * (x.op("Exp") + 1),  # with nothing that cancels
    "log1p": _log1p,
    "atan2": _atan2,
    "pow": _pow,
    "floor_div": lambda a, b: _divided(a, b)[0],
    "int_div": lambda a, b: _divided(a, b)[0],
    "mod": lambda a, b: _divided(a, b)[1],
    "equal": Wire.equals,
    "not_equal": lambda a, b: ~a.equals(b),
    "less": lambda a, b: _ordered(a) < _ordered(b),
    "less_equal": lambda a, b: _ordered(a) <= _ordered(b),
    "greater": lambda a, b: _ordered(a) > _ordered(b),
    "greater_equal": lambda a, b: _ordered(a) >= _ordered(b),
    "logical_and": _one_op("And"),
    "logical_or": _one_op("Or"),
    "logical_not": _one_op("Not"),
    "where": Wire.where,
    "cast": _converted,
    "truncate": _converted,
}


def elementwise(formula: Callable[..., Wire]) -> Rule:
    def rule(g: Lowering, y: Value, *inputs: Value, **attrs: Any) -> Held:
        order = g.order_of(*inputs)
        return Held(formula(*[g.operand(x, order) for x in inputs], **attrs), order)

    return rule


RULES = {name: elementwise(formula) for name, formula in FORMULAS.items()}
