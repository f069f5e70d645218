import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

CASES = [
    Case(
        "sparse.sparse_fill_empty_rows",
        lambda x, d: tf.sparse.sparse_fill_empty_rows([[2, 1], [0, 3], [2, 0]], x, [4, 5], d)[1],
        lambda x, d: np.array([x[1], d, x[0], x[2], d]),
        normal(3),
        normal(),
    ),
    Case(
        "sparse.sparse_segment_sum",
        lambda x: tf.sparse.sparse_segment_sum(x, [2, 0, 2], [0, 0, 2]),
        lambda x: np.array([x[2] + x[0], 0 * x[0], x[2]]),
        normal(3, 2),
    ),
    Case(
        "sparse.sparse_segment_mean",
        lambda x: tf.sparse.sparse_segment_mean(x, [2, 0, 2, 1], [0, 0, 0, 2]),
        lambda x: np.array([(2 * x[2] + x[0]) / 3, 0 * x[0], x[1]]),
        normal(3, 2),
    ),
]
NO_DERIVATIVE = ["sparse.sparse_reshape"]
