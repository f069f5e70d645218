"""A table's columns: finding them by name, and reading them as text or as numbers.

A data frame is known by its attributes, so that pandas is never imported.
"""

from __future__ import annotations

import collections
import numbers
import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from minitf.support.text import clipped

Array: TypeAlias = NDArray[Any]
_NUMBER = numbers.Number | np.bool_
_NUMERAL = re.compile(r"\s*[-+]?[\d.]+\s*")


def find_columns(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted name is. Letter case and outer spaces count only to settle a tie.

    >>> find_columns(["age", "height"], ["Name", " Height", "AGE"])
    [2, 1]
    """
    if list(wanted) == list(present):
        return list(range(len(wanted)))
    alike = collections.defaultdict(list)
    for position, name in enumerate(present):
        alike[_folded(name)].append(position)
    positions: dict[int, str] = {}
    for name in wanted:
        similar = alike[_folded(name)]
        found = [position for position in similar if present[position] == name] or similar
        if not found:
            shown = ", ".join(map(repr, present[:12])) + (", ..." if len(present) > 12 else "")
            raise ValueError(f"there is no column {name!r} among {shown}")
        if len(found) > 1:
            raise ValueError(f"{len(found)} columns are named {name!r}, so the name is ambiguous")
        if found[0] in positions:
            raise ValueError(f"one column answers to both {positions[found[0]]!r} and {name!r}")
        positions[found[0]] = name
    return list(positions)


def _folded(name: str) -> str:
    return name.strip().casefold()


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "shape")


def is_series(data: Any) -> bool:
    return hasattr(data, "isna") and not is_frame(data)


def columns_of(frame: Any) -> list[Any]:
    """Each column of a frame, even where two have one name."""
    if hasattr(frame, "iloc"):
        return [frame.iloc[:, i] for i in range(frame.shape[1])]
    return [frame[name] for name in frame.columns]


def label_of(column: Any, default: str) -> str:
    """How a message names a column."""
    name = getattr(column, "name", None) if is_series(column) else None
    return default if name is None else f"column {name!r}"


def is_categorical(column: Any) -> bool:
    return getattr(getattr(column, "dtype", None), "name", None) == "category"


def holds_text(column: Any) -> bool:
    """Whether its first value is text, or names a category as one of `pandas.cut`'s ranges does."""
    values, missing = _cells(column)
    first = next(iter(values[~missing]), None)
    is_label = is_categorical(column) and not isinstance(first, _NUMBER | None)
    return is_label or isinstance(first, str | bytes)


def as_texts(column: Any, label: str) -> Array:
    """An object array of text, in which a missing value is the empty string.

    >>> as_texts(["Oslo", None, float("nan")], "the city")
    array(['Oslo', '', ''], dtype=object)
    """
    values, missing = _cells(column, object)
    texts = np.where(missing, "", values)
    if set(map(type, texts.flat)) <= {str, bytes}:
        return texts
    if is_categorical(column) and holds_text(column):
        return np.array([*map(str, texts)], object)
    for place, value in enumerate(texts.flat):
        if not isinstance(value, str | bytes):
            advice = "Make it text with astype(str), or leave it out"
            if isinstance(value, _NUMBER):  # to spell it here would turn the code 007 into "7"
                advice = "Read it as text, with read_csv's dtype=str, so that 007 stays 007"
            raise TypeError(f"{label} must hold text, but {_cell(texts, place)}. {advice}")
    return texts


def as_numbers(column: Any, label: str, allow_nan: bool = False, whole: bool = False) -> Array:
    """An array of bools, integers or floats."""
    values, missing = _cells(column)
    if values.dtype.kind not in "biufc":
        values = _unboxed(np.asarray(column, object), missing, label)
    if values.dtype.kind != "f":
        return values
    if not allow_nan and (bad := np.flatnonzero(~np.isfinite(values))).size:
        fault = "is missing" if missing.flat[bad[0]] else "is infinite"
        raise ValueError(f"{label} {fault} in {_row(values, bad[0])}. Fill it in, or drop the row")
    if whole and (bad := np.flatnonzero(values != np.floor(values))).size:
        raise ValueError(f"{label} must hold whole numbers, but {_cell(values, bad[0])}")
    return values


def _cells(column: Any, dtype: Any = None) -> tuple[Array, Array]:
    """The values, and which of them are missing."""
    values = np.asarray(column, dtype)
    if values.dtype.kind in "US":  # NumPy would have made text of the numbers among it too
        values = np.asarray(column, object)
    if hasattr(column, "isna"):
        return values, np.asarray(column.isna())
    if values.dtype.kind != "O":
        return values, np.asarray(values != values)
    return values, np.array([*map(_is_missing, values.flat)], bool).reshape(values.shape)


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float | np.floating) and value != value
    return value is None or bool(is_nan) or type(value).__name__ == "NAType"  # pandas' own


def _unboxed(values: Array, missing: Array, label: str) -> Array:
    """Python objects as numbers, with NaN for those that are missing."""
    values = np.where(missing, np.nan, values)
    kinds = set(map(type, values.flat))
    if all(issubclass(kind, _NUMBER) for kind in kinds):
        numbers_only = np.array(values.tolist())
        return numbers_only.astype(np.float64) if numbers_only.dtype == object else numbers_only
    # In a column that was read as text, the cell to show is the one that made it so.
    odd = [i for i, value in enumerate(values.flat) if not isinstance(value, _NUMBER)]
    place = next((i for i in odd if not _NUMERAL.fullmatch(str(values.flat[i]))), odd[0])
    advice = "Turn it into numbers, or leave it out"
    if isinstance(values.flat[place], str):
        advice = "Encode text with tf.layers.feature_space or string_lookup, or leave it out"
    raise TypeError(f"{label} must hold numbers, but {_cell(values, place)}. {advice}")


def _row(values: Array, place: Any) -> str:
    return f"row {place // (values.size // len(values)) if values.ndim else 0} (counting from 0)"


def _cell(values: Array, place: Any) -> str:
    value = values.item(place)
    shown = clipped(repr(value) if isinstance(value, str) else str(value), 50)
    return f"{_row(values, place)} is the {type(value).__name__} {shown}"
