"""Resizing with a filter: each new pixel is a weighted mean of the old pixels around its centre.

A filter gives a pixel's weight by its distance from that centre. To shrink without aliasing, it
is stretched to the size of a new pixel, so that no old pixel is passed over.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from minitf.backends.interface import Array
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.image.pixels import require_pixels
from minitf.ops.image.resizing import linear_along
from minitf.ops.indexing.gathering import take
from minitf.ops.shape.creation import zeros


def cubic_spline(d: Array, b: float, c: float) -> Array:
    """Mitchell and Netravali's family of splines (1988), in which b blurs and c sharpens."""
    near = (12 - 9 * b - 6 * c) * d**3 + (12 * b + 6 * c - 18) * d**2 + 6 - 2 * b
    far = (d - 2) ** 2 * (2 * b + 6 * c - (b + 6 * c) * d)
    weights: Array = np.where(d < 1, near, far)
    return weights


# How far each filter reaches, and its weights within that reach, up to a constant factor.
_FILTERS: dict[str, tuple[float, Callable[[Array], Array]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, lambda d: cubic_spline(d, 0, 1 / 2)),
    "mitchellcubic": (2, lambda d: cubic_spline(d, 1 / 3, 1 / 3)),
    "lanczos3": (3, lambda d: np.sinc(d) * np.sinc(d / 3)),
    "lanczos5": (5, lambda d: np.sinc(d) * np.sinc(d / 5)),
    "gaussian": (1.5, lambda d: np.exp(-2 * d**2)),
}
METHODS = ("nearest", "area", *_FILTERS)


def _filter(method: str, step: float, antialias: bool) -> tuple[float, Callable[[Array], Array]]:
    """The reach and the weights in old pixels, where a new pixel is `step` of those wide."""
    if method == "area":  # by how much of an old pixel the new one covers
        overlap = (1 + step) / 2
        return overlap, lambda d: np.minimum(overlap - d, min(step, 1))
    reach, weight = _FILTERS[method]
    stretch = max(step, 1) if antialias else 1
    return reach * stretch, lambda d: weight(d / stretch)


def _centres(old: int, new: int) -> Array:
    """How far each new pixel's centre is from the old image's edge.

    Where one falls on a boundary, rounding decides the side. In float32 it does as in TensorFlow.
    """
    return (np.arange(new, dtype=np.float32) + np.float32(0.5)) * np.float32(old / new)


@functools.lru_cache(maxsize=64)
def _table(old: int, new: int, method: str, antialias: bool, dtype: str) -> tuple[Array, Array]:
    """A row for each new pixel: the old pixels within its reach, and their weights."""
    reach, weight = _filter(method, old / new, antialias)
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    count = min(math.ceil(2 * reach), old)
    pixels = (np.floor(centres - reach) + 1).clip(0, old - count) + np.arange(count)
    distances = np.abs(pixels - centres)
    weights = np.where(distances < reach, weight(distances), 0)
    return pixels.astype(np.int32), (weights / weights.sum(1, keepdims=True)).astype(dtype)


def _resample_along(x: Tensor, axis: int, new: int, method: str, antialias: bool) -> Tensor:
    old = x.shape[axis]
    if method == "nearest":
        return take(x, from_array(_centres(old, new).astype(np.int32).clip(0, old - 1)), axis=axis)
    if method == "bilinear" and (new >= old or not antialias):  # just two pixels, which is quicker
        return linear_along(x, axis, new, False, True)
    return mix_along(x, axis, *_table(old, new, method, antialias, x.dtype))


def mix_along(x: Tensor, axis: int, pixels: Array, weights: Array) -> Tensor:
    """Entry i along the axis is the sum of the entries `pixels[i]`, times `weights[i]`."""
    weights = weights.reshape(weights.shape + (1,) * (x.rank - 1 - axis))
    return (take(x, from_array(pixels), axis=axis) * from_array(weights)).sum(axis + 1)


def resample(batch: Tensor, size: tuple[int, int], method: str, antialias: bool, op: str) -> Tensor:
    """A batch of float images at another size, with their outer edges kept in place."""
    shape = (batch.shape[0], *size, batch.shape[3])
    require_pixels(batch, shape, "x", op)
    with allocating(shape, op):
        if 0 in shape:
            return zeros(shape, batch.dtype)
        blurs = method in ("gaussian", "mitchellcubic")  # even an axis that keeps its size
        # An axis that shrinks goes first, to leave less work for the other.
        for axis in (2, 1) if shape[1] > batch.shape[1] else (1, 2):
            if shape[axis] != batch.shape[axis] or blurs:
                batch = _resample_along(batch, axis, shape[axis], method, antialias)
    return batch
