"""Real TensorFlow.js loads what we save, we load what it saves, and the predictions agree."""

import contextlib
import shutil

import numpy as np
import pytest

import minitf as tf
from tests.peers.cases import CASES
from tests.peers.recipes import build, random_weight
from tests.peers.running import HERE, assert_agrees, each_case, require, run_peer

ABSENT = {"Cropping1D", "SpatialDropout2D", "Subtract", "UpSampling1D", "ZeroPadding1D"}

# Where TensorFlow.js falls short of a layer that it has. Keras agrees with us on all that it takes.
BOTH_WAYS = {
    "elu-alpha": "it refuses any alpha but 1",
    "softmax-steps": "it refuses any axis but the last",
    "up_sampling2d-half_pixel": "it has no such interpolation",
    "conv1d-causal": "it refuses causal padding",
    "conv1d-first": "it leaves the channels last, and does not save data_format",
    "depthwise_conv2d-dilated": "it ignores dilation_rate",
    "separable_conv2d-first": "it fails to add the bias",
    "batch_normalization-axis": "its CPU backend is wrong unless the axis is the last",
    "gru-reset_after": "it refuses reset_after",
}
THEIRS_HERE = BOTH_WAYS | {
    "softmax": "its default axis is 1, which it refuses for a sequence",
    "separable_conv2d": "it does not save depth_multiplier",
}
OURS_THERE = BOTH_WAYS | {
    "relu-sloped": "it ignores negative_slope and threshold",
    "conv2d-groups": "it ignores groups",
    "conv2d_transpose-dilated": "it ignores dilation_rate",
    "conv2d_transpose-output_padding": "it ignores output_padding",
    "global_max_pooling2d-keepdims": "it ignores keepdims",
    "global_average_pooling1d-keepdims": "it ignores keepdims",
    "bidirectional-unlike": "it ignores backward_layer, and then misses its weights",
    "masked-to-zero": "it ignores zero_output_for_mask",
    "masked-average": "it averages the padding too",
}
# Where it would go wrong in silence, saving warns. Anywhere else, a warning is an error.
WARNED = (OURS_THERE.keys() - BOTH_WAYS.keys() - {"bidirectional-unlike"}) | {
    "conv1d-first",
    "depthwise_conv2d-dilated",
    "batch_normalization-axis",
}

QUANTIZED = {f"convolutional-{dtype}": dtype for dtype in ("uint8", "uint16", "float16")}


def classes_in(value):
    if isinstance(value, dict):
        return {value["make"]} | classes_in(list(value["settings"].values()))
    return set().union(*map(classes_in, value)) if isinstance(value, list | tuple) else set()


SHARED = {label: case for label, case in CASES.items() if not classes_in(case["recipe"]) & ABSENT}


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    """The folder of both sides' files, our models, and TensorFlow.js's predictions."""
    require(shutil.which("node"), "Node")
    require((HERE / "node_modules/@tensorflow/tfjs").is_dir(), "The npm package @tensorflow/tfjs")
    folder, rng = tmp_path_factory.mktemp("tfjs"), np.random.default_rng(0)
    cases, models = SHARED | dict.fromkeys(QUANTIZED, CASES["convolutional"]), {}
    for label, case in cases.items():
        model = models[label] = build(case["recipe"], tf.layers, tf.input, tf.model, tf.sequential)
        model.set_weights([random_weight(rng, w.name, w.shape) for w in model.weights])
        with pytest.warns(match="mishandles") if label in WARNED else contextlib.nullcontext():
            model.save(folder / label / "ours", quantize=QUANTIZED.get(label))
    return folder, models, run_peer(["node", HERE / "tfjs_side.js"], folder, cases)


@each_case(SHARED, OURS_THERE)
def test_it_loads_what_we_save(exchange, label):
    _, models, results = exchange
    assert_agrees(models[label], CASES[label], results[label]["ours"])


@each_case(SHARED, THEIRS_HERE)
def test_we_load_what_it_saves(exchange, label):
    folder, _, results = exchange
    result = results[label]["theirs"]
    assert "error" not in result, result["error"]
    assert_agrees(tf.load_model(folder / label / "theirs"), CASES[label], result)


@pytest.mark.parametrize("label", QUANTIZED)
def test_both_read_the_same_from_a_quantized_save(exchange, label):
    folder, _, results = exchange
    assert '"quantization"' in (folder / label / "ours/model.json").read_text()
    model = tf.load_model(folder / label / "ours")
    assert_agrees(model, CASES["convolutional"], results[label]["ours"])


def test_every_layer_is_checked_both_ways():
    classes = [getattr(tf.layers, name) for name in dir(tf.layers)]
    ours = {c.__name__ for c in classes if isinstance(c, type) and issubclass(c, tf.layers.Layer)}
    working = SHARED.keys() - OURS_THERE.keys() - THEIRS_HERE.keys()
    checked = classes_in([CASES[label]["recipe"] for label in working])
    assert ours - checked - {"Layer", "RNNCell", "InputLayer"} == ABSENT
