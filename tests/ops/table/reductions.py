import numpy as np

import minitf as tf
from tests.ops.table import Case, normal

_REFERENCES = {
    "sum": np.sum,
    "mean": np.mean,
    "prod": np.prod,
    "max": np.max,
    "min": np.min,
    "moments": lambda x, **options: (x.mean(**options), x.var(**options)),
    "logsumexp": lambda x, **options: np.log(np.exp(x).sum(**options)),
}


def _case(op, axis, keep_dims, shape):
    return Case(
        op,
        lambda x: getattr(tf, op)(x, axis, keep_dims),
        lambda x: _REFERENCES[op](x, axis=axis, keepdims=keep_dims),
        normal(*shape),
    )


_OPTIONS = [(None, False, (3,)), (-1, False, (2, 3)), ((0, 2), True, (2, 2, 1)), ((), False, (2,))]
CASES = [_case(op, *options) for op in _REFERENCES for options in _OPTIONS]
NO_DERIVATIVE = ["all", "any", "argmax", "argmin"]
