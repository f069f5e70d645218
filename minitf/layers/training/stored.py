"""Large arrays stay where they are, in memory or in a file, and become tensors a batch at a time.

A tensor is a copy, and one of bytes takes four times their room.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor

SMALL = 2**18  # this many values are converted at once, since a copy of them costs little

Rows: TypeAlias = slice | Array  # a run of rows, or their numbers
Convert: TypeAlias = Callable[[Any], Tensor]


class Stored:
    """Stands for a tensor of `count` rows, of which `read` gives any that are asked for."""

    def __init__(self, read: Callable[[Rows], Tensor], count: int) -> None:
        self.read = read
        self.shape = (count, *read(slice(0, 1)).shape[1:])


Part: TypeAlias = Tensor | Stored  # one input, or the labels or weights of one output


def at_once(value: Any, convert: Convert) -> Part:
    return convert(value)


def when_needed(value: Any, convert: Convert) -> Part:
    """`convert(value)`, which for a large array is put off until its rows are read."""
    if not _is_large_array(value):
        return convert(value)
    if type(value) not in (np.ndarray, np.memmap):
        return Stored(lambda rows: convert(_rows_of(value, rows)), value.shape[0])
    first = convert(value[:1])
    dtype, shape = NUMPY_DTYPES[first.dtype], (-1, *first.shape[1:])
    if value.dtype.kind not in "biuf" or not _always_fits(value.dtype, np.dtype(dtype)):
        return Stored(lambda rows: convert(value[rows]), len(value))
    array = np.asarray(value)

    @np.errstate(over="ignore")
    def read(rows: Rows) -> Tensor:  # the first row has passed the checks for them all
        return from_array(_picked(array, rows).astype(dtype, copy=False).reshape(shape))

    return Stored(read, len(array))


def _is_large_array(value: Any) -> bool:
    if isinstance(value, Tensor) or hasattr(value, "iloc") or hasattr(value, "columns"):
        return False
    shape = getattr(value, "shape", ())
    if not hasattr(value, "__getitem__") or not shape or shape[0] is None:
        return False
    if not hasattr(value, "__array__") and not hasattr(value, "__dlpack__"):
        return bool(shape[0])  # NumPy could not read it whole, however small
    if type(value) is np.ndarray and value.size == len(value):
        return False  # one number for each row takes no more room than a shuffled order does
    return math.prod(shape) > SMALL and getattr(value, "dtype", None) != np.dtype(object)


def _always_fits(given: np.dtype[Any], wanted: np.dtype[Any]) -> bool:
    return given.kind == wanted.kind == "f" or np.can_cast(given, wanted)


def _rows_of(array: Any, rows: Rows) -> Any:
    """One by one, since a file's reader may not take a list of rows, or only a sorted one."""
    if isinstance(rows, slice):
        return array[rows]
    return np.stack([np.asarray(array[row]) for row in rows.tolist()])


def _picked(array: Array, rows: Rows) -> Array:
    """A copy of those rows, since a tensor takes over its memory."""
    return array[rows].copy() if isinstance(rows, slice) else array[rows]


def reader(part: Part) -> Callable[[Rows], Tensor]:
    """NumPy picks the rows, since an op's checks would take longer than a small step does."""
    if isinstance(part, Stored):
        return part.read
    array = part.numpy()
    return lambda rows: from_array(_picked(array, rows))


def pieces(part: Part) -> Iterator[Tensor]:
    """All the rows in order, as tensors that are small enough to hold."""
    if isinstance(part, Tensor):
        yield part
        return
    count, *row = part.shape
    step = max(SMALL // max(math.prod(row), 1), 1)
    for start in range(0, count, step):
        yield part.read(slice(start, min(start + step, count)))
