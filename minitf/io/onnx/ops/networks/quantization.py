"""Quantization: an integer q stands for the real number (q - zero point) * scale."""

from __future__ import annotations

import math
from collections.abc import Callable

from minitf.core.arguments import as_axis
from minitf.core.tensor import Tensor
from minitf.io.graph.short_types import SHORT_FLOATS, shortened
from minitf.io.onnx.element_types import TYPES, ElementType, numbered
from minitf.io.onnx.op import Ints, Op, Settings, Types
from minitf.io.onnx.ops.networks.products import fitting
from minitf.io.onnx.ops.windows.convolution import conv
from minitf.io.onnx.ops.windows.sliding import AutoPad, check_window
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import range as count_up

# float32 holds every integer up to 2**24, so it adds this many products of bytes exactly.
EXACT_TERMS = 2**24 // 255**2


def quantized(steps: Tensor, zero: Tensor | None, type: ElementType | None) -> Tensor:
    """A real number of steps, as the nearest value that the type has."""
    if not type or not type.span:
        raise ValueError(f"it cannot quantize to {type.name if type else 'an unknown type'}")
    rounded = steps.round() if zero is None else steps.round() + zero.cast(steps.dtype)
    low, high = type.span[0], type.span[-1]
    return where(rounded > low, rounded.minimum(high), low).cast(type.dtype)  # NaN is the lowest


def centred(q: Tensor, zero: Tensor | None) -> Tensor:
    """q - zero, in floats."""
    return q.cast("float32") if zero is None else q.cast("float32") - zero.cast("float32")


