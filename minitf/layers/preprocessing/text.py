"""From sentences to the indices of their words, or to counts of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_choice, as_int, as_ints
from minitf.core.convert import from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import checked_shape
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.preprocessing.encoding import encoded_shape, rows_shape
from minitf.layers.preprocessing.indexing import Indexing
from minitf.layers.preprocessing.lookup import as_text_tensor, hash_of_spelling, require_dtype
from minitf.layers.preprocessing.tokenizing import SPLITTERS, STANDARDIZERS, Memo, Tokenizer
from minitf.layers.preprocessing.vocabulary import (
    Reserved,
    Vocabulary,
    counts_of,
    elements_of,
    in_rows,
)
from minitf.ops.batching import batch_elementwise, batches

LONGEST_NGRAM = 32


def _indices(x: Tensor, tokenizer: Tokenizer, vocabulary: Vocabulary, memo: Any) -> list[Array]:
    rows = in_rows(elements_of(x), x.shape)
    if memo is None:
        return [vocabulary.indices(tokenizer.tokens(row)) for row in rows]
    return [memo.indices(row, tokenizer, vocabulary) for row in rows]


def _run_index(x: Tensor, length: int | None, **tools: Any) -> Tensor:
    rows = _indices(x, **tools)
    padded = np.zeros((len(rows), length or max(map(len, rows), default=0)), np.int32)
    for i, row in enumerate(rows):
        padded[i, : len(row)] = row[:length]
    return from_array(padded.reshape(*x.shape[:-1], padded.shape[1]))


def _run_count(x: Tensor, width: int, **tools: Any) -> Tensor:
    return from_array(counts_of(_indices(x, **tools), width).reshape(*x.shape[:-1], width))


_index_words = Primitive("index_words", _run_index)
_count_words = Primitive("count_words", _run_count)
batches(_index_words)(batch_elementwise)
batches(_count_words)(batch_elementwise)


class TextVectorization(Indexing):
    """Cleans each text, splits it into words, joins those into `ngrams`, and looks them up.

    `standardize` is "lower_and_strip_punctuation", "lower", "strip_punctuation", None, or a
    function from str to str. `split` is "whitespace", "character", None, or a function from a str
    to a list. `ngrams` is the most words to join, or a list of how many.

    In the mode "int", 0 pads each row to `output_sequence_length`, or else to the batch's longest,
    and 1 is a word out of the vocabulary. "multi_hot", "count" and "tf_idf" give a vector for each
    text, as `string_lookup` does.

    >>> layer = tf.layers.text_vectorization(output_sequence_length=4)
    >>> layer.adapt(["To be, or not to be"])
    >>> layer.get_vocabulary(), layer(["Not to see!"])
    (['', '[UNK]', 'to', 'be', 'or', 'not'], Tensor([[5, 2, 1, 0]], dtype=int32))
    """

    def __init__(
        self,
        max_tokens: int | None = None,
        *,
        standardize: str | Callable[[str], str] | None = "lower_and_strip_punctuation",
        split: str | Callable[[str], Sequence[str]] | None = "whitespace",
        ngrams: int | Sequence[int] | None = None,
        output_mode: str = "int",
        output_sequence_length: int | None = None,
        pad_to_max_tokens: bool = False,
        vocabulary: Any = None,
        idf_weights: Any = None,
        **common: Any,
    ) -> None:
        op, modes = "text_vectorization", ("int", "multi_hot", "count", "tf_idf")
        self.standardize = _as_step(standardize, STANDARDIZERS, "standardize")
        self.split = _as_step(split, SPLITTERS, "split")
        self.ngrams = None if ngrams is None else _as_widths(ngrams)
        self.output_mode = as_choice(output_mode, modes, "output_mode", op)
        self.output_sequence_length = length = output_sequence_length
        if length is not None:
            self.output_sequence_length = as_int(length, "output_sequence_length", op, minimum=1)
            if output_mode != "int":
                must = "be left out, unless output_mode is 'int'"
                raise bad_argument(op, "output_sequence_length", must, length)
        self._reserved = Reserved("", output_mode == "int", "[UNK]", 1, hash_of_spelling)
        self._memo, common["dtype"] = Memo(), "string"
        super().__init__(max_tokens, pad_to_max_tokens, vocabulary, idf_weights, **common)

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.standardize, self.split, self.ngrams or (1,))

    def _as_tokens(self, data: Any) -> Tensor:
        return as_text_tensor(data, self.name)

    def _as_input(self, x: Any) -> Tensor:
        return self._as_tokens(x)

    def _documents(self, batch: Any) -> list[Sequence[str]]:
        x = self._as_tokens(batch)
        shape = (x.size, 1) if self.split or x.rank < 2 else x.shape
        return [*map(self._tokenizer.tokens, in_rows(elements_of(x), shape))]

    def _rows_shape(self, shape: Any) -> Any:
        """The shape in which the last axis holds the strings that make one row of tokens."""
        if self.split is None:
            return tuple(shape) or (1,)
        if len(shape) > 1 and shape[-1] not in (1, None):
            must = "have one text for each example, or a last axis of size 1"
            raise bad_argument(self.name, "x", must, f"shape {tuple(shape)}")
        return tuple(shape) if len(shape) > 1 else (*shape, 1)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        rows = self._rows_shape(checked_shape(self, input_shape))
        if self.output_mode != "int":
            return encoded_shape(self, rows, self.output_mode, self._width)
        is_one_for_one = not (self.split or self.ngrams or self.output_sequence_length)
        if len(rows) < 2 and not is_one_for_one:  # it would pad or join the batch itself
            must = "have a row of strings for each example, if split is None"
            raise bad_argument(self.name, "x", must, f"shape {tuple(input_shape)}")
        return (*rows[:-1], rows[-1] if is_one_for_one else self.output_sequence_length)

    def _output_dtype(self, input_dtype: str) -> str:
        require_dtype(self, input_dtype)
        return super()._output_dtype(input_dtype)

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        x = x.reshape(self._rows_shape(x.shape))
        is_users = callable(self.standardize) or callable(self.split)  # and so may be random
        memo = self._memo if training and not is_users else None
        tools = {"tokenizer": self._tokenizer, "vocabulary": self._adapted, "memo": memo}
        if self.output_mode == "int":
            return _index_words(x, **tools, length=self.output_sequence_length)
        x = x.reshape(rows_shape(self, x.shape, self.output_mode))
        return self._weighted(_count_words(x, **tools, width=self._width))


def _as_step(value: Any, names: Any, name: str) -> Any:
    if value is None or callable(value) or (isinstance(value, str) and value in names):
        return value
    must = f"be a function, None, or one of {', '.join(map(repr, names))}"
    raise bad_argument("text_vectorization", name, must, describe(value))


def _as_widths(ngrams: Any) -> tuple[int, ...]:
    widths = as_ints(ngrams, "ngrams", "text_vectorization", minimum=1)
    if not widths or max(*widths, len(widths)) > LONGEST_NGRAM:
        raise bad_argument("text_vectorization", "ngrams", f"be 1 to {LONGEST_NGRAM}", ngrams)
    return widths if isinstance(ngrams, list | tuple) else tuple(range(1, widths[0] + 1))
