"""Attention, and the layers that came with it. `tests/peers` compares them with Keras too."""

import json
import pickle

import numpy as np
import pytest

import minitf as tf
from tests.peers.layer_cases import CASES, FILM, GRID, MEMORY, WORDS, X
from tests.peers.recipes import as_list, unwrapped

L, attend = tf.layers, tf.scaled_dot_product_attention
ONE_OF_EACH = [
    "heads-mask-each", "heads-grid-mask", "heads-window", "heads-gate", "transformer-dropout",
    "attention-concat", "attention-padded", "einsum-each-step", "group", "rms", "identity",
    "separable-causal", "conv_lstm-padded",
]  # fmt: skip


def assert_close(ours, expected):
    np.testing.assert_allclose(np.asarray(ours), np.asarray(expected), 1e-4, 1e-5, equal_nan=False)


def randomized(layer):
    random = np.random.default_rng(0)
    layer.set_weights([random.uniform(-1, 1, w.shape) for w in layer.weights])
    return layer


def weights_of(layer, *inputs, **keywords):
    layer(*inputs, **keywords)
    return [w.numpy() for w in randomized(layer).weights]


def model_of(label):
    apply, *arrays = CASES[label]
    inputs = [tf.input(x.shape[1:], dtype=x.dtype.name) for x in arrays]
    model = tf.model(unwrapped(inputs), unwrapped(as_list(apply(L, *inputs))))
    return randomized(model), unwrapped([tf.tensor(x) for x in arrays])


@pytest.mark.parametrize("label", CASES)
def test_symbolic_shapes_and_the_saved_form(label, tmp_path):
    model, x = model_of(label)
    ys = [y.numpy() for y in as_list(model(x))]
    assert [y.shape for y in model.outputs] == [(None, *y.shape[1:]) for y in ys]
    model.save(tmp_path)
    for copy in tf.load_model(tmp_path), pickle.loads(pickle.dumps(model)):
        np.testing.assert_equal([y.numpy() for y in as_list(copy(x))], ys)
    for layer in model.layers:
        config = json.loads(json.dumps(layer.get_config()))
        assert type(layer).from_config(config).get_config() == config


@pytest.mark.parametrize("label", ONE_OF_EACH)
def test_compiled_steps_are_those_of_op_by_op(label):
    found = []
    for jit in True, False:
        model, x = model_of(label)
        targets = unwrapped([tf.ones_like(y) for y in as_list(model(x))])
        model.compile("sgd", "mse", jit=jit)
        tf.set_seed(0)
        losses = [model.train_on_batch(x, targets) for _ in range(4)]
        found.append([losses, [w.numpy() for w in model.weights]])
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("label", ONE_OF_EACH)
def test_vmap_and_an_empty_batch(label):
    model, x = model_of(label)

    def first(*xs):
        return as_list(model(unwrapped(list(xs))))[0]

    xs = as_list(x)
    assert_close(tf.vmap(first)(*[x.expand_dims(1) for x in xs]).squeeze(1), first(*xs))
    assert first(*[x[:0] for x in xs]).shape == (0, *first(*xs).shape[1:])


def test_heads_by_the_formula():
    layer = L.multi_head_attention(2, 3, value_dim=5)
    wq, bq, wk, bk, wv, bv, wo, bo = weights_of(layer, X, MEMORY)
    q, k, v = (
        np.einsum("btd,dhk->bhtk", x, w) + b[:, None]
        for x, w, b in [(X, wq, bq), (MEMORY, wk, bk), (MEMORY, wv, bv)]
    )
    weights = np.exp(np.einsum("bhtk,bhsk->bhts", q, k) / 3**0.5) * np.tri(5, 6)
    weights /= weights.sum(-1, keepdims=True)
    y, scores = layer(query=X, value=MEMORY, use_causal_mask=True, return_attention_scores=True)
    assert_close(scores, weights)
    assert_close(y, np.einsum("bhtk,hkd->btd", weights @ v, wo) + bo)
    assert_close(layer(X[:1], MEMORY), layer(X[[0, 0, 0]], MEMORY))


def test_weights_have_the_names_that_keras_gives():
    layer = L.multi_head_attention(2, 3, use_bias=False, name="m")
    layer(X)
    parts = ["query", "key", "value", "attention_output"]
    assert [w.name for w in layer.weights] == [f"m/{part}/kernel" for part in parts]


