"""Ops that resample images.

`tf.image` finds the position of each sample exactly. TensorFlow works it out in float32, so near
a boundary it may read the next pixel. These round each step as it does.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minitf.backends.interface import Array
from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, FLOAT, choice
from minitf.io.tensorflow.math_ops import truncate
from minitf.io.tensorflow.op import Op, Settings
from minitf.ops.allocation import allocating
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.image import resizing
from minitf.ops.image.pixels import as_size, blend, require_pixels
from minitf.ops.indexing.gathering import check_indices, take
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros


def _as_float(x: Tensor) -> Tensor:
    return x if x.dtype in FLOATS else x.cast("float32")


def _count(length: int) -> Tensor:
    return from_array(np.arange(length, dtype=np.float32))


def _result_shape(x: Tensor, size: Tensor, op: str, count: int | None = None) -> tuple[int, ...]:
    batch, _, _, channels = of_rank(4, x, "images", op).shape
    shape = (batch if count is None else count, *as_size(size, "size", op), channels)
    require_pixels(x, shape, "images", op)
    return shape


def _scaled(old: int, new: int, corners: bool, centres: bool) -> Array:
    """How far along the old axis each new pixel is."""
    shrink = corners and new > 1
    scale = np.float32(old - shrink) / np.float32(new - shrink)
    return (np.arange(new, dtype=np.float32) + np.float32(0.5 * centres)) * scale


def _nearest_along(x: Tensor, axis: int, new: int, corners: bool, centres: bool) -> Tensor:
    sources = _scaled(x.shape[axis], new, corners, centres).astype(np.float64) + 0.5 * corners
    return take(x, from_array(sources.astype(np.int32).clip(0, x.shape[axis] - 1)), axis=axis)


def _linear_along(x: Tensor, axis: int, new: int, corners: bool, centres: bool) -> Tensor:
    sources = _scaled(x.shape[axis], new, corners, centres) - np.float32(0.5 * centres)
    before, after = (
        side(sources).clip(0, x.shape[axis] - 1).astype(np.int32) for side in (np.floor, np.ceil)
    )
    return resizing.interpolate_along(x, axis, before, after, (sources % 1).astype(x.dtype))


def _prepare_resize(settings: Settings, input_count: int) -> Settings:
    if settings["align_corners"] and settings["half_pixel_centers"]:
        raise ValueError("attributes 'align_corners' and 'half_pixel_centers' exclude each other")
    return settings


def _resize(along: Callable[[Tensor, int, int, bool, bool], Tensor], gives: str) -> Op:
    def run(x: Tensor, size: Tensor, align_corners: bool, half_pixel_centers: bool) -> Tensor:
        shape = _result_shape(x, size, "resize")
        x = _as_float(x) if along is _linear_along else x
        with allocating(shape, "resize"):
            if 0 in shape:
                return zeros(shape, x.dtype)
            for axis in (2, 1) if shape != x.shape else ():
                x = along(x, axis, shape[axis], align_corners, half_pixel_centers)
        return x

    return Op(
        run, 2, gives=[gives], prepare=_prepare_resize, align_corners=FLAG, half_pixel_centers=FLAG
    )


def _round(position: Tensor) -> Tensor:
    """To the nearest whole number, and halves away from zero."""
    whole = truncate(position)
    return whole + truncate(2 * (position - whole))


def _reader(images: Tensor, which: Tensor, fill: Tensor | float) -> Callable[..., Tensor]:
    """A function from whole rows and columns, of the images `which`, to pixels or else `fill`."""
    count, height, width, channels = images.shape
    pixels = images.reshape([count * height * width, channels])

    def read(y: Tensor, x: Tensor) -> Tensor:
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        row, column = (where(inside, position, 0).cast("int32") for position in (y, x))
        found = take(pixels, (which.reshape([-1, 1, 1]) * height + row) * width + column, axis=0)
        return where(inside.expand_dims(-1), found, fill)

    return read


def _spread(start: Tensor, stop: Tensor, count: int, size: int) -> Tensor:
    """For each box, `count` positions from edge to edge. A single one goes in the middle."""
    if count == 1:
        return 0.5 * (start + stop) * (size - 1)
    return start * (size - 1) + _count(count) * ((stop - start) * (size - 1) / (count - 1))


def _crop_and_resize(
    images: Tensor,
    boxes: Tensor,
    which: Tensor,
    size: Tensor,
    method: str,
    extrapolation_value: float,
) -> Tensor:
    op = "crop_and_resize"
    shape = _result_shape(images, size, op, which.size)
    with allocating(shape, op):
        if 0 in shape:
            return zeros(shape, "float32")
        require_shape((which.size, 4), boxes, "boxes", op)
        count, height, width, _ = images.shape
        which = which.cast("int32")
        check_indices(which, count, op, "box_ind")
        y1, x1, y2, x2 = boxes.split(4, axis=1)
        y = _spread(y1, y2, shape[1], height).expand_dims(2)
        x = _spread(x1, x2, shape[2], width).expand_dims(1)
        read = _reader(_as_float(images), which, 0.0)
        if method == "nearest":
            crops = read(_round(y), _round(x))
        else:
            down, across = ((at - at.floor()).expand_dims(-1) for at in (y, x))
            upper, lower = (
                blend(read(row, x.floor()), read(row, x.ceil()), across)
                for row in (y.floor(), y.ceil())
            )
            crops = blend(upper, lower, down)
        outside = (y < 0) | (y > height - 1) | (x < 0) | (x > width - 1)
        return where(outside.expand_dims(-1), extrapolation_value, crops)


def _brought_inside(position: Tensor, size: int, mode: str) -> Tensor:
    if mode == "constant":
        return position
    if mode == "reflect":  # the mirrors are half a pixel beyond each end
        rest = position - 2 * size * truncate(position / (2 * size))
        before = where(rest < -size, rest + 2 * size, -rest - 1)
        position = where(position < 0, before, where(rest >= size, 2 * size - rest - 1, rest))
    elif mode == "wrap" and size > 1:  # TensorFlow counts turns of size - 1, and takes off size
        turns = truncate(position / (size - 1)) - (position < 0)
        position = where((position < 0) | (position > size - 1), position - size * turns, position)
    return position.clip_by_value(0, size - 1)


def _transform(
    images: Tensor, rows: Tensor, size: Tensor, *given: Tensor, interpolation: str, fill_mode: str
) -> Tensor:
    op = "transform"
    shape = _result_shape(images, size, op)
    require_shape((1 if rows.size == 8 else shape[0], 8), rows, "transforms", op)
    with allocating(shape, op):
        if 0 in shape:
            return zeros(shape, images.dtype)
        a0, a1, a2, b0, b1, b2, c0, c1 = rows.reshape([-1, 8, 1, 1]).unstack(1)
        y, x = _count(shape[1]).expand_dims(1), _count(shape[2])
        k = c0 * x + c1 * y + 1
        on_horizon = k == 0
        k = where(on_horizon, 1, k)  # an unused division by 0 would still spoil the gradient
        y, x = (
            _brought_inside((b0 * x + b1 * y + b2) / k, images.shape[1], fill_mode),
            _brought_inside((a0 * x + a1 * y + a2) / k, images.shape[2], fill_mode),
        )
        fill = given[0].cast(images.dtype) if given else zeros([], images.dtype)
        read = _reader(images, _count(shape[0]).cast("int32"), fill)
        if interpolation == "nearest":
            warped = read(_round(y), _round(x))
        else:
            warped = _weighted(y, lambda row: _weighted(x, lambda column: read(row, column)))
        return where(on_horizon.expand_dims(-1), fill, warped.cast(images.dtype))


def _weighted(position: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
    """What is read on either side of a position, each weighted by how near it is."""
    before, after = position.floor(), position.floor() + 1
    first, second = (after - position).expand_dims(-1), (position - before).expand_dims(-1)
    return first * _as_float(read(before)) + second * _as_float(read(after))


def _projective(inputs: int) -> Op:
    return Op(
        _transform,
        inputs,
        gives=["dtype"],
        interpolation=choice("nearest", "bilinear", required=True),
        fill_mode=choice("constant", "reflect", "wrap", "nearest"),
    )


IMAGES = {
    "CropAndResize": Op(
        _crop_and_resize,
        4,
        gives=["DT_FLOAT"],
        method=choice("bilinear", "nearest"),
        extrapolation_value=FLOAT.otherwise(0.0),
    ),
    "ImageProjectiveTransformV2": _projective(3),
    "ImageProjectiveTransformV3": _projective(4),
    "ResizeBilinear": _resize(_linear_along, gives="DT_FLOAT"),
    "ResizeNearestNeighbor": _resize(_nearest_along, gives="T"),
}
