"""From strided memory to NumPy arrays and back, for the `numpy` backend."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitf.backends.interface import Array, Storage, Strided

quiet = np.errstate(all="ignore")  # NaN and infinity are results, not warnings


def as_array(x: Strided) -> Array:
    """`x` as an n-dimensional NumPy array over the same memory."""
    storage = x.storage
    if 0 in x.shape:
        return storage[:0].reshape(x.shape)
    strides = [stride * storage.itemsize for stride in x.strides]
    if storage.dtype.hasobject:  # the quicker constructor below is for plain numbers
        return np.lib.stride_tricks.as_strided(storage[x.offset :], x.shape, strides)
    return np.ndarray(x.shape, storage.dtype, storage, x.offset * storage.itemsize, strides)


def flat(array: Any, dtype: np.dtype[Any] | None = None) -> Storage:
    """A freshly computed array or NumPy scalar as row-major storage."""
    return np.asarray(array, dtype, order="C").reshape(-1)
