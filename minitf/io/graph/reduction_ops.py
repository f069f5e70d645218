"""Ops that combine many elements into one: sums, extremes, counts and running totals."""

from __future__ import annotations

from collections.abc import Callable

from minitf.core.tensor import Tensor
from minitf.io.graph.attributes import FLAG
from minitf.io.graph.op import Op
from minitf.ops import (
    norms,
    reductions,
    scans,
    segments,
)


def _reduction(reduce: Callable[..., Tensor]) -> Op:
    def run(x: Tensor, axes: Tensor, keep_dims: bool) -> Tensor:
        # Even the mean of integers is an integer. An empty list of axes reduces nothing.
        y = reduce(x, axes.data().tolist(), keep_dims)
        return y.cast("int32") if x.dtype == "int32" else y

    return Op(run, 2, keep_dims=FLAG)


def _mean(x: Tensor, axes: list[int], keep_dims: bool) -> Tensor:
    return reductions.mean(x.cast("float64") if x.dtype == "int32" else x, axes, keep_dims)


REDUCTIONS = {
    "All": _reduction(reductions.all),
    "Any": _reduction(reductions.any),
    "ArgMax": Op(lambda x, axis: reductions.argmax(x, axis.item()), 2),
    "ArgMin": Op(lambda x, axis: reductions.argmin(x, axis.item()), 2),
    "Bincount": Op(lambda x, size, weights: segments.bincount(x, weights, size.item()), 3),
    "Cumprod": Op(scans.cumprod, 2, exclusive=FLAG, reverse=FLAG),
    "Cumsum": Op(scans.cumsum, 2, exclusive=FLAG, reverse=FLAG),
    "DenseBincount": Op(
        lambda x, size, weights, **options: segments.dense_bincount(
            x, weights, size.item(), **options
        ),
        3,
        binary_output=FLAG,
    ),
    "EuclideanNorm": _reduction(norms.euclidean_norm),
    "Max": _reduction(reductions.max),
    "Mean": _reduction(_mean),
    "Min": _reduction(reductions.min),
    "Prod": _reduction(reductions.prod),
    "Sum": _reduction(reductions.sum),
    "UnsortedSegmentSum": Op(segments.unsorted_segment_sum, 3),
}
