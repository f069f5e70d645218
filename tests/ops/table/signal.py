import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

CASES = [
    Case(
        "signal.frame",
        lambda x: tf.signal.frame(x, 3, 2),
        lambda x: np.stack([x[:, 0:3], x[:, 2:5]], 1),
        normal(2, 6),
    ),
    Case(
        "signal.frame",
        lambda x, end: tf.signal.frame(x, 3, 2, True, end),
        lambda x, end: np.array([x[:3], [x[2], x[3], end]]),
        normal(4),
        normal(),
    ),
    Case(
        "signal.frame",
        lambda x: tf.signal.frame(x, 2, 3, True, 0.1),
        lambda x: np.array([x[:2], [x[3], 0.1]]),
        normal(4),
    ),
]
NO_DERIVATIVE = [
    "cosine_window", "enclosing_power_of_two", "signal.hamming_window", "signal.hann_window",
]  # fmt: skip
