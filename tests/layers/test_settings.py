"""Initializers, regularizers, constraints and activations by name."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minitf as tf
from minitf.layers.settings import activations, constraints, initializers, regularizers
from minitf.layers.settings.configs import as_plain

KERNEL = (3, 3, 40, 120)
FAN_IN, FAN_OUT = 360, 1080
CUT = 0.8796  # what is left of a standard deviation of 1, within 2 of them
UNIFORM, TRUNCATED = math.sqrt(3), 2 / CUT  # the furthest value, in standard deviations


def remade(module, thing):
    return module.get(json.loads(json.dumps(as_plain(thing))))


@pytest.mark.parametrize(
    ("name", "settings", "mean", "variance", "reach"),
    [
        ("random_uniform", {"minval": 1, "maxval": 4}, 2.5, 0.75, UNIFORM),
        ("random_normal", {"mean": 1, "stddev": 2}, 1, 4, None),
        ("truncated_normal", {"mean": 1, "stddev": 2}, 1, (2 * CUT) ** 2, TRUNCATED),
        ("glorot_uniform", {}, 0, 2 / (FAN_IN + FAN_OUT), UNIFORM),
        ("glorot_normal", {}, 0, 2 / (FAN_IN + FAN_OUT), TRUNCATED),
        ("he_uniform", {}, 0, 2 / FAN_IN, UNIFORM),
        ("he_normal", {}, 0, 2 / FAN_IN, TRUNCATED),
        ("lecun_uniform", {}, 0, 1 / FAN_IN, UNIFORM),
        ("lecun_normal", {}, 0, 1 / FAN_IN, TRUNCATED),
        ("variance_scaling", {"scale": 3, "mode": "fanOut"}, 0, 3 / FAN_OUT, TRUNCATED),
        ("variance_scaling", {"distribution": "untruncated_normal"}, 0, 1 / FAN_IN, None),
    ],
)
def test_random_initializers(name, settings, mean, variance, reach):
    initializer = getattr(tf.initializers, name)(seed=0, **settings)
    values = initializer(KERNEL).numpy()
    standard = (values - mean) / math.sqrt(variance)
    assert (standard.mean(), standard.var()) == pytest.approx((0, 1), abs=0.025)
    furthest = abs(standard).max()
    assert furthest == pytest.approx(reach, abs=0.01) if reach else furthest > 3
    assert_array_equal(remade(initializers, initializer)(KERNEL, "float32").numpy(), values)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("zeros", np.zeros((2, 3))),
        ("one", np.ones((2, 3))),
        (
            {"class_name": "Constant", "config": {"value": 7, "dtype": "float32"}},
            np.full((2, 3), 7),
        ),
        (tf.initializers.identity(gain=2), 2 * np.eye(2, 3)),
    ],
)
def test_fixed_initializers(given, wanted):
    values = initializers.get(given)([2, 3], "float64")
    assert values.dtype == "float64"
    assert_array_equal(values.numpy(), wanted)


@pytest.mark.parametrize("shape", [(4, 4), (6, 3), (3, 6), (2, 2, 3)])
def test_orthogonal(shape):
    matrix = tf.initializers.orthogonal(gain=2, seed=0)(shape).numpy().reshape(-1, shape[-1])
    assert_allclose(np.linalg.svd(matrix, compute_uv=False), 2, rtol=1e-5)


def test_orthogonal_favours_no_sign():
    corners = [tf.initializers.orthogonal(seed=i)([2, 2]).numpy()[0, 0] for i in range(200)]
    assert abs(np.mean(corners)) < 0.15


@pytest.mark.parametrize(
    ("regularizer", "penalty", "gradient"),
    [
        (tf.regularizers.l1(0.5), 3.5, [0.5, -0.5]),
        (tf.regularizers.l2(0.5), 12.5, [3, -4]),
        (tf.regularizers.l1l2(1, 2), 57, [13, -17]),
        (regularizers.get("l2"), 0.25, [0.06, -0.08]),
        (tf.regularizers.l1l2(0, 0), 0, [0, 0]),
    ],
)
def test_regularizers(regularizer, penalty, gradient):
    weight = tf.tensor([3.0, -4.0])
    assert remade(regularizers, regularizer)(weight).item() == pytest.approx(penalty)
    assert_allclose(tf.grad(regularizer)(weight).numpy(), gradient, rtol=1e-6)


@pytest.mark.parametrize(
    ("constraint", "wanted"),
    [
        (tf.constraints.non_neg(), [[3, 0.5, 0], [0, 0, 0]]),
        (tf.constraints.max_norm(1), [[0.6, 0.5, 0], [-0.8, 0, 0]]),
        (tf.constraints.unit_norm(), [[0.6, 1, 0], [-0.8, 0, 0]]),
        (tf.constraints.min_max_norm(1, 3, rate=0.5), [[2.4, 0.75, 0], [-3.2, 0, 0]]),
        (tf.constraints.max_norm(3.5, axis=1), [[3, 0.5, 0], [-3.5, 0, 0]]),
    ],
)
def test_constraints(constraint, wanted):
    weight = tf.tensor([[3, 0.5, 0], [-4, 0, 0]])
    assert_allclose(remade(constraints, constraint)(weight).numpy(), wanted, rtol=1e-6)


X = np.linspace(-7, 7, 15) + 0.25
SIGMOID, SOFTPLUS = 1 / (1 + np.exp(-X)), np.log1p(np.exp(X))
ACTIVATIONS = {
    "linear": X,
    "relu": X.clip(0),
    "relu6": X.clip(0, 6),
    "leaky_relu": np.maximum(X, 0.2 * X),
    "elu": np.where(X > 0, X, np.expm1(X)),
    "selu": 1.050701 * np.where(X > 0, X, 1.673263 * np.expm1(X)),
    "sigmoid": SIGMOID,
    "log_sigmoid": np.log(SIGMOID),
    "softplus": SOFTPLUS,
    "tanh": np.tanh(X),
    "softmax": np.exp(X) / np.exp(X).sum(),
    "log_softmax": X - np.log(np.exp(X).sum()),
    "hard_sigmoid": np.interp(X, [-2.5, 2.5], [0, 1]),
    "hard_sigmoid_keras3": np.interp(X, [-3, 3], [0, 1]),
    "softsign": X / (1 + abs(X)),
    "swish": X * SIGMOID,
    "hard_swish": X * np.interp(X, [-3, 3], [0, 1]),
    "mish": X * np.tanh(SOFTPLUS),
    "gelu": X * [math.erfc(-x / math.sqrt(2)) / 2 for x in X],
    "gelu_new": X / (1 + np.exp(-1.5957691 * X - 0.0713548 * X**3)),
    "exponential": np.exp(X),
}


@pytest.mark.parametrize("name", [function.__name__ for function in activations.FUNCTIONS])
def test_activations(name):
    layer = tf.layers.activation(name)
    assert_allclose(layer(X[None]).numpy()[0], ACTIVATIONS[name], rtol=1e-5, atol=1e-6)
    assert layer.get_config()["activation"] == name


def test_other_spellings():
    assert activations.get("hardSigmoid") is activations.hard_sigmoid
    assert activations.get("silu") is activations.swish
    assert isinstance(initializers.get("leCunNormal"), tf.initializers.leCunNormal)


@pytest.mark.parametrize(
    ("make", "blamed"),
    [
        (lambda: activations.get("rleu"), "activation"),
        (lambda: initializers.get("glorot"), "initializer"),
        (lambda: regularizers.get(0.1), "regularizer"),
        (lambda: constraints.get({"class_name": "MaxNorm", "config": 3}), "constraint"),
        (lambda: tf.initializers.variance_scaling(scale=0), "scale"),
        (lambda: tf.initializers.variance_scaling(mode="fan"), "mode"),
        (lambda: tf.initializers.random_uniform(minval="0"), "minval"),
        (lambda: tf.initializers.random_normal(stddev=-1), "stddev"),
        (lambda: tf.initializers.identity()([2, 2, 2]), "shape"),
        (lambda: tf.initializers.orthogonal()([2]), "shape"),
        (lambda: tf.regularizers.l2(math.nan), "l2"),
        (lambda: tf.constraints.min_max_norm(2, 1), "max_value"),
        (lambda: tf.constraints.max_norm(axis="rows"), "axis"),
    ],
)
def test_bad_settings(make, blamed):
    with pytest.raises((TypeError, ValueError), match=f"Argument '{blamed}'"):
        make()
