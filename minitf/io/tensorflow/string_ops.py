"""Ops on strings. TensorFlow's are strings of bytes, where ours hold characters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import from_array
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.tensorflow import re2
from minitf.io.tensorflow.attributes import FLAG, INT, INTS, TEXT, at_least
from minitf.io.tensorflow.op import Op, Settings
from minitf.ops.text import strings


def _run_map(x: Tensor, change: Callable[[str], str]) -> Tensor:
    return from_array(np.array([*map(change, as_array(x).flat)], object).reshape(x.shape))


_map = Primitive("map_strings", _run_map)


def _prepare_replace(settings: Settings, input_count: int) -> Settings:
    pattern, rewrite = settings["pattern"], settings["rewrite"]
    return {"change": re2.replacer(pattern, rewrite, settings["replace_global"])}


def _replace(x: Tensor, change: Callable[[str], str]) -> Tensor:
    return _map(strings.as_text(x, "input", "StaticRegexReplace"), change=change)


def _split(x: Tensor, delimiters: Tensor, skip_empty: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Split at bytes, even within a character. In Latin-1, each byte is a character."""

    def recoded(given: Tensor, old: str, new: str) -> Tensor:
        escape, texts = "surrogateescape", strings.as_text(given, "input", "StringSplit")
        return _map(texts, change=lambda s: s.encode(old, escape).decode(new, escape))

    x, delimiters = (recoded(texts, "utf-8", "latin-1") for texts in (x, delimiters))
    indices, tokens, shape = strings.string_split(x, delimiters, skip_empty)
    return indices, recoded(tokens, "latin-1", "utf-8"), shape


def _ngrams(data: Tensor, splits: Tensor, ngram_widths: list[int], **options: Any) -> Any:
    return strings.string_ngrams(data, splits, n_gram_widths=ngram_widths, **options)


STRINGS = {
    "StaticRegexReplace": Op(
        _replace,
        prepare=_prepare_replace,
        pattern=TEXT,
        rewrite=TEXT,
        replace_global=FLAG.otherwise(True),
    ),
    "StringNGrams": Op(
        _ngrams,
        2,
        outputs=2,
        gives=["Tsplits"],
        separator=TEXT,
        ngram_widths=INTS,
        left_pad=TEXT,
        right_pad=TEXT,
        pad_width=INT,
        preserve_short_sequences=FLAG,
    ),
    "StringSplit": Op(_split, 2, outputs=3, gives=["DT_INT64"], skip_empty=FLAG.otherwise(True)),
    "StringToHashBucketFast": Op(
        strings.string_to_hash_bucket_fast, gives=["DT_INT64"], num_buckets=at_least(1)
    ),
}
