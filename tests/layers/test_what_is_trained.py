"""Training trains what was built, on the data that was meant, or says why not."""

import collections

import numpy as np
import pytest

import minitf as tf
from minitf.layers.base import symbolic
from minitf.layers.models import network
from minitf.support.columns import find_columns

L = tf.layers
X = np.random.default_rng(0).random((12, 2), dtype=np.float32)


def compiled(*layers, optimizer="sgd"):
    model = tf.sequential([tf.input([2]), *layers])
    model.compile(optimizer, "mse")
    return model


def values(model):
    return [w.array() for w in model.weights]


@pytest.mark.parametrize(
    "hold",
    [
        lambda layer: [(layer, None)],
        lambda layer: {"a": [{"b": layer}]},
        lambda layer: collections.deque([[layer]]),
        lambda layer: collections.namedtuple("Pair", "a b")([layer], 1),
    ],
)
def test_layers_in_nested_containers_are_trained_and_frozen(hold):
    inner = L.dense(1)

    class Holder(L.Layer):
        def call(self, x):
            return inner(x)

    holder = Holder()
    holder.blocks = hold(inner)
    holder.circle = []
    holder.circle.append(holder.circle)
    model = compiled(holder)
    before = values(inner)
    model.fit(X, X[:, 0], verbose=0)
    assert len(model.weights) == 2 and values(inner) != before
    model.trainable = False
    assert not inner.trainable_variables


def test_a_variable_that_no_layer_holds_is_named():
    stray = tf.variable(2.0, name="stray")

    class Uses(L.Layer):
        def call(self, x):
            return x * stray

    model = compiled(Uses(), L.dense(1))
    with pytest.raises(ValueError, match=r"'stray'.*never be trained"):
        model.fit(X, X[:, 0], verbose=0)
    stray.trainable = False
    model.fit(X, X[:, 0], verbose=0)


def test_a_loss_may_use_variables_of_its_own():
    critic, model = L.dense(1), compiled(L.dense(2))
    critic(X)
    before = values(critic)
    model.compile("sgd", lambda y, p: critic(p - y) ** 2)
    model.fit(X, X, verbose=0)
    assert values(critic) == before


def test_steps_of_a_subclass_are_used():
    class Own(tf.Sequential):
        def train_step(self, data):
            x, y, weights = data
            return super().train_step((x, y * 0, weights)) | {"rows": tf.sum(weights)}

        def test_step(self, data):
            return {"mean": tf.mean(data[1])}

        def predict_step(self, data):
            return self(data) + 5

    model = Own([L.dense(1, input_shape=[2], kernel_initializer="zeros")])
    model.compile("sgd", "mse")
    y = np.arange(12.0)
    history = model.fit(X, y, 4, verbose=0, sample_weight=np.ones(12), validation_data=(X, y))
    assert history.history == {"loss": [0], "rows": [4], "val_mean": [5.5]}
    assert model.predict(X[:1]).item() == model.predict_on_batch(X[:1]).item() == 5


def test_methods_that_would_be_passed_over_are_refused():
    class Own(tf.Sequential):
        def compute_loss(self, **data):
            return 0

    model = Own([L.dense(1, input_shape=[2])])
    model.compile("sgd", "mse")
    with pytest.raises(TypeError, match=r"Own\.compute_loss"):
        model.fit(X, X[:, 0], verbose=0)
    model.train_step = lambda data: None
    with pytest.raises(TypeError, match="return a dict"):
        model.train_on_batch(X, X[:, 0])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("part", ["x", "y"])
def test_a_bad_cell_is_named_and_spoils_nothing(part, bad):
    data = {"x": X.copy(), "y": X.copy()}
    data[part][7, 1] = bad
    model = compiled(L.dense(3, activation="tanh"), L.batch_normalization(), L.dense(2))
    with pytest.raises(ValueError, match=rf"row 7 of {part} .*column 1, is {bad}"):
        model.fit(**data, batch_size=4, verbose=0)
    assert all(np.isfinite(w.numpy()).all() for w in model.weights)


def test_a_bad_cell_in_the_validation_split_is_named():
    x = X.copy()
    x[10, 0] = np.nan
    with pytest.raises(ValueError, match=r"validation loss.*row 10 of x"):
        compiled(L.dense(2)).fit(x, X, verbose=0, validation_split=0.25)


