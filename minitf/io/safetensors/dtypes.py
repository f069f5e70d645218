"""The format's dtypes, and the one of ours that holds every value of each."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from minitf.backends.interface import Array
from minitf.io.files.widening import from_bfloat16


class StoredType(NamedTuple):
    stored: str  # for NumPy. A float that it lacks is read as an integer's bits, for `decode`
    dtype: str
    decode: Callable[[Array], Array] = np.asarray


def _from_e5m2(bits: Array) -> Array:
    """The upper half of a float16."""
    return (bits.astype(np.uint16) << 8).view(np.float16)


def _from_e4m3(bits: Array) -> Array:
    """Moved into a float16, its exponent is biased by 15 in place of 7. It has no infinity."""
    sign, rest = bits.astype(np.uint16) & 0x80, bits.astype(np.uint16) & 0x7F
    return np.where(rest == 0x7F, np.nan, (sign << 8 | rest << 7).view(np.float16) * 2**8)


def _from_uint64(values: Array) -> Array:
    if values.max() >= 2**63:
        raise ValueError(f"{values.max()} does not fit in int64")
    return values


STORED_TYPES = {
    "BOOL": StoredType("u1", "bool"),
    "I8": StoredType("i1", "int32"),
    "U8": StoredType("u1", "int32"),
    "I16": StoredType("<i2", "int32"),
    "U16": StoredType("<u2", "int32"),
    "I32": StoredType("<i4", "int32"),
    "U32": StoredType("<u4", "int64"),
    "I64": StoredType("<i8", "int64"),
    "U64": StoredType("<u8", "int64", _from_uint64),
    "F8_E4M3": StoredType("u1", "float32", _from_e4m3),
    "F8_E5M2": StoredType("u1", "float32", _from_e5m2),
    "BF16": StoredType("<u2", "float32", from_bfloat16),
    "F16": StoredType("<f2", "float32"),
    "F32": StoredType("<f4", "float32"),
    "F64": StoredType("<f8", "float64"),
    "C64": StoredType("<c8", "complex64"),
}
CODES = {
    "bool": "BOOL", "int32": "I32", "int64": "I64", "float32": "F32", "float64": "F64",
    "complex64": "C64",
}  # fmt: skip


def item_bytes(code: str) -> int:
    return np.dtype(STORED_TYPES[code].stored).itemsize
