"""Layers without weights that rearrange or rescale each example."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.core.arguments import as_flag, as_int, as_ints, as_number
from minitf.core.convert import as_float, as_tensor
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape, as_list, each_of
from minitf.layers.catalog.spatial import as_data_format
from minitf.layers.settings import logits
from minitf.ops.shape.shapes import move_axis


def _size(shape: PartialShape) -> int | None:
    known = [size for size in shape if size is not None]
    return math.prod(known) if len(known) == len(shape) else None


class Identity(Layer):
    """Returns its input, or list of inputs. It holds a place, or gives an output a name.

    Without `keep_mask`, the layers that follow take every step as real.

    >>> tf.layers.identity()([[1, 2]])
    Tensor([[1., 2.]], dtype=float32)
    """

    def __init__(self, *, keep_mask: bool = True, **common: Any) -> None:
        super().__init__(**common)
        self.supports_masking = self.keep_mask = as_flag(keep_mask, "keep_mask", "identity")

    def call(self, x: Any) -> Any:
        return each_of(x, lambda tensor: logits.transfer(tensor, tensor.clone()))


class Flatten(Layer):
    """Each example as a vector. Channels that come first are moved last beforehand.

    >>> tf.layers.flatten()(tf.ones([5, 2, 3])).shape
    (5, 6)
    """

    def __init__(self, data_format: str | None = None, **common: Any) -> None:
        super().__init__(**common)
        self.data_format = as_data_format(data_format, "flatten")

    def call(self, x: Tensor) -> Tensor:
        shape: Any = self.compute_output_shape(shape_of(self, x))
        if self.data_format == "channels_first" and x.rank > 2:
            x = move_axis(x, 1, -1)  # so that the next layer's weights suit either format
        return x.reshape(shape)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        shape = checked_shape(self, input_shape)
        return shape[0], _size(shape[1:])


class Reshape(Layer):
    """Each example in a new shape. One size can be -1 or None, for whatever is left.

    >>> tf.layers.reshape([-1, 2])(tf.ones([5, 6])).shape
    (5, 3, 2)
    """

    def __init__(self, target_shape: Sequence[int | None], **common: Any) -> None:
        super().__init__(**common)
        sizes = [-1 if size is None else size for size in as_list(target_shape)]
        self.target_shape = as_ints(sizes, "target_shape", "reshape", minimum=-1)
        if self.target_shape.count(-1) > 1:
            raise bad_argument("reshape", "target_shape", "leave at most one size open", sizes)

    def call(self, x: Tensor) -> Tensor:
        shape: Any = self.compute_output_shape(shape_of(self, x))
        return x.reshape(shape)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        shape = checked_shape(self, input_shape)
        size, stated = _size(shape[1:]), abs(math.prod(self.target_shape))
        rest = size // stated if size is not None and stated else None
        new = tuple(rest if n == -1 else n for n in self.target_shape)
        if size is not None and _size(new) != size:
            must = f"have examples that fill the shape {self.target_shape}"
            raise bad_argument(self.name, "x", must, f"shape {shape}")
        return shape[0], *new


class Permute(Layer):
    """The axes in a new order. They count from 1, since the batch stays first.

    >>> tf.layers.permute([2, 1])(tf.ones([5, 2, 3])).shape
    (5, 3, 2)
    """

    def __init__(self, dims: Sequence[int], **common: Any) -> None:
        super().__init__(**common)
        self.dims = as_ints(dims, "dims", "permute")
        if sorted(self.dims) != list(range(1, len(self.dims) + 1)):
            raise bad_argument("permute", "dims", f"hold each of 1 to {len(self.dims)}", dims)

    def call(self, x: Tensor) -> Tensor:
        checked_shape(self, shape_of(self, x), len(self.dims) + 1)
        return x.transpose([0, *self.dims])

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        shape = checked_shape(self, input_shape, len(self.dims) + 1)
        return tuple(shape[axis] for axis in (0, *self.dims))


class RepeatVector(Layer):
    """Each vector as a sequence of `n` copies.

    >>> tf.layers.repeat_vector(2)([[1, 2, 3]])
    Tensor([[[1., 2., 3.],
             [1., 2., 3.]]], dtype=float32)
    """

    def __init__(self, n: int, **common: Any) -> None:
        super().__init__(**common)
        self.n = as_int(n, "n", "repeat_vector", minimum=1)

    def call(self, x: Tensor) -> Tensor:
        shape: Any = self.compute_output_shape(shape_of(self, x))
        return x.expand_dims(1).broadcast_to(shape)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        batch, features = checked_shape(self, input_shape, 2)
        return batch, self.n, features


class Rescaling(Layer):
    """x * scale + offset, as floats. Either can be a list, with a number for each channel.

    Without `keep_mask`, the layers that follow take every step as real.

    >>> tf.layers.rescaling(scale=1 / 127.5, offset=-1)([[0, 255]])
    Tensor([[-1.,  1.]], dtype=float32)
    """

    def __init__(
        self,
        scale: float | Sequence[float],
        offset: float | Sequence[float] = 0,
        *,
        keep_mask: bool = True,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.scale, self.offset = _as_numbers(scale, "scale"), _as_numbers(offset, "offset")
        self.supports_masking = self.keep_mask = as_flag(keep_mask, "keep_mask", "rescaling")

    def call(self, x: Tensor) -> Tensor:
        x = as_float(x, "x", self.name)
        scale = as_tensor(self.scale, "scale", self.name, x.dtype)
        return x * scale + as_tensor(self.offset, "offset", self.name, x.dtype)


def _as_numbers(value: Any, name: str) -> float | list[float]:
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [as_number(item, name, "rescaling") for item in value]
    return as_number(value, name, "rescaling")
