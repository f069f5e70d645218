"""The ops with NumPy's names, at their edges, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import special

import minitf as tf

RANDOM = np.random.default_rng(0)
ODD = RANDOM.choice(np.float32([0, -0.0, 1, 1, -2, np.inf, -np.inf, np.nan]), (2, 30, 3))
ARRAYS = [
    ODD, ODD > 0, RANDOM.integers(2**62, 2**62 + 4, (3, 4, 2)), np.zeros((2, 0, 3), "int32"),
    np.array([[["b", "a"], ["", "c"]]], object),
]  # fmt: skip


def assert_same(found, expected):
    assert found.shape == np.shape(expected)
    np.testing.assert_array_equal(found.numpy(), expected)


@pytest.mark.parametrize("x", ARRAYS, ids=lambda x: x.dtype.name)
def test_rearranging_any_dtype(x):
    x = x.astype(str) if x.dtype == object else x
    for axis in (0, 1, -1, None):
        assert_same(tf.argsort(x, axis), np.argsort(x, axis, kind="stable"))
        assert_same(tf.sort(x, axis), np.sort(x, axis))
        for shift in (0, 1, -7, (1, 2)):
            assert_same(tf.roll(x, shift, axis), np.roll(x, shift, axis))
    assert_same(tf.roll(x, 1, (0, 2, 2)), np.roll(x, 1, (0, 2, 2)))
    for k in (-99, -1, 0, 2, 99):
        for part in (x, x[0, :, 0]):
            assert_same(tf.tril(part, k), np.tril(part, k))
            assert_same(tf.triu(part, k), np.triu(part, k))


@pytest.mark.parametrize(
    ("shape", "picks", "axis"),
    [((2, 3, 4), (1, 5, 4), 1), ((1, 3, 1), (2, 2, 4), 1), ((3, 2), (4, 1), 0),
     ((2, 3), (4,), None), ((2, 3), (2, 0), 1), ((0, 3), (1, 2), -1)],
)  # fmt: skip
def test_take_along_axis_broadcasts(shape, picks, axis):
    x, indices = RANDOM.normal(size=shape), RANDOM.integers(-3, 3, picks)
    assert_same(tf.take_along_axis(x, indices, axis), np.take_along_axis(x, indices, axis))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "bool", "complex64"])
def test_spread_of_any_dtype(dtype):
    x = (RANDOM.normal(size=(3, 4, 2)) * 2).round().astype(dtype)
    x = x * (1 + 2j) + x[::-1] if dtype == "complex64" else x
    for op in ("std", "var"):
        for options in ({}, {"axis": (0, 2), "ddof": 1}, {"axis": -2, "keepdims": True}):
            found, expected = getattr(tf, op)(x, **options), getattr(np, op)(x, **options)
            np.testing.assert_allclose(found.numpy(), expected, rtol=1e-5, atol=1e-7)
            assert found.shape == expected.shape


def test_spread_about_a_large_mean(backend):
    x = np.float32(1e6 + RANDOM.normal(size=50) / 10)
    np.testing.assert_allclose(tf.var(x).item(), x.var(dtype=np.float64), rtol=1e-6)


def test_no_spread_has_a_gradient_of_zero():
    x = tf.fill([7], 1e6 / 3)
    assert x.std().item() == 0
    assert not tf.grad(tf.std)(x).numpy().any() and not tf.hessian(tf.std)(x).numpy().any()
    assert np.isnan([tf.std([1.0], ddof=1).item(), tf.var([]).item()]).all()


@pytest.mark.parametrize(("dtype", "rtol"), [("float32", 2e-7), ("float64", 1e-12)])
def test_lgamma_and_its_derivatives(dtype, rtol):
    x = np.array([1e-6, 0.3, 1, 1.001, 1.7, 2, 2.6, 9.5, 171, 1e6, -1e-3, -0.4, -3.3, -40.8], dtype)
    wide, f = x.astype("float64"), tf.lgamma
    np.testing.assert_allclose(f(x).numpy(), special.gammaln(wide), rtol=rtol)
    for order in range(4):
        f = tf.grad(lambda x, f=f: f(x).sum())
        # SciPy's polygamma is for positive numbers, and psi(x) = psi(x + 1) - 1 / x.
        terms = (wide[:, None] + np.arange(50)) ** -(order + 1.0)
        steps = (-1) ** order * special.factorial(order) * terms.sum(1)
        shifted = special.polygamma(order, wide + 50) - steps
        expected = np.where(wide < 0, shifted, special.polygamma(order, np.abs(wide)))
        np.testing.assert_allclose(f(x).numpy(), expected, rtol=rtol)


def test_lgamma_at_its_zeros_and_poles():
    z = 2.0**-40
    slopes = [-np.euler_gamma, 1 - np.euler_gamma]
    np.testing.assert_allclose(tf.lgamma(np.array([1 + z, 2 + z])).numpy() / z, slopes, rtol=1e-11)
    poles = np.array([0, -0.0, -1, -1e300, 1e308, np.inf, -np.inf])
    assert tf.lgamma(poles).tolist() == [np.inf] * 7
    assert np.isnan(tf.lgamma(np.nan).item()) and tf.lgamma([]).shape == (0,)


@pytest.mark.parametrize("decimals", [0, 2, -1, -3])
def test_round(decimals):
    floats = np.append(RANDOM.normal(size=20) * 999, [0.125, 25, np.inf, np.nan])
    for x in (floats, np.float32(floats), np.int32([15, 25, -15, -25, 26, 1500, -2501])):
        assert_same(round(tf.tensor(x), decimals), np.round(x, decimals))
    large = [2**62 + 1, -(2**62) - 501]
    assert tf.round(np.array(large), decimals).tolist() == [round(n, decimals) for n in large]
    assert tf.round(3e38, max(decimals, 0)).item() == np.float32(3e38)


X = tf.ones([2, 3])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.take_along_axis(X, [[3]], 1), IndexError, "at least -3 and below 3, but got 3"),
        (lambda: tf.take_along_axis(X, [0], 1), ValueError, "have rank 2"),
        (lambda: tf.take_along_axis(X, [[0]] * 3, 1), ValueError, "broadcast against shape"),
        (lambda: tf.take_along_axis(X, [[0.5]], 1), TypeError, "int32 or int64"),
        (lambda: tf.roll(X, (1, 2, 3), (0, 1)), ValueError, "one for each of axes"),
        (lambda: tf.sort(X, 2), ValueError, "'axis' passed to 'sort'"),
        (lambda: tf.tril(1.0), ValueError, "at least one axis"),
        (lambda: tf.round(X, 39), ValueError, "from -38 to 38"),
        (lambda: tf.round(X.to_int(), -10), ValueError, "a digit that int32 has"),
        (lambda: X[0].mT, ValueError, "at least two axes"),
        (lambda: X.transpose([1, 0], False, 2), TypeError, "not both"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
