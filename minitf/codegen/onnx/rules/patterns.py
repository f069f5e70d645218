"""Ops that we compose from several primitives, and that ONNX has whole.

A pattern looks back from the last of its instructions, and returns None if it does not fit. The
earlier ones have their nodes already, but those are not written unless something else needs them.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.codegen.onnx.lowering import Held, Lowering, natural
from minitf.codegen.onnx.rules import windows
from minitf.codegen.onnx.rules.arrays import reduction
from minitf.core.dtypes import FLOATS
from minitf.ops.nn.window_geometry import tap_counts
from minitf.program.program import Value


def _input_of(g: Lowering, y: Value | None, op: str, second: Any = None) -> Value | None:
    """x, if y is `op(x)`, or `op(x, second)` for that number."""
    made = y and g.made_by(y, op)
    return made.inputs[0] if made and second in (None, g.number(made.inputs[-1])) else None


def _in_place(g: Lowering, op: str, x: Value, *others: Any, **attributes: Any) -> Held:
    order = g.order_of(x)
    operands = [g.operand(v, order) if isinstance(v, Value) else v for v in others]
    return Held(g.get(x, order).op(op, *operands, **attributes), order)


def _normalized(g: Lowering, op: str, shifted: Value | None, total: Value | None) -> Held | None:
    """For `shifted = x - x.max(axis)` and `total = shifted.exp().sum(axis)`."""
    sum_, sub = total and g.made_by(total, "sum"), shifted and g.made_by(shifted, "sub")
    if not (sum_ and sub and _input_of(g, sum_.inputs[0], "exp") is shifted):
        return None
    x, peak, axes = sub.inputs[0], g.made_by(sub.inputs[1], "max"), sum_.attrs["axes"]
    if not (peak and peak.inputs[0] is x and peak.attrs == sum_.attrs):
        return None
    is_along_one_axis = len(axes) == 1 and sum_.attrs["keep_dims"]
    return _in_place(g, op, x, axis=g.order_of(x).index(axes[0])) if is_along_one_axis else None


def _softmax(g: Lowering, y: Value, a: Value, b: Value) -> Held | None:
    return _normalized(g, "Softmax", _input_of(g, a, "exp"), b)


def _log_softmax(g: Lowering, y: Value, a: Value, b: Value) -> Held | None:
    return _normalized(g, "LogSoftmax", a, _input_of(g, b, "log"))


def _mean(g: Lowering, y: Value, a: Value, b: Value) -> Any:
    total = g.made_by(a, "sum")
    if not total or y.dtype not in FLOATS:
        return None
    sizes = [total.inputs[0].shape[axis] for axis in total.attrs["axes"]]
    if not all(isinstance(n, int) and n for n in sizes) or g.number(b) != math.prod(sizes):
        return None
    return reduction("ReduceMean")(g, y, *total.inputs, **total.attrs)


def _average_pool(g: Lowering, y: Value, a: Value, b: Value) -> Held | None:
    """A convolution of each channel with ones, over the number of taps."""
    sums, counts = g.made_by(a, "convolve"), g.array(b)
    if not sums or not sums.attrs["depthwise"] or counts is None or y.shape != a.shape:
        return None
    (x, filters), window = sums.inputs, sums.attrs["window"]
    ones = g.array(filters)
    if ones is None or ones.shape[-1] > 1 or not (ones == 1).all() or max(window.dilations) > 1:
        return None
    counts_padding = bool((counts == math.prod(window.size)).all())
    if not windows.has_plain_margins(window) or not (
        counts_padding or (counts == tap_counts(window)[..., None]).all()
    ):
        return None
    order = windows.channels_first(window)
    wire = windows.slid("AveragePool", g.get(x, order), window, count_include_pad=counts_padding)
    return Held(wire, order)


def _bias(g: Lowering, y: Value, a: Value, b: Value) -> Held | None:
    """A vector along the channels becomes the third input of a Conv or a Gemm."""
    if a not in g.held or y.shape != a.shape or y.dtype not in FLOATS or len(y.shape) < 2:
        return None
    (wire, order), bias = g.held[a], g.array(b)
    op = wire.node and {"MatMul": "Gemm"}.get(wire.node.op, wire.node.op)
    if not wire.node or op not in ("Conv", "ConvTranspose", "Gemm") or wire.node.inputs[2:]:
        return None
    if bias is None or (op == "Gemm" and len(order) > 2) or not _is_only_use(g, a):
        return None
    channels, sizes = y.shape[order[1]], (1,) * (len(order) - bias.ndim) + bias.shape
    if not bias.size == sizes[order[1]] == channels:
        return None
    x, weights = wire.node.inputs
    return Held(x.op(op, weights, g.get(b, shape=[channels]), **wire.node.attributes), order)


def _is_only_use(g: Lowering, x: Value) -> bool:
    """Otherwise the product would be computed twice."""
    source = _input_of(g, x, "transpose")
    return g.program.uses[x] == 1 and (source is None or _is_only_use(g, source))


def _clip(g: Lowering, y: Value, a: Value, b: Value) -> Held | None:
    inner, high = g.made_by(a, "relu", "maximum"), g.number(b)
    low = inner and (0 if inner.op == "relu" else g.number(inner.inputs[1]))
    if not inner or low is None or high is None or y.dtype not in FLOATS or not low <= high:
        return None
    return _in_place(g, "Clip", inner.inputs[0], low, high)


def _rectifier(g: Lowering, y: Value, is_positive: Value, x: Value, other: Value) -> Held | None:
    """`where(x > 0, x, other)`. onnxruntime has these in float32 alone."""
    if _input_of(g, is_positive, "greater", 0) is not x or y.shape != x.shape:
        return None
    if y.dtype != "float32":
        return None
    if _input_of(g, _input_of(g, other, "expm1"), "minimum", 0) is x:
        return _in_place(g, "Elu", x)
    product = g.made_by(other, "mul")
    if not product or product.inputs[0] is not x or g.array(slope := product.inputs[1]) is None:
        return None
    if (alpha := g.number(slope)) is None:
        return _in_place(g, "PRelu", x, slope)
    return _in_place(g, "LeakyRelu", x, alpha=alpha)


def _repeat(g: Lowering, y: Value, a: Value, shape: Any) -> Held | None:
    """Upsampling: an axis of 1 is added, stretched, and merged with the one before it."""
    column = _input_of(g, a, "broadcast_to")
    x = _input_of(g, column, "reshape")
    if not (column and x) or y.dtype != "float32" or not len(x.shape) == len(shape) > 2:
        return None
    for axis in natural(x)[1:]:
        before, after, times = x.shape[: axis + 1], x.shape[axis + 1 :], a.shape[axis + 1 :][:1]
        steps = (*before, 1, *after), (*before, *times, *after)
        if (column.shape, a.shape) == steps and isinstance(times[0], int):
            if shape != (*before[:-1], before[-1] * times[0], *after):
                return None
            order = g.order_of(x)
            wire, scales = g.get(x, order), np.where(np.equal(order, axis), times[0], 1)
            if (earlier := wire.node) and earlier.op == "Resize":  # along another axis
                wire, scales = earlier.inputs[0], scales * earlier.inputs[2].parts[0]
            how = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
            return Held(wire.op("Resize", np.zeros(0), scales, **how), order)
    return None


def _grouped(g: Lowering, y: Value, *pieces: Value, axis: int) -> Held | None:
    """Convolutions of equal shares of the channels, side by side."""
    parts = [part for x in pieces if (part := g.made_by(x, *windows.CONVOLUTIONS))]
    cuts = [cut for part in parts if (cut := g.made_by(part.inputs[0], "slice"))]
    if len(cuts) < len(pieces) or axis != natural(y)[-1] or parts[0].attrs["depthwise"]:
        return None
    first, x = parts[0], cuts[0].inputs[0]
    share, window = first.inputs[0].shape[-1], first.attrs["window"]
    for i, (part, cut) in enumerate(zip(parts, cuts)):
        *others, channels = cut.attrs["ranges"]
        is_whole = cut.outputs[0].shape[:-1] == x.shape[:-1] and all(r.step == 1 for r in others)
        is_share = cut.inputs[0] is x and channels == range(i * share, (i + 1) * share)
        if not (is_whole and is_share and (part.op, part.attrs) == (first.op, first.attrs)):
            return None
    if share * len(parts) != x.shape[-1]:
        return None
    order, filters = windows.filter_order(window), [part.inputs[1] for part in parts]
    views = [w.transpose(order) for each in filters if (w := g.array(each)) is not None]
    if len(views) == len(filters):
        weights = g.weight(views, y.dtype, (len(views) * len(views[0]), *views[0].shape[1:]))
    else:
        head, *rest = [g.get(each, order) for each in filters]
        weights = head.op("Concat", *rest, axis=0)
    order = windows.channels_first(window)
    return Held(windows.CONVOLUTIONS[first.op](g.get(x, order), weights, len(parts), window), order)


PATTERNS: dict[str, list[Callable[..., Held | None]]] = {
    "div": [_softmax, _mean, _average_pool],
    "sub": [_log_softmax],
    "add": [_bias],
    "minimum": [_clip],
    "where": [_rectifier],
    "reshape": [_repeat],
    "concat": [_grouped],
}
