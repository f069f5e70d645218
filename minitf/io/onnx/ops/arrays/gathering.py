"""Ops that pick elements: by their indices, or by their values."""

from __future__ import annotations

import math

import numpy as np

from minitf.core.arguments import as_axis
from minitf.core.convert import as_integers, from_array
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op
from minitf.io.onnx.ops.arrays.settings import Flag
from minitf.ops.checks import of_rank
from minitf.ops.indexing.gathering import check_indices, flat_index
from minitf.ops.indexing.masking import argwhere
from minitf.ops.indexing.searching import sorted_groups
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros


def _from_the_front(indices: Tensor, size: int, op: str) -> Tensor:
    """Checked indices. Negative ones count from the end."""
    if size >= 2**31:
        raise ValueError(f"int32 indices cannot address an axis of {size}")
    check_indices(as_integers(indices, "indices", op), size, op, low=-size)
    return indices.cast("int32") % from_array(np.array(size, np.int32))


def numbers_along(shape: Ints, axis: int) -> Tensor:
    """0, 1, ... along one axis of a shape, ready to broadcast against it."""
    numbers = np.arange(shape[axis], dtype=np.int32)
    return from_array(numbers.reshape((shape[axis],) + (1,) * (len(shape) - axis - 1)))


def element_positions(shape: Ints, indices: Tensor, axis: int, op: str) -> Tensor:
    """Row-major positions. An index replaces one coordinate of the place where it stands."""
    axis = as_axis(axis, of_rank(len(shape), indices, "indices", op).rank, op)
    coordinates = [numbers_along(indices.shape, each) for each in range(len(shape))]
    coordinates[axis] = _from_the_front(indices, shape[axis], op)
    return flat_index(coordinates, shape, op)


def slice_positions(shape: Ints, points: Tensor, shared: int, op: str) -> tuple[Tensor, Ints]:
    """Where `points` are among the slices of a shape, and that shape as one row of slices.

    Their coordinates lie along their last axis, and start after the `shared` axes of a batch.
    """
    if not 0 <= shared < points.rank or (depth := shared + points.shape[-1]) > len(shape):
        raise ValueError(f"indices of shape {points.shape} name no slices of the shape {shape}")
    if any(size not in (1, count) for size, count in zip(shape[:shared], points.shape)):
        raise ValueError(f"the shapes {shape} and {points.shape} do not share {shared} axes")
    places, sizes = points.shape[:-1], shape[:depth]
    coordinates = [numbers_along(places, axis) % max(shape[axis], 1) for axis in range(shared)]
    coordinates += [_from_the_front(*each, op) for each in zip(points.unstack(-1), sizes[shared:])]
    positions = flat_index(coordinates, sizes, op) if sizes else zeros((), "int32")
    return positions.broadcast_to(places), (math.prod(sizes), *shape[depth:])


def _gather(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    size = x.shape[as_axis(axis, x.rank, "Gather")]
    return x.gather(_from_the_front(indices, size, "Gather"), axis)


def _gather_elements(x: Tensor, indices: Tensor, *, axis: int = 0) -> Tensor:
    return x.flatten().gather(element_positions(x.shape, indices, axis, "GatherElements"))


def _gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int = 0) -> Tensor:
    positions, as_slices = slice_positions(x.shape, indices, batch_dims, "GatherND")
    return x.reshape(as_slices).gather(positions)


def _reverse_sequence(
    x: Tensor, lengths: Tensor, *, batch_axis: Flag = 1, time_axis: Flag = 0
) -> Tensor:
    if batch_axis == time_axis or x.rank < 2 or lengths.shape != (x.shape[batch_axis],):
        raise ValueError(f"{lengths.shape} lengths do not suit axis {batch_axis} of {x.shape}")
    check_indices(lengths, x.shape[time_axis] + 1, "ReverseSequence", "sequence_lens")
    times = numbers_along(x.shape, time_axis)
    ends = lengths.reshape(numbers_along(x.shape, batch_axis).shape)
    sources = where(times < ends, ends - 1 - times, times)
    return x.take_along_axis(sources, time_axis)


def _compress(x: Tensor, condition: Tensor, *, axis: int | None = None) -> Tensor:
    """The condition may be shorter than the axis."""
    chosen = argwhere(of_rank(1, condition, "condition", "Compress")).flatten()
    return x.flatten().gather(chosen) if axis is None else x.gather(chosen, axis)


def _non_zero(x: Tensor) -> Tensor:
    return argwhere(x != x.zeros_like()).T


def _unique(x: Tensor, *, axis: int | None = None, sorted: Flag = 1) -> list[Tensor]:
    """The distinct slices, where each first is, which one each slice of x is, and their counts."""
    x, axis = (x.flatten(), 0) if axis is None else (x, as_axis(axis, x.rank, "Unique"))
    firsts, groups = sorted_groups(x, axis)
    order = np.arange(len(firsts)) if sorted else np.argsort(firsts)
    found = (firsts[order], np.argsort(order)[groups], np.bincount(groups)[order])
    numbers = [from_array(each.astype(np.int64)) for each in found]
    return [x.gather(numbers[0], axis), *numbers]


OPS = {
    "Compress": Op(_compress, may_compile=False),
    "Gather": Op(_gather),
    "GatherElements": Op(_gather_elements),
    "GatherND": Op(_gather_nd),
    "NonZero": Op(_non_zero, ["int64"], may_compile=False),
    "ReverseSequence": Op(_reverse_sequence),
    "Unique": Op(_unique, [0, "int64"], outputs=4, may_compile=False),
}
