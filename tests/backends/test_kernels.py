"""Every backend against float64 NumPy, on random shapes, views and dtypes."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from minitf.backends import numpy_backend
from minitf.backends.interface import View
from tests.backends.kernel_helpers import (
    BUILDS,
    DTYPES,
    FLOATS,
    NUMBERS,
    SPECIAL_FLOATS,
    SPECIAL_INTS,
    assert_equal,
    assert_sum,
    backends_for,
    each_build,
    examples,
    generators,
    positions,
    random_view,
    shapes,
    values,
    view_of,
    wide,
)

FAMILIES = [  # ops, arity, dtypes
    ("add sub mul floor_div mod pow maximum minimum", 2, NUMBERS),
    ("less less_equal greater greater_equal", 2, NUMBERS),
    ("neg abs sign relu", 1, NUMBERS),
    ("div atan2", 2, FLOATS),
    ("floor ceil round sqrt exp expm1 log log1p sigmoid softplus erf", 1, FLOATS),
    ("sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh", 1, FLOATS),
    ("equal not_equal", 2, DTYPES),
    ("logical_and logical_or", 2, ["bool"]),
    ("logical_not", 1, ["bool"]),
    ("bitwise_and", 2, ["int32"]),
    ("where", 3, DTYPES),
]
OPS = {op: (arity, dtypes) for ops, arity, dtypes in FAMILIES for op in ops.split()}
CASES = [(op, dtype) for op, (_, dtypes) in OPS.items() for dtype in dtypes]
CHANNEL_SHAPES = [(3, 5, 4), (0, 3, 2), (4, 0, 1), (2, 3, 0), (1, 1, 1), (32, 9, 1), (2, 3, 700)]
CHANNEL_SHAPES += [(10922, 3, 1), (23000, 3, 1), (150, 1100, 1), (130, 6, 200), (1, 2, 40000)]


def input_dtypes(op, dtype):
    return ["bool", dtype, dtype] if op == "where" else [dtype] * OPS[op][0]


def check_elementwise(op, dtype, inputs):
    if dtype == "int32" and op in ("floor_div", "mod"):  # ops refuse a zero divisor
        inputs[1].storage[inputs[1].storage == 0] = 3
    reference = [view_of(values(x)) for x in inputs]
    expected = numpy_backend.elementwise(op, *reference)
    if expected.dtype == "float32" and op not in ("floor_div", "where"):
        precise = numpy_backend.elementwise(op, *[view_of(wide(x)) for x in inputs])
        with np.errstate(all="ignore"):
            expected = precise.astype(dtype)
    for backend in backends_for(expected.size):
        result = backend.elementwise(op, *inputs)
        if expected.dtype.kind != "f":
            assert_equal(result, expected)
            continue
        limits = np.finfo(dtype)
        np.testing.assert_allclose(
            result,
            expected,
            rtol=5 * limits.eps,
            atol=4 * limits.smallest_subnormal,
            strict=True,
            err_msg=backend.__name__,
        )


def test_every_op_is_listed():
    assert set(OPS) == set(numpy_backend._ELEMENTWISE)


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_elementwise_on_every_combination_of_special_values(op, dtype):
    special = {"bool": [False, True], "int32": SPECIAL_INTS + [7, -7]}
    columns = [np.array(special.get(d, SPECIAL_FLOATS), d) for d in input_dtypes(op, dtype)]
    check_elementwise(op, dtype, [view_of(grid) for grid in np.meshgrid(*columns)])


@pytest.mark.parametrize("op", OPS)
@examples(8)
@given(shapes, generators)
def test_elementwise_ops(op, shape, rng):
    dtype = str(rng.choice(OPS[op][1]))
    check_elementwise(op, dtype, [random_view(rng, shape, d, 0.1) for d in input_dtypes(op, dtype)])


@examples(150)
@given(shapes, st.sampled_from(DTYPES), generators)
def test_elementwise_layouts(shape, dtype, rng):
    inputs = [random_view(rng, shape, d) for d in ("bool", dtype, dtype)]
    for backend in backends_for(math.prod(shape)):
        assert_equal(backend.elementwise("where", *inputs), np.where(*map(values, inputs)))


@pytest.mark.parametrize("source", DTYPES)
@pytest.mark.parametrize("target", DTYPES)
@examples(12)
@given(shapes, generators)
def test_cast(source, target, shape, rng):
    x = random_view(rng, shape, source, special=0.3)
    expected = wide(x)
    if target == "int32":
        expected = np.clip(np.where(np.isnan(expected), 0, expected), -(2**31), 2**31 - 1)
    for backend in backends_for(expected.size):
        result = backend.cast(x, target)
        assert_equal(result, expected.astype(target))
        assert not np.shares_memory(result, x.storage)


@examples(100)
@given(shapes, st.sampled_from(DTYPES), generators)
def test_paste_writes_the_target_and_nothing_else(shape, dtype, rng):
    x, target = random_view(rng, shape, dtype), random_view(rng, shape, dtype, broadcast=False)
    expected = target.storage.copy()
    expected[positions(target)] = values(x)
    for backend in backends_for(math.prod(shape)):
        storage = target.storage.copy()
        backend.paste(replace(target, storage=storage), x)
        assert_equal(storage, expected)


def random_axes(rng, shape):
    return tuple(axis for axis in range(len(shape)) if rng.random() < 0.5)


@examples(250)
@given(shapes, st.sampled_from(NUMBERS), generators)
def test_sum(shape, dtype, rng):
    x, axes = random_view(rng, shape, dtype, 0.1 * (dtype == "int32")), random_axes(rng, shape)
    terms = wide(x)
    for backend in backends_for(terms.size):
        assert_sum(backend.reduce("sum", x, axes), terms.sum(axes), abs(terms).sum(axes), dtype)


@examples(80)
@given(shapes, st.sampled_from(NUMBERS), generators)
def test_prod(shape, dtype, rng):
    x, axes = random_view(rng, shape, dtype), random_axes(rng, shape)
    # Odd integers never wrap round to zero, and floats near 1 stay in range.
    x.storage[:] = x.storage | 1 if dtype == "int32" else 1 + x.storage / 20000
    expected = wide(x).prod(axes)
    for backend in backends_for(math.prod(shape)):
        assert_sum(backend.reduce("prod", x, axes), expected, 100 * abs(expected * 1.0), dtype)


@pytest.mark.parametrize("op", ["max", "min", "argmax", "argmin"])
@examples(80)
@given(shapes.filter(lambda shape: shape and all(shape)), st.sampled_from(NUMBERS), generators)
def test_extremes(op, shape, dtype, rng):
    x = random_view(rng, shape, dtype, special=rng.choice([0, 0.001, 0.5]))
    if op.startswith("arg"):
        axes = (int(rng.integers(len(shape))),)
        expected = getattr(values(x), op)(axes[0]).astype("int32")
    else:
        axes = random_axes(rng, shape)
        expected = getattr(values(x), op)(axes)
    for backend in backends_for(math.prod(shape)):
        assert_equal(backend.reduce(op, x, axes), expected)


@examples(300)
@given(
    st.sampled_from([(), (), (), (1,), (3,), (2, 2), (0,)]),
    st.tuples(*[st.sampled_from([1, 1, 2, 5, 6, 10, 16, 17, 49, 81, 270, 0])] * 3)
    | st.sampled_from([(1, 300, 1100), (1100, 300, 1), (1, 5000, 1), (7, 1100, 10)]),
    st.sampled_from(NUMBERS),
    generators,
)
def test_matmul(batch, sizes, dtype, rng):
    m, k, n = sizes
    special = 0.1 * (dtype == "int32")
    a = random_view(rng, (*batch, m, k), dtype, special)
    b = random_view(rng, (*batch, k, n), dtype, special)
    expected, scale = wide(a) @ wide(b), (4 + k / 16) * (abs(wide(a)) @ abs(wide(b)))
    for backend in backends_for(expected.size * max(k, 1)):
        assert_sum(backend.matmul(a, b), expected, scale, dtype)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("depth", [3, 300])
def test_matmul_in_single_tiles_pairs_and_edges(dtype, depth):
    rng = np.random.default_rng(0)
    for columns in range(2, 67):
        # Sums of small whole numbers are exact in any order.
        a = rng.integers(-9, 10, (13, depth)).astype(dtype)
        b = rng.integers(-9, 10, (depth, columns)).astype(dtype)
        for backend in BUILDS.values():
            assert_equal(backend.matmul(view_of(a), view_of(b)), a @ b)


@pytest.mark.parametrize("dtype", NUMBERS)
@pytest.mark.parametrize("sizes", [(3, 5), (19, 4099), (259, 300), (1030, 70)])
def test_one_row_times_a_matrix_in_bands_groups_and_the_rest(dtype, sizes):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 10, shape).astype(dtype) for shape in ((1, sizes[0]), sizes))
    for backend in BUILDS.values():
        assert_equal(backend.matmul(view_of(a), view_of(b)), a @ b)
        assert_equal(backend.matmul(view_of(b.T.copy()), view_of(a.T.copy())), (a @ b).T)


def random_indices(rng, count, size):
    indices = random_view(rng, (count,), "int32")
    indices.storage[:] = rng.integers(size, size=len(indices.storage))
    return indices


@examples(80)
@given(st.sampled_from(CHANNEL_SHAPES), st.integers(1, 9), st.sampled_from(DTYPES), generators)
def test_gather(shape, size, dtype, rng):
    outer, count, inner = shape
    x, indices = random_view(rng, (outer, size, inner), dtype), random_indices(rng, count, size)
    for backend in backends_for(math.prod(shape)):
        assert_equal(backend.gather(x, indices), values(x)[:, values(indices)])


@examples(60)
@given(st.sampled_from(CHANNEL_SHAPES), st.integers(1, 5), st.sampled_from(NUMBERS), generators)
def test_scatter_add(shape, size, dtype, rng):
    updates = random_view(rng, shape, dtype, special=0.1 * (dtype == "int32"))
    indices = random_indices(rng, shape[1], size)
    one_hot = (np.arange(size)[:, None] == values(indices)).astype(int)
    expected, scale = one_hot @ wide(updates), one_hot @ abs(wide(updates))
    for backend in backends_for(math.prod(shape)):
        assert_sum(backend.scatter_add(updates, indices, size), expected, scale, dtype)


@examples(80)
@given(st.sampled_from(CHANNEL_SHAPES), st.sampled_from(FLOATS), generators)
def test_batch_norm_forward_and_backward(shape, dtype, rng):
    x, dy = (random_view(rng, shape, dtype) for _ in range(2))
    mean, gain, offset = (random_view(rng, shape[1:2], dtype) for _ in range(3))
    centred = wide(x) - wide(mean)[:, None]
    scaled, shift = centred * wide(gain)[:, None], wide(offset)[:, None]
    slopes = wide(dy)
    for backend in backends_for(math.prod(shape)):
        y = backend.batch_norm(x, mean, gain, offset)
        assert_sum(y, scaled + shift, abs(scaled) + abs(shift), dtype)
        dx, *sums = backend.batch_norm_backward(dy, x, mean, gain)
        assert_equal(dx, values(dy) * values(gain)[:, None])
        for result, terms in zip(sums, [slopes, slopes * centred], strict=True):
            assert_sum(result, terms.sum((0, 2)), abs(terms).sum((0, 2)), dtype)


@each_build
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(1024, 64, 1), (23_003, 3, 1), (101, 7, 100), (67, 1024, 1)])
def test_a_large_batch_norm_rounds_as_the_formula_does(build, shape, dtype):
    rng = np.random.default_rng(0)
    x = random_view(rng, shape, dtype)
    terms = [random_view(rng, shape[1:2], dtype) for _ in range(3)]
    mean, gain, offset = (values(term)[:, None] for term in terms)
    assert_equal(build.batch_norm(x, *terms), (values(x) - mean) * gain + offset)


@each_build
def test_any_rank(build):
    x = View(np.arange(6, dtype="int32"), (1,) * 200 + (2, 3), (5,) * 200 + (1, 2), 0)
    assert build.elementwise("neg", x).tolist() == [0, -2, -4, -1, -3, -5]
    assert build.reduce("sum", x, tuple(range(201))).tolist() == [1, 5, 9]
    transposed = replace(x, shape=(1,) * 200 + (3, 2), strides=(5,) * 200 + (2, 1))
    assert build.matmul(x, transposed).tolist() == [20, 26, 26, 35]
    x, transposed = (replace(v, storage=v.storage.astype("float32")) for v in (x, transposed))
    assert build.matmul(x, transposed).tolist() == [20, 26, 26, 35]


@each_build
@pytest.mark.parametrize("length", [2**29, 2**32, 2**70])
def test_impossible_sizes_raise_memory_error(build, length):
    def ones(*shape, dtype="float32"):
        return View(np.ones(1, dtype), shape, (0,) * len(shape), 0)

    x, vector = ones(length, 2, length), ones(2)
    index = ones(2, dtype="int32")
    for call in [
        lambda: build.elementwise("add", x, x),
        lambda: build.cast(x, "int32"),
        lambda: build.reduce("sum", x, (1,)),
        lambda: build.reduce("sum", ones(length, 0, length), (1,)),
        lambda: build.matmul(ones(length, 1), ones(1, length)),
        lambda: build.gather(x, index),
        lambda: build.scatter_add(ones(1, 2, length), index, length),
        lambda: build.batch_norm(x, vector, vector, vector),
        lambda: build.batch_norm_backward(x, x, vector, vector),
    ]:
        with pytest.raises(MemoryError):
            call()


@each_build
@pytest.mark.parametrize("op", ["floor_div", "mod"])
def test_a_zero_divisor_does_not_trap(build, op):
    assert build.elementwise(op, view_of(np.int32([5])), view_of(np.int32([0]))).tolist() == [0]


@each_build
def test_complex_numbers_and_strings_go_to_numpy(build):
    z, words = view_of(np.complex64([[1 + 2j]])), view_of(np.array([[["a"], ["b"]]], object))
    assert build.elementwise("mul", z, z).tolist() == build.matmul(z, z).tolist() == [-3 + 4j]
    assert build.reduce("sum", z, (0,)).tolist() == [1 + 2j]
    assert build.cast(z, "float32").tolist() == [1]
    assert build.cast(view_of(np.float32([2])), "complex64").tolist() == [2 + 0j]
    assert build.gather(words, view_of(np.int32([1, 0]))).tolist() == ["b", "a"]
    target = view_of(np.empty((1, 2, 1), object))
    build.paste(target, words)
    assert target.storage.tolist() == ["a", "b"]


def test_the_baseline_build_can_be_forced():
    assert BUILDS["baseline"].elementwise.__module__ == "minitf._kernels"