def test_heads_are_differentiable_twice_in_both_modes():
    layer = L.multi_head_attention(2, 1, dtype="float64")
    mask = [[False, False], [True, True]]
    assert tf.gradcheck(lambda x: layer(x, x, attention_mask=mask), X[:1, :2, :2])


def test_padding_changes_nothing_at_the_real_steps():
    embed, layer, norm = (
        L.embedding(6, 4, mask_zero=True),
        L.multi_head_attention(2, 3),
        L.rms_normalization(),
    )
    average = L.global_average_pooling1d()

    def encode(words):
        x = embed(words)
        return average(norm(L.add()([x, layer(x, x)])))

    assert_close(encode([[3, 1, 4, 0, 0]]), encode([[3, 1, 4]]))


@pytest.mark.parametrize("zeroes", [True, False])
def test_a_query_that_sees_no_key(zeroes):
    layer, x = L.multi_head_attention(2, 3, zero_masked_rows=zeroes), tf.tensor(X)
    nothing = {"attention_mask": np.zeros((5, 5), bool)}
    scores = layer(x, x, return_attention_scores=True, **nothing)[1]
    assert_close(scores, np.full((3, 2, 5, 5), 0 if zeroes else 0.2))
    assert tf.grad(lambda x: layer(x, x, **nothing).sum())(x).is_finite().all().item()


def test_steps_of_unknown_number_beside_known_ones():
    query, value, mask = tf.input([5, 4]), tf.input([None, 3]), tf.input([None, None], dtype="bool")
    layer = L.multi_head_attention(2, 3, output_shape=7)
    y, scores = layer(query, value, attention_mask=mask, return_attention_scores=True)
    assert (y.shape, scores.shape) == ((None, 5, 7), (None, 2, 5, None))
    assert layer.output_shape == [y.shape, scores.shape]


def test_dropout_is_for_training_alone():
    layer = L.attention(dropout=0.5)
    x = [tf.zeros([1, 40, 1])] * 2
    weights = layer(x, return_attention_scores=True, training=True)[1].numpy()
    assert_close(np.unique(weights), [0, 0.05])
    assert_close(layer(x, return_attention_scores=True)[1], np.full((1, 40, 40), 0.025))
    kept = attend(tf.zeros([400, 1]), [[0.0]], [[1.0]], dropout=0.25, seed=0).numpy()
    assert_close(np.unique(kept), [0, 4 / 3])


def test_a_key_value_cache_gives_the_steps_of_one_causal_call():
    whole = attend(X, X, X * 2, causal=True)
    for start, end in (0, 2), (2, 4), (4, 5):
        part = attend(X[:, start:end], X[:, :end], X[:, :end] * 2, causal=True)
        assert_close(part, whole[:, start:end])


def test_einsum_dense_by_the_formula():
    layer = L.einsum_dense("abc,dcb->adb", [2, 5], "relu", "d")
    kernel, bias = weights_of(layer, X)
    assert (kernel.shape, bias.shape) == ((2, 4, 5), (2, 1))
    assert_close(layer(X), (np.einsum("abc,dcb->adb", X, kernel) + bias).clip(0))


def test_einsum_dense_starts_at_the_scale_of_a_dense_layer():
    layer = L.einsum_dense("ab,bcd->acd", [8, 16], kernel_initializer="he_normal")
    layer(tf.ones([1, 50]))
    assert layer.kernel.numpy().var() == pytest.approx(2 / 50, rel=0.1)


def test_normalizations_by_their_formulas():
    layer = L.group_normalization(2)
    gamma, beta = weights_of(layer, GRID)
    groups = GRID.reshape(3, 6, 2, 2)
    centred = groups - groups.mean((1, 3), keepdims=True)
    standard = centred / np.sqrt(groups.var((1, 3), keepdims=True) + 1e-3)
    assert_close(layer(GRID), standard.reshape(GRID.shape) * gamma + beta)
    layer = L.rms_normalization(axis=1)
    (scale,) = weights_of(layer, X)
    assert_close(layer(X), X / np.sqrt((X * X).mean(1, keepdims=True) + 1e-6) * scale[:, None])


def test_separable_conv1d_is_a_convolution_with_a_factored_kernel():
    settings = {"filters": 3, "kernel_size": 2, "padding": "causal", "dilation_rate": 2}
    layer = L.separable_conv1d(**settings, depth_multiplier=2)
    depthwise, pointwise, bias = weights_of(layer, X)
    kernel = np.einsum("kcm,cmf->kcf", depthwise, pointwise.reshape(4, 2, 3))
    assert_close(layer(X), L.conv1d(**settings, weights=[kernel, bias])(X))


