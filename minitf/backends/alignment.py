"""Copies that start on a page, as the kernels' own large results do.

NumPy aligns memory to just 16 bytes. `kernels/recycle.pxi` says why that is slow.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minitf.backends.interface import Storage

PAGE = 4096
MIN_ALIGNED_SIZE = 16384  # elements; with fewer, it would waste too much of the memory


def aligned_copy(array: Storage, dtype: DTypeLike) -> Storage:
    """`array` as `dtype`, in new memory and row-major order."""
    dtype = np.dtype(dtype)
    if array.size < MIN_ALIGNED_SIZE or dtype.hasobject:
        return np.array(array, dtype, order="C")
    memory = np.empty(array.size * dtype.itemsize + PAGE, np.uint8)
    start = -memory.__array_interface__["data"][0] % PAGE
    copy: Storage = np.ndarray(array.shape, dtype, memory.data, start)
    copy[...] = array
    return copy
