"""An output whose loss is None needs no labels."""

import pickle

import numpy as np
import pytest

import minitf as tf

X, A, C = np.random.default_rng(0).normal(size=(3, 6, 2)).astype("float32")


def heads(kept="abc"):
    tf.set_seed(0)
    x = tf.input([2])
    trunk = tf.layers.dense(3)(x)
    outputs = {name: tf.layers.dense(2, name=name)(trunk) for name in "abc"}
    return tf.model(x, [outputs[name] for name in kept])


def trained(model, y, **settings):
    history = model.fit(X, y, 2, 2, verbose=0, shuffle=False, validation_data=(X, y), **settings)
    return list(history.history.values()), model.get_layer("a").kernel.array()


@pytest.mark.parametrize(
    ("loss", "kept", "y"),
    [
        (["mse", None, "mae"], "ac", [A, None, C]),
        (["mse", None, "mae"], "ac", [A, C]),
        (["mse", None, "mae"], "ac", [A, C, C]),
        ({"a": "mse", "c": "mae"}, "ac", {"c": C, "a": A}),
        ({"a": "mse", "b": None, "c": "mae"}, "ac", {"a": A, "b": None, "c": C}),
        (["mse", None, None], "a", A),
        (["mse", None, None], "a", A.tolist()),
        ({"a": "mse"}, "a", {"a": A}),
    ],
)
def test_it_trains_as_if_the_output_were_not_there(loss, kept, y):
    model, smaller = heads(), heads(kept)
    model.compile("adam", loss, ["mae"])
    smaller.compile("adam", ["mse", "mae"][: len(kept)], ["mae"])
    weights = np.arange(6)
    expected = trained(smaller, [A, C][: len(kept)], sample_weight=weights)
    assert trained(model, y, sample_weight=weights) == expected
    assert model.evaluate([(X, y)]) == smaller.evaluate(X, [A, C][: len(kept)])


def test_it_can_still_have_metrics_which_need_labels():
    model = heads("ab")
    model.compile("sgd", ["mse", None], {"b": "mae"})
    assert model.metrics_names == ["loss", "b_mae"]
    assert model.evaluate(X, [A, C])[1] == pytest.approx(abs(model(X)[1] - C).mean().item())
    with pytest.raises(TypeError, match="labels for the output 'b'"):
        model.evaluate(X, [A, None])


@pytest.mark.parametrize("loss", [["mse", None, "mae"], {"a": "mse", "b": None, "c": "mae"}])
def test_it_is_saved(loss, tmp_path):
    model = heads()
    model.compile("adam", loss, ["mae"])
    model.train_on_batch(X, [A, C])
    model.save(tmp_path, include_optimizer=True)
    copies = tf.load_model(tmp_path), pickle.loads(pickle.dumps(model))
    assert [trained(copy, [A, C]) for copy in copies] == [trained(model, [A, C])] * 2


def test_a_nan_is_found_beside_missing_labels():
    model = heads("ba")
    model.compile("sgd", [None, "mse"])
    with pytest.raises(ValueError, match=r"row 2 of y\[1\]"):
        model.fit(X, np.where(A[2, 0] == A, np.nan, A), verbose=0)


def test_the_only_loss_can_come_from_a_layer():
    def fitted(loss, regularizer, *data, **settings):
        tf.set_seed(0)
        model = tf.sequential([tf.input([2]), tf.layers.dense(1, activity_regularizer=regularizer)])
        model.compile("sgd", loss)
        return model.fit(*data, epochs=3, verbose=0, **settings).history["loss"]

    expected = pytest.approx(fitted("mse", None, X, np.zeros(6)))
    penalty = tf.regularizers.l2(1.0)
    assert fitted(None, penalty, X, validation_data=(X,)) == expected
    assert fitted(None, penalty, [(X,)], validation_data=[X, X]) == expected
    with pytest.raises(ValueError, match="no layer calls add_loss"):
        fitted(None, None, X)


def test_a_step_of_ones_own_gets_what_was_given():
    model, seen = heads("a"), []
    model.compile("sgd")
    model.train_step = lambda data: seen.append(data) or {"loss": 0.0}
    model.fit(X, verbose=0), model.fit(X, A, verbose=0)
    assert seen[0].shape == X.shape and len(seen[1]) == 2
