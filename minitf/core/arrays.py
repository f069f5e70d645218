"""From Python and NumPy data to an array in one of minitf's dtypes. The result is always a copy."""

from __future__ import annotations

import numbers
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from minitf.backends.alignment import aligned_copy
from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.core.dtypes import DTYPE_NAMES, INTEGERS, WHOLE, limits, promote
from minitf.core.errors import bad_argument, describe
from minitf.support.allocation import AllocationError

_DTYPE_OF_KIND = {"b": "bool", "f": "float32", "c": "complex64"}
_NUMERIC = {name: dtype for name, dtype in NUMPY_DTYPES.items() if name != "string"}


def to_array(value: Any, name: str, op: str, dtype: str | None, numbers_as: str) -> Array:
    """`value` as `dtype`. With none, arrays keep their own and Python numbers get `numbers_as`.

    Python's floats stay floats when `numbers_as` holds no fractions, for the caller to refuse.
    """
    try:
        if type(value) is np.ndarray and dtype and value.dtype is _NUMERIC.get(dtype):
            return aligned_copy(value, _NUMERIC[dtype])  # there is nothing to check
        array = _gather(value, name, op)
        dtype = dtype or _infer_dtype(value, array, numbers_as)
        if array.size and (array.dtype.kind == "O") != (dtype == "string"):
            must = "hold text" if dtype == "string" else f"hold numbers, to be {dtype}"
            raise bad_argument(op, name, must, describe(value), TypeError)
        if array.dtype.kind == "c" and dtype != "complex64":
            array = array.real
        if dtype in INTEGERS:
            require_fit(array, dtype, name, op)
        with np.errstate(over="ignore"):
            return aligned_copy(array, NUMPY_DTYPES[dtype])
    except MemoryError:
        raise bad_argument(op, name, "fit in memory", describe(value), AllocationError) from None


def require_fit(array: Array, dtype: str, name: str, op: str) -> None:
    """Refuse a value that the integer `dtype` cannot hold, rather than let it wrap."""
    if array.size and not np.can_cast(array.dtype, dtype):
        least, greatest = limits(dtype)
        for extreme in (array.min().item(), array.max().item()):
            if not least - 1 < extreme < greatest + 1:
                raise bad_argument(op, name, f"fit in {dtype}", extreme)


def first_leaf(value: Any) -> Any:
    """The first thing in nested lists that is not itself a list."""
    for _ in range(100):  # a list can contain itself
        if not (isinstance(value, list | tuple) and value):
            break
        value = value[0]
    return value


def _gather(value: Any, name: str, op: str) -> Array:
    """`value` as an array of numbers, or as an object array of str."""
    if isinstance(value, np.ma.MaskedArray):
        raise bad_argument(op, name, "have no mask (see .filled())", describe(value), TypeError)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    try:
        # NumPy would try to bring str and bytes to one encoding.
        array = np.asarray(value, object if isinstance(first_leaf(value), str | bytes) else None)
    except ValueError:
        must = "have rows of equal length"
        raise bad_argument(op, name, must, f"the ragged {describe(value)}") from None
    if array.dtype.kind == "f" and _mixes_uint64(value):
        array = np.array(value, object)
    if array.dtype.kind in "biufc":
        return array
    items = np.array(value, object)  # asarray would have turned [1, "a"] into all text
    leaves = items.ravel().tolist()
    if array.dtype.kind in "USTO":
        if all(isinstance(leaf, str | bytes) for leaf in leaves):
            return np.array([*map(_as_text, leaves)], object).reshape(items.shape)
        if all(_fits_int64(leaf) for leaf in leaves):  # as in pandas' nullable columns
            return items.astype(np.int64)
        if all(isinstance(leaf, numbers.Real | np.bool_) for leaf in leaves):
            return np.array([*map(_as_float, leaves)]).reshape(items.shape)
    if any(isinstance(leaf, list | tuple) for leaf in leaves):
        raise bad_argument(op, name, "have rows of equal length", f"the ragged {describe(value)}")
    must = "be a Tensor, an array, or (lists of) all numbers or all text"
    raise bad_argument(op, name, must, describe(value), TypeError)


def _mixes_uint64(value: Any) -> bool:
    """Whether `value` lists integer arrays that NumPy would round, as it joins uint64 and int64."""
    leaf = first_leaf(value)
    if leaf is value or not isinstance(leaf, np.ndarray) or leaf.dtype.kind not in "iu":
        return False
    return {own.kind for own in _array_dtypes(value)} == {"i", "u"}


def _fits_int64(leaf: Any) -> bool:
    is_integer = isinstance(leaf, int | np.integer) and not isinstance(leaf, bool)
    return is_integer and -(2**63) <= leaf < 2**63


def _as_text(leaf: str | bytes) -> str:
    return leaf.decode("utf-8", "surrogateescape") if isinstance(leaf, bytes) else str(leaf)


def _as_float(leaf: Any) -> float:
    try:
        return float(leaf)
    except OverflowError:  # Python's integers have no limit
        return np.inf if leaf > 0 else -np.inf


def _infer_dtype(value: Any, array: Array, numbers_as: str) -> str:
    kind = array.dtype.kind
    if kind == "O":
        return "string"
    leaf = first_leaf(value)
    if isinstance(leaf, numbers.Number | np.generic | list | tuple | range):
        if kind in "bc":
            return _DTYPE_OF_KIND[kind]
        whole = kind in "iu" or array.size == 0
        return numbers_as if whole or numbers_as.startswith("float") else "float32"
    if leaf is value:
        return _dtype_for(array.dtype)
    return dtype_of_list(set(map(_dtype_for, set(_array_dtypes(value)))), kind, numbers_as)


def dtype_of_list(dtypes: Collection[str], kind: str, numbers_as: str) -> str:
    """For a list that holds arrays of `dtypes`, and perhaps numbers, which are of NumPy's `kind`.

    The arrays decide, unless the numbers would lose by it.
    """
    dtype = promote(*dtypes)
    if kind == "c":
        return "complex64"
    if kind == "f" and dtype in WHOLE:
        return promote(numbers_as, "float32")
    return numbers_as if dtype == "bool" and kind != "b" else dtype


def _array_dtypes(value: Any) -> Iterator[np.dtype[Any]]:
    """The dtype of each array in nested lists."""
    for item in value:
        if isinstance(item, np.ndarray):
            yield item.dtype
        elif isinstance(item, list | tuple):
            yield from _array_dtypes(item)
        elif not isinstance(item, numbers.Number | np.generic | range):
            yield np.asarray(item).dtype


def _dtype_for(own: np.dtype[Any]) -> str:
    """The dtype of the same name, or else the usual one for its kind, if that holds its values."""
    if own.kind in "iu":
        return "int32" if np.can_cast(own, np.int32) else "int64"
    if own.kind == "O":  # numbers of some other type, such as fractions
        return "float32"
    return DTYPE_NAMES.get(own.newbyteorder("=")) or _DTYPE_OF_KIND[own.kind]
