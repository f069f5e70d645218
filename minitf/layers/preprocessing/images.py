"""Layers that bring images of any size to one size."""

from __future__ import annotations

import math
from typing import Any

from minitf.core.arguments import as_choice, as_flag, as_int, as_number
from minitf.core.convert import as_float
from minitf.core.dtypes import INTEGERS
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.catalog.spatial import Spatial
from minitf.ops.image.filters import METHODS, resample
from minitf.ops.image.resizing import crop_and_resize
from minitf.ops.shape.creation import range as count_up

MOST_PADDED = 2**28  # numbers in one image, since a thin strip can call for any amount of padding


class _ToSize(Spatial):
    _rank = 2

    def __init__(self, height: int, width: int, **common: Any) -> None:
        super().__init__(**common)
        self.height = as_int(height, "height", type(self).__name__, minimum=1)
        self.width = as_int(width, "width", type(self).__name__, minimum=1)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        batch, _, channels = self._split_shape(input_shape)
        return self._join_shape(batch, (self.height, self.width), channels)

    def _in_proportion(self, x: Tensor) -> tuple[int, int]:
        """The height that would suit the width of `x`, and the width that would suit its height."""
        _, height, width, _ = x.shape
        return max(width * self.height // self.width, 1), max(height * self.width // self.height, 1)


def _middle(x: Tensor, height: int, width: int) -> Tensor:
    """At most this many rows and columns. An odd margin's extra pixel is at the far end."""
    top, left = max(x.shape[1] - height, 0) // 2, max(x.shape[2] - width, 0) // 2
    return x[:, top : top + height, left : left + width]


class Resizing(_ToSize):
    """Resizes images to `height` and `width`, as floats.

    `interpolation` is "bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian"
    or "mitchellcubic". With `antialias`, every pixel has a share in an image that shrinks.
    An image of other proportions is stretched, unless it is to be cropped to its middle first,
    or padded with `fill_value`. `round_integers` rounds what comes of integers, as Keras 3 does.

    >>> row = [[[[0], [4], [8], [20]]]]
    >>> tf.layers.resizing(1, 2)(row).flatten()
    Tensor([ 2., 14.], dtype=float32)
    >>> tf.layers.resizing(1, 2, crop_to_aspect_ratio=True)(row).flatten()
    Tensor([4., 8.], dtype=float32)
    """

    def __init__(
        self,
        height: int,
        width: int,
        interpolation: str = "bilinear",
        crop_to_aspect_ratio: bool = False,
        pad_to_aspect_ratio: bool = False,
        fill_mode: str = "constant",
        fill_value: float = 0,
        antialias: bool = False,
        *,
        round_integers: bool = False,
        **common: Any,
    ) -> None:
        super().__init__(height, width, **common)
        op = "Resizing"
        self.interpolation = as_choice(interpolation, METHODS, "interpolation", op)
        self.crop_to_aspect_ratio = as_flag(crop_to_aspect_ratio, "crop_to_aspect_ratio", op)
        self.pad_to_aspect_ratio = as_flag(pad_to_aspect_ratio, "pad_to_aspect_ratio", op)
        if self.crop_to_aspect_ratio and self.pad_to_aspect_ratio:
            must = "be False if crop_to_aspect_ratio is True"
            raise bad_argument(op, "pad_to_aspect_ratio", must, True)
        self.fill_mode = as_choice(fill_mode, ("constant",), "fill_mode", op)
        self.fill_value = as_number(fill_value, "fill_value", op)
        self.antialias = as_flag(antialias, "antialias", op)
        self.round_integers = as_flag(round_integers, "round_integers", op)

    def _transform(self, x: Tensor) -> Tensor:
        y, size = as_float(x, "x", self.name), (self.height, self.width)
        if self.crop_to_aspect_ratio:
            y = _middle(y, *self._in_proportion(y))
        if self.pad_to_aspect_ratio:
            y = self._padded(y)
        y = resample(y, size, self.interpolation, self.antialias, self.name)
        return y.round() if self.round_integers and x.dtype in INTEGERS else y

    def _padded(self, x: Tensor) -> Tensor:
        """By the same amount on both sides, which can leave it a pixel short."""
        _, height, width, channels = x.shape
        tall, wide = self._in_proportion(x)
        rows, columns = max(tall - height, 0) // 2, max(wide - width, 0) // 2
        shape = (height + 2 * rows, width + 2 * columns, channels)
        if rows + columns and math.prod(shape) > MOST_PADDED:
            must = f"come to at most {MOST_PADDED:,} numbers an image, once it is padded"
            raise bad_argument(self.name, "x", must, f"shape {shape}")
        return x.pad([(0, 0), (rows, rows), (columns, columns), (0, 0)], self.fill_value)


class CenterCrop(_ToSize):
    """The middle `height` x `width` pixels of each image, as floats.

    From an image that is too small, the largest middle part of those proportions is enlarged.
    `as_tensorflow_js` is for that library's files, since its crop can be a pixel off.

    >>> tf.layers.center_crop(1, 2)(tf.range(0, 12).reshape([1, 3, 4, 1])).flatten()
    Tensor([5., 6.], dtype=float32)
    """

    def __init__(
        self, height: int, width: int, *, as_tensorflow_js: bool = False, **common: Any
    ) -> None:
        super().__init__(height, width, **common)
        self.as_tensorflow_js = as_flag(as_tensorflow_js, "as_tensorflow_js", "CenterCrop")

    def _transform(self, x: Tensor) -> Tensor:
        x, size = as_float(x, "x", self.name), (self.height, self.width)
        if x.shape[1] >= self.height and x.shape[2] >= self.width:
            return self._sampled(x) if self.as_tensorflow_js else _middle(x, *size)
        return resample(_middle(x, *self._in_proportion(x)), size, "bilinear", False, self.name)

    def _sampled(self, x: Tensor) -> Tensor:
        """TensorFlow.js takes the box as shares of n pixels, and then of n - 1, so it is off."""
        count, height, width, _ = x.shape
        spare = width - self.width
        top, left = (height - self.height) // 2, 1 if spare == 1 else spare // 2
        bottom, right = top + self.height, left + self.width
        box = [top / height, left / width, bottom / height, right / width]
        boxes = as_float(box, "box", self.name, "float32").broadcast_to([count, 4])
        which = count_up(0, count, 1, "int32")
        return crop_and_resize(x, boxes, which, (self.height, self.width), "nearest")
