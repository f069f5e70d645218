"""What the rules share: the wire that holds each of a program's values.

ONNX wants channels first, and we keep them last. So a wire may hold its value with the axes in any
`order`, as `value.transpose(order)`. Most rules work in whichever order they find, and a Transpose
is written only when one asks for another. Weights are stored in the order that is asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minitf.backends.interface import Array
from minitf.codegen.onnx.graph import SMALL, Graph, Wire
from minitf.codegen.onnx.sizes import BATCH, Growing, OpenProgram
from minitf.program.program import Instruction, Value

Order: TypeAlias = tuple[int, ...]


class Held(NamedTuple):
    wire: Wire
    order: Order


Rule: TypeAlias = Callable[..., Held | Wire]  # (lowering, result, *inputs, **attrs)


class NoRule(Exception):
    """ONNX cannot say this. The message names what."""


def natural(x: Value) -> Order:
    return tuple(range(len(x.shape)))


def permuted(items: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    return tuple(items[axis] for axis in order)


def address(array: Array) -> int:
    """Every transpose and reshape of a weight starts where the weight does."""
    return int(array.__array_interface__["data"][0])


class Lowering:
    def __init__(self, program: OpenProgram, weight_names: Mapping[int, str]) -> None:
        """`weight_names` goes by `address`."""
        self.program, self._constants = program
        self.graph = Graph()
        self.held: dict[Value, Held] = {}
        self.faults: dict[str, list[Wire]] = {}  # for each kind, how many the checks have found
        self._weight_names = weight_names
        self._weights: dict[Any, Wire] = {}

    def array(self, x: Value) -> Array | None:
        """Its elements, if it is a constant."""
        constant = self._constants.get(x)
        return None if isinstance(constant, Growing) else constant

    def number(self, x: Value) -> Any:
        """Its value, if it is a constant with no axes."""
        array = self.array(x)
        return None if array is None or array.ndim else array.item()

    def made_by(self, x: Value, *ops: str) -> Instruction | None:
        producer = self.program.producers.get(x)
        return producer if producer and producer.op in ops else None

    def order_of(self, *values: Value) -> Order:
        """An order for an op on all of these: one that a largest of them is already in."""
        highest = max(values, key=lambda x: len(x.shape))
        found = [x for x in values if x in self.held and len(x.shape) == len(highest.shape)]
        found.sort(key=lambda x: (x.shape.count(1), self.held[x].order == natural(x)))
        return self.held[found[0]].order if found else natural(highest)

    def get(self, x: Value, order: Sequence[int] | None = None, shape: Any = None) -> Wire:
        """x in that order, and then in that shape. For a longer order, it gains leading axes."""
        order = natural(x) if order is None else tuple(order)
        added = len(order) - len(x.shape)
        shape = tuple(permuted((1,) * added + x.shape, order) if shape is None else shape)
        order = tuple(axis - added for axis in order if axis >= added)
        if (array := self.array(x)) is not None:
            return self.weight([array.transpose(order)], x.dtype, shape)
        wire, held = self.held.get(x) or Held(self._grown(x), natural(x))
        if [a for a in held if x.shape[a] != 1] != [a for a in order if x.shape[a] != 1]:
            wire, held = wire.op("Transpose", perm=[*map(held.index, order)]), order
        return wire if permuted(x.shape, held) == shape else wire.reshape(shape)

    def operand(self, x: Value, order: Order) -> Wire:
        """`get`, for an op that broadcasts."""
        needs_no_axes = not x.shape or order == tuple(sorted(order))
        return self.get(x) if needs_no_axes else self.get(x, order)

    def weight(self, parts: list[Array], dtype: str, shape: Sequence[int]) -> Wire:
        """The elements of these views, one after another. Nothing is copied."""
        first, name = parts[0], self._weight_names.get(address(parts[0]), "")
        if not name and not parts[1:] and first.size <= SMALL:
            return self.graph.constant(first.reshape(shape), dtype)
        row = first[(*(slice(None if stride else 1) for stride in first.strides), ...)]
        if not name and not parts[1:] and first.shape == shape:
            if first.size > 1024 and dtype != "string" and _is_uniform(row):
                row = np.asarray(row.flat[0])
            if row.size < first.size:
                return self.graph.constant(row, dtype).op("Expand", shape)
        key = dtype, tuple(shape), *[(address(x), x.shape, x.strides) for x in parts]
        name = name or f"{self.graph.label}/weight".lstrip("/")
        return self._weights.setdefault(key, Wire(self.graph, dtype, None, name, parts, shape))

    def require_none(self, is_bad: Wire, fault: str) -> None:
        """Make the run fail if any element is true."""
        count = is_bad.cast("int64").op("ReduceSum", keepdims=0)
        self.faults.setdefault(fault, []).append(count)

    def _grown(self, x: Value) -> Wire:
        growing = self._constants[x]
        assert isinstance(growing, Growing)
        base, slope, step, rows = growing
        wire = self.graph.constant(base, x.dtype)
        if slope is not None:
            wire += wire.like(slope) * BATCH
        if step is not None:
            wire += self.graph.arange(rows, x.dtype).reshape([-1, 1]) * step
        return wire.op("Expand", [1, rows, 1]).reshape(x.shape)


def _is_uniform(array: Array) -> bool:
    bits = array.view(f"u{array.itemsize}")  # which tell 0 from -0
    return bool(bits.flat[0] == bits.flat[bits.size - 1] and bits.min() == bits.max())
