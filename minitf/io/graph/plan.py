"""Running a graph: which nodes, in what order, and when each result can be let go."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from minitf.core.tensor import Tensor
from minitf.io.graph.nodes import Node, Port


class Plan:
    """The steps that lead to `outputs` from the weights and the nodes that are `fed`."""

    def __init__(
        self, nodes: Mapping[str, Node], fed: Collection[str], outputs: Sequence[Port]
    ) -> None:
        order = _depth_first(nodes, fed, [port.node for port in outputs])
        missing = [name for name in order if nodes[name].op == "Placeholder"]
        if missing:
            raise ValueError(f"the outputs depend on inputs that are not given: {missing}")
        order = [name for name in order if nodes[name].op != "Const"]
        last_reader = {name: name for name in order}
        for name in order:
            last_reader.update({port.node: name for port in nodes[name].inputs})
        for port in outputs:
            last_reader.pop(port.node, None)
        spent: dict[str, list[str]] = {name: [] for name in order}
        for name, reader in last_reader.items():
            spent[reader].append(name)
        self.steps = [(name, nodes[name], spent[name]) for name in order]
        self.outputs = outputs

    def run(self, values: dict[str, Sequence[Tensor]]) -> list[Tensor]:
        """`values` holds each live node's outputs. It starts with the weights and the inputs."""
        for name, node, spent in self.steps:
            try:
                result = node.run(*[values[source][output] for source, output in node.inputs])
            except (TypeError, ValueError, IndexError) as error:
                kind = next(k for k in (TypeError, ValueError, IndexError) if isinstance(error, k))
                raise kind(f"node {name!r} ({node.op}): {error}") from error
            values[name] = (result,) if isinstance(result, Tensor) else result
            del result
            for source in spent:
                del values[source]  # the last reference, unless a gradient tape has one
        # Views of their own, so that disposing of an output cannot harm a weight or an input.
        return [values[name][output].clone() for name, output in self.outputs]


def _depth_first(nodes: Mapping[str, Node], fed: Collection[str], goals: list[str]) -> list[str]:
    """Each node after those it needs. Finishing one branch at a time keeps few results alive."""
    order, seen = [], set(fed)
    stack = [(name, False) for name in reversed(goals)]
    while stack:
        name, is_ready = stack.pop()
        if is_ready:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            stack.append((name, True))
            stack.extend((need, False) for need in reversed(nodes[name].needs))
    return order
