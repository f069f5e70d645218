"""The layers that prepare numbers and text. tests/peers compares them with Keras's."""

import copy
import json
import pickle
import tracemalloc

import numpy as np
import pytest

import minitf as tf
from minitf import layers

TEXTS = ["The cat sat.", "the dog", "A cat, a CAT!", ""]
NUMBERS = np.array([[1.0, 10], [2, 30], [6, 20]], np.float32)
COLOURS = [["red"], ["blue"], ["red"], ["pink"]]
LARGE = 2**53 + 1
A, B = np.log(1 + 4 / 3), np.log(1 + 4 / 2)  # the weights of a word in two of TEXTS, and in one


def adapted(layer, data):
    layer.adapt(data)
    return layer


CASES = {  # how to make a layer, an input, and the output
    "normalization": (
        lambda: adapted(layers.normalization(), NUMBERS),
        NUMBERS,
        (NUMBERS - NUMBERS.mean(0)) / NUMBERS.std(0),
    ),
    "normalization-of-all": (
        lambda: adapted(layers.normalization(axis=None, invert=True), NUMBERS),
        NUMBERS,
        NUMBERS * NUMBERS.std() + NUMBERS.mean(),
    ),
    "normalization-given": (
        lambda: layers.normalization(axis=1, mean=[1, 2], variance=[4, 1]),
        [[[3, 5], [3, 5]]],
        [[[1, 2], [1, 3]]],
    ),
    "one_hot": (lambda: layers.category_encoding(3, "one_hot"), [[2], [0]], [[0, 0, 1], [1, 0, 0]]),
    "multi_hot": (lambda: layers.category_encoding(3), [[2, 2, 0]], [[1, 0, 1]]),
    "strings": (lambda: adapted(layers.string_lookup(), COLOURS), COLOURS, [[1], [3], [1], [2]]),
    "strings-hashed": (
        lambda: layers.string_lookup(vocabulary=["a"], mask_token="", num_oov_indices=3),
        [["", "a", "b", "d"]],
        [[0, 4, 2, 3]],
    ),
    "strings-counted": (
        lambda: layers.string_lookup(
            4, vocabulary=["a"], mask_token="", output_mode="count", pad_to_max_tokens=True
        ),
        [["", "a", "b", "a"]],
        [[1, 2, 0, 0]],
    ),
    "strings-back": (
        lambda: layers.string_lookup(vocabulary=["a", "b"], invert=True),
        [[2, 7]],
        [["b", "[UNK]"]],
    ),
    "integers": (
        lambda: adapted(layers.integer_lookup(num_oov_indices=2), [LARGE, 5, 5]),
        [[LARGE, LARGE - 1, 5, -3]],
        [[3, 0, 2, 1]],
    ),
    "words": (
        lambda: adapted(layers.text_vectorization(), TEXTS),
        ["the bird sat", "dog"],
        [[3, 1, 5], [6, 0, 0]],
    ),
    "words-weighted": (
        lambda: adapted(layers.text_vectorization(4, output_mode="tf_idf"), TEXTS),
        ["a cat, cat!", "bird"],
        [[0, 2 * A, 0, B], [(2 * A + B) / 3, 0, 0, 0]],
    ),
    "words-as-written": (
        lambda: layers.text_vectorization(standardize=None, split=None, vocabulary=["A b", "a"]),
        [["A b"], ["A"]],
        [[2], [1]],
    ),
    "letter-pairs": (
        lambda: layers.text_vectorization(
            split="character", ngrams=[2], vocabulary=["a b"], output_sequence_length=3
        ),
        ["ABa", "abbab"],
        [[2, 1, 0], [2, 1, 1]],
    ),
}


def model_of(layer, x):
    return tf.sequential([tf.input(np.shape(x)[1:], dtype=layer.dtype), layer])


def assert_gives(y, expected):
    if y.dtype == "string":
        assert y.array() == expected
    else:
        np.testing.assert_allclose(y.numpy(), np.array(expected, y.dtype), 1e-5, 1e-6, strict=True)


