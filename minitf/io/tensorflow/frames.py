"""The older kind of loop, which is a cycle in the graph. Each becomes one node, with a body.

Values come into a loop's frame through `Enter` nodes, go round through `NextIteration` nodes, and
leave through `Exit` nodes. On each pass, switches leave either the exits or the next values dead.
"""

from __future__ import annotations

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from minitf.core.tensor import Tensor
from minitf.io.graph.faults import MAX_NESTING
from minitf.io.graph.graph import Node, producers_of
from minitf.io.graph.loops import count_pass
from minitf.io.graph.schedule import DEAD, Schedule
from minitf.io.tensorflow.nodes import GraphNode, read_node

Frame: TypeAlias = tuple[str, ...]  # the names of the loops around a node, from the outermost


def without_copied_constants(
    nodes: Mapping[str, GraphNode], weights: Mapping[str, Tensor]
) -> dict[str, GraphNode]:
    """The converter copies a constant into each loop that it enters. With that undone, a weight
    is still one weight, and training it by its own name has an effect.
    """
    changed = dict(nodes)
    for name, node in nodes.items():
        is_copy = node.op == "Const" and name.startswith("ConstantFolding/") and "_enter" in name
        if is_copy and len(node.after) == 1 and (enter := nodes[node.after[0]]).op == "Enter":
            ours, theirs = weights[name], weights.get(enter.inputs[0].node)
            if theirs is not None and np.array_equal(ours.numpy(), theirs.numpy()):
                changed[name] = read_node({"op": "Identity", "input": node.after})
    return changed


def without_frames(nodes: Mapping[str, GraphNode], made: Sequence[Node]) -> list[Node]:
    """Those of the nodes `made` that are in no loop, and a node for each outermost loop."""
    frames = _frames(nodes)
    members, entering = collections.defaultdict(list), collections.defaultdict(list)
    for node in made:
        members[frames[node.name]].append(node)
        if node.op == "Enter" and not (settings := nodes[node.name].settings)["is_constant"]:
            entering[*frames[node.name], settings["frame_name"]].append(node.name)
    for frame in sorted(filter(None, members), key=len, reverse=True):
        members[frame[:-1]].append(_as_loop(frame[-1], members[frame], entering[frame]))
    return members[()]


def _frames(nodes: Mapping[str, GraphNode]) -> dict[str, Frame]:
    """Where each node runs, which is where its inputs are. The nodes come in order."""
    runs_in: dict[str, Frame] = {}
    gives_to: dict[str, Frame] = {}
    for name, node in nodes.items():
        around = {gives_to[need] for need in node.needs if need in gives_to}
        frame = runs_in[name] = gives_to[name] = max(around, key=len, default=())
        if any(other != frame[: len(other)] for other in around):
            raise ValueError(f"node {name!r} has inputs from two different loops")
        if node.op in ("Exit", "NextIteration") and not frame:
            raise ValueError(f"node {name!r} ({node.op}) is in no loop")
        if node.op == "Exit":
            gives_to[name] = frame[:-1]
        elif node.op == "Enter":
            gives_to[name] = (*frame, node.settings["frame_name"])
            if len(frame) >= MAX_NESTING:
                raise ValueError(f"the graph's loops nest over {MAX_NESTING} deep, the limit")
    for name, node in nodes.items():
        for need in node.needs:
            if nodes[need].op == "NextIteration" and runs_in[need] != runs_in[name]:
                raise ValueError(f"node {name!r} is outside the loop of its input {need!r}")
    return runs_in


class _Pass:
    """What one pass gives. As one value, since the outputs of a schedule cannot be dead."""

    def __init__(self, exit_count: int, *values: Any) -> None:
        self.exits, self.nexts = values[:exit_count], values[exit_count:]


def _as_loop(name: str, members: list[Node], entering: list[str]) -> Node:
    exits = [node.name for node in members if node.op == "Exit"]
    nexts = [node for node in members if node.op == "NextIteration"]
    results = [*exits, *(node.writes[0] for node in nexts)]
    end = Node(name, "pass", results, ["^"], _binder(_Pass, len(exits)))
    fed = [*entering, *(node.name for node in nexts)]
    body = Schedule(producers_of([*members, end]), fed, end.writes)
    bind = _binder(_loop, body, len(entering), len(exits))
    return Node(name, "loop", [*entering, *body.captured], exits, bind, (), body.may_compile)


def _binder(function: Any, *settings: Any) -> Any:
    """A node's `bind`, which can be pickled."""
    return functools.partial(functools.partial, function, *settings)


def _loop(body: Schedule, entering: int, exit_count: int, *inputs: Any) -> Sequence[Any]:
    """What enters is alive on the first pass alone, and what goes round on all the others."""
    if any(x is DEAD for x in inputs):
        return [DEAD] * exit_count
    fed = [*inputs[:entering], *[DEAD] * (len(body.fed) - entering)]
    while True:
        (result,) = body.run(*fed, *inputs[entering:])
        if any(x is not DEAD for x in result.exits) or all(x is DEAD for x in result.nexts):
            return list(result.exits)
        count_pass()
        fed = [*[DEAD] * entering, *result.nexts]
