"""From TensorFlow's nodes to the runner's. A function becomes a schedule, which its callers share.

Every constant is one of the graph's weights, so a node that calls a function also reads the
weights in it. A node that may be dead reads the nodes that it waits for, to see whether they are.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from minitf.io.graph.graph import Node, producers_of
from minitf.io.graph.schedule import DEAD, Schedule
from minitf.io.tensorflow.attributes import FunctionName
from minitf.io.tensorflow.control_ops import CALLS, FRAMES, SWITCHES
from minitf.io.tensorflow.frames import without_frames
from minitf.io.tensorflow.library import Function, Library
from minitf.io.tensorflow.list_ops import ARRAYS, LISTS
from minitf.io.tensorflow.lookup_ops import FILLERS, MAKERS
from minitf.io.tensorflow.nodes import GraphNode, NodeOutput, read_node
from minitf.io.tensorflow.table import NEVER_COMPILED

# Waiting for one of these, or for anything after one, can change what a run does.
_DECISIVE = {*FRAMES, *CALLS, *FILLERS, "Assert", "CheckNumerics", "Print"}
# An output of these may be dead, a list or a table, or stand for an array that changes in place.
_NOT_ONLY_TENSORS = {*SWITCHES, *CALLS, *LISTS, *ARRAYS, *MAKERS}


class _Body(NamedTuple):
    schedule: Schedule
    result_count: int

    def run(self, weights: Mapping[str, Any], *inputs: Any) -> list[Any]:
        captured = [weights[name] for name in self.schedule.captured]
        return self.schedule.run(*inputs, *captured)[: self.result_count]


class _Scope:
    """The names of the values in a graph, or in one function."""

    def __init__(self, nodes: Mapping[str, GraphNode]) -> None:
        self.nodes = nodes
        self.conditional: set[str] = set()
        for name, node in nodes.items():
            if node.op in _DECISIVE or not self.conditional.isdisjoint(node.needs):
                self.conditional.add(name)

    def value(self, output: NodeOutput) -> str:
        """A constant that waits is a weight, "name", and also a node that passes it on."""
        is_gated = self.nodes[output.node].op == "Const" and output.node in self.conditional
        return f"{output.node}:0" if is_gated else str(output)

    def end(self, name: str) -> str:
        """A value that is alive once a node has run."""
        node = self.nodes[name]
        has_one = node.output_count and node.op not in SWITCHES
        return self.value(NodeOutput(name, 0)) if has_one else f"^{name}"

    def writes(self, name: str) -> list[str]:
        node = self.nodes[name]
        if node.op == "NextIteration":  # "name" is what it gave on the pass before
            return [f"{name}:0"]
        outputs = [self.value(NodeOutput(name, number)) for number in range(node.output_count)]
        return list(dict.fromkeys([*outputs, self.end(name)]))


class Linker:
    """`given(name, node)` is the hash table that stands for a node, or None."""

    def __init__(
        self, library: Library, constants: Container[str], given: Callable[[str, GraphNode], Any]
    ) -> None:
        self._library, self._constants, self._given = library, constants, given
        self._bodies: dict[str, _Body] = {}
        self._main = _Scope(library.main)
        self.every_node: list[Node] = []  # with those in functions

    def producers(self) -> dict[str, Node]:
        return self._producers(self._main)

    def ends(self) -> list[str]:
        return [*map(self._main.end, self._main.nodes)]

    def _producers(self, scope: _Scope) -> dict[str, Node]:
        made = []
        for name, node in scope.nodes.items():
            is_local = node.op == "Placeholder" and scope is not self._main
            if not is_local and (value := self._given(name, node)) is not None:
                bind = functools.partial(_giver, value)
                made.append(Node(name, node.op, [], [name], bind, gives_tensors=False))
            elif node.op != "Placeholder" and (node.op != "Const" or name in scope.conditional):
                made.append(self._node(name, node, scope))
        self.every_node += made
        return producers_of(without_frames(scope.nodes, made))

    def _node(self, name: str, node: GraphNode, scope: _Scope) -> Node:
        reads, after = [*map(scope.value, node.inputs)], [*map(scope.end, node.after)]
        entry = copy.deepcopy(node.entry)
        bind: Callable[[], Callable[..., Any]] = functools.partial(_bind, entry)
        bodies = {called: self._body(called) for called in node.calls}
        if node.op == "Const":
            reads, bind = [name], functools.partial(_bind, {"op": "Identity", "input": [name]})
        elif bodies:
            _check_calls(name, node, bodies)
            weights = [*dict.fromkeys(x for b in bodies.values() for x in b.schedule.captured)]
            if hidden := [x for x in weights if x in scope.nodes and scope.nodes[x].op != "Const"]:
                raise ValueError(f"a node and a function's constant are both named {hidden[0]!r}")
            reads += weights
            bind = functools.partial(_bind_call, entry, bodies, weights)
        writes = scope.writes(name)
        if name in scope.conditional and node.op != "Merge":
            bind = functools.partial(_bind_unless_dead, bind, len(reads), len(writes))
            reads, after = reads + after, []
        may_compile = all(body.schedule.may_compile for body in bodies.values())
        may_compile &= node.op not in NEVER_COMPILED
        made = Node(name, node.op, reads, writes, bind, after, may_compile)
        made.gives_tensors = node.op not in _NOT_ONLY_TENSORS
        if name not in scope.conditional:
            made.run = node.run  # it has been bound once already
        return made

    def _body(self, name: str) -> _Body:
        if name not in self._bodies:
            self._bodies[name] = self._link(self._library.functions[name], name)
        return self._bodies[name]

    def _link(self, function: Function, name: str) -> _Body:
        scope = _Scope(function.nodes)
        outputs = [*map(scope.value, function.results), *map(scope.end, function.effects)]
        schedule = Schedule(self._producers(scope), function.parameters, outputs)
        if hidden := [value for value in schedule.captured if value not in self._constants]:
            raise ValueError(f"the function {name!r} needs {hidden[0]!r}, which is inside a loop")
        return _Body(schedule, len(function.results))


def _check_calls(name: str, node: GraphNode, bodies: Mapping[str, _Body]) -> None:
    is_chooser = node.op.endswith(("If", "Case"))  # whose first input is not passed on
    for key, setting in node.settings.items():
        wanted = len(node.inputs) - is_chooser, 1 if key == "cond" else node.output_count
        for called in setting if isinstance(setting, tuple) else [setting]:
            found = len(bodies[called].schedule.fed), bodies[called].result_count
            if found != wanted:
                raise ValueError(
                    f"node {name!r} ({node.op}) needs a function of {wanted[0]} inputs and "
                    f"{wanted[1]} outputs, but {called!r} has {found[0]} and {found[1]}"
                )


def _giver(value: Any) -> Callable[[], Any]:
    return lambda: value


def _bind(entry: dict[str, Any]) -> Callable[..., Any]:
    return read_node(entry).run


def _bind_call(
    entry: dict[str, Any], bodies: Mapping[str, _Body], weight_names: Sequence[str]
) -> Callable[..., Any]:
    node = read_node(entry)

    def run(*values: Any) -> Any:
        weights = dict(zip(weight_names, values[len(node.inputs) :]))

        def function(setting: Any) -> Any:
            if isinstance(setting, FunctionName):
                return functools.partial(bodies[setting].run, weights)
            return [*map(function, setting)]

        functions = {key: function(setting) for key, setting in node.settings.items()}
        results = node.run(*values[: len(node.inputs)], **functions)
        return results or None

    return run


def _bind_unless_dead(
    bind: Callable[[], Callable[..., Any]], input_count: int, output_count: int
) -> Callable[..., Any]:
    run, dead = bind(), (DEAD,) * output_count

    def run_unless_dead(*values: Any) -> Any:
        for value in values:
            if value is DEAD:
                return dead
        result = run(*values[:input_count])
        return [*result, None] if isinstance(result, tuple | list) else result  # None for "^name"

    return run_unless_dead
