"""Random ops, against their distributions and their seeds."""

import numpy as np
import pytest

import minitf as tf

COUNT = 40_000
SAMPLERS = [tf.random_uniform, tf.random_normal, tf.random_standard_normal, tf.truncated_normal]


@pytest.mark.parametrize(
    ("sampler", "arguments", "mean", "deviation", "low", "high"),
    [
        (tf.random_uniform, (-2, 4), 1, 6 / 12**0.5, -2, 4),
        (tf.random_uniform, (-2, 4, "int32"), 0.5, (35 / 12) ** 0.5, -2, 3),
        (tf.random_normal, (3, 2), 3, 2, -np.inf, np.inf),
        (tf.random_standard_normal, (), 0, 1, -np.inf, np.inf),
        (tf.truncated_normal, (3, 2), 3, 2 * 0.8796, -1, 7),
    ],
)
def test_statistics(sampler, arguments, mean, deviation, low, high):
    values = sampler([COUNT], *arguments, seed=1).numpy()
    five_standard_errors = 5 * deviation / COUNT**0.5
    assert values.mean() == pytest.approx(mean, abs=five_standard_errors)
    assert values.std() == pytest.approx(deviation, abs=five_standard_errors)
    assert low <= values.min() and values.max() <= high


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_seed_fixes_one_draw(sampler):
    seeds = [0, 1, -1, 0.5, "a"]
    first, again = ([tuple(sampler([4], seed=s).array()) for s in seeds] for _ in range(2))
    assert first == again
    assert len(set(first)) == len(seeds)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_set_seed_fixes_the_sequence(sampler):
    runs = []
    for seed in (5, 5, None):
        tf.set_seed(seed)
        runs.append([sampler([4]).array(), sampler([4]).array()])
    assert runs[0] == runs[1] != runs[2]
    assert runs[0][0] != runs[0][1]


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_shape_and_dtype(sampler, shape):
    for dtype in ("int32", "float32", "float64"):
        x = sampler(shape, dtype=dtype, seed=0)
        assert (x.shape, x.dtype) == (shape, dtype)


def test_rounding_never_reaches_maxval():
    assert tf.random_uniform([1000], 2**24 - 2, 2**24, seed=0).max().item() < 2**24


def test_int32_normals_saturate_as_a_cast_does():
    for sampler in (tf.random_normal, tf.truncated_normal):
        assert sampler([1], 1e12, 1, "int32").item() == 2**31 - 1
        assert sampler([1], -1e12, 1, "int32").item() == -(2**31)
