"""How far values lie from their mean: the variance, and the standard deviation."""

from __future__ import annotations

import math

from minitf.core.arguments import Axes, as_axes, as_flag, as_number
from minitf.core.convert import TensorLike, as_numeric
from minitf.core.dtypes import WHOLE, defaults
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.math.comparison import where

__all__ = ["std", "var"]


def var(x: TensorLike, axis: Axes = None, keep_dims: bool = False, *, ddof: float = 0) -> Tensor:
    """The variance: the squared distances from the mean, summed and divided by n - `ddof`.

    The default is NumPy's. PyTorch and pandas use `ddof=1`, which is unbiased for a sample.

    >>> tf.var([1, 2, 3, 4])
    Tensor(1.25, dtype=float32)
    """
    return _variance("var", x, axis, keep_dims, ddof)


def std(x: TensorLike, axis: Axes = None, keep_dims: bool = False, *, ddof: float = 0) -> Tensor:
    """The standard deviation, which is the root of `var`. Where it is 0, so is its gradient.

    >>> tf.std([[1, 2, 3], [5, 5, 5]], axis=1, ddof=1)
    Tensor([1., 0.], dtype=float32)
    """
    variance = _variance("std", x, axis, keep_dims, ddof)
    is_zero = variance == 0  # where a root has an infinite derivative
    return where(is_zero, 0, where(is_zero, 1, variance).sqrt())


def _variance(op: str, x: TensorLike, axis: Axes, keep_dims: bool, ddof: float) -> Tensor:
    t = as_numeric(x, "x", op)
    if t.dtype in WHOLE:  # float32 would round them before they were subtracted
        return _variance(op, t.cast("float64"), axis, keep_dims, ddof).cast(defaults.float_dtype)
    axes = as_axes(axis, t.rank, op)
    freedom = math.prod([t.shape[a] for a in axes]) - as_number(ddof, "ddof", op)
    # A large mean is rounded by as much as the values differ. A second pass takes off what is left.
    roughly = t - stop_gradient(t).mean(axes, True)
    distances = roughly - roughly.mean(axes, True)
    squares = (distances.abs() if t.dtype == "complex64" else distances).square()
    return squares.sum(axes, as_flag(keep_dims, "keep_dims", op)) / max(freedom, 0)
