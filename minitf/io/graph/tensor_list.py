"""A list of tensors as one value of a graph: a sequence in ONNX, a tensor list in TensorFlow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from minitf.core.tensor import Tensor


class TensorList:
    """Like a tensor, it never changes. It is no Python list, which would be several outputs."""

    def __init__(self, items: Iterable[Tensor] = ()) -> None:
        self.items = tuple(items)

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.items)
