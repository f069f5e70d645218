"""LSTM cells and moving averages: what carries state from one step to the next."""

import numpy as np
import pytest

import minitf as tf


def lstm(batch=2, **changes):
    shapes = {"forget_bias": [], "lstm_kernel": [4, 12], "lstm_bias": [12], "data": [batch, 1]}
    shapes |= {"c": [batch, 3], "h": [batch, 3]} | changes
    return tf.basic_lstm_cell(**{name: tf.ones(shape) for name, shape in shapes.items()})


def test_an_empty_batch():
    assert [x.shape for x in lstm(batch=0)] == [(0, 3), (0, 3)]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("lstm_kernel", [12, 4]),
        ("lstm_bias", [3]),
        ("data", [2]),
        ("h", [1, 3]),
        ("c", [3, 2]),
        ("forget_bias", [1, 1, 1]),
    ],
)
def test_a_wrong_shape_is_named(name, shape):
    with pytest.raises(ValueError, match=f"basic_lstm_cell: Argument '{name}'"):
        lstm(**{name: shape})


def test_a_stack_hands_back_new_tensors():
    x = tf.ones([1, 1])
    tf.dispose(tf.multi_rnn_cell([lambda data, c, h: (c, h)], x, [x], [x]))
    assert not x.is_disposed


@pytest.mark.parametrize(
    ("cells", "c", "name"),
    [
        ([lambda *xs: xs[:2]], [1, 1], "c"),
        ([lambda *xs: xs], [1], "lstm_cells"),
        ([1], [1], "lstm_cells"),
    ],
)
def test_bad_stacks(cells, c, name):
    with pytest.raises((TypeError, ValueError), match=f"multi_rnn_cell: Argument '{name}'"):
        tf.multi_rnn_cell(cells, 1, c, [1])


def test_a_debiased_moving_average_is_a_weighted_mean():
    values, average = [3, -1, 4, 1, 5], np.array(0.0)
    for step, value in enumerate(values, 1):
        average = tf.moving_average(average, value, 0.9, step)
    expected = np.average(values, weights=0.9 ** np.arange(5)[::-1])
    assert average.item() == pytest.approx(expected, rel=1e-14)


def test_a_decay_near_one_loses_no_digits():
    average = tf.moving_average(0, 1, 0.9999, zero_debias=False)
    assert (average.dtype, average.item()) == ("float32", pytest.approx(1e-4, rel=1e-6))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (([1], 0.5), "step"),
        (([1], 0.5, 0), "step"),
        (([1, 2], 0.5, 1), "x"),
        (([1], [0, 0], 1), "decay"),
    ],
)
def test_bad_moving_averages(arguments, name):
    with pytest.raises(ValueError, match=f"moving_average: Argument '{name}'"):
        tf.moving_average([0], *arguments)
