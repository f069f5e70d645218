"""The second graph in a file, `modelInitializer`, which runs once, at load, to fill hash tables."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.files.documents import expect, field
from minitf.io.graph.schedule import Schedule
from minitf.io.tensorflow.library import Library
from minitf.io.tensorflow.linking import Linker
from minitf.io.tensorflow.lookup_ops import FILLERS, MAKERS, HashTable
from minitf.io.tensorflow.nodes import GraphNode, parse_output
from minitf.io.tensorflow.source_ops import range_length

# Loading must be cheap, so it runs only these ops, and those that take memory share a budget.
_COSTLY = {*FILLERS, "Cast", "Range", "Reshape"}
INITIALIZER_OPS = frozenset([
    *_COSTLY, *MAKERS, "Const", "Identity", "IdentityN", "NoOp", "PartitionedCall", "Placeholder",
    "Shape", "Size", "StatefulPartitionedCall",
])  # fmt: skip
_USES, _ALLOWANCE = 16, 2**20  # the budget: so many uses of each constant value, and so many more


class Tables:
    """An older graph names a table as the initializer does. A newer one takes it as an input."""

    def __init__(self) -> None:
        self._shared: dict[tuple[str, str], HashTable] = {}
        self._inputs: dict[str, HashTable] = {}

    def find(self, name: str, node: GraphNode) -> HashTable | None:
        """The table that a node of the main graph stands for, if any."""
        if node.op in MAKERS:
            return self._shared.get(_key(name, node))
        if node.op == "Placeholder" and node.settings["dtype"] == "resource":
            if name not in self._inputs:
                raise ValueError(f"the input {name!r} is a resource that no initializer gives")
            return self._inputs[name]
        return None

    def fill(
        self, library: Library, constants: Mapping[str, Tensor], document: Mapping[str, Any]
    ) -> None:
        linker = Linker(library, constants, self._make)
        producers, budget = linker.producers(), _Budget(constants)
        for node in linker.every_node:
            if node.op in _COSTLY:
                node.run = functools.partial(budget.spend, node.op, node.run)
        given = _resources(document.get("initializerSignature"), "outputs")
        schedule = Schedule(producers, [], [*given, *linker.ends()])
        if missing := [name for name in schedule.captured if name not in constants]:
            raise ValueError(f"nothing gives the value {missing[0]!r}")
        results = schedule.run(*[constants[name] for name in schedule.captured])
        by_id = {id: x for id, x in zip(given.values(), results) if isinstance(x, HashTable)}
        wanted = _resources(document.get("signature"), "inputs")
        self._inputs = {name: by_id[id] for name, id in wanted.items() if id in by_id}

    def _make(self, name: str, node: GraphNode) -> HashTable | None:
        return self._shared.setdefault(_key(name, node), node.run()) if node.op in MAKERS else None


def _key(name: str, node: GraphNode) -> tuple[str, str]:
    return node.settings["container"], node.settings["shared_name"] or name


class _Budget:
    def __init__(self, constants: Mapping[str, Tensor]) -> None:
        self._left = _USES * sum(x.size for x in constants.values()) + _ALLOWANCE

    def spend(self, op: str, run: Callable[..., Any], *inputs: Any) -> Any:
        if op == "Range":
            self._left -= range_length(*(x.reshape([]).numpy()[()] for x in inputs[:3]))
        else:
            self._left -= sum(x.size for x in inputs[:3] if isinstance(x, Tensor))
        if self._left < 0:
            raise ValueError("it makes far more values than its constants hold")
        return run(*inputs)


def _resources(signature: Any, key: str) -> dict[str, str]:
    """The id of each value in a signature that has one."""
    entries = expect(expect(signature or {}, dict, "a signature").get(key, {}), dict, repr(key))
    return {
        str(parse_output(field(entry, "name", str, "a resource"))): str(entry["resourceId"])
        for entry in entries.values()
        if isinstance(entry, dict) and "resourceId" in entry
    }
