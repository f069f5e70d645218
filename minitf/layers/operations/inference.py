"""What an op would return for inputs of which only the types are known.

As for a layer, we try it and see. But an op need not treat axis 0 as a batch, and may fit only some
lengths, so there are several tries, from the cheapest on.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from minitf.core.convert import as_tensor
from minitf.core.dtypes import FLOATS
from minitf.core.scopes import pause_recording
from minitf.core.tensor import Tensor
from minitf.layers.base.probing import NO_BATCH, SMALL_BATCHES, common_type
from minitf.layers.base.symbolic import PartialShape, TensorType
from minitf.layers.operations.arguments import items_in, map_items
from minitf.ops.random.sampling import side_stream
from minitf.ops.shape.creation import eye

Op: TypeAlias = Callable[[list[Tensor]], Any]
Tries: TypeAlias = Sequence[tuple[int, int]]  # for each, the batch and any other unknown size

MAX_ELEMENTS = 2**26  # in an input that is made up for a try
_MISFITS = (ValueError, IndexError, ArithmeticError)


def infer(op: Op, inputs: Sequence[TensorType], constants: Sequence[Tensor]) -> Any:
    """The op's result, with a `TensorType` in place of each tensor."""
    with contextlib.suppress(*_MISFITS):
        result = _attempt(op, inputs, NO_BATCH)
        if all(0 in y.shape for y in items_in(result)):  # else the batch was summed over, or padded
            return map_items(_with_batch, result)
    errors = []
    for tries in _tries([x.shape for x in inputs] + [x.shape for x in constants]):
        try:
            return _attempt(op, inputs, tries)
        except _MISFITS as error:
            errors.append(error)
    errors[0].add_note("Unknown sizes were tried as 2 or 3 for the batch, and otherwise 32 or 48.")
    raise errors[0]


def _with_batch(y: TensorType) -> TensorType:
    return TensorType(tuple(size or None for size in y.shape), y.dtype)


def _tries(shapes: list[PartialShape]) -> Iterator[Tries]:
    yield SMALL_BATCHES
    yield (32, 32), (48, 48)  # the batch is on another axis of some input
    for size in sorted({size for shape in shapes for size in shape if size}):
        yield (2, size), (3, size)  # a length has to match a known one
    yield (2, 720), (3, 1440)  # the op reaches far along an axis


def _attempt(op: Op, inputs: Sequence[TensorType], tries: Tries) -> Any:
    with pause_recording(), side_stream():  # a random op must not use up the user's draws
        results = [op([_harmless(x, *sizes) for x in inputs]) for sizes in tries]
        for values in ([0, 2, 1], [3, 2]):  # a size may depend on them, as for `unique`
            with contextlib.suppress(*_MISFITS):
                results.append(op([_repeating(values, x, *tries[0]) for x in inputs]))
    outputs = [items_in(result) for result in results]
    if not all(type(y) is Tensor for each in outputs for y in each):
        raise TypeError("only an op that returns tensors can be part of a model")
    if not outputs[0] or len({tuple(y.rank for y in each) for each in outputs}) > 1:
        raise ValueError("the number of results, or of axes, depends on a size that is not known")
    types = map(common_type, zip(*outputs))
    return map_items(lambda _: next(types), results[0])


def _sized(x: TensorType, batch: int, unknown: int) -> list[int]:
    shape = [(unknown if axis else batch) if n is None else n for axis, n in enumerate(x.shape)]
    if math.prod(shape) > MAX_ELEMENTS:
        raise ValueError(f"shape {x.shape} is too large to find what an op makes of it")
    return shape


def _harmless(x: TensorType, batch: int, unknown: int) -> Tensor:
    """Values that nearly every op accepts: ones, or identity matrices."""
    shape = _sized(x, batch, unknown)
    if x.dtype in FLOATS and shape[1:] and shape[-1] == shape[-2] and all(shape):
        return eye(shape[-1], dtype=x.dtype).broadcast_to(shape)
    return as_tensor("1" if x.dtype == "string" else 1, "x", "probe", x.dtype).broadcast_to(shape)


def _repeating(values: list[int], x: TensorType, batch: int, unknown: int) -> Tensor:
    choices = np.array(["a " * n for n in values] if x.dtype == "string" else values)
    return as_tensor(np.resize(choices, _sized(x, batch, unknown)), "x", "probe", x.dtype)
