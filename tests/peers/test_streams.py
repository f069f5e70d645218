"""Other libraries' streams and files as data, and outputs with no loss beside Keras's."""

import json
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
from tests.peers.keras_side import save_with_random_weights
from tests.peers.running import require, run_peer

RNG = np.random.default_rng(0)
X, A, C = RNG.normal(size=(3, 10, 3)).astype("float32")
Y = RNG.integers(3, size=10)
STREAMS = ["DataLoader", "IterableDataset", "tf.data", "tf.data filtered", "PyDataset", "Sequence"]
LOSSES = {  # the arguments of `compile`, and the labels
    "two of three": (["mse", None, "mae"], None, [A, None, C]),
    "one of three": ([None, "mse", None], None, A),
    "by name": ({"a": "mse", "b": None, "c": "mae"}, None, [A, C, C]),
    "with a metric": (["mse", None, "mae"], [["mae"]] * 3, [A, C, C]),
}


def outcome(x, *y, **for_arrays):
    tf.set_seed(0)
    model = tf.sequential([tf.layers.dense(3, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"])
    held = (x, *y) if y else x
    fitted = model.fit(
        x, *y, **for_arrays, epochs=2, verbose=0, shuffle=False, validation_data=held
    )
    predicted = model.predict(x, **for_arrays).array()
    return [fitted.history, model.evaluate(x, *y, **for_arrays), predicted]


def peer_side(folder):
    """In a process of its own, which alone imports the other libraries."""
    import keras
    import tensorflow
    import tf_keras
    import torch

    class Rows(torch.utils.data.IterableDataset):
        def __iter__(self):
            return zip(X, Y)

    class Batches:
        def __len__(self):
            return 3

        def __getitem__(self, i):
            return X[4 * i : 4 * i + 4], Y[4 * i : 4 * i + 4]

    rows = torch.utils.data.TensorDataset(torch.tensor(X), torch.tensor(Y))
    dataset = tensorflow.data.Dataset.from_tensor_slices((X, Y))
    streams = [
        torch.utils.data.DataLoader(rows, 4),
        torch.utils.data.DataLoader(Rows(), 4),
        dataset.batch(4),
        dataset.filter(lambda x, y: y >= 0).batch(4),  # whose length is unknown
        type("Ours", (Batches, keras.utils.PyDataset), {})(),
        type("Ours", (Batches, tf_keras.utils.Sequence), {})(),
    ]
    results = {name: outcome(stream) for name, stream in zip(STREAMS, streams, strict=True)}
    try:
        outcome(dataset.batch(4).repeat())
    except ValueError as error:
        results["endless"] = str(error)

    warnings.simplefilter("ignore")  # Keras warns of the weights that get no gradient
    for label, (loss, metrics, y) in LOSSES.items():
        trunk = keras.layers.Dense(4)(x := keras.Input([3]))
        model = keras.Model(x, [keras.layers.Dense(3, name=name)(trunk) for name in "abc"])
        model.compile(keras.optimizers.SGD(0.1), loss, metrics=metrics)
        save_with_random_weights(keras, model, folder / label)
        history = model.fit(X, y, 5, 2, verbose=0, shuffle=False).history
        results[label] = [history, [w.tolist() for w in model.get_weights()]]
    (folder / "results.json").write_text(json.dumps(results))


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    require(all(map(find_spec, ["keras", "tensorflow", "tf_keras", "torch"])), "a peer")
    folder = tmp_path_factory.mktemp("streams")
    command = [sys.executable, "-m", "tests.peers.test_streams"]
    return folder, run_peer(command, folder, {}, KERAS_BACKEND="torch")


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_gives_what_arrays_do(peer, name):
    assert peer[1][name] == outcome(X, Y, batch_size=4)


def test_an_endless_dataset_needs_steps(peer):
    assert "'steps_per_epoch'" in peer[1]["endless"]


@pytest.mark.parametrize("label", LOSSES)
def test_outputs_with_no_loss_train_as_in_keras(peer, label):
    model, (history, weights) = tf.load_model(peer[0] / label), peer[1][label]
    ours = model.fit(X, LOSSES[label][2], 5, 2, verbose=0, shuffle=False).history
    assert ours == {name: pytest.approx(figures, 1e-5) for name, figures in history.items()}
    for found, expected in zip(model.get_weights(), weights, strict=True):
        np.testing.assert_allclose(found, expected, 0, 1e-5)


def test_an_h5py_dataset_gives_what_an_array_does(tmp_path):
    require(find_spec("h5py"), "h5py")
    import h5py

    def trained(x):
        tf.set_seed(0)
        model = tf.sequential([tf.layers.rescaling(1 / 255), tf.layers.dense(1)])
        model.compile("adam", "mse")
        history = model.fit(x, np.arange(300), verbose=0, validation_split=0.2).history
        return history, model.predict(x).array()

    x = RNG.integers(256, size=(300, 1000), dtype="uint8")
    with h5py.File(tmp_path / "x.h5", "w") as file:
        assert trained(file.create_dataset("x", data=x)) == trained(tf.tensor(x))


if __name__ == "__main__":
    peer_side(Path(sys.argv[1]))
