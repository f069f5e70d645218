"""The same values in another dtype."""

from __future__ import annotations

from minitf import backends
from minitf.backends.dtype_names import float64, int32, int64, string
from minitf.backends.numpy_arrays import as_array
from minitf.core.arrays import require_fit
from minitf.core.convert import TensorLike, as_tensor
from minitf.core.dtypes import FLOATS, WHOLE, as_dtype
from minitf.core.errors import bad_argument
from minitf.core.primitive import Kind, Primitive, identity
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.batching import batch_elementwise, batches
from minitf.ops.math.mixed import as_unrounded

__all__ = ["cast", "clone"]


def _run_cast(x: Tensor, dtype: str) -> Tensor:
    if x.dtype is int64 and dtype == "int32":
        require_fit(as_array(x), dtype, "x", "cast")
    return from_storage(backends.for_dtype[x.dtype].cast(x, dtype), x.shape)


# The engine casts every gradient back to its input's dtype, which leaves this rule nothing to do.
_cast = Primitive("cast", _run_cast, lambda dy, y, x, dtype: dy, kind=Kind.ELEMENTWISE)
_truncate = Primitive("truncate", _run_cast)  # from fractions to steps, whose derivative is 0
batches(_truncate)(batch_elementwise)


def cast(x: TensorLike, dtype: str) -> Tensor:
    """Convert to another dtype.

    To integers, floats round toward zero and saturate, and NaN gives 0. An int64 must fit in int32
    to become one. Complex numbers give their real part. From floats to integers or bool the
    gradient is zero; other casts pass it on.

    >>> tf.cast([1.9, -1.9], "int32")
    Tensor([ 1, -1], dtype=int32)
    """
    dtype = as_dtype(dtype, "cast")
    if dtype is int64:
        t = as_unrounded(x, "x", "cast", dtype)
    else:
        t = as_tensor(x, "x", "cast", None, float64 if dtype is float64 or dtype is int32 else None)
    if t.dtype is dtype:
        return identity(t)
    if t.dtype is string or dtype is string:
        raise bad_argument("cast", "x", f"be convertible to {dtype}", t.dtype, TypeError)
    loses_fractions = dtype not in FLOATS and dtype in WHOLE and t.dtype not in WHOLE
    return (_truncate if loses_fractions else _cast)(t, dtype=dtype)


def clone(x: TensorLike) -> Tensor:
    """A new tensor with the same values. Nothing is copied, since nothing can change.

    >>> tf.clone([1, 2])
    Tensor([1., 2.], dtype=float32)
    """
    return identity(as_tensor(x, "x", "clone"))
