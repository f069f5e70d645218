"""Tensors made from a pattern: constants, ranges and one-hot rows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf import backends
from minitf.backends.interface import NUMPY_DTYPES, Shape, Storage
from minitf.core.arguments import as_exact_number, as_int, as_number, as_shape
from minitf.core.arrays import to_array
from minitf.core.convert import TensorLike, as_indices, as_tensor, from_array
from minitf.core.dtypes import FLOATS, as_dtype, defaults
from minitf.core.errors import bad_argument
from minitf.core.primitive import Kind, Primitive
from minitf.core.tensor import Tensor, from_storage, stretched
from minitf.ops.allocation import allocating
from minitf.ops.batching import batches
from minitf.ops.math.comparison import where
from minitf.ops.shape.fillers import as_element, is_fraction
from minitf.ops.shape.shapes import batch_broadcast
from minitf.support.allocation import AllocationError, out_of_memory

__all__ = [
    "eye", "fill", "linspace", "one_hot", "ones", "ones_like", "range", "zeros", "zeros_like",
]  # fmt: skip


def blank_storage(size: int, dtype: str) -> Storage:
    """Zeros, or empty strings."""
    try:
        if dtype == "string":
            return np.full(size, "", object)
        return np.zeros(size, NUMPY_DTYPES[dtype])
    except MemoryError as error:
        raise out_of_memory(error) from None


def dtype_or_float(dtype: Any, op: str) -> str:
    return defaults.float_dtype if dtype is None else as_dtype(dtype, op)


def _run_fill(value: Tensor, shape: Shape) -> Tensor:
    storage = backends.for_dtype[value.dtype].cast(stretched(value, shape), value.dtype)
    return from_storage(storage, shape)


_fill = Primitive("fill", _run_fill, lambda dy, y, value, shape: dy, kind=Kind.LINEAR)
batches(_fill)(batch_broadcast)


def _filled(op: str, shape: Sequence[int], value: Any, dtype: str | None) -> Tensor:
    sizes = as_shape(shape, op)
    element = as_element(value, "value", op, dtype)
    try:
        return _fill(element, shape=sizes)
    except MemoryError:
        raise bad_argument(op, "shape", "fit in memory", sizes, AllocationError) from None


def fill(shape: Sequence[int], value: TensorLike, dtype: str | None = None) -> Tensor:
    """A tensor with one value everywhere.

    >>> tf.fill([3], 7)
    Tensor([7., 7., 7.], dtype=float32)
    """
    return _filled("fill", shape, value, None if dtype is None else as_dtype(dtype, "fill"))


def zeros(shape: Sequence[int], dtype: str | None = None) -> Tensor:
    """A tensor of zeros.

    >>> tf.zeros([2], "int32")
    Tensor([0, 0], dtype=int32)
    """
    dtype = dtype_or_float(dtype, "zeros")
    return _filled("zeros", shape, "" if dtype == "string" else 0, dtype)


def ones(shape: Sequence[int], dtype: str | None = None) -> Tensor:
    """A tensor of ones.

    >>> tf.ones([2])
    Tensor([1., 1.], dtype=float32)
    """
    return _filled("ones", shape, 1, dtype_or_float(dtype, "ones"))


def zeros_like(x: TensorLike, dtype: str | None = None) -> Tensor:
    """Zeros, with the shape of x, and by default its dtype.

    >>> tf.zeros_like([3, 4])
    Tensor([0., 0.], dtype=float32)
    """
    t = as_tensor(x, "x", "zeros_like")
    return zeros(t.shape, t.dtype if dtype is None else as_dtype(dtype, "zeros_like"))


def ones_like(x: TensorLike, dtype: str | None = None) -> Tensor:
    """Ones, with the shape of x, and by default its dtype.

    >>> tf.ones_like([3, 4])
    Tensor([1., 1.], dtype=float32)
    """
    t = as_tensor(x, "x", "ones_like")
    return _filled(
        "ones_like", t.shape, 1, t.dtype if dtype is None else as_dtype(dtype, "ones_like")
    )


def _counting(count: int, op: str) -> Any:
    """0, 1, ... in float64, so that a long sequence is rounded only once."""
    with allocating((count,), op):
        return np.arange(count, dtype=np.float64)


def range(
    start: float, stop: float | None = None, step: float = 1, dtype: str | None = None
) -> Tensor:
    """From `start` up to but not including `stop`. A step of 1 counts down if `stop` is lower.

    One number alone is where to stop, counting from 0.

    >>> tf.range(3)
    Tensor([0., 1., 2.], dtype=float32)
    >>> tf.range(0, 7, 2)
    Tensor([0., 2., 4., 6.], dtype=float32)
    >>> tf.range(3, 0, dtype="int32")
    Tensor([3, 2, 1], dtype=int32)
    """
    may_turn = stop is not None  # range(-3) is empty, as Python's is
    start, stop = (0, start) if stop is None else (start, stop)
    given = {"start": start, "stop": stop, "step": step}
    start, stop, step = (as_exact_number(value, name, "range") for name, value in given.items())
    if step == 0 or not all(map(math.isfinite, (start, stop, step))):
        raise bad_argument("range", "step", "get from start to stop in finitely many steps", given)
    if may_turn and step == 1 and stop < start:
        step = -1
    dtype = dtype_or_float(dtype, "range")
    if dtype == "int64" and start % 1 == stop % 1 == step % 1 == 0:
        return _int64_range(int(start), int(stop), int(step))
    values = start + step * _counting(max(0, math.ceil(min((stop - start) / step, 1e300))), "range")
    return from_array(to_array(values, "stop", "range", dtype, "float32"))


def _int64_range(start: int, stop: int, step: int) -> Tensor:
    """Counted in integers, since float64 skips some of them past 2**53."""
    count = max(0, -((start - stop) // step))
    ends = [start, start + step * (count - 1), step] if count else [0, 0, 0]
    first, _, gap = to_array(ends, "stop", "range", "int64", "int64")
    with allocating((count,), "range"):
        return from_array(first + gap * np.arange(count, dtype=np.int64))


def linspace(start: float, stop: float, num: int, dtype: str | None = None) -> Tensor:
    """`num` evenly spaced numbers, from `start` to `stop` inclusive.

    >>> tf.linspace(0, 1, 5)
    Tensor([0.  , 0.25, 0.5 , 0.75, 1.  ], dtype=float32)
    """
    start, stop = as_number(start, "start", "linspace"), as_number(stop, "stop", "linspace")
    num = as_int(num, "num", "linspace", minimum=1)
    fractions = _counting(num, "linspace") / max(num - 1, 1)
    with np.errstate(all="ignore"):
        values = start * (1 - fractions) + stop * fractions  # exact at both ends
    if (dtype := dtype_or_float(dtype, "linspace")) not in FLOATS:
        raise bad_argument("linspace", "dtype", "be float32 or float64", dtype)
    return as_tensor(values, "stop", "linspace", dtype)


def eye(
    num_rows: int,
    num_columns: int | None = None,
    batch_shape: Sequence[int] | None = None,
    dtype: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them.

    >>> tf.eye(2, 3)
    Tensor([[1., 0., 0.],
            [0., 1., 0.]], dtype=float32)
    """
    rows = as_int(num_rows, "num_rows", "eye", minimum=0)
    columns = rows if num_columns is None else as_int(num_columns, "num_columns", "eye", minimum=0)
    batch = () if batch_shape is None else as_shape(batch_shape, "eye", "batch_shape")
    shape = as_shape(batch + (rows, columns), "eye")
    with allocating(shape, "eye"):
        diagonal = range(0, rows, 1, "int32").expand_dims(1) == range(0, columns, 1, "int32")
        return diagonal.cast(dtype_or_float(dtype, "eye")).broadcast_to(shape)


def one_hot(
    indices: TensorLike,
    depth: int,
    on_value: float = 1,
    off_value: float = 0,
    dtype: str | None = None,
) -> Tensor:
    """For each index, a row of `depth` that is on at that place. Out of range, all are off.

    The dtype is int32, unless one is given or a value is a fraction.

    >>> tf.one_hot([0, 2, -1], 3)
    Tensor([[1, 0, 0],
            [0, 0, 1],
            [0, 0, 0]], dtype=int32)
    """
    picks = as_indices(indices, "indices", "one_hot")
    depth = as_int(depth, "depth", "one_hot", minimum=0)
    if dtype is None and not any(map(is_fraction, (on_value, off_value))):
        dtype = "int32"
    dtype = dtype_or_float(dtype, "one_hot")
    on = as_element(on_value, "on_value", "one_hot", dtype)
    off = as_element(off_value, "off_value", "one_hot", dtype)
    with allocating(picks.shape + (depth,), "one_hot"):
        return where(picks.expand_dims(-1) == range(0, depth, 1, "int32"), on, off)
