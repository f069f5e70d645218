"""Finding what a layer returns by trying it on zeros, so that no layer has to state it twice."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minitf.core.scopes import pause_recording
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import PartialShape, TensorType, as_list
from minitf.ops.shape.creation import zeros

# Two tries, as (batch, any other unknown size). An output size that differs is unknown too.
SMALL_BATCHES = ((2, 32), (3, 48))
NO_BATCH = ((0, 720), (0, 1440))  # an empty batch costs nothing, for layers that allow one


def probe(call: Callable[[list[Tensor]], Any], inputs: Sequence[TensorType], empty: bool) -> Any:
    """The type of what `call` returns for a list of such `inputs`, or a list of types."""
    tries = list(NO_BATCH if empty else SMALL_BATCHES)
    if empty and all(None not in x.shape[1:] for x in inputs):
        tries = tries[:1]
    with pause_recording():  # no tape should hear this
        results = [call([_zeros(x, *sizes) for x in inputs]) for sizes in tries]
    found = [common_type(ys) for ys in zip(*map(as_list, results))]
    if empty:
        found = [TensorType(inputs[0].shape[:1] + y.shape[1:], y.dtype) for y in found]
    return found if isinstance(results[0], list | tuple) else found[0]


def common_type(tensors: Sequence[Tensor]) -> TensorType:
    """A size is known only if they all have it."""
    each_axis = zip(*(x.shape for x in tensors))
    shape: PartialShape = tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in each_axis)
    return TensorType(shape, tensors[0].dtype)


def _zeros(x: TensorType, batch: int, unknown: int) -> Tensor:
    sizes = [unknown if size is None else size for size in x.shape]
    if sizes and (x.shape[0] is None or batch == 0):
        sizes[0] = batch
    return zeros([], x.dtype).broadcast_to(sizes)
