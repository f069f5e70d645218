"""Ops that rest on order: the largest values, the distinct ones, and places in a sorted row.

Each finds indices, which have no derivative. Values are then gathered by them, and so have one.
NaN counts as larger than any number, and as equal to itself.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from minitf import backends
from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_axis, as_choice, as_flag, as_int
from minitf.core.convert import TensorLike, as_numeric, as_real, as_tensor, from_array
from minitf.core.errors import bad_argument
from minitf.core.primitive import Primitive
from minitf.core.recorders import announce_check
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.checks import with_an_axis
from minitf.ops.indexing.bisection import insertion_points, precedes
from minitf.ops.indexing.gathering import gather, take

__all__ = ["in_top_k", "lower_bound", "searchsorted", "topk", "unique", "upper_bound"]


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


class Unique(NamedTuple):
    values: Tensor
    indices: Tensor


def _run_top_indices(x: Tensor, k: int) -> Tensor:
    values, shape = as_array(x), (*x.shape[:-1], k)
    if 0 in shape:
        return from_array(np.zeros(shape, np.int32))
    if backends.is_compiled() and x.dtype != "int64":
        return from_storage(backends.compiled.top_indices(x, k), shape)
    # Finding the k-th largest takes linear time, and then only k values are left to sort.
    cutoff = np.partition(values, -k)[..., -k, None]
    above = precedes(cutoff, values)
    tied = ~above & ~precedes(values, cutoff)
    room = k - above.sum(-1, keepdims=True)
    chosen = np.flatnonzero(above | (tied & (tied.cumsum(-1, np.int32) <= room))) % x.shape[-1]
    # A stable ascending sort, between two reversals, descends and keeps ties in their order.
    backwards = chosen.reshape(shape)[..., ::-1]
    order = np.argsort(np.take_along_axis(values, backwards, -1), kind="stable")[..., ::-1]
    return from_array(np.take_along_axis(backwards, order, -1).astype(np.int32))


_top_indices = Primitive("top_indices", _run_top_indices)
batches(_top_indices)(batch_along_axes)


def _largest(x: Tensor, k: int, name: str, op: str) -> Tensor:
    x = with_an_axis(x, name, op)
    k = as_int(k, "k", op, minimum=0)
    if k > x.shape[-1]:
        raise bad_argument(op, "k", f"be at most {x.shape[-1]}, the size of the last axis", k)
    return _top_indices(x, k=k)


def topk(x: TensorLike, k: int = 1, sorted: bool = True) -> TopK:
    """The k largest values along the last axis, and their indices. Of ties, the first comes first.

    `sorted=False` allows any order, and descending order is what it gets.

    >>> tf.topk([1, 5, 3, 5], 3)
    TopK(values=Tensor([5., 5., 3.], dtype=float32), indices=Tensor([1, 3, 2], dtype=int32))
    """
    t = as_numeric(x, "x", "topk")
    as_flag(sorted, "sorted", "topk")
    indices = _largest(as_real(t, "x", "topk"), k, "x", "topk")
    return TopK(gather(t, indices, axis=-1, batch_dims=t.rank - 1), indices)


def as_classes(value: TensorLike, name: str, op: str) -> Tensor:
    """Class numbers as int32. Labels are often kept as floats, so whole floats will do."""
    given = as_real(value, name, op, "float64")
    if given.dtype != "int32":
        values = as_array(given)
        spoiled = values[(values != np.trunc(values)) | (values >= 2**31) | (values < -(2**31))]
        if spoiled.size:
            raise bad_argument(op, name, "hold whole class numbers", spoiled[0].item())
        announce_check(given, range(-(2**31), 2**31))
    return given.cast("int32")


def in_top_k(predictions: TensorLike, targets: TensorLike, k: int = 1) -> Tensor:
    """Whether each target class is among the k that `topk` picks from its row of predictions.

    >>> tf.in_top_k([[0.1, 0.6, 0.3], [0.5, 0.1, 0.4]], [2, 1], k=2)
    Tensor([ True, False], dtype=bool)
    """
    op = "in_top_k"
    scores, classes = as_real(predictions, "predictions", op), as_classes(targets, "targets", op)
    if classes.shape != scores.shape[:-1]:
        must = f"have shape {scores.shape[:-1]}, a class for each row of predictions"
        raise bad_argument(op, "targets", must, f"shape {classes.shape}")
    return (_largest(scores, k, "predictions", op) == classes.expand_dims(-1)).any(-1)


def equality_codes(values: Array) -> Array:
    """An integer for each element, the same for those that are equal."""
    return np.unique(values.reshape(-1), return_inverse=True)[1].reshape(values.shape)


def sorted_groups(x: Tensor, axis: int) -> tuple[Array, Array]:
    """Equal slices in groups, in sorted order: each group's first slice, and each slice's group."""
    slices = np.moveaxis(x.numpy(), axis, 0)
    rows = equality_codes(slices).reshape(len(slices), math.prod(slices.shape[1:]))
    by_row = None if rows.shape[1] == 1 else 0  # single numbers sort much faster than rows
    _, firsts, groups = np.unique(rows, return_index=True, return_inverse=True, axis=by_row)
    return firsts, groups.reshape(-1)


def unique(x: TensorLike, axis: int = 0) -> Unique:
    """The distinct slices along an axis, in order of appearance, and which one each slice of x is.

    >>> tf.unique([7, 3, 7, 1])
    Unique(values=Tensor([7., 3., 1.], dtype=float32), indices=Tensor([0, 1, 0, 2], dtype=int32))
    """
    t = as_tensor(x, "x", "unique")
    axis = as_axis(axis, t.rank, "unique")
    firsts, groups = sorted_groups(t, axis)
    order = np.argsort(firsts)  # to renumber the groups by where each first appears
    indices = np.argsort(order)[groups]
    values = take(t, from_array(firsts[order].astype(np.int32)), axis=axis)
    return Unique(values, from_array(indices.astype(np.int32)))


def searchsorted(sorted_sequence: TensorLike, values: TensorLike, side: str = "left") -> Tensor:
    """Where each value would go in an ascending row: to the "left" of its equals, or the "right".

    Each row of the sequence has its own row of values. A single row serves any number of them.
    As in TensorFlow.js, the result is always a matrix, with leading axes merged into its rows.

    >>> tf.searchsorted([[1, 3, 3, 7]], [[3, 9]], "right")
    Tensor([[3, 4]], dtype=int32)
    """
    side = as_choice(side, ("left", "right"), "side", "searchsorted")
    return insertion_points(sorted_sequence, values, side, "searchsorted")


def lower_bound(sorted_sequence: TensorLike, values: TensorLike) -> Tensor:
    """`searchsorted` on the left: how many elements are below each value.

    >>> tf.lower_bound([[1, 3, 3, 7]], [[3]])
    Tensor([[1]], dtype=int32)
    """
    return insertion_points(sorted_sequence, values, "left", "lower_bound")


def upper_bound(sorted_sequence: TensorLike, values: TensorLike) -> Tensor:
    """`searchsorted` on the right: how many elements are at or below each value.

    >>> tf.upper_bound([[1, 3, 3, 7]], [[3]])
    Tensor([[3]], dtype=int32)
    """
    return insertion_points(sorted_sequence, values, "right", "upper_bound")
