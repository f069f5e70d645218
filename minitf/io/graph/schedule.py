"""Running a graph op by op: which nodes, in what order, and when each value can be let go.

A `Program` is traced from this, so it cannot do this job: nodes are not primitives, and their
shapes are unknown until they have run. The first call, and any under a tape, have no program.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

from minitf.io.graph.graph import Node

_FAULTS = (TypeError, ValueError, IndexError)
DEAD: Any = object()  # stands for a value on the side of a branch that was not taken


class Schedule:
    """The nodes that lead to the `outputs` from the values that are `fed`.

    What else they read is `captured`: weights, and for a body, values of the graph around it.
    """

    def __init__(
        self, producers: Mapping[str, Node], fed: Sequence[str], outputs: Sequence[str]
    ) -> None:
        self.fed, self.outputs = fed, outputs
        order, self.captured = _depth_first(producers, set(fed), outputs)
        self._steps: list[tuple[Node, set[str]]] = []  # each with the values that end there
        needed = {"", *outputs}
        for node in reversed(order):
            self._steps.append((node, {*node.reads, *node.writes} - needed))
            needed.update(node.reads)
        self._steps.reverse()
        self.may_compile = all(node.may_compile for node in order)

    def compilable_part(self) -> tuple[str, ...]:
        """The last values before the nodes that cannot be compiled, as a detector's boxes are."""
        early: set[str] = set()
        late: set[str] = set()
        wanted = list(self.outputs)
        for node, _ in self._steps:
            if (
                node.may_compile
                and node.gives_tensors
                and late.isdisjoint([*node.reads, *node.after])
            ):
                early.update(node.writes)
            else:
                late.update(name for name in node.writes if name)
                wanted += node.reads
        return tuple(dict.fromkeys(name for name in wanted if name and name in early))

    def run(self, *given: Any) -> list[Any]:
        """From each value that is fed, and then each that is captured, the outputs."""
        values = dict(zip([*self.fed, *self.captured], given, strict=True))
        for node, finished in self._steps:
            inputs = [values[name] if name else None for name in node.reads]
            values.update(zip(node.writes, _results(node, inputs)))
            for name in finished:
                values.pop(name, None)  # the last reference, unless a gradient tape has one
        if dead := [name for name in self.outputs if values[name] is DEAD]:
            raise ValueError(f"{dead[0]!r} has no value, since its branch was not taken")
        return [values[name] for name in self.outputs]


def _results(node: Node, inputs: list[Any]) -> Sequence[Any]:
    try:
        result = node.run(*inputs)
    except _FAULTS as error:
        kind = next(kind for kind in _FAULTS if isinstance(error, kind))
        raise kind(f"node {node.name!r} ({node.op}): {error}") from error
    except AttributeError as error:
        if not any(error.obj is x for x in inputs):
            raise
        wrong = type(error.obj).__name__  # a list where a tensor belongs, say
        raise TypeError(f"node {node.name!r} ({node.op}): an input cannot be a {wrong}") from error
    return result if isinstance(result, tuple | list) else [result]


def _depth_first(
    producers: Mapping[str, Node], fed: Container[str], goals: Sequence[str]
) -> tuple[list[Node], list[str]]:
    """Each node after those it needs, and the values that nothing gives.

    Finishing one branch at a time keeps few values alive.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    captured: dict[str, None] = {}
    stack: list[str | Node] = [*reversed(goals)]
    while stack:
        if isinstance(item := stack.pop(), Node):
            order.append(item)
        elif not item or item in fed:
            continue
        elif (node := producers.get(item)) is None:
            captured[item] = None
        elif node not in seen:
            seen.add(node)
            stack += [node, *reversed([*node.reads, *node.after])]
    return order, list(captured)
