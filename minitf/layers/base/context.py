"""What a layer can know about the layers that are running around it, in this thread."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TypeAlias

from minitf.backends.interface import Shape
from minitf.core.journal import Journal
from minitf.core.tensor import Tensor
from minitf.support.weak import WeakMap

# Given a weight's full name, shape and dtype, its first value.
WeightSource: TypeAlias = Callable[[str, Shape, str], Tensor]


class _Context(threading.local):
    prefix = ""  # of the names of new weights, such as "bidirectional/forward_lstm/"
    training = False  # for a layer that was not told
    losses: list[Tensor] | None = None  # from `add_loss`, during the outermost call
    journal: Journal | None = None  # the one that was kept when that call began
    weight_source: WeightSource | None = None


context = _Context()
# For the storage of a layer's result, the layer's name, if its weights are being trained.
trained_source: WeakMap[str] = WeakMap()


@contextlib.contextmanager
def weights_from(source: WeightSource) -> Iterator[None]:
    """Within the block, `source` stands in for every initializer.

    A loader uses this to check each weight against its file before any memory is spent on it.
    """
    before, context.weight_source = context.weight_source, source
    try:
        yield
    finally:
        context.weight_source = before
