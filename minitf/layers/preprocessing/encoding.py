"""From the numbers of categories to vectors with a place for each category."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_choice, as_int
from minitf.core.convert import TensorLike, as_real, as_tensor
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.recorders import announce_check
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import Named, checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.ops.indexing.segments import dense_bincount


class CategoryEncoding(Layer):
    """Whole numbers below `num_tokens`, as vectors of that length.

    "one_hot" gives a vector for each number, which takes the place of a last axis of size 1.
    "multi_hot" marks the numbers that occur in each row. "count" counts them, or adds up the
    `count_weights` that the call is given.

    >>> tf.layers.category_encoding(4, "count")([[0, 2, 2]])
    Tensor([[1., 0., 2., 0.]], dtype=float32)
    """

    def __init__(self, num_tokens: int, output_mode: str = "multi_hot", **common: Any) -> None:
        super().__init__(**common)
        op, modes = "category_encoding", ("one_hot", "multi_hot", "count")
        self.num_tokens = as_int(num_tokens, "num_tokens", op, minimum=1)
        self.output_mode = as_choice(output_mode, modes, "output_mode", op)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        return encoded_shape(self, input_shape, self.output_mode, self.num_tokens)

    def _output_dtype(self, input_dtype: str) -> str:
        return self._precision

    def call(self, x: Tensor, count_weights: TensorLike | None = None) -> Tensor:
        rows = rows_shape(self, shape_of(self, x), self.output_mode)
        indices = stop_gradient(as_real(x, "x", self.name))
        values = as_array(indices)  # only to check them, so this is no read
        valid = (values >= 0) & (values < self.num_tokens) & (values == np.floor(values))
        if not valid.all():
            must = f"hold whole numbers from 0 to {self.num_tokens - 1}"
            raise bad_argument(self.name, "x", must, values[~valid][0].item())
        announce_check(indices, range(self.num_tokens))
        if count_weights is not None and self.output_mode != "count":
            must = "be left out, unless output_mode is 'count'"
            raise bad_argument(self.name, "count_weights", must, f"{self.output_mode!r}")
        if count_weights is not None:
            count_weights = as_tensor(count_weights, "count_weights", self.name, self._precision)
        indices, is_binary = indices.cast("int32").reshape(rows), self.output_mode == "multi_hot"
        counts = dense_bincount(indices, count_weights, self.num_tokens, is_binary)
        return counts.cast(self._precision)


def rows_shape(layer: Named, shape: Any, mode: str) -> Any:
    """The shape in which the last axis holds the tokens that one vector stands for."""
    shape = tuple(shape) or (1,)
    if mode == "one_hot":
        return shape if shape[1:][-1:] == (1,) else (*shape, 1)
    if len(shape) > 2:
        raise bad_argument(layer.name, "x", f"have at most 2 axes, for {mode!r}", f"shape {shape}")
    return shape


def encoded_shape(layer: Named, shape: PartialShape, mode: str, width: int) -> PartialShape:
    """The shape of the vectors, for a batch."""
    rows = rows_shape(layer, checked_shape(layer, shape), mode)
    if len(rows) < 2:  # the whole batch would become one vector
        must = f"have a row of tokens for each example, for {mode!r} (or use 'one_hot')"
        raise bad_argument(layer.name, "x", must, f"shape {tuple(shape)}")
    return (*rows[:-1], width)
