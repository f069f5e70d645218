"""Models as ONNX: the open batch axis, whole ops, names, and the way back in."""

import runpy
import tracemalloc

import numpy as np
import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import minitf as tf
from minitf.codegen.onnx import file, open_batch
from tests.codegen.onnx.running import assert_same, ops_in, run, session_of
from tests.codegen.running import arrays_of, assert_close, run_c
from tests.io.onnx.building import loaded, parsed
from tests.io.test_graph_lists import by_id

L = tf.layers


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def chain(shape, *steps, dtype=None):
    y = x = tf.input(shape, dtype=dtype, name="x")
    for step in steps:
        y = step(y)
    return tf.model(x, y)


class Apply(L.Layer):
    def __init__(self, f):
        super().__init__()
        self.f = f

    def call(self, x):
        return self.f(x)


def inputs_for(model, batch):
    random = np.random.default_rng(batch)
    shapes = [(batch, *x.shape[1:]) for x in model.inputs]
    return [
        random.normal(size=shape).astype(np.float32)
        if x.dtype == "float32"
        else random.integers(0, 5, shape).astype(x.dtype)
        for x, shape in zip(model.inputs, shapes)
    ]


def declared(session):
    return [(x.name, x.shape) for x in (*session.get_inputs(), *session.get_outputs())]


def attention(x):
    return L.multi_head_attention(2, 3)(x, x, use_causal_mask=True)


