import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

CASES = [
    Case("tensor", tf.tensor, np.array, normal(2, 3)),
    Case("tensor", lambda a, b: tf.tensor([a, b]), lambda *xs: np.array(xs), normal(3), normal(3)),
    Case("scalar", tf.scalar, np.array, normal()),
    *(
        Case(f"tensor{n}d", getattr(tf, f"tensor{n}d"), np.array, normal(*[1] * (n - 1), 2))
        for n in range(1, 7)
    ),
    Case("clone", tf.clone, np.array, normal(3)),
    Case("cast", lambda x: tf.cast(tf.cast(x, "float64"), x.dtype), np.array, normal(3)),
    Case("cast", lambda x: tf.cast(tf.cast(x, "int32"), x.dtype), np.trunc, normal(3)),
    Case("fill", lambda x: tf.fill([2, 3], x), lambda x: np.full((2, 3), x), normal()),
    Case("ones_like", tf.ones_like, np.ones_like, normal(3)),
    Case("zeros_like", tf.zeros_like, np.zeros_like, normal(3)),
]
NO_DERIVATIVE = [
    "buffer", "eye", "linspace", "one_hot", "ones", "range", "variable", "zeros", "random_normal",
    "random_standard_normal", "random_uniform", "set_seed", "truncated_normal",
]  # fmt: skip
