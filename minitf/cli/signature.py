"""The inputs and outputs of a model, described alike for layers models and graph models."""

from __future__ import annotations

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from minitf.io.graph.graph import PartialShape, fits

Array: TypeAlias = NDArray[Any]


class TensorSpec(NamedTuple):
    name: str
    shape: PartialShape  # with the batch axis
    dtype: str
    is_whole: bool = False  # the model has no batch axis, so the one in `shape` is left off again

    def as_whole(self) -> TensorSpec:
        return self._replace(shape=self.shape and (1, *self.shape), is_whole=True)

    def narrowed(self, example_shape: tuple[int, ...] | None) -> TensorSpec:
        if example_shape is None:
            return self
        return self._replace(shape=(self.shape[0] if self.shape else None, *example_shape))

    @property
    def example_shape(self) -> PartialShape:
        return None if self.shape is None else self.shape[1:]

    @property
    def example_size(self) -> int | None:
        if self.shape is None or None in self.shape[1:]:
            return None
        return math.prod(size or 0 for size in self.shape[1:])

    def __str__(self) -> str:
        return f"input {self.name!r} of shape {self.example_shape if self.is_whole else self.shape}"

    def fits(self, shape: tuple[int, ...]) -> bool:
        """Whether one example may have this shape."""
        return fits(shape, self.example_shape)

    def arrange(self, shape: tuple[int, ...]) -> tuple[int, ...] | None:
        """The shape to give an example, which may be flat or lack its one channel; or None."""
        if self.fits(shape):
            return shape
        options = [(*shape, 1)]
        if len(shape) == 1 and self.example_shape is not None:
            known = math.prod(size or 1 for size in self.example_shape)
            if self.example_shape.count(None) <= 1:
                options.append(tuple(size or shape[0] // known for size in self.example_shape))
        size = math.prod(shape)
        return next((s for s in options if self.fits(s) and math.prod(s) == size), None)

    def cast(self, values: Array) -> Array:
        """A copy in this dtype. Floats may be rounded, but nothing else may change."""
        kinds = {"string": "U", "complex64": "biufc"}.get(self.dtype, "biuf")
        if values.dtype.kind not in kinds:
            raise ValueError(f"input {self.name!r} takes {self.dtype}, not {values.dtype}")
        with np.errstate(all="ignore"):
            cast = np.array(values, dtype=str if self.dtype == "string" else self.dtype, order="C")
        changed = np.isinf(cast) & ~np.isinf(values) if cast.dtype.kind in "fc" else cast != values
        if changed.any():
            value = values[changed].flat[0]
            raise ValueError(f"input {self.name!r} takes {self.dtype}, which cannot hold {value}")
        return cast

    def parse(self, numerals: list[str]) -> Array:
        """Written numbers in this dtype."""
        values = np.array(numerals, dtype=np.float64)
        if np.isinf(values).any():
            raise ValueError("a number is too large")
        if self.dtype != "int64":
            return self.cast(values)
        exact = list(map(Decimal, numerals))  # a float would round those beyond 2**53
        for value in exact:
            if not -(2**63) <= value < 2**63 or value != int(value):
                raise ValueError(f"input {self.name!r} takes int64, which cannot hold {value}")
        return np.array(list(map(int, exact)), dtype=np.int64)


def specs_of(declared: Iterable[Any]) -> list[TensorSpec]:
    """`model.inputs` or `model.outputs`, each under a name of its own."""
    declared = list(declared)
    if not declared:
        raise ValueError("this model does not declare its inputs and outputs")
    names = distinct(x.name for x in declared)
    return [TensorSpec(name, x.shape, x.dtype or "float32") for name, x in zip(names, declared)]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each that repeats.

    >>> distinct(["cat", "dog", "cat"])
    ['cat', 'dog', 'cat (2)']
    """
    seen: dict[str, None] = {}
    for name in names:
        candidate, count = name, 1
        while candidate in seen:
            count += 1
            candidate = f"{name} ({count})"
        seen[candidate] = None
    return list(seen)


def split_name(argument: str, inputs: list[TensorSpec]) -> tuple[TensorSpec | None, str]:
    """The input that NAME=VALUE names, and the value. Any other text is a value alone."""
    for spec in inputs:
        if argument.startswith(spec.name + "="):
            return spec, argument[len(spec.name) + 1 :]
    return None, argument
