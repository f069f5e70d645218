"""Transformers and recurrent networks that PyTorch exported, and onnxruntime then quantized."""

import importlib.util
import sys
import types

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.float16 import convert_float_to_float16

import minitf as tf
from tests.peers.fine_tuning import assert_fine_tunes
from tests.peers.running import HERE, require, run_peer

# The network, whether the exporter is dynamo, and the opset.
CASES = {
    "bert": ("bert", False, 17),
    "gpt2": ("gpt2", False, 14),
    "llama-dynamo": ("llama", True, 23),
    "lstm": ("lstm", False, 13),
    "gru": ("gru", False, 11),
    "loop": ("loop", False, 17),
    "cnn": ("cnn", False, 13),
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    require(importlib.util.find_spec("transformers"), "transformers")
    folder = tmp_path_factory.mktemp("onnx_networks")
    run_peer([sys.executable, HERE / "onnx_networks_side.py"], folder, CASES)
    return folder


def arrays(folder, name):
    with np.load(folder / f"{name}.npz") as file:
        return dict(file)


def outputs(model, feed):
    return model.execute(feed, [y.name for y in model.outputs])


def assert_predicts(model, feed, wanted, tolerance):
    for _ in range(3):  # op by op, traced, and compiled
        for y, want in zip(outputs(model, feed), wanted, strict=True):
            np.testing.assert_allclose(y.numpy(), want, 0, tolerance * abs(want).max(), strict=True)


@pytest.mark.parametrize("label", CASES)
def test_predictions_at_two_sizes(exports, label):
    folder = exports / label
    model = tf.load_model(folder / "model.onnx")
    for size in (0, 1):
        wanted = arrays(folder, f"outputs{size}").values()
        assert_predicts(model, arrays(folder, f"inputs{size}"), wanted, 1e-5)


@pytest.mark.parametrize("label", ["bert", "gru", "loop"])
def test_fine_tuning(exports, label):
    model, feed = tf.load_model(exports / label / "model.onnx"), arrays(exports / label, "inputs1")
    wanted = arrays(exports / label, "gradients")
    assert_fine_tunes(model, lambda: model(feed).sin().mean(), wanted)


def dynamic(source, target, feed):
    quantization.quantize_dynamic(source, target, per_channel=True)


def static(source, target, feed, **options):
    feeds = iter([feed])
    reader = types.SimpleNamespace(get_next=lambda: next(feeds, None))
    quantization.quantize_static(source, target, reader, per_channel=True, **options)


def operators(source, target, feed):
    options = {"quant_format": quantization.QuantFormat.QOperator}
    byte = quantization.QuantType.QUInt8
    static(source, target, feed, activation_type=byte, weight_type=byte, **options)


def four_bits(source, target, feed):
    quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=16)
    quantizer.process()
    onnx.save(quantizer.model.model, target)


def float16(source, target, feed):
    onnx.save(convert_float_to_float16(onnx.load(source), keep_io_types=True), target)


# A value that falls between two integers may round either way, which is 1 / 255 of its range.
@pytest.mark.parametrize(
    ("label", "convert", "op", "tolerance"),
    [
        ("gpt2", dynamic, "MatMulInteger", 2e-2),
        ("cnn", dynamic, "ConvInteger", 1e-2),
        ("lstm", dynamic, "DynamicQuantizeLSTM", 2e-2),
        ("cnn", static, "DequantizeLinear", 2e-2),
        ("cnn", operators, "QGemm", 2e-2),
        ("gpt2", four_bits, "MatMulNBits", 1e-5),
        ("bert", float16, "Cast", 5e-3),
    ],
)
def test_smaller_types(exports, tmp_path, label, convert, op, tolerance):
    folder, path = exports / label, tmp_path / "model.onnx"
    convert(folder / "model.onnx", path, arrays(folder, "inputs1"))
    assert op in {node.op_type for node in onnx.load(path).graph.node}
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model, session = tf.load_model(path), onnxruntime.InferenceSession(path, options)
    for size in (0, 1):
        feed = arrays(folder, f"inputs{size}")
        assert_predicts(model, feed, session.run(None, feed), tolerance)
