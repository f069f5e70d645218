"""Ops on symbolic tensors give what they give on real ones, and are saved with no code."""

import copy
import json
import pickle

import numpy as np
import pytest

import minitf as tf
from minitf.layers.operations.arguments import items_in
from tests.ops.table import ALL_CASES

TABLE = np.arange(12, dtype="float32").reshape(4, 3)
FUNCTIONS = {
    "arithmetic": lambda x: (x + x) * 2 - 1 / (x**2 + 1) + (3 - x) // 2 + x % 3 + 2**x,
    "signs": lambda x: -x + abs(+x) + round(x) + round(x, 1),
    "array first": lambda x: TABLE * x - TABLE,
    "tensor first": lambda x: tf.tensor(TABLE) / (x + 9) + (tf.tensor(TABLE) > x),
    "list first": lambda x: [1, 2, 3] - x,
    "matmul": lambda x: TABLE.T @ x @ x.mT,
    "comparisons": lambda x: ((x > 0) & ~(x >= 1)) | ((x < -1) ^ (x <= 0)) | (x == 0) & (x != 1),
    "first step": lambda x: x[:, 0],
    "subscripts": lambda x: x[..., None, ::-1][:, 1:3, :, np.int64(-1)],
    "picks": lambda x: x[:, [0, 2]],
    "methods": lambda x: x.square().sum(1, keepdims=True).astype(np.float64).expandDims(1),
    "across the batch": lambda x: x - x.mean(0) + x[0] + x.max(),
    "batch moved": lambda x: x.transpose(1, 0, 2).T,
    "reshape": lambda x: x.reshape(-1, 12),
    "infinity": lambda x: tf.softmax(tf.where(x > -1, x, -np.inf) + tf.tensor([0, -np.inf, 0])),
    "lists": lambda x: tf.concat([x, tf.stack(tf.unstack(x, 1)[::-1], 1)], axis=-1),
    "named results": lambda x: tf.topk(x, 2).values + tf.moments(x, [2], True).variance,
    "integers": lambda x: tf.gather(TABLE, x.argmax(2) + 1),
    "keywords": lambda x: tf.matmul(a=x, b=x, transpose_b=True),
    "namespace": lambda x: tf.image.resize_bilinear(x[..., None], (2, 6)),
    "inverse": lambda x: tf.linalg.inv(x.mT @ x + tf.eye(3)),
    "no gradient": lambda x: x * tf.stop_gradient(x),
}


def data(*shape):
    return tf.random_normal(shape, seed=len(shape))


