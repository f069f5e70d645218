"""Bringing each feature to a mean of 0 and a variance of 1, by statistics found beforehand."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_axes, as_flag, as_ints
from minitf.core.convert import TensorLike, as_float, as_real, as_tensor
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.preprocessing.adapting import batches_of, not_adapted
from minitf.support.columns import as_numbers, columns_of, is_frame, label_of

LEAST_DEVIATION = 1e-7  # so that a feature that never varied is not divided by 0


class Normalization(Layer):
    """(x - mean) / sqrt(variance), with a mean and a variance for each place along `axis`.

    Give the two, or call `adapt` to find them. With `axis=None`, all of x shares one of each.
    `invert` goes the other way. Without `keep_mask`, later layers take every step as real.

    >>> layer = tf.layers.normalization()
    >>> layer.adapt([[1, 100], [3, 300]])
    >>> layer([[3, 0]])
    Tensor([[ 1., -2.]], dtype=float32)
    """

    def __init__(
        self,
        axis: int | Sequence[int] | None = -1,
        mean: TensorLike | None = None,
        variance: TensorLike | None = None,
        invert: bool = False,
        *,
        keep_mask: bool = True,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        op = "normalization"
        self.axis = () if axis is None else as_ints(axis, "axis", op)
        self.invert = as_flag(invert, "invert", op)
        self.supports_masking = self.keep_mask = as_flag(keep_mask, "keep_mask", op)
        self._given: dict[str, Array] = {}
        if (mean is None) != (variance is None):
            raise bad_argument(op, "variance", "be given together with mean", "just one of them")
        if mean is not None:
            self._given = {"mean": _finite(mean, "mean"), "variance": _finite(variance, "variance")}
            if (least := self._given["variance"].min(initial=0)) < 0:
                raise bad_argument(op, "variance", "be at least 0", float(least))

    def build(self, input_shape: PartialShape) -> None:
        sizes = self._sizes = self._feature_sizes(input_shape)
        for name, values in self._given.items():
            try:  # a view, since a file's sizes are not to be trusted with memory
                np.broadcast_to(values, sizes)
            except ValueError:
                must = f"broadcast to {sizes}, the sizes along axis {self.axis}"
                raise bad_argument(self.name, name, must, f"shape {values.shape}") from None
        if self._given:
            self.mean = as_tensor(self._given["mean"], "mean", self.name, self._precision)
            self.variance = as_tensor(
                self._given["variance"], "variance", self.name, self._precision
            )
        else:
            self.mean = self.add_weight("mean", sizes, None, _unknown, trainable=False)
            self.variance = self.add_weight("variance", sizes, None, _unknown, trainable=False)
            self.add_weight("count", [], "int64", "zeros", trainable=False)  # Keras's files have it

    def adapt(self, data: Any) -> None:
        """Find the mean and the variance of an array, a frame, or an iterable of batches."""
        if self._given:
            raise ValueError(f"adapt: layer {self.name!r} was given its mean and variance")
        count, mean, squares = 0, np.zeros(()), np.zeros(())
        for batch in batches_of(data):
            x = _as_floats(batch)
            self._ensure_built((None, *x.shape[1:]))
            kept = self._kept_axes(x.shape)
            rows = np.moveaxis(x, kept, range(-len(kept), 0)).reshape(-1, *self._sizes)
            # Chan's update: squares about the mean cannot cancel, as E[x²] - E[x]² does.
            shift, share = rows.mean(axis=0) - mean, len(rows) / (count + len(rows))
            squares = squares + rows.var(axis=0) * len(rows) + shift**2 * count * share
            mean, count = mean + shift * share, count + len(rows)
        found = [as_tensor(x, "data", "adapt", self._precision) for x in (mean, squares / count)]
        if not np.isfinite(as_array(found[1])).all():
            raise ValueError(f"adapt: the variance of the data is too large for {self._precision}")
        self.set_weights([*found, 0])

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        if self.built:
            self._kept_axes(input_shape)
        return input_shape

    def _output_dtype(self, input_dtype: str) -> str:
        return self._precision

    def call(self, x: Tensor) -> Tensor:
        if np.isnan(as_array(self.mean)).any():
            raise not_adapted(self, "a mean and a variance")
        kept = self._kept_axes(shape_of(self, x))
        x = as_float(x, "x", self.name).cast(self._precision)
        mean = _along(self.mean, kept, x.rank)
        deviation = _along(self.variance, kept, x.rank).sqrt().maximum(LEAST_DEVIATION)
        return mean + x * deviation if self.invert else (x - mean) / deviation

    def _feature_sizes(self, shape: PartialShape) -> Shape:
        shape = checked_shape(self, shape)
        shape = (*shape, 1) if len(shape) == 1 else shape  # a flat list holds one feature
        axes = as_axes(self.axis, len(shape), self.name)
        if 0 in axes or any(shape[axis] is None for axis in axes):
            must = f"have a known size on axis {self.axis}, which is not the batch's"
            raise bad_argument(self.name, "x", must, f"shape {shape}")
        return tuple(shape[axis] or 0 for axis in axes)

    def _kept_axes(self, shape: PartialShape) -> Shape:
        """The axes of an input that the statistics lie along."""
        if len(shape) == 1 and math.prod(self._sizes) == 1:
            return ()
        axes = as_axes(self.axis, len(shape), self.name)
        if tuple(shape[axis] for axis in axes) != self._sizes:
            must = f"have the sizes {self._sizes} along axis {self.axis}"
            raise bad_argument(self.name, "x", must, f"shape {tuple(shape)}")
        return axes

    def get_config(self) -> dict[str, Any]:
        given = {name: values.tolist() for name, values in self._given.items()}
        return super().get_config() | {"mean": None, "variance": None} | given


def _unknown(shape: Shape, dtype: str) -> Array:
    """NaN until `adapt`, so that whether a layer is adapted goes wherever its weights go."""
    return np.full(shape, np.nan, dtype)


def _finite(value: Any, name: str) -> Array:
    values = as_real(value, name, "normalization", "float64").numpy().astype(np.float64)
    if not np.isfinite(values).all():
        raise bad_argument("normalization", name, "be finite", values.tolist())
    return values


def _as_floats(batch: Any) -> Array:
    if is_frame(batch):
        return np.stack([_as_floats(column) for column in columns_of(batch)], axis=1)
    return as_numbers(batch, "adapt: " + label_of(batch, "the data")).astype(np.float64)


def _along(statistic: Tensor, axes: Shape, rank: int) -> Tensor:
    """`statistic`, shaped to broadcast along those `axes` of an input."""
    size_of = dict(zip(reversed(axes), reversed(statistic.shape)))
    return statistic.reshape([size_of.get(axis, 1) for axis in range(rank)])
