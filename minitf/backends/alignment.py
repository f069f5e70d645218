"""Copies that start on a page, as the kernels' own large results do.

NumPy aligns memory to just 16 bytes. `kernels/recycle.pxi` says why that is slow.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from minitf.backends.interface import Shape, Storage

PAGE, CACHE_LINE = 4096, 64
MIN_ALIGNED_SIZE = 16384  # elements; with fewer, it would waste too much of the memory


def aligned_copy(array: Storage, dtype: DTypeLike) -> Storage:
    """`array` as `dtype`, in new memory and row-major order."""
    dtype = np.dtype(dtype)
    if array.size < MIN_ALIGNED_SIZE or dtype.hasobject:
        return np.array(array, dtype, order="C")
    copy = aligned_empty(array.shape, dtype)
    copy[...] = array
    return copy


def aligned_empty(shape: Shape, dtype: np.dtype[Any]) -> Storage:
    """Memory for numbers that starts on a page, or if it is small, on a line of the cache."""
    size = math.prod(shape)
    boundary = CACHE_LINE if size < MIN_ALIGNED_SIZE else PAGE
    memory = np.empty(size * dtype.itemsize + boundary, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.__array_interface__["data"][0] % boundary)
