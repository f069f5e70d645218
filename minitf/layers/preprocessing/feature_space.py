"""A whole data frame as one vector for each row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_choice
from minitf.core.errors import bad_argument, describe
from minitf.layers.base.naming import default_name
from minitf.layers.base.symbolic import SymbolicTensor
from minitf.layers.catalog.merging import Concatenate
from minitf.layers.models.model import Model
from minitf.layers.models.network import input
from minitf.layers.preprocessing.indexing import Indexing
from minitf.layers.preprocessing.lookup import IntegerLookup, StringLookup
from minitf.layers.preprocessing.normalization import Normalization
from minitf.layers.preprocessing.text import TextVectorization
from minitf.support.columns import (
    as_numbers,
    as_texts,
    columns_of,
    find_columns,
    holds_text,
    is_categorical,
    is_frame,
)

KINDS = ("float", "float_normalized", "integer_categorical", "string_categorical", "text")


def feature_space(
    frame: Any,
    features: Mapping[str, str] | None = None,
    max_tokens: int | None = 1000,
    name: str | None = None,
) -> Model:
    """A model that encodes each column of a data frame, or of a dict, and joins them in order.

    Numbers are normalized, bools become 0 or 1, and text and categories become one-hot vectors with
    a first place for values that were never seen. Those have at most `max_tokens` places, which go
    to the most frequent values. Put the result first in a `sequential`, or build on its `output`.

    `features` chooses otherwise for some columns, by name: "float", "float_normalized",
    "integer_categorical", "string_categorical", or "text" to mark the words that occur.

    >>> people = {"age": [20, 40], "city": ["Oslo", "Lima"]}
    >>> tf.layers.feature_space(people).predict({"age": [50], "city": ["Lima"]})
    Tensor([[2., 0., 0., 1.]], dtype=float32)
    """
    op = "feature_space"
    if not (is_frame(frame) or isinstance(frame, Mapping)):
        raise bad_argument(op, "frame", "be a data frame or a dict", describe(frame), TypeError)
    if not isinstance(features, Mapping | None):
        raise bad_argument(op, "features", "be a dict", describe(features), TypeError)
    names = [str(key) for key in (frame.columns if is_frame(frame) else frame)]
    columns = columns_of(frame) if is_frame(frame) else list(frame.values())
    if not columns or not all(names) or len(set(names)) < len(names):
        raise bad_argument(op, "frame", "have columns, each with a name of its own", names)
    features = features or {}
    chosen = dict(zip(find_columns([*map(str, features)], names), features.values()))
    inputs, vectors = [], []
    for place, (title, column) in enumerate(zip(names, columns)):
        label = f"{op}: column {title!r}"
        kind = as_choice(chosen.get(place) or _kind_of(column, label), KINDS, "features", op)
        try:
            x, vector = _encoded(column, title, label, kind, max_tokens)
        except ValueError as error:
            raise (error if label in str(error) else ValueError(f"{label}: {error}")) from None
        inputs.append(x)
        vectors.append(vector)
    output = Concatenate()(vectors) if len(vectors) > 1 else vectors[0]
    return Model(inputs, output, name=name or default_name("FeatureSpace"))


def _kind_of(column: Any, label: str) -> str:
    if holds_text(column):
        return "string_categorical"
    if as_numbers(column, label).dtype == bool:
        return "float"
    return "integer_categorical" if is_categorical(column) else "float_normalized"


def _encoded(
    column: Any, title: str, label: str, kind: str, max_tokens: int | None
) -> tuple[SymbolicTensor, SymbolicTensor]:
    """An input for the column, and its vector."""
    is_text, is_whole = kind in ("string_categorical", "text"), kind == "integer_categorical"
    values = as_texts(column, label) if is_text else as_numbers(column, label, whole=is_whole)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"it must hold one value for each row, but has shape {values.shape}")
    if values.dtype.kind == "c":
        raise ValueError("it must hold real numbers, but they are complex")
    if kind == "float_normalized":
        return _normalized(values.astype(np.float64), title)
    if kind == "float":
        return (x := input([1], name=title)), x
    layer: Indexing
    if kind == "text":
        layer = TextVectorization(max_tokens, output_mode="multi_hot", name=f"{title}_words")
    else:
        lookup = StringLookup if is_text else IntegerLookup
        layer = lookup(max_tokens, output_mode="one_hot", name=f"{title}_one_hot")
    layer.adapt(values)
    x = input([1], name=title, dtype=layer.dtype)
    return x, layer(x)


def _normalized(values: Array, title: str) -> tuple[SymbolicTensor, SymbolicTensor]:
    with np.errstate(over="ignore"):
        mean, deviation = float(values.mean()), float(values.std())
    if values.min() == values.max():
        deviation = 1  # it is only shifted, or any other value would become enormous
    if max(abs(mean) * 1e-4, 1e-6) < deviation < 1e18:
        x = input([1], name=title)
        return x, Normalization(None, mean, deviation**2, name=f"{title}_normalized")(x)
    if not 0 < deviation < np.inf:
        raise ValueError("its numbers are too large or too small to normalize")
    # In float32, the likes of timestamps would all round to a few values before they were shifted.
    wide: Any = input([1], name=title, dtype="float64")
    return wide, ((wide.cast("float64") - mean) / deviation).cast("float32")
