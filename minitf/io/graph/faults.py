"""What a reader finds wrong with a graph."""

from __future__ import annotations

from minitf.io.files.documents import listed

MAX_NESTING = 32  # of loops, branches and calls


class Faults:
    """All that cannot be run, for one error to list. Each is told once, however many have it."""

    def __init__(self) -> None:
        self._nodes: dict[str, list[str]] = {}

    def note(self, fault: str, node: str) -> None:
        self._nodes.setdefault(fault, []).append(node)

    def refuse_any(self) -> None:
        lines = [f"\n- {fault} (node {listed(names, 1)})" for fault, names in self._nodes.items()]
        if lines:
            raise ValueError("the graph cannot be loaded:" + "".join(lines))
