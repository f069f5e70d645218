"""Reading an image at positions that are tensors, so that gradients reach those too.

Along each axis a position becomes a few taps, each a pixel and a weight. A corner is one tap from
each axis, and the value read is the weighted sum of the corners.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import numpy as np

from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op
from minitf.io.onnx.ops.windows.convolution import biased, check_channels, filter_size
from minitf.io.onnx.ops.windows.sliding import (
    MAX_AXES,
    Flag,
    channels_first,
    channels_last,
    check_window,
    making,
    sizes_in,
    sliding,
)
from minitf.ops.indexing.gathering import flat_index, take
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import ones

Taps: TypeAlias = list[tuple[Tensor, Tensor]]

_CUBIC_A = -0.75
_FAR = 2**30  # outside any image, but within int32


def taps_at(position: Tensor, mode: str = "linear") -> Taps:
    """The pixels may be outside the image. A position of NaN gives weights of NaN."""
    position = position.clip_by_value(-_FAR, _FAR)
    known = where(position.is_nan(), 0, position)
    if mode == "nearest":
        return [(known.round().cast("int32"), ones([], position.dtype))]
    pixel = known.floor().cast("int32")
    t = position - pixel.cast(position.dtype)
    if mode == "linear":
        return [(pixel, 1 - t), (pixel + 1, t)]
    weights = [_far(1 + t), _near(t), _near(1 - t), _far(2 - t)]
    return [(pixel + step, weight) for step, weight in enumerate(weights, -1)]


def _near(d: Tensor) -> Tensor:
    """Keys's cubic (1981), at a distance of up to 1. `_far` goes on from there to 2."""
    return ((_CUBIC_A + 2) * d - (_CUBIC_A + 3)) * d * d + 1


def _far(d: Tensor) -> Tensor:
    return _CUBIC_A * (d - 1) * (d - 2) * (d - 2)


def padded(taps: Taps, length: int, padding: str, corners: int = 0) -> Taps:
    """The same taps, with every pixel inside the image."""
    if padding == "reflection":  # the mirrors are on the end pixels, or half a pixel beyond them
        period = max(2 * (length - corners), 1)
        taps = [(pixel % period, weight) for pixel, weight in taps]
        return [(i.minimum(period - 1 + corners - i), weight) for i, weight in taps]
    if padding == "zeros":
        taps = [(i, weight * ((i >= 0) & (i < length)).cast(weight.dtype)) for i, weight in taps]
    return [(pixel.clip_by_value(0, length - 1), weight) for pixel, weight in taps]


def corners_of(images: Tensor, which: Tensor, taps: Sequence[Taps], op: str) -> Iterator[Tensor]:
    """Each corner's colours in the images `which`, times its weight. The channels are last."""
    if 0 in images.shape[1:-1]:
        raise ValueError("its input has no pixels to read")
    pixels = images.reshape([math.prod(images.shape[:-1]), images.shape[-1]])
    for corner in itertools.product(*taps):
        places, weights = zip(*corner)
        colours = take(pixels, flat_index([which, *places], images.shape[:-1], op), axis=0)
        yield colours * functools.reduce(operator.mul, weights).cast(images.dtype).expand_dims(-1)


def _sample(images: Tensor, taps: Sequence[Taps], op: str) -> Tensor:
    """Each image is read at its own positions, which have the batch as their first axis."""
    first = taps[0][0][0]
    which = np.arange(len(images), dtype=np.int32).reshape((len(images),) + (1,) * (first.rank - 1))
    with making((*first.shape, images.shape[-1]), op):
        return functools.reduce(Tensor.add, corners_of(images, from_array(which), taps, op))


def _grid_sample(
    x: Tensor,
    grid: Tensor,
    *,
    align_corners: Flag = 0,
    mode: Literal["linear", "bilinear", "nearest", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Tensor:
    """The grid runs from -1 to 1 across the image, and lists the last axis first."""
    images, axes = channels_last(x if x.dtype in FLOATS else x.cast("float64")), x.rank - 2
    if axes > MAX_AXES or (grid.rank, grid.shape[:1], grid.shape[-1:]) != (
        x.rank,
        x.shape[:1],
        (axes,),
    ):
        raise ValueError(f"a grid of shape {grid.shape} cannot sample an input of shape {x.shape}")
    taps = []
    for length, along in zip(x.shape[2:], grid.unstack(-1)[::-1]):
        position = ((along + 1) * (length - align_corners) - (1 - align_corners)) / 2
        unbounded = taps_at(position, mode.removeprefix("bi"))
        taps.append(padded(unbounded, length, padding_mode, align_corners))
    return channels_first(_sample(images, taps, "GridSample"))


def _affine_grid(theta: Tensor, size: Tensor, *, align_corners: Flag = 0) -> Tensor:
    shape = sizes_in(size)
    lengths, axes = shape[2:], len(shape) - 2
    if axes not in (2, 3) or theta.shape != (shape[0], axes, axes + 1):
        raise ValueError(f"a 'theta' of shape {theta.shape} cannot make a grid for shape {shape}")
    with making((shape[0], *lengths, axes), "AffineGrid"):
        points = np.ones((*lengths, axes + 1), theta.dtype)  # (x, y, 1), or (x, y, z, 1)
        for axis, (pixels, length) in enumerate(zip(np.indices(lengths, sparse=True), lengths)):
            extent = max(length - align_corners, 1)
            points[..., axes - 1 - axis] = (2 * pixels + 1 - align_corners) / extent - 1
        grid = from_array(points.reshape(-1, axes + 1)) @ theta.mT
        return grid.reshape([shape[0], *lengths, axes])


def _deform_conv(
    x: Tensor,
    w: Tensor,
    offset: Tensor,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    """A convolution in which each tap of each window is moved by its own offset."""
    how = sliding(x.rank - 2, filter_size(w, kernel_shape), strides, dilations, pads)
    check_channels(x, w, group, w.shape[1] * group)
    window, (batch, channels), axes = how.over(x.shape[2:]), x.shape[:2], x.rank - 2
    size, count = math.prod(window.size), math.prod(window.output)
    if channels % offset_group:
        raise ValueError(f"'offset_group' must divide the {channels} channels")
    for name, given, numbers in (("offset", offset, axes), ("mask", mask, 1)):
        shape = (batch, offset_group * size * numbers, *window.output)
        if given is not None and given.shape != shape:
            raise ValueError(f"{name!r} must have shape {shape}, but has {given.shape}")
    # Channels that share their offsets count as an image of their own.
    images = x.reshape([batch * offset_group, channels // offset_group, *window.input])
    shifts = offset.reshape([len(images), size, axes, count]).unstack(2)
    steps = np.indices(window.size).reshape(axes, size, 1)
    starts = np.indices(window.output).reshape(axes, 1, count)
    taps = []
    for axis, (length, _, stride, dilation, before, _) in enumerate(zip(*window)):
        usual = (starts[axis] * stride - before + steps[axis] * dilation).astype(offset.dtype)
        taps.append(padded(taps_at(shifts[axis] + from_array(usual)), length, "zeros"))
    patches = _sample(channels_last(images), taps, "DeformConv")
    if mask is not None:
        patches = patches * mask.reshape([len(images), size, count, 1])
    depth = w.shape[1] * size
    columns = channels_first(patches).reshape([batch, group, depth, count])
    y = w.reshape([group, len(w) // group, depth]) @ columns
    return biased(channels_last(y.reshape([batch, len(w), *window.output])), bias)


OPS = {
    "AffineGrid": Op(_affine_grid),
    "DeformConv": Op(_deform_conv, check=check_window),
    "GridSample": Op(_grid_sample),
}
