"""Ops on particular kinds of data: images, rankings, sparse and ragged tensors, and strings."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.graph.attributes import FLAG, FLOAT, INT, INTS, TEXT, TEXTS, at_least, choice
from minitf.io.graph.op import Op, Settings, or_more
from minitf.ops import (
    boxes,
    comparison,
    gathering,
    literals,
    masking,
    padding,
    ragged,
    reductions,
    resizing,
    scattering,
    searching,
    sparse,
    text,
    warping,
)


def _prepare_resize(settings: Settings, input_count: int) -> Settings:
    if settings["align_corners"] and settings["half_pixel_centers"]:
        raise ValueError("attributes 'align_corners' and 'half_pixel_centers' exclude each other")
    return settings


def _resize(run: Any) -> Op:
    return Op(run, 2, prepare=_prepare_resize, align_corners=FLAG, half_pixel_centers=FLAG)


def _transform(x: Tensor, rows: Tensor, size: Tensor, *fill: Tensor, **modes: Any) -> Tensor:
    value = fill[0].item() if fill else 0
    y = warping.transform(x, rows, fill_value=value, output_shape=size.array(), **modes)
    return y.cast(x.dtype)


def _projective(inputs: int) -> Op:
    return Op(
        _transform,
        inputs,
        interpolation=choice("nearest", "bilinear", required=True),
        fill_mode=choice("constant", "reflect", "wrap", "nearest"),
    )


def _limits(count: Tensor, iou: Tensor, *others: Tensor) -> list[Any]:
    """TensorFlow drops a box whose overlap is above the threshold; we, one that reaches it."""
    above = iou.item() if iou.item() == 1 else math.nextafter(iou.item(), math.inf)
    return [count.item(), above, *(other.item() for other in others)]


def _suppress(corners: Tensor, scores: Tensor, *limits: Tensor) -> Tensor:
    return boxes.non_max_suppression(corners, scores, *_limits(*limits))


def _suppress_v4(corners: Tensor, scores: Tensor, *limits: Tensor, **options: bool) -> Any:
    return boxes.non_max_suppression_padded(corners, scores, *_limits(*limits), **options)


def _suppress_v5(
    corners: Tensor, scores: Tensor, *limits: Tensor, pad_to_max_output_size: bool
) -> Sequence[Tensor]:
    chosen, kept = boxes.non_max_suppression_with_score(corners, scores, *_limits(*limits))
    tail = [(0, limits[0].item() - chosen.size if pad_to_max_output_size else 0)]
    return padding.pad(chosen, tail), padding.pad(kept, tail), literals.scalar(chosen.size, "int32")


IMAGES = {
    "CropAndResize": Op(
        resizing.crop_and_resize,
        4,
        method=choice("bilinear", "nearest"),
        extrapolation_value=FLOAT.otherwise(0.0),
    ),
    "ImageProjectiveTransformV2": _projective(3),
    "ImageProjectiveTransformV3": _projective(4),
    "NonMaxSuppressionV2": Op(_suppress, 4),
    "NonMaxSuppressionV3": Op(_suppress, 5),
    "NonMaxSuppressionV4": Op(_suppress_v4, 5, outputs=2, pad_to_max_output_size=FLAG),
    "NonMaxSuppressionV5": Op(_suppress_v5, 6, outputs=3, pad_to_max_output_size=FLAG),
    "ResizeBilinear": _resize(resizing.resize_bilinear),
    "ResizeNearestNeighbor": _resize(resizing.resize_nearest_neighbor),
}

SEARCHING = {
    "InTopKV2": Op(
        # Unlike `tf.in_top_k`, this counts every class that ties for the last place.
        lambda scores, targets, k: comparison.less(
            reductions.sum(scores > gathering.gather(scores, targets.expand_dims(1), 1, 1), 1), k
        ),
        3,
    ),
    "ListDiff": Op(masking.setdiff1d, 2, outputs=2),
    "LowerBound": Op(searching.lower_bound, 2),
    "TopKV2": Op(searching.topk, 2, outputs=2, sorted=FLAG.otherwise(True)),
    "Unique": Op(searching.unique, outputs=2),
    "UniqueV2": Op(
        lambda x, axis: searching.unique(x, axis.item() if axis.size else 0), 2, outputs=2
    ),
    "UpperBound": Op(searching.upper_bound, 2),
    "Where": Op(lambda x: masking.argwhere(x.cast("bool"))),
}

SPARSE = {
    "SparseFillEmptyRows": Op(sparse.sparse_fill_empty_rows, 4, outputs=4),
    "SparseReshape": Op(sparse.sparse_reshape, 3, outputs=2),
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
    return [*splits, values]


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
    "RaggedRange": Op(ragged.ragged_range, 3, outputs=2),
    "RaggedTensorToTensor": Op(
        lambda shape, values, default, *partitions, types: ragged.ragged_tensor_to_tensor(
            shape, values, default, partitions, types
        ),
        or_more(4),
        prepare=_prepare_partitions,
        row_partition_types=TEXTS,
    ),
}


def _prepare_rewrite(settings: Settings, input_count: int) -> Settings:
    r"""TensorFlow writes a group as \1, and our op as $01."""
    special = {"$": "$$", "\\\\": "\\", "\\0": "$&"}
    rewrite = re.sub(
        r"\$|\\[0-9\\]", lambda m: special.get(m[0], f"$0{m[0][-1]}"), settings["rewrite"]
    )
    return {**settings, "rewrite": rewrite}


STRINGS = {
    "StaticRegexReplace": Op(
        text.static_regex_replace,
        prepare=_prepare_rewrite,
        pattern=TEXT,
        rewrite=TEXT,
        replace_global=FLAG.otherwise(True),
    ),
    "StringNGrams": Op(
        lambda data, splits, ngram_widths, **options: text.string_ngrams(
            data, splits, n_gram_widths=ngram_widths, **options
        ),
        2,
        outputs=2,
        separator=TEXT,
        ngram_widths=INTS,
        left_pad=TEXT,
        right_pad=TEXT,
        pad_width=INT,
        preserve_short_sequences=FLAG,
    ),
    "StringSplit": Op(text.string_split, 2, outputs=3, skip_empty=FLAG.otherwise(True)),
    "StringToHashBucketFast": Op(text.string_to_hash_bucket_fast, num_buckets=at_least(1)),
}
