"""A network's graph as a flat list of steps, worked out once so that running it is a plain loop.

Each symbolic tensor gets a numbered slot, which holds its value while the network runs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import Connection, SymbolicTensor, as_list, substituted

SlotNumbers: TypeAlias = Mapping[SymbolicTensor, int]


class LayerStep:
    """One call of a layer. It empties the slots that are `finished`: no later step reads them."""

    def __init__(self, connection: Connection, slots: SlotNumbers, finished: list[int]) -> None:
        self.layer, self.keywords = connection.layer, connection.keywords
        self.takes_list = isinstance(connection.inputs, list)
        self.reads = [slots[x] for x in as_list(connection.inputs)]
        self.writes = [slots[y] for y in as_list(connection.output)]
        self.slots, self.finished = slots, finished

    def run(self, values: dict[int, Tensor]) -> None:
        x = [values[slot] for slot in self.reads] if self.takes_list else values[self.reads[0]]
        keywords = {}
        for name, given in self.keywords.items():
            keywords[name] = substituted(given, lambda each: values[self.slots[each]])
        y = self.layer(x, **keywords)
        if type(y) is Tensor:
            values[self.writes[0]] = y
        else:
            values.update(zip(self.writes, as_list(y)))
        for slot in self.finished:
            del values[slot]  # so that inference holds only a few results at a time


class LayerPlan:
    """The steps that lead from `inputs` to `outputs`, given their `connections` in order."""

    def __init__(
        self,
        inputs: Sequence[SymbolicTensor],
        connections: Sequence[Connection],
        outputs: Sequence[SymbolicTensor],
    ) -> None:
        tensors = [*inputs, *(y for c in connections for y in as_list(c.output))]
        slots = {x: slot for slot, x in enumerate(tensors)}
        self.results = [slots[y] for y in outputs]

        last_reader = {slots[x]: c for c in connections for x in c.sources}
        finished: dict[Connection, list[int]] = {c: [] for c in connections}
        for slot, reader in last_reader.items():
            if slot not in self.results:
                finished[reader].append(slot)

        self.steps = [LayerStep(c, slots, finished[c]) for c in connections]

    def run(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        values = dict(enumerate(inputs))
        for step in self.steps:
            step.run(values)
        return [values[slot] for slot in self.results]
