"""The kernels as plain loops, one element at a time: slow, and the version to read first.

`interface.py` defines each kernel. Arithmetic is done on Python numbers, which are double
precision or unbounded, and rounded once, on the way into storage.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable
from functools import reduce as fold
from typing import Any

from minitf.backends import python_scalars as scalars
from minitf.backends import python_windows
from minitf.backends.interface import NUMPY_DTYPES, Shape, Storage, Strided, View, result_dtype
from minitf.backends.python_indexing import at, elements, indices_of, position, tabulate

convolve = python_windows.convolve
convolve_to_input = python_windows.convolve_to_input
convolve_to_filters = python_windows.convolve_to_filters
max_pool = python_windows.max_pool
max_pool_positions = python_windows.max_pool_positions
pick = python_windows.pick
unpick = python_windows.unpick


def elementwise(op: str, *inputs: Strided) -> Storage:
    function = scalars.ELEMENTWISE[op]

    def element(*index: int) -> Any:
        return function(*(at(x, *index) for x in inputs))

    return tabulate(inputs[0].shape, result_dtype(op, inputs), element)


def cast(x: Strided, dtype: str) -> Storage:
    return tabulate(x.shape, NUMPY_DTYPES[dtype], lambda *i: scalars.convert(at(x, *i), dtype))


def paste(target: Strided, x: Strided) -> None:
    for index in indices_of(x.shape):
        target.storage[position(target, index)] = at(x, *index)


def _first_best(values: Iterable[Any], better: Callable[[Any, Any], Any]) -> int:
    candidates = list(values)
    best = fold(better, candidates)
    return next(i for i, value in enumerate(candidates) if value == best or value != value)


_REDUCTIONS: dict[str, Callable[[Iterable[Any]], Any]] = {
    "sum": sum,
    "prod": math.prod,
    "max": lambda values: fold(scalars.maximum, values),
    "min": lambda values: fold(scalars.minimum, values),
    "argmax": lambda values: _first_best(values, scalars.maximum),
    "argmin": lambda values: _first_best(values, scalars.minimum),
}


def _only(x: Strided, axes: Iterable[int]) -> View:
    """The view of `x` that moves along `axes` alone."""
    axes = list(axes)
    shape, strides = tuple(x.shape[i] for i in axes), tuple(x.strides[i] for i in axes)
    return View(x.storage, shape, strides, x.offset)


def reduce(op: str, x: Strided, axes: Shape) -> Storage:
    kept = _only(x, (axis for axis in range(len(x.shape)) if axis not in axes))
    folded = _only(x, axes)

    def element(*index: int) -> Any:
        return _REDUCTIONS[op](elements(dataclasses.replace(folded, offset=position(kept, index))))

    dtype = NUMPY_DTYPES["int32"] if op in ("argmax", "argmin") else x.storage.dtype
    return tabulate(kept.shape, dtype, element)


def matmul(a: Strided, b: Strided) -> Storage:
    def element(*index: int) -> Any:
        *batch, i, j = index
        return sum(at(a, *batch, i, k) * at(b, *batch, k, j) for k in range(a.shape[-1]))

    return tabulate(a.shape[:-1] + b.shape[-1:], a.storage.dtype, element)


def gather(x: Strided, indices: Strided) -> Storage:
    outer, _, inner = x.shape
    shape = (outer, indices.shape[0], inner)
    return tabulate(shape, x.storage.dtype, lambda o, j, i: at(x, o, at(indices, j), i))


def scatter_add(updates: Strided, indices: Strided, size: int) -> Storage:
    sources: dict[int, list[int]] = {}  # for each slot, the updates that land on it
    for j, slot in enumerate(elements(indices)):
        sources.setdefault(slot, []).append(j)

    def element(o: int, slot: int, i: int) -> Any:
        return sum(at(updates, o, j, i) for j in sources.get(slot, ()))

    outer, _, inner = updates.shape
    return tabulate((outer, size, inner), updates.storage.dtype, element)


def batch_norm(x: Strided, mean: Strided, gain: Strided, offset: Strided) -> Storage:
    def element(o: int, c: int, i: int) -> Any:
        return (at(x, o, c, i) - at(mean, c)) * at(gain, c) + at(offset, c)

    return tabulate(x.shape, x.storage.dtype, element)


def batch_norm_backward(
    dy: Strided, x: Strided, mean: Strided, gain: Strided
) -> tuple[Storage, Storage, Storage]:
    outer, channels, inner = x.shape
    dtype = x.storage.dtype

    def total(c: int) -> Any:
        return sum(at(dy, o, c, i) for o, i in indices_of((outer, inner)))

    def centred_total(c: int) -> Any:
        places = indices_of((outer, inner))
        return sum(at(dy, o, c, i) * (at(x, o, c, i) - at(mean, c)) for o, i in places)

    return (
        tabulate(x.shape, dtype, lambda o, c, i: at(dy, o, c, i) * at(gain, c)),
        tabulate((channels,), dtype, total),
        tabulate((channels,), dtype, centred_total),
    )
