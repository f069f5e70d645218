"""Fourier transforms, windows and frames, against the sums that define them."""

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import LAYOUTS, assert_matches, laid_out


def draw(shape, dtype, seed=0):
    re, im = np.random.default_rng(seed).normal(size=(2, *shape))
    return (re + 1j * im if dtype == "complex64" else re).astype(dtype)


def dft(n):
    return np.exp(-2j * np.pi * np.outer(np.arange(n), np.arange(n)) / n)


def short_time(x):
    frames = np.stack([x[..., 0:3], x[..., 2:5]], -2)
    return (frames * [0.08, 1, 0.08]) @ dft(4)[:3, :3]


LINEAR_MAPS = {
    "fft": (tf.fft, lambda x: x @ dft(5), "complex64"),
    "fft of reals": (tf.spectral.fft, lambda x: x @ dft(5), "float32"),
    "ifft": (tf.ifft, lambda x: x @ np.linalg.inv(dft(5)), "complex64"),
    "rfft": (tf.rfft, lambda x: x @ dft(5)[:, :3], "float32"),
    "rfft, cut": (lambda x: tf.rfft(x, 4), lambda x: x[..., :4] @ dft(4)[:, :3], "float32"),
    "rfft, padded": (lambda x: tf.rfft(x, 8), lambda x: x @ dft(8)[:5, :5], "float64"),
    "irfft": (tf.irfft, np.fft.irfft, "complex64"),
    "stft": (
        lambda x: tf.signal.stft(x, 3, 2, None, tf.signal.hamming_window),
        short_time,
        "float32",
    ),
}
every_map = pytest.mark.parametrize(
    ("f", "formula", "dtype"), LINEAR_MAPS.values(), ids=LINEAR_MAPS
)


@every_map
def test_value_on_any_storage(f, formula, dtype, backend):
    for shape in [(5,), (2, 1, 3, 5), (0, 5)]:
        x = draw(shape, dtype)
        expected = formula(x)
        result_dtype = "complex64" if np.iscomplexobj(expected) else "float32"
        for given in [*(laid_out(x, layout) for layout in LAYOUTS), tf.variable(x)]:
            assert_matches(f(given), expected, result_dtype, scale=5)


@every_map
def test_reverse_mode_is_the_transpose_of_forward_mode(f, formula, dtype):
    x, direction = draw((2, 5), dtype), draw((2, 5), dtype, seed=1)
    y, tangent = tf.jvp(f, [x], [direction])
    assert_matches(tangent, formula(direction), y.dtype, scale=5)
    dy = draw(y.shape, y.dtype, seed=2)
    dx = tf.grad(f)(x, dy)
    assert dx.dtype == dtype
    forward, backward = (dy * tangent.numpy()).sum().real, (dx.numpy() * direction).sum().real
    assert forward == pytest.approx(backward, rel=1e-4)  # with no conjugate on either side


@every_map
def test_power_to_second_order(f, formula, dtype):
    def power(re, im):
        y = f(tf.complex(re, im) if dtype == "complex64" else re + im)
        return tf.real(y).square() + tf.imag(y).square()

    # Central differences of a quadratic are exact at any step, and a long one hides rounding.
    assert tf.gradcheck(power, *draw((2, 5), "float64"), step=0.5, atol=1e-3)


def test_a_float64_signal_is_not_rounded_before_the_transform():
    assert tf.rfft(np.array([1 + 1e-10, 1])).numpy()[1] == pytest.approx(1e-10, rel=1e-5)
    x = np.array([0, 1 / 0.54, -1, 0, 0])  # sums to 0 once windowed
    assert abs(tf.signal.stft(x, 5, 1, None, tf.signal.hamming_window).numpy()[0, 0]) < 1e-14


def test_shortest_signals():
    assert tf.fft(tf.zeros([2, 0], "complex64")).shape == (2, 0)
    assert tf.irfft([3 + 1j]).array() == [3]
    assert tf.irfft(tf.rfft([1, 2])).array() == [1, 2]
    assert tf.signal.stft([1, 2, 3], 5, 1).shape == (0, 5)


def test_nan_and_overflow_are_results():
    assert np.isnan(tf.rfft([1, np.nan, np.inf]).numpy()).all()
    assert tf.real(tf.rfft([3e38, 3e38])).array() == [np.inf, 0]


@pytest.mark.parametrize("n", [0, 1, 2, 5, 6])
def test_odd_windows_are_symmetric_and_even_ones_periodic(n):
    assert_matches(tf.signal.hann_window(n), np.hanning(n | 1)[:n], "float32")
    with tf.default_dtype("float64"):
        assert_matches(tf.signal.hamming_window(n), np.hamming(n | 1)[:n], "float64")


def test_enclosing_power_of_two_is_exact():
    given = [0, 0.3, 1, 2.5, 8, 9, 2**29, 2**60 + 1]
    assert [*map(tf.enclosing_power_of_two, given)] == [0, 1, 1, 4, 8, 16, 2**29, 2**61]


def test_frames_keep_their_dtype(backend):
    x = np.int32([1, 2, 2**24 + 1])
    assert_matches(tf.signal.frame(x, 2, 2, True, 7), [[1, 2], [2**24 + 1, 7]], "int32")
    assert_matches(tf.signal.frame(x, 4, 1), np.zeros((0, 4)), "int32")
    assert_matches(tf.signal.frame(x, 1, 10**30), [[1]], "int32")
    assert tf.signal.frame([], 2, 1, True).shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tf.fft(1j), ValueError, "'input' passed to 'fft'"),
        (lambda: tf.ifft(["a"]), TypeError, "'input' passed to 'ifft'"),
        (lambda: tf.rfft([1j]), TypeError, "be real"),
        (lambda: tf.rfft([]), ValueError, "one sample"),
        (lambda: tf.rfft([1], 0), ValueError, "'fft_length'"),
        (lambda: tf.rfft([1], 10**30), ValueError, "rfft"),
        (lambda: tf.irfft([]), ValueError, "one term"),
        (lambda: tf.signal.frame([1], 1, 0), ValueError, "'frame_step'"),
        (lambda: tf.signal.frame(np.int32([1]), 2, 1, True, 0.5), TypeError, "'pad_value'"),
        (lambda: tf.signal.frame([1], 2, 1, True, [1, 2]), ValueError, "single value"),
        (lambda: tf.signal.stft([1], 0, 1), ValueError, "'frame_length' passed to 'stft'"),
        (lambda: tf.signal.stft([1, 2], 2, 1, 2, "hann"), TypeError, "'window_fn'"),
        (lambda: tf.signal.stft([1, 2], 2, 1, 2, lambda n: [1] * 3), ValueError, "'window_fn'"),
        (lambda: tf.signal.hann_window(-1), ValueError, "hann_window"),
        (lambda: tf.enclosing_power_of_two(np.nan), ValueError, "'value'"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()