def spread(values: Tensor, x: Tensor, axis: int, block_size: int = 0) -> Tensor:
    """Scales or zero points, to broadcast over x: one in all, or one for each slice or block."""
    if values.size == 1 and not (block_size and values.rank):
        return values.reshape([])
    axis = as_axis(axis, x.rank, "quantization")
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    wanted = (*before, -(-length // block_size), *after) if block_size > 0 else (length,)
    if values.shape != wanted:
        raise ValueError(
            f"an input of shape {x.shape} needs scales and zero points of shape {wanted}, "
            f"not {values.shape}"
        )
    if block_size <= 0:
        return values.reshape([length, *[1] * len(after)])
    return values.gather(count_up(0, length, 1, "int64") // block_size, axis)


def _quantize(
    x: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,  # concerns only float8, which is refused
    types: Types,
) -> Tensor:
    steps = x / spread(scale, x, axis, block_size)
    divides_in = numbered(precision) if precision else types[1]
    if divides_in and divides_in.name in SHORT_FLOATS:
        steps = shortened(steps, divides_in.name)
    zero = None if zero is None else spread(zero, x, axis, block_size)
    return quantized(steps, zero, _quantized_type(types, {"output_dtype": output_dtype})[0])


def _quantized_type(types: Types, settings: Settings) -> Types:
    if settings["output_dtype"]:
        return [numbered(settings["output_dtype"])]
    return [(len(types) > 2 and types[2]) or TYPES["uint8"]]


def _dequantize(
    q: Tensor,
    scale: Tensor,
    zero: Tensor | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Tensor:
    zero = None if zero is None else spread(zero, q, axis, block_size)
    return centred(q, zero) * spread(scale, q, axis, block_size)


def _dequantized_type(types: Types, settings: Settings) -> Types:
    return [numbered(settings["output_dtype"]) if settings["output_dtype"] else types[1]]


def quantize_dynamically(x: Tensor) -> list[Tensor]:
    """Spread the range of x, widened to hold 0, over a byte. Also gives the scale and the zero."""
    low, high = (x.min().minimum(0), x.max().maximum(0)) if x.size else (x.sum(), x.sum())
    scale = where(high == low, 1, (high - low) / 255)
    zero = quantized(-low / scale, None, TYPES["uint8"])
    return [quantized(x / scale, zero, TYPES["uint8"]), scale, zero]


def _exact_sum(part: Callable[[slice], Tensor], count: int, at_once: int) -> Tensor:
    """Floats are the fast way to multiply, so they sum short runs. Integers add those up."""
    parts = (part(slice(i, i + at_once)).cast("int32") for i in range(0, count or 1, at_once))
    return sum(parts, next(parts))


def _by_row(values: Tensor, a: Tensor) -> Tensor:
    """One in all, or one for each row of a product's left side."""
    if values.size == 1:
        return values.reshape([])
    column = values.expand_dims(1) if values.rank == 1 else values
    return fitting(column, (*a.shape[:-1], 1), "a scale or zero point")


def by_column(values: Tensor, b: Tensor) -> Tensor:
    """One in all, or one for each column of a product's right side."""
    if values.size == 1:
        return values.reshape([])
    return fitting(values, (*b.shape[:-2], 1, *b.shape[-1:]), "a scale or zero point")


def integer_matmul(
    a: Tensor, b: Tensor, a_zero: Tensor | None = None, b_zero: Tensor | None = None
) -> Tensor:
    if not a.rank or not b.rank or a.shape[-1] != b.shape[-min(b.rank, 2)]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} cannot be multiplied")
    left = centred(a, None if a_zero is None else _by_row(a_zero, a))
    right = centred(b, None if b_zero is None else by_column(b_zero, b))

    def part(run: slice) -> Tensor:
        return left[..., run] @ (right[..., run, :] if b.rank > 1 else right[run])

    return _exact_sum(part, a.shape[-1], EXACT_TERMS)


def _quantized_matmul(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor,
    y_scale: Tensor, y_zero: Tensor, *, types: Types,
) -> Tensor:  # fmt: skip
    factor = _by_row(a_scale, a) * by_column(b_scale, b) / y_scale.reshape([])
    steps = integer_matmul(a, b, a_zero, b_zero).cast("float32") * factor
    return quantized(steps, y_zero.reshape([]), types[7])


def _integer_conv(
    x: Tensor, w: Tensor, x_zero: Tensor | None = None, w_zero: Tensor | None = None, *,
    auto_pad: AutoPad = "NOTSET", dilations: Ints = (), group: int = 1, kernel_shape: Ints = (),
    pads: Ints = (), strides: Ints = (),
) -> Tensor:  # fmt: skip
    if x.rank < 3 or w.rank != x.rank or x.shape[1] != group * w.shape[1]:
        raise ValueError(f"filters of shape {w.shape} do not suit an input of shape {x.shape}")
    images = centred(x, None if x_zero is None else x_zero.reshape([]))
    filters = centred(w, None if w_zero is None else spread(w_zero, w, 0))
    channels, at_once = w.shape[1], EXACT_TERMS // max(math.prod(w.shape[2:]), 1)
    if not at_once:  # a single channel's window is too large for float32
        images, filters, at_once = images.cast("float64"), filters.cast("float64"), channels or 1
    groups = images.reshape([len(x), group, channels, *x.shape[2:]])

    def part(run: slice) -> Tensor:
        kernel = filters[:, run]
        some = groups[:, :, run].reshape([len(x), group * kernel.shape[1], *x.shape[2:]])
        return conv(
            some, kernel, auto_pad=auto_pad, dilations=dilations, group=group,
            kernel_shape=kernel_shape, pads=pads, strides=strides,
        )  # fmt: skip

    return _exact_sum(part, channels, at_once)


def _quantized_conv(
    x: Tensor, x_scale: Tensor, x_zero: Tensor, w: Tensor, w_scale: Tensor, w_zero: Tensor,
    y_scale: Tensor, y_zero: Tensor, bias: Tensor | None = None, *,
    auto_pad: AutoPad = "NOTSET", dilations: Ints = (), group: int = 1, kernel_shape: Ints = (),
    pads: Ints = (), strides: Ints = (), types: Types,
) -> Tensor:  # fmt: skip
    sums = _integer_conv(
        x, w, x_zero, w_zero, auto_pad=auto_pad, dilations=dilations, group=group,
        kernel_shape=kernel_shape, pads=pads, strides=strides,
    )  # fmt: skip
    sums = sums if bias is None else sums + spread(bias, sums, 1)
    factor = x_scale.reshape([]) * spread(w_scale, sums, 1) / y_scale.reshape([])
    return quantized(sums.cast("float32") * factor, y_zero.reshape([]), types[7])


OPS = {
    "ConvInteger": Op(_integer_conv, ("int32",), check=check_window),
    "DequantizeLinear": Op(_dequantize, _dequantized_type, not_learned=(1,)),
    "DynamicQuantizeLinear": Op(quantize_dynamically, ("uint8", "float32", "uint8"), outputs=3),
    "MatMulInteger": Op(integer_matmul, ("int32",)),
    "QLinearConv": Op(_quantized_conv, (7,), check=check_window, not_learned=(1, 4, 6)),
    "QLinearMatMul": Op(_quantized_matmul, (7,), not_learned=(1, 4, 6)),
    "QuantizeLinear": Op(_quantize, _quantized_type, not_learned=(1,)),
}
