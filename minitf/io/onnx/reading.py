"""A `Graph` from an ONNX file. One error lists everything in it that cannot be run.

Functions are written out at each call. Every value gets a name that is unique in the whole model,
so that a body can read the values around it, and all the weights can stand in one dict.
"""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from minitf.core.convert import as_tensor
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.files.documents import blaming, listed, parse
from minitf.io.graph.faults import MAX_NESTING, Faults
from minitf.io.graph.graph import Graph, Node, TensorInfo, producers_of
from minitf.io.graph.schedule import Schedule
from minitf.io.onnx import messages, protobuf
from minitf.io.onnx.element_types import TYPES, ElementType, numbered
from minitf.io.onnx.op import Body, Settings, TypedTensor, Types
from minitf.io.onnx.protobuf import Message
from minitf.io.onnx.schema import ATTRIBUTE_FIELDS, METADATA_KEY, SCHEMA
from minitf.io.onnx.table import OPS, OPSETS
from minitf.io.onnx.tensors import TensorReader

_ONLY_MOVE = ("Cast", "Concat", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")
_CONSTANT_TYPES = {"float": "float32", "int": "int64", "string": "string"}


def read_onnx(path: Path) -> tuple[Graph, dict[str, Any]]:
    """The graph, and the file's metadata."""
    with path.open("rb") as file:
        model = protobuf.decode(file, SCHEMA, "Model")
        if "graph" not in model:
            raise ValueError("it holds no ONNX graph")
        graph = _Reader(model, TensorReader(file, path)).graph()
    metadata = {x.get("key", ""): x.get("value", "") for x in model.get("metadata_props", [])}
    with blaming(f"the metadata {METADATA_KEY!r}"):
        ours = parse(metadata.pop(METADATA_KEY, "{}").encode("utf-8", "surrogateescape"))
    return graph, metadata | ours


@dataclasses.dataclass(frozen=True)
class _Scope:
    """What the nodes of one graph or one call of a function can see."""

    values: collections.ChainMap[str, str]  # from a name in the file to its unique one
    opset: int
    arguments: Mapping[str, Message]  # the attributes that a function was called with
    depth: int = 0


class _Reader:
    def __init__(self, model: Message, tensors: TensorReader) -> None:
        self.model, self.tensors = model, tensors
        self.functions = {messages.identity(f, "name"): f for f in model.get("functions", [])}
        self.types: dict[str, ElementType | None] = {}  # of every value so far
        self.weights: dict[str, Tensor] = {}
        self.not_learned: set[str] = set()
        self.counts: collections.Counter[str] = collections.Counter()
        self.faults = Faults()
        self.node_count = 0
        self._parts: dict[str, list[str]] = {}
        self._tensors_read: dict[int, Tensor] = {}  # a function's may be met many times

    def graph(self) -> Graph:
        message = self.model["graph"]
        unstated = OPSETS[-1] if "opset_import" in self.model else 1  # the first files had no list
        scope = _Scope(collections.ChainMap(), _supported(messages.opset(self.model, unstated)), {})
        nodes, fed, results = self._graph(message, scope, [])
        self.faults.refuse_any()
        if not results:
            raise ValueError("the graph has no outputs")
        inputs = [
            self._described(info, source)
            for info, source in zip(message.get("input", []), fed)
            if source not in self.weights  # an input with a default
        ]
        if sequences := [x["name"] for x in message.get("input", []) if messages.is_list(x)]:
            raise ValueError(f"an input that is a sequence is not supported: {listed(sequences)}")
        outputs = [*map(self._described, message["output"], results)]
        producers = producers_of(nodes)
        return Graph(producers, self.weights, inputs, outputs, self.counts, self.not_learned)

    def _described(self, info: Message, source: str) -> TensorInfo:
        type = self.types[source]
        return TensorInfo(info.get("name", ""), messages.shape(info), type and type.dtype, source)

    def _graph(
        self, message: Message, scope: _Scope, passed: Types
    ) -> tuple[list[Node], list[str], list[str]]:
        """Its nodes, inputs and outputs. An input of no stated type has the one `passed`."""
        if message.get("sparse_initializer"):
            raise ValueError("a sparse initializer is not supported")
        for tensor in message.get("initializer", []):
            try:
                self._add_weight(scope, tensor.get("name", ""), *self._tensor(tensor))
            except ValueError as error:
                raise ValueError(f"the weight {tensor.get('name', '')!r}: {error}") from None
        fed = []
        for number, info in enumerate(message.get("input", [])):
            name, type = info.get("name", ""), messages.element_type(info)
            type = type or dict(enumerate(passed)).get(number)
            fed.append(scope.values.maps[0].get(name) or self._add_value(scope, name, type))
        nodes = self._nodes(message.get("node", []), scope)
        return nodes, fed, [self._find(scope, x.get("name", "")) for x in message.get("output", [])]

    def _nodes(self, listing: Sequence[Message], scope: _Scope) -> list[Node]:
        if scope.depth > MAX_NESTING:  # no ValueError, which would be noted and passed over
            raise OverflowError(f"its bodies and functions nest over {MAX_NESTING} deep, the limit")
        nodes: list[Node] = []
        for message in messages.in_order(listing):
            self.node_count += 1
            if self.node_count > limits.MAX_GRAPH_NODES:
                raise OverflowError(f"it has over {limits.MAX_GRAPH_NODES} nodes, the limit")
            outputs = message.get("output", [])
            name = message.get("name") or "".join(outputs[:1])
            try:
                nodes += self._node(message, name, scope)
            except ValueError as error:
                self.faults.note(str(error), name)
                for output in set(outputs) - {"", *scope.values.maps[0]}:  # to go on looking
                    self._add_value(scope, output, None)
        return nodes

    def _node(self, message: Message, name: str, scope: _Scope) -> list[Node]:
        domain, kind, _ = identity = messages.identity(message, "op_type")
        kind = f"{domain}.{kind}" if domain else kind
        if identity in self.functions and kind not in OPS:
            return self._call(self.functions[identity], message, scope)
        if kind not in OPS and kind != "Constant":
            raise ValueError(f"unsupported op {kind[:80]!r}")
        self.counts[kind] += 1
        try:
            if kind == "Constant":
                self._add_constant(message, scope)
                return []
            return [self._bind(kind, message, name, scope)]
        except ValueError as error:
            raise ValueError(f"{kind}: {error}") from None

    def _bind(self, kind: str, message: Message, name: str, scope: _Scope) -> Node:
        outputs = message.get("output", [])
        op, reads = OPS[kind], [x and self._find(scope, x) for x in message.get("input", [])]
        types = [self.types.get(value) for value in reads]
        attributes = {
            key: self._attribute(each, scope, types)
            for key, each in messages.attributes(message, scope.arguments).items()
        }
        facts = {"opset": scope.opset, "output_count": len(outputs), "types": types}
        settings = op.settings(reads, attributes, **facts)
        gives = op.output_types(types, settings, len(outputs))
        writes = [x and self._add_value(scope, x, type) for x, type in zip(outputs, gives)]
        if kind in _ONLY_MOVE:
            self._parts[writes[0]] = list(reads)
        self._exclude_from_learning([reads[i] for i in op.not_learned if i < len(reads)])
        bodies = [value.schedule for value in settings.values() if isinstance(value, Body)]
        reads += [value for body in bodies for value in body.captured]
        may_compile = op.may_compile and all(body.may_compile for body in bodies)
        bind = functools.partial(_bound, kind, settings, gives)
        return Node(name, kind, reads, writes, bind, may_compile=may_compile)

    def _exclude_from_learning(self, values: list[str]) -> None:
        """Those, and the constants that they were put together from."""
        while values:
            self.not_learned.add(value := values.pop())
            values += self._parts.pop(value, ())

    def _call(self, function: Message, message: Message, scope: _Scope) -> list[Node]:
        given = [x and self._find(scope, x) for x in message.get("input", [])]
        parameters = function.get("input", [])
        values = dict.fromkeys(parameters, "") | dict(zip(parameters, given))
        defaults = {each.get("name", ""): each for each in function.get("attribute_proto", [])}
        arguments = defaults | messages.attributes(message, scope.arguments)
        if any("g" in each for each in arguments.values()):  # whose names are of another scope
            raise ValueError("a graph as an argument of a function is not supported")
        opset = _supported(messages.opset(function, scope.opset))
        inner = _Scope(collections.ChainMap({}, values), opset, arguments, scope.depth + 1)
        nodes = self._nodes(function.get("node", []), inner)
        for outside, inside in zip(message.get("output", []), function.get("output", [])):
            if value := self._find(inner, inside):  # and not an input that was left out
                scope.values[outside] = value
        return nodes

    def _attribute(self, message: Message, scope: _Scope, types: Types) -> Any:
        field = ATTRIBUTE_FIELDS.get(message.get("type", 0))
        value = message.get(field or "")
        match field:
            case "f" | "i" | "s":
                return {"f": 0.0, "i": 0, "s": ""}[field] if value is None else value
            case "floats" | "ints":
                return () if value is None else tuple(value.tolist())
            case "strings":
                return tuple(value or ())
            case "t":
                return TypedTensor(*self._tensor(value or {}))
            case "g":
                return self._body(value or {}, scope, types)
            case "tp":
                return messages.element_type({"type": value or {}})
        raise ValueError(f"the type of attribute {message.get('name')!r} is not supported")

    def _body(self, message: Message, scope: _Scope, passed: Types) -> Body:
        inner = dataclasses.replace(scope, values=scope.values.new_child(), depth=scope.depth + 1)
        nodes, fed, results = self._graph(message, inner, passed)
        shapes = [*map(messages.shape, message.get("output", []))]
        schedule = Schedule(producers_of(nodes), fed, results)
        return Body(schedule, [self.types.get(value) for value in results], shapes)

    def _add_constant(self, message: Message, scope: _Scope) -> None:
        attributes, outputs = (
            messages.attributes(message, scope.arguments),
            message.get("output", []),
        )
        if len(attributes) != 1 or len(outputs) != 1:
            raise ValueError("it must have one value, and one output")
        ((key, attribute),) = attributes.items()
        value = self._attribute(attribute, scope, [])
        if not isinstance(value, TypedTensor):
            if not (name := _CONSTANT_TYPES.get(key.removeprefix("value_").removesuffix("s"))):
                raise ValueError(f"attribute {key!r} is not supported")
            value = TypedTensor(as_tensor(value, key, "load", name), TYPES[name])
        self._add_weight(scope, outputs[0], *value)

    def _tensor(self, message: Message) -> tuple[Tensor, ElementType]:
        if (key := id(message)) not in self._tensors_read:
            self._tensors_read[key] = self.tensors.read(message)
        return self._tensors_read[key], numbered(message.get("data_type"))

    def _add_weight(self, scope: _Scope, name: str, value: Tensor, type: ElementType) -> None:
        self.weights[self._add_value(scope, name, type)] = value

    def _add_value(self, scope: _Scope, name: str, type: ElementType | None) -> str:
        if not name or name in scope.values.maps[0]:
            raise ValueError(f"two values are named {name!r}" if name else "a value has no name")
        unique = name
        while unique in self.types or (scope.depth and unique in self._outermost_names):
            unique += f"#{len(self.types)}"
        scope.values[name], self.types[unique] = unique, type
        return unique

    @functools.cached_property
    def _outermost_names(self) -> set[str]:
        """These stay as they are, since `execute` takes them."""
        return {x for node in self.model["graph"].get("node", []) for x in node.get("output", [])}

    def _find(self, scope: _Scope, name: str) -> str:
        if not name or name not in scope.values:
            raise ValueError(f"nothing gives the value {name!r}")
        return scope.values[name]


def _bound(kind: str, settings: Settings, gives: Types) -> Callable[..., Any]:
    return OPS[kind].bound(settings, gives)


def _supported(opset: int) -> int:
    if opset not in OPSETS:
        raise ValueError(
            f"it has version {opset} of ONNX's ops, and minitf runs {OPSETS[0]} to {OPSETS[-1]}. "
            "onnx.version_converter can change that"
        )
    return opset
