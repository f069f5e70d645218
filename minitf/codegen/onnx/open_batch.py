"""From traces, whose shapes are fixed, to one program for any batch size.

Two traces are laid side by side, and a line is fitted through each number that differs. That is
only a guess. It stands if it then gives the very program that is traced at each further size.
"""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.codegen.onnx.equivalence import is_equivalent, same_elements
from minitf.codegen.onnx.sizes import (
    Constants,
    Growing,
    NeedsFixedBatch,
    OpenProgram,
    Size,
    Span,
    at,
    like,
    size,
)
from minitf.program.program import Program, Value

FITTED_AT = [(3, 5), (2, 7)]  # a second pair, since a size in the model may equal one by chance
CONFIRMED_AT = {1, 2, 3, 5}
LARGEST_BATCH = 4099
LARGEST_TRACE = 2**21  # elements computed at the one large size


def fixed(program: Program) -> OpenProgram:
    return OpenProgram(program, {x: as_array(view) for x, view in program.constants.items()})


def opened(trace: Callable[[int], Program], example_size: int) -> OpenProgram:
    """The program for any batch size. `trace` gives that for one size."""
    trace = functools.lru_cache(2)(trace)
    for pair in FITTED_AT:
        try:
            guess = _Fitting(*pair).program(*map(trace, pair))
            sizes = {*CONFIRMED_AT, *pair, example_size, _large_size(guess.program)} - {0}
            in_order = sorted(sizes, key=lambda n: (n not in pair, n))
            if all(is_equivalent(guess, fixed(trace(n)), n) for n in in_order):
                return guess
        except NeedsFixedBatch:
            continue
    raise NeedsFixedBatch


def _large_size(program: Program) -> int:
    """As large as is cheap, to catch code that treats a large batch differently."""
    shapes = [x.shape for x in (*program.arguments, *program.producers)]
    per_example = sum(math.prod(at(shape, 1)) for shape in shapes)
    return min(max(LARGEST_TRACE // max(per_example, 1), 4), LARGEST_BATCH)


class _Fitting:
    def __init__(self, first_size: int, second_size: int) -> None:
        self._start, self._distance = first_size, second_size - first_size

    def program(self, first: Program, second: Program) -> OpenProgram:
        constants: Constants = {}

        @functools.cache
        def value(a: Value, b: Value) -> Value:
            fitted = Value(self._attr(a.shape, b.shape), a.dtype)
            if a in first.constants and b in second.constants:
                arrays = as_array(first.constants[a]), as_array(second.constants[b])
                constants[fitted] = self._constant(*arrays, fitted.shape)
            return fitted

        def values(xs: Any, ys: Any) -> tuple[Value, ...]:
            return tuple(value(*pair) for pair in _paired(xs, ys))

        program = Program([*values(first.arguments, second.arguments)])
        for a, b in _paired(first.instructions, second.instructions):
            if a.primitive is not b.primitive:
                raise NeedsFixedBatch
            attrs = {name: self._attr(attr, b.attrs.get(name)) for name, attr in a.attrs.items()}
            inputs, outputs = values(a.inputs, b.inputs), values(a.outputs, b.outputs)
            instruction = dataclasses.replace(a, inputs=inputs, attrs=attrs, outputs=outputs)
            program.instructions.append(instruction)
        program.results = [*values(first.results, second.results)]
        return OpenProgram(program, constants)

    def _attr(self, a: Any, b: Any) -> Any:
        if isinstance(a, range) and isinstance(b, range) and a != b:
            return Span(self._attr(a.start, b.start), self._attr(a.stop, b.stop), a.step)
        if isinstance(a, tuple) and isinstance(b, tuple):
            return like(a, [self._attr(*pair) for pair in _paired(a, b)])
        if type(a) is int and type(b) is int:
            slope = (b - a) // self._distance
            return size(slope, a - slope * self._start)
        return a

    def _constant(self, a: Array, b: Array, shape: tuple[Any, ...]) -> Array | Growing:
        axes = [axis for axis, n in enumerate(shape) if isinstance(n, Size)]
        if not axes and same_elements(a, b):
            return a
        if axes[1:] or a.dtype.hasobject or not (a.size and b.size):
            raise NeedsFixedBatch
        rows: Size | int = 1
        if axes:  # an axis of k * batch is taken for k elements of each example
            rows = shape[axes[0]] if shape[axes[0]].base else Size(1)
        outer, end = math.prod(shape[: sum(axes)]), self._start + self._distance
        try:
            a, b = (x.reshape(outer, at(rows, n), -1) for x, n in [(a, self._start), (b, end)])
        except ValueError:
            raise NeedsFixedBatch from None
        if a.shape[2] != b.shape[2]:
            raise NeedsFixedBatch
        base, step = a[:, :1].copy(), _difference(b[:, :1], b[:, :2][:, -1:], 1)
        slope = _difference(base, b[:, :1], self._distance)
        return Growing(base if slope is None else base - slope * self._start, slope, step, rows)


def _difference(a: Array, b: Array, distance: int) -> Array | None:
    """How much each element grows in one step, if any does."""
    if same_elements(a, b):
        return None
    if a.dtype == bool or not np.isfinite([a, b]).all():
        raise NeedsFixedBatch
    return np.asarray((b - a) / distance if a.dtype.kind == "f" else (b - a) // distance)


def _paired(xs: Any, ys: Any) -> Iterator[tuple[Any, Any]]:
    if len(xs) != len(ys):
        raise NeedsFixedBatch
    return zip(xs, ys)
