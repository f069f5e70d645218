"""NumPy's ways to write names, keywords and dtypes."""

import copy
import inspect
import json
import pickle

import numpy as np
import pytest

import minitf as tf
from minitf.support import javascript

ARRAY = np.float32([[[0.5, -0.25], [0.125, 0.75], [-0.5, 0.375]]])
X = tf.tensor(ARRAY)


@pytest.mark.parametrize(
    "code",
    [
        "x.astype(np.float64)", "x.astype(float)", "(x * 9).astype(int)", "x.astype(bool)", "x.mT",
        "x.transpose(2, 0, 1)", "x[0].transpose(1, 0)", "x[0].transpose(0, 1)", "x.swapaxes(0, 2)",
        "x.transpose((1, 0, 2))", "x.ravel()", "x.copy()", "x.clip(0, 0.5)", "x[:, lib.newaxis]",
        "x.argmax(1, keepdims=True)", "x.argmin(None)", "x.argmax(None, keepdims=True)",
        "lib.concatenate([x, x], axis=1)", "lib.isnan(x)", "lib.flip(x, 1)", "lib.arctan2(x, -x)",
        "lib.zeros_like(x, dtype=lib.int32)", "lib.ones_like(x, dtype=lib.bool)",
        "lib.linspace(0, 1, 4, dtype=lib.float64)", "lib.full((2,), 3, lib.int64)",
    ],
)  # fmt: skip
def test_the_same_code_gives_what_numpy_gives(code):
    found = eval(code, {"x": X, "lib": tf, "np": np})
    # Our `int` is int64 everywhere, and NumPy's is int32 in WebAssembly.
    expected = eval(code, {"x": ARRAY, "lib": np, "np": np, "int": np.int64})
    assert found.shape == expected.shape
    assert found.dtype == (np.int32 if ".arg" in code else expected.dtype)
    np.testing.assert_allclose(found.numpy(), expected, rtol=1e-6)


def test_lists_and_ranges():
    assert X.tolist() == ARRAY.tolist()
    assert (tf.range(3).tolist(), tf.range(-3).tolist()) == ([0, 1, 2], [])
    assert tf.range(3).dtype == tf.range(0, 3).dtype


def test_every_other_word_finds_an_op_that_is_not_listed():
    for word in javascript._RENAMED:
        assert hasattr(tf, word) or hasattr(X, word)
        assert word not in dir(tf) + dir(X)


def test_keepdims_is_taken_wherever_keep_dims_is():
    functions = {name: f for name, f in vars(tf).items() if inspect.isfunction(f)}
    names = [n for n, f in functions.items() if "keep_dims" in inspect.signature(f).parameters]
    assert {"sum", "norm", "std", "logsumexp", "moments"} < set(names)
    for name in names:
        x = X > 0 if name in ("any", "all") else X
        for op in filter(None, [getattr(tf, name), getattr(tf.Tensor, name, None)]):
            assert repr(op(x, axis=1, keepdims=True)) == repr(op(x, axis=1, keep_dims=True))
            with pytest.raises(TypeError, match="both 'keepdims' and 'keep_dims'"):
                op(x, keepdims=True, keep_dims=True)


def test_other_mistakes_in_keywords_keep_their_messages():
    with pytest.raises(TypeError, match="multiple values for argument 'keep_dims'"):
        tf.sum(X, 0, True, keepdims=True)
    with pytest.raises(TypeError, match="unexpected keyword argument 'keepdim'"):
        X.sum(keepdim=True)
    with pytest.raises(ValueError, match="'axis' passed to 'sum'") as caught:
        X.sum(5, keepdims=True)
    assert caught.value.__context__ is None


def test_a_public_op_pickles_and_is_named_in_a_trace():
    assert pickle.loads(pickle.dumps(tf.sum)) is tf.sum
    steps = tf.explain(lambda x: tf.std(x, keepdims=True), X).steps
    assert steps[0].groups[0].label == "std"


@pytest.mark.parametrize("name", ["bool", "int32", "int64", "float32", "float64", "complex64"])
def test_a_dtype_is_its_name_and_numpys_type(name):
    dtype = tf.zeros([1], name).dtype
    assert dtype is getattr(tf, name) is tf.variable(np.zeros(1, name)).dtype
    for same in (name, np.str_(name), np.dtype(name), getattr(np, name)):
        assert dtype == same and same == dtype and not dtype != same and not same != dtype  # noqa: SIM202
        assert tf.zeros([1], same).dtype is dtype
    for other in ("string", tf.string, np.float16, np.dtype("uint8"), np.floating, None, [name]):
        assert dtype != other and not dtype == other  # noqa: SIM201
    assert {name: 1}[dtype] == {dtype: 1}[name] and dtype.name == name
    assert (f"{dtype}", repr(dtype), json.dumps(dtype)) == (name, repr(name), json.dumps(name))
    assert pickle.loads(pickle.dumps(dtype)) is copy.deepcopy(dtype) is dtype


def test_the_namespace_for_text_stands_for_its_dtype():
    assert tf.zeros([1], tf.string).dtype == tf.string == tf.tensor("a", dtype=str).dtype
