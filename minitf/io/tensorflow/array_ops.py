"""Ops that move elements about: slicing, joining, and changes of shape or type."""

from __future__ import annotations

import math
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.graph.graph import PartialShape, fits
from minitf.io.tensorflow import number_types
from minitf.io.tensorflow.attributes import (
    FLAG,
    FLOAT,
    INT,
    INTS,
    SHAPE,
    TYPE,
    at_least,
    choice,
)
from minitf.io.tensorflow.op import Op, Settings, or_more
from minitf.ops.indexing import gathering, scattering, strided_slice
from minitf.ops.math import comparison
from minitf.ops.shape import blocks, creation, joining, padding, shapes, slicing

_ZERO = INT.otherwise(0)
_MASK = at_least(0).otherwise(0)


def _exactly(count: int, parts: list[Tensor]) -> list[Tensor]:
    if len(parts) != count:
        raise ValueError(f"the node declares {count} outputs, but its input gives {len(parts)}")
    return parts


SLICING = {
    "Concat": Op(lambda axis, *xs: joining.concat(xs, axis.item()), or_more(2)),
    "ConcatV2": Op(lambda *xs: joining.concat(xs[:-1], xs[-1].item()), or_more(2)),
    "Gather": Op(gathering.gather, 2),
    "GatherNd": Op(gathering.gather_nd, 2),
    "GatherV2": Op(
        lambda x, indices, axis, batch_dims: gathering.gather(x, indices, axis.item(), batch_dims),
        3,
        batch_dims=_ZERO,
    ),
    "Pack": Op(lambda *xs, axis: joining.stack(xs, axis), or_more(1), axis=_ZERO),
    "Reverse": Op(lambda x, flags: slicing.reverse(x, flags.data().nonzero()[0].tolist()), 2),
    "ReverseV2": Op(lambda x, axes: slicing.reverse(x, axes.data().tolist()), 2),
    "ScatterNd": Op(scattering.scatter_nd, 3, without=["DT_STRING"]),
    "Slice": Op(lambda x, begin, size: slicing.slice(x, begin.array(), size.array()), 3),
    "Split": Op(
        lambda axis, x, num_split: slicing.split(x, num_split, axis.item()),
        2,
        outputs=lambda settings, _: settings["num_split"],
        num_split=at_least(1),
    ),
    "SplitV": Op(
        lambda x, sizes, axis, num_split: _exactly(
            num_split, slicing.split(x, sizes.data().tolist(), axis.item())
        ),
        3,
        outputs=lambda settings, _: settings["num_split"],
        num_split=at_least(1),
    ),
    "StridedSlice": Op(
        strided_slice.strided_slice,
        4,
        begin_mask=_MASK,
        end_mask=_MASK,
        ellipsis_mask=_MASK,
        new_axis_mask=_MASK,
        shrink_axis_mask=_MASK,
    ),
    "TensorScatterUpdate": Op(scattering.tensor_scatter_update, 3),
    "Tile": Op(lambda x, reps: shapes.tile(x, reps.array()), 2),
    "Unpack": Op(
        lambda x, axis, num: _exactly(num, slicing.unstack(x, axis)),
        outputs=lambda settings, _: settings["num"],
        axis=_ZERO,
        num=at_least(0),
    ),
}


def _prepare_cast(settings: Settings, input_count: int) -> Settings:
    source, target = settings["SrcT"], settings["DstT"]
    if settings["Truncate"] and (target in number_types.SHORT_FLOATS or source == "DT_DOUBLE"):
        raise ValueError("attribute 'Truncate' is not supported on the way to a shorter float")
    return {"type": target}


def _reshape(x: Tensor, shape: Tensor) -> Tensor:
    sizes = shape.data().tolist()
    if 0 in sizes and -1 in sizes:  # any size would do, so infer it with the zeros left out
        missing = math.prod(filter(None, x.shape)) // math.prod(n for n in sizes if n > 0)
        sizes[sizes.index(-1)] = missing
    return shapes.reshape(x, sizes)


def _ensure_shape(x: Tensor, *given: Tensor, shape: PartialShape) -> Tensor:
    for sizes in given:  # TensorFlow.js takes the shape as an input
        shape = tuple(None if size < 0 else size for size in sizes.data().tolist())
    if not fits(x.shape, shape):
        raise ValueError(f"expected shape {shape}, but got {x.shape}")
    return x


def _pad_with(x: Tensor, paddings: Tensor, value: Tensor) -> Tensor:
    """By selection, since the value is a tensor, and may have a gradient."""
    inside = padding.pad(creation.ones(x.shape, "bool"), paddings.array())
    return comparison.where(inside, padding.pad(x, paddings.array()), value)


def _squeeze(x: Tensor, squeeze_dims: Any, axis: Any) -> Tensor:
    return shapes.squeeze(x, squeeze_dims or axis or None)  # with no axes listed, every 1 goes


def _space_to_depth(x: Tensor, block_size: int, data_format: str) -> Tensor:
    images = x.transpose([0, 2, 3, 1]) if data_format == "NCHW" else x
    batch, height, width, depth = images.shape
    rows, columns = height // block_size, width // block_size
    cut = images.reshape([batch, rows, block_size, columns, block_size, depth])
    y = cut.transpose([0, 1, 3, 2, 4, 5]).reshape([batch, rows, columns, block_size**2 * depth])
    return y.transpose([0, 3, 1, 2]) if data_format == "NCHW" else y


TRANSFORMATIONS = {
    "BatchToSpaceND": Op(
        lambda x, block, crops: blocks.batch_to_space_nd(x, block, crops.array()), 3
    ),
    "BroadcastArgs": Op(shapes.broadcast_args, 2),
    "BroadcastTo": Op(shapes.broadcast_to, 2),
    "Cast": Op(
        number_types.cast,
        prepare=_prepare_cast,
        SrcT=TYPE.otherwise(None),
        DstT=TYPE,
        Truncate=FLAG,
    ),
    "DepthToSpace": Op(
        blocks.depth_to_space, block_size=at_least(1), data_format=choice("NHWC", "NCHW")
    ),
    "EnsureShape": Op(_ensure_shape, range(1, 3), shape=SHAPE),
    "ExpandDims": Op(lambda x, axis: shapes.expand_dims(x, axis.item()), 2),
    "MirrorPad": Op(
        lambda x, paddings, mode: padding.mirror_pad(x, paddings.array(), mode),
        2,
        mode=choice("reflect", "symmetric", required=True),
    ),
    "Pad": Op(
        lambda x, paddings, constant_value: padding.pad(x, paddings.array(), constant_value),
        2,
        constant_value=FLOAT.otherwise(0),
    ),
    "PadV2": Op(_pad_with, 3),
    "Reshape": Op(_reshape, 2),
    "SpaceToBatchND": Op(
        lambda x, block, pads: blocks.space_to_batch_nd(x, block, pads.array()), 3
    ),
    "SpaceToDepth": Op(_space_to_depth, block_size=at_least(1), data_format=choice("NHWC", "NCHW")),
    "Squeeze": Op(_squeeze, squeeze_dims=INTS.otherwise(()), axis=INTS.otherwise(())),
}
