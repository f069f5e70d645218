"""The ops of its own that onnxruntime's quantizer writes.

In most, each input is three: the integers, their scale and their zero point. The result's scale
and zero point follow. So they dequantize, run the float op, and quantize.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from minitf.core.tensor import Tensor
from minitf.io.onnx.element_types import TYPES
from minitf.io.onnx.op import Floats, Ints, Op, Settings, Texts, Types
from minitf.io.onnx.ops.networks import activations, quantization, recurrent
from minitf.io.onnx.ops.networks.products import fitting
from minitf.io.onnx.ops.networks.quantization import by_column, centred, integer_matmul, quantized
from minitf.io.onnx.ops.windows import pooling
from minitf.io.onnx.ops.windows.sliding import AutoPad, check_window
from minitf.ops.checks import of_rank
from minitf.ops.linalg.products import matmul
from minitf.ops.math.comparison import where
from minitf.ops.shape.joining import concat, stack


def _real(q: Tensor, scale: Tensor, zero: Tensor | None) -> Tensor:
    return centred(q, None if zero is None else zero.reshape([])) * scale.reshape([])


def _stored(y: Tensor, scale: Tensor | None, zero: Tensor | None, types: Types) -> Tensor:
    """In the type of the first of `types`."""
    if scale is None:
        raise ValueError("its result has no scale")
    return quantized(y / scale.reshape([]), None if zero is None else zero.reshape([]), types[0])


def _binary(function: Callable[[Tensor, Tensor], Tensor]) -> Op:
    def run(
        a: Tensor, a_scale: Tensor, a_zero: Tensor | None = None, b: Tensor | None = None,
        b_scale: Tensor | None = None, b_zero: Tensor | None = None, scale: Tensor | None = None,
        zero: Tensor | None = None, *, types: Types,
    ) -> Tensor:  # fmt: skip
        if b is None or b_scale is None:
            raise ValueError("its second input is missing")
        y = function(_real(a, a_scale, a_zero), _real(b, b_scale, b_zero))
        return _stored(y, scale, zero, types)

    return Op(run)


def _sigmoid(
    x: Tensor, x_scale: Tensor, x_zero: Tensor | None = None, scale: Tensor | None = None,
    zero: Tensor | None = None, *, types: Types,
) -> Tensor:  # fmt: skip
    return _stored(_real(x, x_scale, x_zero).sigmoid(), scale, zero, types)


def _leaky_relu(
    x: Tensor, x_scale: Tensor, x_zero: Tensor | None = None, scale: Tensor | None = None,
    zero: Tensor | None = None, *, alpha: float = 0.01, types: Types,
) -> Tensor:  # fmt: skip
    return _stored(_real(x, x_scale, x_zero).leaky_relu(alpha), scale, zero, types)


def _softmax(
    x: Tensor, x_scale: Tensor, x_zero: Tensor | None = None, scale: Tensor | None = None,
    zero: Tensor | None = None, *, axis: int = -1, own_opset: int, types: Types,
) -> Tensor:  # fmt: skip
    softmax = activations.OPS["Softmax"].function
    y = softmax(_real(x, x_scale, x_zero), axis=axis, opset=own_opset)
    return _stored(y, scale, zero, types)


def _average_pool(
    x: Tensor, x_scale: Tensor, x_zero: Tensor | None = None, scale: Tensor | None = None,
    zero: Tensor | None = None, *, auto_pad: AutoPad = "NOTSET", ceil_mode: Literal[0, 1] = 0,
    channels_last: Literal[0] = 0, count_include_pad: Literal[0, 1] = 0, kernel_shape: Ints,
    pads: Ints = (), strides: Ints = (), types: Types,
) -> Tensor:  # fmt: skip
    y = pooling.OPS["AveragePool"].function(
        _real(x, x_scale, x_zero), auto_pad=auto_pad, ceil_mode=ceil_mode,
        count_include_pad=count_include_pad, kernel_shape=kernel_shape, pads=pads, strides=strides,
    )  # fmt: skip
    return _stored(y, scale, zero, types)


def _global_average_pool(
    x: Tensor, x_scale: Tensor, x_zero: Tensor, scale: Tensor, zero: Tensor, *,
    channels_last: Literal[0] = 0, types: Types,
) -> Tensor:  # fmt: skip
    y = pooling.OPS["GlobalAveragePool"].function(_real(x, x_scale, x_zero))
    return _stored(y, scale, zero, types)


def _concat(scale: Tensor, zero: Tensor, *parts: Tensor, axis: int, types: Types) -> Tensor:
    triples = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return _stored(concat([_real(*each) for each in triples], axis), scale, zero, types[1:])


def _where(
    condition: Tensor, a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor,
    b_zero: Tensor, scale: Tensor, zero: Tensor, *, types: Types,
) -> Tensor:  # fmt: skip
    y = where(condition, _real(a, a_scale, a_zero), _real(b, b_scale, b_zero))
    return _stored(y, scale, zero, types[1:])


def _gemm(
    a: Tensor, a_scale: Tensor, a_zero: Tensor, b: Tensor, b_scale: Tensor, b_zero: Tensor,
    bias: Tensor | None = None, scale: Tensor | None = None, zero: Tensor | None = None, *,
    alpha: float = 1.0, transA: int = 0, transB: int = 0, types: Types,
) -> Tensor:  # fmt: skip
    """With no scale for its result, that is in floats."""
    a, b = a.transpose() if transA else a, b.transpose() if transB else b
    sums = integer_matmul(a, b, a_zero, b_zero)
    sums = sums if bias is None else sums + fitting(bias, sums.shape, "C")
    factor = alpha * a_scale.reshape([]) * by_column(b_scale, b)
    if scale is None:
        return sums.cast("float32") * factor
    steps = sums.cast("float32") * (factor / scale.reshape([]))
    return quantized(steps, None if zero is None else zero.reshape([]), _gemm_type(types, {})[0])


def _gemm_type(types: Types, _: Settings) -> Types:
    return [(len(types) > 8 and types[8]) or TYPES["float32"]]


def _lstm(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None = None, lengths: Tensor | None = None,
    h: Tensor | None = None, c: Tensor | None = None, peepholes: Tensor | None = None,
    w_scale: Tensor | None = None, w_zero: Tensor | None = None, r_scale: Tensor | None = None,
    r_zero: Tensor | None = None, *, activations: Texts = (), activation_alpha: Floats = (),
    activation_beta: Floats = (), clip: float | None = None, hidden_size: int | None = None,
    direction: recurrent.Direction = "forward", input_forget: int = 0,
) -> list[Tensor]:  # fmt: skip
    """The weights are bytes, so x and each h are rounded to bytes before they meet them."""

    def rounded(values: Tensor) -> Tensor:
        return _real(*quantization.quantize_dynamically(values))

    def weight(q: Tensor, scale: Tensor | None, zero: Tensor | None) -> Tensor:
        if scale is None or zero is None:
            raise ValueError("its weights need scales and zero points")
        shape = [len(of_rank(3, q, "a weight", "LSTM")), 1, -1]
        return (centred(q, zero.reshape(shape)) * scale.reshape(shape)).swap_axes(1, 2)

    return recurrent.lstm(
        rounded, rounded(x), weight(w, w_scale, w_zero), weight(r, r_scale, r_zero), b, lengths,
        h, c, peepholes, activations=activations, activation_alpha=activation_alpha,
        activation_beta=activation_beta, clip=clip, direction=direction, hidden_size=hidden_size,
        input_forget=input_forget,
    )  # fmt: skip


def _matmul_in_few_bits(
    x: Tensor, packed: Tensor, scales: Tensor, zeros: Tensor | None = None,
    order: Tensor | None = None, bias: Tensor | None = None, *, K: int, N: int, block_size: int,
    bits: Literal[2, 4, 8] = 4, accuracy_level: int = 0,
) -> Tensor:  # fmt: skip
    """x @ w, where each of w's N columns is K values in blocks, with a scale for each block."""
    if order is not None:
        raise ValueError("the input 'g_idx' is not supported")
    if min(K, N, block_size) < 1:
        raise ValueError("'K', 'N' and 'block_size' must be positive")

    def unpacked(data: Tensor) -> Tensor:
        fields = [data // 2**shift % 2**bits for shift in range(0, 8, bits)]  # the lowest first
        return stack(fields, -1).reshape([N, -1]).cast("float32")

    blocks = -(-K // block_size)
    if zeros is not None:
        zeros = unpacked(zeros)[:, :blocks] if zeros.dtype == packed.dtype else zeros
    steps = unpacked(packed).reshape([N, blocks, block_size])
    steps = steps - (2 ** (bits - 1) if zeros is None else zeros.reshape([N, blocks, 1]))
    w = (steps * scales.reshape([N, blocks, 1])).reshape([N, -1])[:, :K]
    y = matmul(x, w, False, True)
    return y if bias is None else y + fitting(bias, y.shape, "bias")


_OPS = {
    "DequantizeLinear": quantization.OPS["DequantizeLinear"],
    "DynamicQuantizeLSTM": Op(
        _lstm, outputs=3, check=recurrent.OPS["LSTM"].check, not_learned=(8, 10)
    ),
    "MatMulNBits": Op(_matmul_in_few_bits, not_learned=(2, 3)),
    "QGemm": Op(_gemm, _gemm_type, not_learned=(4,)),
    "QLinearAdd": _binary(lambda a, b: a + b),
    "QLinearAveragePool": Op(_average_pool, check=check_window),
    "QLinearConcat": Op(_concat, (1,)),
    "QLinearGlobalAveragePool": Op(_global_average_pool),
    "QLinearLeakyRelu": Op(_leaky_relu),
    "QLinearMul": _binary(lambda a, b: a * b),
    "QLinearSigmoid": Op(_sigmoid),
    "QLinearSoftmax": Op(_softmax),
    "QLinearWhere": Op(_where, (1,)),
    "QuantizeLinear": quantization.OPS["QuantizeLinear"],
}
OPS = {f"com.microsoft.{name}": op for name, op in _OPS.items()}
