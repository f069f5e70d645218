"""Graphs with loops, branches and tables, made by the real converter, give TensorFlow's results."""

import importlib.util
import pickle
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.graph_arrays import from_json
from tests.peers.running import require, run_peer

# The converter writes "functions" with --control_flow_v2, and "frames" without. A "session" is a
# model from TensorFlow 1, which has frames too, with tensor arrays and tables that go by name.
EVERY_FORM = ["functions", "frames", "session"]
FORMS = {
    "lstm": EVERY_FORM,
    "gru": ["functions", "frames"],
    "bidirectional": ["functions", "frames"],
    "keras 3": ["functions", "frames"],
    "branches": EVERY_FORM,
    "cases": EVERY_FORM,
    "nested loops": EVERY_FORM,
    "mapped": EVERY_FORM,
    "growing array": EVERY_FORM,
    "detections": EVERY_FORM,
    "vocabulary": EVERY_FORM,
    "string lookup": ["frames"],
}
LABELS = [f"{name}, {form}" for name, forms in FORMS.items() for form in forms]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    require(importlib.util.find_spec("tensorflowjs"), "The package tensorflowjs")
    folder = tmp_path_factory.mktemp("converted")
    command = [sys.executable, "-m", "tests.peers.graph_converter_side"]
    one_thread = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    return folder, run_peer(command, folder, FORMS, CUDA_VISIBLE_DEVICES="", **one_thread)


def load(converted, label):
    folder, results = converted
    assert "error" not in results[label], results[label]["error"]
    return tf.load_model(folder / label), results[label]["calls"]


def predict(model, x):
    """The converter lists the outputs in any order, and their nodes' names give TensorFlow's."""
    return model.execute(x, sorted(info.source for info in model.outputs))


@pytest.mark.parametrize("label", LABELS)
def test_results_op_by_op_compiled_and_pickled(converted, label):
    model, calls = load(converted, label)
    for each in [model] * 4 + [pickle.loads(pickle.dumps(model))]:
        for call in calls:
            ys = predict(each, from_json(call["x"]))
            for y, theirs in zip(ys, map(from_json, call["ys"]), strict=True):
                if theirs.dtype == object:
                    assert y.array() == theirs.tolist()
                else:
                    np.testing.assert_allclose(y.numpy(), theirs, 1e-4, 1e-5, strict=True)


@pytest.mark.parametrize("name", ["keras 3", "branches", "cases", "nested loops", "mapped"])
def test_gradients(converted, name):
    calls = load(converted, f"{name}, functions")[1]
    for form in FORMS[name]:
        model = load(converted, f"{name}, {form}")[0]
        for call in calls:
            gradient = tf.grad(lambda x, f=model: (f(x) ** 2).sum())(from_json(call["x"]))
            np.testing.assert_allclose(gradient.numpy(), from_json(call["gradient"]), 1e-3, 1e-5)


@pytest.mark.parametrize("form", EVERY_FORM)
def test_the_weights_of_an_lstm_learn(converted, form):
    model, calls = load(converted, f"lstm, {form}")
    x, variables = from_json(calls[0]["x"]), model.make_trainable()
    before = [variable.numpy().copy() for variable in variables]
    assert sorted(variable.shape for variable in variables) == [(3, 16), (4, 16), (9, 3), (16,)]
    optimizer = tf.train.adam(0.05)
    losses = [
        optimizer.minimize(lambda: ((model(x) - 0.3) ** 2).mean(), return_cost=True).item()
        for _ in range(15)
    ]
    assert losses[-1] < losses[0] * 0.6
    assert all((variable.numpy() != old).any() for variable, old in zip(variables, before))


@pytest.mark.parametrize("form", EVERY_FORM)
def test_an_assertion_is_checked(converted, form):
    with pytest.raises(ValueError, match="assertion failed"):
        load(converted, f"detections, {form}")[0](np.zeros((1, 1, 7)))
