"""Several results from one decomposition, as parts of one vector for each matrix.

A tape follows one output of each primitive, and this way one rule gets every part's gradient.
The vector ends in a spare zero for each part. Nothing moves those, so their gradient is free to
carry a message: whether that part was used at all, which a gradient of zero would not tell.
"""

from __future__ import annotations

import math

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import from_array
from minitf.core.primitive import Kind, Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.shape.joining import concat
from minitf.ops.shape.slicing import embed, ranges_along


def joined(batch: Shape, *parts: Array) -> Array:
    """The vector, for a forward function to return."""
    flat = [x.reshape(*batch, math.prod(x.shape[len(batch) :])) for x in parts]
    return np.concatenate([*flat, np.zeros((*batch, len(parts)), flat[0].dtype)], -1)


def _place(sizes: Shape, index: int) -> range:
    return range(sum(sizes[:index]), sum(sizes[: index + 1]))


def _run_part(whole: Tensor, sizes: Shape, index: int) -> Tensor:
    place = _place(sizes, index)
    return from_array(as_array(whole)[..., place.start : place.stop].copy())


def _part_rule(dy: Tensor, y: Tensor, whole: Tensor, sizes: Shape, index: int) -> Tensor:
    shape = (*dy.shape[:-1], sum(sizes))
    ranges = ranges_along(shape, dy.rank - 1, _place(sizes, index))
    message = from_array(np.eye(len(sizes), dtype=dy.dtype)[index])
    message = message.broadcast_to((*dy.shape[:-1], len(sizes)))
    return concat([embed(dy, ranges=ranges, shape=shape), message], -1)


_part = Primitive("part", _run_part, _part_rule, kind=Kind.LINEAR)
batches(_part)(batch_along_axes)


def parts_of(whole: Tensor, *shapes: Shape) -> list[Tensor]:
    """The parts of the vector, or of its gradient, given their shapes for one matrix."""
    sizes = tuple(map(math.prod, shapes))
    return [
        _part(whole, sizes=sizes, index=index).reshape(whole.shape[:-1] + shape)
        for index, shape in enumerate(shapes)
    ]


def were_used(gradient: Tensor, count: int) -> list[Tensor]:
    """Whether each part was used, as bools of shape [..., 1, 1]. In forward mode, all False."""
    return (gradient[..., None, -count:] != 0).split(count, -1)
