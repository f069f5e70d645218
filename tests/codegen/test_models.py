"""Whole models: they match, they are small, and they link for a microcontroller."""

import re

import numpy as np
import pytest

import minitf as tf
from tests.codegen.running import (
    arrays_of,
    assert_close,
    c_text,
    run_c,
    run_isolated_python,
    run_python,
    stated,
)
from tests.peers.cases import CASES
from tests.peers.recipes import as_arrays, build, random_weight, unwrapped

L = tf.layers


def convolutional():
    layers = [
        L.conv2d(4, 3, padding="same", activation="relu", input_shape=[9, 8, 2]),
        L.batch_normalization(),
        L.max_pooling2d(2),
        L.separable_conv2d(6, 2, depth_multiplier=2),
        L.conv2d_transpose(3, 3, strides=2),
        L.average_pooling2d(2),
        L.dropout(0.5),
        L.flatten(),
        L.dense(5, activation="softmax"),
    ]
    return tf.sequential(layers), [np.random.default_rng(0).normal(size=(2, 9, 8, 2))]


def recurrent():
    layers = [
        L.embedding(11, 4, mask_zero=True, input_length=6),
        L.bidirectional(L.lstm(3, return_sequences=True)),
        L.gru(4),
        L.layer_normalization(),
    ]
    return tf.sequential(layers), [np.int32([[3, 1, 10, 0, 0, 0], [5, 5, 2, 7, 9, 1]])]


def branching():
    a, b = tf.input([3]), tf.input([2])
    hidden = L.dense(4, activation="tanh")(L.concatenate()([a, b]))
    model = tf.model([a, b], [L.dense(1, activation="sigmoid")(hidden), hidden])
    return model, [np.float32([[1, 2, 3]]), np.float32([[-1, 0.5]])]


def graph():
    nodes = [
        {"name": "a", "op": "Placeholder"},
        {"name": "b", "op": "Placeholder"},
        {"name": "the/weights", "op": "Const"},
        {"name": "product", "op": "MatMul", "input": ["a", "the/weights"]},
        {"name": "y", "op": "Sub", "input": ["product", "b"]},
    ]
    model = tf.GraphModel({"modelTopology": {"node": nodes}}, {"the/weights": tf.eye(2) + 1})
    return model, [np.float32([[1, 2]]), np.float32([[5, -1]])]


@pytest.mark.parametrize("make", [convolutional, recurrent, branching, graph])
@pytest.mark.parametrize(("name", "run"), [("m.c", run_c), ("m.py", run_isolated_python)])
def test_a_model_matches(make, name, run, tmp_path):
    tf.set_seed(0)
    model, inputs = make()
    inputs = [x.astype(np.float32) if x.dtype.kind == "f" else x for x in inputs]
    expected = arrays_of(model.predict(inputs if inputs[1:] else inputs[0]))
    blanks = [np.zeros_like(x) for x in inputs]
    tf.export(model, blanks if blanks[1:] else blanks[0], tmp_path / name)
    assert_close(run(tmp_path / name, inputs, expected), expected)


@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_layer(name, tmp_path):
    model = build(CASES[name]["recipe"], L, tf.input, tf.model, tf.sequential)
    random, inputs = np.random.default_rng(0), as_arrays(CASES[name]["inputs"])
    model.set_weights([random_weight(random, w.name, w.shape) for w in model.weights])
    expected = arrays_of(model.predict(unwrapped(inputs)))
    tf.export(model, unwrapped([np.ones_like(x) for x in inputs]), tmp_path / "m.py")
    assert_close(run_python(tmp_path / "m.py", inputs, expected), expected)


def test_named_inputs_keep_the_models_order(tmp_path):
    model, (a, b) = graph()
    tf.export(model, {"b": b, "a": a}, tmp_path / "m.c")
    assert_close(run_c(tmp_path / "m.c", [a, b], [a]), [model.predict([a, b]).numpy()])
    assert "w_the_weights" in (tmp_path / "m.c").read_text()


def test_constants_are_folded_and_dead_work_is_dropped(tmp_path):
    w = tf.variable([1.0, 2.0, 3.0])

    def f(x):
        tf.fft(tf.complex(x, x))  # which has no export, and is not needed
        return x * tf.sqrt(w.square().cumsum()) + tf.ones([1000, 3]).tanh().sum(0)

    text = c_text(f, tf.zeros([3]), tmp_path)
    assert not re.search("sqrt|tanh|cumsum", text)
    assert (stated("Weights", text), stated("RAM", text)) == (12, 0)


def test_a_deep_network_needs_only_two_layers_of_memory_and_one_of_code(tmp_path):
    layers = [L.dense(50, activation="tanh", bias_initializer="random_normal") for _ in range(30)]
    text = c_text(tf.sequential(layers), tf.zeros([1, 50]), tmp_path)
    assert stated("RAM", text) == 2 * 50 * 4 and "work[100];" in text
    assert text.count("static void") == 1


def test_a_gradient_stores_its_weights_once(tmp_path):
    w = tf.random_normal([20, 30], seed=0)
    text = c_text(tf.grad(lambda x: (x @ w).tanh().sum()), tf.zeros([1, 20]), tmp_path)
    assert stated("Weights", text) == 20 * 30 * 4


def test_a_graph_takes_examples_by_the_names_of_its_inputs(tmp_path):
    model, (a, b) = graph()
    with pytest.raises(ValueError, match=r"'example_inputs'.* among \['a', 'b'\].*'product'"):
        tf.export(model, {"product": a, "b": b}, tmp_path / "m.c")


def test_a_repeated_product_is_shared_and_unused_integer_work_is_dropped(tmp_path):
    def f(x):
        x.argmax().cumsum()
        return (x @ x).sin() + (x @ x).cos()

    text = c_text(f, tf.zeros([3, 3]), tmp_path)
    assert text.count("    matmul_1(") == 1 and not re.search("argmax|cumsum", text)


def test_layers_of_unequal_width_need_only_the_widest_pair(tmp_path):
    layers = [L.dense(units, activation="relu") for units in (40, 50, 60, 2)]
    assert stated("RAM", c_text(tf.sequential(layers), tf.zeros([1, 8]), tmp_path)) == 110 * 4


def test_comments_name_the_layer_and_constants_keep_their_names(tmp_path):
    layer, mask = L.dense(2, name="hidden"), tf.tensor([1.0, 0.0])
    text = c_text(lambda x: layer(x) * mask, tf.zeros([1, 3]), tmp_path)
    assert "[1, 2] hidden, test_models.py:" in text
    assert "w_hidden_kernel[6]" in text and "w_mask[2]" in text
