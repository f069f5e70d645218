"""Resize, one axis after another. Each is a table of old pixels, and weights, for each new one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_axis
from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.onnx.op import Floats, Ints, Op, Settings, Types
from minitf.io.onnx.ops.windows.sliding import Flag, channels_first, channels_last, making, sizes_in
from minitf.ops.image.filters import cubic_spline, mix_along
from minitf.ops.image.resizing import interpolate_along
from minitf.ops.indexing.gathering import take
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros

Coordinates: TypeAlias = Literal[
    "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
    "tf_half_pixel_for_nn", "tf_crop_and_resize",
]  # fmt: skip
Rounding: TypeAlias = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


class _Axis(NamedTuple):
    old: int
    new: int
    scale: float  # `new` is a whole number, so this may differ from new / old
    crop: Floats = (0.0, 1.0)


class _Method(NamedTuple):
    mode: str
    coordinates: str = "asymmetric"
    rounding: str | None = None  # before opset 11: down if the axis grows, and up if it shrinks
    antialias: int = 0
    cubic_a: float = 0
    exclude_outside: int = 0
    fill: float = 0


def _resize(
    x: Tensor,
    roi: Tensor | None = None,
    scales: Tensor | None = None,
    sizes: Tensor | None = None,
    *,
    antialias: Flag = 0,
    axes: Ints = (),
    coordinate_transformation_mode: Coordinates = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: Flag = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: Literal["stretch", "not_larger", "not_smaller"] = "stretch",
    mode: Literal["nearest", "linear", "cubic"] = "nearest",
    nearest_mode: Rounding = "round_prefer_floor",
    opset: int,
    types: Types,
) -> Tensor:
    if opset < 11:  # the second input was the scales
        return _upsample(x, roi, mode="nearest" if mode == "nearest" else "linear", types=types)
    chosen = [as_axis(axis, x.rank, "Resize") for axis in axes] or list(range(x.rank))
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"'axes' names an axis twice: {axes}")
    lengths, factors = [x.shape[axis] for axis in chosen], _values(scales)
    if sizes is None or not sizes.size:
        plan = _by_scales(lengths, factors)
    elif factors:
        raise ValueError("it takes 'scales' or 'sizes', but has both")
    else:
        plan = _by_sizes(lengths, sizes_in(sizes), keep_aspect_ratio_policy)
    if coordinate_transformation_mode == "tf_crop_and_resize" and (ends := _values(roi)):
        if len(ends) != 2 * len(plan) or not all(map(math.isfinite, ends)):
            raise ValueError(f"'roi' must hold {2 * len(plan)} finite numbers")
        plan = [axis._replace(crop=ends[i :: len(plan)]) for i, axis in enumerate(plan)]
    method = _Method(
        mode, coordinate_transformation_mode, nearest_mode, antialias, cubic_coeff_a,
        exclude_outside, extrapolation_value,
    )  # fmt: skip
    return _resized(x, dict(zip(chosen, plan)), method, types)


def _upsample(
    x: Tensor,
    factors: Tensor | None = None,
    *,
    mode: Literal["nearest", "linear", "bilinear"] = "nearest",
    scales: Floats = (),
    types: Types,
) -> Tensor:
    plan = _by_scales(x.shape, scales or _values(factors))
    return _resized(x, dict(enumerate(plan)), _Method(mode.removeprefix("bi")), types)


def _check_resize(settings: Settings) -> None:
    if settings["opset"] < 11 and settings["mode"] == "cubic":
        raise ValueError("its mode cannot be 'cubic' before opset 11")


def _values(x: Tensor | None) -> Floats:
    return () if x is None else tuple(x.data().tolist())


def _by_scales(lengths: Sequence[int], scales: Floats) -> list[_Axis]:
    """The product is rounded to float32, as the scale was, so that 0.7 of 10 is 7 and not 6."""
    if len(scales) != len(lengths) or not all(0 < x <= limits.MAX_SETTING for x in scales):
        must = f"hold {len(lengths)} numbers above 0, and up to {limits.MAX_SETTING}"
        raise ValueError(f"'scales' must {must}, but is {scales[:8]}")
    return [_Axis(n, int(np.float32(n * scale)), scale) for n, scale in zip(lengths, scales)]


def _by_sizes(lengths: Sequence[int], sizes: Ints, policy: str) -> list[_Axis]:
    if len(sizes) != len(lengths):
        raise ValueError(f"'sizes' must hold {len(lengths)} numbers, but has {len(sizes)}")
    scales = [new / old if old else 1 for old, new in zip(lengths, sizes)]
    if policy == "stretch":
        return [*map(_Axis, lengths, sizes, scales)]
    scale = min(scales) if policy == "not_larger" else max(scales)
    return [_Axis(old, int(old * scale + 0.5), scale) for old in lengths]


def _resized(x: Tensor, plan: dict[int, _Axis], method: _Method, types: Types) -> Tensor:
    shape = tuple(plan[i].new if i in plan else old for i, old in enumerate(x.shape))
    plan = {i: axis for i, axis in plan.items() if axis != _Axis(axis.old, axis.old, 1)}
    if math.prod(shape) and not x.size:
        raise ValueError(f"an input of shape {x.shape} has no pixels to resize to {shape}")
    if x.dtype in ("bool", "string") and method.mode != "nearest":
        raise ValueError(f"a tensor of {x.dtype} can be resized only in mode 'nearest'")
    with making(shape, "Resize", len(x) if x.rank > 2 else 1):
        if 0 in shape:
            return zeros(shape, x.dtype)
        is_image = min(plan, default=0) >= 2
        y = channels_last(x) if is_image else x
        y = y if x.dtype in FLOATS or method.mode == "nearest" else y.cast("float64")
        # Axes that shrink go first, and then columns, which are slower to gather than rows.
        for i in sorted(plan, key=lambda i: (plan[i].scale > 1, -i)):
            y = _along(y, i - is_image, plan[i], method)
        if y.dtype != x.dtype and x.dtype not in FLOATS:  # integers round, and saturate
            span = types[0] and types[0].span
            y = (y.clip_by_value(span[0], span[-1]) if span else y).round()
        return channels_first(y) if is_image else y


def _along(x: Tensor, i: int, axis: _Axis, method: _Method) -> Tensor:
    # On a boundary, rounding decides which pixel is nearest. In float32 it does as in onnxruntime.
    dtype = "float32" if method.mode == "nearest" else "float64"
    sources = _sources(np.arange(axis.new, dtype=dtype), axis, method.coordinates)
    within, stretch = sources.clip(0, axis.old - 1), 1 / axis.scale if method.antialias else 1
    if method.mode == "nearest":
        rounding = method.rounding or ("ceil" if axis.scale < 1 else "floor")
        y = take(x, from_array(_nearest(within, rounding).astype(np.int32)), axis=i)
    elif method.mode == "linear" and stretch <= 1:
        before, after = np.floor(within).astype(np.int32), np.ceil(within).astype(np.int32)
        y = interpolate_along(x, i, before, after, (within - before).astype(x.dtype))
    else:
        pixels, weights = _table(sources.clip(-1, axis.old), axis.old, max(stretch, 1), method)
        y = mix_along(x, i, pixels, weights.astype(x.dtype))
    if method.coordinates != "tf_crop_and_resize":
        return y
    outside = (sources != within).reshape((-1,) + (1,) * (x.rank - 1 - i))
    return where(from_array(outside), from_array(np.array(method.fill)).cast(y.dtype), y)


def _sources(pixels: Array, axis: _Axis, coordinates: str) -> Array:
    """Where each new pixel is along the old axis."""
    old, new, scale, (start, end) = axis
    centres: Array = (pixels + 0.5) / scale
    match coordinates:
        case "asymmetric":
            return pixels / scale
        case "align_corners":
            return np.asarray(pixels * (old - 1) / max(new - 1, 1))
        case "tf_crop_and_resize" if new == 1:
            return pixels + (start + end) * (old - 1) / 2
        case "tf_crop_and_resize":
            return start * (old - 1) + pixels * (end - start) * (old - 1) / (new - 1)
        case "tf_half_pixel_for_nn":
            return centres
        case "pytorch_half_pixel" if new == 1:
            return pixels
        case "half_pixel_symmetric":
            return centres + (old - new / scale) / 2 - 0.5
    return centres - 0.5


def _nearest(sources: Array, rounding: str) -> Array:
    shift = {"round_prefer_floor": -0.5, "round_prefer_ceil": 0.5}.get(rounding, 0)
    rounds_up = rounding in ("ceil", "round_prefer_floor")
    pixels: Array = np.ceil(sources + shift) if rounds_up else np.floor(sources + shift)
    return pixels


def _table(sources: Array, old: int, stretch: float, method: _Method) -> tuple[Array, Array]:
    """The old pixels within reach of each new one, and their weights. The edge pixels repeat."""
    reach = 1 if method.mode == "linear" else 2
    first = np.floor(sources - reach * stretch)[:, None] + 1
    pixels = first + np.arange(math.ceil(2 * reach * stretch))
    distances = np.minimum(np.abs(pixels - sources[:, None]) / stretch, reach)
    weights = 1 - distances if reach == 1 else cubic_spline(distances, 0, -method.cubic_a)
    if method.exclude_outside:
        weights = weights * ((pixels >= 0) & (pixels < old))
    totals = weights.sum(1, keepdims=True)
    return pixels.clip(0, old - 1).astype(np.int32), weights / (totals + (totals == 0))


OPS = {
    "Resize": Op(_resize, check=_check_resize, not_learned=(1, 2)),
    "Upsample": Op(_upsample, not_learned=(1,)),
}
