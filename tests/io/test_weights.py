"""The encodings of weights."""

import json
import struct

import numpy as np
import pytest

import minitf as tf
from minitf.layers.preprocessing.normalization import Normalization
from tests.io.samples import noise


def test_every_dtype_comes_back(tmp_path):
    weights = {d: tf.tensor([[0, 1, 1]]).cast(d) for d in ("bool", "int32", "float32", "complex64")}
    weights |= {
        "string": tf.tensor(["", "猫", "\udcff"]),
        "int64": tf.tensor(np.array([2**53 + 1, -(2**63)], "int64")),
        "float64": tf.scalar(0.1, "float64"),
        "empty": tf.zeros([0, 2]),
        "view": tf.tensor(noise(2, 3)).T,
    }
    tf.io.saveWeights(weights, tmp_path)
    loaded = tf.io.load_weights(tmp_path)
    assert list(loaded) == list(weights)
    for name, wanted in weights.items():
        np.testing.assert_array_equal(loaded[name].numpy(), wanted.numpy(), strict=True)


@pytest.mark.parametrize(
    ("dtype", "quantization", "data", "wanted"),
    [
        ("float32", {"dtype": "uint8", "scale": 0.5, "min": -1}, bytes([0, 255]), [-1, 126.5]),
        ("int32", {"dtype": "uint16", "scale": 0.5, "min": 0}, bytes([1, 0, 0, 1]), [1, 128]),
        ("float32", {"dtype": "float16"}, struct.pack("<2e", 1.5, -2), [1.5, -2]),
        ("bool", None, bytes([0, 7]), [False, True]),
        ("complex64", None, struct.pack("<4f", 1, 2, 3, 4), [1 + 2j, 3 + 4j]),
        ("string", None, b"\1\0\0\0a\2\0\0\0bc", ["a", "bc"]),
    ],
)
def test_decoding_across_shards(tmp_path, dtype, quantization, data, wanted):
    entry = {"name": "w", "shape": [2], "dtype": dtype, "quantization": quantization}
    manifest = [{"paths": ["./a", "b"], "weights": [entry]}]
    (tmp_path / "weights.json").write_text(json.dumps({"weightsManifest": manifest}))
    (tmp_path / "a").write_bytes(data[:1])
    (tmp_path / "b.bin").write_bytes(data[1:])
    assert tf.io.load_weights(tmp_path)["w"].array() == wanted


@pytest.mark.parametrize(
    ("kind", "size", "error"),
    [("uint8", 1, 0.5 / 255), ("uint16", 2, 8e-6), ("float16", 2, 2**-12)],
)
def test_quantizing(tmp_path, kind, size, error):
    w = np.linspace(0, 1, 999, dtype="float32")
    tf.io.save_weights(
        {"w": w, "flat": [0.25], "count": np.array([70001], "int32")}, tmp_path, kind
    )
    loaded = tf.io.load_weights(tmp_path)
    assert np.abs(loaded["w"].numpy() - w).max() <= error * 1.001
    assert (loaded["flat"].item(), loaded["count"].item()) == (0.25, 70001)
    assert sum(path.stat().st_size for path in tmp_path.glob("*.bin")) == 1000 * size + 4
    with pytest.raises(ValueError, match=f"'w' has values that {kind} cannot hold"):
        tf.io.save_weights({"w": [1e6, np.nan]}, tmp_path, kind)


def test_shards_are_4_mib(tmp_path):
    tf.io.save_weights({"w": np.arange(2**20 + 1, dtype="int32")}, tmp_path)
    assert sorted(path.stat().st_size for path in tmp_path.glob("*.bin")) == [4, 2**22]
    assert tf.io.load_weights(tmp_path)["w"][-1].item() == 2**20


def test_the_modules_of_io_are_not_public_names():
    assert dir(tf.io) == ["limits", "load_weights", "save_weights"]
    assert tf.io.loadWeights is tf.io.load_weights


@pytest.mark.parametrize("quantize", ["uint8", "float16"])
def test_the_statistics_of_features_are_never_quantised(tmp_path, quantize):
    (layer := Normalization()).adapt(x := noise(20, 2) * [1e5, 0.1])
    (model := tf.sequential([tf.input([2]), layer])).save(tmp_path, quantize)
    assert tf.load_model(tmp_path).predict(x).array() == model.predict(x).array()
