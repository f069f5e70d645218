import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

_OP = "scaled_dot_product_attention"
_ALLOWED = np.array([[False, False, False], [True, False, True]])


def _attention(q, k, v, bias=0.0, allowed=True, scale=0.5**0.5):
    weights = np.exp(q @ np.swapaxes(k, -1, -2) * scale + bias) * allowed
    return weights / np.maximum(weights.sum(-1, keepdims=True), 1e-300) @ v


def _case(settings, expected, *inputs):
    return Case(
        _OP,
        lambda *xs: tf.scaled_dot_product_attention(*xs, **settings),
        lambda *xs: _attention(*xs, **expected),
        *inputs,
    )


_TWO, _THREE = normal(2, 2), normal(3, 2)

CASES = [
    _case({"scale": 0.3}, {"scale": 0.3}, normal(2, 1, 2), normal(1, 3, 2), normal(3, 1)),
    _case({"mask": _ALLOWED}, {"allowed": _ALLOWED}, _TWO, _THREE, normal(3, 1)),
    _case(
        {"causal": True}, {"allowed": [[1, 1, 0], [1, 1, 1]]}, _TWO, _THREE, normal(3, 1), normal(3)
    ),
    _case({"causal": True}, {"allowed": [[0, 0], [1, 0], [1, 1]]}, _THREE, _TWO, normal(2, 1)),
]
