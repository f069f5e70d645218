import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform


def _lstm(forget_bias, kernel, bias, data, c, h):
    i, j, f, o = np.hsplit(np.hstack([data, h]) @ kernel + bias, 4)
    c = c / (1 + np.exp(-f - forget_bias)) + np.tanh(j) / (1 + np.exp(-i))
    return c, np.tanh(c) / (1 + np.exp(-o))


def _two_cells(data, c0, c1, h0, h1):
    cells = [lambda x, c, h: (c * x, h + x), lambda x, c, h: (c - x, h * x)]
    new_c, new_h = tf.multi_rnn_cell(cells, data, [c0, c1], [h0, h1])
    return new_c + new_h


def _dropout(noise_shape, mask_shape):
    kept = np.random.default_rng(0).random(mask_shape) >= 0.4
    return Case(
        "dropout",
        lambda x: tf.dropout(x, 0.4, noise_shape, seed=0),
        lambda x: x * kept / 0.6,
        normal(2, 3),
    )


CASES = [
    Case(
        "basic_lstm_cell",
        tf.basic_lstm_cell,
        _lstm,
        *(normal(*shape) for shape in [(), (3, 8), (8,), (3, 1), (3, 2), (3, 2)]),
    ),
    Case(
        "multi_rnn_cell",
        _two_cells,
        lambda x, c0, c1, h0, h1: [c0 * x, c1 - (h0 + x), h0 + x, h1 * (h0 + x)],
        *[normal(1, 2)] * 5,
    ),
    _dropout(None, (2, 3)),
    _dropout([None, 1], (2, 1)),
    _dropout([3], (3,)),
    Case("dropout", lambda x: tf.dropout(x, 0), np.array, normal(3)),
    Case(
        "moving_average",
        lambda v, x: tf.moving_average(v, x, 0.9, zero_debias=False),
        lambda v, x: 0.9 * v + 0.1 * x,
        normal(2, 3),
        normal(2, 3),
    ),
    Case(
        "moving_average",
        tf.moving_average,
        lambda v, x, d, t: (d * v * (1 - d ** (t - 1)) + (1 - d) * x) / (1 - d**t),
        normal(2, 3),
        normal(2, 3),
        uniform(0.5, 0.9, 3),
        uniform(2, 4),
    ),
]
NO_DERIVATIVE = ["multinomial", "rand", "random_gamma", "random_uniform_int"]
