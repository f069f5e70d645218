"""Streams of batches and large arrays give the numbers that small arrays do."""

import collections
import io
import itertools
import tracemalloc

import numpy as np
import pytest

import minitf as tf
from minitf.layers.training import stored

RNG = np.random.default_rng(0)
X, Z = RNG.normal(size=(2, 10, 3)).astype("float32")
Y, W = RNG.integers(3, size=10), RNG.uniform(size=10)
BY_CLASS = {0: 1, 1: 2, 2: 0.5}


def cut(*arrays):
    return [tuple(array[i : i + 4] for array in arrays) for i in (0, 4, 8)]


class Afresh:
    """What a function makes, at each pass. It has no length."""

    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


class Numbered:
    """Batches or rows that can only be asked for one at a time, or as a run."""

    def __init__(self, items):
        self.items = items
        if hasattr(items, "shape"):
            self.shape = items.shape

    def __len__(self):
        return len(self.items)

    def __getitem__(self, place):
        assert isinstance(place, int | slice)
        return self.items[place]


class Rewinding:
    def __iter__(self):
        self.rest = iter(cut(X, Y))
        return self

    def __next__(self):
        return next(self.rest)


class Subclassed(tf.Model):
    def __init__(self):
        super().__init__()
        self.dense = tf.layers.dense(3, "softmax")

    def call(self, x):
        return self.dense(x[0] * x[1] if isinstance(x, list) else x)


def two_inputs():
    x, z = tf.input([3], name="x"), tf.input([3], name="z")
    return tf.model([x, z], tf.layers.dense(3, "softmax")(tf.layers.concatenate()([x, z])))


def one_input():
    return tf.sequential([tf.layers.dense(3, "softmax", input_shape=[3])])


def no_shape():
    return tf.sequential([tf.layers.dense(3, "softmax")])


def compiled(make=one_input):
    tf.set_seed(0)
    model = make()
    model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"], jit=False)
    return model


def values(model):
    return [w.array() for w in model.get_weights()]


STREAMS = {  # the model, its x, and the same as batches
    "list": (one_input, X, cut(X, Y)),
    "tuple": (one_input, X, tuple(cut(X, Y))),
    "deque": (one_input, X, collections.deque(cut(X, Y))),
    "lists": (one_input, X, [list(batch) for batch in cut(X, Y)]),
    "tensors": (one_input, X, cut(tf.tensor(X), tf.tensor(Y))),
    "no length": (one_input, X, Afresh(lambda: cut(X, Y))),
    "numbers": (one_input, X, cut(X.tolist(), Y.tolist())),
    "numbered": (one_input, X, Numbered(cut(X, Y))),
    "rewinding": (one_input, X, Rewinding()),
    "xs and ys": (one_input, X, [{"xs": x, "ys": y} for x, y in cut(X, Y)]),
    "no shape": (no_shape, X, cut(X, Y)),
    "subclassed": (Subclassed, X, [list(batch) for batch in cut(X, Y)]),
    "subclassed, two": (Subclassed, [X, Z], [([x, z], y) for x, z, y in cut(X, Z, Y)]),
    "two": (two_inputs, [X, Z], [[[x, z], y] for x, z, y in cut(X, Z, Y)]),
    "two by name": (two_inputs, [X, Z], [({"z": z, "x": x}, y) for x, z, y in cut(X, Z, Y)]),
    "two in xs": (two_inputs, [X, Z], [{"xs": (x, z), "ys": y} for x, z, y in cut(X, Z, Y)]),
}


@pytest.mark.parametrize(("make", "x", "batches"), STREAMS.values(), ids=STREAMS)
def test_a_stream_gives_what_arrays_do(make, x, batches):
    settings = {"epochs": 2, "verbose": 0, "class_weight": BY_CLASS}
    whole = compiled(make)
    expected = whole.fit(x, Y, 4, shuffle=False, validation_data=(x, Y), **settings)
    model = compiled(make)
    assert model.fit(batches, validation_data=batches, **settings).history == expected.history
    assert values(model) == values(whole)
    assert model.evaluate(batches) == whole.evaluate(x, Y, 4)
    assert model.predict(batches).array() == whole.predict(x, 4).array()


