"""Ops that read a shape, or arrange the same elements in another."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from minitf.core import layout
from minitf.core.arguments import as_axes, as_shape
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op
from minitf.io.onnx.ops.arrays.settings import Flag, integers
from minitf.ops.checks import of_rank
from minitf.ops.shape.shapes import reshape, transpose


def _shape(x: Tensor, *, start: int = 0, end: int | None = None) -> Tensor:
    return from_array(np.array(x.shape[start:end], np.int64))


def _reshape(x: Tensor, shape: Tensor, *, allowzero: Flag = 0) -> Tensor:
    """Unless `allowzero`, a 0 stands for the size that x has there."""
    sizes = integers(shape)
    if 0 in sizes and not allowzero:
        if 0 in sizes[x.rank :]:
            raise ValueError(f"the shape {sizes} copies a size that {x.shape} does not have")
        sizes = tuple(size or x.shape[axis] for axis, size in enumerate(sizes))
    return reshape(x, sizes)


def _flatten(x: Tensor, *, axis: int = 1) -> Tensor:
    if not -x.rank <= axis <= x.rank:
        raise ValueError(f"the shape {x.shape} cannot be cut at axis {axis}")
    return reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


def _squeeze(x: Tensor, given: Tensor | None = None, *, axes: Ints = ()) -> Tensor:
    return x.squeeze(integers(given, axes))


def _unsqueeze(x: Tensor, given: Tensor | None = None, *, axes: Ints = ()) -> Tensor:
    axes, shape = integers(given, axes), list(x.shape)
    for axis in as_axes(axes, x.rank + len(axes), "Unsqueeze", "axes"):
        shape.insert(axis, 1)
    return reshape(x, shape)


def _transpose(x: Tensor, *, perm: Ints | None = None) -> Tensor:
    return transpose(x, perm)


def _expand(x: Tensor, shape: Tensor) -> Tensor:
    """The shape is broadcast too, so a 1 in it keeps the size that x has."""
    sizes = as_shape(integers(shape), "Expand")
    return x.broadcast_to(layout.broadcast_shapes("Expand", x.shape, sizes))


# A mode is the order in which the channels hold Depth, and a block's Column and Row.
def _depth_to_space(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    batch, channels, height, width = of_rank(4, x, "input", "DepthToSpace").shape
    if blocksize < 1 or channels % blocksize**2:
        raise ValueError(f"{channels} channels cannot fill blocks of {blocksize} by {blocksize}")
    depth, block = channels // blocksize**2, (blocksize, blocksize)
    if mode == "DCR":
        cut = x.reshape((batch, *block, depth, height, width)).transpose((0, 3, 4, 1, 5, 2))
    else:
        cut = x.reshape((batch, depth, *block, height, width)).transpose((0, 1, 4, 2, 5, 3))
    return cut.reshape((batch, depth, height * blocksize, width * blocksize))


def _space_to_depth(x: Tensor, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Tensor:
    batch, depth, height, width = of_rank(4, x, "input", "SpaceToDepth").shape
    if blocksize < 1 or height % blocksize or width % blocksize:
        raise ValueError(f"{height} by {width} pixels cannot be cut into blocks of {blocksize}")
    rows, columns = height // blocksize, width // blocksize
    cut = x.reshape((batch, depth, rows, blocksize, columns, blocksize))
    moved = cut.transpose((0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return moved.reshape((batch, depth * blocksize**2, rows, columns))


OPS = {
    "DepthToSpace": Op(_depth_to_space),
    "Expand": Op(_expand),
    "Flatten": Op(_flatten),
    "Reshape": Op(_reshape),
    "Shape": Op(_shape, ["int64"]),
    "Size": Op(lambda x: from_array(np.array(x.size, np.int64)), ["int64"]),
    "SpaceToDepth": Op(_space_to_depth),
    "Squeeze": Op(_squeeze),
    "Tile": Op(lambda x, repeats: x.tile(integers(repeats))),
    "Transpose": Op(_transpose),
    "Unsqueeze": Op(_unsqueeze),
}
