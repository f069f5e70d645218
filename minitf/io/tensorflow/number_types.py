"""TensorFlow has more types than we have dtypes, so each runs in a dtype that can hold it.

A result is then rounded, or wrapped around, to the values that its own type has.
"""

from __future__ import annotations

from minitf.core.dtypes import FLOATS, INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.graph.short_types import INT32_SPAN, shortened, wrap_around
from minitf.io.tensorflow.attributes import to_dtype

COMPLEX = ("DT_COMPLEX64", "DT_COMPLEX128")
SHORT_FLOATS = {"DT_HALF": "float16", "DT_BFLOAT16": "bfloat16"}
SHORT_INTEGERS = {
    "DT_INT8": range(-(2**7), 2**7),
    "DT_UINT8": range(2**8),
    "DT_INT16": range(-(2**15), 2**15),
    "DT_UINT16": range(2**16),
    "DT_UINT32": range(2**32),
}
_WIDER = {("int32", "int64"), ("float32", "float64")}


def cast(x: Tensor, type: str) -> Tensor:
    """What TensorFlow's `Cast` gives."""
    dtype = to_dtype(type)
    if x.dtype == "int64" and dtype == "int32":
        x = wrap_around(x, INT32_SPAN)
    y = x if x.dtype == dtype else x.cast(dtype)
    if type in SHORT_INTEGERS:
        return wrap_around(y, SHORT_INTEGERS[type])
    return shortened(y, SHORT_FLOATS[type]) if type in SHORT_FLOATS else y


def widen(x: Tensor, dtype: str | None) -> Tensor:
    """The converter stores 64-bit weights in 32 bits, though the graph computes in 64."""
    return x.cast(dtype) if dtype and (x.dtype, dtype) in _WIDER else x


def conform(result: Tensor, type: str | None) -> Tensor:
    """A result in its declared type. One of another kind, such as a comparison's, is left alone."""
    for kind in (INTEGERS, FLOATS):
        if type and result.dtype in kind and to_dtype(type) in kind:
            return cast(result, type)
    return result
