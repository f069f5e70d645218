"""Where ONNX's windows go. Its tensors are [batch, channels, *spatial], and our kernels' are not.

So each op moves the channels last, and back. A compiled program drops the moves that cancel.
"""

from __future__ import annotations

import math
import reprlib
from contextlib import AbstractContextManager
from typing import Literal, NamedTuple, TypeAlias

from minitf.backends.interface import Shape, Window
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.onnx.op import Ints, Settings
from minitf.ops.allocation import allocating
from minitf.ops.nn.window_geometry import Margins, slide
from minitf.ops.shape.shapes import move_axis

AutoPad: TypeAlias = Literal["NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"]
Flag: TypeAlias = Literal[0, 1]

MAX_AXES = 3
_SMALLEST = {
    "kernel_shape": 1, "strides": 1, "dilations": 1, "output_shape": 1, "group": 1,
    "offset_group": 1, "p": 1, "size": 1, "pads": 0, "output_padding": 0, "pooled_shape": 1,
    "output_height": 1, "output_width": 1,
}  # fmt: skip


def channels_last(x: Tensor) -> Tensor:
    if x.rank < 3:
        raise ValueError(f"its input must be [batch, channels, *spatial], but has shape {x.shape}")
    return move_axis(x, 1, -1)


def channels_first(y: Tensor) -> Tensor:
    return move_axis(y, -1, 1)


def check_sizes(settings: Settings) -> None:
    """For `check`: the attributes that are sizes, steps and counts."""
    for name in _SMALLEST.keys() & settings.keys():
        values = settings[name] if isinstance(settings[name], tuple) else [settings[name]]
        least, most = _SMALLEST[name], limits.MAX_SETTING
        if not all(least <= value <= most for value in values):
            raise ValueError(f"attribute {name!r} must be from {least} to {most}, the limit")


def check_window(settings: Settings) -> None:
    """For `check`, in an op that runs one of our kernels."""
    check_sizes(settings)
    if len(settings["kernel_shape"]) > MAX_AXES:
        raise ValueError(f"over {MAX_AXES} spatial axes are not supported")


def making(shape: Shape, op: str, examples: int | None = None) -> AbstractContextManager[None]:
    """`allocating`, for a result that a few numbers in a file can make vast."""
    if math.prod(shape) > limits.MAX_EXAMPLE_SIZE * (shape[0] if examples is None else examples):
        most = f"{limits.MAX_EXAMPLE_SIZE} numbers for each example"
        raise ValueError(f"a result of shape {shape} has over {most}, the limit")
    return allocating(shape, op)


def sizes_in(x: Tensor) -> Ints:
    """The values of an input that is a shape."""
    sizes = tuple(x.data().tolist())
    if x.rank != 1 or not all(type(size) is int and size >= 0 for size in sizes):
        raise ValueError(f"a shape must be a list of sizes, but got {reprlib.repr(sizes)}")
    return sizes


def each_axis(values: Ints, count: int, default: int, name: str) -> Ints:
    if values and len(values) != count:
        raise ValueError(f"{name!r} must hold {count} numbers for this input, but is {values}")
    return values or (default,) * count


def halves(total: int, auto_pad: str) -> tuple[int, int]:
    """Padding before and after. An odd cell goes at the upper end only if that is asked for."""
    less, more = total // 2, total - total // 2
    return (less, more) if auto_pad == "SAME_UPPER" else (more, less)


class Sliding(NamedTuple):
    """The attributes that every window has, with an entry for each spatial axis."""

    size: Ints
    strides: Ints
    dilations: Ints
    pads: Margins
    auto_pad: str

    @property
    def spans(self) -> Ints:
        return tuple((taps - 1) * gap + 1 for taps, gap in zip(self.size, self.dilations))

    def margins(self, lengths: Shape) -> Margins:
        """Automatic padding is just enough for ceil(length / stride) windows."""
        if not self.auto_pad.startswith("SAME"):
            return self.pads
        return tuple(
            halves(max(span - (length - 1) % stride - 1, 0), self.auto_pad)
            for length, span, stride in zip(lengths, self.spans, self.strides)
        )

    def over(self, lengths: Shape, ceil_mode: int = 0) -> Window:
        """With `ceil_mode` a last, partial step counts, unless it starts beyond the input."""
        margins, rounding = self.margins(lengths), "ceil" if ceil_mode else None
        window = slide(
            "window", lengths, self.size, self.strides, self.dilations, margins, rounding
        )
        if 0 in window.output:
            raise ValueError(f"its window spans {self.spans}, too much for an input of {lengths}")
        if ceil_mode:
            counts = [
                count - ((count - 1) * stride >= before + length)
                for length, _, stride, _, before, count in zip(*window)
            ]
            window = window._replace(output=tuple(counts))
        return window


def sliding(
    axes: int, size: Ints, strides: Ints, dilations: Ints, pads: Ints, auto_pad: str = "NOTSET"
) -> Sliding:
    if axes < 1:
        raise ValueError("its input must be [batch, channels, *spatial], but has no spatial axis")
    if len(size) != axes or min(size) < 1:
        raise ValueError(f"its window must have {axes} sizes above 0, but has {size}")
    pads = each_axis(() if auto_pad == "VALID" else pads, 2 * axes, 0, "pads")
    return Sliding(
        size,
        each_axis(strides, axes, 1, "strides"),
        each_axis(dilations, axes, 1, "dilations"),
        tuple(zip(pads[:axes], pads[axes:])),
        auto_pad,
    )