def test_nans_that_the_model_deals_with_are_allowed():
    class Fill(L.Layer):
        def call(self, x):
            return tf.where(tf.is_nan(x), 0, x)

    x = np.where(X > 0.5, np.nan, X)
    assert np.isfinite(compiled(Fill(), L.dense(2)).fit(x, X, verbose=0).history["loss"][0])


def test_divergence_stops_with_finite_weights():
    model = compiled(L.dense(2), optimizer=tf.train.sgd(1e3))
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X, X, epochs=100, verbose=0)
    assert all(np.isfinite(w.numpy()).all() for w in model.weights)


def test_frames_go_by_name():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(X, columns=["age", "Height"])
    labels = pandas.DataFrame(X * [1, 9], columns=["a", "b"])
    other = frame[["Height", "age"]].rename(columns=str.upper).assign(name="Ann")
    model = compiled(L.dense(2))
    assert model.metadata == {}
    history = model.fit(frame, labels, verbose=0, validation_data=(other, labels[["b", "a"]]))
    assert model.metadata == {"columns": ["age", "Height"], "labelColumns": ["a", "b"]}
    assert history.history["val_loss"] == [model.evaluate(X, labels.to_numpy())]
    for run in (model, model.predict, model.predict_on_batch):
        assert run(other).array() == run(X).array() == run(pandas.DataFrame(X)).array()
    with pytest.raises(ValueError, match="no column 'Height'"):
        model.predict(frame.rename(columns={"Height": "weight"}))
    frame.loc[3, "Height"] = np.nan
    with pytest.raises(ValueError, match=r"row 3 of x .*column 'Height'"):
        model.fit(frame, labels, verbose=0)


def test_each_of_several_frames_goes_by_name():
    pandas = pytest.importorskip("pandas")
    a, b = tf.input([2], name="a"), tf.input([2], name="b")
    model = tf.model([a, b], L.dense(1)(L.concatenate()([a, b])))
    model.compile("sgd", "mse")
    frame = pandas.DataFrame(X, columns=["p", "q"])
    model.fit([X, frame], X[:, 0], verbose=0)
    found = model.predict({"b": frame[["q", "p"]], "a": X})
    assert found.array() == model.predict([X, X]).array()


def test_names_that_differ_only_in_case():
    assert find_columns(["x", "X"], ["X", "y", "x"]) == [2, 0]
    with pytest.raises(ValueError, match="ambiguous"):
        find_columns(["ab"], ["AB", "Ab"])
    with pytest.raises(ValueError, match="both 'x' and 'X'"):
        find_columns(["x", "X"], ["x", "y"])


def test_automatic_names_give_way():
    def clashing():
        new = L.dense(2)
        return L.dense(2, name=new.name), new, new.name

    loaded, new, name = clashing()
    model = compiled(new, loaded)
    assert model.get_layer(name) is loaded and len({w.name for w in model.weights}) == 4
    loaded, new, name = clashing()
    x = tf.input([2])
    model = tf.model(x, new(loaded(x)))
    assert model.get_layer(name) is loaded and len({w.name for w in model.weights}) == 4
    with pytest.raises(ValueError, match="named 'mine'"):
        compiled(L.dense(2, name="mine"), L.dense(2, name="mine"))


def test_adding_a_layer_does_not_walk_the_graph(monkeypatch):
    walked = []
    counted = lambda *ends: walked.extend(found := symbolic.in_order(*ends)) or found  # noqa: E731
    monkeypatch.setattr(network, "in_order", counted)
    model = compiled(*[L.rescaling(1.0, 1.0) for _ in range(50)])
    assert len(walked) <= 50 and model([[0.0, 1.0]]).array() == [[50, 51]]


@pytest.mark.parametrize("owner_first", [True, False])
def test_a_tied_weight_keeps_its_owner_s_settings(owner_first):
    owner = L.dense(units=2, kernel_regularizer=tf.regularizers.l2(1.0), kernel_initializer="ones")
    owner.build((None, 2))
    holder, model = L.Layer(), tf.Model()
    holder.tied = owner.kernel
    assert holder.count_params() == 4  # alone, it cannot know whose that is
    model.parts = [owner, holder] if owner_first else [holder, owner]
    assert [loss.item() for loss in model.losses] == [4] and len(model.weights) == 2
    holder.tied = None
    assert holder.weights == []
