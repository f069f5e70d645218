"""What detectors do with boxes: cut out the regions inside them, and keep the best."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import as_indices, from_array
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.onnx.op import Ints, Op
from minitf.io.onnx.ops.windows.sampling import Taps, corners_of, padded, taps_at
from minitf.io.onnx.ops.windows.sliding import (
    Flag,
    channels_first,
    channels_last,
    check_sizes,
    making,
)
from minitf.ops.image.boxes import overlap
from minitf.ops.indexing.gathering import check_indices
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import concat, stack

_NUMBERS_AT_ONCE = 2**18  # regions are read a few at a time, so that their samples stay in cache
_BOXES_AT_ONCE = 64


def _roi_align(
    x: Tensor,
    rois: Tensor,
    batch_indices: Tensor,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] | None = None,
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
    opset: int,
) -> Tensor:
    """Each region [x1, y1, x2, y2] is cut into bins, and each bin pools a grid of samples."""
    _check_regions(x, rois, 4)
    if batch_indices.shape != rois.shape[:1]:
        raise ValueError(f"'batch_indices' must hold a number for each of the {len(rois)} regions")
    which = as_indices(batch_indices, "batch_indices", "RoiAlign")
    check_indices(which, len(x), "RoiAlign", "batch_indices")
    default = "half_pixel" if opset >= 16 else None
    is_centred = (coordinate_transformation_mode or default) == "half_pixel"
    starts, ends = (rois * spatial_scale - 0.5 * is_centred).split(2, 1)
    extents = ends - starts if is_centred else (ends - starts).maximum(1)
    bins = (output_width, output_height)
    if sampling_ratio > 0:
        grids = np.full((len(rois), 2), sampling_ratio)
    else:  # about one sample for each pixel
        grids = np.ceil(extents.numpy() / np.array(bins, extents.dtype)).clip(0)
    shape = (len(rois), output_height, output_width, x.shape[1])
    with making(shape, "RoiAlign"):
        if 0 in shape:
            return channels_first(zeros(shape, x.dtype))
        images = channels_last(x)
        images = images.flatten().reshape(images.shape)  # one copy, and not one for each group
        pieces, order = [], []
        for members, grid in _alike(grids, math.prod(shape[1:])):
            regions = [each.gather(members) for each in (which, starts, extents)]
            pieces.append(_pooled(images, regions, bins, grid, mode))
            order += members.tolist()
        return channels_first(concat(pieces).gather(np.argsort(order)))


def _alike(grids: Array, size: int) -> Iterator[tuple[Array, Ints]]:
    """Small groups of regions that have the same grid of samples in each bin."""
    if not (grids.prod(1, np.float64) * size <= limits.MAX_EXAMPLE_SIZE).all():
        most = f"{limits.MAX_EXAMPLE_SIZE} samples, the limit"
        raise ValueError(f"a region must be finite, and need at most {most}")
    for grid in np.unique(grids, axis=0):
        members = np.flatnonzero((grids == grid).all(1))
        step = max(_NUMBERS_AT_ONCE // max(int(grid.prod()) * size, 1), 1)
        for first in range(0, len(members), step):
            yield members[first : first + step], tuple(map(int, grid))


def _pooled(images: Tensor, regions: list[Tensor], bins: Ints, grid: Ints, mode: str) -> Tensor:
    """The samples are [region, row in bin, column in bin, bin's row, bin's column, channel]."""
    which, starts, extents = regions
    if 0 in grid:
        return zeros([len(which), *bins[::-1], images.shape[-1]], images.dtype)
    taps = []
    for axis, shape in ((1, [-1, grid[1], 1, bins[1], 1]), (0, [-1, 1, grid[0], 1, bins[0]])):
        inside = (np.arange(grid[axis])[:, None] + 0.5) / grid[axis]
        fractions = ((inside + np.arange(bins[axis])) / bins[axis]).astype(starts.dtype)
        position = starts[:, axis, None, None] + extents[:, axis, None, None] * from_array(
            fractions
        )
        taps.append(_region_taps(position.reshape(shape), images.shape[2 - axis]))
    corners = corners_of(images, which.reshape([-1, 1, 1, 1, 1]), taps, "RoiAlign")
    if mode == "max":  # of the weighted corners, and not of their sums: so ONNX has it
        return functools.reduce(Tensor.maximum, corners).max([1, 2])
    return functools.reduce(Tensor.add, corners).mean([1, 2])


def _region_taps(position: Tensor, length: int) -> Taps:
    """Up to a pixel outside the image, a sample reads the edge. Further out it reads 0."""
    is_near = ((position >= -1) & (position <= length)).cast(position.dtype)
    taps = padded(taps_at(position.clip_by_value(0, max(length - 1, 0))), length, "border")
    return [(pixel, weight * is_near) for pixel, weight in taps]


def _max_roi_pool(
    x: Tensor, rois: Tensor, *, pooled_shape: Ints, spatial_scale: float = 1.0
) -> Tensor:
    """Each region [image, x1, y1, x2, y2] is rounded to pixels, and cut into bins that overlap."""
    _check_regions(x, rois, 5)
    rows = rois.numpy()
    if len(pooled_shape) != 2:
        raise ValueError(f"'pooled_shape' must be a height and a width, but is {pooled_shape}")
    if not np.isfinite(rows).all() or not all(0 <= i < len(x) for i in rows[:, 0]):
        raise ValueError(f"each region must be finite, and in one of the {len(x)} images")
    scaled = rows[:, 1:] * spatial_scale
    corners = np.trunc(scaled + np.copysign(0.5, scaled)).tolist()  # halves round away from 0
    shape = (len(rois), x.shape[1], *pooled_shape)
    with making(shape, "MaxRoiPool"):
        regions = [zeros([0, *shape[1:]], x.dtype)]
        for i, (x1, y1, x2, y2) in zip(rows[:, 0], corners):
            heights = _bins(y1, y2, pooled_shape[0], x.shape[2])
            widths = _bins(x1, x2, pooled_shape[1], x.shape[3])
            strips = stack([_largest(x[int(i), :, span], 1) for span in heights], 1)
            regions.append(stack([_largest(strips[..., span], 2) for span in widths], 2)[None])
        return concat(regions)


def _bins(first: float, last: float, count: int, length: int) -> list[slice]:
    edges = np.arange(count + 1, dtype=np.float32) * np.float32(max(last - first + 1, 1) / count)
    ends = (np.array([np.floor(edges[:-1]), np.ceil(edges[1:])]) + first).clip(0, length)
    return [*map(slice, *ends.astype(int).tolist())]


def _largest(x: Tensor, axis: int) -> Tensor:
    """An empty bin gives 0, as its sum does."""
    return x.max(axis) if x.shape[axis] else x.sum(axis)


def _check_regions(x: Tensor, rois: Tensor, width: int) -> None:
    if x.rank != 4:
        raise ValueError(f"its input must be [batch, channels, height, width], but is {x.shape}")
    if rois.shape[1:] != (width,):
        raise ValueError(f"'rois' must have shape [regions, {width}], but has {rois.shape}")


def _best(corners: Array, scores: Array, limit: int, iou: float, floor: float) -> list[int]:
    """From the best box down, keep each that overlaps none already kept by more than `iou`.

    Detectors keep thousands, so the overlaps are found for a block of candidates at a time.
    """
    candidates = np.flatnonzero(scores > floor)
    candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
    kept: list[int] = []
    for start in range(0, len(candidates), _BOXES_AT_ONCE):
        if len(kept) >= limit:
            break
        block = candidates[start : start + _BOXES_AT_ONCE].tolist()
        with np.errstate(all="ignore"):
            clashes = overlap(corners[kept + block, None], corners[block], np) > iou
        is_dropped = clashes[: len(kept)].any(0)
        for i, row in enumerate(clashes[len(kept) :]):
            if not is_dropped[i]:
                kept.append(block[i])
                is_dropped |= row
    return kept[:limit]


def _run_select(boxes: Tensor, scores: Tensor, limit: int, iou: float, floor: float) -> Tensor:
    corners, ratings = as_array(boxes), as_array(scores)
    rows = [
        (image, label, box)
        for image, label in np.argwhere((ratings > floor).any(2))
        for box in _best(corners[image], ratings[image, label], limit, iou, floor)
    ]
    return from_array(np.array(rows, np.int64).reshape(-1, 3))


_select = Primitive("non_max_suppression", _run_select)


def _non_max_suppression(
    boxes: Tensor,
    scores: Tensor,
    max_output_boxes_per_class: Tensor | None = None,
    iou_threshold: Tensor | None = None,
    score_threshold: Tensor | None = None,
    *,
    center_point_box: Flag = 0,
) -> Tensor:
    """A row [image, class, box] for each box that is kept. Each class is searched alone."""
    if scores.rank != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        must = "[batch, boxes, 4] and [batch, classes, boxes]"
        raise ValueError(f"boxes and scores must be {must}, not {boxes.shape} and {scores.shape}")
    if center_point_box:
        centres, sizes = boxes.split(2, -1)
        boxes = concat([centres - sizes / 2, centres + sizes / 2], -1)
    limit = 0 if max_output_boxes_per_class is None else max_output_boxes_per_class.item()
    iou = 0 if iou_threshold is None else iou_threshold.item()
    floor = -math.inf if score_threshold is None else score_threshold.item()
    if not 0 <= iou <= 1:
        raise ValueError(f"'iou_threshold' must be from 0 to 1, but is {iou}")
    return _select(boxes, scores, limit=limit, iou=iou, floor=floor)


OPS = {
    "MaxRoiPool": Op(_max_roi_pool, check=check_sizes, not_learned=(1,), may_compile=False),
    "NonMaxSuppression": Op(
        _non_max_suppression, ("int64",), not_learned=range(5), may_compile=False
    ),
    "RoiAlign": Op(_roi_align, check=check_sizes, not_learned=(1,), may_compile=False),
}
