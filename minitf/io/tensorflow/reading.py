"""A `Graph` from the JSON of a graph model, and its weights."""

from __future__ import annotations

import collections
import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

from minitf.core.errors import describe
from minitf.core.tensor import Tensor
from minitf.io.graph.graph import Graph, Node, producers_of
from minitf.io.tensorflow.nodes import GraphNode, NodeOutput, read_node, read_nodes
from minitf.io.tensorflow.number_types import widen
from minitf.io.tensorflow.signature import read_signature
from minitf.io.tensorflow.table import NEVER_COMPILED


def read_graph(document: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Graph:
    topology = document.get("modelTopology") if isinstance(document, Mapping) else None
    if not isinstance(topology, dict):
        raise ValueError(f"'modelTopology' must be an object, not {describe(topology)}")
    nodes = read_nodes(topology.get("node"), weights)
    initializer = document.get("modelInitializer")
    if initializer and (not isinstance(initializer, dict) or initializer.get("node")):
        raise ValueError("'modelInitializer', which fills hash tables, is not supported")
    constants = {
        name: widen(weights[name], node.settings["dtype"])
        for name, node in nodes.items()
        if node.op == "Const"
    }
    computed = [
        _as_node(name, nodes, entry)
        for (name, node), entry in zip(nodes.items(), topology["node"])
        if node.op not in ("Const", "Placeholder")
    ]
    statistics = {
        source.node
        for node in nodes.values()
        if node.op.startswith("FusedBatchNorm")
        for source in node.inputs[3:]
    }
    counts = collections.Counter(node.op for node in nodes.values())
    inputs, outputs = read_signature(document, nodes)
    return Graph(producers_of(computed), constants, inputs, outputs, counts, statistics)


def _as_node(name: str, nodes: Mapping[str, GraphNode], entry: dict[str, Any]) -> Node:
    node = nodes[name]
    writes = [str(NodeOutput(name, number)) for number in range(node.output_count)]
    made = Node(
        name,
        node.op,
        [*map(str, node.inputs)],
        writes or [f"^{name}"],  # with no outputs, it can still be waited for
        functools.partial(_bind, copy.deepcopy(entry)),
        [earlier if nodes[earlier].output_count else f"^{earlier}" for earlier in node.after],
        node.op not in NEVER_COMPILED,
    )
    made.run = node.run
    return made


def _bind(entry: dict[str, Any]) -> Callable[..., Any]:
    return read_node(entry).run
