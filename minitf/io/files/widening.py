"""Numbers as a file stores them, into one of our dtypes, with no second copy of the whole."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minitf.backends.alignment import aligned_copy
from minitf.backends.interface import Array

PIECE_SIZE = 2**16  # elements that are read at once, which stay in the cache while they widen


def read_in_pieces(count: int, dtype: str, read_next: Callable[[int], Array]) -> Array:
    """`count` values, of which `read_next(n)` gives the next n."""
    values = aligned_copy(np.broadcast_to(np.zeros((), dtype), count), dtype)
    for start in range(0, count, PIECE_SIZE):
        piece = values[start : start + PIECE_SIZE]
        with np.errstate(invalid="ignore"):  # a signalling NaN is still a NaN
            piece[:] = read_next(piece.size)
    return values


def from_bfloat16(bits: Array) -> Array:
    """NumPy lacks this type, which is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)