@pytest.mark.parametrize("kind", [list, tuple])
@pytest.mark.parametrize("is_subclassed", [False, True])
def test_two_inputs_and_two_labels_are_not_two_batches(kind, is_subclassed):
    class Pair(Subclassed):
        def call(self, x):
            return [self.dense(x[0]), self.dense(x[1])]

    inputs = [tf.input([3]), tf.input([3])]
    model = Pair() if is_subclassed else tf.model(inputs, [*map(tf.layers.dense(3), inputs)])
    model.compile(tf.train.sgd(0), ["mse", "mae"])
    both = kind([(X, Z), (Z, X)])
    for held in both, [both, both], [both]:
        history = model.fit(*both, verbose=0, validation_data=held).history
        assert history["val_loss"] == pytest.approx(history["loss"])


def test_weights_in_a_batch_may_all_be_zero():
    weights = np.where(np.arange(10) < 4, 0, W)
    assert compiled().evaluate(cut(X, Y, weights)) == compiled().evaluate(X, Y, 4, 0, weights)


def test_a_batch_need_not_hold_every_grade():
    model = tf.sequential([tf.layers.dense(1, input_shape=[3], kernel_initializer="zeros")])
    model.compile(tf.train.sgd(0), "mse")
    history = model.fit([(X[:1], [1]), (X[:1], [2])], class_weight=BY_CLASS, verbose=0)
    assert history.history == {"loss": [(2 * 1 + 0.5 * 4) / 2]}


@pytest.mark.parametrize(
    ("make", "x", "batches"),
    [
        (one_input, X, [x for (x,) in cut(X)]),
        (one_input, X, cut(X)),
        (one_input, X, cut(X, Y, W)),
        (one_input, X, Afresh(lambda: [x.tolist() for (x,) in cut(X)])),
        (one_input, X, [{"xs": x} for (x,) in cut(X)]),
        (two_inputs, [X, Z], cut(X, Z)),
        (two_inputs, [X, Z], [{"z": z, "x": x} for x, z in cut(X, Z)]),
        (Subclassed, [X, Z], Afresh(lambda: cut(X, Z))),
        (one_input, X, list(X)),  # these are rows, and no batches
        (one_input, X, collections.deque(X)),
        (one_input, X, [X]),
        (two_inputs, [X, Z], [list(X), list(Z)]),
    ],
)
def test_what_predict_takes(make, x, batches):
    model = compiled(make)
    expected = model.predict(x)
    np.testing.assert_allclose(model.predict(batches), expected, 1e-6)


def test_predict_does_not_guess_which_arrays_are_labels():
    with pytest.raises(ValueError, match=r"\(\[x1, x2\],\)"):
        Subclassed().predict(iter([[X, Z]]))
    with pytest.raises(ValueError, match=r"\['x', 'z'\]"):
        two_inputs().predict(iter([(X, Z, Y)]))


def test_a_batch_can_have_one_frame_for_several_inputs():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=[*"bay"])
    inputs = [tf.input([1], name=name) for name in "ab"]
    model = tf.model(inputs, tf.layers.dense(1)(tf.layers.concatenate()(inputs)))
    model.compile("sgd", "mse")
    batches = [(frame, frame.y)] * 2
    history = model.fit(batches, validation_data=batches, verbose=0).history
    assert history["val_loss"] == [model.evaluate(frame, frame.y)]
    for each in batches, [frame, frame]:
        assert model.predict(each).array() == model.predict(frame).array() * 2


def test_frames_with_the_same_columns_each_go_to_their_own_input():
    pd = pytest.importorskip("pandas")
    model, frames = compiled(two_inputs), [pd.DataFrame(x, columns=[*"abc"]) for x in (X, Z)]
    model.fit(frames, Y, verbose=0)
    for each in frames, [frames], iter([tuple(frames)]), [(frames, Y)]:
        assert model.predict(each).array() == model.predict([X, Z]).array()


