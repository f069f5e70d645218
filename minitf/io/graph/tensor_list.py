"""A list of tensors as one value of a graph: a sequence in ONNX, a tensor list in TensorFlow.

A loop may set an item on every pass, so a changed list cannot be a whole copy. The items are kept
in a tree, where the digits of an index are its path, and a change copies only that path.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from typing import Any, Self, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.files import limits

_BASE = 16
_Tree: TypeAlias = dict[int | None, Any]  # a smaller tree for each digit, and under None an item


class TensorList:
    """Like a tensor, it never changes. It is no Python list, which would be several outputs."""

    def __init__(self, items: Iterable[Tensor] = ()) -> None:
        self._tree: _Tree = {}
        self._length = 0
        for item in items:
            self._tree = _with_item(self._tree, self._length, item)
            self._length += 1

    @property
    def items(self) -> tuple[Tensor, ...]:
        return tuple(self)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.get, range(self._length))

    def get(self, index: int) -> Any:
        """The tensor in this place, or None if it was never set."""
        tree, rest = self._tree, self._checked(index)
        while rest:
            rest, digit = divmod(rest, _BASE)
            tree = tree.get(digit, {})
        return tree.get(None)

    def with_item(self, index: int, item: Tensor) -> Self:
        changed = copy.copy(self)
        changed._tree = _with_item(self._tree, self._checked(index), item)
        return changed

    def resized(self, length: int) -> Self:
        if not 0 <= length <= limits.MAX_LOOP_PASSES:  # no loop could visit more
            raise ValueError(
                f"a list cannot have {length} items. The limit is tf.io.limits.MAX_LOOP_PASSES, "
                f"which is {limits.MAX_LOOP_PASSES}"
            )
        changed = copy.copy(self)
        changed._length = length
        for index in range(length, self._length):
            changed._tree = _with_item(changed._tree, index, None)
        return changed

    def appended(self, item: Tensor) -> Self:
        return self.resized(self._length + 1).with_item(self._length, item)

    def _checked(self, index: int) -> int:
        if not 0 <= index < self._length:
            raise IndexError(f"index {index} is outside a list of {self._length} items")
        return index


def _with_item(tree: _Tree, index: int, item: Tensor | None) -> _Tree:
    if not index:
        return {**tree, None: item}
    rest, digit = divmod(index, _BASE)
    return {**tree, digit: _with_item(tree.get(digit, {}), rest, item)}
