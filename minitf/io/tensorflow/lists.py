"""TensorFlow's lists, whose items have one dtype, and count as zeros until they are set."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from minitf.core.errors import describe
from minitf.core.tensor import Tensor
from minitf.io.graph.graph import PartialShape, fits
from minitf.io.graph.tensor_list import TensorList
from minitf.ops.allocation import allocating
from minitf.ops.shape import constructors, creation, joining, shapes, slicing

_FEW = 16  # pieces, which are cut in one go


class TypedList(TensorList):
    def __init__(self, item_dtype: str, item_shape: PartialShape) -> None:
        super().__init__()
        self.item_dtype, self.item_shape = item_dtype, item_shape
        self._last_shape: PartialShape = None  # of an item that was set

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.read, range(len(self)))

    def read(self, index: int, shape: PartialShape = None) -> Tensor:
        item: Tensor | None = self.get(index)
        if item is None:  # a view, so that many of them take no memory
            return shapes.broadcast_to(
                creation.zeros([], self.item_dtype), self._whole_shape(shape)
            )
        return item

    def with_item(self, index: int, item: Tensor) -> Self:
        if not fits(item.shape, self.item_shape):
            raise ValueError(f"a list of shape {self.item_shape} cannot hold a {describe(item)}")
        changed = super().with_item(index, item)
        changed._last_shape, changed.item_dtype = item.shape, item.dtype
        return changed

    def written(self, index: int, item: Tensor, may_grow: bool) -> Self:
        roomy = self.resized(index + 1) if may_grow and index >= len(self) else self
        return roomy.with_item(index, item)

    def scattered(self, indices: Sequence[int], x: Tensor, may_grow: bool = True) -> Self:
        """With each row of x in the place that its index gives."""
        if x.shape[:1] != (len(indices),):
            raise ValueError(f"a {describe(x)} does not have {len(indices)} rows")
        self.resized(len(indices))  # which checks the limit before any row is made
        changed = self
        for index, row in zip(indices, _cut(x, [1] * len(indices))):
            changed = changed.written(index, row.squeeze(0), may_grow)
        return changed

    def split_from(self, x: Tensor, lengths: Sequence[int]) -> Self:
        """With the pieces of x, which have these lengths."""
        if x.shape[:1] != (sum(lengths),) or min(lengths, default=0) < 0:
            raise ValueError(f"the lengths must add up to that of the {describe(x)}")
        changed = self.resized(len(lengths))
        for index, piece in enumerate(_cut(x, lengths)):
            changed = changed.with_item(index, piece)
        return changed

    def gather(self, indices: Iterable[int], shape: PartialShape) -> Tensor:
        if rows := [self.read(index, shape) for index in indices]:
            with allocating((len(rows), *rows[0].shape), "stack"):
                return joining.stack(rows)
        return creation.zeros((0, *self._whole_shape(shape)), self.item_dtype)

    def concat(self, rest: PartialShape, lengths: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        """The items end to end, and their lengths. `rest` is their shape after the first axis."""
        pieces, known = [], dict(enumerate(lengths))
        if rest is None and (example := self._last_shape or self.item_shape):
            rest = example[1:]
        for index in range(len(self)):
            pieces.append(self.read(index, None if rest is None else (known.get(index), *rest)))
        if pieces:
            with allocating((sum(map(len, pieces)), *pieces[0].shape[1:]), "concat"):
                joined = joining.concat(pieces)
        elif rest is None or None in rest:
            raise ValueError("the list is empty, and the shape of its items is not known")
        else:
            joined = creation.zeros([0, *(size or 0 for size in rest)], self.item_dtype)
        return joined, constructors.tensor([len(piece) for piece in pieces], dtype="int64")

    def _whole_shape(self, given: PartialShape) -> tuple[int, ...]:
        """Each size, from the first of these that states it."""
        known = [s for s in (given, self.item_shape, self._last_shape) if s is not None]
        stated = [[n for n in sizes if n is not None] for sizes in zip(*known)]
        if len(set(map(len, known))) != 1 or not all(stated):
            raise ValueError("an item was never set, and the shape of the items is not known")
        return tuple(sizes[0] for sizes in stated)


def _cut(x: Tensor, lengths: Sequence[int]) -> list[Tensor]:
    """By halves. A piece's gradient is as large as what it was cut from, so that n pieces cut
    straight from x would cost n times the size of x.
    """
    if len(lengths) <= _FEW:
        edges = itertools.pairwise(itertools.accumulate(lengths, initial=0))
        return [slicing.slice_axis(x, 0, range(*span)) for span in edges]
    left, right = lengths[: len(lengths) // 2], lengths[len(lengths) // 2 :]
    first, second = _cut(x, [sum(left), sum(right)])
    return _cut(first, left) + _cut(second, right)