@pytest.mark.parametrize("label", FUNCTIONS)
def test_it_gives_what_the_ops_give(label, tmp_path):
    f, start = FUNCTIONS[label], tf.input([4, 3])
    model = tf.model(start, f(start))
    model.save(tmp_path)
    x, want = data(5, 4, 3), f(data(5, 4, 3))
    assert model.output.shape == tuple(None if n == 5 else n for n in want.shape)
    assert model.output.dtype == want.dtype
    copies = [tf.load_model(tmp_path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    for each in [model, *copies]:
        for _ in range(4):  # until it is compiled
            np.testing.assert_array_equal(each.predict(x), want, strict=True)
    if want.dtype != "bool":
        np.testing.assert_allclose(
            tf.grad(lambda x: model(x).sum())(x), tf.grad(lambda x: f(x).sum())(x), 1e-5, 1e-5
        )


ONE_CASE_EACH = {case.op: case for case in reversed(ALL_CASES)}
del ONE_CASE_EACH["multi_rnn_cell"]  # it takes functions, which are code


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", sorted(ONE_CASE_EACH))
def test_every_op_of_the_table(name):
    case = ONE_CASE_EACH[name]
    values = [tf.tensor(x, dtype="float32") for x in case.inputs]
    starts = [tf.input(batch_shape=x.shape) for x in values]
    stated = items_in(case.function(*starts))
    model = tf.model(starts, stated)
    for layer in [x for x in model.layers if hasattr(x, "op")]:
        config = json.loads(json.dumps(layer.get_config(), allow_nan=False))
        layer._arguments = type(layer).from_config(config)._arguments
    got = items_in(model(values))
    for y, symbolic, want in zip(got, stated, items_in(case.function(*values)), strict=True):
        np.testing.assert_array_equal(y, want, strict=True)
        assert symbolic.dtype == want.dtype
        assert all(n in (None, size) for n, size in zip(symbolic.shape, want.shape, strict=True))


@pytest.mark.parametrize(
    ("shape", "f", "want"),
    [
        ([None, 8], lambda x: x[:, 1:], (None, None, 8)),
        ([None, 8], lambda x: x[:, 100], (None, 8)),
        ([None, 8], lambda x: x + tf.ones([50, 8]), (None, 50, 8)),
        ([None, 8], lambda x: x @ x.mT, (None, None, None)),
        ([8], lambda x: x @ x.T, (None, None)),
        ([8], lambda x: x.T + x.T.sum(0), (8, None)),
        ([8], lambda x: tf.concat([x, tf.ones([3, 8])]), (None, 8)),
        ([8], lambda x: x.sum(0), (8,)),
        ([8], lambda x: x[x > 0], (None,)),
        ([8], lambda x: tf.unique(x.flatten()).values, (None,)),
    ],
)
def test_unknown_sizes(shape, f, want):
    assert f(tf.input(shape)).shape == want


def tied_model():
    ids, embedding = tf.input([3], dtype="int32"), tf.layers.embedding(7, 4)
    scale = tf.variable([1.0, 2, 3, 4], name="scale")
    hidden = scale * embedding(ids) + scale
    return tf.model(ids, tf.matmul(hidden, embedding.weights[0], transpose_b=True))


@pytest.mark.parametrize("is_nested", [False, True])
def test_variables_are_trained_and_stay_tied(tmp_path, is_nested):
    model, ids = tied_model(), np.array([[0, 1, 2], [3, 4, 6]], "int32")
    model = tf.sequential([model]) if is_nested else model
    model.compile("adam", tf.losses.SparseCategoricalCrossentropy(from_logits=True))
    before = model.get_weights()
    model.fit(ids, ids, epochs=2, verbose=0)
    assert [(old != new).any().item() for old, new in zip(before, model.weights)] == [True, True]
    model.save(tmp_path, include_optimizer=True)
    loaded = tf.load_model(tmp_path)
    assert [v.name for v in loaded.weights] == [v.name for v in model.weights]
    for each in (model, loaded):
        each.fit(ids, ids, epochs=4, shuffle=False, verbose=0)
    np.testing.assert_array_equal(loaded.predict(ids), model.predict(ids))


@pytest.mark.parametrize("view", [lambda w: w.T, lambda w: w[0], lambda w: w.reshape(3, 1, 3)])
def test_a_view_of_a_variable_is_refused_since_it_would_not_be_trained(view):
    x, start = tf.input([3, 3, 3]), data(3, 3)
    w = tf.variable(start, name="w")
    with pytest.raises(ValueError, match="variable 'w' would join the model as a constant"):
        x * view(w)
    for constant in (start, tf.stop_gradient(w), view(w).numpy()):
        assert tf.model(x, x * constant).weights == []
    w.trainable = False
    assert tf.model(x, x * view(w)).weights == []


def test_integers_at_an_input_of_floats_count_as_floats():
    x = tf.input([1])
    assert tf.model(x, tf.div(x, x + 1)).predict(np.array([[1]])).item() == 0.5


def test_a_nested_model_learns_the_sizes_that_it_is_given():
    x = tf.input([None, 3])
    assert tf.model(x, x[:, 1:] * 2)(tf.input([5, 3])).shape == (None, 4, 3)


def test_building_uses_up_no_random_draws():
    tf.set_seed(0)
    want = tf.random_normal([3])
    tf.set_seed(0)
    tf.dropout(tf.input([4]), 0.5)
    np.testing.assert_array_equal(tf.random_normal([3]), want)


@pytest.mark.parametrize(
    ("f", "kind", "message"),
    [
        (lambda x: x + tf.ones([5]), ValueError, "broadcast"),
        (lambda x: x[:, 9], IndexError, "9"),
        (lambda x: 1 if x > 0 else 0, TypeError, "tf.where"),
        (lambda x: tf.where(x == x * 2, x, 0), TypeError, "tf.equal"),
        (lambda x: x.numpy(), AttributeError, "no values"),
        (lambda x: np.asarray(x), TypeError, "no values"),
        (lambda x: list(x), TypeError, "not iterable"),
        (lambda x: tf.unstack(x), ValueError, "not known"),
        (lambda x: x.buffer(), TypeError, "returns tensors"),
        (lambda x: tf.variable(x), TypeError, "returns tensors"),
    ],
)
def test_mistakes_are_named(f, kind, message):
    with pytest.raises(kind, match=message):
        f(tf.input([4]))


def test_symbolic_tensors_are_still_told_apart_by_which_they_are():
    x, other, layer = tf.input([4]), tf.input([5]), tf.layers.dense(2)
    y = layer(x)
    assert y == layer.output and y in [other, layer.output] and x != other and x not in [other]


@pytest.mark.parametrize(
    "op", ["Tensor.__class__", "Tensor.numpy", "io.load_weights", "os.system", "set_backend", 3]
)
def test_a_file_can_name_nothing_but_an_op(tmp_path, op):
    x = tf.input([2])
    tf.model(x, tf.sin(x)).save(tmp_path)
    path = tmp_path / "model.json"
    path.write_text(path.read_text().replace('"sin"', json.dumps(op)))
    with pytest.raises(ValueError, match=r"no op named|needs a name"):
        tf.load_model(tmp_path)


def test_ops_pickle_and_serve_as_activations(tmp_path):
    assert pickle.loads(pickle.dumps(tf.relu)) is tf.relu
    tf.sequential([tf.layers.dense(1, activation=tf.relu, input_shape=[1])]).save(tmp_path)
    assert tf.load_model(tmp_path).layers[0].get_config()["activation"] == "relu"


def test_a_users_layer_may_have_the_name_of_one_of_ours(tmp_path):
    class Attention(tf.layers.Layer):
        def call(self, x):
            return x * 2

    tf.sequential([Attention(input_shape=[1])]).save(tmp_path)
    with pytest.raises(ValueError, match="unknown class 'custom>Attention'"):
        tf.load_model(tmp_path)
    assert tf.load_model(tmp_path, {"Attention": Attention}).predict([[2]]).item() == 4


@pytest.mark.parametrize(
    ("f", "ignores_padding"),
    [
        (lambda x, y: x + y, True),
        (lambda x, y: 2 * tf.gelu(y) - tf.maximum(x, 0) / (x.square() + 1), True),
        (lambda x, y: tf.ones([3]) + x, True),
        (lambda x, y: tf.stop_gradient(tf.lgamma(x.exp() + 2)), True),
        (lambda x, y: x[:, ::-1], False),  # where the mask would mark the wrong steps
    ],
)
def test_elementwise_ops_hand_on_a_mask(f, ignores_padding, tmp_path):
    ids = tf.input([None], dtype="int32")
    x = tf.layers.embedding(9, 3, mask_zero=True)(ids)
    y = tf.layers.multi_head_attention(1, 2)(x, x)
    model = tf.model(ids, tf.layers.global_average_pooling1d()(f(x, y)))
    model.save(tmp_path)
    for each in (model, tf.load_model(tmp_path)):
        assert np.allclose(each([[5, 7, 0, 0]]), each([[5, 7]]), atol=1e-6) == ignores_padding


def test_a_layers_result_on_a_real_tensor_is_no_silent_constant():
    x, places = tf.input([5, 4]), tf.layers.embedding(5, 4)(tf.range(5))
    for operand in (places, places[None]):
        with pytest.raises(ValueError, match="would never be trained"):
            x + operand
    frozen = tf.layers.embedding(5, 4, trainable=False)(tf.range(5))
    assert (x + places.numpy() + frozen).shape == (None, 5, 4)
