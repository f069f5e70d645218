"""Tensors that are made from a pattern."""

from __future__ import annotations

import math

import numpy as np

from minitf.core.arguments import as_axis, as_int
from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.onnx.element_types import TYPES
from minitf.io.onnx.op import Op, Settings, TypedTensor, Types, named
from minitf.io.onnx.ops.arrays.settings import integers
from minitf.ops.allocation import allocating
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.shapes import move_axis


def _counting(count: int, dtype: str, op: str) -> Tensor:
    with allocating((count,), op):
        return from_array(np.arange(count, dtype=dtype))


def _constant_of_shape(shape: Tensor, *, value: TypedTensor | None = None) -> Tensor:
    element = zeros((), "float32") if value is None else value.tensor.reshape(())
    return element.broadcast_to(integers(shape))


def _constant_type(types: Types, settings: Settings) -> Types:
    return [settings["value"].type if settings["value"] else TYPES["float32"]]


def _range(start: Tensor, limit: Tensor, delta: Tensor, *, stash_type: int = 1) -> Tensor:
    """`stash_type` asks that short floats be counted in a longer type, as they always are here."""
    first, last, step = start.item(), limit.item(), delta.item()
    if not step or not math.isfinite((last - first) / step):
        raise ValueError(f"cannot count from {first} to {last} in steps of {step}")
    count = math.ceil((last - first) / step) if start.dtype in FLOATS else -((first - last) // step)
    return start.reshape(()) + delta.reshape(()) * _counting(max(count, 0), start.dtype, "Range")


def _eye_like(x: Tensor, *, dtype: int = 0, k: int = 0) -> Tensor:
    rows, columns = (_counting(n, "int64", "EyeLike") for n in of_rank(2, x, "x", "EyeLike").shape)
    with allocating(x.shape, "EyeLike"):
        return columns - rows.expand_dims(1) == k


def _one_hot(
    indices: Tensor, depth: Tensor, values: Tensor, *, axis: int = -1, opset: int
) -> Tensor:
    """`values` are off and on. From opset 11, a negative index counts from the end."""
    require_shape((2,), values, "values", "OneHot")
    count = as_int(depth.cast("int64").item(), "depth", "OneHot", minimum=0)
    picks = indices.cast("int64").expand_dims(-1)
    picks = picks if opset < 11 else where(picks < 0, picks + count, picks)
    with allocating((*indices.shape, count), "OneHot"):
        rows = where(picks == _counting(count, "int64", "OneHot"), values[1], values[0])
    return move_axis(rows, -1, as_axis(axis, rows.rank, "OneHot"))


OPS = {
    "ConstantOfShape": Op(_constant_of_shape, _constant_type),
    "EyeLike": Op(_eye_like, named("dtype"), not_learned=[0]),
    "OneHot": Op(_one_hot, [2], not_learned=[0, 1, 2]),
    "Range": Op(_range, not_learned=[0, 1, 2]),
}
