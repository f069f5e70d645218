"""`model.save_weights` and `load_weights`, which go by a model's structure."""

import pickle

import numpy as np
import pytest

import minitf as tf
from tests.io.samples import noise

layers, X = tf.layers, tf.tensor(noise(4, 3))


def dense(units=3, **settings):
    return layers.dense(units=units, **settings)


class Scale(layers.Layer):
    def build(self, input_shape):
        self.add_weight("kept in no attribute", [3], initializer="random_normal")

    def call(self, x):
        return x * self.weights[0]


class Net(tf.Model):
    def __init__(self, width=3):
        super().__init__()
        self.blocks = [dense(width), (layers.batch_normalization(), dense(trainable=False))]
        self.heads = {"left": dense(), "a.b": Scale(), 7: dense()}
        self.gain = tf.variable(tf.random_normal([3]))
        self.unused = dense()

    def call(self, x):
        for layer in (self.blocks[0], *self.blocks[1], *self.heads.values()):
            x = layer(x)
        self._last = layer  # a second, shorter way to it
        return x * self.gain


class KeyedByName(tf.Model):
    def __init__(self):
        super().__init__()
        self.stages = {x.name: x for x in (dense(input_shape=[3]), dense())}
        self.by_layer = {x: tf.variable(tf.random_normal([3])) for x in self.stages.values()}
        self.averages = {f"{name}/bias": tf.variable(tf.random_normal([3])) for name in self.stages}

    def call(self, x):
        for name, layer in self.stages.items():
            x = layer(x) * self.by_layer[layer] + self.averages[f"{name}/bias"]
        return x


class MadeInBuild(tf.Model):
    def build(self, input_shape):
        self.head = dense(input_shape[-1])

    def call(self, x):
        return tf.tanh(self.head(x))


def graph():
    x, shared = tf.input([3]), dense()
    inner = tf.sequential([shared, layers.batch_normalization(), Net()])
    gain = tf.variable(tf.random_normal([3]))
    return tf.model(x, inner(shared(x)) - dense()(x) * gain + gain)


def recurrent():
    both_ways = layers.bidirectional(layer=layers.lstm(units=2))
    return tf.sequential([layers.repeat_vector(n=2), both_ways, dense()])


def built(make, *args):
    model = make(*args)
    model(X, training=True)
    return model


def values(model):
    return [w.numpy().tobytes() for w in model.weights]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "new folder" / "w.safetensors"


@pytest.mark.parametrize("make", [Net, KeyedByName, graph, recurrent])
def test_a_twin_takes_every_weight_though_its_names_differ(file, make):
    model, twin = built(make), built(make)
    for each in (model, twin):
        each.compile("adam", "mse", jit=make is recurrent)
        each.fit(X, X, epochs=2, verbose=0)
    before = [twin.predict(X) for _ in range(4)][-1]  # which may now be compiled
    trainable = [w.trainable for w in twin.weights]
    model.save_weights(file)
    twin.load_weights(file)
    assert values(twin) == values(model) and len(tf.io.load_weights(file)) == len(model.weights)
    assert [w.trainable for w in twin.weights] == trainable
    assert twin.predict(X).array() == model.predict(X).array() != before.array()


def test_the_paths_stay_as_they_are(file):
    """Files that were saved earlier depend on them."""
    pair, statistics = ("kernel", "bias"), ("gamma", "beta", "moving_mean", "moving_variance")
    built(Net).save_weights(file)
    assert set(tf.io.load_weights(file)) == {
        *(f"{x}.{w}" for x in ("blocks.0", "blocks.1.1", "heads.left", "heads.7") for w in pair),
        *(f"blocks.1.0.{w}" for w in statistics),
        *("gain", "heads.'a.b'.#0"),
    }
    built(tf.sequential, [dense(name="first"), layers.relu(), dense()]).save_weights(file)
    assert set(tf.io.load_weights(file)) == {f"layers.{i}.{w}" for i in (0, 2) for w in pair}