def test_conv_lstm2d_with_one_tap_is_an_lstm_at_each_pixel():
    layer = L.conv_lstm2d(3, 1)
    kernel, recurrent, bias = weights_of(layer, FILM)
    lstm = L.lstm(3, recurrent_activation="sigmoid", weights=[kernel[0, 0], recurrent[0, 0], bias])
    assert_close(layer(FILM)[:, 2, 4], lstm(FILM[:, :, 2, 4]))


def test_conv_lstm2d_holds_its_states_and_takes_any_size():
    layer = L.conv_lstm2d(2, 3, stateful=True, dropout=0.5, recurrent_dropout=0.5)
    assert layer(tf.input([None, None, 5, 2])).shape == (None, None, 3, 2)
    whole = layer(FILM)
    layer.reset_states()
    layer(FILM[:, :1])
    assert_close(layer(FILM[:, 1:]), whole)
    assert layer(FILM, training=True).shape == whole.shape
    with pytest.raises(ValueError, match="the states that it holds"):
        layer(FILM[:, :, :4])


def heads(*inputs, **keywords):
    return L.multi_head_attention(2, 3)(*inputs, **keywords)


MISTAKES = [
    (lambda: attend(X, MEMORY, MEMORY), "key.*query's size, 4"),
    (lambda: attend(X, X, MEMORY), "value.*5 steps"),
    (lambda: attend(X, X, X, WORDS[:, None]), "mask.*bools"),
    (lambda: attend(X, X, X, [1, 1, 1, 0, 0]), "mask.*bools"),
    (lambda: attend(X, X, X, WORDS > 0), r"mask.*broadcast to .*\(3, 5, 5\)"),
    (lambda: attend(X, X, X, dropout=1), "dropout.*below 1"),
    (lambda: heads([tf.tensor(X)] * 2), r"layer\(query, value\)"),
    (lambda: heads(X[0], X[0]), r"query.*\(batch, steps, features\)"),
    (lambda: heads(X, X[:2]), "value.*only in its steps and features"),
    (lambda: heads(X, X, MEMORY), "key.*only in its features"),
    (lambda: heads(tf.input([5, 4]), X), "value.*symbolic"),
    (lambda: heads(X, X, attention_mask=WORDS > 0), "attention_mask.*fit scores"),
    (lambda: heads(X, X, attention_mask=np.triu(np.full((5, 5), -1e9), 1)), "True or 1"),
    (lambda: heads(X, MEMORY, value_mask=WORDS > 0), r"value_mask.*\(3, 6\)"),
    (lambda: heads(GRID, GRID, use_causal_mask=True), "attention_axes.*one axis"),
    (lambda: L.multi_head_attention(2, 3, attention_axes=2)(X), "attention_axes.*between"),
    (lambda: L.attention()(X), r"\[query, value\]"),
    (lambda: L.attention()([X, MEMORY]), "equal features"),
    (lambda: L.einsum_dense("ab,bc", 3), "equation.*look like"),
    (lambda: L.einsum_dense("ab,bc->ad", 3), "equation.*twice"),
    (lambda: L.einsum_dense("abc,cd->abd", 3), "output_shape.*'bd'"),
    (lambda: L.einsum_dense("ab,bc->ac", 3, bias_axes="b"), "bias_axes"),
    (lambda: L.einsum_dense("ab,bc->ac", 3)(X), "have the axes 'ab'"),
    (lambda: L.einsum_dense("abc,cd->abd", [4, 3])(X), "size 4 along 'b'"),
    (lambda: L.group_normalization(3)(X), "groups.*divide the 4 channels"),
    (lambda: L.group_normalization(0), "groups.*at least 1"),
    (lambda: L.conv_lstm2d(2, 3)(GRID), "5 axes"),
    (lambda: L.conv_lstm2d(2, 7)(FILM), "large enough"),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES, ids=[m for _, m in MISTAKES])
def test_mistakes_are_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()


class Block(L.Layer):
    def __init__(self, **common):
        super().__init__(**common)
        self.attention = L.multi_head_attention(2, 3)

    def call(self, x):
        return self.attention(x, x, attention_mask=np.tri(5, k=-1))


def test_what_keras_did_within_a_users_layer_is_saved(tmp_path):
    model = tf.sequential([tf.input([5, 4]), block := Block()])
    block.attention.zero_masked_rows = False  # as loading a file from Keras leaves it
    model.save(tmp_path)
    assert_close(tf.load_model(tmp_path, custom_objects={"Block": Block})(X), model(X))