def test_chunks_of_a_csv_go_by_name():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(X.astype("float64"), columns=[*"abc"]).assign(label=Y)

    def chunks(columns):
        return pd.read_csv(io.StringIO(frame[columns].to_csv(index=False)), chunksize=4)

    model, whole = compiled(), compiled()
    model.fit(((c[[*"abc"]], c.label) for c in chunks([*frame])), verbose=0)
    whole.fit(X, Y, 4, shuffle=False, verbose=0)
    assert model.predict(chunks(["label", *"cba"])).array() == whole.predict(X, 4).array()
    with chunks([*frame]) as once, pytest.raises(ValueError, match="only once"):
        model.fit(once, epochs=2)


@pytest.mark.parametrize(
    "data",
    [
        lambda: {"x": itertools.cycle(cut(X, Y))},
        lambda: {"x": (batch for batch in cut(X, Y) * 2)},
        lambda: {"x": cut(X, Y)},
        lambda: {"x": X, "y": Y, "batch_size": 4, "shuffle": False},
    ],
)
def test_an_epoch_of_steps_carries_on_from_the_last(data):
    model, whole = compiled(), compiled()
    assert model.fit(**data(), epochs=3, steps_per_epoch=2, verbose=0).epoch == [0, 1, 2]
    whole.fit(X, Y, 4, 2, shuffle=False, verbose=0)
    assert values(model) == values(whole)


def test_steps_read_no_further_than_they_must():
    model, batches = compiled(), iter(cut(X, Y))
    assert model.evaluate(batches, steps=1) == model.evaluate(X[:4], Y[:4])
    assert model.predict(batches, steps=5).array() == model.predict(X[4:], 4).array()


def test_validation_steps_start_afresh_where_they_can():
    model = compiled()
    model.optimizer.learning_rate = 0
    first, second, _ = (model.evaluate(*batch)[0] for batch in cut(X, Y))
    for batches, expected in (cut(X, Y), [first, first]), (iter(cut(X, Y)), [first, second]):
        history = model.fit(X, Y, epochs=2, verbose=0, validation_data=batches, validation_steps=1)
        assert history.history["val_loss"] == expected


def test_tensorflow_js_spellings():
    model, twin, batches = compiled(), compiled(), cut(X, Y)
    both = {"epochs": 2, "verbose": 0, "validation_data": batches}
    found = model.fitDataset(batches, batches_per_epoch=2, validation_batches=1, **both)
    assert found.history == twin.fit(batches, steps_per_epoch=2, validation_steps=1, **both).history
    assert model.evaluateDataset(batches, batches=2) == twin.evaluate(X[:8], Y[:8], 4)


def test_a_keras_dataset_is_shuffled_and_told_of_each_pass():
    seen = []

    class Dataset(Numbered):
        def __getitem__(self, place):
            seen.append(place)
            return X, Y

        def on_epoch_end(self):
            seen.append("end")

    compiled().fit(Dataset(range(6)), epochs=2, verbose=0)
    assert seen[6::7] == ["end", "end"] and seen[:6] != sorted(seen[:6]) == [*range(6)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"x": iter(cut(X, Y)), "epochs": 2}, "x can be read only once"),
        ({"validation_data": iter(cut(X, Y)), "epochs": 2}, "validation_data can be read only"),
        ({"x": iter([])}, "no batches"),
        ({"y": Y}, "'y' .* left out"),
        ({"x": cut(X, Y), "y": Y}, "'y' .* left out"),
        ({"batch_size": 32}, "'batch_size' .* left out"),
        ({"sample_weight": W}, "'sample_weight' .* left out"),
        ({"validation_split": 0.2}, "'validation_split' .* left out"),
        ({"validation_steps": 2}, "no validation data"),
        ({"validation_data": cut(X, Y), "validation_batch_size": 2}, "left out"),
        ({"validation_data": X}, "yield such batches"),
        ({"validation_data": (X,)}, "yield such batches"),
        ({"validation_data": (X, Y, W, W)}, "yield such batches"),
        ({"steps_per_epoch": 0}, "at least 1"),
        ({"x": iter([X])}, r"must be \(x, y\)"),
        ({"x": iter([{"x": X, "y": Y}])}, r"must be \(x, y\)"),
        ({"x": X}, "hold labels"),
        ({"x": X.tolist()}, "hold labels"),
    ],
)
def test_what_is_refused_before_any_step(settings, message):
    model = compiled()
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(**{"x": Afresh(lambda: cut(X, Y)), "verbose": 0} | settings)
    assert model.optimizer.iterations == 0


