"""Layers that move each image at random in training, so that a few photos stand for many."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from minitf.core.arguments import as_choice, as_number
from minitf.core.convert import as_float
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.catalog.noise import _Noise
from minitf.layers.catalog.spatial import Spatial
from minitf.ops.image.pixels import INTERPOLATIONS
from minitf.ops.image.warping import FILL_MODES, grid, warp
from minitf.ops.math.comparison import where
from minitf.ops.random.sampling import random_uniform

Factor: TypeAlias = float | Sequence[float]
Span: TypeAlias = tuple[float, float]

_FLIPPED_AXES = {"horizontal": (2,), "vertical": (1,), "horizontal_and_vertical": (2, 1)}


def _as_span(factor: Factor, name: str, op: str, limit: float = 1) -> Span:
    """The least and the most, from both, or from one number that goes either way."""
    if isinstance(factor, list | tuple):
        ends = [as_number(end, name, op) for end in factor]
    else:
        ends = [-as_number(factor, name, op), as_number(factor, name, op)]
    if len(ends) != 2 or not all(math.isfinite(end) and abs(end) <= limit for end in ends):
        within = f", from -{limit} to {limit}" if limit < math.inf else ""
        raise bad_argument(op, name, f"be a finite number or [least, most]{within}", factor)
    return min(ends), max(ends)


class _Augmentation(_Noise, Spatial):
    """Layers of one class and one seed move alike, as an image and its outline must."""

    _rank = 2
    supports_masking = False

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        self.compute_output_shape(shape_of(self, x))
        x = as_float(x, "x", self.name)
        return Spatial.call(self, x) if training and x.size else x

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        return checked_shape(self, input_shape, 4)

    def _draw(self, images: Tensor, span: Span) -> Tensor:
        """A number for each image, shaped to broadcast over its rows and columns."""
        return random_uniform([images.shape[0], 1, 1], *span, "float64", self._draw_seed())

    def _next_seed(self) -> int:
        """With one seed for all layers, every flipped image would otherwise turn the same way."""
        return super()._next_seed() ^ int.from_bytes(type(self).__name__.encode(), "little")


class RandomFlip(_Augmentation):
    """Mirrors half the images: "horizontal" swaps left and right, "vertical" top and bottom.

    "horizontal_and_vertical" tosses a coin for each.

    >>> rows = tf.tensor([[[[1], [2]]]] * 3)
    >>> tf.layers.random_flip("horizontal", seed=1)(rows, training=True)[:, 0, :, 0]
    Tensor([[2., 1.],
            [2., 1.],
            [1., 2.]], dtype=float32)
    """

    def __init__(self, mode: str = "horizontal_and_vertical", **common: Any) -> None:
        super().__init__(**common)
        self.mode = as_choice(mode, _FLIPPED_AXES, "mode", "RandomFlip")

    def _transform(self, x: Tensor) -> Tensor:
        for axis in _FLIPPED_AXES[self.mode]:
            is_flipped = self._draw(x, (0, 1)) < 0.5
            x = where(is_flipped.expand_dims(-1), x.reverse(axis), x)
        return x


class _Warp(_Augmentation):
    """`fill_mode` says what lies beyond an image's edges: see `tf.image.transform`."""

    def __init__(
        self,
        *,
        fill_mode: str = "reflect",
        interpolation: str = "bilinear",
        fill_value: float = 0,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        kind = type(self).__name__
        self.fill_mode = as_choice(fill_mode, FILL_MODES, "fill_mode", kind)
        self.interpolation = as_choice(interpolation, INTERPOLATIONS, "interpolation", kind)
        self.fill_value = as_number(fill_value, "fill_value", kind)

    def _sources(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """Where the pixel at (y, x) takes its colour from. The image's middle is at (0, 0)."""
        raise NotImplementedError

    def _transform(self, x: Tensor) -> Tensor:
        _, height, width, _ = x.shape
        rows, columns = grid(height, width)
        down, across = (height - 1) / 2, (width - 1) / 2
        rows, columns = self._sources(x, rows - down, columns - across)
        fill = as_float(self.fill_value, "fill_value", self.name, x.dtype)
        method, mode = self.interpolation, self.fill_mode
        return warp(self.name, x, rows + down, columns + across, method, mode, fill)


class RandomRotation(_Warp):
    """Turns each image anticlockwise, by a share of a whole turn that is drawn from `factor`.

    A factor is [least, most], or one number f for [-f, f]. So 0.1 is up to 36 degrees either way.
    This and the layers below also take `fill_mode` ("reflect", "constant", "wrap" or "nearest"),
    `fill_value`, `interpolation` ("bilinear" or "nearest") and `seed`.

    >>> quarter = tf.layers.random_rotation([0.25, 0.25], interpolation="nearest")
    >>> quarter(tf.range(1, 5).reshape([1, 2, 2, 1]), training=True)[0, ..., 0]
    Tensor([[2., 4.],
            [1., 3.]], dtype=float32)
    """

    def __init__(self, factor: Factor, **common: Any) -> None:
        super().__init__(**common)
        self.factor = _as_span(factor, "factor", "RandomRotation", limit=math.inf)

    def _sources(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        angle = self._draw(images, self.factor) * (2 * math.pi)
        sin, cos = angle.sin(), angle.cos()
        return x * sin + y * cos, x * cos - y * sin


class RandomZoom(_Warp):
    """Shows 1 + f times as much of each image, so a negative f zooms in. See `RandomRotation`.

    Without a `width_factor`, one draw serves both axes, and the image keeps its proportions.

    >>> closer = tf.layers.random_zoom([-0.5, -0.5])
    >>> closer([[[[0], [4], [8]]]], training=True).flatten()
    Tensor([2., 4., 6.], dtype=float32)
    """

    def __init__(
        self, height_factor: Factor, width_factor: Factor | None = None, **common: Any
    ) -> None:
        super().__init__(**common)
        self.height_factor = _as_span(height_factor, "height_factor", "RandomZoom")
        self.width_factor = (
            None if width_factor is None else _as_span(width_factor, "width_factor", "RandomZoom")
        )

    def _sources(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        down = self._draw(images, self.height_factor)
        across = down if self.width_factor is None else self._draw(images, self.width_factor)
        return y * (1 + down), x * (1 + across)


class RandomTranslation(_Warp):
    """Shifts each image down and right, by shares of its height and width. See `RandomRotation`.

    >>> right = tf.layers.random_translation(0, [0.25, 0.25], fill_mode="constant")
    >>> right([[[[1], [2], [3], [4]]]], training=True).flatten()
    Tensor([0., 1., 2., 3.], dtype=float32)
    """

    def __init__(self, height_factor: Factor, width_factor: Factor, **common: Any) -> None:
        super().__init__(**common)
        self.height_factor = _as_span(height_factor, "height_factor", "RandomTranslation")
        self.width_factor = _as_span(width_factor, "width_factor", "RandomTranslation")

    def _sources(self, images: Tensor, y: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        _, height, width, _ = images.shape
        down, right = self._draw(images, self.height_factor), self._draw(images, self.width_factor)
        return y - down * height, x - right * width
