"""The preprocessing layers learn and give what Keras's do, and load from its files."""

import importlib.util
import itertools
import sys

import numpy as np
import pytest

import minitf as tf
from tests.peers.preprocessing_side import PEOPLE, SEQUENCES, run_layer
from tests.peers.running import require, run_peer

RNG = np.random.default_rng(0)
WORDS = ["a", "b", "Z", "é", "", "[UNK]", "a b", "007", "😀", "a word of over sixteen bytes"]
IDS = [0, -1, 1, 2, 9, 10, -7, 100, 2**40, -(2**40)]
PIECES = ["The", "the", "cat's", "ÉCOLE", "a-b", "“q”", "x\u00a0y", "\t", "\n", "z\x1cw", "!", "it"]
TEXTS = [" ".join(RNG.choice(PIECES, RNG.integers(7))) for _ in range(24)]
MODES = ["int", "one_hot", "multi_hot", "count", "tf_idf"]


def case(layer, adapt, x, **settings):
    return {"layer": layer, "settings": settings, "adapt": adapt, "x": x}


def lookup_cases():
    for layer, tokens, mask in [("StringLookup", WORDS, ""), ("IntegerLookup", IDS, 0)]:
        seen, x = RNG.choice(tokens[:7], (6, 3)).tolist(), [tokens[:5], tokens[5:]]
        for mode, count, is_masked in itertools.product(MODES, [1, 3], [False, True]):
            told = {"output_mode": mode, "num_oov_indices": count}
            yield case(layer, seen, x, **told, mask_token=mask if is_masked else None)
        for mode, pads in itertools.product(MODES, [False, True]):
            limit = {"max_tokens": 12 if pads else 4, "pad_to_max_tokens": pads}
            yield case(layer, seen, [[token] for token in tokens], output_mode=mode, **limit)
            yield case(layer, tokens[:4] * 2 + tokens[:1], tokens, output_mode=mode, **limit)
        yield case(layer, None, [-1, 0, 1, 2, 3, 9], vocabulary=tokens[2:4], invert=True)
        yield case(layer, seen, list(range(9)), invert=True, mask_token=mask, num_oov_indices=2)
        yield case(layer, None, tokens[2:4], vocabulary=tokens[2:4], num_oov_indices=0)
        given = {"vocabulary": tokens[2:4], "output_mode": "tf_idf", "idf_weights": [1.0, 4.0]}
        yield case(layer, None, x, **given)
        hashed = {"oov_method": "farmhash"} if layer == "IntegerLookup" else {}
        for salt in (None, 5, [1, 2**40]):
            yield case(layer, seen, x, num_oov_indices=11, salt=salt, **hashed)


def text_cases():
    layer, x = "TextVectorization", [*TEXTS[16:], "", "never seen"]
    cleanings = ["lower_and_strip_punctuation", "lower", "strip_punctuation", None]
    for standardize, split in itertools.product(cleanings, ["whitespace", "character", None]):
        yield case(layer, TEXTS[:16], x, standardize=standardize, split=split)
    for mode, ngrams in itertools.product(["int", *MODES[2:]], [None, 3, [2, 1]]):
        yield case(layer, TEXTS[:16], x, output_mode=mode, ngrams=ngrams, max_tokens=12)
    column = [[text] for text in x]
    yield case(layer, column, column, output_sequence_length=3)
    yield case(layer, column, column, split=None, output_mode="tf_idf")
    yield case(layer, TEXTS, x, output_mode="tf_idf", max_tokens=30, pad_to_max_tokens=True)
    yield case(layer, TEXTS, "the cat's it")


def number_cases():
    data, x = (RNG.normal(3, 2, (n, 3, 2)).tolist() for n in (9, 2))
    for axis, invert in itertools.product([-1, 1, None, [1, 2]], [False, True]):
        yield case("Normalization", data, x, axis=axis, invert=invert)
    yield case("Normalization", None, x, mean=[1, 2], variance=[4, 0.5])
    yield case("Normalization", None, x, axis=1, mean=1, variance=4)
    yield case("Normalization", [[1.0, 2.0], [3.0, 2.0]], [[0.0, 2.0], [1.0, 2.5]])
    for mode, x in itertools.product(MODES[1:4], [[1, 3], [[1], [3]], [[0, 2, 2], [3, 1, 0]]]):
        yield case("CategoryEncoding", None, x, num_tokens=4, output_mode=mode)


EVERY_CASE = [*lookup_cases(), *text_cases(), *number_cases()]
CASES = {f"{each['layer']}-{i}": each for i, each in enumerate(EVERY_CASE)}


@pytest.fixture(scope="module")
def keras(tmp_path_factory):
    for needed in ("keras", "tf_keras", "tensorflow"):
        require(importlib.util.find_spec(needed), f"The package {needed}")
    folder = tmp_path_factory.mktemp("preprocessing")
    command = [sys.executable, "-m", "tests.peers.preprocessing_side"]
    settings = {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(folder)}
    return folder, run_peer(command, folder, CASES, **settings)


def assert_same(ours, theirs):
    ours, theirs = np.array(ours), np.array(theirs)
    assert ours.shape == theirs.shape
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)
    else:
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("label", CASES)
def test_a_layer_agrees(keras, label):
    theirs = keras[1][label]
    assert "error" not in theirs, theirs["error"]
    layer, ours = run_layer(tf.layers, CASES[label])
    assert (ours.get("vocabulary"), ours.get("size")) == (
        theirs.get("vocabulary"),
        theirs.get("size"),
    )
    for pair in zip([ours["y"], *ours["weights"]], [theirs["y"], *theirs["weights"]], strict=True):
        assert_same(*pair)
    if "gradient" in theirs:
        gradient = tf.grad(lambda x: layer(x).square().sum())(tf.tensor(CASES[label]["x"]))
        assert_same(gradient.numpy(), theirs["gradient"])


@pytest.mark.parametrize("package", ["keras", "tf_keras"])
@pytest.mark.parametrize(("name", "x"), [("table", PEOPLE), ("masked", SEQUENCES)])
def test_a_model_loads(keras, package, name, x, tmp_path):
    folder, results = keras
    model = tf.load_model(folder / f"{package}-{name}")
    model.save(tmp_path)
    for each in (model, tf.load_model(tmp_path)):
        assert_same(each.predict(x).numpy(), results[f"{package}-{name}"])


def test_a_file_without_its_adapted_vocabulary_is_refused(keras):
    with pytest.raises(ValueError, match=r"'cities'.* lacks its vocabulary of 4 tokens"):
        tf.load_model(keras[0] / "keras-adapted")
