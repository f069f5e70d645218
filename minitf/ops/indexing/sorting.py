"""Sorting finds an order, which has no derivative, and then takes the values in it, which has."""

from __future__ import annotations

import math

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core import layout
from minitf.core.arguments import as_axis
from minitf.core.convert import TensorLike, as_indices, as_tensor, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.indexing.gathering import check_indices, flat_index, take

__all__ = ["argsort", "sort", "take_along_axis"]


def _run_argsort(x: Tensor, axis: int) -> Tensor:
    return from_array(np.argsort(as_array(x), axis, kind="stable").astype(np.int32))


_argsort = Primitive("argsort", _run_argsort)
batches(_argsort)(batch_along_axes)


def argsort(x: TensorLike, axis: int | None = -1) -> Tensor:
    """The indices that would `sort` x. Equal elements stay in the order they had.

    >>> tf.argsort([30, 10, 30, 20])
    Tensor([1, 3, 0, 2], dtype=int32)
    """
    t, axis = _along(x, axis, "argsort")
    return _argsort(t, axis=axis)


def sort(x: TensorLike, axis: int | None = -1) -> Tensor:
    """The values in ascending order along an axis, with NaN last. With None, x is flattened first.

    `x.sort()` returns them too, since a tensor cannot change.

    >>> tf.sort([[3, 1, 2], [0, 5, 4]])
    Tensor([[1., 2., 3.],
            [0., 4., 5.]], dtype=float32)
    """
    t, axis = _along(x, axis, "sort")
    return _take_along(t, _argsort(t, axis=axis), axis, "sort")


def take_along_axis(x: TensorLike, indices: TensorLike, axis: int | None = -1) -> Tensor:
    """Pick from each row along an axis by that row's own indices. Negative ones count from the end.

    `indices` has as many axes as x, and the two broadcast along the others.

    >>> tf.take_along_axis([[1, 2, 3], [4, 5, 6]], [[2], [0]], axis=1)
    Tensor([[3.],
            [4.]], dtype=float32)
    """
    op = "take_along_axis"
    (t, axis), picks = _along(x, axis, op), as_indices(indices, "indices", op)
    if picks.rank != t.rank:
        raise bad_argument(op, "indices", f"have rank {t.rank}, as x has", describe(picks))
    length = t.shape[axis]
    sizes = enumerate(zip(t.shape, picks.shape))
    if any(a != b and 1 not in (a, b) for other, (a, b) in sizes if other != axis):
        must = f"broadcast against shape {t.shape} on every axis but {axis}"
        raise bad_argument(op, "indices", must, f"shape {picks.shape}")
    check_indices(picks, length, op, low=-length)
    return _take_along(t, picks % length if picks.size else picks, axis, op)


def _along(x: TensorLike, axis: int | None, op: str) -> tuple[Tensor, int]:
    t = as_tensor(x, "x", op)
    return (t.flatten(), 0) if axis is None else (t, as_axis(axis, t.rank, op))


def _take_along(x: Tensor, indices: Tensor, axis: int, op: str) -> Tensor:
    """One gather from all of x, at the position that each index has within its own row."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    coordinates, sizes = [indices], [x.shape[axis]]
    with allocating(layout.broadcast_shapes(op, (*before, 1, *after), indices.shape), op):
        if before:
            coordinates.insert(0, _numbered(before + (1,) * (1 + len(after))))
            sizes.insert(0, math.prod(before))
        if after:
            coordinates.append(_numbered(after))
            sizes.append(math.prod(after))
        return take(x.flatten() if x.rank > 1 else x, flat_index(coordinates, sizes, op), axis=0)


def _numbered(shape: tuple[int, ...]) -> Tensor:
    return from_array(np.arange(math.prod(shape), dtype=np.int32).reshape(shape))
