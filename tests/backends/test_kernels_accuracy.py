"""The error bounds that the compiled kernels promise."""

import math

import numpy as np
import pytest

from minitf.backends.interface import View
from tests.backends.kernel_helpers import SPECIAL_FLOATS, each_build, view_of

EXACT = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}
EXACT |= {"expm1": np.expm1, "log1p": np.log1p, "softplus": lambda x: np.logaddexp(0, x)}
EXACT |= {"sin": np.sin, "cos": np.cos, "tan": np.tan, "erf": np.vectorize(math.erf)}
DERIVED = ["asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]
EXACT |= {op: getattr(np, op) for op in DERIVED}


def assert_within(allowed_ulps, result, exact):
    with np.errstate(all="ignore"):
        rounded = exact.astype(result.dtype)
        ulps = np.abs(result - exact) / np.spacing(np.abs(rounded))
    finite, is_number = np.isfinite(rounded), ~np.isnan(rounded)
    assert ulps[finite].max() <= allowed_ulps
    np.testing.assert_array_equal(result[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(result[is_number]), np.signbit(rounded[is_number]))


@each_build
@pytest.mark.parametrize("op", EXACT)
def test_within_4_ulp_over_the_whole_range(build, op):
    x = np.arange(0, 2**32, 4099).astype(np.uint32).view(np.float32)  # a million bit patterns
    x = np.r_[x, np.float32([*SPECIAL_FLOATS, -1, 1, 88.72, 88.73, 89.41, 89.42])]
    x = np.r_[x, 1 + np.arange(-2000, 2000, dtype=np.float32) / 2**24]  # every float beside 1
    with np.errstate(all="ignore"):
        assert_within(4, build.elementwise(op, view_of(x)), EXACT[op](x.astype(np.float64)))


@each_build
@pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="needs a wider type to compare with")
@pytest.mark.parametrize("op", ["exp", "tanh", "sigmoid", "softplus"])
def test_float64_is_within_4_ulp_over_the_whole_range(build, op):
    rng, count = np.random.default_rng(0), 50_000
    any_bits = rng.integers(2**64, size=count, dtype=np.uint64).view(np.float64)
    x = np.r_[any_bits, rng.uniform(-750, 750, count), rng.normal(0, 2, count), SPECIAL_FLOATS]
    with np.errstate(all="ignore"):
        assert_within(4, build.elementwise(op, view_of(x)), EXACT[op](x.astype(np.longdouble)))


@each_build
@pytest.mark.parametrize("op", ["sin", "cos", "tan"])
def test_waves_keep_their_digits_beside_every_zero_and_peak(build, op):
    x = (np.arange(-400_000, 400_000) * np.pi / 2).astype(np.float32)
    assert_within(0.51, build.elementwise(op, view_of(x)), EXACT[op](x.astype(np.float64)))


def float32_pairs(count=100_000):
    """Every pairing of any bits, ordinary, whole and special numbers, and the hardest powers."""
    rng = np.random.default_rng(0)

    def kinds():
        yield rng.integers(2**32, size=count, dtype=np.uint32).view(np.float32)
        yield rng.normal(0, 2, count).astype(np.float32)
        yield rng.integers(-40, 40, count).astype(np.float32)
        yield rng.choice(np.float32([*SPECIAL_FLOATS, 2**24 - 1, 1 - 2**24, 2**24, 1e-45]), count)

    pairs = [(a, b) for a in kinds() for b in kinds()]
    bases = rng.uniform(0.5, 2, count)
    pairs.append(np.float32([bases, rng.uniform(-105, 90, count) / np.log(bases)]))
    return np.concatenate(pairs, axis=1)


@each_build
@pytest.mark.parametrize(("op", "exact", "ulps"), [("pow", np.power, 0.51), ("atan2", np.atan2, 4)])
def test_functions_of_two_numbers_over_the_whole_range(build, op, exact, ulps):
    a, b = float32_pairs()
    with np.errstate(all="ignore"):
        a, b = a * 1, b * 1  # makes every NaN a quiet one
        expected = exact(a.astype(np.float64), b.astype(np.float64))
    assert_within(ulps, build.elementwise(op, view_of(a), view_of(b)), expected)


@each_build
def test_mod_is_exact(build):
    a, b = float32_pairs()
    with np.errstate(all="ignore"):
        assert_within(0, build.elementwise("mod", view_of(a), view_of(b)), np.mod(a, b))


@each_build
@pytest.mark.parametrize(
    ("shape", "axis"), [((2**22,), 0), ((2**20, 3), 0), ((3, 2**20), 1), ((2, 2**18, 10), 1)]
)
def test_long_sums_do_not_drift(build, shape, axis):
    tenths = np.full(shape, 0.1, np.float32)
    total = build.reduce("sum", view_of(tenths), (axis,))
    np.testing.assert_allclose(total, 0.1 * shape[axis], rtol=2e-7)


@each_build
def test_many_updates_to_one_slot_do_not_drift(build):
    count = 3_000_000
    updates = View(np.float32([0.1]), (1, count, 1), (0, 0, 0), 0)
    indices = View(np.int32([1]), (count,), (0,), 0)
    np.testing.assert_allclose(build.scatter_add(updates, indices, 2), [0, count / 10], rtol=2e-7)


@each_build
def test_batch_norm_sums_do_not_drift(build):
    tenths, zeros = view_of(np.full((2**20, 3, 1), 0.1, np.float32)), view_of(np.zeros(3, "f4"))
    _, dy_sums, product_sums = build.batch_norm_backward(tenths, tenths, zeros, zeros)
    np.testing.assert_allclose(dy_sums, 2**20 / 10, rtol=2e-7)
    np.testing.assert_allclose(product_sums, 2**20 / 100, rtol=2e-7)


@each_build
@pytest.mark.parametrize("op", ["max", "min"])
def test_extremes_of_lines_of_any_signs(build, op):
    kinds = np.float32([*SPECIAL_FLOATS, -np.nan, -1e-40, -3e38])
    lines = np.array([[a] * 40 + [b] + [c] * 30 for a in kinds for b in kinds for c in kinds])
    np.testing.assert_array_equal(build.reduce(op, view_of(lines), (1,)), getattr(lines, op)(1))
