"""From a topology's JSON to nodes that are known to be sound."""

from __future__ import annotations

import graphlib
import re
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.graph.faults import Faults
from minitf.io.graph.graph import fits
from minitf.io.tensorflow.control_ops import CALLS
from minitf.io.tensorflow.op import Settings
from minitf.io.tensorflow.table import OPS


class NodeOutput(NamedTuple):
    """One output of one node."""

    node: str
    number: int

    def __str__(self) -> str:
        """Its name as a value of a `Graph`."""
        return f"{self.node}:{self.number}" if self.number else self.node


class GraphNode(NamedTuple):
    entry: dict[str, Any]  # as in the file
    op: str
    inputs: list[NodeOutput]
    after: list[str]  # nodes that must run first, though nothing of theirs is read
    run: Callable[..., Any]
    settings: Settings
    output_count: int

    @property
    def needs(self) -> list[str]:
        return [output.node for output in self.inputs] + self.after

    @property
    def calls(self) -> list[str]:
        """The names of the functions that it calls."""
        groups = self.settings.values() if self.op in CALLS else ()
        return [name for group in groups for name in ([group] if isinstance(group, str) else group)]


def parse_output(text: str) -> NodeOutput:
    """Read "name:1". A bare "name" is output 0."""
    match = re.fullmatch(r"(.*):([0-9]{1,9})", text)
    return NodeOutput(match[1], int(match[2])) if match else NodeOutput(text, 0)


def check_output(output: NodeOutput, nodes: Mapping[str, GraphNode], reader: str) -> NodeOutput:
    if output.node not in nodes:
        raise ValueError(f"{reader} names the node {output.node!r}, which is not in the graph")
    if output.number >= (count := nodes[output.node].output_count):
        raise ValueError(
            f"{reader} names output {output.number} of {output.node!r}, which has {count}"
        )
    return output


def read_nodes(entries: Any, weights: Mapping[str, Tensor], faults: Faults) -> dict[str, GraphNode]:
    """The nodes by name, in the file's order."""
    if not isinstance(entries, list) or not entries:
        raise ValueError(f"the graph's 'node' must be a list of nodes, not {reprlib.repr(entries)}")
    require_few_nodes(len(entries))
    nodes: dict[str, GraphNode] = {}
    for position, entry in enumerate(entries):
        name = entry.get("name") if isinstance(entry, dict) else None
        try:
            if not isinstance(name, str) or not name:
                name = f"number {position}"
                raise ValueError("a node must be an object with a name")
            if name.startswith("^") or parse_output(name).node != name:
                raise ValueError("a node's name cannot begin with '^', or end like an output's")
            if name in nodes:
                raise ValueError("two nodes have one name")
            nodes[name] = read_node(entry)
            if nodes[name].op == "Const":
                _check_weight(weights.get(name), nodes[name].settings["value"])
        except ValueError as error:
            faults.note(str(error), str(name))
    return nodes


def require_few_nodes(count: int) -> None:
    if count > limits.MAX_GRAPH_NODES:
        raise ValueError(
            f"the graph has over {limits.MAX_GRAPH_NODES} nodes, counting a function's at each "
            "call. The limit is tf.io.limits.MAX_GRAPH_NODES"
        )


def read_node(entry: dict[str, Any]) -> GraphNode:
    op, sources, attributes = entry.get("op"), entry.get("input", []), entry.get("attr", {})
    if not isinstance(op, str) or op not in OPS:
        raise ValueError(f"unsupported op {repr(op)[:80]}")
    if not isinstance(sources, list) or not all(isinstance(source, str) for source in sources):
        raise ValueError(f"{op}: 'input' must be a list of names, not {reprlib.repr(sources)}")
    if not isinstance(attributes, dict):
        raise ValueError(f"{op}: 'attr' must be an object, not {reprlib.repr(attributes)}")
    inputs = [parse_output(source) for source in sources if not source.startswith("^")]
    after = [source[1:] for source in sources if source.startswith("^")]
    try:
        return GraphNode(entry, op, inputs, after, *OPS[op].bind(attributes, len(inputs)))
    except ValueError as error:
        raise ValueError(f"{op}: {error}") from None


def _check_weight(weight: Tensor | None, declared: Any) -> None:
    if weight is None:
        raise ValueError("Const: no weight has the node's name")
    if not fits(weight.shape, declared or None):  # a shape left blank looks like a scalar's
        raise ValueError(f"Const: the node has shape {declared}, but its weight {weight.shape}")


def in_order(nodes: Mapping[str, GraphNode]) -> dict[str, GraphNode]:
    """Each after those that it needs. A loop's way back, into a `Merge`, does not count."""
    needs = {}
    for name, node in nodes.items():
        for output in node.inputs:
            check_output(output, nodes, f"node {name!r}")
        for earlier in node.after:
            if earlier not in nodes:
                raise ValueError(f"node {name!r} waits for {earlier!r}, which is not in the graph")
        needs[name] = [need for need in node.needs if nodes[need].op != "NextIteration"]
        if len(needs[name]) < len(node.needs) and node.op != "Merge":
            raise ValueError(f"node {name!r} follows a NextIteration, as only a Merge may")
    try:
        return {name: nodes[name] for name in graphlib.TopologicalSorter(needs).static_order()}
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1][:8]))
        raise ValueError(f"the graph has a cycle, through {cycle}") from None
