"""Real TensorFlow.js and minitf each run what the other saves alike, or else refuse it."""

import shutil

import numpy as np
import pytest

import minitf as tf
from minitf.io.layered.portability import ITS_OWN_LAYERS
from minitf.layers.settings import activations, constraints, initializers, regularizers
from minitf.layers.settings.configs import squashed
from tests.peers import cases, mask_cases, option_cases
from tests.peers.recipes import build, random_weight
from tests.peers.running import (
    HERE,
    assert_agrees,
    assert_loads_alike,
    each_case,
    require,
    run_peer,
)

CASES = cases.CASES | option_cases.CASES | mask_cases.CASES
RANDOM = {f"random-{seed}": mask_cases.at_random(seed) for seed in range(40)}
ABSENT = {"Cropping1D", "SpatialDropout2D", "Subtract", "UpSampling1D", "ZeroPadding1D"}
# Those that other files compare. It lacks them, or else cannot have them in a saved model of ours.
ELSEWHERE = {
    "Attention", "MultiHeadAttention", "EinsumDense", "GroupNormalization", "RMSNormalization",
    "Identity", "SeparableConv1D", "ConvLSTM2DCell", "Resizing", "CenterCrop", "RandomFlip",
    "RandomRotation", "RandomTranslation", "RandomZoom", "Normalization", "CategoryEncoding",
    "StringLookup", "IntegerLookup", "TextVectorization",
}  # fmt: skip


def merges(*kinds):
    """The cases of these kinds for the layers that merge element by element."""
    return CASES.keys() & {f"{merge}-{kind}" for merge in mask_cases.MERGES[:-1] for kind in kinds}


# It raises, whether it is given our file or builds the model for itself.
CANNOT_RUN = {
    "elu-alpha", "softmax-steps", "up_sampling2d-half_pixel", "conv1d-causal",
    "conv1d-causal-strided", "gru-reset_after", "batch_normalization-volume", "dot-images",
    "masked-classifier", "masked-from-states", "nested-states",
    *(f"activation-{name}" for name in
      ("leaky_relu", "log_sigmoid", "hard_swish", "gelu_new", "exponential")),
}  # fmt: skip
# It would go wrong, so our file has it refuse, and we refuse its own.
REFUSED_BOTH_WAYS = {
    "through-conv1d", "through-pooling", "through-reshape", "through-permute", "Dot-both",
    "masked-attention", "masked-repeated", "masked-encoder", "masked-square",
    "conv3d-long-strides", "conv3d_transpose-gaps", "MaxPooling3D-long-strides",
    "AveragePooling3D-long-strides", "separable_conv2d-first-cube", "conv1d-first",
}  # fmt: skip
# Our file has it refuse, and it cannot run a model of its own either.
REFUSED_THERE_ALONE = merges("both", "first", "three") | {
    "separable_conv2d-first", "masked-sentences", "given-mask-softmax", "masked-from-given-mask",
}  # fmt: skip
# It passes over a setting or a mask. So our file has it refuse, and its own means something else.
PASSED_OVER = merges("second") | {
    "relu-sloped", "relu-threshold", "time_distributed-sloped", "conv1d-groups", "conv2d-groups",
    "conv2d_transpose-dilated", "conv2d_transpose-dilated-same", "depthwise_conv2d-dilated",
    "conv2d_transpose-output_padding", "conv2d_transpose-padded", "conv2d_transpose-padded-same",
    "global_max_pooling2d-keepdims", "global_average_pooling1d-keepdims", "bidirectional-unlike",
    "MaxPooling1D-first", "AveragePooling1D-first", "global_max_pooling1d-first",
    "global_average_pooling1d-first", "masked-to-zero", "masked-average", "masked-pixels",
    "batch_normalization-axis", "batch_normalization-first", "masked-within",
}  # fmt: skip
THEIRS_HERE = {
    "softmax": "its default axis is 1, which it refuses for a sequence",
    "separable_conv2d": "it does not save depth_multiplier",
    "batch_normalization-axis": "its CPU backend is wrong unless the axis is the last",
    "batch_normalization-first": "its CPU backend is wrong unless the axis is the last",
}

QUANTIZED = {f"convolutional-{dtype}": dtype for dtype in ("uint8", "uint16", "float16")}


class RandomWidth(tf.layers.Layer):
    def call(self, x):
        return x * 2


def hardSigmoid(x):
    return x * 2


def with_dropout_always():
    x = tf.input([2])
    return tf.model(x, tf.layers.dropout(0.5)(x, training=True))


def alone(layer):
    return tf.sequential([tf.input([2]), layer])


