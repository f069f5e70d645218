"""Stand-ins for tensors. Calling layers on them computes nothing, but draws a model's graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from minitf.layers.base.symbolic_methods import SymbolicMethods

PartialShape: TypeAlias = tuple[int | None, ...]  # None for a size that varies, such as the batch


@dataclasses.dataclass(slots=True)
class TensorType:
    """What is known of a tensor before there is any data."""

    shape: PartialShape
    dtype: str


@dataclasses.dataclass(eq=False, repr=False)
class Connection:
    """One call of a layer. A shared layer has several."""

    layer: Any  # a `Layer`, which is built on this file
    inputs: Any  # a symbolic tensor or a list of them, as given; an empty list for a model's input
    keywords: dict[str, Any]  # which can hold symbolic tensors too, such as an `initial_state`
    output_type: TensorType | list[TensorType]

    @property
    def sources(self) -> list[SymbolicTensor]:
        return symbolic_among(self.inputs, self.keywords)

    @property
    def output(self) -> Any:
        """A symbolic tensor, or a list of them if the layer returns a list."""
        if isinstance(self.output_type, list):
            return [SymbolicTensor(self, i) for i in range(len(self.output_type))]
        return SymbolicTensor(self, 0)


@dataclasses.dataclass(slots=True, eq=False, repr=False)  # frozen would be slow to make
class SymbolicTensor(SymbolicMethods):
    """One output of one call of a layer. It has a shape and a dtype, but no values.

    An op, an operator or a tensor's method on it adds a layer to the graph.

    >>> x = tf.input([10, 4])
    >>> tf.concat([x[:, 0] * 2, x.mean(1)], axis=1).shape
    (None, 8)
    """

    _connection: Connection
    _index: int

    @property
    def _type(self) -> TensorType:
        types = self._connection.output_type
        return types[self._index] if isinstance(types, list) else types

    @property
    def shape(self) -> PartialShape:
        return self._type.shape

    @property
    def dtype(self) -> str:
        return self._type.dtype

    @property
    def name(self) -> str:
        return str(self._connection.layer.name)

    @property
    def rank(self) -> int:
        return len(self.shape)

    ndim = rank

    def __hash__(self) -> int:
        return hash((self._connection, self._index))

    def _is(self, other: Any) -> bool:
        return self._connection is other._connection and self._index == other._index

    def __repr__(self) -> str:
        return f"SymbolicTensor(shape={self.shape}, from layer {self.name!r})"


def stand_in(layer: Any, types: TensorType | list[TensorType]) -> Any:
    """Symbolic tensors that are part of no graph, for asking a layer what it would return."""
    return Connection(layer, [], {}, types).output


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def each_of(x: Any, function: Callable[[Any], Any]) -> Any:
    """`function` of `x`, or of each item if it is a list."""
    return [function(item) for item in x] if isinstance(x, (list, tuple)) else function(x)


def symbolic_among(x: Any, keywords: dict[str, Any]) -> list[SymbolicTensor]:
    """The symbolic tensors in the arguments of a layer's call."""
    given = [item for value in (x, *keywords.values()) for item in as_list(value)]
    return [item for item in given if isinstance(item, SymbolicTensor)]


def substituted(argument: Any, value_of: Callable[[SymbolicTensor], Any]) -> Any:
    """An argument of a layer's call, with a value in place of each symbolic tensor."""
    if isinstance(argument, list | tuple):
        return [substituted(item, value_of) for item in argument]
    return value_of(argument) if isinstance(argument, SymbolicTensor) else argument


def one_or_list(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


def in_order(
    outputs: Iterable[SymbolicTensor], inputs: Iterable[SymbolicTensor]
) -> list[Connection]:
    """Every call between `inputs` and `outputs`, each after those that it reads from."""
    given = set(inputs)
    done: dict[Connection, None] = {}
    # A stack, and not recursion, since models can be deep.
    pending = [x._connection for x in outputs if x not in given][::-1]
    while pending:
        sources = [x._connection for x in pending[-1].sources if x not in given]
        if waiting := [source for source in sources if source not in done]:
            pending += waiting[::-1]
        else:
            done[pending.pop()] = None
    return list(done)
