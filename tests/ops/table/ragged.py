import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

CASES = [
    Case(
        "ragged_gather",
        lambda x: tf.ragged_gather([[0, 1, 3], [0, 1, 1, 3]], x, [[1, 0, 1]], 3)[1],
        lambda x: x[[1, 2, 0, 1, 2]],
        normal(3, 2),
    ),
    Case(
        "ragged_range",
        lambda start, delta: tf.ragged_range(start, [2.9, 1.9], delta)[1],
        lambda start, delta: start[[0, 0, 0, 1, 1]] + delta * np.array([0, 1, 2, 0, 1]),
        uniform(0.1, 0.3, 2),
        uniform(1.0, 1.1),
    ),
    Case(
        "ragged_tensor_to_tensor",
        lambda x, d: tf.ragged_tensor_to_tensor([3, -1, 2], x, d, [[0, 1, 3]], ["ROW_SPLITS"]),
        lambda x, d: np.array([[x[0], d], [x[1], x[2]], [d, d]]),
        normal(3, 2),
        normal(2),
    ),
    Case(
        "ragged_tensor_to_tensor",
        lambda x: tf.ragged_tensor_to_tensor(
            [-1, 2], x, 0.1, [3, [0, 0, 0, 1]], ["FIRST_DIM_SIZE", "VALUE_ROWIDS"]
        ),
        lambda x: np.array([x[:2], [x[3], 0.1], [0.1, 0.1]]),
        normal(4),
    ),
]