BY_HAND = {
    "layer-of-its-name": lambda: alone(RandomWidth()),
    "function-of-its-name": lambda: alone(tf.layers.dense(2, hardSigmoid)),
    "initializer-of-its-name": lambda: alone(tf.layers.identity()),
    "keyword": with_dropout_always,
}


def classes_in(value):
    if isinstance(value, dict):
        return {value["make"]} | classes_in(list(value["settings"].values()))
    return set().union(*map(classes_in, value)) if isinstance(value, list | tuple) else set()


SHARED = {label: case for label, case in CASES.items() if not classes_in(case["recipe"]) & ABSENT}
MARKED = REFUSED_BOTH_WAYS | REFUSED_THERE_ALONE | PASSED_OVER


@pytest.fixture(scope="module")
def exchange(tmp_path_factory):
    """The folder of both sides' files, our models, and TensorFlow.js's predictions."""
    require(shutil.which("node"), "Node")
    require((HERE / "node_modules/@tensorflow/tfjs").is_dir(), "The npm package @tensorflow/tfjs")
    folder, rng = tmp_path_factory.mktemp("tfjs"), np.random.default_rng(0)
    every, models = CASES | RANDOM | dict.fromkeys(QUANTIZED, CASES["convolutional"]), {}
    for label, case in every.items():
        model = models[label] = build(case["recipe"], tf.layers, tf.input, tf.model, tf.sequential)
        model.set_weights([random_weight(rng, w.name, w.shape) for w in model.weights])
        model.save(folder / label / "ours", quantize=QUANTIZED.get(label))
    for label, make in BY_HAND.items():
        make().save(folder / label / "ours")
        every[label] = {"recipe": None, "inputs": [[[1, 2]]]}
    return folder, models, run_peer(["node", HERE / "tfjs_side.js"], folder, every)


@each_case(CASES | BY_HAND, {})
def test_it_runs_what_we_save_or_refuses(exchange, label):
    _, models, results = exchange
    result = results[label]["ours"]
    if label in MARKED & SHARED.keys() or label in BY_HAND:
        assert "Unknown layer: minitf>" in result.get("error", "")
    elif label in CANNOT_RUN or label not in SHARED:
        assert "error" in result
    else:
        assert_agrees(models[label], CASES[label], result)


@each_case(sorted(SHARED.keys() - CANNOT_RUN - REFUSED_THERE_ALONE), THEIRS_HERE)
def test_we_run_what_it_saves_or_refuse(exchange, label):
    folder, _, results = exchange
    if label in REFUSED_BOTH_WAYS:
        with pytest.raises(ValueError, match=r"since TensorFlow\.js|but its layer needs"):
            tf.load_model(folder / label / "theirs")
    else:
        assert_loads_alike(folder / label, CASES[label], results[label]["theirs"])


def test_random_models_with_masks_are_run_alike_or_refused(exchange):
    folder, models, results = exchange
    ran_there = [label for label in RANDOM if "error" not in results[label]["ours"]]
    for label in ran_there:
        assert_agrees(models[label], RANDOM[label], results[label]["ours"])
    ran_here = []
    for label in RANDOM:
        if "error" not in results[label]["theirs"]:
            try:
                assert_loads_alike(folder / label, RANDOM[label], results[label]["theirs"])
                ran_here.append(label)
            except ValueError as error:
                if "another mask" not in str(error):
                    raise
    assert min(len(ran_there), len(ran_here)) >= 5


def test_we_know_every_name_that_it_would_take_for_its_own(exchange):
    modules = tf.layers, initializers, regularizers, constraints
    known = {name for module in modules for name in dir(module)} | ITS_OWN_LAYERS
    known |= {function.__name__ for function in activations.FUNCTIONS}
    known |= {"Model", "Functional", "Sequential"}
    known |= {"Adadelta", "Adagrad", "Adam", "Adamax", "Momentum", "RMSProp", "SGD"}
    assert {*map(squashed, exchange[2]["classes"])} - {*map(squashed, known)} == set()


@pytest.mark.parametrize("label", QUANTIZED)
def test_both_read_the_same_from_a_quantized_save(exchange, label):
    folder, _, results = exchange
    assert '"quantization"' in (folder / label / "ours/model.json").read_text()
    model = tf.load_model(folder / label / "ours")
    assert_agrees(model, CASES["convolutional"], results[label]["ours"])


def test_every_layer_is_checked_both_ways():
    classes = [getattr(tf.layers, name) for name in dir(tf.layers)]
    ours = {c.__name__ for c in classes if isinstance(c, type) and issubclass(c, tf.layers.Layer)}
    working = SHARED.keys() - CANNOT_RUN - MARKED - THEIRS_HERE.keys()
    checked = classes_in([CASES[label]["recipe"] for label in working])
    assert ours - checked - {"Layer", "RNNCell", "InputLayer"} == ABSENT | ELSEWHERE
