"""Reductions fold axes away. `axis` is one axis, several, or None for all of them."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from minitf import backends
from minitf.backends.interface import Shape
from minitf.core.arguments import Axes, as_axes, as_axis, as_flag
from minitf.core.convert import TensorLike, as_condition, as_float, as_numeric, as_real
from minitf.core.dtypes import INTEGERS, defaults
from minitf.core.errors import bad_argument
from minitf.core.gradients import vjp
from minitf.core.primitive import Kind, Primitive, Rule
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.checks import as_summand
from minitf.ops.math.comparison import where

__all__ = ["all", "any", "argmax", "argmin", "max", "mean", "min", "moments", "prod", "sum"]


class Moments(NamedTuple):
    mean: Tensor
    variance: Tensor


@functools.lru_cache(maxsize=4096)
def reduced_shape(shape: Shape, axes: Shape, keep_dims: bool) -> Shape:
    if keep_dims:
        return tuple(1 if axis in axes else size for axis, size in enumerate(shape))
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def _reduction(name: str, *rules: Rule, kind: Kind = Kind.GENERAL) -> Primitive:
    def forward(x: Tensor, axes: Shape, keep_dims: bool) -> Tensor:
        if name not in ("sum", "prod") and 0 in [x.shape[axis] for axis in axes]:
            raise bad_argument(name, "x", f"have elements along axes {axes}", f"shape {x.shape}")
        shape = reduced_shape(x.shape, axes, keep_dims)
        return from_storage(backends.for_dtype[x.dtype].reduce(name, x, axes), shape)

    primitive = Primitive(name, forward, *rules, kind=kind)
    batches(primitive)(batch_along_axes)
    return primitive


def _reduce(primitive: Primitive, x: Tensor, axis: Axes, keep_dims: bool, op: str) -> Tensor:
    axes = as_axes(axis, len(x.shape), op)
    return primitive(x, axes=axes, keep_dims=as_flag(keep_dims, "keep_dims", op))


def _aligned(y: Tensor, x: Tensor, axes: Shape) -> Tensor:
    """`y` with its folded axes back in place as 1s, so that it broadcasts against `x`."""
    shape = reduced_shape(x.shape, axes, True)
    return y if y.shape in (shape, ()) else y.reshape(shape)


_sum = _reduction(
    "sum",
    lambda dy, y, x, axes, keep_dims: _aligned(dy, x, axes).broadcast_to(x.shape),
    kind=Kind.LINEAR,
)


def sum(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The total. Bools are counted, as int32.

    >>> tf.sum([[1, 2], [3, 4]], axis=0)
    Tensor([4., 6.], dtype=float32)
    """
    return _reduce(_sum, as_summand(x, "x", "sum"), axis, keep_dims, "sum")


