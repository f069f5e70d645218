"""Vision networks that PyTorch exported to ONNX, against onnxruntime and PyTorch's gradients."""

import importlib.util
import sys

import numpy as np
import onnx
import pytest

import minitf as tf
from tests.io.onnx.building import in_onnxruntime
from tests.peers.fine_tuning import assert_fine_tunes
from tests.peers.running import HERE, require, run_peer

# The network, whether the exporter is dynamo, and the opset.
CASES = {
    "resnet-11": ("resnet", False, 11),
    "resnet-dynamo": ("resnet", True, 18),
    "mobilenet-9": ("mobilenet", False, 9),
    "mobilenet-17": ("mobilenet", False, 17),
    "convnext-13": ("convnext", False, 13),
    "convnext-dynamo": ("convnext", True, 23),
    "unet-11": ("unet", False, 11),
    "unet-dynamo": ("unet", True, 20),
    "audio-12": ("audio", False, 12),
    "volume-20": ("volume", False, 20),
    "detector-13": ("detector", False, 13),
}


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    require(importlib.util.find_spec("torch"), "PyTorch")
    folder = tmp_path_factory.mktemp("onnx_vision")
    run_peer([sys.executable, HERE / "onnx_vision_side.py"], folder, CASES)
    return folder


def inputs_of(folder):
    with np.load(folder / "inputs.npz") as arrays:
        return list(arrays.values())


@pytest.mark.parametrize("label", CASES)
def test_predictions_at_two_sizes(exports, label):
    path = exports / label / "model.onnx"
    model = tf.load_model(path)
    for x in inputs_of(path.parent):
        wanted = in_onnxruntime(onnx.load(path), {"x": x})
        for _ in range(3):  # op by op, traced, and compiled
            found = model.predict(x)
            for y, want in zip(found if len(wanted) > 1 else [found], wanted, strict=True):
                assert want.size
                np.testing.assert_allclose(y.numpy(), want, 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize(
    "label", ["resnet-11", "mobilenet-17", "convnext-13", "unet-11", "audio-12"]
)
def test_fine_tuning(exports, label):
    model, x = tf.load_model(exports / label / "model.onnx"), inputs_of(exports / label)[1]
    with np.load(exports / label / "gradients.npz") as arrays:
        wanted = dict(arrays)
    assert_fine_tunes(model, lambda: model(x).square().mean(), wanted)
