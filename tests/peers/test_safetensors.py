"""The `safetensors` package reads our files, and we read its own, as PyTorch widens them."""

import importlib.util
import json

import numpy as np
import pytest

import minitf as tf
from tests.peers.running import require

OURS = ("bool", "int32", "int64", "float32", "float64", "complex64")
WIDENED = {
    **dict.fromkeys(["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"], "float32"),
    **dict.fromkeys(["int8", "uint8", "int16", "uint16"], "int32"),
}


@pytest.fixture(autouse=True)
def _installed():
    require(importlib.util.find_spec("safetensors"), "safetensors")


def arrays():
    values = np.random.default_rng(0).integers(-9, 9, (3, 5, 7)) / 3
    shaped = {"scalar": np.array(0.5, "float32"), "empty/猫": np.zeros((2, 0), "int32")}
    return {dtype: values.astype(dtype) for dtype in OURS} | shaped


def assert_same(found, wanted):
    assert found.keys() == wanted.keys()
    for name, values in wanted.items():
        np.testing.assert_array_equal(np.asarray(found[name]), values, name, strict=True)


def test_it_reads_our_files(tmp_path):
    from safetensors.numpy import load_file

    file, halved = tmp_path / "w.safetensors", ("float32", "float64", "scalar")
    tf.io.save_weights(arrays(), file)
    assert_same(load_file(file), arrays())
    tf.io.save_weights(arrays(), file, "float16")
    assert_same(load_file(file), arrays() | {k: arrays()[k].astype("float16") for k in halved})


@pytest.mark.parametrize("mmap", [False, True])
def test_we_read_its_files(tmp_path, mmap):
    from safetensors.numpy import save_file

    wide = {"u32": np.uint32([2**32 - 1]), "u64": np.uint64([2**63 - 1])}
    save_file(arrays() | wide, tmp_path / "w.safetensors", metadata={"format": "np"})
    wanted = arrays() | {name: x.astype("int64") for name, x in wide.items()}
    assert_same(tf.io.load_weights(tmp_path / "w.safetensors", mmap), wanted)


@pytest.mark.parametrize("name", WIDENED)
def test_every_bit_pattern_widens_as_in_pytorch(tmp_path, name):
    import torch
    from safetensors.torch import save_file

    size = (dtype := getattr(torch, name)).itemsize
    narrow = torch.from_numpy(np.arange(256**size).astype(f"u{size}")).view(dtype)
    save_file({"w": narrow}, tmp_path / "w.safetensors")
    wanted = narrow.to(getattr(torch, WIDENED[name])).numpy()
    assert_same(found := tf.io.load_weights(tmp_path / "w.safetensors"), {"w": wanted})
    assert (np.signbit(found["w"].numpy()) == np.signbit(wanted))[wanted == 0].all()


def test_we_read_the_shards_that_transformers_writes(tmp_path):
    import transformers

    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 8, "vocab_size": 50, "n_positions": 16}
    model = transformers.GPT2Model(transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
    model.save_pretrained(tmp_path, max_shard_size="3KB")
    index = json.loads((tmp_path / "model.safetensors.index.json").read_text())
    assert len(set(index["weight_map"].values())) > 2
    assert_same(tf.io.load_weights(tmp_path), {k: w.numpy() for k, w in model.state_dict().items()})
