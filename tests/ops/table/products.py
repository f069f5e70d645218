import numpy as np

import minitf as tf
from tests.ops.table import Case, normal


def _matmul(left, right, flip_a=False, flip_b=False):
    return Case(
        "matmul",
        lambda a, b: tf.matmul(a, b, flip_a, flip_b),
        lambda a, b: (a.mT if flip_a else a) @ (b.mT if flip_b else b),
        normal(*left),
        normal(*right),
    )


CASES = [
    _matmul((2, 3), (3, 2)),
    _matmul((3, 2), (3, 1), flip_a=True),
    _matmul((1, 3), (2, 3), flip_b=True),
    _matmul((2, 3), (2, 2), flip_a=True, flip_b=True),
    _matmul((2, 1, 2), (3, 2), flip_b=True),
    _matmul((2, 1, 1, 2), (2, 2, 1)),
    _matmul((2,), (2, 2, 1)),
    _matmul((2, 3), (2,), flip_a=True),
    Case("dot", tf.dot, np.dot, normal(3), normal(3)),
    Case("dot", tf.dot, np.dot, normal(2), normal(2, 3)),
    Case("dot", tf.dot, np.dot, normal(3, 2), normal(2)),
    Case("outer_product", tf.outer_product, np.outer, normal(2), normal(3)),
]
