"""What is saved comes back, and a save that does not finish does no harm."""

import os
import subprocess
import sys

import numpy as np
import pytest

import minitf as tf
from tests.io.samples import L, contents, edit, mixed_model, noise


class Block(tf.layers.Layer):
    """Its inner layers get new names in each run, and are called out of order."""

    def __init__(self, units, **common):
        super().__init__(**common)
        self.units, self.last, self.first = units, L.dense(units), L.dense(units)
        self.gain = tf.variable(tf.random_normal([units]))

    def call(self, x):
        return self.last(self.first(x).tanh()) * self.gain


def cube(x):
    return x * x * x


def tangled():
    x, shared = tf.input([3, 2]), L.dense(2, cube)
    inner = tf.sequential([L.dense(2, input_shape=[2]), shared])
    steps, h, c = L.lstm(2, return_sequences=True, return_state=True)(L.time_distributed(inner)(x))
    steps = L.bidirectional(L.gru(2, return_sequences=True), "sum")(steps)
    steps = L.rnn([L.gru_cell(2), L.gru_cell(2)], return_sequences=True)(steps)
    y = L.lstm(2)(steps, initial_state=[h, c])
    return tf.model(x, L.add()([inner(inner(y)), Block(2)(shared(y))]))


def test_a_tangled_model_comes_back(tmp_path):
    model, x = tangled(), noise(4, 3, 2)
    model.metadata = {"labels": ["a", "b"]}
    model.layers[2].trainable = False
    model.save(tmp_path)
    loaded = tf.load_model(tmp_path, {"Block": Block, "cube": cube})
    np.testing.assert_array_equal(loaded.predict(x).numpy(), model.predict(x).numpy())
    assert [w.trainable for w in loaded.weights] == [w.trainable for w in model.weights]
    assert loaded.metadata == model.metadata
    with pytest.raises(ValueError, match=r"(?s)cube.*Block"):
        tf.load_model(tmp_path)


@pytest.mark.parametrize(
    "optimizer", ["sgd", "momentum", "adagrad", "adadelta", "rmsprop", "adam", "adamax"]
)
def test_training_resumes_bit_for_bit(tmp_path, optimizer):
    model, x, y = mixed_model(), noise(4, 4, 3, 1), np.eye(2)[[0, 1, 1, 0]]
    model.compile(optimizer, "mse", ["accuracy"], loss_weights=[0.5])
    for frozen in (True, False):  # so that the variables have taken different numbers of steps
        model.layers[0].trainable = not frozen
        model.train_on_batch(x, y)
    model.save(tmp_path, include_optimizer=True)
    loaded = tf.load_model(tmp_path)
    for _ in range(2):
        assert loaded.train_on_batch(x, y) == model.train_on_batch(x, y)
    assert [w.array() for w in loaded.weights] == [w.array() for w in model.weights]


class Coded(tf.Model):
    def call(self, x):
        return x


class Forgetful(tf.layers.Layer):
    def __init__(self, size=1):
        super().__init__()
        self.w = self.add_weight("w", [size])

    def call(self, x):
        return x


def named_twice():
    return tf.sequential([tf.sequential([L.dense(1, name="d", input_shape=[1])]) for _ in "ab"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tf.sequential([L.dense(1, lambda x: x, input_shape=[1])]), "lambda"),
        (lambda: tf.sequential([L.dense(1)]), "no weights yet"),
        (lambda: tf.sequential([tf.input([1]), Forgetful(2)]), "could not be loaded again"),
        (Coded, "its own `call`"),
        (named_twice, "each named 'd/kernel'"),
    ],
)
def test_what_cannot_be_saved_writes_nothing(tmp_path, make, message):
    with pytest.raises(ValueError, match=message):
        make().save(tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_only_the_old_shards_are_removed(tmp_path):
    model = mixed_model()
    (tmp_path / "weights.bin").write_text("mine")
    model.save(tmp_path)
    model.save(tmp_path, quantize="uint8")
    assert len(contents(tmp_path)) == 3
    edit(tmp_path, lambda document: document["weightsManifest"][0]["paths"].append("weights.bin"))
    model.save(tmp_path)
    assert contents(tmp_path)["weights.bin"] == b"mine"


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_save_changes_nothing(tmp_path, monkeypatch, step, error):
    def fail(*_):
        raise error

    mixed_model().save(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(error):
        mixed_model().save(tmp_path)
    assert contents(tmp_path) == before


STALLS = """
import itertools, os, sys
import minitf as tf, minitf.io.writing
minitf.io.writing.SHARD_BYTES = 4
calls = itertools.count()
def stall(descriptor):
    if next(calls) == int(sys.argv[2]):
        print("stalled", flush=True)
        sys.stdin.read()
os.fsync = stall
tf.sequential([tf.layers.dense(1, input_shape=[1], weights=[[[2]], [2]])]).save(sys.argv[1])
"""


# It syncs two shards, the draft of model.json, and the folder before and after the rename.
@pytest.mark.parametrize(("syncs", "wanted"), [(0, 2), (2, 2), (3, 2), (4, 4)])
def test_a_killed_save_leaves_a_whole_model(tmp_path, syncs, wanted):
    tf.sequential([L.dense(1, input_shape=[1], weights=[[[1]], [1]])]).save(tmp_path)
    command = [sys.executable, "-c", STALLS, str(tmp_path), str(syncs)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline().strip() == b"stalled"
        child.kill()
    assert tf.load_model(tmp_path).predict([[1]]).item() == wanted
