"""Comparisons, logic, and choosing between two tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from minitf.core import layout
from minitf.core.convert import (
    TensorLike,
    as_condition,
    as_float,
    as_integers,
    as_numeric,
    as_pair,
    as_real,
    as_tensor,
    float_beside,
)
from minitf.core.dtypes import FLOATS, INTEGERS
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.ops.math.elementwise import elementwise
from minitf.ops.math.mixed import comparable, is_mixed

__all__ = [
    "bitwise_and", "equal", "greater", "greater_equal", "is_finite", "is_inf", "is_nan", "less",
    "less_equal", "logical_and", "logical_not", "logical_or", "logical_xor", "not_equal", "where",
]  # fmt: skip

# A yes or a no has no derivative, so none of these has a rule.
_equal, _not_equal = elementwise("equal"), elementwise("not_equal")
_less, _less_equal = elementwise("less"), elementwise("less_equal")
_greater, _greater_equal = elementwise("greater"), elementwise("greater_equal")
_and, _or, _not = elementwise("logical_and"), elementwise("logical_or"), elementwise("logical_not")
_bitwise_and = elementwise("bitwise_and")

_ORDERED = (*FLOATS, *INTEGERS, "string")


def _as_any_pair(op: str, a: Any, b: Any, convert: Any = as_numeric) -> Sequence[Tensor]:
    """Two tensors of numbers in one dtype, or two of text. To be compared, none is rounded."""
    numbers_as = float_beside(a, b)
    x, y = as_tensor(a, "a", op, None, numbers_as), as_tensor(b, "b", op, None, numbers_as)
    if x.dtype is y.dtype and (x.dtype in _ORDERED or convert is as_numeric):
        return x, y
    if op != "where" and is_mixed(x, y):
        return comparable(op, a, b, x, y)
    if "string" in (x.dtype, y.dtype):
        must = "hold text if a does, and numbers if not"
        raise bad_argument(op, "b", must, describe(y), TypeError)
    return as_pair(op, x, y, convert)


def equal(a: TensorLike, b: TensorLike) -> Tensor:
    """a == b, for numbers or text.

    >>> tf.equal(["a", "b"], "b")
    Tensor([False,  True], dtype=bool)
    """
    return _equal(*_as_any_pair("equal", a, b))


def not_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """a != b, for numbers or text.

    >>> tf.not_equal([1, 2], 2)
    Tensor([ True, False], dtype=bool)
    """
    return _not_equal(*_as_any_pair("not_equal", a, b))


def less(a: TensorLike, b: TensorLike) -> Tensor:
    """a < b.

    >>> tf.less([1, 2, 3], 2)
    Tensor([ True, False, False], dtype=bool)
    """
    return _less(*_as_any_pair("less", a, b, as_real))


def less_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """a <= b.

    >>> tf.less_equal([1, 2, 3], 2)
    Tensor([ True,  True, False], dtype=bool)
    """
    return _less_equal(*_as_any_pair("less_equal", a, b, as_real))


def greater(a: TensorLike, b: TensorLike) -> Tensor:
    """a > b.

    >>> tf.greater([1, 2, 3], 2)
    Tensor([False, False,  True], dtype=bool)
    """
    return _greater(*_as_any_pair("greater", a, b, as_real))


def greater_equal(a: TensorLike, b: TensorLike) -> Tensor:
    """a >= b.

    >>> tf.greater_equal([1, 2, 3], 2)
    Tensor([False,  True,  True], dtype=bool)
    """
    return _greater_equal(*_as_any_pair("greater_equal", a, b, as_real))


def logical_and(a: TensorLike, b: TensorLike) -> Tensor:
    """True where both are.

    >>> tf.logical_and([True, True, False], [True, False, False])
    Tensor([ True, False, False], dtype=bool)
    """
    return _and(as_condition(a, "a", "logical_and"), as_condition(b, "b", "logical_and"))


def logical_or(a: TensorLike, b: TensorLike) -> Tensor:
    """True where either is.

    >>> tf.logical_or([True, True, False], [True, False, False])
    Tensor([ True,  True, False], dtype=bool)
    """
    return _or(as_condition(a, "a", "logical_or"), as_condition(b, "b", "logical_or"))


def logical_xor(a: TensorLike, b: TensorLike) -> Tensor:
    """True where exactly one is.

    >>> tf.logical_xor([True, True, False], [True, False, False])
    Tensor([False,  True, False], dtype=bool)
    """
    x, y = as_condition(a, "a", "logical_xor"), as_condition(b, "b", "logical_xor")
    layout.broadcast_shapes("logical_xor", x.shape, y.shape)
    return _not_equal(x, y)


def logical_not(x: TensorLike) -> Tensor:
    """True where x is not.

    >>> tf.logical_not([True, False])
    Tensor([False,  True], dtype=bool)
    """
    return _not(as_condition(x, "x", "logical_not"))


def bitwise_and(x: TensorLike, y: TensorLike) -> Tensor:
    """The bits that two integer tensors share.

    >>> tf.bitwise_and([12, 7], [10, 2])
    Tensor([8, 2], dtype=int32)
    """
    op = "bitwise_and"
    width = "int64" if "int64" in [getattr(value, "dtype", None) for value in (x, y)] else "int32"
    a, b = as_integers(x, "x", op, width), as_integers(y, "y", op, width)
    return _bitwise_and(*as_pair(op, a, b))


def is_nan(x: TensorLike) -> Tensor:
    """True where x is not a number.

    >>> tf.is_nan([1, np.inf, np.nan])
    Tensor([False, False,  True], dtype=bool)
    """
    t = as_numeric(x, "x", "is_nan")
    return _not_equal(t, t)  # nothing else differs from itself


def is_inf(x: TensorLike) -> Tensor:
    """True where x is infinite, of either sign.

    >>> tf.is_inf([1, -np.inf, np.nan])
    Tensor([False,  True, False], dtype=bool)
    """
    return as_float(x, "x", "is_inf").abs() == math.inf


def is_finite(x: TensorLike) -> Tensor:
    """True where x is neither infinite nor NaN.

    >>> tf.is_finite([1, np.inf, np.nan])
    Tensor([ True, False, False], dtype=bool)
    """
    return as_float(x, "x", "is_finite").abs() < math.inf


_where = elementwise(
    "where",
    None,
    lambda dy, y, condition, a, b: where(condition, dy, 0),
    lambda dy, y, condition, a, b: where(condition, 0, dy),
)


def where(condition: TensorLike, a: TensorLike, b: TensorLike) -> Tensor:
    """a where the condition holds, and b elsewhere. All three broadcast.

    Both sides are computed, and the unused one gets a gradient of 0. If its own derivative is
    infinite, that makes NaN: guard the input, as in `sqrt(where(x > 0, x, 1))`.

    >>> tf.where([True, False], [1, 2], [10, 20])
    Tensor([ 1., 20.], dtype=float32)
    """
    return _where(as_condition(condition, "condition", "where"), *_as_any_pair("where", a, b))
