"""Convolution and pooling. ONNX's images are [batch, channels, *spatial], and its filters
[out, in / groups, *spatial].
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minitf.backends.interface import Shape, Window
from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Held, Lowering, Order, Rule
from minitf.codegen.onnx.rules.arrays import padded
from minitf.codegen.onnx.rules.indexing import scattered
from minitf.core.dtypes import INTEGERS, limits
from minitf.ops.nn.window_geometry import tap_counts
from minitf.program.program import Value


def channels_first(window: Window) -> Order:
    rank = len(window.size)
    return (0, rank + 1, *range(1, rank + 1))


def filter_order(window: Window) -> Order:
    rank = len(window.size)
    return (rank + 1, rank, *range(rank))


def overhangs(window: Window) -> list[int]:
    """How far the last window reaches past the input's end. It is negative if it stops short."""
    return [
        (count - 1) * stride + (size - 1) * dilation + 1 - before - length
        for length, size, stride, dilation, before, count in zip(*window)
    ]


def slid(op: str, x: Wire, window: Window, *others: Wire, **attributes: Any) -> Wire:
    """An op that slides the window over x. ONNX counts windows by itself, and may find more."""
    pads = [*window.before, *(max(n, 0) for n in overhangs(window))]
    if max(window.dilations) > 1:
        attributes["dilations"] = window.dilations
    y = x.op(op, *others, kernel_shape=window.size, strides=window.strides, pads=pads, **attributes)
    return _first_windows(y, window)


def _first_windows(y: Wire, window: Window) -> Wire:
    if all(n > -stride for n, stride in zip(overhangs(window), window.strides)):
        return y
    rank = len(window.size)
    return y.op("Slice", [0] * rank, window.output, [*range(2, rank + 2)])


def _filters(g: Lowering, filters: Value, window: Window, depthwise: bool) -> tuple[Wire, int]:
    """The weights, and the number of groups."""
    if not depthwise:
        return g.get(filters, filter_order(window)), 1
    (*size, channels, multiplier), rank = filters.shape, len(window.size)
    order = (rank, rank + 1, *range(rank))
    return g.get(filters, order, [channels * multiplier, 1, *size]), channels


def convolved(x: Wire, weights: Wire, groups: int, window: Window) -> Wire:
    return slid("Conv", x, window, weights, group=groups)


def convolved_back(dy: Wire, weights: Wire, groups: int, window: Window) -> Wire:
    """Pixels that no window reads get zeros, by `output_padding` as far as ONNX lets it go."""
    after, rank = overhangs(window), len(window.size)
    unread = [max(-n, 0) for n in after]
    extra = [n if n < stride else 0 for n, stride in zip(unread, window.strides)]
    x = dy.op(
        "ConvTranspose", weights, group=groups, kernel_shape=window.size, strides=window.strides,
        dilations=window.dilations, pads=[*window.before, *(max(n, 0) for n in after)],
        output_padding=extra,
    )  # fmt: skip
    return padded(x, [0] * (rank + 2), [0, 0, *(n - m for n, m in zip(unread, extra))])


CONVOLUTIONS = {"convolve": convolved, "convolve_to_input": convolved_back}


def _convolution(op: str) -> Rule:
    def rule(
        g: Lowering, y: Value, x: Value, w: Value, shape: Shape, window: Window, depthwise: bool
    ) -> Held:
        order, filters = channels_first(window), _filters(g, w, window, depthwise)
        return Held(CONVOLUTIONS[op](g.get(x, order), *filters, window), order)

    return rule


def _to_filters(
    g: Lowering, y: Value, x: Value, dy: Value, shape: Shape, window: Window, depthwise: bool
) -> Held:
    """A convolution of x with dy for its filters, in which the batch is what gets summed over."""
    (batch, *_, channels), rank = x.shape, len(window.size)
    lengths, size, strides, dilations, before, output = window
    swapped = Window(lengths, output, dilations, strides, before, size)
    order = (rank + 1, *range(rank + 1))
    images = g.get(x, order, [1, channels * batch, *lengths] if depthwise else None)
    wire = convolved(images, g.get(dy, order), channels if depthwise else 1, swapped)
    wire = wire.reshape([channels, shape[-1], *size]) if depthwise else wire
    return Held(wire, (rank, rank + 1, *range(rank)))


def has_plain_margins(window: Window) -> bool:
    """Whether every window reads some of the input, as ONNX's pools require."""
    margins = zip([*window.before, *overhangs(window)], window.size * 2, window.dilations * 2)
    return all(margin < (size if dilation == 1 else 1) for margin, size, dilation in margins)


def _pool_input(g: Lowering, x: Value, window: Window) -> tuple[Wire, Window]:
    """The images as floats, with any awkward margins written out, and the window over those."""
    wire = g.get(x, channels_first(window)).cast("float64" if x.dtype in INTEGERS else x.dtype)
    if has_plain_margins(window):
        return wire, window
    after = [max(n, 0) for n in overhangs(window)]
    lowest = limits(x.dtype)[0] if x.dtype in INTEGERS else -math.inf
    lengths = tuple(map(sum, zip(window.before, window.input, after)))
    wire = padded(wire, [0, 0, *window.before], [0, 0, *after], lowest)
    return wire, window._replace(input=lengths, before=(0,) * len(after))


def _max_pool(g: Lowering, y: Value, x: Value, window: Window) -> Held:
    wire = slid("MaxPool", *_pool_input(g, x, window))
    if x.dtype not in INTEGERS and not (counts := tap_counts(window)).all():
        # For a window of padding alone, onnxruntime gives the lowest finite number.
        wire = g.graph.constant(counts > 0, "bool").where(wire, -math.inf)
    return Held(wire.cast(y.dtype), channels_first(window))


def _max_pool_positions(g: Lowering, y: Value, x: Value, window: Window) -> Held:
    """MaxPool's indices run through the whole batch. Ours start again in each channel."""
    images, inner = _pool_input(g, x, window)
    pads = [*inner.before, *(max(n, 0) for n in overhangs(inner))]
    _, indices = g.graph.node(
        "MaxPool", [images], [images.dtype, "int64"],
        dilations=inner.dilations, kernel_shape=inner.size, pads=pads, strides=inner.strides,
    )  # fmt: skip
    positions = _first_windows(indices, inner).op("Mod", math.prod(inner.input)).cast("int32")
    if inner != window:
        table = np.arange(math.prod(window.input)).reshape(window.input)
        widths = [(b, n - m - b) for b, n, m in zip(window.before, inner.input, window.input)]
        table = np.pad(table, widths, constant_values=-1).ravel()
        positions = positions.like(table).op("Gather", positions)
    return Held(positions.reshape([y.shape[0], y.shape[2], y.shape[1]]), (0, 2, 1))


# A position of -1 means nowhere. ONNX takes it for the last place, so a spare one goes there.


def _pick(g: Lowering, y: Value, x: Value, positions: Value) -> Wire:
    return padded(g.get(x), [0, 0, 0], [0, 1, 0]).op("GatherElements", g.get(positions), axis=1)


def _unpick(g: Lowering, y: Value, dy: Value, positions: Value, size: int) -> Wire:
    totals = scattered(g.get(dy), g.get(positions), [*dy.shape], size + 1)
    return totals.op("Slice", [0], [size], [1])


RULES: dict[str, Rule] = {
    **{op: _convolution(op) for op in CONVOLUTIONS},
    "convolve_to_filters": _to_filters,
    "max_pool": _max_pool,
    "max_pool_positions": _max_pool_positions,
    "pick": _pick,
    "unpick": _unpick,
}
