"""An ONNX graph as a file. Weights go from the model's memory to the disk, a chunk at a time."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.codegen.onnx.graph import Graph, Node, Wire
from minitf.codegen.onnx.sizes import Size
from minitf.io.onnx.element_types import TYPES
from minitf.io.onnx.protobuf import Message, encode, field_start
from minitf.io.onnx.schema import ATTRIBUTE_FIELDS, METADATA_KEY, SCHEMA
from minitf.program.program import Value
from minitf.support.files import replacing
from minitf.visual.names import UniqueNames

IR_VERSION = 8
OPSETS = {"": 18, "ai.onnx.ml": 2}  # 18 is the first in which a scatter can take the maximum
MAX_BYTES = 2**31 - 1  # of a protobuf message
_CHUNK = 2**16  # elements
_ATTRIBUTE_TYPES = {field: number for number, field in ATTRIBUTE_FIELDS.items()}


@dataclasses.dataclass
class Signature:
    """What a file says about its graph."""

    title: str
    inputs: Sequence[tuple[str, Value]]
    outputs: Sequence[tuple[str, Value]]
    metadata: Any


def write_file(path: Path, graph: Graph, signature: Signature) -> None:
    pieces = _Writer(graph, signature).model()
    if (size := _size(pieces)) > MAX_BYTES:
        raise ValueError(f"export: it takes {size:,} bytes, and an ONNX file holds under 2 GB")
    with replacing(path) as stream:
        for piece in pieces:
            stream.buffer.writelines(_chunks(piece) if isinstance(piece, np.ndarray) else [piece])


def _size(pieces: Sequence[Any]) -> int:
    return sum(x.nbytes if isinstance(x, np.ndarray) else len(x) for x in pieces)


def _chunks(array: Array) -> Iterator[bytes]:
    flags: Any = ["external_loop", "buffered", "zerosize_ok"]
    little_endian = array.dtype.newbyteorder("<")
    for chunk in np.nditer(array, flags, op_dtypes=[little_endian], order="C", buffersize=_CHUNK):
        yield np.asarray(chunk).tobytes()


def _field(kind: str, name: str, pieces: Sequence[Any]) -> list[Any]:
    return [field_start(SCHEMA, kind, name, _size(pieces)), *pieces]


class _Writer:
    def __init__(self, graph: Graph, signature: Signature) -> None:
        self._graph, self._signature = graph, signature
        self._names: dict[Wire, str] = {}
        self._unique, self._node_names = UniqueNames(""), UniqueNames()

    def model(self) -> list[Any]:
        graph, (title, inputs, outputs, metadata) = self._graph, vars(self._signature).values()
        ends = [self._end(wire, *each) for wire, each in zip(graph.inputs, inputs)]
        results = []
        for wire, each in zip(graph.outputs, outputs):
            while not wire.node or wire in self._names:  # a wire has only one name
                wire = wire.op("Identity")
            results.append(self._end(wire, *each))
        nodes = _needed(graph, set(self._names))
        weights = list(dict.fromkeys(x for node in nodes for x in node.inputs if x.parts))
        for weight in sorted(weights, key=lambda x: not x.name):
            self._names[weight] = self._unique.like(weight.name or _constant_name(weight))
        body = {"name": title, "node": [*map(self._node, nodes)], "input": ends, "output": results}
        pieces = encode(body, SCHEMA, "Graph")
        for weight in weights:
            pieces += _field("Graph", "initializer", self._tensor(weight))
        domains = sorted({"", *(node.op.rpartition(".")[0] for node in nodes)})
        head = {
            "ir_version": IR_VERSION,
            "producer_name": "minitf",
            "opset_import": [{"domain": name, "version": OPSETS[name]} for name in domains],
            "metadata_props": [_entry(metadata)] if metadata and isinstance(metadata, dict) else [],
        }
        return encode(head, SCHEMA, "Model") + _field("Model", "graph", pieces)

    def _end(self, wire: Wire, name: str, x: Value) -> Message:
        if x.dtype not in TYPES:
            raise TypeError(f"export: {name!r} is {x.dtype}, which has no export")
        self._names[wire] = self._unique.like(name)
        tensor = {"elem_type": TYPES[x.dtype].number, "shape": {"dim": [*map(_dimension, x.shape)]}}
        return {"name": self._names[wire], "type": {"tensor_type": tensor}}

    def _node(self, node: Node) -> Message:
        domain, _, op = node.op.rpartition(".")
        name = self._node_names.like(f"{node.label}/{op}".lstrip("/"))
        for y in node.outputs:
            if y not in self._names:
                self._names[y] = self._unique.like(name)
        return {
            "name": name,
            "op_type": op,
            "domain": domain or None,
            "input": [self._names[x] for x in node.inputs],
            "output": [self._names[y] for y in node.outputs],
            "attribute": [_attribute(*item) for item in node.attributes.items()],
        }

    def _tensor(self, weight: Wire) -> list[Any]:
        number = TYPES[weight.dtype].number
        head: Message = {"name": self._names[weight], "dims": weight.shape, "data_type": number}
        if weight.dtype == "string":
            head["string_data"] = [text for part in weight.parts for text in part.flat]
            return encode(head, SCHEMA, "Tensor")
        return encode(head, SCHEMA, "Tensor") + _field("Tensor", "raw_data", weight.parts)


def _needed(graph: Graph, wires: set[Wire]) -> list[Node]:
    nodes = []
    for node in reversed(graph.nodes.values()):
        if not wires.isdisjoint(node.outputs):
            wires.update(node.inputs)
            nodes.append(node)
    return nodes[::-1]


def _constant_name(x: Wire) -> str:
    is_short = x.parts[0].size <= 6 and x.dtype != "string"
    return f"{x.dtype} {' '.join(str(x.parts[0]).split())}" if is_short else "constant"


def _dimension(n: Size | int) -> Message:
    if not isinstance(n, Size):
        return {"dim_value": n}
    name = f"{n.slope}*batch{n.base:+}".removeprefix("1*").removesuffix("+0")
    return {"dim_param": name}


def _attribute(name: str, value: Any) -> Message:
    if isinstance(value, list | tuple):
        field = "strings" if value and isinstance(value[0], str) else "ints"
    else:
        field = "s" if isinstance(value, str) else "f" if isinstance(value, float) else "i"
    return {"name": name, "type": _ATTRIBUTE_TYPES[field], field: value}


def _entry(metadata: Mapping[str, Any]) -> Message:
    try:
        return {"key": METADATA_KEY, "value": json.dumps(metadata)}
    except (TypeError, ValueError) as error:
        raise TypeError(f"export: the model's metadata must be fit for JSON: {error}") from None
