"""Copies that start on a cache line, as the kernels' own large results do.

NumPy aligns memory to 16 bytes, so every 64-byte vector would straddle two lines of the cache.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minitf.backends.interface import Storage

CACHE_LINE = 64
MIN_ALIGNED_SIZE = 4096  # elements; with fewer, aligning takes longer than it ever saves


def aligned_copy(array: Storage, dtype: DTypeLike) -> Storage:
    """`array` as `dtype`, in new memory and row-major order."""
    dtype = np.dtype(dtype)
    if array.size < MIN_ALIGNED_SIZE or dtype.hasobject:
        return np.array(array, dtype, order="C")
    memory = np.empty(array.size * dtype.itemsize + CACHE_LINE, np.uint8)
    start = -memory.__array_interface__["data"][0] % CACHE_LINE
    copy: Storage = np.ndarray(array.shape, dtype, memory.data, start)
    copy[...] = array
    return copy
