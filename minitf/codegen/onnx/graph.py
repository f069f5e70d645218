"""An ONNX graph while it is being built. Nothing has its final name until `file.py` gives one."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.codegen.onnx.sizes import Size, slope_and_base
from minitf.io.onnx.element_types import TYPES

SMALL = 16  # elements. Constants up to this size are shared if they are equal


@dataclasses.dataclass(eq=False)
class Node:
    op: str
    inputs: list[Wire]
    attributes: dict[str, Any]
    label: str  # the layer or the line that it came from
    outputs: list[Wire] = dataclasses.field(default_factory=list)


def _operator(op: str, dtype: str = "", is_reflected: bool = False) -> Any:
    def apply(self: Wire, other: Any) -> Wire:
        a, b = self, self.like(other)
        return b.op(op, a, dtype=dtype) if is_reflected else a.op(op, b, dtype=dtype)

    return apply


@dataclasses.dataclass(eq=False)
class Wire:
    """A value in the graph: an input, a node's output, or a weight. Its operators add nodes."""

    graph: Graph
    dtype: str
    node: Node | None = None
    name: str = ""  # the one that it would like
    parts: Sequence[Array] = ()  # a weight's elements are those of these views, one after another
    shape: Sequence[int] = ()  # of a weight

    def op(self, op: str, *others: Any, dtype: str = "", **attributes: Any) -> Wire:
        """The result of an op on this and `others`. It has this dtype, unless another is given."""
        inputs = [self, *map(self.like, others)]
        return self.graph.node(op, inputs, [dtype or self.dtype], **attributes)[0]

    def like(self, other: Any) -> Wire:
        """A number or an array takes this dtype. A list or a tuple holds sizes or axes."""
        if isinstance(other, Wire):
            return other
        if isinstance(other, list | tuple):
            return self.graph.sizes(other)
        if isinstance(other, Size):
            return self.graph.sizes([other]).op("Squeeze").cast(self.dtype)
        return self.graph.constant(other, self.dtype)

    def cast(self, dtype: str) -> Wire:
        return self if dtype == self.dtype else self.op("Cast", dtype=dtype, to=TYPES[dtype].number)

    def reshape(self, shape: Sequence[Any]) -> Wire:
        if sum(isinstance(n, Size) for n in shape) == 1:
            shape = [-1 if isinstance(n, Size) else n for n in shape]
        is_reshaped = self.node and self.node.op == "Reshape"
        return (self.node.inputs[0] if self.node and is_reshaped else self).op("Reshape", shape)

    def equals(self, other: Any) -> Wire:
        return self.op("Equal", other, dtype="bool")

    def where(self, a: Any, b: Any) -> Wire:
        """`a` where this is true, and else `b`. One of them may be a number."""
        known = a if isinstance(a, Wire) else b
        a, b = known.like(a), known.like(b)
        if known.dtype == "bool":  # onnxruntime's Where has no kernel for those
            return (self & a) | (~self & b)  # type: ignore[no-any-return]
        return self.op("Where", a, b, dtype=known.dtype)

    def __neg__(self) -> Wire:
        return self.op("Neg")

    def __invert__(self) -> Wire:
        return self.op("Not")

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", is_reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", is_reflected=True)
    __lt__, __le__ = _operator("Less", "bool"), _operator("LessOrEqual", "bool")
    __gt__, __ge__ = _operator("Greater", "bool"), _operator("GreaterOrEqual", "bool")
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")


class Graph:
    """To ask twice for the same node gives one node. Those that no output needs are not written."""

    def __init__(self) -> None:
        self.inputs: list[Wire] = []
        self.outputs: list[Wire] = []
        self.nodes: dict[Hashable, Node] = {}
        self.label = ""  # for new nodes
        self.batch: Wire | None = None  # its size, as a vector of one int64
        self._small: dict[Hashable, Wire] = {}

    def node(self, op: str, inputs: list[Wire], dtypes: list[str], **attributes: Any) -> list[Wire]:
        key = op, *inputs, repr(attributes)
        if key not in self.nodes:
            self.nodes[key] = node = Node(op, inputs, attributes, self.label)
            node.outputs = [Wire(self, dtype, node) for dtype in dtypes]
        return self.nodes[key].outputs

    def constant(self, value: Any, dtype: str, name: str = "") -> Wire:
        array = np.asarray(value, NUMPY_DTYPES[dtype])
        wire = Wire(self, dtype, None, name, [array], array.shape)
        if name or array.size > SMALL or dtype == "string":
            return wire
        return self._small.setdefault((dtype, array.shape, array.tobytes()), wire)

    def sizes(self, sizes: Sequence[Any]) -> Wire:
        """A vector of int64, which is computed from the batch size if it has to be."""
        if not any(isinstance(n, Size) for n in sizes):
            return self.constant(sizes, "int64")
        assert self.batch
        pieces = []
        for slope, base in map(slope_and_base, sizes):
            scaled = self.batch if slope == 1 else self.batch * slope
            pieces.append((scaled + base if base else scaled) if slope else self.sizes([base]))
        return pieces[0].op("Concat", *pieces[1:], axis=0) if pieces[1:] else pieces[0]

    def zeros(self, shape: Sequence[Any], dtype: str) -> Wire:
        return self.constant(0, dtype).op("Expand", shape)

    def arange(self, count: Any, dtype: str) -> Wire:
        return self.constant(0, "int64").op("Range", count, 1).cast(dtype)
