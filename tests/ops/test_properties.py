"""Random shapes, views and dtypes, through the public API: each backend must match NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import minitf as tf
from tests.ops.op_helpers import LAYOUTS, assert_matches, laid_out

# Compiled kernels go parallel from 65,536 units of work, which these sizes lie on both sides of.
LARGE = [(5, 401), (255, 257), (3, 151, 149), (70_001,), (33_000, 3)]
small_shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4)
deep_shapes = hnp.array_shapes(min_dims=7, max_dims=8, max_side=2)
floats = st.sampled_from(["float32", "float64"])
numbers = st.sampled_from(["int32", "float32", "float64"])


def shapes(backend):
    small = small_shapes | deep_shapes
    return small if backend == "python" else small | st.sampled_from(LARGE)


def operand(data, shape, dtype):
    """A tensor in a random layout, with no value near 0, and its values in float64."""
    random = np.random.default_rng(data.draw(st.integers(0, 999)))
    array = np.asarray(random.uniform(1, 4, shape) * random.choice([-1, 1], shape)).astype(dtype)
    return laid_out(array, data.draw(st.sampled_from(LAYOUTS))), array.astype(np.float64)


def shrunk(data, shape):
    """A shape that broadcasts to `shape`."""
    kept = shape[data.draw(st.integers(0, len(shape))) :]
    return tuple(data.draw(st.sampled_from([size, 1])) for size in kept)


def summed_to(array, shape):
    array = array.sum(tuple(range(array.ndim - len(shape))))
    return array.sum(tuple(axis for axis, n in enumerate(shape) if n == 1), keepdims=True)


def check_gradients(f, inputs, dy, expected):
    """`expected` has each input's gradient before it is summed over the broadcast axes."""
    for x, found, terms in zip(inputs, tf.vjp(f, *inputs)[1](dy), expected, strict=True):
        scale = summed_to(abs(terms), x.shape).max(initial=1)
        assert_matches(found, summed_to(terms, x.shape), x.dtype, scale)


UNARY = {
    "exp": (np.exp, np.exp),
    "sin": (np.sin, np.cos),
    "tanh": (np.tanh, lambda x: np.cosh(x) ** -2),
    "sigmoid": (lambda x: (1 + np.tanh(x / 2)) / 2, lambda x: np.cosh(x / 2) ** -2 / 4),
    "relu": (lambda x: x.clip(0), lambda x: x > 0),
}
BINARY = {
    "add": (np.add, lambda a, b: (1, 1)),
    "sub": (np.subtract, lambda a, b: (1, -1)),
    "mul": (np.multiply, lambda a, b: (b, a)),
    "div": (np.divide, lambda a, b: (1 / b, -a / b**2)),
    "maximum": (np.maximum, lambda a, b: (a >= b, a < b)),
    "minimum": (np.minimum, lambda a, b: (a <= b, a > b)),
}


@settings(max_examples=40)
@given(data=st.data(), op=st.sampled_from(list(UNARY)), dtype=floats)
def test_unary(backend, data, op, dtype):
    shape = data.draw(shapes(backend))
    (x, array), (dy, weights) = operand(data, shape, dtype), operand(data, shape, dtype)
    value, slope = UNARY[op]
    assert_matches(getattr(tf, op)(x), value(array), dtype)
    check_gradients(getattr(tf, op), [x], dy, [weights * slope(array)])


@settings(max_examples=60)
@given(data=st.data(), op=st.sampled_from(list(BINARY)), dtypes=st.tuples(numbers, numbers))
def test_binary(backend, data, op, dtypes):
    shape = data.draw(shapes(backend))
    pair = data.draw(st.permutations([shape, shrunk(data, shape)]))
    (x, a), (y, b) = (operand(data, *form) for form in zip(pair, dtypes))
    dtype = max(dtypes, key=["int32", "float32", "float64"].index)
    value, slopes = BINARY[op]
    expected = np.floor(value(a, b)) if dtype == "int32" else value(a, b)
    assert_matches(getattr(tf, op)(x, y), expected, dtype)
    assert_matches(x < y, a < b, "bool")
    if "int32" not in dtypes:
        dy, weights = operand(data, shape, dtype)
        check_gradients(getattr(tf, op), [x, y], dy, [weights * s for s in slopes(a, b)])


@settings(max_examples=50)
@given(data=st.data(), dtype=numbers, keep=st.booleans())
def test_reductions(backend, data, dtype, keep):
    shape = data.draw(shapes(backend))
    x, array = operand(data, shape, dtype)
    axes = data.draw(hnp.valid_tuple_axes(len(shape)))
    scale = abs(array).sum(axes).max(initial=1)
    assert_matches(tf.sum(x, axes, keep), array.sum(axes, keepdims=keep), dtype, scale)
    assert_matches(tf.any(x > 2, axes, keep), (array > 2).any(axes, keepdims=keep), "bool")
    assert_matches(tf.all(x < 3, axes, keep), (array < 3).all(axes, keepdims=keep), "bool")
    if not array.size:
        return
    assert_matches(tf.max(x, axes, keep), array.max(axes, keepdims=keep), dtype)
    assert_matches(tf.min(x, axes, keep), array.min(axes, keepdims=keep), dtype)
    for axis in axes[:1]:
        assert_matches(tf.argmax(x, axis), array.argmax(axis), "int32")
        assert_matches(tf.argmin(x, axis), array.argmin(axis), "int32")
    if dtype != "int32":
        assert_matches(tf.moments(x, axes, keep).variance, array.var(axes, keepdims=keep), dtype)
        winners = array == array.max(axes, keepdims=True)
        shares = winners / winners.sum(axes, keepdims=True)
        assert_matches(tf.grad(lambda x: tf.max(x, axes, keep).sum())(x), shares, dtype)


