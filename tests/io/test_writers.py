"""A file gives the results of the library that wrote it, and keeps them when we save it again."""

import json
import random

import numpy as np
import pytest

import minitf as tf
from tests.io.samples import write
from tests.peers import mask_cases
from tests.peers.recipes import as_arrays, build, random_weight

L = tf.layers
TABLE = [[[1.0], [2.0], [4.0]]]
SETTINGS = {
    **dict.fromkeys(mask_cases.MERGES, ("mask_mode",)),
    "SimpleRNN": ("ignore_mask", "keep_mask", "zero_output_for_mask", "zero_leading_output"),
    "BatchNormalization": ("ignore_mask", "unbiased"),
    "GlobalAveragePooling1D": ("ignore_mask",),
    "Rescaling": ("keep_mask",),
    "TimeDistributed": ("keep_mask", "step_by_step"),
}


def words():
    return L.embedding(3, 1, mask_zero=True, weights=TABLE)


def as_written_by(version, model, folder):
    model.save(folder)
    document = json.loads((folder / "model.json").read_text().replace("minitf>", ""))
    document["modelTopology"] |= {"keras_version": version, "backend": "tensorflow"}
    (folder / "model.json").write_text(json.dumps(document))
    return tf.load_model(folder)


@pytest.mark.parametrize(
    ("version", "mean"), [("minitf", 3), ("2.15.0", 3), ("3.8.0", 3), ("tfjs-layers 4.22.0", 2)]
)
def test_only_tensorflow_js_averages_the_padding(tmp_path, version, mean):
    model = tf.sequential([tf.input([4]), words(), L.global_average_pooling1d()])
    assert as_written_by(version, model, tmp_path).predict([[1, 2, 0, 0]]).item() == mean


@pytest.mark.parametrize(("version", "mean"), [("2.15.0", 3), ("3.15.1", 3), ("3.16.0", 2)])
def test_keras_3_16_drops_the_mask_after_time_distributed(tmp_path, version, mean):
    each = L.time_distributed(L.relu())
    model = tf.sequential([tf.input([4]), words(), each, L.global_average_pooling1d()])
    assert as_written_by(version, model, tmp_path).predict([[1, 2, 0, 0]]).item() == mean


@pytest.mark.parametrize(("version", "last"), [("minitf", 1), ("3.3.3", 1), ("3.4.0", 0)])
def test_keras_3_4_multiplies_only_real_steps(tmp_path, version, last):
    x = tf.input([2])
    model = tf.model(x, L.multiply()([words()(x), words()(x)]))
    y = as_written_by(version, model, tmp_path).predict([[2, 0]])
    assert y.numpy().ravel().tolist() == [16, last]


@pytest.mark.parametrize(
    ("version", "mean", "variance"), [("minitf", 3, 1), ("tfjs-layers 4.22.0", 2, 1.5)]
)
def test_batch_norm_counts_padding_only_in_tensorflow_js(tmp_path, version, mean, variance):
    model = tf.sequential([tf.input([4]), words(), L.batch_normalization(momentum=0)])
    model = as_written_by(version, model, tmp_path)
    model([[1, 2, 0, 0]], training=True)
    assert [w.item() for w in model.weights[-2:]] == [mean, variance]


@pytest.mark.parametrize("source", ["a", "b"])
def test_a_mask_that_keras_3_spells_out_may_be_that_of_another_input(tmp_path, source):
    def of(name):
        return {"class_name": "__keras_tensor__", "config": {"keras_history": [name, 0, 0]}}

    def called(kind, name, *arguments, **keywords):
        nodes = [{"args": arguments, "kwargs": keywords}] if arguments else []
        config = {"name": name} | {"InputLayer": {"batch_shape": [None, 2, 1]}}.get(kind, {})
        config |= {"mask_value": 0} if kind == "Masking" else {}
        config |= {"axis": -1} if kind == "Any" else {}
        return {"class_name": kind, "name": name, "config": config, "inbound_nodes": nodes}

    layers = [
        *(called("InputLayer", x) for x in "ab"),
        *(called("Masking", f"masked_{x}", of(x)) for x in "ab"),
        called("NotEqual", "unequal", of(source), 0),
        called("Any", "real", of("unequal")),
        called("GlobalAveragePooling1D", "mean", of("masked_a"), mask=of("real")),
    ]
    ends = {"input_layers": [["a", 0, 0], ["b", 0, 0]], "output_layers": ["mean", 0, 0]}
    path = write(tmp_path, {"class_name": "Functional", "config": {"layers": layers} | ends}, {})
    x = [np.array([[[4.0], [0]]]), np.ones((1, 2, 1))]
    assert tf.load_model(path).predict(x).item() == {"a": 4, "b": 2}[source]


def test_a_layer_is_closed_to_tensorflow_js_only_if_a_mask_reaches_it(tmp_path):
    for mask_zero in (False, True):
        embedding = L.embedding(3, 1, mask_zero=mask_zero, input_shape=[4])
        tf.sequential([embedding, L.global_average_pooling1d()]).save(tmp_path)
        text = (tmp_path / "model.json").read_text()
        assert ('"minitf>GlobalAveragePooling1D"' in text) == mask_zero


def test_int64_indices_are_looked_up_and_saved_in_a_form_that_tensorflow_js_opens(tmp_path):
    model = tf.sequential([tf.input([2], dtype="int64"), words(), L.global_average_pooling1d()])
    assert model.predict(np.array([[2, 0]], "int64")).item() == 4
    model.save(tmp_path)
    assert '"dtype": "int64"' not in json.dumps(json.loads((tmp_path / "model.json").read_text()))
    assert tf.load_model(tmp_path).input.dtype == "int64"
    assert tf.load_model(tmp_path).predict(np.array([[2, 0]], "int64")).item() == 4


@pytest.mark.parametrize("seed", range(30))
def test_a_random_model_is_the_same_once_saved(tmp_path, seed):
    case, rng, values = mask_cases.at_random(seed), random.Random(seed), np.random.default_rng(seed)

    def varied(recipe):
        settings = {
            name: rng.choice(["all", "any"] if name == "mask_mode" else [False, True])
            for name in SETTINGS.get(recipe["make"], ())
        }
        return recipe | {"settings": recipe["settings"] | settings}

    settings = case["recipe"]["settings"]
    settings["layers"] = [varied(recipe) for recipe in settings["layers"]]
    model = build(case["recipe"], L, tf.input, tf.model, tf.sequential)
    model.set_weights([random_weight(values, w.name, w.shape) for w in model.weights])
    model.save(tmp_path)
    loaded, x = tf.load_model(tmp_path), as_arrays(case["inputs"])
    assert len(loaded.weights) == len(model.weights)
    for training in (False, True, False):
        results = []
        for each in (model, loaded):
            tf.set_seed(seed)
            results.append([y.numpy() for y in each(x, training=training)])
        np.testing.assert_array_equal(*results)


def test_format_1_had_no_attention_so_one_in_such_a_file_is_the_users(tmp_path):
    layer = {"class_name": "Attention", "config": {"name": "a", "batch_input_shape": [None, 2, 2]}}
    topology = {"class_name": "Sequential", "config": [layer], "keras_version": "minitf"}
    with pytest.raises(ValueError, match="unknown class 'Attention'"):
        tf.load_model(write(tmp_path, topology, {}))
