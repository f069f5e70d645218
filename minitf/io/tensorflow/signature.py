"""Which of a graph's nodes are its inputs and its outputs."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping
from typing import Any

from minitf.io.graph.graph import TensorInfo
from minitf.io.tensorflow.attributes import to_dtype, to_shape
from minitf.io.tensorflow.nodes import GraphNode, check_output, parse_output


def read_signature(
    document: Mapping[str, Any], nodes: Mapping[str, GraphNode]
) -> tuple[list[TensorInfo], list[TensorInfo]]:
    """The inputs and the outputs, from the signature, or else from the graph's loose ends."""
    metadata = document.get("userDefinedMetadata")
    override = metadata.get("signature") if isinstance(metadata, dict) else None
    signature = _as_object(override or document.get("signature"), "the signature")

    inputs = []
    for name, entry in _as_object(signature.get("inputs"), "the signature's inputs").items():
        source = _source(name, entry)
        # The converter may list variables here that it then froze, or folded away.
        node = nodes.get(parse_output(source).node)
        if node is not None and node.op != "Const" and not _is_table(node):
            if node.output_count != 1:
                raise ValueError(f"input {name!r} must be a node with one output, not a {node.op}")
            inputs.append(_described(name, entry, nodes))
    outputs = [
        _described(name, entry, nodes)
        for name, entry in _as_object(signature.get("outputs"), "the signature's outputs").items()
    ]

    read = {need for node in nodes.values() for need in node.needs}
    starts = [name for name, node in nodes.items() if node.op == "Placeholder"]
    starts = [name for name in starts if not _is_table(nodes[name])]
    ends = [name for name, node in nodes.items() if name not in read and node.output_count]
    inputs = inputs or [_described(name, {}, nodes) for name in starts]
    outputs = outputs or [_described(name, {}, nodes) for name in ends]
    if not outputs:
        raise ValueError("the graph has no outputs")
    return inputs, outputs


def _is_table(node: GraphNode) -> bool:
    """The initializer supplies such an input."""
    return node.op == "Placeholder" and node.settings["dtype"] == "resource"


def _as_object(value: Any, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise ValueError(f"{what} must be an object, not {reprlib.repr(value)}")
    return value or {}


def _source(name: str, entry: Any) -> str:
    source = entry.get("name", name) if isinstance(entry, dict) else None
    if not isinstance(source, str):
        raise ValueError(f"the signature's {name!r} must name a node: {reprlib.repr(entry)}")
    return source


def _described(name: str, entry: Any, nodes: Mapping[str, GraphNode]) -> TensorInfo:
    source = _source(name, entry)
    node = nodes[check_output(parse_output(source), nodes, f"the signature's {name!r}").node]
    try:
        shape = to_shape(entry["tensorShape"]) if "tensorShape" in entry else None
        dtype = to_dtype(entry["dtype"]) if entry.get("dtype") not in (None, "DT_INVALID") else None
    except ValueError as error:
        raise ValueError(f"the shape or dtype of the signature's {name!r} {error}") from None
    if node.op.startswith("Placeholder"):  # what the node itself declares comes first
        own = node.settings
        shape, dtype = shape if own["shape"] is None else own["shape"], own["dtype"] or dtype
    return TensorInfo(name, shape, dtype, source.removesuffix(":0"))
