"""Random nodes of the ops in networks. Each function gives the inputs and the attributes of one."""

import numpy as np
import onnx

from tests.io.onnx.window_cases import Draw as BasicDraw

MICROSOFT = "com.microsoft."
ACTIVATIONS = ["Relu", "Tanh", "Sigmoid", "Softsign", "Softplus", "HardSigmoid", "LeakyRelu", "Elu"]
ACTIVATIONS += ["Affine", "ScaledTanh", "ThresholdedRelu"]


class Draw(BasicDraw):
    def maybe(self, value):
        return self.one(None, value)

    def flag(self):
        return self.one(0, 1)

    def any(self, least=0):
        return 2 * self.floats(*self.ints(1, 4, self.ints(least, 4)))

    def axis(self, x):
        return self.ints(-x.ndim, x.ndim - 1)

    def codes(self, dtype, *shape):
        span = np.iinfo(dtype)
        return self.random.integers(span.min, span.max + 1, shape).astype(dtype)

    def scale(self, *shape):
        return self.between(0.01, 0.03, *shape)

    def quantized(self, *shape, dtype=np.uint8):
        return [self.codes(dtype, *shape), self.scale(), self.codes(dtype)]


def activation(*opsets, inputs=1, **options):
    def case(draw):
        shape = draw.any().shape
        chosen = {name: draw.one(None, value) for name, value in options.items()}
        xs = [2 * draw.floats(*shape) for _ in range(inputs)]
        return xs, chosen | {"opset": draw.one(*opsets)}

    return case


def softmax(draw):
    x = draw.any(2)
    return [x], {"axis": draw.maybe(draw.axis(x)), "opset": draw.one(11, 12, 13)}