@pytest.mark.parametrize("label", CASES)
def test_a_layer_gives_its_values_however_it_is_run_or_kept(label, tmp_path, backend):
    make, x, expected = CASES[label]
    model = model_of(layer := make(), x)
    assert_gives(y := layer(x), expected)
    assert model.output.dtype == y.dtype
    assert all(a in (None, b) for a, b in zip(model.output.shape, y.shape, strict=True))
    model.save(tmp_path)
    for each in (tf.load_model(tmp_path), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        for _ in range(3):  # the third runs a program
            assert_gives(each.predict(x), expected)
    both = tf.stack([tf.tensor(x, dtype=layer.dtype)] * 2)
    assert_gives(tf.vmap(layer)(both)[1], expected)


def test_a_program_follows_the_data_and_the_vocabulary():
    layer = adapted(layers.text_vectorization(), TEXTS)
    model = model_of(layer, TEXTS)
    for text, indices in [("cat", [2])] * 3 + [("dog", [6]), ("a dog", [4, 6]), ("", [])]:
        assert model.predict([text]).array() == [indices]
    layer.set_vocabulary(["dog"])
    assert model.predict(["dog"]).array() == [[2]]


def test_a_program_checks_its_categories():
    model = model_of(layers.category_encoding(3), [[0]])
    for _ in range(3):
        model.predict([[2]])
    for bad in (3, -1, 0.5):
        with pytest.raises(ValueError, match="whole numbers from 0 to 2"):
            model.predict([[bad]])


def test_text_trains_in_a_program_as_it_does_op_by_op(monkeypatch):
    def losses(jit):
        tf.set_seed(0)
        words = adapted(layers.text_vectorization(output_sequence_length=3), TEXTS)
        embedding = layers.embedding(words.vocabulary_size(), 2, mask_zero=True)
        model = tf.sequential(
            [words, embedding, layers.global_average_pooling1d(), layers.dense(1)]
        )
        model.compile("adam", "mse", jit=jit)
        return model.fit(TEXTS[:3], [0, 1, 0], epochs=12, verbose=0).history["loss"]

    expected, calls, call = losses(False), [], layers.TextVectorization.call
    monkeypatch.setattr(
        layers.TextVectorization,
        "call",
        lambda s, x, training: calls.append(1) or call(s, x, training),
    )
    assert losses(True) == expected and len(calls) < 5


def test_what_training_remembers_of_texts_is_bounded_private_and_current(monkeypatch):
    monkeypatch.setattr("minitf.layers.preprocessing.tokenizing.MEMO_BYTES", 1000)
    layer = layers.text_vectorization(vocabulary=["a"])
    texts = [f"a secret{i}" for i in range(9)]
    assert layer(texts * 2, training=True).array() == [[2, 1]] * 18
    assert 0 < len(layer._memo._known) < 9 and b"secret" not in pickle.dumps(layer)
    layer.set_vocabulary(["b", "a"])
    assert layer(texts[:1], training=True).array() == [[3, 1]]


def test_gradients():
    layer = adapted(layers.normalization(dtype="float64"), NUMBERS)
    assert tf.gradcheck(lambda x: layer(x).square(), NUMBERS)
    counting = layers.category_encoding(3, "count", dtype="float64")
    assert tf.gradcheck(lambda w: counting([[2, 2, 0]], count_weights=w).square(), [[1.0, 2, 3]])


FORMS = {
    "list": lambda x: x.tolist(),
    "tensor": tf.tensor,
    "rows": list,
    "generator": lambda x: (x[i : i + 3] for i in range(0, len(x), 3)),
    "list of batches": lambda x: [x[:1], x[1:1], x[1:]],
    "with labels": lambda x: [(x[:4], [0] * 4), (x[4:], [0] * 3)],
    "of lists": lambda x: iter([x[:4].tolist(), x[4:].tolist()]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_adapt_takes_data_in_any_form(form):
    x = np.random.default_rng(0).integers(5, size=(7, 2))
    mean, variance, _ = adapted(layers.normalization(), form(x)).get_weights()
    np.testing.assert_allclose([mean.numpy(), variance.numpy()], [x.mean(0), x.var(0)], 1e-6)
    for make, data in [(layers.integer_lookup, x), (layers.string_lookup, x.astype(str))]:
        configs = [adapted(make(output_mode="tf_idf", name="a"), each).get_config()
                   for each in (form(data), data)]  # fmt: skip
        assert configs[0] == configs[1]


def test_adapt_holds_only_a_part_of_the_data_and_loses_no_digits():
    x = np.broadcast_to(np.array([1e9, 1e9 + 2]), (1_000_000, 2))
    layer = layers.normalization(axis=None, dtype="float64")
    tracemalloc.start()
    layer.adapt(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 4 and layer.variance.item() == 1


def test_adapt_matches_the_columns_of_frames_by_name():
    frame = pytest.importorskip("pandas").DataFrame(NUMBERS, columns=["a", "b"])
    layer = adapted(layers.normalization(), [frame[:1], frame[1:][["b", "a"]]])
    np.testing.assert_allclose(layer.mean.numpy(), NUMBERS.mean(0))
    with pytest.raises(ValueError, match="there is no column 'b'"):
        layer.adapt([frame, frame.rename(columns={"b": "c"})])


def test_a_flat_list_is_one_feature():
    layer = adapted(layers.normalization(), [1, 3])
    assert layer([5, 2, 1]).array() == [3, 0, -1] and layer([[5]]).array() == [[3]]


@pytest.mark.parametrize(
    ("make", "x"),
    [
        (layers.normalization, [[1.0]]),
        (layers.string_lookup, [["a"]]),
        (layers.integer_lookup, [[1]]),
        (layers.text_vectorization, [["a"]]),
    ],
)
def test_a_layer_can_join_a_model_first_but_not_run_until_it_is_adapted(make, x, tmp_path):
    model_of(make(name="early"), x).save(tmp_path)
    model = tf.load_model(tmp_path)
    with pytest.raises(ValueError, match="'early' has not seen any data: call its adapt"):
        model.predict(x)
    model.get_layer("early").adapt(x)
    assert model.predict(x).shape == (1, 1)


def lookup(**settings):
    return layers.string_lookup(**{"vocabulary": ["a"]} | settings)


MISTAKES = {
    "hold each token once": lambda: lookup(vocabulary=["a", "a"]),
    "have no mask token": lambda: lookup(vocabulary=["a", ""], mask_token=""),
    "fit in max_tokens": lambda: lookup(vocabulary=["a", "b"], max_tokens=2),
    "idf_weights": lambda: lookup(output_mode="tf_idf"),
    "1 finite numbers": lambda: lookup(output_mode="tf_idf", idf_weights=[1, 2]),
    "'b' is not in the vocabulary": lambda: lookup(num_oov_indices=0)(["b"]),
    "at most 2 axes": lambda: lookup(output_mode="count")([[["a"]]]),
    "a row of tokens": lambda: lookup(output_mode="count")(tf.input([], dtype="string")),
    "dtype='string'": lambda: lookup()(tf.input([1])),
    "must hold text": lambda: lookup()([7]),
    "at least one example": lambda: lookup().adapt(iter([])),
    "iterable of batches": lambda: lookup().adapt("words.txt"),
    "int64 if they are large": lambda: layers.integer_lookup(vocabulary=[1])(tf.tensor([2.0**24])),
    "whole numbers": lambda: layers.integer_lookup(vocabulary=[1])([1.5]),
    "one text for each": lambda: layers.text_vectorization(vocabulary=["a"])([["a", "b"]]),
    "be 1 to 32": lambda: layers.text_vectorization(ngrams=10**9),
    "missing in row 1": lambda: layers.normalization().adapt([1, None]),
    "together with mean": lambda: layers.normalization(mean=0),
    "was given its mean": lambda: layers.normalization(mean=0, variance=1).adapt([1]),
    "broadcast to": lambda: layers.normalization(mean=[0, 0], variance=1)([[1, 2, 3]]),
    "have the sizes": lambda: adapted(layers.normalization(), NUMBERS)([[1]]),
    "not the batch's": lambda: layers.normalization(axis=0).adapt(NUMBERS),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes(message):
    with pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message]()


def test_only_a_path_object_is_opened(tmp_path):
    (words := tmp_path / "words.txt").write_bytes("\ufeffsí\r\nno\r\n".encode())
    assert lookup(vocabulary=words).get_vocabulary(include_special_tokens=False) == ["sí", "no"]
    with pytest.raises(ValueError, match=r"pathlib\.Path"):
        lookup(vocabulary=str(words))
    model_of(lookup(), ["a"]).save(tmp_path)
    document = json.loads((tmp_path / "model.json").read_text())
    document["modelTopology"]["config"]["layers"][1]["config"]["vocabulary"] = str(words)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="in place of its vocabulary"):
        tf.load_model(tmp_path)


def test_a_user_s_way_of_splitting_is_saved_by_name(tmp_path):
    def at_bars(text):
        return text.split("|")

    layer = adapted(layers.text_vectorization(standardize=None, split=at_bars), ["a b|c"])
    model_of(layer, [""]).save(tmp_path)
    assert tf.load_model(tmp_path, {"at_bars": at_bars}).predict(["c|a b"]).array() == [[2, 3]]
    with pytest.raises(ValueError, match="at_bars"):
        tf.load_model(tmp_path)


def test_tensorflow_js_is_kept_from_running_its_own_category_encoding(tmp_path):
    model_of(layers.category_encoding(3), [[0]]).save(tmp_path)
    assert '"minitf>CategoryEncoding"' in (tmp_path / "model.json").read_text()


def test_quantizing_spares_the_statistics(tmp_path):
    x = NUMBERS * [1e-3, 1e5]
    (model := model_of(adapted(layers.normalization(), x), x)).save(tmp_path, quantize="uint8")
    assert tf.load_model(tmp_path).predict(x).array() == model.predict(x).array()
