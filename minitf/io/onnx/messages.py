"""What the messages of an ONNX file say: about a value, a node, or the order of nodes."""

from __future__ import annotations

import graphlib
from collections.abc import Iterator, Mapping, Sequence

from minitf.io.files.documents import listed
from minitf.io.graph.graph import PartialShape
from minitf.io.onnx.element_types import ElementType, numbered
from minitf.io.onnx.protobuf import Message

_DEFAULT_DOMAINS = ("", "ai.onnx")


def _wrappers(info: Message) -> list[Message]:
    """Its type, and the types within that, if it is a sequence or is optional."""
    found = [info.get("type", {})]
    while holder := found[-1].get("sequence_type") or found[-1].get("optional_type"):
        found.append(holder.get("elem_type", {}))
    return found


def is_list(info: Message) -> bool:
    return any("sequence_type" in each for each in _wrappers(info))


def element_type(info: Message) -> ElementType | None:
    innermost = _wrappers(info)[-1]
    if "map_type" in innermost or "sparse_tensor_type" in innermost:
        raise ValueError(
            f"{info.get('name')!r} is a map or a sparse tensor, which is not supported"
        )
    number = innermost.get("tensor_type", {}).get("elem_type")
    return numbered(number) if number else None


def shape(info: Message) -> PartialShape:
    declared = info.get("type", {}).get("tensor_type", {}).get("shape")
    if declared is None:
        return None
    sizes = [size.get("dim_value", -1) for size in declared.get("dim", [])]
    return tuple(None if size < 0 else size for size in sizes)


def identity(message: Message, name_field: str) -> tuple[str, str, str]:
    domain = message.get("domain", "")
    domain = "" if domain in _DEFAULT_DOMAINS else domain
    return domain, message.get(name_field, ""), message.get("overload", "")


def opset(message: Message, default: int) -> int:
    """The version of the standard ops that a model or a function imports."""
    imports = message.get("opset_import", [])
    stated = [x.get("version", 0) for x in imports if x.get("domain", "") in _DEFAULT_DOMAINS]
    return int(max(stated, default=default))


def attributes(message: Message, arguments: Mapping[str, Message]) -> dict[str, Message]:
    """Within a function, one may stand for an argument, which the call may have left out."""
    found = {}
    for each in message.get("attribute", []):
        given = arguments.get(each["ref_attr_name"]) if each.get("ref_attr_name") else each
        if given is not None:
            found[each.get("name", "")] = given
    return found


def in_order(nodes: Sequence[Message]) -> list[Message]:
    """Each after those that it reads from. The format demands that, but some editors forget."""
    place = {name: i for i, node in enumerate(nodes) for name in node.get("output", []) if name}
    needs = {i: {place[x] for x in _names_read(node) if x in place} for i, node in enumerate(nodes)}
    if all(earlier < i for i in needs for earlier in needs[i]):
        return list(nodes)
    try:
        return [nodes[i] for i in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        names = ["".join(nodes[i].get("output", [])[:1]) for i in error.args[1]]
        raise ValueError(f"the graph has a cycle, through {listed(names)}") from None


def _names_read(node: Message) -> Iterator[str]:
    """By the node, or by a body of its own that does not define them."""
    yield from node.get("input", [])
    for body in (each["g"] for each in node.get("attribute", []) if "g" in each):
        nodes = body.get("node", [])
        own = {x.get("name") for x in body.get("input", []) + body.get("initializer", [])}
        own.update(name for inner in nodes for name in inner.get("output", []))
        yield from {name for inner in nodes for name in _names_read(inner)} - own
        yield from {x.get("name", "") for x in body.get("output", [])} - own
