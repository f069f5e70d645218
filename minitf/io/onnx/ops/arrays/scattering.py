"""Ops that give a copy of a tensor, with updates written at some places."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, TypeAlias

from minitf.core.arguments import as_axis
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.io.onnx.ops.arrays.gathering import element_positions, numbers_along, slice_positions
from minitf.ops.checks import require_shape
from minitf.ops.indexing.gathering import check_indices
from minitf.ops.indexing.scattering import scatter_nd, tensor_scatter_update
from minitf.ops.math.arithmetic import maximum, minimum, mul
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import ones
from minitf.ops.shape.shapes import move_axis

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min", "mean"]
Binary: TypeAlias = Callable[[Tensor, Tensor], Tensor]
_COMBINATIONS: dict[str, Binary] = {"mul": mul, "max": maximum, "min": minimum}


def _scattered(rows: Tensor, positions: Tensor, updates: Tensor, reduction: Reduction) -> Tensor:
    """Each position names one of the `rows`, and has an update of that row's shape."""
    require_shape(positions.shape + rows.shape[1:], updates, "updates", "scatter")
    positions, updates = positions.flatten(), updates.reshape((positions.size, *rows.shape[1:]))
    if reduction == "add":
        return rows + scatter_nd(positions, updates, rows.shape)
    if reduction == "mean":  # of the old value and its updates. Integers are rounded down
        wide = rows.dtype if rows.dtype in FLOATS else "int64"
        totals = rows.cast(wide) + scatter_nd(positions, updates.cast(wide), rows.shape)
        return totals.div(1 + scatter_nd(positions, ones(updates.shape, wide), rows.shape))
    if reduction != "none":
        combine = _COMBINATIONS[reduction]
        positions, updates = _accumulated(positions, updates, combine)
        updates = combine(rows.gather(positions), updates).cast(rows.dtype)
    return tensor_scatter_update(rows, positions, updates)  # where the last one wins


def _accumulated(positions: Tensor, updates: Tensor, combine: Binary) -> tuple[Tensor, Tensor]:
    """Both sorted by position, with each update combined with those before it at that position.

    Every round doubles how far back an update reaches, so there are log n of them.
    """
    order, reach = positions.argsort(), 1
    positions, updates = positions.gather(order), updates.gather(order)
    column = positions.reshape(numbers_along(updates.shape, 0).shape)
    while reach < len(positions):
        earlier, later = updates[:-reach], updates[reach:]
        merged = where(column[:-reach] == column[reach:], combine(earlier, later), later)
        updates, reach = updates[:reach].concat(merged.cast(updates.dtype)), 2 * reach
    return positions, updates


def _scatter_elements(
    x: Tensor, indices: Tensor, updates: Tensor, *, axis: int = 0, reduction: Reduction = "none"
) -> Tensor:
    positions = element_positions(x.shape, indices, axis, "ScatterElements")
    return _scattered(x.flatten(), positions, updates, reduction).reshape(x.shape)


def _scatter_nd(
    x: Tensor, indices: Tensor, updates: Tensor, *, reduction: Reduction = "none"
) -> Tensor:
    positions, as_slices = slice_positions(x.shape, indices, 0, "ScatterND")
    return _scattered(x.reshape(as_slices), positions, updates, reduction).reshape(x.shape)


def _tensor_scatter(
    cache: Tensor,
    update: Tensor,
    starts: Tensor | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Tensor:
    """Write along an axis, from a start that each example of the batch has for itself."""
    axis = as_axis(axis, cache.rank, "TensorScatter")
    if not axis or update.rank != cache.rank or update.shape[axis] > cache.shape[axis]:
        raise ValueError(f"the shape {update.shape} does not fit in {cache.shape} on axis {axis}")
    cache, update = move_axis(cache, axis, 1), move_axis(update, axis, 1)
    batch, length = cache.shape[:2]
    times = numbers_along(update.shape[:2], 1)
    if starts is not None:
        require_shape((batch,), starts, "write_indices", "TensorScatter")
        times = times + starts.expand_dims(1)
    times = times % max(length, 1) if mode == "circular" else times
    check_indices(times, length, "TensorScatter", "write_indices")
    positions = numbers_along(cache.shape[:2], 0) * length + times
    written = _scattered(
        cache.reshape((batch * length, *cache.shape[2:])), positions, update, "none"
    )
    return move_axis(written.reshape(cache.shape), 1, axis)


OPS = {
    "Scatter": Op(_scatter_elements),
    "ScatterElements": Op(_scatter_elements, wraps=True),
    "ScatterND": Op(_scatter_nd, wraps=True),
    "TensorScatter": Op(_tensor_scatter),
}
