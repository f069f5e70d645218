"""Lookups. Integers are found by bisection, and strings by an op of `ai.onnx.ml`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.backends.interface import Shape
from minitf.codegen.onnx.graph import Wire
from minitf.codegen.onnx.lowering import Lowering, NoRule, Rule
from minitf.codegen.onnx.rules.indexing import bisected, scattered
from minitf.core.dtypes import FLOATS
from minitf.layers.preprocessing.vocabulary import DROPPED, Vocabulary
from minitf.program.program import Value


def _places(tokens: Wire, shape: Shape, keys: list[Any]) -> Wire:
    """Where each token is among the sorted keys, or else their number."""
    graph, count = tokens.graph, len(keys)
    if not keys:
        return graph.zeros(shape, "int64")
    if tokens.dtype == "string":
        table = {"keys_strings": keys, "values_int64s": [*range(count)], "default_int64": count}
        return tokens.op("ai.onnx.ml.LabelEncoder", dtype="int64", **table)
    row, start = tokens.like(np.array(keys)), graph.zeros([math.prod(shape)], "int64")
    places = bisected(row, count - 1, tokens.reshape([-1]), start, "left").reshape(shape)
    return row.op("Gather", places).equals(tokens).where(places, count)


def _in_table(g: Lowering, y: Value, x: Value, default: Value, table: Any) -> Wire:
    """A hash table of a TensorFlow graph."""
    keys = sorted(table.entries)
    values = g.graph.constant([table.entries[key] for key in keys], y.dtype)
    values = values.op("Concat", g.get(default, shape=[1]), axis=0)
    return values.op("Gather", _places(g.get(x), x.shape, keys))


def _in_vocabulary(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary) -> Wire:
    mask, has_mask_index, _, oov_count, hash = vocabulary.reserved
    if oov_count > 1 and hash is not int:
        raise NoRule("a lookup that hashes unknown tokens")
    known = vocabulary.tokens[len(vocabulary.reserved.tokens) :]
    keys, tokens = sorted([*known, mask] if mask is not None else known), g.get(x)
    if x.dtype in FLOATS:
        is_exact = tokens.op("Abs") < 2 / np.finfo(x.dtype).eps
        is_whole = tokens.equals(tokens.op("Floor"))
        g.require_none(~(is_whole & is_exact), "a token is not a whole number")
    tokens = tokens if x.dtype == "string" else tokens.cast("int64")
    places, first_unknown = _places(tokens, x.shape, keys), int(has_mask_index)
    found = g.graph.constant([*vocabulary.indices(keys), first_unknown], "int32").op(
        "Gather", places
    )
    if not oov_count:
        g.require_none(places.equals(len(keys)), "a token is not in the vocabulary")
    if oov_count > 1:
        bucket = tokens.op("Mod", oov_count).cast("int32")
        return places.equals(len(keys)).where(found + bucket, found)
    return found


def _look_up(g: Lowering, y: Value, *inputs: Value, **attrs: Any) -> Wire:
    """Two primitives have this name."""
    rule: Callable[..., Wire] = _in_table if "table" in attrs else _in_vocabulary
    return rule(g, y, *inputs, **attrs)


def _look_back(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary, dtype: str) -> Wire:
    if x.dtype in FLOATS:
        raise NoRule(f"an inverted lookup of {x.dtype}")
    size, indices = len(vocabulary.tokens), g.get(x)
    tokens = g.graph.constant([*vocabulary.tokens, vocabulary.reserved.oov_token], dtype)
    return tokens.op("Gather", ((indices >= 0) & (indices < size)).where(indices, size))


def _count_tokens(g: Lowering, y: Value, x: Value, vocabulary: Vocabulary, width: int) -> Wire:
    shape = [math.prod(x.shape[:-1]), x.shape[-1]]
    indices = _in_vocabulary(g, y, x, vocabulary).reshape(shape)
    counts = (~indices.equals(DROPPED)).cast(y.dtype)
    return scattered(counts, indices.op("Max", 0), shape, width).reshape(y.shape)


RULES: dict[str, Rule] = {
    "look_up": _look_up,
    "look_back": _look_back,
    "count_tokens": _count_tokens,
}
