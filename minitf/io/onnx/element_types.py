"""ONNX has more types than we have dtypes, so each runs in a dtype that can hold it.

The reader works out every value's type, so that an op can wrap or saturate as that type does.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from minitf.core.dtypes import FLOATS, INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.graph.short_types import INT32_SPAN, wrap_around


class ElementType(NamedTuple):
    name: str
    number: int  # in a file
    dtype: str  # that it runs in
    bits: int
    span: range | None = None  # the values of an integer type that is narrower than its dtype


def _short(name: str, number: int, bits: int) -> ElementType:
    start = 0 if name[0] == "u" else -(2 ** (bits - 1))
    dtype = "int32" if bits < 32 else "int64"
    return ElementType(name, number, dtype, bits, range(start, start + 2**bits))


TYPES = {
    each.name: each
    for each in [
        ElementType("float32", 1, "float32", 32),
        ElementType("float64", 11, "float64", 64),
        ElementType("float16", 10, "float32", 16),
        ElementType("bfloat16", 16, "float32", 16),
        ElementType("int32", 6, "int32", 32),
        ElementType("int64", 7, "int64", 64),
        ElementType("uint64", 13, "int64", 64),  # as far as 2**63
        ElementType("bool", 9, "bool", 8),
        ElementType("string", 8, "string", 0),
        _short("uint4", 21, 4),
        _short("int4", 22, 4),
        _short("uint8", 2, 8),
        _short("int8", 3, 8),
        _short("uint16", 4, 16),
        _short("int16", 5, 16),
        _short("uint32", 12, 32),
    ]
}
_BY_NUMBER = {each.number: each for each in TYPES.values()}
_LACKING = {
    14: "complex64", 15: "complex128", 17: "float8", 18: "float8", 19: "float8", 20: "float8",
    23: "float4", 24: "float8", 25: "uint2", 26: "int2", 27: "float6", 28: "float6",
}  # fmt: skip


def numbered(number: Any) -> ElementType:
    if number not in _BY_NUMBER:
        raise ValueError(f"the type {_LACKING.get(number, f'number {number}')} is not supported")
    return _BY_NUMBER[number]


def wrapped(x: Tensor, type: ElementType | None) -> Tensor:
    """Integers, brought back into their type as an overflow would bring them."""
    if type and type.name == "uint64" and (x < 0).any():
        raise ValueError("a uint64 of 2**63 or more is not supported")
    return wrap_around(x, type.span) if type and type.span else x


def conform(value: Any, type: ElementType | None) -> Any:
    """A result in its type's dtype. A float64 stays as it is, for checking gradients."""
    if not type or not isinstance(value, Tensor) or value.dtype == type.dtype:
        return value
    if value.dtype == "float64" and type.dtype in FLOATS:
        return value
    if value.dtype == "int64" and type.dtype in INTEGERS:
        value = wrap_around(value, INT32_SPAN)
    return value.cast(type.dtype)