def test_the_order_of_attributes_and_keys_does_not_matter(file):
    model, twin = built(Net), built(Net)
    model.alias, model.also = (model.blocks[0],) * 2
    twin.also, twin.alias = (twin.blocks[0],) * 2
    twin.heads = dict(reversed(twin.heads.items()))
    model.save_weights(file)
    twin.load_weights(file)
    for key, layer in model.heads.items():
        assert values(twin.heads[key]) == values(layer)
    assert values(twin.also) == values(model.alias)


def test_a_loaded_or_unpickled_model_has_the_same_paths(file, tmp_path):
    x, shared = tf.input([3]), dense()
    model = tf.model(x, layers.add()([built(recurrent)(shared(x)), shared(dense()(x))]))
    model.save(tmp_path)
    twins = tf.load_model(tmp_path), pickle.loads(pickle.dumps(model))
    model.set_weights([tf.random_normal(w.shape) for w in model.weights])
    model.save_weights(file)
    for twin in twins:
        twin.load_weights(file)
        assert twin(X).array() == model(X).array()


def changed(file, **changes):
    built(Net).save_weights(file)
    weights = tf.io.load_weights(file) | changes
    tf.io.save_weights({name: x for name, x in weights.items() if x is not None}, file)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"gain": [1.0]}, r"'gain' is float32 \(3,\) in the model, and float32 \(1,\) in the file"),
        ({"gain": np.ones(3, "int32")}, r"'gain' is float32 .* and int32 \(3,\) in the file"),
        ({"gain": None}, r"'gain' is float32 \(3,\) in the model, and not in the file"),
        ({"extra": 1.0}, r"'extra' is float32 \(\) in the file, and not in the model"),
        ({f"x{i}": 1.0 for i in range(20)}, "and 12 more$"),
    ],
)
def test_nothing_changes_unless_everything_fits(file, changes, message):
    changed(file, **changes)
    before = values(model := built(Net))
    with pytest.raises(ValueError, match=message):
        model.load_weights(file)
    assert values(model) == before


def test_floats_take_the_model_s_precision_and_leave_the_file_behind(file):
    changed(file, gain=np.array([0.1, 2, 3]))
    (model := built(Net)).load_weights(file)
    file.write_bytes(bytes(file.stat().st_size))
    np.testing.assert_array_equal(model.gain.numpy(), np.float32([0.1, 2, 3]), strict=True)


@pytest.mark.parametrize("make", [Net, MadeInBuild, recurrent])
def test_a_model_that_is_not_built(file, make):
    with pytest.raises(ValueError, match=r"not built\. Call the model on a batch first"):
        make().save_weights(file)
    built(make).save_weights(file)
    with pytest.raises(ValueError, match=r"not built\. Call the model on a batch first"):
        make().load_weights(file)


def test_a_model_of_plain_variables_need_not_be_called(file):
    model, twin = tf.Model(), tf.Model()
    model.w, twin.w = tf.variable([1.0]), tf.variable([2.0])
    model.save_weights(file)
    twin.load_weights(file)
    assert twin.w.item() == 1


@pytest.mark.parametrize("name", ["", "model.json", "w.weights.h5"])
def test_a_path_for_another_format(tmp_path, name):
    model = built(Net)
    for method in [model.save_weights] + [model.load_weights] * ("h5" not in name):
        with pytest.raises(ValueError, match=r"name a \.safetensors file"):
            method(tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("change", [{"age": [1, 2]}, {"city": ["Pisa", "Lima"]}])
def test_weights_are_refused_by_a_model_that_encodes_its_data_otherwise(change, tmp_path):
    def model_of(columns):
        return tf.sequential([tf.layers.feature_space(columns), tf.layers.dense(1)])

    people, path = {"age": [20, 40], "city": ["Oslo", "Lima"]}, tmp_path / "w.safetensors"
    model, twin = model_of(people), model_of(people)
    model.save_weights(path)
    twin.load_weights(path)
    assert twin.predict(people).array() == model.predict(people).array()
    with pytest.raises(ValueError, match="another vocabulary or other statistics"):
        model_of(people | change).load_weights(path)
