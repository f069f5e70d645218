"""Keras files: where their weights go, what stands in for their code, and what is refused."""

import json
import pickle
import struct
import sys

import numpy as np
import pytest

import minitf as tf

h5py = pytest.importorskip("h5py")

from tests.io.keras.writing import (  # noqa: E402
    X,
    dense,
    kernel,
    one_dense,
    record,
    stack,
    write_h5,
    write_keras,
    write_tree,
)

KERNEL = "model_weights/d/d/kernel:0"


def assert_gives(model, wanted):
    np.testing.assert_allclose(model.predict(X).numpy(), wanted)


def plain(count):
    layers = [tf.layers.dense(2, use_bias=False) for _ in range(count)]
    return tf.sequential([tf.input([2]), *layers])


def test_a_nested_model_lists_what_was_trainable_first(tmp_path):
    config = stack(stack(dense("a"), dense("b"), name="inner"))
    lists = {"inner": {"b/kernel:0": kernel(2), "a/kernel:0": kernel(1)}}
    model = tf.load_model(write_h5(tmp_path / "m.h5", config, lists))
    assert_gives(model, X @ kernel(1) @ kernel(2))


@pytest.mark.parametrize(
    "paths",
    [
        ["layers/dense", "layers/dense_1", "layers/dense_2"],
        ["layers\\dense", "layers\\dense_1", "layers\\dense_2"],  # Keras 2 on Windows
        [f"_layer_checkpoint_dependencies/dense{n}" for n in ("", "_2", "_10")],
    ],
)
def test_a_tree_goes_by_class_and_order(tmp_path, paths):
    arrays = {f"{path}/vars/0": kernel(n) for n, path in enumerate(paths, 1)}
    whole = write_keras(tmp_path / "m.keras", stack(*map(dense, "zyx")), arrays)
    models = [tf.load_model(whole), plain(3), plain(3)]
    models[1].load_weights(whole)
    models[2].load_weights(write_tree(tmp_path / "m.weights.h5", arrays))
    for model in models:
        assert_gives(model, X @ kernel(1) @ kernel(2) @ kernel(3))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({}, "no weight for"),
        ({"layers/dense_1/vars/0": np.ones([2, 3])}, r"shape \(2, 3\)"),
        ({"layers/dense_1/vars/0": kernel(2), "layers/dense_1/vars/1": [1.0, 2]}, "has 1 weights"),
        ({"layers/dense_1/vars/0": kernel(2), "layers/gru/vars/0": [1.0]}, "no layer has a place"),
    ],
)
def test_weights_load_all_or_not_at_all(tmp_path, second, cause):
    model = plain(2)
    before = model.predict(X).numpy()
    path = write_tree(tmp_path / "m.weights.h5", {"layers/dense/vars/0": kernel(1)} | second)
    with pytest.raises(ValueError, match=f"unchanged.*{cause}"):
        model.load_weights(path)
    assert_gives(model, before)


@pytest.mark.parametrize(
    ("names", "frozen", "fits"),
    [
        (["dense_9", "dense_10"], False, True),
        (["dense_9", "dense_10"], True, False),
        (["dense_10", "dense_9"], True, True),
        (["dense_10", "dense_9"], False, False),
        (["b", "a"], False, False),
    ],
)
def test_other_names_must_bear_out_a_nested_order(tmp_path, names, frozen, fits):
    kernels = {"dense_9": kernel(1), "dense_10": kernel(2), "a": kernel(1), "b": kernel(2)}
    lists = {"inner": {f"{name}/kernel:0": kernels[name] for name in names}}
    path = write_h5(tmp_path / "m.h5", None, lists)
    layers = [tf.layers.dense(2, use_bias=False, name=f"dense_{n}") for n in (1, 2)]
    model = tf.sequential([tf.input([2]), tf.sequential([tf.input([2]), *layers])])
    layers[0].trainable = not frozen
    if fits:
        model.load_weights(path)
        assert_gives(model, X @ kernel(1) @ kernel(2))
    else:
        with pytest.raises(ValueError, match=r"unchanged.*what was frozen"):
            model.load_weights(path)


@pytest.mark.parametrize("frozen", [False, True])
def test_an_optimizer_resumes_or_is_left_out(tmp_path, frozen):
    lists = {"a": {"a/kernel:0": kernel(1)}, "b": {"b/kernel:0": kernel(2)}}
    path = write_h5(tmp_path / "m.h5", stack(dense("a", trainable=not frozen), dense("b")), lists)
    with h5py.File(path, "a") as file:
        optimizer = record("Adam", "Adam", learning_rate=0.1)
        file.attrs["training_config"] = json.dumps({"loss": "mse", "optimizer_config": optimizer})
        state = {"iter": 7} | {name: kernel(3) for name in ("m_a", "m_b", "v_a", "v_b")}
        (group := file.create_group("optimizer_weights")).update(state)
        group.attrs["weight_names"] = list(state)
    assert_gives(model := tf.load_model(path), X @ kernel(1) @ kernel(2))
    if frozen:
        assert model.optimizer is None
        assert "does not fit the trainable weights" in model.why_not_compiled
    else:
        assert model.optimizer.iterations == 7


