"""The programs for several shapes of one model work out the same constants. One copy will do."""

from __future__ import annotations

import weakref
from collections.abc import Hashable

import numpy as np

from minitf.backends.interface import Storage

SAMPLES = 1024  # elements that are looked at to find a match. Less than this is not worth sharing

_in_use = weakref.WeakValueDictionary[Hashable, Storage]()


def shared(storage: Storage) -> Storage:
    """Storage with the same bits that some program already holds, or else `storage`.

    >>> first = shared(np.arange(5000.0))
    >>> shared(np.arange(5000.0)) is first
    True
    """
    if storage.size < SAMPLES or storage.dtype.hasobject:
        return storage
    step = storage.size // SAMPLES | 1  # odd, so that it does not keep to one column
    match = _in_use.setdefault((storage.dtype, storage.size, storage[::step].tobytes()), storage)
    bits = f"u{storage.itemsize}"  # 0.0 equals -0.0, and NaN equals nothing
    is_same = match is storage or np.array_equal(match.view(bits), storage.view(bits))
    return match if is_same else storage
