import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

_STRICT_TOO = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "mod": np.mod,
    "maximum": np.maximum, "minimum": np.minimum, "squared_difference": lambda a, b: (a - b) ** 2,
}  # fmt: skip
_BINARY = _STRICT_TOO | {"atan2": np.arctan2, "div_no_nan": np.divide, "floor_div": np.floor_divide}
_BROADCASTS = [((2, 1), (3,)), ((), (3,)), ((1, 2), ())]

CASES = [
    *(
        Case(op, getattr(tf, op), reference, normal(*left), normal(*right))
        for op, reference in _BINARY.items()
        for left, right in _BROADCASTS
    ),
    *(
        Case(f"{op}_strict", getattr(tf, f"{op}_strict"), reference, normal(3), normal(3))
        for op, reference in _STRICT_TOO.items()
    ),
    *(Case("pow", tf.pow, np.power, uniform(0.5, 2, *a), normal(*b)) for a, b in _BROADCASTS),
    Case("pow", lambda x: tf.pow(x, 3), lambda x: x * x * x, normal(3)),
    Case("pow_strict", tf.pow_strict, np.power, uniform(0.5, 2, 3), normal(3)),
    Case("add_n", lambda a, b: tf.add_n([a, b, a]), lambda a, b: 2 * a + b, normal(2), normal(2)),
    Case("add_n", lambda a: tf.add_n([a]), lambda a: a, normal(2)),
    Case(
        "where",
        lambda a, b: tf.where([[True, False, True], [False, False, True]], a, b),
        lambda a, b: np.where([[True, False, True], [False, False, True]], a, b),
        normal(2, 1),
        normal(3),
    ),
    Case("real", tf.real, np.real, normal(3)),
    Case("imag", tf.imag, np.imag, normal(3)),
]

_COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
NO_DERIVATIVE = [
    *_COMPARISONS, *(f"{op}_strict" for op in _COMPARISONS), "logical_and", "logical_or",
    "logical_xor", "logical_not", "bitwise_and", "is_nan", "is_inf", "is_finite",
]  # fmt: skip
