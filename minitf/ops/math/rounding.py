"""Rounding each element down, up, or to the nearest."""

from __future__ import annotations

from minitf.core.arguments import as_int
from minitf.core.convert import TensorLike, as_real, as_tensor
from minitf.core.dtypes import INTEGERS, limits
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.math.comparison import where
from minitf.ops.math.elementwise import elementwise

__all__ = ["ceil", "floor", "round"]

# Rounding makes steps, which are flat wherever they have a derivative at all: no rule is needed.
_floor, _ceil, _round = elementwise("floor"), elementwise("ceil"), elementwise("round")


def floor(x: TensorLike) -> Tensor:
    """The nearest whole number at or below x.

    >>> tf.floor([1.5, -1.5])
    Tensor([ 1., -2.], dtype=float32)
    """
    t = as_real(x, "x", "floor")
    return t.clone() if t.dtype in INTEGERS else _floor(t)


def ceil(x: TensorLike) -> Tensor:
    """The nearest whole number at or above x.

    >>> tf.ceil([1.5, -1.5])
    Tensor([ 2., -1.], dtype=float32)
    """
    t = as_real(x, "x", "ceil")
    return t.clone() if t.dtype in INTEGERS else _ceil(t)


def round(x: TensorLike, decimals: int | None = 0) -> Tensor:
    """The nearest whole number, or the nearest with so many `decimals`. Halves go to the even one.

    >>> tf.round([0.5, 1.5, 2.6])
    Tensor([0., 2., 3.], dtype=float32)
    >>> tf.round(1234.567, 1), tf.round(1234.567, -2)
    (Tensor(1234.6, dtype=float32), Tensor(1200., dtype=float32))
    """
    t = as_real(x, "x", "round")
    places = 0 if decimals is None else as_int(decimals, "decimals", "round")
    if t.dtype in INTEGERS:
        return t.clone() if places >= 0 else _round_integers(t, places)
    if places == 0:
        return _round(t)
    if abs(places) > (most := 38 if t.dtype == "float32" else 308):
        raise bad_argument("round", "decimals", f"be from {-most} to {most} for {t.dtype}", places)
    t, scale = stop_gradient(t), as_tensor(10.0 ** abs(places), "decimals", "round", t.dtype)
    if places < 0:
        return _round(t / scale) * scale
    scaled = t * scale  # if that overflows, x has no such decimals to lose
    return where(scaled.is_inf(), t, _round(scaled) / scale)


def _round_integers(x: Tensor, places: int) -> Tensor:
    """In integers, since a float would round the large ones."""
    unit: int = 10 ** min(-places, 20)
    if unit > limits(x.dtype)[1]:
        raise bad_argument("round", "decimals", f"name a digit that {x.dtype} has", places)
    below = x // unit
    excess = x % unit - unit // 2 + below % 2  # a half goes up only from an odd multiple
    return (below + (excess > 0)) * unit
