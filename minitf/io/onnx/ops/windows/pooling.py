"""Pooling, and the ops that spread windows back over an image."""

from __future__ import annotations

import math

import numpy as np

from minitf.backends.interface import Window
from minitf.core.convert import as_indices, from_array
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op, Settings
from minitf.io.onnx.ops.windows.sliding import (
    AutoPad,
    Flag,
    channels_first,
    channels_last,
    check_sizes,
    check_window,
    making,
    sizes_in,
    sliding,
)
from minitf.ops.indexing.gathering import check_indices, scatter_add
from minitf.ops.indexing.scattering import tensor_scatter_update
from minitf.ops.math.comparison import where
from minitf.ops.nn.window_geometry import slide, tap_counts, tap_positions, trimmed
from minitf.ops.nn.window_primitives import max_positions, pooled_shape, window_maxima, window_sums
from minitf.ops.shape.creation import zeros


def _max_pool(
    x: Tensor,
    *,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    kernel_shape: Ints,
    pads: Ints = (),
    storage_order: Flag = 0,
    strides: Ints = (),
    output_count: int,
) -> list[Tensor]:
    how = sliding(x.rank - 2, kernel_shape, strides, dilations, pads, auto_pad)
    images, window = channels_last(x), trimmed(how.over(x.shape[2:], ceil_mode))
    with making(pooled_shape(images, window), "MaxPool"):
        results = [window_maxima(images, window=window)]
        if output_count == 2:
            results.append(_max_indices(images, window, storage_order))
    return [*map(channels_first, results)]


def _max_indices(images: Tensor, window: Window, column_major: int) -> Tensor:
    """Where each maximum is in the flattened input, which has its channels first."""
    positions = max_positions(images, window=window).cast("int64")
    batch, _, channels = positions.shape
    if column_major:
        rest, positions = positions, positions * 0
        for length in reversed(window.input):
            rest, positions = rest // length, positions * length + rest % length
    planes = np.arange(batch * channels, dtype=np.int64).reshape(batch, 1, channels)
    indices = positions + from_array(planes * math.prod(window.input))
    return indices.reshape(pooled_shape(images, window))