def mean(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The average.

    >>> tf.mean([[1, 2], [3, 4]], axis=1)
    Tensor([1.5, 3.5], dtype=float32)
    """
    t = as_numeric(x, "x", "mean")
    if t.dtype in INTEGERS:  # float32 would round them before they were added
        return mean(t.cast("float64"), axis, keep_dims).cast(defaults.float_dtype)
    t = t.cast(defaults.float_dtype) if t.dtype == "bool" else t
    axes = as_axes(axis, t.rank, "mean")
    return _reduce(_sum, t, axes, keep_dims, "mean") / math.prod([t.shape[a] for a in axes])


def moments(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Moments:
    """The mean, and the variance about it (divided by n, not n - 1).

    >>> tf.moments([1, 2, 3, 4])
    Moments(mean=Tensor(2.5, dtype=float32), variance=Tensor(1.25, dtype=float32))
    """
    t = as_real(x, "x", "moments")
    if t.dtype in INTEGERS:
        exact = moments(t.cast("float64"), axis, keep_dims)
        return Moments(*[moment.cast(defaults.float_dtype) for moment in exact])
    axes = as_axes(axis, t.rank, "moments")
    centre = mean(t, axes, as_flag(keep_dims, "keep_dims", "moments"))
    # Subtract first: mean(x^2) - mean(x)^2 cancels catastrophically when the mean is large.
    return Moments(centre, mean((t - _aligned(centre, t, axes)).square(), axes, keep_dims))


def _prod_rule(dy: Tensor, y: Tensor, x: Tensor, axes: Shape, keep_dims: bool) -> Tensor:
    # y / x fails at a zero. Differentiating the multiplications themselves never does.
    def multiply_out(factors: Tensor) -> Tensor:
        for axis in axes:
            while (count := factors.shape[axis]) > 1:
                left, right, odd_one = factors.split([count // 2, count // 2, count % 2], axis)
                factors = (left * right).concat(odd_one, axis)
        return factors.reshape(y.shape)

    floats = as_float(x, "x", "prod") if x.dtype in INTEGERS else x
    return vjp(multiply_out, floats)[1](dy)[0] if x.size else floats.zeros_like()


_prod = _reduction("prod", _prod_rule)


def prod(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The product.

    >>> tf.prod([[1, 2], [3, 4]], axis=1)
    Tensor([ 2., 12.], dtype=float32)
    """
    return _reduce(_prod, as_summand(x, "x", "prod"), axis, keep_dims, "prod")


def _extreme_rule(dy: Tensor, y: Tensor, x: Tensor, axes: Shape, keep_dims: bool) -> Tensor:
    winners = (x == _aligned(y, x, axes)) | x.is_nan()
    ties = sum(winners, axes, keep_dims=True).cast(dy.dtype)
    return where(winners, _aligned(dy, x, axes) / ties, 0)


_max, _min = _reduction("max", _extreme_rule), _reduction("min", _extreme_rule)


def max(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The largest element, or NaN if there is one. Ties share the gradient evenly.

    >>> tf.max([[1, 5], [3, 4]], axis=0)
    Tensor([3., 5.], dtype=float32)
    """
    return _extreme(_max, x, axis, keep_dims)


def min(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """The smallest element, or NaN if there is one. Ties share the gradient evenly.

    >>> tf.min([[1, 5], [3, 4]], axis=0)
    Tensor([1., 4.], dtype=float32)
    """
    return _extreme(_min, x, axis, keep_dims)


def _extreme(primitive: Primitive, x: TensorLike, axis: Axes, keep_dims: bool) -> Tensor:
    op = primitive.name
    t = as_numeric(x, "x", op)
    result = _reduce(primitive, as_real(t, "x", op), axis, keep_dims, op)
    return result.cast("bool") if t.dtype == "bool" else result


_argmax, _argmin = _reduction("argmax"), _reduction("argmin")


def argmax(x: TensorLike, axis: int | None = 0, keep_dims: bool = False) -> Tensor:
    """The index of the first largest element along an axis, or of the first NaN.

    The default axis is 0, as in TensorFlow.js. With None, the index is into x flattened.

    >>> tf.argmax([[1, 5, 5], [7, 4, 0]], axis=1)
    Tensor([1, 0], dtype=int32)
    """
    return _position(_argmax, x, axis, keep_dims)


def argmin(x: TensorLike, axis: int | None = 0, keep_dims: bool = False) -> Tensor:
    """The index of the first smallest element along an axis, or of the first NaN.

    >>> tf.argmin([[1, 5, 5], [7, 4, 0]], axis=1)
    Tensor([0, 2], dtype=int32)
    """
    return _position(_argmin, x, axis, keep_dims)


def _position(primitive: Primitive, x: TensorLike, axis: int | None, keep_dims: bool) -> Tensor:
    op = primitive.name
    t, keep_dims = as_real(x, "x", op), as_flag(keep_dims, "keep_dims", op)
    if axis is None:
        return primitive(t.flatten(), axes=(0,), keep_dims=False).reshape((1,) * t.rank * keep_dims)
    axes = (as_axis(axis, t.rank, op),)
    return primitive(t, axes=axes, keep_dims=keep_dims)


def any(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """Whether any element is true.

    >>> tf.any([[True, False], [False, False]], axis=1)
    Tensor([ True, False], dtype=bool)
    """
    return _reduce(_sum, as_condition(x, "x", "any").cast("int32"), axis, keep_dims, "any") != 0


def all(x: TensorLike, axis: Axes = None, keep_dims: bool = False) -> Tensor:
    """Whether every element is true.

    >>> tf.all([[True, True], [True, False]], axis=1)
    Tensor([ True, False], dtype=bool)
    """
    return _reduce(_prod, as_condition(x, "x", "all").cast("int32"), axis, keep_dims, "all") != 0