def matmul(draw):
    a, b = draw.one((), (2,), (2, 1, 3)), draw.one((4,), (4, 2), (3, 4, 5))
    if draw.ints(0, 3):
        return [draw.floats(*a, 4), draw.floats(*b)], {}
    return [np.int64(draw.codes(np.int32, *shape) // 4) for shape in ((*a, 4), b)], {}


def gemm(draw):
    how = {"transA": draw.flag(), "transB": draw.flag(), "opset": draw.one(7, 9, 13)}
    a, b = draw.floats(2, 3), draw.floats(3, 4)
    c = draw.floats(*draw.one((), (4,), (2, 1), (2, 4)))
    inputs = [a.T if how["transA"] else a, b.T if how["transB"] else b]
    inputs += [c] if how["opset"] < 11 or draw.flag() else []
    return inputs, how | {"alpha": draw.maybe(0.5), "beta": draw.one(None, 0.0, -2.0)}


def einsum(draw):
    equation = draw.one("bij,bjk->bik", "...ij, ...kj -> ...ki", "bii,bjk", "bij,bij->")
    return [draw.floats(2, 3, 3), draw.floats(2, 3, 3)], {"equation": equation}


def grouped_matmul(draw):
    flip, groups = draw.flag(), np.int64(draw.ints(0, 2, (4, 2)))
    w = draw.floats(3, 6, 5) if flip else draw.floats(3, 5, 6)
    inputs = [draw.floats(4, 5), w, groups, draw.maybe(draw.floats(3, 6))]
    return inputs, {"transB": flip, "opset": 29}


def dropout(draw):
    rate, is_training = draw.one((0.5, False), (0.0, True))
    if draw.flag():
        return [draw.any()], {"ratio": 0.3, "opset": draw.one(7, 10)}
    return [draw.any(), np.float32(rate), is_training], {"outputs": 2}


def batch_normalization(draw):
    x, how = draw.any(2), draw.one({"opset": 9}, {}, {"training_mode": 1, "outputs": 3})
    shape = x.shape[1:2]
    if not how:
        shape, how = x.shape[1:], {"spatial": 0, "opset": 7}
    vectors = [draw.between(0.5, 2, *shape) for _ in range(4)]
    return [x, *vectors], how | {"epsilon": 0.1, "momentum": draw.maybe(0.6)}


def instance_normalization(draw):
    x = draw.floats(2, 3, *draw.ints(3, 4, draw.ints(1, 3)))
    return [x, draw.floats(3), draw.floats(3)], {"epsilon": draw.maybe(0.1)}


def group_normalization(draw):
    groups, opset = draw.one(1, 2, 6), draw.one(18, 21)
    vectors = [draw.floats(6 if opset == 21 else groups) for _ in range(2)]
    return [draw.floats(2, 6, 3, 2), *vectors], {"num_groups": groups, "opset": opset}


def layer_normalization(draw, has_bias=True):
    x = draw.any(1)
    axis = draw.axis(x)
    scale, bias = (draw.floats(*x.shape[axis:]) for _ in range(2))
    how = {"axis": axis, "epsilon": 0.1, "opset": 23}
    return ([x, scale, draw.maybe(bias)], how | {"outputs": 3}) if has_bias else ([x, scale], how)


def recurrent(gates):
    def case(draw):
        direction = draw.one("forward", "reverse", "bidirectional")
        sides, rows = 1 + (direction == "bidirectional"), gates * 3
        inputs = [draw.floats(4, 2, 5), draw.floats(sides, rows, 5) / 2]
        inputs += [draw.floats(sides, rows, 3) / 2, draw.maybe(draw.floats(sides, 2 * rows))]
        inputs += [draw.maybe(np.int32(draw.ints(0, 4, 2))), draw.maybe(draw.floats(sides, 2, 3))]
        how = {"direction": direction, "hidden_size": 3, "clip": draw.maybe(0.7), "outputs": 2}
        if gates == 1:
            how["activations"] = draw.maybe([draw.one(*ACTIVATIONS[:3]) for _ in range(sides)])
        elif draw.flag():
            names = [draw.one(*ACTIVATIONS) for _ in range(sides * (gates - 1))]
            how |= {"activations": names, "activation_alpha": draw.between(0.1, 0.5, 6).tolist()}
            how["activation_beta"] = draw.between(0.1, 0.5, 6).tolist()
        if gates == 3:
            how["linear_before_reset"] = draw.flag()
        if gates == 4:
            inputs += [draw.maybe(draw.floats(sides, 2, 3)), draw.maybe(draw.floats(sides, 9))]
            how |= {"input_forget": draw.flag(), "outputs": 3}
        return inputs, how | {"opset": draw.one(7, 14)}

    return case


def attention(draw):
    shared, past = draw.one(1, 2, 4), draw.one(0, 2)
    heads = [draw.floats(2, 4, 3, 2), draw.floats(2, shared, 4, 2), draw.floats(2, shared, 4, 3)]
    how = {"is_causal": draw.flag(), "scale": draw.maybe(0.3), "softcap": draw.maybe(1.5)}
    how["qk_matmul_output_mode"] = draw.ints(1 if how["softcap"] else 0, 3)
    how["left_window_size"] = draw.maybe(1)
    how["right_window_size"] = None if how["is_causal"] else draw.maybe(1)
    caches = [draw.floats(2, shared, past, x.shape[3]) for x in heads[1:]]
    if draw.flag():
        heads = [x.swapaxes(1, 2).reshape(2, x.shape[2], -1) for x in heads]
        how |= {"q_num_heads": 4, "kv_num_heads": shared}
    mask = draw.floats(*draw.one((3,), (2, 1, 3), (2, 4, 3)), past + draw.one(3, 4))
    rest = caches if past else [None, None, draw.maybe(np.int64(draw.ints(1, 3, 2)))]
    inputs = [*heads, draw.one(None, mask, mask > 0), *rest]
    return inputs, how | {"opset": 25, "outputs": 4 if past else 1}


def flex_attention(draw):
    doubled = onnx.parser.parse_graph("g (float[b,h,q,k] x) => (float[b,h,q,k] y) {y = Add(x, x)}")
    heads = [draw.floats(2, 4, 3, 2), draw.floats(2, 2, 5, 2), draw.floats(2, 2, 5, 3)]
    return heads, {"score_mod": draw.maybe(doubled), "prob_mod": draw.maybe(doubled)}


def rotary_embedding(draw):
    turned, positions = draw.one(4, 6), draw.maybe(np.int64(draw.ints(0, 6, (2, 3))))
    angles = draw.floats(*((2, 3) if positions is None else (7,)), turned // 2)
    x = draw.one(draw.floats(2, 2, 3, 6), draw.floats(2, 3, 12))
    how = {"interleaved": draw.flag(), "num_heads": 2, "rotary_embedding_dim": turned % 6}
    return [x, np.cos(angles), np.sin(angles), positions], how | {"opset": 23}


def linear_attention(draw):
    rule = draw.one("linear", "gated", "delta", "gated_delta")
    queries, values = draw.one((2, 0), (4, 0), (2, 4))
    heads = values or 2
    inputs = [draw.floats(2, 3, count) / 2 for count in (queries * 3, 6, heads * 2)]
    inputs.append(draw.maybe(draw.floats(2, heads, 3, 2)))
    inputs.append(draw.between(-1, 0, 2, 3, heads * draw.one(1, 3)) if "gated" in rule else None)
    inputs.append(draw.between(0, 1, 2, 3, draw.one(1, heads)) if "delta" in rule else None)
    how = {"q_num_heads": queries, "kv_num_heads": 2, "v_num_heads": values, "update_rule": rule}
    return inputs, how | {"opset": 29, "outputs": 3}


def causal_conv(draw):
    taps, dilation = draw.ints(1, 3, 2)
    inputs = [
        draw.floats(2, 3, draw.one(1, 5)),
        draw.floats(3, 1, taps),
        draw.maybe(draw.floats(3)),
    ]
    inputs.append(draw.maybe(draw.floats(2, 3, (taps - 1) * dilation)))
    return inputs, {
        "dilation": dilation,
        "activation": draw.maybe("silu"),
        "opset": 29,
        "outputs": 2,
    }


def loss(draw):
    rest, ignored = draw.one((), (2,), (2, 3)), draw.one(None, 1, -100)
    labels = np.int64(draw.ints(0, 2, (4, *rest)))
    labels[0], labels[1] = ignored or 0, 2
    how = {"ignore_index": ignored, "reduction": draw.one(None, "sum", "none"), "opset": 13}
    weights = [draw.between(0.5, 2, 3)] if draw.flag() else []
    return [draw.floats(4, 3, *rest), labels, *weights], how


def dft(draw):
    how = {"inverse": draw.flag(), "onesided": draw.flag()}
    parts = 1 + how["inverse"] if how["onesided"] else draw.one(1, 2)
    inputs = [draw.floats(2, 5, 4, parts), draw.maybe(np.int64(draw.ints(2, 9)))]
    if draw.flag():
        return inputs, how | {"axis": draw.one(None, 2, -3), "opset": 17}
    return [*inputs, draw.maybe(np.int64(1))], how


def stft(draw):
    length, onesided, window = draw.ints(4, 8), draw.flag(), draw.flag()
    inputs = [draw.floats(2, 20, 1 if onesided else draw.one(1, 2)), np.int64(draw.ints(1, 5))]
    inputs += [draw.floats(length)] if window else [None, np.int64(length)]
    return inputs, {"onesided": onesided}


def window(draw):
    how = {"periodic": draw.flag(), "output_datatype": draw.maybe(11), "opset": draw.one(17, 29)}
    return [np.int64(draw.ints(2, 12))], how


def mel_weights(draw):
    sizes = np.int64([draw.ints(1, 40), draw.one(16, 255, 400), 16000])
    return [*sizes, draw.between(0, 300), draw.between(3000, 8000)], {}


def linear(draw, is_to_integers=True):
    dtype, axis = draw.one(np.uint8, np.int8, np.int16, np.uint16), draw.one(0, 1, -1)
    x = 2 * draw.floats(3, 5, 4) if is_to_integers else draw.codes(dtype, 3, 5, 4)
    blocks = list(x.shape)
    blocks[axis] = -(-blocks[axis] // 2)
    shape = draw.one((), (x.shape[axis],), blocks)
    how = {"axis": axis, "block_size": 2 if shape is blocks else None}
    return [x, draw.scale(*shape), draw.maybe(draw.codes(dtype, *shape))], how


def without_blocks(case):
    """The quantizer's own versions of these ops have none."""

    def again(draw):
        inputs, how = case(draw)
        return again(draw) if how["block_size"] else (inputs, how)

    return again


def quantized_matmul(draw):
    inner, columns = draw.one(3, 700), draw.one((), (4,))
    b = [draw.codes(np.uint8, inner, 4), draw.scale(*columns), draw.codes(np.uint8, *columns)]
    a = draw.quantized(*draw.one((), (2,)), 3, inner)
    return [*a, *b, draw.scale() * inner, np.uint8(120)], {}


def quantized_conv(draw):
    channels, groups, axes = draw.one(1, 3, 70), draw.one(1, 2), draw.ints(1, 2)
    how = draw.window(axes) | {"group": groups}
    w = [draw.codes(np.uint8, 4, channels, *how["kernel_shape"]), draw.scale(*draw.one((), (4,)))]
    inputs = [*draw.quantized(2, channels * groups, *[6] * axes), *w, draw.codes(np.uint8)]
    bias = draw.maybe(np.int32(draw.ints(-9000, 9000, 4)))
    return [*inputs, draw.scale() * 8 * channels, np.uint8(120), bias], how


def integers_of(case):
    def without_scales(draw):
        inputs, how = case(draw)
        return [inputs[0], inputs[3], draw.maybe(inputs[2]), draw.maybe(inputs[5])], how

    return without_scales


def pack(draw):
    how = draw.one({"bits": draw.ints(2, 8)}, {"radix": 5, "group_size": draw.one(1, 3, 27)})
    how |= {"axis": draw.one(0, -1), "output_type": draw.one(2, 12), "opset": 29}
    return [np.uint8(draw.ints(0, 3, (7, 30)))], how


def unpack(draw):
    bits, dtype, count = draw.ints(1, 8), draw.one(np.uint8, np.uint32), draw.ints(1, 20)
    words = draw.codes(dtype, -(-count * bits // np.iinfo(dtype).bits), 2)
    return [words, np.int64(count)], {"bits": bits, "axis": 0, "opset": 29}


def requantized(count, **attributes):
    def case(draw):
        dtype = draw.one(np.uint8, np.int8)
        inputs = [x for _ in range(count) for x in draw.quantized(2, 3, 4, 4, dtype=dtype)]
        return [*inputs, draw.scale(), draw.codes(dtype)], attributes

    return case


def quantized_softmax(draw):
    how = {"axis": draw.one(1, -1), "softmax_opset": draw.one(11, 13)}
    return [*draw.quantized(2, 3, 4), np.float32(1 / 256), np.uint8(0)], how


def quantized_concat(draw):
    inputs = requantized(2)(draw)[0]
    return inputs[-2:] + inputs[:-2], {"axis": draw.one(0, -1)}


def quantized_gemm(draw):
    flip, columns = draw.flag(), draw.one((), (4,))
    b = draw.codes(np.uint8, *((4, 5) if flip else (5, 4)))
    inputs = [*draw.quantized(3, 5), b, draw.scale(*columns), draw.codes(np.uint8, *columns)]
    inputs += [draw.maybe(np.int32(draw.ints(-999, 999, 4)))]
    inputs += draw.one([], [draw.scale() * 9, np.uint8(120)])
    return inputs, {"transB": flip, "alpha": draw.maybe(0.5)}


def quantized_lstm(draw):
    columns = draw.one((2,), (2, 12))
    inputs = [draw.floats(4, 2, 5), draw.codes(np.uint8, 2, 5, 12), draw.codes(np.uint8, 2, 3, 12)]
    inputs += [draw.floats(2, 24), *[None] * 4]
    inputs += [x for _ in "wr" for x in (draw.scale(*columns) / 4, np.full(columns, 125, np.uint8))]
    return inputs, {"direction": "bidirectional", "hidden_size": 3, "outputs": 3}


def few_bits(draw):
    bits, inner = draw.one(4, 8), draw.one(16, 40)
    blocks = -(-inner // 16)
    inputs = [draw.floats(2, 3, inner), draw.codes(np.uint8, 5, blocks, 2 * bits)]
    inputs += [draw.scale(5 * blocks), draw.maybe(draw.codes(np.uint8, 5, -(-blocks * bits // 8)))]
    return inputs, {"K": inner, "N": 5, "bits": bits, "block_size": 16}


def fused_matmul(draw):
    how = {"alpha": draw.maybe(0.5), "transA": draw.flag(), "transB": draw.flag()}
    return [draw.floats(2, 3, 3), draw.floats(*draw.one((), (2,)), 3, 3)], how


def skip_normalization(draw):
    inputs = [draw.floats(2, 3, 4), draw.floats(draw.one(1, 2), 3, 4), draw.floats(4)]
    return [*inputs, *(draw.maybe(draw.floats(4)) for _ in range(2))], {"outputs": 4}


# These have gradients.
FLOAT_CASES = {
    "Det": lambda draw: ([draw.floats(*draw.one((), (2,)), 3, 3)], {}),
    "Einsum": einsum,
    "Gemm": gemm,
    "GroupedMatMul": grouped_matmul,
    "MatMul": matmul,
    "Celu": activation(12, alpha=2.0),
    "Dropout": dropout,
    "Elu": activation(7, 22, alpha=2.0),
    "GeGLU": activation(29, inputs=2, approximate="tanh"),
    "Gelu": activation(20, approximate="tanh"),
    "HardSigmoid": activation(7, 22, alpha=0.5, beta=0.2),
    "HardSwish": activation(14),
    "LeakyRelu": activation(7, 16, alpha=2.0),
    "LogSoftmax": softmax,
    "Mish": activation(18),
    "PRelu": lambda draw: ([draw.floats(2, 3, 4), draw.floats(*draw.one((), (4,), (3, 1)))], {}),
    "Relu": activation(7, 14),
    "Selu": activation(7, 22, alpha=2.0, gamma=3.0),
    "Shrink": activation(9, bias=0.25, lambd=1.0),
    "Sigmoid": activation(7, 13),
    "Softmax": softmax,
    "Softplus": activation(7, 22),
    "Softsign": activation(7, 22),
    "SwiGLU": activation(28, inputs=2, alpha=2.0),
    "Swish": activation(24, alpha=2.0),
    "ThresholdedRelu": activation(10, alpha=-0.5),
    "BatchNormalization": batch_normalization,
    "GroupNormalization": group_normalization,
    "InstanceNormalization": instance_normalization,
    "LayerNormalization": layer_normalization,
    "LpNormalization": lambda draw: ([draw.any(2)], {"axis": draw.maybe(0), "p": draw.maybe(1)}),
    "MeanVarianceNormalization": lambda draw: (
        [draw.floats(2, 3, 4, 4)],
        {"axes": draw.maybe([1, 2]), "opset": draw.one(9, 13, 29)},
    ),
    "RMSNormalization": lambda draw: layer_normalization(draw, has_bias=False),
    "GRU": recurrent(3),
    "LSTM": recurrent(4),
    "RNN": recurrent(1),
    "Attention": attention,
    "ai.onnx.preview.FlexAttention": flex_attention,
    "RotaryEmbedding": rotary_embedding,
    "CausalConvWithState": causal_conv,
    "LinearAttention": linear_attention,
    "NegativeLogLikelihoodLoss": loss,
    "SoftmaxCrossEntropyLoss": loss,
    "DFT": dft,
    "STFT": stft,
    MICROSOFT + "MatMulNBits": few_bits,
    MICROSOFT + "BiasGelu": lambda draw: ([draw.floats(2, 3), draw.floats(3)], {}),
    MICROSOFT + "FastGelu": lambda draw: ([draw.floats(2, 3), draw.maybe(draw.floats(3))], {}),
    MICROSOFT + "FusedMatMul": fused_matmul,
    MICROSOFT + "Gelu": activation(17),
    MICROSOFT + "SkipLayerNormalization": skip_normalization,
}
CASES = FLOAT_CASES | {
    "Hardmax": softmax,
    "BlackmanWindow": window,
    "HammingWindow": window,
    "HannWindow": window,
    "MelWeightMatrix": mel_weights,
    "ConvInteger": integers_of(quantized_conv),
    "DequantizeLinear": lambda draw: linear(draw, is_to_integers=False),
    "DynamicQuantizeLinear": lambda draw: (
        [draw.floats(3, 4) * draw.one(0, 1, 1) + draw.one(0, 0, 9, -9)],
        {"outputs": 3},
    ),
    "MatMulInteger": integers_of(quantized_matmul),
    "Pack": pack,
    "QLinearConv": quantized_conv,
    "QLinearMatMul": quantized_matmul,
    "QuantizeLinear": linear,
    "Unpack": unpack,
    MICROSOFT + "DequantizeLinear": without_blocks(lambda draw: linear(draw, is_to_integers=False)),
    MICROSOFT + "DynamicQuantizeLSTM": quantized_lstm,
    MICROSOFT + "QGemm": quantized_gemm,
    MICROSOFT + "QLinearAdd": requantized(2),
    MICROSOFT + "QLinearAveragePool": requantized(1, kernel_shape=[2, 3], pads=[1, 0, 0, 1]),
    MICROSOFT + "QLinearConcat": quantized_concat,
    MICROSOFT + "QLinearGlobalAveragePool": requantized(1),
    MICROSOFT + "QLinearLeakyRelu": requantized(1, alpha=0.3),
    MICROSOFT + "QLinearMul": requantized(2),
    MICROSOFT + "QLinearSigmoid": requantized(1),
    MICROSOFT + "QLinearSoftmax": quantized_softmax,
    MICROSOFT + "QLinearWhere": lambda draw: ([draw.floats(4) > 0, *requantized(2)(draw)[0]], {}),
    MICROSOFT + "QuantizeLinear": without_blocks(linear),
}


def drawn(op, seed):
    return CASES[op](Draw(seed))
