"""The ops that take their names and their behaviour from NumPy."""

import math

import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform


def _as_in_numpy(op, shape, *args, **options):
    return Case(
        op,
        lambda x: getattr(tf, op)(x, *args, **options),
        lambda x: getattr(np, op)(x, *args, **options),
        normal(*shape),
    )


CASES = [
    _as_in_numpy("tril", (2, 3)),
    _as_in_numpy("triu", (2, 2, 3), 1),
    _as_in_numpy("sort", (2, 3, 2), 1),
    _as_in_numpy("take_along_axis", (2, 3), np.array([[2, -3, 2, 1]]), 1),
    _as_in_numpy("roll", (2, 3), (1, -1), (0, 1)),
    Case("swap_axes", lambda x: tf.swap_axes(x, 0, -1), lambda x: x.T, normal(2, 1, 3)),
    _as_in_numpy("var", (2, 3), 1, ddof=1),
    _as_in_numpy("std", (2, 3)),
    Case("lgamma", tf.lgamma, np.vectorize(math.lgamma), uniform(0.3, 5, 4)),
    Case("lgamma", tf.lgamma, np.vectorize(math.lgamma), uniform(-1.7, -1.3, 2)),
]
NO_DERIVATIVE = ["argsort"]
