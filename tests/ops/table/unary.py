import math

import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

_ANYWHERE = {
    "abs": np.abs, "asinh": np.arcsinh, "atan": np.arctan, "ceil": np.ceil, "cos": np.cos,
    "cosh": np.cosh, "erf": np.vectorize(math.erf), "exp": np.exp, "expm1": np.expm1,
    "floor": np.floor, "neg": np.negative, "reciprocal": np.reciprocal, "round": np.rint,
    "sign": np.sign, "sin": np.sin, "sinh": np.sinh, "square": np.square, "tanh": np.tanh,
}  # fmt: skip
_WITHIN_ONE = {"acos": np.arccos, "asin": np.arcsin, "atanh": np.arctanh, "tan": np.tan}
_ABOVE_ONE = {
    "acosh": np.arccosh, "log": np.log, "log1p": np.log1p, "rsqrt": lambda x: x**-0.5,
    "sqrt": np.sqrt,
}  # fmt: skip

CASES = [
    Case(op, getattr(tf, op), reference, x)
    for references, x in [
        (_ANYWHERE, normal(2, 3)),
        (_WITHIN_ONE, uniform(-0.9, 0.9, 2, 3)),
        (_ABOVE_ONE, uniform(1.2, 4, 2, 3)),
    ]
    for op, reference in references.items()
]
