"""Sequences of tensors, and optional values. An optional is its value, or None if it is empty."""

from __future__ import annotations

from typing import Any

from minitf.core.arguments import as_axis, as_int
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.graph.loops import count_pass
from minitf.io.graph.tensor_list import TensorList
from minitf.io.onnx.element_types import ElementType
from minitf.io.onnx.op import Body, Op, Settings, Types, named
from minitf.io.onnx.ops.arrays.settings import Flag
from minitf.ops.shape.constructors import scalar
from minitf.ops.shape.joining import concat, stack


def _length(sequence: Any) -> int:
    if not isinstance(sequence, TensorList):
        raise ValueError("its first input must be a sequence")
    return len(sequence)


def _place(position: Tensor | None, count: int, last: int) -> int:
    """An index up to `last`, which is also the default. Negative ones count from the end."""
    given = last if position is None else as_int(position.item(), "position", "sequence")
    if not 0 <= (place := given + count if given < 0 else given) <= last:
        raise ValueError(f"a sequence of {count} tensors has no position {given}")
    return place


def _at(sequence: TensorList, position: Tensor) -> Any:
    count = _length(sequence)
    return sequence.get(_place(position, count, count - 1))


# A loop adds or removes the last item, which must not copy the others.
def _insert(sequence: TensorList, x: Tensor, position: Tensor | None = None) -> TensorList:
    count = _length(sequence)
    if (place := _place(position, count, count)) == count:
        return sequence.appended(x)
    items = sequence.items
    return TensorList([*items[:place], x, *items[place:]])


def _erase(sequence: TensorList, position: Tensor | None = None) -> TensorList:
    count = _length(sequence)
    if (place := _place(position, count, count - 1)) == count - 1:
        return sequence.resized(place)
    return TensorList(x for i, x in enumerate(sequence) if i != place)


def _empty(*, dtype: int = 1) -> TensorList:
    return TensorList()


def _concat(sequence: TensorList, *, axis: int, new_axis: Flag = 0) -> Tensor:
    if not _length(sequence):
        raise ValueError("the sequence is empty")
    return (stack if new_axis else concat)(sequence.items, axis)


def _split(
    x: Tensor, sizes: Tensor | None = None, *, axis: int = 0, keepdims: Flag = 1
) -> TensorList:
    """`sizes` lists them, or is one size for all but the last piece. By default that is 1."""
    length = x.shape[as_axis(axis, x.rank, "SplitToSequence")]
    if sizes is not None and sizes.rank:
        _check_count(sizes.size)
        return TensorList(x.split(sizes.data().tolist(), axis))
    size = as_int(1 if sizes is None else sizes, "split", "SplitToSequence", minimum=1)
    _check_count(length // size)
    if sizes is None and not keepdims:
        return TensorList(x.unstack(axis))
    return TensorList(x.split([min(size, length - i) for i in range(0, length, size)], axis))


def _check_count(count: int) -> None:
    if count > limits.MAX_LOOP_PASSES:
        raise ValueError(f"{count} pieces are over the limit, tf.io.limits.MAX_LOOP_PASSES")


def _map(sequence: TensorList, *others: Any, body: Body) -> list[TensorList]:
    """The body gets an item of each sequence, and the whole of each tensor."""
    count, rows = _length(sequence), []
    columns = [list(x) if isinstance(x, TensorList) else [x] * count for x in others]
    if any(len(column) != count for column in columns):
        raise ValueError("its sequences differ in length")
    for inputs in zip(sequence, *columns):
        count_pass()
        rows.append(body(*inputs))
    return [TensorList(row[i] for row in rows) for i in range(len(body.types))]


def _optional(value: Any = None, *, type: ElementType | None = None) -> Any:
    return value


def _optional_type(types: Types, settings: Settings) -> Types:
    return [settings["type"] or next(iter(types), None)]


def _element(optional: Any) -> Any:
    if optional is None:
        raise ValueError("the optional is empty")
    return optional


OPS = {
    "ConcatFromSequence": Op(_concat),
    "Optional": Op(_optional, _optional_type),
    "OptionalGetElement": Op(_element),
    "OptionalHasElement": Op(lambda optional=None: scalar(optional is not None, "bool"), ["bool"]),
    "SequenceAt": Op(_at),
    "SequenceConstruct": Op(lambda *items: TensorList(items)),
    "SequenceEmpty": Op(_empty, named("dtype")),
    "SequenceErase": Op(_erase),
    "SequenceInsert": Op(_insert, [1]),
    "SequenceLength": Op(lambda sequence: scalar(_length(sequence), "int64"), ["int64"]),
    "SequenceMap": Op(_map, lambda _, settings: settings["body"].types, outputs=None),
    "SplitToSequence": Op(_split),
}
