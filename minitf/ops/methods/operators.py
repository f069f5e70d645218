"""Python's operators on tensors. Named ops follow TensorFlow.js, but these follow Python.

So `ints + 1` stays an integer, `ints / ints` is a true division, and `ints // 2` rounds down.
A symbolic tensor on the right gets NotImplemented, so that Python asks it to answer instead.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.core.convert import TensorLike, as_tensor
from minitf.core.dtypes import FLOATS, INTEGERS, WHOLE, promote
from minitf.core.tensor import Tensor
from minitf.ops.linalg import products
from minitf.ops.math import arithmetic, comparison
from minitf.support.dispatch import Symbolic


def _beside(x: Tensor, other: Any, op: str) -> Any:
    """A Python integer beside whole numbers is an integer, not the usual float."""
    if x.dtype in FLOATS or x.dtype not in WHOLE:  # the first is quicker to ask
        return other
    tensor = as_tensor(other, "b", op, None, promote(x.dtype, "int32"))
    return tensor if tensor.dtype in INTEGERS or isinstance(other, Tensor) else other


def _apply(
    op: Callable[[Tensor, Any], Tensor], x: Tensor, other: Any, counts: bool = False
) -> Tensor:
    """`op(x, other)`. If it `counts`, whole numbers stay whole."""
    try:
        if counts and type(other) is not Tensor and x.dtype not in FLOATS:
            return op(x, _beside(x, other, op.__name__))
        return op(x, other)
    except TypeError:
        if not isinstance(other, Symbolic):
            raise
    return NotImplemented  # type: ignore[no-any-return]


def add(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(arithmetic.add, x, other, counts=True)


def radd(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.add(_beside(x, other, "add"), x)


def sub(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(arithmetic.sub, x, other, counts=True)


def rsub(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.sub(_beside(x, other, "sub"), x)


def mul(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(arithmetic.mul, x, other, counts=True)


def rmul(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.mul(_beside(x, other, "mul"), x)


def _division_for(x: Tensor) -> Callable[[Any, Any], Tensor]:
    return arithmetic.div if x.dtype in FLOATS or x.dtype not in WHOLE else arithmetic.true_div


def truediv(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(_division_for(x), x, other)


def rtruediv(x: Tensor, other: TensorLike) -> Tensor:
    return _division_for(x)(other, x)


def floordiv(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(arithmetic.floor_div, x, other, counts=True)


def rfloordiv(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.floor_div(_beside(x, other, "floor_div"), x)


def mod(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(arithmetic.mod, x, other, counts=True)


def rmod(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.mod(_beside(x, other, "mod"), x)


def pow(x: Tensor, other: TensorLike) -> Tensor:
    if type(other) is int and other == 2:
        return x.square()  # the commonest power needs no logarithms
    if isinstance(other, int | np.integer) and other < 0:
        return arithmetic.pow(x, other)  # a fraction, as 2 ** -1 is in Python
    return _apply(arithmetic.pow, x, other, counts=True)


def rpow(x: Tensor, other: TensorLike) -> Tensor:
    return arithmetic.pow(_beside(x, other, "pow"), x)


def matmul(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(products.matmul, x, other, counts=True)


def rmatmul(x: Tensor, other: TensorLike) -> Tensor:
    return products.matmul(_beside(x, other, "matmul"), x)


def _equality(compare: Callable[[Tensor, Any], Tensor], x: Tensor, other: Any) -> Tensor:
    """Python falls back on identity for what is not data at all, such as `x == None`."""
    is_data = isinstance(other, int | float | complex | str | list | tuple | range)
    if not (is_data or hasattr(other, "__array__")) or isinstance(other, Symbolic):
        return NotImplemented  # type: ignore[no-any-return]
    return compare(x, other)


def eq(x: Tensor, other: object) -> Tensor:
    return _equality(comparison.equal, x, other)


def ne(x: Tensor, other: object) -> Tensor:
    return _equality(comparison.not_equal, x, other)


def lt(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(comparison.less, x, other)


def le(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(comparison.less_equal, x, other)


def gt(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(comparison.greater, x, other)


def ge(x: Tensor, other: TensorLike) -> Tensor:
    return _apply(comparison.greater_equal, x, other)


def and_(x: Tensor, other: TensorLike) -> Tensor:
    op = comparison.bitwise_and if x.dtype in INTEGERS else comparison.logical_and
    return _apply(op, x, other)


def or_(x: Tensor, other: TensorLike) -> Tensor:
    if x.dtype in INTEGERS:
        return x + other - (x & other)  # the sum counts each shared bit twice
    return _apply(comparison.logical_or, x, other)


def xor(x: Tensor, other: TensorLike) -> Tensor:
    if x.dtype in INTEGERS:
        return (x | other) - (x & other)
    return _apply(comparison.logical_xor, x, other)


def invert(x: Tensor) -> Tensor:
    return -1 - x if x.dtype in INTEGERS else comparison.logical_not(x)