def _average_pool(
    x: Tensor,
    *,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    count_include_pad: Flag = 0,
    dilations: Ints = (),
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    how = sliding(x.rank - 2, kernel_shape, strides, dilations, pads, auto_pad)
    images, window = channels_last(x), how.over(x.shape[2:], ceil_mode)
    with making(pooled_shape(images, window), "AveragePool"):
        sums = window_sums(images, trimmed(window))
        if count_include_pad:  # but not what `ceil_mode` adds beyond the padding
            padded = [n + sum(margin) for n, margin in zip(window.input, how.margins(window.input))]
            window = window._replace(input=tuple(padded), before=(0,) * len(padded))
        counts = np.maximum(tap_counts(window), 1)[..., None]
        return channels_first(sums / from_array(counts.astype(x.dtype)))


def _check_average_pool(settings: Settings) -> None:
    """ONNX's reference counts what `ceil_mode` adds as padding, and onnxruntime does not.

    Without dilation PyTorch settles that, since it writes such nodes, and sides with onnxruntime.
    """
    check_window(settings)
    is_dilated = max(settings["dilations"], default=1) > 1
    if is_dilated and settings["ceil_mode"] and settings["count_include_pad"]:
        raise ValueError(
            "'dilations' with both 'ceil_mode' and 'count_include_pad' is not supported, "
            "since runtimes disagree on what to divide by"
        )


def _lp_pool(
    x: Tensor,
    *,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: Flag = 0,
    dilations: Ints = (),
    kernel_shape: Ints,
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    how = sliding(x.rank - 2, kernel_shape, strides, dilations, pads, auto_pad)
    images, window = channels_last(x), trimmed(how.over(x.shape[2:], ceil_mode))
    with making(pooled_shape(images, window), "LpPool"):
        return channels_first(_root(window_sums(abs(images) ** p, window), p))


def _root(sums: Tensor, p: int) -> Tensor:
    """A window of zeros, as a relu often leaves, gets a gradient of 0 and not NaN."""
    is_zero = sums == 0
    return where(is_zero, 0, where(is_zero, 1, sums) ** (1 / p))


def _spatial(x: Tensor) -> list[int]:
    return list(range(1, x.rank - 1))


def _global_average_pool(x: Tensor) -> Tensor:
    return channels_first(channels_last(x).mean(_spatial(x), True))


def _global_max_pool(x: Tensor) -> Tensor:
    return channels_first(channels_last(x).max(_spatial(x), True))


def _global_lp_pool(x: Tensor, *, p: int = 2) -> Tensor:
    return channels_first(_root((abs(channels_last(x)) ** p).sum(_spatial(x), True), p))


def _lrn(
    x: Tensor, *, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0, size: int
) -> Tensor:
    """The window slides along the channels. If its size is even, it reaches further forward."""
    if x.rank < 2:
        raise ValueError(f"its input must have an axis of channels, but has shape {x.shape}")
    squares = x.square().reshape([*x.shape[:2], math.prod(x.shape[2:])])
    window = slide("LRN", x.shape[1:2], (size,), (1,), (1,), (((size - 1) // 2, size // 2),))
    sums = window_sums(squares, trimmed(window)).reshape(x.shape)
    return x * (sums * (alpha / size) + bias) ** -beta


def _max_unpool(
    x: Tensor,
    indices: Tensor,
    output_shape: Tensor | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    how = sliding(x.rank - 2, kernel_shape, strides, (), pads)
    if indices.shape != x.shape:
        raise ValueError(f"its indices must have shape {x.shape}, but have {indices.shape}")
    lengths = [
        (count - 1) * stride + taps - sum(margin)
        for count, stride, taps, margin in zip(x.shape[2:], how.strides, how.size, how.pads)
    ]
    shape = (*x.shape[:2], *lengths) if output_shape is None else sizes_in(output_shape)
    if len(shape) != x.rank or shape[:2] != x.shape[:2] or min(shape) < 0:
        raise ValueError(f"an input of shape {x.shape} cannot give a result of shape {shape}")
    with making(shape, "MaxUnpool"):
        places = as_indices(indices, "I", "MaxUnpool").flatten()
        check_indices(places, math.prod(shape), "MaxUnpool")
        blank = zeros([math.prod(shape)], x.dtype)
        return tensor_scatter_update(blank, places, x.flatten()).reshape(shape)


def _col2im(
    x: Tensor,
    image_shape: Tensor,
    block_shape: Tensor,
    *,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    """x is [batch, channels * taps, windows]. Each number is added to the pixel under its tap."""
    lengths = sizes_in(image_shape)
    window = sliding(len(lengths), sizes_in(block_shape), strides, dilations, pads).over(lengths)
    pixels, taps, count = map(math.prod, (lengths, window.size, window.output))
    if x.rank != 3 or x.shape[1] % taps or x.shape[2] != count:
        must = f"[batch, channels * {taps}, {count}]"
        raise ValueError(f"its input must have shape {must}, but has {x.shape}")
    shape = (len(x), x.shape[1] // taps, *lengths)
    with making(shape, "Col2Im"):
        if not x.size:
            return zeros(shape, x.dtype)
        blocks = x.reshape([*shape[:2], taps, count]).cast(
            "int32" if x.dtype == "bool" else x.dtype
        )
        places = from_array(tap_positions(window).T.copy() + 1)  # the padding goes to a spare pixel
        return scatter_add(blocks, places, axis=2, size=pixels + 1)[..., 1:].reshape(shape)


OPS = {
    "AveragePool": Op(_average_pool, check=_check_average_pool),
    "Col2Im": Op(_col2im, wraps=True, check=check_sizes),
    "GlobalAveragePool": Op(_global_average_pool),
    "GlobalLpPool": Op(_global_lp_pool, check=check_sizes),
    "GlobalMaxPool": Op(_global_max_pool),
    "LpPool": Op(_lp_pool, check=check_window),
    "LRN": Op(_lrn, check=check_sizes),
    "MaxPool": Op(_max_pool, (0, "int64"), outputs=2, check=check_window),
    "MaxUnpool": Op(_max_unpool, check=check_sizes),
}
