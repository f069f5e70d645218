"""A graph of ops, once it has been read and checked."""

from __future__ import annotations

import collections
import dataclasses
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from minitf.core.tensor import Tensor

PartialShape: TypeAlias = tuple[int | None, ...] | None  # None for a size, or a rank, left open


def fits(shape: tuple[int, ...], declared: PartialShape) -> bool:
    """Whether a shape has every size that is declared."""
    if declared is None:
        return True
    return len(shape) == len(declared) and all(n in (None, m) for m, n in zip(shape, declared))


class TensorInfo(NamedTuple):
    """An input or an output of a graph model. None stands for what the file leaves open."""

    name: str  # in the signature
    shape: PartialShape
    dtype: str | None
    source: str  # the value in the graph, such as "node" or "node:1"


@dataclasses.dataclass(eq=False)
class Node:
    """One op. A value is a tensor, or whatever else its format has, such as a list of tensors."""

    name: str
    op: str
    reads: Sequence[str]  # "" is an optional input that is left out, and `run` gets None for it
    writes: Sequence[str]  # "" is an output that nothing needs
    bind: Callable[[], Callable[..., Any]]  # gives `run`. It can be pickled, as `run` often cannot
    after: Sequence[str] = ()  # values that must come first, though they are not read
    may_compile: bool = True  # False if it has a side effect, or its shapes follow its values
    gives_tensors: bool = True  # False if an output may be dead, or a list or a table

    @functools.cached_property
    def run(self) -> Callable[..., Any]:
        """From the values that it reads, the one that it writes, or a tuple or list of them."""
        return self.bind()

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "run"}


@dataclasses.dataclass(eq=False)
class Graph:
    producers: dict[str, Node]  # for each value that is neither an input nor a weight
    weights: dict[str, Tensor]
    inputs: list[TensorInfo]
    outputs: list[TensorInfo]
    op_counts: collections.Counter[str]  # with those inside loops and branches
    not_learned: set[str]  # weights such as running averages, which have no use for a gradient


def producers_of(nodes: Iterable[Node]) -> dict[str, Node]:
    return {value: node for node in nodes for value in node.writes if value}
