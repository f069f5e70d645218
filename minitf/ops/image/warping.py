"""Warping images. Each pixel of the result works out where in the input it comes from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.core.arguments import as_choice, as_number
from minitf.core.convert import TensorLike, as_float, from_array
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.image.pixels import INTERPOLATIONS, as_batch, as_size, read_at, require_pixels
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros

__all__ = ["rotate_with_offset", "transform"]

FILL_MODES = ("constant", "reflect", "wrap", "nearest")
_OPAQUE = 255.0


def grid(height: int, width: int) -> tuple[Tensor, Tensor]:
    """The y and x of every pixel, as a column and a row that broadcast together."""
    y, x = np.arange(height, dtype=np.float64), np.arange(width, dtype=np.float64)
    return from_array(y.reshape(height, 1)), from_array(x)


def _extended(
    batch: Tensor, axis: int, position: Tensor, mode: str, fill: Tensor
) -> tuple[Tensor, Tensor]:
    """Restate a fill mode along one axis, as images and positions for which the edge repeats."""
    size = batch.shape[axis]
    first = batch[:, :1] if axis == 1 else batch[:, :, :1]
    if mode == "constant":  # a border one pixel wide
        border = fill.broadcast_to(first.shape)
        return border.concat([batch, border], axis), position + 1
    if mode == "wrap":  # the first pixel again, for the last one to blend into
        return batch.concat(first, axis), position % size
    if mode == "reflect":  # the mirrors are half a pixel beyond each end
        folded = (position + 0.5) % (2 * size)
        return batch, folded.minimum(2 * size - folded) - 0.5
    return batch, position


def warp(
    op: str, batch: Tensor, y: Tensor, x: Tensor, method: str, mode: str, fill: Tensor
) -> Tensor:
    """Each image's colours at the positions (y, x), which broadcast to [batch, height, width]."""
    batch, y = _extended(batch, 1, y, mode, fill)
    batch, x = _extended(batch, 2, x, mode, fill)
    which = from_array(np.arange(batch.shape[0], dtype=np.int32).reshape(-1, 1, 1))
    return read_at(batch, which, y, x, method, op)


def transform(
    image: TensorLike,
    transforms: TensorLike,
    interpolation: str = "nearest",
    fill_mode: str = "constant",
    fill_value: float = 0,
    output_shape: Sequence[int] | None = None,
) -> Tensor:
    """Apply a projective transform to each image, or one to all of them. The result is float.

    With the row [a0, a1, a2, b0, b1, b2, c0, c1], output pixel (x, y) reads the input at
    ((a0 x + a1 y + a2) / k, (b0 x + b1 y + b2) / k), where k = c0 x + c1 y + 1. Where k is 0 it
    gets `fill_value`. "bilinear" interpolation is differentiable in the transforms too.

    `fill_mode` says how a row of pixels abc goes on, with v for `fill_value`:

        constant  vvv|abc|vvv      reflect  cba|abc|cba
        nearest   aaa|abc|ccc      wrap     abc|abc|abc

    >>> shift = [[1, 0, 1, 0, 1, 0, 0, 0]]
    >>> tf.image.transform([[[[1], [2], [3]]]], shift, fill_mode="wrap")[0, ..., 0]
    Tensor([[2., 3., 1.]], dtype=float32)
    """
    op = "transform"
    images = as_float(image, "image", op)
    batch = as_batch(images, "image", op)
    count, height, width, channels = batch.shape
    rows = as_float(transforms, "transforms", op, batch.dtype).cast("float64")
    if rows.shape not in ((1, 8), (count, 8)):
        must = "have a row of 8 numbers for each image, or one row for all"
        raise bad_argument(op, "transforms", must, f"shape {rows.shape}")
    method = as_choice(interpolation, INTERPOLATIONS, "interpolation", op)
    mode = as_choice(fill_mode, FILL_MODES, "fill_mode", op)
    fill = as_float(as_number(fill_value, "fill_value", op), "fill_value", op, batch.dtype)
    if output_shape is not None:
        height, width = as_size(output_shape, "output_shape", op)
    shape = (count, height, width, channels)[-images.rank :]
    require_pixels(batch, shape, "image", op)
    with allocating(shape, op):
        if 0 in shape:
            return zeros(shape, batch.dtype)
        a0, a1, a2, b0, b1, b2, c0, c1 = rows.reshape([-1, 8, 1, 1]).unstack(1)
        y, x = grid(height, width)
        k = c0 * x + c1 * y + 1
        on_horizon = k == 0
        k = where(on_horizon, 1, k)  # an unused division by 0 would still spoil the gradient
        source_y, source_x = (b0 * x + b1 * y + b2) / k, (a0 * x + a1 * y + a2) / k
        warped = warp(op, batch, source_y, source_x, method, mode, fill)
        return where(on_horizon.expand_dims(-1), fill, warped).reshape(shape)


def _as_numbers(values: Any, name: str, op: str) -> list[float]:
    """A list of settings, from a sequence of them or from one."""
    several = isinstance(values, list | tuple) or getattr(values, "shape", ()) != ()
    return [as_number(value, name, op) for value in (values if several else [values])]


def rotate_with_offset(
    image: TensorLike,
    radians: float,
    fill_value: float | Sequence[float] = 0,
    center: float | Sequence[float] = 0.5,
) -> Tensor:
    """Turn images anticlockwise, copying the nearest pixel. The result is float.

    `center` is [x, y], or one number for both: the pivot is pixel (x * width, y * height). So the
    default is half a pixel past the middle, as in TensorFlow.js. Uncovered pixels get `fill_value`,
    one number or one for each channel. Three numbers for an RGBA image make an opaque colour.

    >>> image = tf.range(1, 10).reshape([1, 3, 3, 1])
    >>> tf.image.rotate_with_offset(image, np.pi / 2, center=1 / 3)[0, ..., 0]
    Tensor([[3., 6., 9.],
            [2., 5., 8.],
            [1., 4., 7.]], dtype=float32)
    """
    op = "rotate_with_offset"
    images = as_float(image, "image", op)
    batch = as_batch(images, "image", op)
    _, height, width, channels = batch.shape
    angle = as_number(radians, "radians", op)
    if not math.isfinite(angle):
        raise bad_argument(op, "radians", "be finite", angle)
    colour = _as_numbers(fill_value, "fill_value", op)
    if (len(colour), channels) == (3, 4):
        colour.append(_OPAQUE)
    if len(colour) not in (1, channels):
        raise bad_argument(op, "fill_value", f"be one number, or {channels} of them", fill_value)
    pivot = _as_numbers(center, "center", op)
    if len(pivot) not in (1, 2) or not all(map(math.isfinite, pivot)):
        raise bad_argument(op, "center", "be one finite number, or [x, y]", center)
    if not images.size:
        return images.clone()
    pivot_x, pivot_y = pivot[0] * width, pivot[-1] * height
    y, x = grid(height, width)
    y, x = y - pivot_y, x - pivot_x
    # A quarter turn can land every point midway between pixels. With cos(pi / 2) left at 6e-17,
    # some would round up and some down, and straight lines would break.
    sin, cos = round(math.sin(angle), 14), round(math.cos(angle), 14)
    source_y, source_x = x * sin + y * cos + pivot_y, x * cos - y * sin + pivot_x
    fill = as_float(colour, "fill_value", op, batch.dtype)
    return warp(op, batch, source_y, source_x, "nearest", "constant", fill).reshape(images.shape)
