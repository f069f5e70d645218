"""A `Graph` from the JSON of a graph model, and its weights."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from minitf.core.errors import describe
from minitf.core.tensor import Tensor
from minitf.io.files.documents import blaming, expect
from minitf.io.graph.faults import Faults
from minitf.io.graph.graph import Graph
from minitf.io.tensorflow.frames import without_copied_constants
from minitf.io.tensorflow.initializer import INITIALIZER_OPS, Tables
from minitf.io.tensorflow.library import Library
from minitf.io.tensorflow.linking import Linker
from minitf.io.tensorflow.number_types import widen
from minitf.io.tensorflow.signature import read_signature


def read_graph(document: Mapping[str, Any], weights: Mapping[str, Tensor]) -> Graph:
    topology = document.get("modelTopology") if isinstance(document, Mapping) else None
    if not isinstance(topology, dict):
        raise ValueError(f"'modelTopology' must be an object, not {describe(topology)}")
    faults, tables = Faults(), Tables()
    library, initializer = Library(topology, weights, faults), None
    second = expect(document.get("modelInitializer") or {}, dict, "'modelInitializer'")
    if second.get("node"):
        initializer = Library(second, weights, faults)
        for name, node in initializer.every_node():
            if node.op not in INITIALIZER_OPS:
                faults.note(f"{node.op} is not supported in 'modelInitializer'", name)
    faults.refuse_any()
    library.check()
    if initializer:
        with blaming("'modelInitializer'"):
            initializer.check()
            tables.fill(initializer, _constants(initializer, weights), document)

    library.main = without_copied_constants(library.main, weights)
    constants = _constants(library, weights)
    producers = Linker(library, constants, tables.find).producers()
    inputs, outputs = read_signature(document, library.in_file_order)
    for info in outputs:
        is_input = info.source in library.main and library.main[info.source].op == "Placeholder"
        if not (is_input or info.source in producers or info.source in constants):
            raise ValueError(f"the output {info.name!r} is inside a loop")
    return Graph(producers, constants, inputs, outputs, library.op_counts(), _statistics(library))


def _constants(library: Library, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: widen(weights[name], node.settings["dtype"])
        for name, node in library.every_node()
        if node.op == "Const"
    }


def _statistics(library: Library) -> set[str]:
    """Where batch norm's running averages come from, even through a function's arguments."""

    @functools.cache
    def within(function: str | None) -> set[str]:
        nodes = library.main if function is None else library.functions[function].nodes
        origins: dict[str, str] = {}
        found: set[str] = set()
        for name, node in nodes.items():  # which are in order
            sources = [origins.get(source.node, source.node) for source in node.inputs]
            if node.op in ("Identity", "Cast", "Enter", "Merge", "Switch"):
                origins[name] = sources[0]
            elif node.op.startswith("FusedBatchNorm"):
                found.update(sources[3:])
            for called in node.calls:  # from the end, since a condition is not passed on
                given = dict(zip(library.functions[called].parameters[::-1], sources[::-1]))
                found.update(given.get(value, value) for value in within(called))
        return found

    return within(None)
