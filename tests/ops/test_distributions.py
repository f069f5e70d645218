"""Random ops and dropout, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

import minitf as tf

COUNT = 20_000
UNLIKELY = 1e-3


def assert_frequencies(values, probabilities):
    counts = np.bincount(np.ravel(values), minlength=len(probabilities))
    assert stats.chisquare(counts, np.multiply(probabilities, counts.sum())).pvalue > UNLIKELY


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("sampler", "arguments", "distribution"),
    [
        (tf.random_gamma, (3, 2), stats.gamma(3, scale=2)),
        (tf.random_gamma, (0.3,), stats.gamma(0.3)),
        (tf.random_uniform, (-2, 4), stats.uniform(-2, 6)),
        (tf.random_normal, (3, 2), stats.norm(3, 2)),
        (tf.truncated_normal, (3, 2), stats.truncnorm(-2, 2, 3, 2)),
    ],
)
def test_continuous_distributions(sampler, arguments, distribution, dtype):
    x = sampler([COUNT], *arguments, dtype=dtype, seed=0)
    assert x.dtype == dtype
    assert stats.kstest(x.numpy(), distribution.cdf).pvalue > UNLIKELY


def test_int32_gamma_rounds_and_saturates():
    exact, whole = (tf.random_gamma([99], 3, 2, d, 0).numpy() for d in ("float64", "int32"))
    np.testing.assert_array_equal(whole, exact.round())
    assert tf.random_gamma([], 3, 1e30, "int32", 0).item() == 2**31 - 1


def test_uniform_integers_are_exact_up_to_the_ends_of_int32():
    for low in (-2, -(2**31), 2**31 - 5):
        values = tf.random_uniform_int([COUNT], low, low + 5, seed=0).numpy()
        assert_frequencies(values.astype(np.int64) - low, [0.2] * 5)


def test_uniform_is_finite_over_the_whole_of_float32():
    largest = float(np.finfo("float32").max)
    assert tf.random_uniform([999], -largest, largest, seed=0).is_finite().all()
    assert tf.random_uniform([999], 0, 1e40, "float64", 0).is_finite().all()


@pytest.mark.parametrize("normalized", [False, True])
def test_multinomial_rows_follow_their_own_distributions_independently(normalized):
    p = np.array([[0.1, 0.2, 0.7], [0.5, 0.3, 0.2]])
    given = tf.tensor((p * 3 if normalized else np.log(p) + 1e4).T).transpose()
    first, second = tf.multinomial(given, COUNT, 0, normalized).numpy()
    assert_frequencies(first * 3 + second, np.outer(*p).ravel())


def test_multinomial_never_picks_an_impossible_class():
    for given, normalized in [
        ([0, 1, 0, 1, 0], True),
        ([-np.inf, 0, -np.inf, 0, -np.inf], False),
        ([0, np.inf, 99, np.inf, -np.inf], False),
    ]:
        assert set(tf.multinomial(given, 999, 0, normalized).array()) == {1, 3}


@pytest.mark.parametrize(("shape", "count"), [((1,), 2), ((3,), 0), ((0, 3), 2), ((2, 3), 0)])
def test_multinomial_shapes(shape, count):
    x = tf.multinomial(tf.zeros(shape), count)
    assert (x.shape, x.dtype) == ((*shape[:-1], count), "int32")


def test_rand_casts_what_the_function_returns():
    for dtype, expected in [
        ("float64", [0.1, -2.7, 0]),
        ("int32", [0, -2, 0]),
        ("bool", [1, 1, 0]),
    ]:
        x = tf.rand([3], iter([0.1, -2.7, 0]).__next__, dtype)
        assert (x.dtype, x.array()) == (dtype, expected)


@pytest.mark.parametrize(
    "sample",
    [
        lambda: tf.random_gamma([9], 2),
        lambda: tf.random_uniform_int([9], 0, 99),
        lambda: tf.multinomial(tf.zeros([99]), 9),
        lambda: tf.dropout(tf.ones([99]), 0.5),
        lambda: tf.rand([9], lambda: tf.random_normal([])),
    ],
)
def test_set_seed_repeats_the_sequence(sample):
    runs = []
    for seed in (5, 5, None):
        tf.set_seed(seed)
        runs.append([sample().array(), sample().array()])
    assert runs[0] == runs[1] != runs[2]
    assert runs[0][0] != runs[0][1]


@pytest.mark.parametrize("rate", [0.1, 0.75])
def test_dropout_drops_independently_at_its_rate_and_keeps_the_mean(rate):
    y = tf.dropout(tf.ones([2, COUNT], "int32"), rate, seed=0).numpy()
    np.testing.assert_allclose(np.unique(y), [0, 1 / (1 - rate)], rtol=1e-6)
    p = [rate, 1 - rate]
    assert_frequencies((y[0] > 0) * 2 + (y[1] > 0), np.outer(p, p).ravel())


def test_dropout_shares_its_mask_along_axes_of_size_one_and_with_its_gradient():
    y, slope = tf.value_and_grad(lambda x: tf.dropout(x, 0.5, [1, None]))(
        tf.ones([3, 99]), tf.ones([3, 99])
    )
    assert y[0].array() == y[2].array() and set(y[0].array()) == {0, 2}
    assert slope.array() == y.array()


def test_dropout_of_odd_tensors():
    assert tf.dropout(tf.zeros([0, 3]), 0.5).shape == (0, 3)
    assert tf.dropout(3, 0.5).item() in (0, 6)
    assert tf.dropout(tf.fill([99], np.nan), 0.5).is_nan().all()


@pytest.mark.parametrize(
    ("op", "arguments", "name"),
    [
        (tf.random_uniform, ([2], 0, 1e40), "maxval"),
        (tf.random_uniform, ([2], -1e40, 0), "minval"),
        (tf.random_uniform_int, ([2], 3, 3), "maxval"),
        (tf.random_uniform_int, ([2], 0, 2**31 + 1), "maxval"),
        (tf.random_gamma, ([2], 0), "alpha"),
        (tf.random_gamma, ([2], 1, -1), "beta"),
        (tf.random_gamma, ([2], 1, 1, "bool"), "dtype"),
        (tf.rand, ([2], 0.5), "rand_function"),
        (tf.rand, ([2], str), "rand_function"),
        (tf.multinomial, ([0, np.nan], 1), "logits"),
        (tf.multinomial, ([[0, 0], [-np.inf, -np.inf]], 1), "logits"),
        (tf.multinomial, ([2, -1], 1, None, True), "logits"),
        (tf.multinomial, ([0, 0], 1, None, True), "logits"),
        (tf.multinomial, ([], 1), "logits"),
        (tf.multinomial, ([[[0, 0]]], 1), "logits"),
        (tf.multinomial, ([0, 0], -1), "num_samples"),
        (tf.dropout, ([1], 1), "rate"),
        (tf.dropout, ([1], -0.1), "rate"),
        (tf.dropout, ([1, 2], 0.5, [3]), "noise_shape"),
        (tf.dropout, ([1, 2], 0.5, [2, 2]), "noise_shape"),
    ],
)
def test_bad_input(op, arguments, name):
    with pytest.raises((TypeError, ValueError), match=f"Argument '{name}") as caught:
        op(*arguments)
    assert op.__name__ in str(caught.value)
