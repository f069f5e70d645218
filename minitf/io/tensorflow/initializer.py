"""The second graph in a file, `modelInitializer`, which runs once, at load, to fill hash tables."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.files.documents import expect, field
from minitf.io.graph.schedule import Schedule
from minitf.io.tensorflow.library import Library
from minitf.io.tensorflow.linking import Linker
from minitf.io.tensorflow.lookup_ops import FILLERS, MAKERS, HashTable
from minitf.io.tensorflow.nodes import GraphNode, parse_output
from minitf.io.tensorflow.source_ops import range_length

# Loading must be cheap, so it runs no op that can make much out of little. `Range` is watched.
INITIALIZER_OPS = frozenset([
    *MAKERS, *FILLERS, "Cast", "Const", "Identity", "IdentityN", "NoOp", "PartitionedCall",
    "Placeholder", "Range", "Reshape", "Shape", "Size", "StatefulPartitionedCall",
])  # fmt: skip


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
        producers, most = linker.producers(), sum(x.size for x in constants.values())
        if any(n.op == "Range" for f in library.functions.values() for n in f.nodes.values()):
            raise ValueError("a Range within a function is not supported")
        for node in producers.values():
            if node.op == "Range":
                node.run = functools.partial(_short_range, node.run, most)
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


def _short_range(run: Any, most: int, *limits: Tensor) -> Any:
    """It numbers the keys, so it is no longer than the constants."""
    if range_length(*(x.reshape([]).numpy()[()] for x in limits[:3])) > most:
        raise ValueError("it counts further than any table has keys")
    return run(*limits)


def _resources(signature: Any, key: str) -> dict[str, str]:
    """The id of each value in a signature that has one."""
    entries = expect(expect(signature or {}, dict, "a signature").get(key, {}), dict, repr(key))
    return {
        str(parse_output(field(entry, "name", str, "a resource"))): str(entry["resourceId"])
        for entry in entries.values()
        if isinstance(entry, dict) and "resourceId" in entry
    }