IMAGE = [8, 6, 4]
MODELS = {
    "convolutions": lambda: chain(
        IMAGE, L.conv2d(6, 3, padding="same", groups=2), L.batch_normalization(), L.relu(6),
        L.depthwise_conv2d(2, depth_multiplier=2), L.leaky_relu(), L.average_pooling2d(2),
        L.conv2d_transpose(3, 3, strides=2, activation="elu"), L.max_pooling2d(2), L.prelu(),
        L.up_sampling2d(), L.conv2d(2, 1), L.global_average_pooling2d(), L.dense(3, "softmax"),
    ),
    "other ranks": lambda: chain(
        [4, 4, 4, 2], L.conv3d(2, 2), L.reshape([9, 6]), L.conv1d(3, 2, padding="causal"),
        L.max_pooling1d(2), L.layer_normalization(), L.flatten(), L.dropout(0.5),
    ),
    "masked recurrence": lambda: chain(
        [3], L.embedding(5, 4, mask_zero=True), L.bidirectional(L.lstm(3, return_sequences=True)),
        L.time_distributed(L.dense(2)), L.gru(2), dtype="int32",
    ),
    "masked attention": lambda: chain(
        [4], L.embedding(5, 4, mask_zero=True), attention, L.global_average_pooling1d(),
        dtype="int32",
    ),
    "ops on symbolic tensors": lambda: chain([5], lambda x: tf.concat([x[:, ::-2], x], 1).exp()),
    "preprocessing": lambda: chain(
        [3], L.normalization(mean=1.0, variance=4.0), L.rescaling(3.0),
        L.dense(2),
    ),
    "categories": lambda: chain([3], L.category_encoding(5, output_mode="count"), dtype="int32"),
    "zeros before pooling": lambda: chain(
        IMAGE, L.zero_padding2d(1), L.max_pooling2d(2), L.zero_padding2d(1),
        L.average_pooling2d(3, 2, "same"),
    ),
    "an integer lookup": lambda: chain(
        [3], L.integer_lookup(vocabulary=[4, 1, 9], mask_token=0, num_oov_indices=2), dtype="int64"
    ),
    "an inverted lookup": lambda: chain(
        [3], L.integer_lookup(vocabulary=[40, 10], invert=True), dtype="int32"
    ),
    "counted tokens": lambda: chain(
        [3], L.integer_lookup(vocabulary=[4, 1], mask_token=0, output_mode="count"), dtype="int64"
    ),
    "a mean over the batch": lambda: chain([3], Apply(lambda x: x - x.mean(0))),
    "a gather in each row": lambda: chain(
        [4], Apply(lambda x: tf.gather(x, tf.argsort(x)[:, :2], 1, batch_dims=1))
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MODELS)
def test_a_model_takes_any_batch(name, path):
    model = MODELS[name]()
    tf.export(model, inputs_for(model, 1), path)
    session, back = session_of(path), tf.load_model(path)
    assert [shape[0] for _, shape in declared(session)] == ["batch", "batch"]
    for batch in (1, 4, 13):
        inputs = inputs_for(model, batch)
        expected = arrays_of(model.predict(inputs))
        assert_same(run(session, inputs), expected)
        assert_same(arrays_of(back.predict(inputs)), expected)


def test_layers_stay_whole_with_one_transpose(path):
    model = MODELS["convolutions"]()
    tf.export(model, inputs_for(model, 2), path)
    whole = """Transpose Conv BatchNormalization Clip Conv LeakyRelu AveragePool ConvTranspose Elu
        MaxPool PRelu Resize Conv ReduceMean Gemm Softmax"""
    assert ops_in(path) == whole.split()


NOT_FOR_EVERY_BATCH = {
    "one is special": lambda x: x * 2 if len(x) == 1 else x * 3,
    "a squeeze": lambda x: x.squeeze().sum(-1, keep_dims=True) + x,
    "a large one is special": lambda x: x * 2 if len(x) > 1000 else x * 3,
    "the first hundred": lambda x: x + x[:100].sum(0),
    "a root of the size": lambda x: x / len(x) ** 0.5,
    "a loop": lambda x: tf.stack([row * 2 for row in x.unstack()]),
    "a weight for each row": lambda x: x * tf.tensor([[1.0], [4.0], [2.0]]),
    "only odd sizes": lambda x: x * (len(x) % 2),
}


@pytest.mark.parametrize("name", NOT_FOR_EVERY_BATCH)
def test_otherwise_the_batch_is_fixed(name, path):
    class Net(tf.Model):
        def call(self, x):
            return NOT_FOR_EVERY_BATCH[name](x)

    x = np.float32([[1, 2], [3, 4], [5, 7]])
    tf.export(Net(), x, path)
    session = session_of(path)
    assert session.get_inputs()[0].shape == [3, 2]
    assert_same(run(session, [x]), [NOT_FOR_EVERY_BATCH[name](tf.tensor(x)).numpy()])


def test_names_and_metadata(path):
    a, b = tf.input([2], name="left"), tf.input([3], name="right")
    hidden = L.dense(4, name="hidden", bias_initializer="ones")(L.concatenate()([a, b]))
    model = tf.model([a, b], [hidden, L.dense(1, name="score")(hidden)])
    model.metadata["labels"] = ["naïve", "b"]
    tf.export(model, inputs_for(model, 2), path)
    sizes = {"left": 2, "right": 3, "hidden": 4, "score": 1}
    assert declared(session_of(path)) == [(name, ["batch", n]) for name, n in sizes.items()]
    back = tf.load_model(path)
    assert back.metadata == model.metadata
    assert set(back.weights) == {weight.name for weight in model.weights}


def test_a_function_names_its_ends_and_keeps_its_shapes(path):
    tf.export(lambda x, y: {"sum": x + y, "x": x}, (tf.ones([2]), 1.0), path)
    assert declared(session_of(path)) == [("x", [2]), ("y", []), ("sum", [2]), ("x_2", [2])]


@pytest.mark.parametrize("token", [-1, 5, 1.5, np.nan])
def test_a_bad_token_fails(token, path):
    tf.export(chain([1], L.embedding(5, 2)), tf.zeros([1, 1]), path)
    with pytest.raises(InvalidArgument, match="Gather"):
        run(session_of(path), [np.float32([[2], [token]])])


def test_strings_are_looked_up(path):
    words = ["red", "grün"]
    tf.export(chain([1], L.string_lookup(vocabulary=words), dtype="string"), [[""]], path)
    (found,) = run(session_of(path), [np.array([["grün"], ["?"], ["red"]], object)])
    assert found.tolist() == [[2], [0], [1]]
    hashed = L.string_lookup(vocabulary=words, num_oov_indices=2, name="colour")
    with pytest.raises(ValueError, match="no export for a lookup that hashes unknown tokens"):
        tf.export(chain([1], hashed, dtype="string"), [[""]], path)


def test_a_graphs_hash_table(path):
    tf.export(by_id(7), ["a"], path)
    (found,) = run(session_of(path), [np.array(["b", "?", "a"], object)])
    assert found.tolist() == [6, -1, 5]


def test_a_fine_tuned_graph_has_its_new_weights(path):
    text = """g (float[N, 2] x) => (float[N, 2] y)
        <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {0, 1}> { y = Gemm<transB = 1>(x, w, b) }"""
    model = loaded(parsed(text))
    x = np.float32([[1, -2], [0.5, 3]])
    before = model.predict(x).numpy()
    model.make_trainable()
    for _ in range(4):
        tf.train.sgd(0.01).minimize(lambda: model(x).square().sum())
    expected = arrays_of(model.predict(x))
    assert abs(expected[0] - before).min() > 0.1
    for suffix in (".onnx", ".c", ".py"):
        tf.export(model, x, path.with_suffix(suffix))
    assert declared(session_of(path)) == [("x", ["batch", 2]), ("y", ["batch", 2])]
    assert set(tf.load_model(path).weights) == {"w", "b"}
    assert_same(run(session_of(path), [x]), expected)
    assert_close(run_c(path.with_suffix(".c"), [x], expected), expected)
    assert_close([runpy.run_path(str(path.with_suffix(".py")))["predict"](x.tolist())], expected)


def test_a_branch_on_an_input_is_refused_until_that_is_fixed(path):
    model = loaded(parsed("""g (float[N] x, bool up) => (float[N] y) { y = If(up) <
        then_branch = a () => (float[N] p) { p = Exp(x) },
        else_branch = b () => (float[N] q) { q = Neg(x) }> }"""))  # fmt: skip
    x = np.float32([1, 2])
    with pytest.raises(ValueError, match=r"\(If\).* the values of the input 'up'"):
        tf.export(model, {"x": x, "up": True}, path)
    assert not path.exists()
    tf.export(lambda x: model({"x": x, "up": False}), x, path)
    assert_same(run(session_of(path), [x]), [-x])


def test_weights_are_not_copied(path, monkeypatch):
    monkeypatch.setattr(open_batch, "LARGEST_TRACE", 0)  # whose inputs would count
    model = chain([3, 3, 512], L.conv2d(512, 3, kernel_initializer="ones"))
    tracemalloc.start()
    try:
        tf.export(model, tf.zeros([1, 3, 3, 512]), path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
    assert onnx.load(path).graph.initializer[0].dims == [512, 512, 3, 3]


def test_too_large_a_file_is_refused_and_the_old_one_stays(path, monkeypatch):
    path.write_bytes(b"old")
    monkeypatch.setattr(file, "MAX_BYTES", 4000)
    with pytest.raises(ValueError, match="under 2 GB"):
        tf.export(chain([40], L.dense(40)), tf.zeros([1, 40]), path)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old"]
