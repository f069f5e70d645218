"""Ops that combine many elements into one: sums, extremes, counts and running totals."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.core.dtypes import FLOATS, INTEGERS, limits
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, TYPE
from minitf.io.tensorflow.math_ops import truncate_div
from minitf.io.tensorflow.number_types import SHORT_INTEGERS
from minitf.io.tensorflow.op import Op
from minitf.ops.indexing import scans, segments
from minitf.ops.math import comparison, reductions
from minitf.ops.shape import constructors, creation


def _reduction(reduce: Callable[..., Tensor], **options: Any) -> Op:
    def run(x: Tensor, axes: Tensor, keep_dims: bool) -> Tensor:
        # Even the mean of integers is an integer. An empty list of axes reduces nothing.
        y = reduce(x, axes.data().tolist(), keep_dims)
        return y if y.dtype == x.dtype else y.cast(x.dtype)

    return Op(run, 2, keep_dims=FLAG, **options)


def _mean(x: Tensor, axes: list[int], keep_dims: bool) -> Tensor:
    if x.dtype in FLOATS or (x.size and x.dtype not in INTEGERS):
        return reductions.mean(x, axes, keep_dims)
    if not x.size:  # only floats give NaN
        return reductions.sum(x, axes, keep_dims)
    total = reductions.sum(x.cast("int64"), axes, keep_dims)
    return truncate_div(total, constructors.scalar(x.size // total.size, "int64"))


def _euclidean_norm(x: Tensor, axes: list[int], keep_dims: bool) -> Tensor:
    total = reductions.sum(x.abs().square(), axes, keep_dims)
    return (total.cast("float64") if x.dtype in INTEGERS else total).sqrt()


def _extreme(reduce: Callable[..., Tensor], end: int) -> Op:
    """The greatest of no values is the least that the type has, and the other way round."""

    def run(x: Tensor, axes: Tensor, keep_dims: bool, T: str | None) -> Tensor:
        if x.size:
            return reduce(x, axes.data().tolist(), keep_dims)
        ends = limits(x.dtype) if x.dtype in INTEGERS else (-math.inf, math.inf)
        shape = reductions.sum(x, axes.data().tolist(), keep_dims).shape
        return creation.fill(shape, SHORT_INTEGERS.get(T or "", ends)[end], x.dtype)

    return Op(run, 2, keep_dims=FLAG, T=TYPE.otherwise(None))


def nan_as_lowest(x: Tensor) -> Tensor:
    """TensorFlow's searches start from the lowest finite float, and move only to a greater one."""
    if x.dtype not in FLOATS:
        return x
    lowest = float(np.finfo(x.dtype).min)
    return comparison.where(x > lowest, x, lowest)


def _argmax(x: Tensor, axis: Tensor) -> Tensor:
    return reductions.argmax(nan_as_lowest(x), axis.item())


def _argmin(x: Tensor, axis: Tensor) -> Tensor:
    return _argmax(-x, axis) if x.dtype in FLOATS else reductions.argmin(x, axis.item())


def _dense_bincount(x: Tensor, size: Tensor, weights: Tensor, binary_output: bool) -> Tensor:
    bins = x.minimum(size).reshape(x.shape or [1])  # any that are too large are left out
    return segments.dense_bincount(bins, weights, size.item(), binary_output)


REDUCTIONS = {
    "All": _reduction(reductions.all),
    "Any": _reduction(reductions.any),
    "ArgMax": Op(_argmax, 2, gives=["output_type"]),
    "ArgMin": Op(_argmin, 2, gives=["output_type"]),
    "Bincount": Op(lambda x, size, weights: segments.bincount(x, weights, size.item()), 3),
    "Cumprod": Op(scans.cumprod, 2, exclusive=FLAG, reverse=FLAG),
    "Cumsum": Op(scans.cumsum, 2, exclusive=FLAG, reverse=FLAG),
    "DenseBincount": Op(_dense_bincount, 3, binary_output=FLAG),
    "EuclideanNorm": _reduction(_euclidean_norm, without=SHORT_INTEGERS),
    "Max": _extreme(reductions.max, 0),
    "Mean": _reduction(_mean),
    "Min": _extreme(reductions.min, -1),
    "Prod": _reduction(reductions.prod),
    "Sum": _reduction(reductions.sum),
    "UnsortedSegmentSum": Op(segments.unsorted_segment_sum, 3),
}