@pytest.mark.parametrize(("count", "length"), [(1000, 100_000), (1, 2**28)])
def test_an_attribute_cannot_ask_for_much_memory(tmp_path, count, length):
    with h5py.File(path := tmp_path / "m.h5", "w") as file:
        file.attrs["layer_names"] = ["x" * 100_000] + ["y"] * 999
    data = bytearray(path.read_bytes())
    at = data.index(struct.pack("<IQ", 100_000, data.rindex(b"GCOL", 0, data.index(b"xxxx"))))
    data[at : at + 16 * count] = (struct.pack("<I", length) + data[at + 4 : at + 16]) * count
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"'layer_names'.*MAX_ZIP_RATIO"):
        tf.load_model(path)


def test_a_heap_on_which_hdf5_would_never_end(tmp_path):
    data = bytearray((path := one_dense(tmp_path / "m.h5")).read_bytes())
    first_item = data.index(b"GCOL") + 16
    data[first_item : first_item + 16] = bytes(16)
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"damaged.*heap of strings"):
        tf.load_model(path)


def test_weights_alone_are_no_model(tmp_path):
    path = write_h5(tmp_path / "m.h5", None, {"d": {"d/kernel:0": kernel(1)}})
    with pytest.raises(ValueError, match=r"only a model's weights.*load_weights"):
        tf.load_model(path)
    (model := plain(1)).load_weights(path)
    assert_gives(model, X @ kernel(1))
    with pytest.raises(ValueError, match="weights for 1 layers"):
        plain(2).load_weights(path)


def test_only_a_gap_in_the_tree_makes_twins_one_layer(tmp_path):
    config = stack(stack(dense("d"), name="a"), stack(dense("d"), name="b"))
    arrays = {"layers/sequential/layers/dense/vars/0": kernel(1)}
    empty = {"layers/sequential_1/vars": None}
    shared = tf.load_model(write_keras(tmp_path / "a.keras", config, arrays | empty))
    assert len(shared.weights) == 1
    assert_gives(shared, X @ kernel(1) @ kernel(1))
    arrays["layers/sequential_1/layers/dense/vars/0"] = kernel(2)
    apart = tf.load_model(write_keras(tmp_path / "b.keras", config, arrays))
    assert_gives(apart, X @ kernel(1) @ kernel(2))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_adapted_vocabulary(tmp_path, newline):
    layer = record("TextVectorization", "t", output_mode="tf_idf", vocabulary_size=3)
    config = stack(layer, shape=(1,), dtype="string")
    arrays = {"layers/text_vectorization/vars/idf_weights": [1.0, 2, 3]}
    name = "assets/layers/text_vectorization/vocabulary.txt"
    text = newline.join(["[UNK]", "naïve", "cat"])
    model = tf.load_model(write_keras(tmp_path / "m.keras", config, arrays, {name: text}))
    assert model.predict([["cat naïve cat dog"]]).array() == [[1, 2, 6]]
    with pytest.raises(ValueError, match="3 tokens, but its vocabulary has 4 lines"):
        tf.load_model(write_keras(tmp_path / "m.keras", config, arrays, {name: text + "\nx"}))


def test_keras_2_lists_the_idf_among_the_weights(tmp_path):
    settings = {"output_mode": "tf_idf", "vocabulary": ["a", "b"], "idf_weights": [1.0, 3.0]}
    config = stack(record("TextVectorization", "t", **settings), shape=(1,), dtype="string")
    idf = np.array([2, 1, 3], "float32")
    (tmp_path / "w.bin").write_bytes(idf.tobytes())
    group = {
        "paths": ["w.bin"],
        "weights": [{"name": "Variable", "shape": [3], "dtype": "float32"}],
    }
    converted = {"modelTopology": config, "weightsManifest": [group]}
    (tmp_path / "model.json").write_text(json.dumps(converted))
    for path in (tmp_path, write_h5(tmp_path / "m.h5", config, {"t": {"Variable:0": idf}})):
        assert tf.load_model(path).predict([["b b c"]]).array() == [[2, 0, 6]]


def bytecode(code):
    return {"function": [code, None, None], "function_type": "lambda"}


@pytest.mark.parametrize(
    ("config", "key"),
    [
        (bytecode("not even base64"), "f"),
        ({"function": {"class_name": "__lambda__", "config": {"code": "?"}}}, "f"),
        ({"function": {"module": "m", "class_name": "function", "config": "shift"}}, "shift"),
    ],
)
def test_a_lambda(tmp_path, config, key):
    layer = record("Lambda", "f", arguments={"by": 3}, **config)
    path = write_h5(tmp_path / "m.h5", stack(layer), {})
    with pytest.raises(ValueError, match=f"custom_objects={{'{key}': lambda x, by: ...}}"):
        tf.load_model(path)
    for custom in ({key: shift}, {"f": shift}, {"net/f": shift}):
        model = tf.load_model(path, custom)
        model.save(tmp_path / "again")
        again = tf.load_model(tmp_path / "again", custom)
        for each in (model, model, model, again, pickle.loads(pickle.dumps(model))):
            assert_gives(each, X + 3)


