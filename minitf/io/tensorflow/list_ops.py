"""Tensor lists, which are values, and the older tensor arrays, which change in place."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from minitf.core.arguments import as_int, as_ints
from minitf.core.tensor import Tensor
from minitf.io.graph.graph import PartialShape
from minitf.io.tensorflow.attributes import DTYPE, FLAG, INT, SHAPE
from minitf.io.tensorflow.lists import TypedList
from minitf.io.tensorflow.op import Op
from minitf.ops.shape.constructors import scalar, tensor


def _number(x: Tensor) -> int:
    return as_int(x.item(), "index or size", "list")


def _numbers(x: Tensor) -> tuple[int, ...]:
    return as_ints(x.data().tolist(), "indices or sizes", "list")


def _shape(x: Tensor) -> PartialShape:
    """-1 stands for a size that is open, or by itself for a rank."""
    return tuple(None if size < 0 else size for size in _numbers(x)) if x.rank else None


def _after_first(shape: PartialShape) -> PartialShape:
    return None if shape is None else shape[1:]


def _reserve(shape: Tensor, length: Tensor, element_dtype: str) -> TypedList:
    return TypedList(element_dtype, _shape(shape)).resized(_number(length))


def _from_tensor(x: Tensor, shape: Tensor) -> TypedList:
    return TypedList(x.dtype, _shape(shape)).scattered(range(len(x)), x)


def _scatter(x: Tensor, indices: Tensor, shape: Tensor, length: Tensor | None = None) -> TypedList:
    least = 0 if length is None else max(_number(length), 0)
    return TypedList(x.dtype, _shape(shape)).resized(least).scattered(_numbers(indices), x)


def _split(x: Tensor, shape: Tensor, lengths: Tensor) -> TypedList:
    return TypedList(x.dtype, _shape(shape)).split_from(x, _numbers(lengths))


def _set_item(xs: TypedList, i: Tensor, x: Tensor, resize_if_index_out_of_bounds: bool) -> Any:
    return xs.written(_number(i), x, resize_if_index_out_of_bounds)


def _pop(xs: TypedList, shape: Tensor) -> tuple[TypedList, Tensor]:
    last = xs.read(len(xs) - 1, _shape(shape))
    return xs.resized(len(xs) - 1), last


def _stack(xs: TypedList, shape: Tensor, num_elements: int) -> Tensor:
    if num_elements not in (-1, len(xs)):
        raise ValueError(f"expected a list of {num_elements} items, but it has {len(xs)}")
    return xs.gather(range(len(xs)), _shape(shape))


def _concat(xs: TypedList, shape: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    return xs.concat(_after_first(_shape(shape)), _numbers(lengths))


def _element_shape(xs: TypedList, shape_type: str) -> Tensor:
    shape = xs.item_shape
    return tensor(
        -1 if shape is None else [-1 if n is None else n for n in shape], dtype=shape_type
    )


def _length(xs: TypedList) -> Tensor:
    return scalar(len(xs), "int32")


def _on_list(run: Callable[..., Any], inputs: int, **options: Any) -> Op:
    """An op on the list that is its first input."""

    def checked(first: Any, *rest: Tensor, **settings: Any) -> Any:
        if not isinstance(first, TypedList):
            raise TypeError(f"its first input must be a list, not a {type(first).__name__}")
        return run(first, *rest, **settings)

    return _op(checked, inputs, **options)


def _op(run: Callable[..., Any], inputs: int, **options: Any) -> Op:
    return Op(run, inputs, moves=True, **options)


LISTS = {
    "EmptyTensorList": _op(
        lambda shape, _, element_dtype: TypedList(element_dtype, _shape(shape)),
        2,
        element_dtype=DTYPE,
    ),
    "TensorListConcat": _on_list(
        lambda xs, element_shape: xs.concat(_after_first(element_shape)),
        1,
        outputs=2,
        element_shape=SHAPE,
    ),
    "TensorListConcatV2": _on_list(_concat, 3, outputs=2),
    "TensorListElementShape": _on_list(_element_shape, 1, shape_type=DTYPE),
    "TensorListFromTensor": _op(_from_tensor, 2),
    "TensorListGather": _on_list(lambda xs, at, shape: xs.gather(_numbers(at), _shape(shape)), 3),
    "TensorListGetItem": _on_list(lambda xs, i, shape: xs.read(_number(i), _shape(shape)), 3),
    "TensorListLength": _on_list(_length, 1),
    "TensorListPopBack": _on_list(_pop, 2, outputs=2),
    "TensorListPushBack": _on_list(lambda xs, x: xs.appended(x), 2),
    "TensorListReserve": _op(_reserve, 2, element_dtype=DTYPE),
    "TensorListResize": _on_list(lambda xs, length: xs.resized(_number(length)), 2),
    "TensorListScatter": _op(_scatter, 3),
    "TensorListScatterIntoExistingList": _on_list(
        lambda xs, x, at: xs.scattered(_numbers(at), x), 3
    ),
    "TensorListScatterV2": _op(_scatter, 4),
    "TensorListSetItem": _on_list(_set_item, 3, resize_if_index_out_of_bounds=FLAG),
    "TensorListSplit": _op(_split, 3),
    "TensorListStack": _on_list(_stack, 2, num_elements=INT.otherwise(-1)),
}


@dataclasses.dataclass
class TensorArray:
    """It lasts for one run. Its ops pass a number, the flow, that only keeps them in order."""

    items: TypedList
    may_grow: bool

    def write(self, index: Tensor, x: Tensor, flow: Tensor) -> Tensor:
        self.items = self.items.written(_number(index), x, self.may_grow)
        return flow

    def scatter(self, indices: Tensor, x: Tensor, flow: Tensor) -> Tensor:
        self.items = self.items.scattered(_numbers(indices), x, self.may_grow)
        return flow

    def split(self, x: Tensor, lengths: Tensor, flow: Tensor) -> Tensor:
        if lengths.size != len(self.items) and not self.may_grow:
            raise ValueError(f"an array of {len(self.items)} cannot hold {lengths.size} pieces")
        self.items = self.items.split_from(x, _numbers(lengths))
        return flow


def _array(
    length: Tensor, dtype: str, element_shape: PartialShape, dynamic_size: bool
) -> tuple[TensorArray, Tensor]:
    items = TypedList(dtype, element_shape).resized(_number(length))
    return TensorArray(items, dynamic_size), scalar(0.0)


ARRAYS = {
    "TensorArrayCloseV3": _op(lambda array: None, 1, outputs=0),
    "TensorArrayConcatV3": _op(
        lambda array, _, element_shape_except0: array.items.concat(element_shape_except0),
        2,
        outputs=2,
        element_shape_except0=SHAPE,
    ),
    "TensorArrayGatherV3": _op(
        lambda array, at, _, element_shape: array.items.gather(_numbers(at), element_shape),
        3,
        element_shape=SHAPE,
    ),
    "TensorArrayReadV3": _op(lambda array, index, _: array.items.read(_number(index)), 3),
    "TensorArrayScatterV3": _op(TensorArray.scatter, 4),
    "TensorArraySizeV3": _op(lambda array, _: _length(array.items), 2),
    "TensorArraySplitV3": _op(TensorArray.split, 4),
    "TensorArrayV3": _op(_array, 1, outputs=2, dtype=DTYPE, element_shape=SHAPE, dynamic_size=FLAG),
    "TensorArrayWriteV3": _op(TensorArray.write, 4),
}
