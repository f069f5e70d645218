"""Attention and its kin, against Keras and PyTorch: values, gradients and the saved form."""

import functools
import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.layer_cases import CASES, direction
from tests.peers.recipes import as_list, unwrapped
from tests.peers.running import require, run_peer

KERAS3 = [label for label in CASES if label != "separable-causal"]
KERAS2 = [
    "heads-cross", "heads-cross-causal", "heads-grid-mask", "heads-padded-scores",
    "transformer-average", "transformer-translator", "attention-concat", "attention-padded",
    "einsum-each-step", "group-first", "identity", "separable-causal", "conv_lstm-dilated",
]  # fmt: skip
# Keras 2 adds -1e9 to masked scores. Where that is all of a row, rounding makes its weights equal,
# and yet Keras 2 gives the gradient of the unequal ones.
WRONG_GRADIENTS = {"heads-padded-scores", "transformer-translator"}
REFUSED = {"rms-square": "lines its scale up with the last axes"}


def assert_close(ours, theirs):
    assert len(ours) == len(theirs)
    for x, y in zip(ours, theirs):
        np.testing.assert_allclose(
            x.numpy(), np.array(y, "float32"), 1e-4, 1e-4, False, strict=True
        )


def outputs_and_gradients(function, arrays, weights=()):
    xs = [tf.tensor(x) for x in arrays]
    floats = [x for x in xs if x.dtype == "float32"]
    with tf.GradientTape() as tape:
        for x in floats:
            tape.watch(x)
        ys = as_list(function(*xs))
        total = sum((y * direction(y)).sum() for y in ys)
    return ys, tape.gradient(total, [*floats, *weights])


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    @functools.cache
    def run(package):
        require(importlib.util.find_spec(package), f"The package {package}")
        folder = tmp_path_factory.mktemp(package)
        settings = {
            "KERAS_BACKEND": "tensorflow",
            "KERAS_HOME": str(folder),
            "TF_ENABLE_ONEDNN_OPTS": "1",  # for channels first
        }
        command = [sys.executable, "-m", "tests.peers.layer_side", package]
        labels = KERAS3 if package == "keras" else KERAS2
        return folder, run_peer(command, folder, labels, **settings)

    def compare(package, label, gradients=True):
        folder, results = run(package)
        result, arrays = results[label], CASES[label][1:]
        assert "error" not in result, result["error"]
        loaded = tf.load_model(folder / label)
        loaded.save(folder / f"{label}-again")
        for model in loaded, tf.load_model(folder / f"{label}-again"):
            ys, found = outputs_and_gradients(
                lambda *xs, model=model: model(unwrapped(list(xs))), arrays, model.weights
            )
            assert_close(ys, result["outputs"])
            if gradients:
                assert_close(found, result["gradients"])

    return compare


@pytest.mark.parametrize("label", KERAS3)
def test_keras_3(check, label):
    if label in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[label]):
            check("keras", label)
    else:
        check("keras", label)


@pytest.mark.parametrize("label", KERAS2)
def test_keras_2(check, label):
    check("tf_keras", label, gradients=label not in WRONG_GRADIENTS)


_RANDOM = np.random.default_rng(0)
Q, K, V, BIAS = (
    _RANDOM.normal(size=shape).astype("float32")
    for shape in [(2, 3, 4, 5), (2, 3, 6, 5), (2, 3, 6, 2), (3, 4, 6)]
)
ALLOWED = (_RANDOM.random((2, 1, 4, 6)) < 0.6) & (np.arange(4) > 0)[:, None]
ATTEND = "scaled_dot_product_attention"

FUNCTIONS = {  # the name, the inputs, our keywords and PyTorch's
    "gelu": ("gelu", [Q * 4], {}, {}),
    "gelu-tanh": ("gelu", [Q * 4], {"approximate": True}, {"approximate": "tanh"}),
    "silu": ("silu", [Q * 4], {}, {}),
    "attention": (ATTEND, [Q, K, V], {}, {}),
    "attention-shared-keys": (ATTEND, [Q, K[:, :1], V[:, :1]], {}, {"enable_gqa": True}),
    "attention-causal": (ATTEND, [K, K, V], {"causal": True}, {"is_causal": True}),
    "attention-bias": (ATTEND, [Q, K, V, BIAS], {"scale": 0.7}, {"scale": 0.7}),
    "attention-mask": (ATTEND, [Q, K, V, ALLOWED], {}, {}),
}


@pytest.mark.parametrize("label", FUNCTIONS)
def test_pytorch(label):
    require(importlib.util.find_spec("torch"), "The package torch")
    import torch

    name, arrays, ours, theirs = FUNCTIONS[label]
    xs = [torch.tensor(x, requires_grad=x.dtype == "float32") for x in arrays]
    y = getattr(torch.nn.functional, name)(*xs, **theirs)
    y.backward(torch.tensor(direction(y)))
    ys, gradients = outputs_and_gradients(functools.partial(getattr(tf, name), **ours), arrays)
    assert_close(ys, [y.tolist()])
    assert_close(gradients, [x.grad.tolist() for x in xs if x.requires_grad])
