"""The window kernels of every backend and build, against float64 sums over a table of pixels."""

import math

import numpy as np
import pytest

from minitf.backends import numpy_backend
from minitf.backends.interface import View
from tests.backends.kernel_helpers import (
    BUILDS,
    FLOATS,
    assert_equal,
    assert_sum,
    backends_for,
    random_view,
    values,
    view_of,
    wide,
)
from tests.backends.window_helpers import (
    LARGE_CASES,
    Case,
    random_case,
    random_operands,
    window_over,
)

CASES = [
    *LARGE_CASES,
    Case(1, window_over((300,), 299), 1030, 1),  # more channels than a block, and many taps
    Case(1, window_over((5, 4), 1, pad=1), 3, 2),  # 1x1, but not a plain product
    Case(2, window_over((0, 4), 2, pad=1), 3, 2),  # nothing but padding
    Case(2, window_over((2, 4), 3), 3, 2),  # no outputs
    *(Case(batch, window_over((4,), 2), c, m) for batch, c, m in 2 - 2 * np.eye(3, dtype=object)),
    *(random_case(np.random.default_rng(seed)) for seed in range(120)),
]
each_case = pytest.mark.parametrize("number", range(len(CASES)))
each_method = pytest.mark.parametrize("depthwise", [False, True], ids=["plain", "depthwise"])
each_quick_backend = pytest.mark.parametrize(
    "backend", [*BUILDS.values(), numpy_backend], ids=[*BUILDS, "numpy"]
)


def pixel_table(window):
    """[outputs, taps]: the row-major position that each tap reads, or -1 for padding."""
    rank = len(window.size)
    outputs = np.indices(window.output).reshape(rank, -1, 1)
    taps = np.indices(window.size).reshape(rank, 1, -1)
    table, inside = 0, True
    for o, t, length, _, stride, dilation, before, _ in zip(outputs, taps, *window):
        i = o * stride - before + t * dilation
        table, inside = table * length + i, inside & (i >= 0) & (i < length)
    return np.where(inside, table, -1)


def as_pixels(x):
    return x.reshape(x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1])


def with_padding(x, padding):
    """[batch, pixels + 1, c], where position -1 finds the padding."""
    return np.pad(as_pixels(x), [(0, 0), (0, 1), (0, 0)], constant_values=padding)


def expected_convolutions(x, filters, dy, case, depthwise):
    table = pixel_table(case.window)
    x = with_padding(x, 0)
    filters = filters.reshape(table.shape[1], case.c, case.m)
    dy = dy.reshape(case.batch, len(table), *([case.c, case.m] if depthwise else [case.m]))
    y = "bocm" if depthwise else "bom"
    dx = np.zeros_like(x)
    np.add.at(dx, (slice(None), table), np.einsum(f"{y},tcm->botc", dy, filters))
    return (
        np.einsum(f"botc,tcm->{y}", x[:, table], filters),
        dx[:, :-1],
        np.einsum(f"botc,{y}->tcm", x[:, table], dy),
    )


def convolutions(backend, x, filters, dy, window, depthwise):
    return (
        backend.convolve(x, filters, window, depthwise),
        backend.convolve_to_input(dy, filters, window, depthwise),
        backend.convolve_to_filters(x, dy, window, depthwise),
    )


