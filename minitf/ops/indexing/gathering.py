"""Reading from the places that indices name, and its transpose: adding into those places."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from minitf import backends
from minitf.backends.interface import Shape
from minitf.backends.numpy_arrays import as_array
from minitf.core import layout
from minitf.core.arguments import as_axis, as_int
from minitf.core.convert import TensorLike, as_indices, as_tensor, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.primitive import Kind, Primitive
from minitf.core.recorders import announce_check
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.allocation import allocating
from minitf.ops.batching import Batched, all_batched, batches
from minitf.ops.shape.shapes import around_axis, move_axis, run_reshape

__all__ = ["gather", "gather_nd"]


def check_indices(indices: Tensor, size: int, op: str, name: str = "indices", low: int = 0) -> None:
    """Kernels trust their indices, so every one is checked first: `low <= index < size`.

    The check is announced even from within a gather. A program that drops an unused gather then
    still has its guard, and an export, whose gather checks nothing, has one too.
    """
    if indices.size:
        values = as_array(indices)
        extremes = (values.max(), values.min()) if values.size > 1 else values.flat
        for extreme in map(int, extremes):
            if not low <= extreme < size:
                raise bad_argument(
                    op, name, f"be at least {low} and below {size}", extreme, IndexError
                )
        announce_check(indices, range(low, size))


def _flat(indices: Tensor) -> Tensor:
    """Indices as the kernels read them: a row of int32."""
    row = run_reshape(indices, (indices.size,))
    return row if row.dtype == "int32" else as_tensor(as_array(row), "indices", "gather", "int32")


def _run_take(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    check_indices(indices, x.shape[axis], "gather")
    shape = x.shape[:axis] + indices.shape + x.shape[axis + 1 :]
    layout.checked_size(shape, "gather")
    storage = backends.for_dtype[x.dtype].gather(around_axis(x, axis), _flat(indices))
    return from_storage(storage, shape)


def _run_scatter_add(updates: Tensor, indices: Tensor, axis: int, size: int) -> Tensor:
    check_indices(indices, size, "scatter")
    before, after = updates.shape[:axis], updates.shape[axis + indices.rank :]
    layout.checked_size(before + (size,) + after, "scatter")
    rows = run_reshape(updates, (math.prod(before), indices.size, math.prod(after)))
    storage = backends.for_dtype[rows.dtype].scatter_add(rows, _flat(indices), size)
    return from_storage(storage, before + (size,) + after)


# take(x, indices, axis=) replaces that axis of x with the axes of indices.
take: Primitive = Primitive(
    "gather",
    _run_take,
    lambda dy, y, x, indices, axis: scatter_add(dy, indices, axis=axis, size=x.shape[axis]),
    None,
    kind=Kind.LINEAR,
)
# scatter_add(updates, indices, axis=, size=) goes back, and adds up where an index repeats.
scatter_add: Primitive = Primitive(
    "scatter_add",
    _run_scatter_add,
    lambda dy, y, updates, indices, axis, size: take(dy, indices, axis=axis),
    None,
    kind=Kind.LINEAR,
)


@batches(take)
def _batch_take(_: Primitive, batched: Batched, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    if not batched[1]:
        return take(x, indices, axis=axis + 1)
    if not batched[0]:
        return move_axis(take(x, indices, axis=axis), axis, 0)
    return gather(x, indices, axis + 1, batch_dims=1)


@batches(scatter_add)
def _batch_scatter_add(
    _: Primitive, batched: Batched, updates: Tensor, indices: Tensor, axis: int, size: int
) -> Tensor:
    if not batched[1]:
        return scatter_add(updates, indices, axis=axis + 1, size=size)
    updates, count = move_axis(all_batched(batched, (updates, indices))[0], 0, axis), len(indices)
    y = scatter_add(updates, _end_to_end(indices, size, "scatter"), axis=axis, size=count * size)
    return move_axis(y.reshape((*y.shape[:axis], count, size, *y.shape[axis + 1 :])), axis, 0)


def _end_to_end(indices: Tensor, size: int, op: str) -> Tensor:
    """Where each example's `indices` point, once all their axes of `size` are laid end to end."""
    count = len(indices)
    example = np.arange(count, dtype=np.int32).reshape((count,) + (1,) * (indices.rank - 1))
    return flat_index([from_array(example), indices], [count, size], op)


