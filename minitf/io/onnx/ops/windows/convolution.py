"""Convolutions. ONNX's filters are [out, in / groups, *spatial], and ours [*spatial, in, out]."""

from __future__ import annotations

from minitf.backends.interface import Shape, Window
from minitf.core.convert import as_float, as_pair
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op
from minitf.io.onnx.ops.windows.sliding import (
    MAX_AXES,
    AutoPad,
    Sliding,
    channels_first,
    channels_last,
    check_window,
    each_axis,
    halves,
    making,
    sliding,
)
from minitf.ops.nn.window_geometry import Margins
from minitf.ops.nn.window_primitives import convolve, to_input
from minitf.ops.shape.joining import concat


def conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    x, w = as_pair("Conv", x, w, as_float, ("X", "W"))
    how = sliding(x.rank - 2, filter_size(w, kernel_shape), strides, dilations, pads, auto_pad)
    check_channels(x, w, group, w.shape[1] * group)
    window = how.over(x.shape[2:])
    shape = (len(x), *window.output, len(w))
    with making(shape, "Conv"):
        return biased(_grouped(convolve, channels_last(x), w, group, window, shape), bias)


def _conv_transpose(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Tensor:
    """The transpose of the convolution, with the same filters, that takes the result to x."""
    x, w = as_pair("ConvTranspose", x, w, as_float, ("X", "W"))
    how = sliding(x.rank - 2, filter_size(w, kernel_shape), strides, dilations, pads, auto_pad)
    check_channels(x, w, group, len(w))
    if len(output_shape) == x.rank:  # some writers count the batch and the channels
        output_shape = output_shape[2:]
    lengths, margins = _uncropped(how, x.shape[2:], output_padding, output_shape)
    lengths = tuple(length - sum(margin) for length, margin in zip(lengths, margins))
    if min(lengths) < 1:
        raise ValueError(f"its result cannot have a size of {lengths}")
    before = tuple(margin[0] for margin in margins)
    window = Window(lengths, how.size, how.strides, how.dilations, before, x.shape[2:])
    shape = (len(x), *lengths, w.shape[1] * group)
    with making(shape, "ConvTranspose"):
        return biased(_grouped(to_input, channels_last(x), w, group, window, shape), bias)


def _uncropped(how: Sliding, counts: Shape, extra: Ints, wanted: Ints) -> tuple[Shape, Margins]:
    """The lengths that `counts` windows cover, and how much to cut from each end."""
    extra = each_axis(extra, len(counts), 0, "output_padding")
    lengths = tuple(
        (count - 1) * stride + span + more
        for count, stride, span, more in zip(counts, how.strides, how.spans, extra)
    )
    if not wanted and how.auto_pad.startswith("SAME"):
        wanted = tuple(count * stride for count, stride in zip(counts, how.strides))
    if not wanted:
        return lengths, how.pads
    totals = [a - b for a, b in zip(lengths, each_axis(wanted, len(counts), 0, "output_shape"))]
    return lengths, tuple(halves(n, how.auto_pad) if n > 0 else (0, n) for n in totals)


def _grouped(
    kernel: Primitive, x: Tensor, w: Tensor, groups: int, window: Window, shape: Shape
) -> Tensor:
    """Each group of channels has its own filters. With one channel in each, that is depthwise."""
    filters = w.transpose([*range(2, w.rank), 1, 0])
    if groups == 1:
        return kernel(x, filters, shape=shape, window=window, depthwise=False)
    if w.shape[1] == 1:
        filters = filters.reshape([*window.size, groups, len(w) // groups])
        return kernel(x, filters, shape=shape, window=window, depthwise=True)
    shape = (*shape[:-1], shape[-1] // groups)
    pairs = zip(x.split(groups, -1), filters.split(groups, -1))
    return concat([kernel(*two, shape=shape, window=window, depthwise=False) for two in pairs], -1)


def filter_size(w: Tensor, kernel_shape: Ints) -> Ints:
    if w.rank > MAX_AXES + 2:
        raise ValueError(f"over {MAX_AXES} spatial axes are not supported")
    if kernel_shape not in ((), w.shape[2:]):
        raise ValueError(f"'kernel_shape' is {kernel_shape}, but its filters have shape {w.shape}")
    return w.shape[2:]


def check_channels(x: Tensor, w: Tensor, groups: int, channels: int) -> None:
    if x.shape[1] != channels or len(w) % groups:
        raise ValueError(
            f"filters of shape {w.shape}, in {groups} group(s), "
            f"do not suit an input with {x.shape[1]} channels"
        )


def biased(y: Tensor, bias: Tensor | None) -> Tensor:
    """The result with its channels first. The bias is added before that, so that it can fuse."""
    if bias is not None and bias.shape != y.shape[-1:]:
        raise ValueError(f"its bias must have shape {y.shape[-1:]}, but has {bias.shape}")
    return channels_first(y if bias is None else y + bias)


OPS = {
    "Conv": Op(conv, check=check_window),
    "ConvTranspose": Op(_conv_transpose, check=check_window),
}