@pytest.mark.parametrize(
    ("settings", "steps"),
    [
        (lambda once: {"x": Afresh(lambda: once)}, 3),
        (lambda once: {"x": once, "steps_per_epoch": 2}, 3),
        (lambda once: {"x": cut(X, Y), "validation_data": Afresh(lambda: once)}, 6),
        (lambda once: {"x": cut(X, Y), "validation_data": once, "validation_steps": 2}, 6),
    ],
)
def test_running_dry_is_an_error_that_loses_nothing(settings, steps):
    model = compiled()
    with pytest.raises(ValueError, match="ran dry after 3 batches"):
        model.fit(**settings(iter(cut(X, Y))), epochs=3, verbose=0)
    assert (model.history.epoch, model.optimizer.iterations) == ([0], steps)


@pytest.mark.parametrize("name", ["x", "validation_data"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ((X[:, :2], Y), "have shape"),
        ((X, Y[:9]), "row for each"),
        ((X, Y + 3), "from 0 to 2"),
        ((np.where(X[6, 1] == X, np.nan, X), Y), "row 6 of x"),
    ],
)
def test_an_error_names_its_batch(name, bad, message):
    with pytest.raises(ValueError, match=message) as caught:
        compiled().fit(**{"x": cut(X, Y), name: [*cut(X, Y), bad]}, verbose=0)
    assert caught.value.__notes__[-1] == f"in batch 3 of {name} (counting from 0)"


def test_the_bar_learns_the_length_in_the_first_epoch(monkeypatch):
    monkeypatch.setattr("sys.stdout", screen := io.StringIO())
    screen.isatty = lambda: True
    compiled().fit(Afresh(lambda: cut(X, Y)), epochs=2)
    first, second, _ = screen.getvalue().split("\n")
    assert "  1/?  " in first and "  1/3  " in second


def mapped(array, folder):
    np.save(path := folder / f"{len([*folder.iterdir()])}.npy", array)
    return np.load(path, mmap_mode="r")


KINDS = {"mapped": mapped, "plain": lambda array, _: array, "rows": lambda a, _: Numbered(a)}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["uint8", "float64", ">f4", "uint64", "bool"])
def test_large_arrays_give_what_small_ones_do(kind, dtype, tmp_path, monkeypatch):
    def run(x, y, w):
        tf.set_seed(0)
        model = one_input()
        model.compile("sgd", "categorical_crossentropy", jit=False)
        weights = {"sample_weight": w, "class_weight": BY_CLASS}
        history = model.fit(x, y, 3, 2, 0, validation_split=0.3, **weights).history
        return history, model.evaluate(x, y, 4), model.predict(x, 4).array()

    data = np.asfortranarray(abs(X * 2).astype(dtype)), np.eye(3, dtype=dtype)[Y], W
    expected = run(*data)
    monkeypatch.setattr(stored, "SMALL", 6)
    assert run(*(KINDS[kind](array, tmp_path) for array in data)) == expected


def test_a_bad_label_in_a_large_array_is_found_before_any_step(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "SMALL", 4)
    model = compiled()
    with pytest.raises(ValueError, match="from 0 to 2"):
        model.fit(X, mapped([*Y[:9], 3], tmp_path), 1, shuffle=False)
    assert model.optimizer.iterations == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_array_is_never_copied_whole(kind, tmp_path):
    x = KINDS[kind](np.ones((1000, 2000), "uint8"), tmp_path)
    model = tf.sequential([tf.layers.dense(1, input_shape=[2000])])
    model.compile("adam", lambda y, found: (y.mean(-1, True) - found) ** 2)
    model.train_on_batch(x[:2], x[:2])
    tracemalloc.start()
    try:
        model.fit(x, x, verbose=0, validation_split=0.5)
        model.evaluate(x, x), model.predict(x)
        assert tracemalloc.get_traced_memory()[1] < 3e6  # as a tensor, it would take 8e6
    finally:
        tracemalloc.stop()