def flat_index(
    coordinates: Sequence[Tensor], sizes: Sequence[int], op: str, name: str = "indices"
) -> Tensor:
    """Checked coordinates, one tensor for each axis of `sizes`, as row-major positions."""
    if math.prod(sizes) >= 2**31:
        raise ValueError(
            f"{op}: int32 indices cannot address every element of shape {tuple(sizes)}"
        )
    position = coordinates[0]
    for axis, (coordinate, size) in enumerate(zip(coordinates, sizes)):
        check_indices(coordinate, size, op, name)
        if axis:
            position = position * size + coordinate
    return position


def locate(
    points: Tensor, shape: Shape, op: str, name: str = "indices"
) -> tuple[Tensor, int, Shape]:
    """Find the slices of `shape` that `points` name, with coordinates along their last axis.

    Coordinates cover the leading axes. Counting those axes as one, this gives each point's
    position along it, its length, and the shape of a slice.
    """
    if points.rank == 0 or points.shape[-1] > len(shape):
        must = f"have a last axis of coordinates into shape {shape}"
        raise bad_argument(op, name, must, describe(points))
    depth = points.shape[-1]
    if depth == 0:  # no coordinates at all name the whole tensor
        return from_array(np.zeros(points.shape[:-1], np.int32)), 1, shape
    positions = flat_index(points.unstack(-1), shape[:depth], op, name)
    return positions, math.prod(shape[:depth]), shape[depth:]


def gather(x: TensorLike, indices: TensorLike, axis: int = 0, batch_dims: int = 0) -> Tensor:
    """Pick slices along an axis. The result has the axes of `indices` in place of that one.

    The first `batch_dims` axes of x and of `indices` match up: each example has its own indices.

    >>> tf.gather([10, 20, 30], [2, 0, 2])
    Tensor([30., 10., 30.], dtype=float32)
    >>> tf.gather([[1, 2], [3, 4]], [1, 0], axis=1, batch_dims=1)
    Tensor([2., 3.], dtype=float32)
    """
    t, picks = as_tensor(x, "x", "gather"), as_indices(indices, "indices", "gather")
    axis = as_axis(axis, t.rank, "gather")
    shared = as_int(batch_dims, "batch_dims", "gather", minimum=-picks.rank)
    shared += picks.rank if shared < 0 else 0
    if shared == 0:
        return take(t, picks, axis=axis)
    batch = t.shape[:shared]
    if shared > axis or picks.shape[:shared] != batch:
        must = f"count leading axes before axis {axis} that {t.shape} and {picks.shape} share"
        raise bad_argument("gather", "batch_dims", must, batch_dims)
    examples, length = math.prod(batch), t.shape[axis]
    between, after = t.shape[shared:axis], t.shape[axis + 1 :]
    stacked = t.reshape([examples, math.prod(between), length, math.prod(after)])
    joined = move_axis(stacked, 0, 1).reshape(
        [math.prod(between), examples * length, math.prod(after)]
    )
    own_picks = picks.reshape([examples, math.prod(picks.shape[shared:])])
    picked = take(joined, _end_to_end(own_picks, length, "gather"), axis=1)
    return move_axis(picked, 1, 0).reshape(batch + between + picks.shape[shared:] + after)


def gather_nd(x: TensorLike, indices: TensorLike) -> Tensor:
    """Pick elements or slices by their coordinates, which lie along the last axis of `indices`.

    >>> tf.gather_nd([[1, 2], [3, 4]], [[1, 0], [0, 1]])
    Tensor([3., 2.], dtype=float32)
    >>> tf.gather_nd([[1, 2], [3, 4]], [[1]])
    Tensor([[3., 4.]], dtype=float32)
    """
    t, points = as_tensor(x, "x", "gather_nd"), as_indices(indices, "indices", "gather_nd")
    positions, count, slice_shape = locate(points, t.shape, "gather_nd")
    with allocating(positions.shape + slice_shape, "gather_nd"):
        return take(t.reshape([count, *slice_shape]), positions, axis=0)
