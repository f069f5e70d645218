"""Finding the model in whatever the user names, or saying what that is instead."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import minitf as tf

pytest.importorskip("h5py")
pytest.importorskip("onnxruntime")

from tests.io.keras.writing import X, kernel, one_dense, write_zip
from tests.io.onnx.building import one_node

PETS = ["Cat", "Big dog"]


def model_bytes(folder, suffix):
    if suffix == ".onnx":
        return one_node("MatMul", [X, kernel(1)], constants=[1])[0].SerializeToString()
    data = (path := one_dense(folder / f"m{suffix}")).read_bytes()
    path.unlink()
    return data


@pytest.mark.parametrize("suffix", [".h5", ".keras", ".onnx"])
@pytest.mark.parametrize("name", ["m{}", "M{}", "download", "m.hdf5"])
def test_a_file_a_folder_and_a_zip(tmp_path, suffix, name):
    name = name.format(suffix.upper() if name[0] == "M" else suffix)
    files = {name: model_bytes(tmp_path, suffix), "labels.txt": b"0 Cat\n1 Big dog\n"}
    for each, data in files.items():
        (tmp_path / each).write_bytes(data)
    packed = {f"a b/{each}": data for each, data in files.items()} | {f"__MACOSX/{name}": b""}
    paths = [tmp_path / name, tmp_path, write_zip(tmp_path / "m.ZIP", packed)]
    for path in paths[:1] if name == "download" else paths:
        model = tf.load_model(path)
        np.testing.assert_array_equal(model.predict(X).numpy(), X @ kernel(1))
        assert model.metadata["labels"] == PETS


def test_a_folder_of_several(tmp_path):
    one_dense(tmp_path / "a.h5"), one_dense(tmp_path / "b.keras")
    with pytest.raises(ValueError, match=r"several models.*'a\.h5', 'b\.keras'"):
        tf.load_model(tmp_path)


@pytest.mark.parametrize(
    ("name", "data", "told"),
    [
        ("m.h5", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("model.json", b"\n<!DOCTYPE html>", "web page"),
        ("m.zip", b"<html>", "web page"),
        ("m.onnx", b"", "empty"),
        ("m.bin", pickle.dumps([1]), "torch.onnx.export"),
        ("m.PTH", {"m/data.pkl": b""}, "torch.onnx.export"),
        ("m.zip", {"m/data.pkl": b""}, "torch.onnx.export"),
        ("m.h5", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("m.pb", b"\n\x20\n\5input", "tf2onnx"),
        ("m.zip", {"m/saved_model.pb": b"\x08\1\x12", "m/variables/variables.index": b""}, "Saved"),
        ("m.safetensors", b"\x80\2\0\0\0\0\0\0{", "load_weights"),  # which starts as a pickle does
        ("m", b"GGUF\3", "GGUF"),
        ("m.mlmodel", b"\x08\4\x12", "Core ML"),
        ("m.npz", {"x.npy": b""}, "NumPy"),
        ("m.tar.gz", b"\x1f\x8b\x08", "Unpack"),
        ("cat.jpg", b"\xff\xd8\xff", "not a TensorFlow.js, Keras or ONNX model"),
    ],
)
def test_what_we_do_not_read(tmp_path, name, data, told):
    path = tmp_path / name
    write_zip(path, data) if isinstance(data, dict) else path.write_bytes(data)
    with pytest.raises(ValueError, match=f"{name}: .*{told}"):
        tf.load_model(path)


@pytest.mark.parametrize(
    ("data", "labels"),
    [
        (b"Cat\nBig dog", PETS),
        (b"\xef\xbb\xbf0 Cat \r\n\r\n1\tBig dog\r\n\r\n", PETS),
        ("1: Big dog\r0: Cat".encode("utf-16"), PETS),
        (b"0 0\n1 10 euros", ["0", "10 euros"]),
        (b"1\n0", ["1", "0"]),
        (b"0.5\n1.5", ["0.5", "1.5"]),
        (b"1 star\n2 stars", ["1 star", "2 stars"]),
    ],
)
def test_labels(tmp_path, data, labels):
    (tmp_path / "labels.txt").write_bytes(data)
    assert tf.load_model(one_dense(tmp_path / "m.h5")).metadata["labels"] == labels


def test_only_the_format_that_is_needed_is_imported(tmp_path):
    (path := tmp_path / "m.onnx").write_bytes(model_bytes(tmp_path, ".onnx"))
    code = "import sys, minitf; minitf.load_model(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert "minitf.io.onnx" in loaded
    assert not {"h5py", "minitf.io.keras", "minitf.io.layered", "minitf.layers"} & set(loaded)
