"""Layers that make one tensor from a list of them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

from minitf.core.arguments import Ints, as_axis, as_flag, as_int, as_ints
from minitf.core.convert import as_float
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import PartialShape
from minitf.ops.creation import ones
from minitf.ops.joining import concat
from minitf.ops.shapes import move_axis

__all__ = [
    "Add", "Average", "Concatenate", "Dot", "Maximum", "Minimum", "Multiply", "Subtract", "add",
    "average", "concatenate", "dot", "maximum", "minimum", "multiply", "subtract",
]  # fmt: skip


class _Merge(Layer):
    def _merge(self, xs: list[Tensor]) -> Tensor:
        raise NotImplementedError

    def _merged_shape(self, shapes: list[PartialShape]) -> PartialShape:
        raise NotImplementedError

    def call(self, x: Any) -> Tensor:
        self.compute_output_shape([t.shape for t in x] if isinstance(x, list) else x.shape)
        return self._merge(x)

    def compute_output_shape(self, input_shape: Any) -> PartialShape:
        if not input_shape or not all(isinstance(s, list | tuple) and s for s in input_shape):
            must = "be a list of tensors, each with a batch axis"
            raise bad_argument(self.name, "x", must, f"shape {input_shape}")
        return self._merged_shape([tuple(shape) for shape in input_shape])

    def _common_size(
        self, sizes: Sequence[int | None], shapes: list[PartialShape], stretch: bool = False
    ) -> int | None:
        """The size that the inputs agree on for one axis. With `stretch`, 1 agrees with any."""
        known = {size for size in sizes if size is not None and not (stretch and size == 1)}
        if len(known) > 1:
            raise bad_argument(self.name, "x", "have shapes that match", f"shapes {shapes}")
        return known.pop() if known else None if None in sizes else 1


def _widened(shape: Any, rank: int) -> Any:
    """Missing axes go in after the batch, so that examples stay lined up."""
    return (shape[0], *[1] * (rank - len(shape)), *shape[1:])


class _Elementwise(_Merge):
    """The inputs broadcast, and a step is real only if it is so in every input that has a mask."""

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        raise NotImplementedError

    def _merge(self, xs: list[Tensor]) -> Tensor:
        rank = max(x.rank for x in xs)
        alike = [x if x.rank == rank else x.reshape(_widened(x.shape, rank)) for x in xs]
        return functools.reduce(self._combine, alike)

    def _merged_shape(self, shapes: list[PartialShape]) -> PartialShape:
        rank = max(map(len, shapes))
        by_axis = zip(*[_widened(shape, rank) for shape in shapes])
        return tuple(self._common_size(sizes, shapes, stretch=True) for sizes in by_axis)

    def compute_mask(self, x: Any, mask: Any) -> Tensor | None:
        if mask is None:
            return None
        rank = max(t.rank for t in x)
        given = [
            m.cast("bool").reshape(_widened(m.shape, m.rank + rank - t.rank))
            for t, m in zip(x, mask)
            if m is not None
        ]
        return functools.reduce(lambda a, b: a & b, given) if given else None


class Add(_Elementwise):
    """The sum of the inputs, as in a residual connection.

    >>> tf.layers.add()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[4., 6.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b


class Subtract(_Elementwise):
    """The first of two inputs, less the second.

    >>> tf.layers.subtract()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[-2.,  2.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a - b

    def _merged_shape(self, shapes: list[PartialShape]) -> PartialShape:
        if len(shapes) != 2:
            raise bad_argument(self.name, "x", "be two tensors", len(shapes))
        return super()._merged_shape(shapes)


class Multiply(_Elementwise):
    """The product of the inputs, element by element.

    >>> tf.layers.multiply()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[3., 8.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a * b


class Average(_Elementwise):
    """The mean of the inputs, element by element.

    >>> tf.layers.average()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[2., 3.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a + b

    def _merge(self, xs: list[Tensor]) -> Tensor:
        return as_float(super()._merge(xs), "x", self.name) / len(xs)


class Maximum(_Elementwise):
    """The largest of the inputs, element by element.

    >>> tf.layers.maximum()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[3., 4.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a.maximum(b)


class Minimum(_Elementwise):
    """The smallest of the inputs, element by element.

    >>> tf.layers.minimum()([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[1., 2.]], dtype=float32)
    """

    def _combine(self, a: Tensor, b: Tensor) -> Tensor:
        return a.minimum(b)


class Concatenate(_Merge):
    """The inputs end to end along `axis`.

    >>> tf.layers.concatenate()([tf.tensor([[1, 4]]), tf.tensor([[3]])])
    Tensor([[1., 4., 3.]], dtype=float32)
    """

    def __init__(self, axis: int = -1, **common: Any) -> None:
        super().__init__(**common)
        self.axis = as_int(axis, "axis", "concatenate")

    def _merge(self, xs: list[Tensor]) -> Tensor:
        if len({x.dtype for x in xs}) > 1:  # such as counts beside measurements
            floats = [as_float(x, "x", self.name) for x in xs]
            widest = max(x.dtype for x in floats)
            xs = [x.cast(widest) for x in floats]
        return concat(xs, self.axis)

    def _merged_shape(self, shapes: list[PartialShape]) -> PartialShape:
        if len(set(map(len, shapes))) > 1:
            raise bad_argument(self.name, "x", "have equal ranks", f"shapes {shapes}")
        joined = as_axis(self.axis, len(shapes[0]), self.name)
        return tuple(
            self._common_size(sizes, shapes)
            if i != joined
            else None
            if None in sizes
            else sum(sizes)
            for i, sizes in enumerate(zip(*shapes))
        )

    def compute_mask(self, x: Any, mask: Any) -> Tensor | None:
        given: list[Tensor] = [m.cast("bool") for m in mask or () if m is not None]
        if not given:
            return None
        rank, joined = given[0].rank, self.axis % x[0].rank
        if joined >= rank:  # more features for the same steps
            return functools.reduce(lambda a, b: a & b, given)
        each = [
            ones(t.shape[:rank], "bool") if m is None else m.cast("bool") for t, m in zip(x, mask)
        ]
        return concat(each, joined)


class Dot(_Merge):
    """For each example, the dot product of two inputs along `axes`: one axis, or one for each.

    With `normalize`, it is the cosine of the angle between them.

    >>> tf.layers.dot(axes=1)([tf.tensor([[1, 4]]), tf.tensor([[3, 2]])])
    Tensor([[11.]], dtype=float32)
    """

    def __init__(self, axes: Ints, normalize: bool = False, **common: Any) -> None:
        super().__init__(**common)
        given = as_ints(axes, "axes", "dot")
        if len(given) not in (1, 2):
            raise bad_argument("dot", "axes", "be one axis, or two", axes)
        self.axes = given[0] if len(given) == 1 else given
        self.normalize = as_flag(normalize, "normalize", "dot")

    def _summed_axes(self, shapes: Sequence[PartialShape]) -> list[int]:
        if len(shapes) != 2:
            raise bad_argument(self.name, "x", "be two tensors", len(shapes))
        given = [self.axes] * 2 if isinstance(self.axes, int) else self.axes
        axes = [as_axis(axis, len(shape), self.name, "axes") for axis, shape in zip(given, shapes)]
        if 0 in axes:
            raise bad_argument(self.name, "axes", "not be the batch", self.axes)
        return axes

    def _merged_shape(self, shapes: list[PartialShape]) -> PartialShape:
        (i, j), (a, b) = self._summed_axes(shapes), shapes
        self._common_size([a[i], b[j]], shapes)
        rest = a[1:i] + a[i + 1 :] + b[1:j] + b[j + 1 :]
        return self._common_size([a[0], b[0]], shapes), *(rest or [1])

    def _merge(self, xs: list[Tensor]) -> Tensor:
        shapes: list[PartialShape] = [x.shape for x in xs]
        a, b = map(self._as_rows, xs, self._summed_axes(shapes))
        shape: Any = self._merged_shape(shapes)
        return a.matmul(b, transpose_b=True).reshape(shape)

    def _as_rows(self, x: Tensor, axis: int) -> Tensor:
        """[batch, every other axis, the axis to sum over]."""
        x = move_axis(as_float(x, "x", self.name), axis, -1)
        if self.normalize:  # the floor keeps a zero vector at zero
            x = x * x.square().sum(-1, keep_dims=True).maximum(1e-12).rsqrt()
        return x.reshape([x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1]])


add = Add
subtract = Subtract
multiply = Multiply
average = Average
maximum = Maximum
minimum = Minimum
concatenate = Concatenate
dot = Dot