@settings(max_examples=40)
@given(data=st.data(), dtype=numbers)
def test_matmul(backend, data, dtype):
    sizes = st.tuples(*[st.integers(0, 4)] * 3)
    if backend != "python":
        sizes |= st.sampled_from([(17, 9, 33), (130, 300, 70), (1, 700, 129), (257, 65, 1)])
    rows, depth, columns = data.draw(sizes)
    batch = data.draw(st.sampled_from([(), (3,), (0,), (2, 1, 1, 1, 2)]))
    x, a = operand(data, shrunk(data, batch) + (rows, depth), dtype)
    y, b = operand(data, shrunk(data, batch) + (depth, columns), dtype)
    assert_matches(x @ y, a @ b, dtype, 16 * depth)
    if dtype != "int32":
        dy, weights = operand(data, (a @ b).shape, dtype)
        dx, dw = tf.vjp(tf.matmul, x, y)[1](dy)
        assert_matches(dx, summed_to(weights @ b.mT, a.shape), dtype, 16 * columns)
        assert_matches(dw, summed_to(a.mT @ weights, b.shape), dtype, 16 * rows)


@settings(max_examples=40)
@given(data=st.data(), dtype=floats)
def test_batch_norm(backend, data, dtype):
    shape = data.draw(shapes(backend))
    forms = [shape] + [shrunk(data, shape) for _ in range(4)]
    inputs, (x, mean, variance, offset, scale) = zip(*[operand(data, s, dtype) for s in forms])
    dy, weights = operand(data, shape, dtype)

    def f(*xs):
        return tf.batch_norm(*xs, variance_epsilon=5)  # which outweighs any negative variance here

    spread = np.sqrt(variance + 5)
    assert_matches(f(*inputs), (x - mean) / spread * scale + offset, dtype, 16)
    gain, unit = scale / spread, (x - mean) / spread
    slopes = [gain, -gain, -unit * scale / (2 * spread**2), 1, unit]
    check_gradients(f, inputs, dy, [weights * slope for slope in slopes])


def check_index(array, key, layout):
    x = laid_out(array, layout)
    assert_matches(x[key], array[key], "float64")
    sources = np.arange(array.size).reshape(array.shape)[key]
    dy = np.arange(1.0, 1 + np.size(sources)).reshape(np.shape(sources))
    expected = np.bincount(np.ravel(sources), dy.ravel(), array.size).reshape(array.shape)
    assert_matches(tf.grad(lambda x: x[key])(x, dy), expected, "float64")


@settings(max_examples=60)
@given(data=st.data(), shape=small_shapes | deep_shapes, layout=st.sampled_from(LAYOUTS))
def test_basic_indexing(backend, data, shape, layout):
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    check_index(np.random.default_rng(0).normal(size=shape), key, layout)


CUBE = np.arange(60.0).reshape(3, 4, 5)


@pytest.mark.parametrize(
    "key",
    [
        np.s_[[2, -1, 0]], np.s_[[]], np.s_[:, [[0, 1], [3, 3]]], np.s_[[[0], [2]], [1, -1, 1]],
        np.s_[[0, 2], :, [4, 4]], np.s_[1, :, [0, 3]], np.s_[:, 1, [0, 3]], np.s_[..., [1]],
        np.s_[:, [0, 1], ..., [2, 3]], np.s_[:, [0, 1], None, [2, 3]], np.s_[None, ::-2, [3, 0]],
        np.s_[np.array(1), :, 2], np.s_[CUBE % 7 == 0], np.s_[CUBE < 0], np.s_[:, CUBE[0] > 16],
        np.s_[[True, False, True], 1:, [0, 4]], np.s_[CUBE[..., 0] > 30, -1], np.s_[True],
        np.s_[:, False], np.s_[0, :, True], np.s_[np.int64(-2), np.uint8(3)],
    ],
)  # fmt: skip
def test_indexing_with_arrays_and_masks(backend, key):
    for layout in LAYOUTS:
        check_index(CUBE, key, layout)


@settings(max_examples=80)
@given(data=st.data(), layout=st.sampled_from(LAYOUTS))
def test_mixed_indexing(backend, data, layout):
    key = []
    for size in CUBE.shape:
        index = st.integers(-size, size - 1)
        picks = hnp.arrays(int, st.sampled_from([(), (1,), (2,), (3, 1)]), elements=index)
        mask = st.permutations([True, True] + [False] * (size - 2))  # picks 2, so it broadcasts
        key.append(data.draw(index | st.slices(size) | picks | mask))
    for extra in data.draw(st.sets(st.sampled_from([0, 1])).map(sorted)):
        key.insert(data.draw(st.integers(0, len(key))), [None, ...][extra])
    check_index(CUBE, tuple(key), layout)
