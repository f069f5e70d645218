"""A network pools before it takes the relu, and nothing but the time shows it."""

import numpy as np
import pytest

import minitf as tf
from minitf import backends
from tests.layers.test_chains import made, one_by_one

pytestmark = pytest.mark.skipif(not backends.compiled, reason="needs the compiled kernels")
L = tf.layers

ACTIVATIONS = {
    "relu": L.relu,
    "named": lambda: L.activation("relu"),
    "capped": lambda: L.relu(1),
    "leaky": lambda: L.relu(negative_slope=-1),
    "threshold": lambda: L.relu(threshold=-1),
    "other": lambda: L.activation(tf.abs),
}


@pytest.fixture(autouse=True)
def _compiled(monkeypatch):
    monkeypatch.setattr(backends, "active", backends.compiled)


def order(f):
    return [name for name in tf.profile(f).kernel_names if name in ("relu", "max_pool")]


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("pool", [(2, None, "valid"), (3, 2, "same")])
@pytest.mark.parametrize("after_a_convolution", [False, True])
def test_values_and_gradients_are_those_of_the_layers(name, pool, after_a_convolution):
    layers = [L.conv2d(3, 1)] * after_a_convolution
    layers += [ACTIVATIONS[name](), L.max_pooling2d(*pool)]
    model, x = made(layers)
    values = x.numpy().round()  # so that there are ties, and zeros
    values[0, 2, 2, 0], values[1, 4, 4, 1], values[1, :3, :3] = np.nan, np.inf, -np.inf
    x = tf.tensor(values)
    y, pull_back = tf.vjp(model, x)
    wanted, wanted_pull_back = tf.vjp(lambda x: one_by_one(layers, x), x)
    dy = tf.random_normal(y.shape, seed=0)
    np.testing.assert_array_equal(y.numpy(), wanted.numpy())
    np.testing.assert_array_equal(pull_back(dy)[0].numpy(), wanted_pull_back(dy)[0].numpy())
    np.testing.assert_allclose(model.predict(x).numpy(), wanted.numpy(), 1e-5, 1e-5)


@pytest.mark.parametrize("front", [list, lambda: [L.conv2d(2, 3), L.batch_normalization()]])
def test_the_order_changes_only_where_nobody_could_tell(front):
    *_, relu, _ = layers = [*front(), L.relu(), L.max_pooling2d()]
    model, x = made(layers)
    assert order(lambda: model(x, training=True)) == ["max_pool", "relu"]
    shown = str(tf.explain(lambda x: model(x).sum(), x))
    assert shown.index("relu") < shown.index("max_pool")
    both = tf.model(model.input, [model.output, relu.output])
    assert order(lambda: both(x, training=True)) == ["relu", "max_pool"]
    relu.activity_regularizer = tf.regularizers.l2()
    assert order(lambda: model(x, training=True)) == ["relu", "max_pool"]
