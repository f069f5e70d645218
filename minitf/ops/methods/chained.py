"""The methods of a tensor that are not simply an op with the tensor as its first argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.core.convert import TensorLike, as_tensor
from minitf.core.tensor import Tensor
from minitf.ops.math import casting, comparison
from minitf.ops.shape import joining, shapes
from minitf.ops.shape.buffer import TensorBuffer


def reshape(x: Tensor, shape: int | Sequence[int], *more: int) -> Tensor:
    """`tf.reshape`. The sizes can also be given one by one: `x.reshape(2, 3)`."""
    sizes: Any = (shape, *more) if more else shape
    return shapes.reshape(x, sizes)


def transpose(
    x: Tensor, perm: int | Sequence[int] | None = None, conjugate: int = False, *more: int
) -> Tensor:
    """`tf.transpose`. The axes can also be given one by one: `x.transpose(1, 0)`."""
    if isinstance(perm, int | np.integer) and not isinstance(conjugate, bool | np.bool_):
        return shapes.transpose(x, (perm, conjugate, *more))
    if more:
        raise TypeError("transpose takes its axes in one list or one by one, and not both")
    return shapes.transpose(x, perm, conjugate)  # type: ignore[arg-type]


def reshape_as(x: Tensor, other: TensorLike) -> Tensor:
    """The same elements in the shape of `other`."""
    return shapes.reshape(x, as_tensor(other, "other", "reshape_as").shape)


def flatten(x: Tensor) -> Tensor:
    """The elements along one axis."""
    return shapes.reshape(x, [x.size])


def as_scalar(x: Tensor) -> Tensor:
    """The only element, with no axes."""
    return shapes.reshape(x, [])


def as2d(x: Tensor, rows: int, columns: int) -> Tensor:
    """The same elements with two axes."""
    return shapes.reshape(x, [rows, columns])


def as3d(x: Tensor, rows: int, columns: int, depth: int) -> Tensor:
    """The same elements with three axes."""
    return shapes.reshape(x, [rows, columns, depth])


def as4d(x: Tensor, rows: int, columns: int, depth: int, depth2: int) -> Tensor:
    """The same elements with four axes."""
    return shapes.reshape(x, [rows, columns, depth, depth2])


def as5d(x: Tensor, rows: int, columns: int, depth: int, depth2: int, depth3: int) -> Tensor:
    """The same elements with five axes."""
    return shapes.reshape(x, [rows, columns, depth, depth2, depth3])


def to_float(x: Tensor) -> Tensor:
    """The values as float32."""
    return casting.cast(x, "float32")


def to_int(x: Tensor) -> Tensor:
    """The values as int32."""
    return casting.cast(x, "int32")


def to_bool(x: Tensor) -> Tensor:
    """The values as bool."""
    return casting.cast(x, "bool")


def buffer(x: Tensor) -> TensorBuffer:
    """A mutable copy of the values."""
    return TensorBuffer(x.shape, x.dtype, x.numpy())


def concat(x: Tensor, others: Tensor | Sequence[TensorLike], axis: int = 0) -> Tensor:
    """`tf.concat` of this tensor and one or more others."""
    return joining.concat(_with(x, others), axis)


def stack(x: Tensor, others: Tensor | Sequence[TensorLike], axis: int = 0) -> Tensor:
    """`tf.stack` of this tensor and one or more others."""
    return joining.stack(_with(x, others), axis)


def where(x: Tensor, condition: TensorLike, other: TensorLike) -> Tensor:
    """This tensor where the condition holds, and `other` elsewhere."""
    return comparison.where(condition, x, other)


def _with(x: Tensor, others: Any) -> list[TensorLike]:
    return [x, *others] if isinstance(others, list | tuple) else [x, others]
