"""Whether an open program, at one batch size, computes just what a trace at that size does.

Each value gets a number that stands for its formula. Steps that only change the shape do not count,
since ops leave those out wherever a size happens to be 1.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.codegen.onnx.sizes import Growing, OpenProgram, at
from minitf.program.agreement import attrs_key
from minitf.program.program import Value

_KEEP_ORDER = {"reshape", "broadcast_to", "fill", "sum"}  # if they keep the number of elements


def is_equivalent(guess: OpenProgram, traced: OpenProgram, batch: int) -> bool:
    formulas = _Formulas(batch)
    try:
        return formulas.of_program(guess) == formulas.of_program(traced)
    except (ValueError, KeyError):  # the guess has a negative size, or a value that nothing sets
        return False


def same_elements(a: Array, b: Array) -> bool:
    if a.dtype.hasobject:
        return np.array_equal(a, b)
    bits = f"u{a.itemsize}"  # which tell 0 from -0, and let NaN equal NaN
    is_same_memory = a.__array_interface__ == b.__array_interface__
    return is_same_memory or np.array_equal(a.view(bits), b.view(bits))


class _Formulas:
    def __init__(self, batch: int) -> None:
        self._batch = batch
        self._numbers: dict[Hashable, int] = {}
        self._arrays: dict[Hashable, list[Array]] = {}

    def of_program(self, open_program: OpenProgram) -> tuple[Any, ...]:
        """The inputs, the results and the checks."""
        program, constants = open_program
        found: dict[Value, int] = {x: -1 - i for i, x in enumerate(program.arguments)}
        for x, constant in constants.items():
            array = constant.at(self._batch) if isinstance(constant, Growing) else constant
            found[x] = self._of_array(array.reshape(at(x.shape, self._batch)).squeeze())

        def shaped(values: Any) -> tuple[tuple[int, Shape], ...]:
            return tuple((found[x], at(x.shape, self._batch)) for x in values)

        checks = set()
        for instruction in program.instructions:
            inputs = shaped(instruction.inputs)
            attrs = {name: at(attr, self._batch) for name, attr in instruction.attrs.items()}
            formula = instruction.primitive, inputs, _key(tuple(attrs.items()))
            for i, y in enumerate(instruction.outputs):
                shape = at(y.shape, self._batch)
                if inputs and _moves_nothing(instruction.op, attrs, inputs[0][1], shape):
                    found[y] = inputs[0][0]
                else:
                    found[y] = self._number((formula, i, shape))
            if not instruction.outputs:
                checks.add((inputs[0][0], formula[2]))
        return shaped(program.arguments), shaped(program.results), checks

    def _number(self, formula: Hashable) -> int:
        return self._numbers.setdefault(formula, len(self._numbers))

    def _of_array(self, array: Array) -> int:
        sample = array.dtype, array.shape, attrs_key(array.flat[:: array.size // 8 + 1])
        alike = self._arrays.setdefault(sample, [])
        place = next((i for i, x in enumerate(alike) if same_elements(x, array)), len(alike))
        if place == len(alike):
            alike.append(array)
        return self._number((sample, place))


def _moves_nothing(op: str, attrs: dict[str, Any], before: Shape, after: Shape) -> bool:
    if op == "transpose":
        (order,) = attrs.values()
        long_axes = [axis for axis in order if before[axis] != 1]
        return long_axes == sorted(long_axes)
    if op in ("slice", "embed"):
        return before == after and all(span.step > 0 or len(span) < 2 for span in attrs["ranges"])
    return op in _KEEP_ORDER and math.prod(before) == math.prod(after)


def _key(attr: Any) -> Hashable:
    if isinstance(attr, tuple):
        return tuple(map(_key, attr))
    return attr if isinstance(attr, range) else attrs_key(attr)
