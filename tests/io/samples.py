"""Small models, and files written by hand, for the tests of loading and saving."""

import json
from pathlib import Path

import numpy as np

import minitf as tf

FIXTURE = Path(__file__).parent / "fixtures" / "format_1"
L = tf.layers


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def mixed_model():
    return tf.sequential(
        [
            L.conv2d(filters=2, kernel_size=2, input_shape=[4, 3, 1], name="conv"),
            L.batch_normalization(name="norm"),
            L.reshape(target_shape=[3, 4], name="steps"),
            L.lstm(units=3, name="lstm", kernel_regularizer="l2"),
            L.dense(units=2, activation="softmax", name="out"),
        ]
    )


def write(folder, topology, weights, **more):
    """A model's files, made without any of minitf's code."""
    entries = [{"name": k, "shape": np.shape(v), "dtype": "float32"} for k, v in weights.items()]
    manifest = [{"paths": ["w.bin"], "weights": entries}]
    document = {"modelTopology": topology, "weightsManifest": manifest} | more
    folder.mkdir(exist_ok=True)
    (folder / "model.json").write_text(json.dumps(document))
    (folder / "w.bin").write_bytes(b"".join(np.array(v, "<f4").tobytes() for v in weights.values()))
    return folder


def record(kind, name, *calls, **config):
    config = config | {"name": name}
    return {"class_name": kind, "name": name, "config": config, "inbound_nodes": list(calls)}


def stack(*layers, name="stack", shape=(1,)):
    return record("Sequential", name, layers=[start(shape=shape), *layers])


def start(name="x", shape=(1,)):
    return record("InputLayer", name, batch_input_shape=[None, *shape])


def scale(name, *calls, **config):
    return record("Dense", name, *calls, **{"units": 1, "use_bias": False} | config)


def edit(folder, change):
    document = json.loads((folder / "model.json").read_text())
    change(document)
    (folder / "model.json").write_text(json.dumps(document))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}
