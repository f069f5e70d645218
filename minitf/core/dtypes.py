"""The seven dtypes, which are strings, and how they combine."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from minitf.backends.dtype_names import (
    DTYPES,
    bool_,
    complex64,
    float32,
    float64,
    int32,
    int64,
    name_of,
)
from minitf.backends.interface import NUMPY_DTYPES
from minitf.core.errors import bad_argument, describe

# Each gives way to the next.
PROMOTION = (bool_, int32, int64, float32, float64, complex64)
INTEGERS = (int32, int64)
WHOLE = (bool_, *INTEGERS)  # the dtypes that hold no fractions
FLOATS = (float32, float64)
DTYPE_NAMES = {numpy_dtype: name for name, numpy_dtype in NUMPY_DTYPES.items()}


class _Defaults(threading.local):
    float_dtype: str = float32


defaults = _Defaults()


def promote(*dtypes: str) -> str:
    """The dtype in which numbers of these dtypes are combined."""
    return max(dtypes, key=PROMOTION.index)


def gradient_dtype(dtype: str) -> str:
    """A derivative is a fraction even where the values are whole."""
    return dtype if dtype in FLOATS or dtype not in WHOLE else float32


def limits(dtype: str) -> tuple[int, int]:
    """The least and the greatest value of an integer dtype."""
    return (-(2**31), 2**31 - 1) if dtype == "int32" else (-(2**63), 2**63 - 1)


def as_dtype(dtype: Any, op: str, name: str = "dtype") -> str:
    """A dtype that was given by name, or as a type such as `np.float32`."""
    text = str(dtype) if isinstance(dtype, str) else name_of(dtype)
    if not isinstance(text, str) or text not in DTYPES:
        raise bad_argument(op, name, f"be one of {', '.join(DTYPES)}", describe(text))
    return DTYPES[text]


@contextlib.contextmanager
def default_dtype(dtype: str) -> Iterator[None]:
    """Within the block, and in this thread, Python numbers become `dtype` and not float32.

    >>> with tf.default_dtype("float64"):
    ...     tf.tensor([0.1, 0.2])
    Tensor([0.1, 0.2], dtype=float64)
    """
    chosen = as_dtype(dtype, "default_dtype")
    if chosen not in FLOATS:
        raise bad_argument("default_dtype", "dtype", "be float32 or float64", chosen)
    before, defaults.float_dtype = defaults.float_dtype, chosen
    try:
        yield
    finally:
        defaults.float_dtype = before