def backends_to_try(case):
    batch, window, c, m = case
    return backends_for(max(batch * c * m, 1) * math.prod(window.output + window.size) // 10)


@each_case
@each_method
def test_convolution_and_its_transposes(number, depthwise):
    case, rng = CASES[number], np.random.default_rng(number)
    for dtype in FLOATS:
        operands = random_operands(rng, case, depthwise, dtype)
        arrays = [wide(each) for each in operands]
        expected = expected_convolutions(*arrays, case, depthwise)
        scales = expected_convolutions(*map(np.abs, arrays), case, depthwise)
        for backend in backends_to_try(case):
            results = convolutions(backend, *operands, case.window, depthwise)
            for result, exact, scale in zip(results, expected, scales):
                # Broadcast operands repeat one term, whose rounding errors do not cancel.
                assert_sum(result, exact, 10 * scale, dtype)


@each_method
@each_quick_backend
def test_transposes_give_the_same_dot_product(backend, depthwise):
    """<y, dy> = <x, dx> = <filters, dfilters>. Small whole numbers make it exact."""
    rng = np.random.default_rng(0)
    for case in CASES:
        operands = random_operands(rng, case, depthwise, "float64")
        x, filters, dy = (View(v.storage.round(), v.shape, v.strides, v.offset) for v in operands)
        y, dx, dfilters = convolutions(backend, x, filters, dy, case.window, depthwise)
        assert y @ wide(dy).ravel() == dx @ wide(x).ravel() == dfilters @ wide(filters).ravel()


@each_case
def test_max_pooling(number):
    case, rng = CASES[number], np.random.default_rng(number)
    batch, window, c, _ = case
    table, size = pixel_table(window), math.prod(window.input)
    for dtype in FLOATS:
        x = random_view(rng, (batch, *window.input, c), dtype, special=rng.choice([0, 0.3, 1]))
        x.storage[rng.random(x.storage.size) < rng.choice([0, 0.7])] = -np.inf  # ties with padding
        contents = with_padding(values(x), -np.inf)[:, table]
        best = contents.max(2, keepdims=True)
        found = ((contents == best) | np.isnan(contents)) & (table >= 0)[:, :, None]
        first = table[np.arange(len(table))[:, None], found.argmax(2)]
        for backend in backends_to_try(case):
            assert_equal(backend.max_pool(x, window), best)
            positions = backend.max_pool_positions(x, window)
            assert_equal(positions, first.astype("int32"))
            pixels = view_of(values(x).reshape(batch, size, c))
            picked = backend.pick(pixels, view_of(positions.reshape(first.shape)))
            assert_equal(picked, np.where(first < 0, 0, best[:, :, 0]))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("batch", "size", "count", "c"),
    [
        (2, 5, 7, 3),
        (1, 1, 9, 1),
        (0, 2, 2, 2),
        (2, 0, 2, 2),
        (2, 2, 0, 2),
        (2, 2, 2, 0),
        (5, 90, 400, 11),
    ],
)
def test_pick_and_unpick(batch, size, count, c, dtype):
    rng = np.random.default_rng(count)
    for _ in range(4):
        x, dy = (random_view(rng, (batch, n, c), dtype) for n in (size, count))
        positions = random_view(rng, dy.shape, "int32")
        positions.storage[:] = rng.integers(-1, size, positions.storage.size)
        chosen = values(positions)[:, :, None] == np.arange(size)[:, None]  # [b, j, position, c]
        picked = np.einsum("bjpc,bpc->bjc", chosen, wide(x)).astype(dtype)
        totals, scale = (np.einsum("bjpc,bjc->bpc", chosen, d) for d in (wide(dy), abs(wide(dy))))
        for backend in backends_for(batch * count * c):
            assert_equal(backend.pick(x, positions), picked)
            assert_sum(backend.unpick(dy, positions, size), totals, scale, dtype)


def constant(value, *shape):
    return View(np.array([value], "float32"), shape, (0,) * len(shape), 0)


@each_method
@each_quick_backend
def test_filter_gradients_do_not_drift(backend, depthwise):
    window = window_over((256, 256), 2)
    x, dy = constant(0.1, 16, 256, 256, 1), constant(1, 16, 255, 255, 1)
    result = backend.convolve_to_filters(x, dy, window, depthwise)
    np.testing.assert_allclose(result, 0.1 * 16 * 255 * 255, rtol=5e-6)


@pytest.mark.parametrize("build", BUILDS.values(), ids=BUILDS)
def test_a_sum_over_a_whole_image_does_not_drift(build):
    x, ones = constant(0.1, 1, 500, 500, 3), constant(1, 500, 500, 3, 1)
    result = build.convolve(x, ones, window_over((500, 500), 500), True)
    np.testing.assert_allclose(result, 0.1 * 500 * 500, rtol=5e-6)


@each_method
def test_nan_reaches_only_the_windows_that_hold_it(depthwise):
    window = window_over((7,), 3, stride=2, pad=1)
    x = view_of(np.array([0, 0, 0, np.nan, 0, 0, 0]).reshape(1, 7, 1))
    dy = view_of(np.array([0, np.nan, 0, 0]).reshape(1, 4, 1))
    filters = view_of(np.zeros((3, 1, 1)))
    for backend in backends_for(0):
        y, dx, _ = convolutions(backend, x, filters, dy, window, depthwise)
        assert np.flatnonzero(np.isnan(y)).tolist() == [1, 2]
        assert np.flatnonzero(np.isnan(dx)).tolist() == [1, 2, 3]
