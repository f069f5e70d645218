"""The lookup layers. Integers are found by bisection, and strings by an op of `ai.onnx.ml`."""

from __future__ import annotations

import math

import numpy as np

from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Lowering, NoRule, Rule
from minitf.codegen.onnx.rules.indexing import bisected, scattered
from minitf.layers.preprocessing.vocabulary import DROPPED, Vocabulary
from minitf.program.program import Value

_UNKNOWN = -2


def _look_up(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary) -> Wire:
    mask, has_mask_index, _, oov_count, hash = vocabulary.reserved
    if oov_count > 1 and hash is not int:
        raise NoRule("a lookup that hashes unknown tokens")
    known = vocabulary.tokens[len(vocabulary.reserved.tokens) :]
    keys = sorted([*known, mask] if mask is not None else known)
    indices, tokens = vocabulary.indices(keys), g.get(x)
    if x.dtype.startswith("float"):
        is_exact = tokens.op("Abs") < 2 / np.finfo(x.dtype).eps
        is_whole = tokens.equals(tokens.op("Floor"))
        g.require_none(~(is_whole & is_exact), "a token is not a whole number")
    tokens = tokens if x.dtype == "string" else tokens.cast("int64")
    if not keys:
        found = g.graph.zeros(x.shape, "int32") + _UNKNOWN
    elif x.dtype == "string":
        table = {"keys_strings": keys, "values_int64s": indices.tolist(), "default_int64": _UNKNOWN}
        found = tokens.op("ai.onnx.ml.LabelEncoder", dtype="int64", **table).cast("int32")
    else:
        row, flat = tokens.like(np.array(keys)), tokens.reshape([-1])
        start = g.graph.zeros([math.prod(x.shape)], "int32")
        place = bisected(row, len(keys) - 1, flat, start, "left").reshape(x.shape)
        index = g.graph.constant(indices, "int32").op("Gather", place)
        found = row.op("Gather", place).equals(tokens).where(index, _UNKNOWN)
    is_unknown = found.equals(_UNKNOWN)
    if not oov_count:
        g.require_none(is_unknown, "a token is not in the vocabulary")
    bucket = tokens.op("Mod", oov_count).cast("int32") if oov_count > 1 else 0
    return is_unknown.where(bucket + int(has_mask_index), found)


def _look_back(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary, dtype: str) -> Wire:
    if x.dtype.startswith("float"):
        raise NoRule(f"an inverted lookup of {x.dtype}")
    size, indices = len(vocabulary.tokens), g.get(x)
    tokens = g.graph.constant([*vocabulary.tokens, vocabulary.reserved.oov_token], dtype)
    return tokens.op("Gather", ((indices >= 0) & (indices < size)).where(indices, size))


def _count_tokens(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary, width: int) -> Wire:
    shape = [math.prod(x.shape[:-1]), x.shape[-1]]
    indices = _look_up(g, y, x, vocabulary).reshape(shape)
    counts = (~indices.equals(DROPPED)).cast(y.dtype)
    return scattered(counts, indices.op("Max", 0), shape, width).reshape(y.shape)


RULES: dict[str, Rule] = {
    "look_up": _look_up,
    "look_back": _look_back,
    "count_tokens": _count_tokens,
}