def shift(x, by):
    return x.reshape([x.shape[0], -1]) + by  # which an empty batch cannot do


def test_two_lambdas_of_one_name(tmp_path):
    parts = [stack(record("Lambda", "lambda", **bytecode(name)), name=name) for name in "ab"]
    path = write_h5(tmp_path / "m.h5", stack(*parts), {})
    with pytest.raises(ValueError, match="'b/lambda'"):
        tf.load_model(path, {"lambda": tf.relu})
    assert_gives(tf.load_model(path, {"lambda": tf.relu, "b/lambda": tf.neg}), [[-1, 0]])


def virtual(file, other):
    layout = h5py.VirtualLayout((2, 2), "f4")
    layout[:] = h5py.VirtualSource(other, KERNEL, (2, 2))
    file.create_virtual_dataset(KERNEL, layout)


def created(*arguments, **settings):
    return lambda file, other: file.create_dataset(KERNEL, *arguments, **settings)


def linked(make):
    return lambda file, other: file.update({KERNEL: make(file, other)})


@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        (linked(lambda file, other: h5py.ExternalLink(other, KERNEL)), "is a link"),
        (linked(lambda file, other: h5py.SoftLink("/model_weights")), "is a link"),
        (linked(lambda file, other: file["model_weights"]), "nested too deep"),
        (virtual, "another file"),
        (lambda f, other: f.create_dataset(KERNEL, (2, 2), "f4", external=other), "another file"),
        (created((2, 2), "f4", compression=32123, allow_unknown_filter=True), "other than gzip"),
        (created((2**14, 2**14), "f4", chunks=True), "MAX_ZIP_RATIO"),
        (created((2, 2), "f4", maxshape=(None, None), chunks=(2**14, 2**14)), "MAX_ZIP_RATIO"),
        (created((2, 2), "f4"), "never written"),
        (created(data="text"), "does not hold numbers"),
        (lambda file, other: None, "there is no weight"),
    ],
)
def test_what_keras_never_writes(tmp_path, replace, cause):
    path, other = one_dense(tmp_path / "m.h5"), str(one_dense(tmp_path / "other.h5"))
    with h5py.File(path, "a") as file:
        del file[KERNEL]
        replace(file, other)
    with pytest.raises(ValueError, match=rf"m\.h5: .*{cause}"):
        tf.load_model(path)


@pytest.mark.parametrize(
    "settings",
    [
        {"data": kernel(1), "compression": "gzip", "shuffle": True},
        {"data": kernel(1).astype(">f8")},
        {"data": kernel(1).astype("f2")},
        {"data": (kernel(1).view("u4") >> 16).astype("<u2").view("V2")},  # bfloat16
    ],
)
def test_other_ways_to_store_a_weight(tmp_path, settings):
    with h5py.File(path := one_dense(tmp_path / "m.h5"), "a") as file:
        del file[KERNEL]
        file.create_dataset(KERNEL, **settings)
    assert_gives(tf.load_model(path), X @ kernel(1))


def test_a_config_cannot_ask_for_more_weights_than_there_are(tmp_path):
    config = stack(record("Dense", "d", units=2**27))
    with pytest.raises(ValueError, match="there is no weight"):
        tf.load_model(write_h5(tmp_path / "m.h5", config, {}))


@pytest.mark.parametrize("name", ["m.h5", "m.keras"])
def test_a_file_cut_short(tmp_path, name):
    data = (path := one_dense(tmp_path / name)).read_bytes()
    for size in np.linspace(1, len(data) - 1, 12, dtype=int):
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match=f"{name}.*damaged"):
            tf.load_model(path)


def test_without_h5py(tmp_path, monkeypatch):
    path = one_dense(tmp_path / "m.h5")
    for name in [name for name in sys.modules if name.startswith("minitf.io.keras.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="pip install h5py"):
        tf.load_model(path)


def test_the_layers_within_a_users_layer_go_by_their_serial_numbers(tmp_path):
    class Pair(tf.layers.Layer):
        def __init__(self, **common):
            super().__init__(**common)
            self.first, self.second = plain(2).layers

        def call(self, x):
            return self.second(self.first(x))

    lists = {"p": {"p/dense_10/kernel:0": kernel(2), "p/dense_9/kernel:0": kernel(1)}}
    path = write_h5(tmp_path / "m.h5", stack(record("Pair", "p")), lists)
    assert_gives(tf.load_model(path, {"Pair": Pair}), X @ kernel(1) @ kernel(2))


@pytest.mark.parametrize("each", [1, 2])
def test_a_convolution_with_a_group_for_each_channel(each):
    layer = tf.layers.conv2d(3 * each, 2, strides=2, padding="same", groups=3, use_bias=False)
    y = layer(x := tf.random_normal([2, 5, 5, 3], seed=1))
    groups = zip(x.split(3, -1), layer.kernel.split(3, -1))
    wanted = tf.concat([tf.conv2d(*group, 2, "same") for group in groups], -1)
    np.testing.assert_allclose(y.numpy(), wanted.numpy(), atol=1e-5)
