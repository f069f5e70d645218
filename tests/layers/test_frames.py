"""Data frames with text in them, from their columns to a model's inputs."""

import numpy as np
import pytest

import minitf as tf
from minitf import layers

pd = pytest.importorskip("pandas")


@pytest.fixture
def people():
    return pd.DataFrame(
        {
            "age": [20, 40, 20, 40],
            "city": ["Oslo", None, "Oslo", "Lima"],
            "zip code": ["007", "7", "007", "007"],
            "member": [True, False, False, True],
        }
    )


ENCODED = [
    [-1, 0, 1, 0, 0, 0, 1, 0, 1],
    [1, 0, 0, 0, 1, 0, 0, 1, 0],
    [-1, 0, 1, 0, 0, 0, 1, 0, 0],
    [1, 0, 0, 1, 0, 0, 1, 0, 1],
]
FORMS = {
    "as it is": lambda frame: frame,
    "dict": dict,
    "of lists": lambda frame: frame.to_dict("list"),
    "of arrays": lambda frame: {name: frame[name].to_numpy() for name in frame},
    "objects": lambda frame: frame.astype(object),
    "nullable": lambda frame: frame.convert_dtypes(),
    "categories": lambda frame: frame.astype({"city": "category", "member": "category"}),
    "another index": lambda frame: frame.set_axis([9, 3, 3, 0]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_frame_is_encoded_alike_in_any_form(people, form):
    space = layers.feature_space(form(people))
    with_more = form(people.assign(when=pd.Timestamp(2020, 1, 1)).iloc[:, ::-1])
    assert space.predict(with_more).array() == space(with_more).array() == ENCODED


@pytest.mark.parametrize("form", [FORMS["as it is"], dict])
@pytest.mark.parametrize("columns", [slice(None), slice(1, 2)])
def test_a_frame_trains_and_its_encoding_is_saved(people, form, columns, tmp_path):
    tf.set_seed(0)
    model = tf.sequential([layers.feature_space(people.iloc[:, columns]), layers.dense(1)])
    model.compile(tf.train.adam(0.1), "mse")
    x, y = form(people), people["age"] / 40
    history = model.fit(x, y, epochs=80, verbose=0, validation_data=(x, y))
    assert history.history["val_loss"][-1] == model.evaluate(x, y) < 1e-2
    model.save(tmp_path)
    assert tf.load_model(tmp_path).predict(x).array() == model.predict(x).array()


def test_the_kind_of_a_column_can_be_chosen():
    frame = pd.DataFrame({"a": [5, 7], "b": [5, 7], "c": ["hi you", "Hi"], "d": [3, 3]})
    frame["e"], frame["f"] = pd.cut(frame["a"], [0, 6, 9]), frame["a"].astype("category")
    space = layers.feature_space(frame, {"a": "float", "b": "integer_categorical", "c": "text"})
    row = frame.assign(d=4).iloc[1:]
    assert space(row).array() == [[7, *[0, 1, 0], *[0, 1, 0], 1, *[0, 1, 0], *[0, 1, 0]]]
    assert layers.feature_space({"id": list("abcdef")}, max_tokens=3).output.shape == (None, 3)


@pytest.mark.parametrize("values", [[1_700_000_001, 1_700_000_003], [1e-9, 3e-9], [0, 1e30]])
def test_numbers_of_any_scale_are_normalized(values, tmp_path):
    frame = pd.DataFrame({"time": values, "other": [1, 3]})
    tf.sequential([layers.feature_space(frame)]).save(tmp_path)
    y = tf.load_model(tmp_path).predict(frame)
    np.testing.assert_allclose(y.numpy(), np.float32([[-1, -1], [1, 1]]), 1e-6, strict=True)


def test_a_subclass_gives_its_frame_to_the_feature_space_within(people):
    class Doubled(tf.Model):
        def __init__(self):
            super().__init__()
            self.space = layers.feature_space(people)

        def call(self, x):
            return self.space(x) * 2

    assert (Doubled().predict(people) / 2).array() == ENCODED


def test_inputs_named_for_columns_take_the_frame(people):
    inputs = {"age": tf.input([1]), "city": tf.input([1], dtype="string")}
    city = layers.string_lookup(vocabulary=["Oslo", ""], output_mode="one_hot")(inputs["city"])
    model = tf.model(inputs, layers.concatenate()([inputs["age"], city]))
    assert model(people).array()[:2] == [[20, 0, 1, 0], [40, 0, 0, 1]]
    assert model.predict(people.assign(city=np.nan)).array()[0] == [20, 0, 0, 1]
    assert model.predict({"age": 1, "city": None}).array() == [[1, 0, 0, 1]]
    with pytest.raises(ValueError, match="there is no column 'city' among 'age'"):
        model.predict(people[["age"]])


def test_a_model_remembers_the_series_of_text_that_it_was_fitted_on(people):
    words = layers.text_vectorization(output_mode="count")
    words.adapt(people["city"])
    model = tf.sequential([words, layers.dense(1)])
    model.compile("sgd", "mse")
    model.fit(people["city"], people["age"], verbose=0)
    assert model.predict(people).array() == model.predict(["oslo", "", "oslo", "lima"]).array()


UNUSABLE = {
    "must hold numbers, but row 0 .* the Timestamp": pd.date_range("2020", periods=4),
    "must hold numbers, but row 0 .* the Timedelta": pd.to_timedelta([1, 2, 3, 4], "D"),
    "must hold numbers, but row 2 .* the str 'x'": [1, 2, "x", 4],
    "must hold numbers, but row 0 .* the list": [[1], [2], [3], []],
    "is missing in row 1": [1, np.nan, 3, 4],
    "is missing in row 2": pd.array([1, 2, None, 4], "Int64"),
    "is missing in row 3": pd.array([True, True, False, None], "boolean"),
    "is infinite in row 0": [np.inf, 2, 3, 4],
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_an_unusable_column_is_named(people, message):
    spoilt = people.assign(age=UNUSABLE[message])
    for use in (layers.feature_space, layers.feature_space(people).predict):
        for data in (spoilt, dict(spoilt)):
            with pytest.raises((TypeError, ValueError), match=f"column 'age' {message}"):
                use(data)


def test_codes_that_were_read_as_numbers_are_refused(people):
    with pytest.raises(TypeError, match=r"column 'zip code' must hold text.* dtype=str"):
        layers.feature_space(people).predict(people.astype({"zip code": int}))


@pytest.mark.parametrize("shape", [None, [2]])
def test_a_model_of_numbers_names_a_column_of_text(people, shape):
    model = tf.sequential([layers.dense(1, input_shape=shape)])
    model.compile("sgd", "mse")
    with pytest.raises(TypeError, match=r"column 'city' must hold numbers.*'Oslo'.*feature_space"):
        model.fit(people[["age", "city"]], people["member"], verbose=0)
    numbers = people[["age", "member"]].convert_dtypes()
    with pytest.raises(TypeError, match="column 'city' must hold numbers"):
        model.fit(numbers, people["city"], verbose=0)
    assert model.predict(numbers).array() == model.predict(numbers.to_numpy("float32")).array()
