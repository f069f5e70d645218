"""Finding the runs of layers in a network that have a quicker way than one by one.

The layers remain the definition: whenever a short cut declines to run, the network calls them.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import Connection, SymbolicTensor


class Shortcut:
    """Calls that each read only the one before, and are read only by the next."""

    # For each call in turn, the classes that will do. A subclass will not: it may compute anything.
    roles: ClassVar[tuple[tuple[type, ...], ...]]

    def __init__(self, cast: list[Connection | None]) -> None:
        self.connections = [call for call in cast if call]
        self.layers: list[Any] = [call and call.layer for call in cast]  # None for an empty role

    @staticmethod
    def suits(layer: Any, before: Connection | None) -> bool:
        """Whether a layer of the right class also has the right settings."""
        return True

    @staticmethod
    def is_complete(cast: list[Connection | None]) -> bool:
        """Whether enough of the roles are filled."""
        return all(cast)

    def run(self, x: Tensor) -> Tensor | None:
        """The output of the last layer, or None if the layers have to run themselves."""
        raise NotImplementedError

    def is_customised(self) -> bool:
        for connection in self.connections:
            if connection.layer.activity_regularizer or "call" in vars(connection.layer):
                return True
        return False

    @classmethod
    def find(cls, calls: Sequence[Connection], outputs: Sequence[SymbolicTensor]) -> Iterator[Self]:
        """Those among a network's `calls`. A call that has one reader runs just before it."""
        readers = collections.Counter([*outputs, *(x for call in calls for x in call.sources)])
        start = 0
        while start < len(calls):
            cast = cls._cast(calls[start : start + len(cls.roles)], readers)
            if cls.is_complete(cast):
                yield (found := cls(cast))
                start += len(found.connections)
            else:
                start += 1

    @classmethod
    def _cast(
        cls, calls: Sequence[Connection], readers: collections.Counter[SymbolicTensor]
    ) -> list[Connection | None]:
        """Give the first few of `calls` their roles."""
        cast: list[Connection | None] = []
        pending, before = list(calls), None
        for classes in cls.roles:
            call = pending[0] if pending and type(pending[0].layer) in classes else None
            if call and _follows(call, before, readers) and cls.suits(call.layer, before):
                before = pending.pop(0)
                cast.append(before)
            else:
                cast.append(None)
        return cast


def _follows(
    call: Connection, before: Connection | None, readers: collections.Counter[SymbolicTensor]
) -> bool:
    if isinstance(call.inputs, list) or any(
        name != "training" or value is not False for name, value in call.keywords.items()
    ):
        return False
    return not before or (call.inputs == before.output and readers[call.inputs] == 1)
