"""A graph and the functions that it calls, each as nodes that are known to be sound."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any, NamedTuple

from minitf.core.tensor import Tensor
from minitf.io.files.documents import expect, field
from minitf.io.graph.faults import MAX_NESTING, Faults
from minitf.io.tensorflow.nodes import (
    GraphNode,
    NodeOutput,
    check_output,
    in_order,
    parse_output,
    read_nodes,
    require_few_nodes,
)

# Within a function, an input is "node:output:number". Most ops have one output, or one list.
_OUTPUT_NAMES = {
    "FusedBatchNorm": "y batch_mean batch_variance",
    "ListDiff": "out idx",
    "MaxPoolWithArgmax": "output argmax",
    "Merge": "output value_index",
    "NonMaxSuppressionV4": "selected_indices valid_outputs",
    "NonMaxSuppressionV5": "selected_indices selected_scores valid_outputs",
    "Qr": "q r",
    "RaggedGather": "output_nested_splits output_dense_values",
    "RaggedRange": "rt_nested_splits rt_dense_values",
    "SparseFillEmptyRows": "output_indices output_values empty_row_indicator reverse_index_map",
    "SparseReshape": "output_indices output_shape",
    "StringNGrams": "ngrams ngrams_splits",
    "StringSplit": "indices values shape",
    "Switch": "output_false output_true",
    "TensorArrayConcatV3": "value lengths",
    "TensorArrayV3": "handle flow",
    "TensorListConcat": "tensor lengths",
    "TensorListPopBack": "output_handle tensor",
    "TopKV2": "values indices",
    "Unique": "y idx",
}


class Function(NamedTuple):
    nodes: dict[str, GraphNode]  # in order, with a placeholder for each parameter
    parameters: list[str]
    results: list[NodeOutput]
    effects: list[str]  # nodes that must run, though no result needs them


class Library:
    """Reading it notes the `faults` of every node. If there are none, `check` comes next."""

    def __init__(self, topology: Any, weights: Mapping[str, Tensor], faults: Faults) -> None:
        listing = expect(topology.get("library") or {}, dict, "'library'").get("function", [])
        self._definitions = {
            field(field(each, "signature", dict, "a function"), "name", str, "a function"): each
            for each in expect(listing, list, "the library's 'function'")
        }
        self.main = self.in_file_order = read_nodes(topology.get("node"), weights, faults)
        self._bodies: dict[str, dict[str, GraphNode]] = {}  # of the functions that are called
        self.functions: dict[str, Function] = {}
        waiting = list(self.main.items())
        for name, node in waiting:  # which grows
            for called in node.calls:
                if called not in self._definitions:
                    faults.note(f"{node.op}: the library has no function {called!r}", name)
                elif called not in self._bodies:
                    entries = self._entries(called)
                    self._bodies[called] = read_nodes(entries, weights, faults) if entries else {}
                    waiting += self._bodies[called].items()
            require_few_nodes(len(waiting))

    def every_node(self) -> list[tuple[str, GraphNode]]:
        return [pair for nodes in (self.main, *self._bodies.values()) for pair in nodes.items()]

    def check(self) -> None:
        self.main = in_order(self.main)
        for name in self._bodies:
            try:
                self.functions[name] = self._function(name)
            except ValueError as error:
                raise ValueError(f"in the function {name!r}, {error}") from None
        self._measure(self.main, (), {})

    def op_counts(self) -> collections.Counter[str]:
        counts = collections.Counter(node.op for _, node in self.every_node())
        parameters = sum(len(function.parameters) for function in self.functions.values())
        return counts - collections.Counter(Placeholder=parameters)

    def _arguments(self, function: str, key: str) -> list[str]:
        listing = self._definitions[function]["signature"].get(key, [])
        owner = f"{key!r} of the function {function!r}"
        return [field(each, "name", str, owner) for each in expect(listing, list, owner)]

    def _entries(self, function: str) -> list[Any]:
        own = self._definitions[function].get("nodeDef", [])
        given = [{"name": x, "op": "Placeholder"} for x in self._arguments(function, "inputArg")]
        return [*given, *expect(own, list, f"'nodeDef' of the function {function!r}")]

    def _function(self, name: str) -> Function:
        definition, nodes = self._definitions[name], self._bodies[name]

        def find(node: str) -> str:
            """The converter puts the function's name before each constant's. It misses some
            mentions of them, and renames others that only begin like one.
            """
            spellings = (node, f"{name}/{node}", node.removeprefix(f"{name}/"))
            return next((each for each in spellings if each in nodes), node)

        def resolve(source: NodeOutput) -> NodeOutput:
            node, _, output = source.node.partition(":")
            if (node := find(node)) not in nodes:
                return source
            return NodeOutput(node, _first_number(nodes[node], output) + source.number)

        def returned(key: str, output: str) -> str:
            return str(field(definition.get(key, {}), output, str, repr(key)))

        nodes = {
            key: node._replace(inputs=[*map(resolve, node.inputs)], after=[*map(find, node.after)])
            for key, node in nodes.items()
        }
        results = [
            check_output(resolve(parse_output(returned("ret", output))), nodes, "a result")
            for output in self._arguments(name, "outputArg")
        ]
        controls = expect(definition.get("controlRet", {}), dict, "'controlRet'")
        effects = [find(returned("controlRet", key)) for key in controls]
        effects = [node for node in effects if node in nodes]  # the converter may strip an Assert
        return Function(in_order(nodes), self._arguments(name, "inputArg"), results, effects)

    def _measure(
        self,
        nodes: Mapping[str, GraphNode],
        callers: tuple[str, ...],
        known: dict[str, tuple[int, int]],
    ) -> tuple[int, int]:
        """How many nodes there are with every call written out, and how deep the calls go."""
        size, depth = len(nodes), 0
        for called in (called for node in nodes.values() for called in node.calls):
            if called in callers:
                raise ValueError(f"the function {called!r} calls itself, which is not supported")
            if called not in known and len(callers) < MAX_NESTING:
                known[called] = self._measure(self._bodies[called], (*callers, called), known)
            inner_size, inner_depth = known.get(called, (0, 0))
            size, depth = size + inner_size, max(depth, inner_depth + 1)
            if len(callers) + depth > MAX_NESTING:
                raise ValueError(f"the graph's functions nest over {MAX_NESTING} deep, the limit")
        require_few_nodes(size)
        return size, depth


def _first_number(node: GraphNode, output: str) -> int:
    """Where the output of this name starts, among all of a node's."""
    names = (_OUTPUT_NAMES.get(node.op) or _OUTPUT_NAMES.get(node.op[:-2], "")).split()
    if not names or not output:
        return 0
    if output not in names:
        raise ValueError(f"the output {output!r} of {node.op} is not supported")
    return node.output_count - 1 if output == "output_dense_values" else names.index(output)
