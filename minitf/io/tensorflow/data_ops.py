"""Ops on particular kinds of data: rankings, and sparse and ragged tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitf.core.arguments import as_axis
from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, TEXTS, at_least
from minitf.io.tensorflow.op import Op, Settings, or_more
from minitf.io.tensorflow.source_ops import range_length
from minitf.ops.allocation import allocating
from minitf.ops.indexing import gathering, masking, scattering, searching
from minitf.ops.math import reductions
from minitf.ops.ragged import ragged, sparse
from minitf.ops.ragged.row_splits import splits_of
from minitf.ops.shape import joining


def _in_top_k(scores: Tensor, targets: Tensor, k: Tensor) -> Tensor:
    """Every class that ties for the last place counts. A row that is not finite has no ranking."""
    known = (targets >= 0) & (targets < scores.shape[-1])
    own = gathering.gather(scores, (targets * known).expand_dims(1), 1, 1)
    return known & (reductions.sum(scores > own, 1) < k) & scores.is_finite().all(1)


def _unique(x: Tensor, *axes: Tensor) -> tuple[Tensor, Tensor]:
    """Unlike `tf.unique`, this takes no two NaNs as equal. Each is paired with its own number."""
    axis = as_axis(axes[0].item() if axes and axes[0].size else 0, x.rank, "unique")
    if x.dtype not in FLOATS:
        return searching.unique(x, axis)
    numbers = from_array(np.arange(x.size, dtype=np.float64).reshape(x.shape))
    pairs = joining.stack([x.cast("float64"), numbers * x.is_nan()], -1)
    values, indices = searching.unique(pairs, axis)
    return values[..., 0].cast(x.dtype), indices


def _list_diff(x: Tensor, y: Tensor) -> Any:
    return masking.setdiff1d(x, y.gather(masking.argwhere(y == y)[:, 0]))  # NaN matches nothing


def _lower_bound(rows: Tensor, values: Tensor) -> Tensor:
    return searching.lower_bound(rows, values) * (values == values)  # nothing is less than NaN


_VALUES_AND_INDICES = ["T", "out_idx"]

SEARCHING = {
    "InTopKV2": Op(_in_top_k, 3),
    "ListDiff": Op(_list_diff, 2, outputs=2, gives=_VALUES_AND_INDICES),
    "LowerBound": Op(_lower_bound, 2, gives=["out_type"]),
    "TopKV2": Op(
        searching.topk, 2, outputs=2, gives=["T", "index_type"], sorted=FLAG.otherwise(True)
    ),
    "Unique": Op(_unique, outputs=2, gives=_VALUES_AND_INDICES),
    "UniqueV2": Op(_unique, 2, outputs=2, gives=_VALUES_AND_INDICES),
    "UpperBound": Op(searching.upper_bound, 2, gives=["out_type"]),
    "Where": Op(lambda x: masking.argwhere(x != 0), gives=["DT_INT64"]),
}

SPARSE = {
    "SparseFillEmptyRows": Op(
        sparse.sparse_fill_empty_rows, 4, outputs=4, gives=["DT_INT64", "T", "DT_INT64"]
    ),
    "SparseReshape": Op(sparse.sparse_reshape, 3, outputs=2, gives=["DT_INT64"]),
    "SparseSegmentMean": Op(sparse.sparse_segment_mean, 3),
    "SparseSegmentSum": Op(sparse.sparse_segment_sum, 3),
    "SparseToDense": Op(
        lambda indices, shape, values, default: scattering.sparse_to_dense(
            indices, values, shape, default
        ),
        4,
    ),
}


def _ragged_gather(*inputs: Tensor, OUTPUT_RAGGED_RANK: int) -> list[Tensor]:
    splits, values = ragged.ragged_gather(inputs[:-2], inputs[-2], inputs[-1], OUTPUT_RAGGED_RANK)
    return [*(level.cast(inputs[0].dtype) for level in splits), values]


def _ragged_range(*limits: Tensor) -> tuple[Tensor, Tensor]:
    """Unlike `Range`, this adds up its steps, and so its rounding errors."""
    if max(x.rank for x in limits) > 1:
        raise ValueError(f"takes scalars or vectors, but got shapes {[x.shape for x in limits]}")
    columns = np.broadcast_arrays(*(np.atleast_1d(x.numpy()) for x in limits))
    rows = [columns[0][:0]]
    for start, stop, step in zip(*columns):
        length = range_length(start, stop, step)
        with allocating((length,), "ragged_range"):
            steps = np.full(length, step)
        steps[:1] = start
        rows.append(steps.cumsum(dtype=steps.dtype))
    splits = splits_of([len(row) for row in rows[1:]]).astype(np.int32)
    return from_array(splits), from_array(np.concatenate(rows))


def _prepare_partitions(settings: Settings, input_count: int) -> Settings:
    types = settings["row_partition_types"]
    known = {"ROW_SPLITS", "ROW_LENGTHS", "VALUE_ROWIDS", "FIRST_DIM_SIZE"}
    if len(types) != input_count - 3 or not known.issuperset(types):
        must = f"name one of {sorted(known)} for each partition"
        raise ValueError(f"attribute 'row_partition_types' must {must}")
    return {"types": types}


RAGGED = {
    "RaggedGather": Op(
        _ragged_gather,
        or_more(3),
        outputs=lambda settings, _: settings["OUTPUT_RAGGED_RANK"] + 1,
        OUTPUT_RAGGED_RANK=at_least(0),
    ),
    "RaggedRange": Op(_ragged_range, 3, outputs=2, gives=["Tsplits", "T"]),
    "RaggedTensorToTensor": Op(
        lambda shape, values, default, *partitions, types: ragged.ragged_tensor_to_tensor(
            shape, values, default, partitions, types
        ),
        or_more(4),
        prepare=_prepare_partitions,
        row_partition_types=TEXTS,
    ),
}
