"""From sentences to the indices of their words, or to counts of them."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minitf.backends.numpy_arrays import as_array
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
from minitf.layers.preprocessing.vocabulary import Reserved, Vocabulary
from minitf.ops.batching import batch_elementwise, batches

# As in Keras, only ASCII has capitals, punctuation and spaces.
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_STRIP = str.maketrans("", "", string.punctuation)
_TRANSLATIONS: dict[str, dict[int, Any]] = {
    "lower_and_strip_punctuation": {**_LOWER, **_STRIP},
    "lower": _LOWER,
    "strip_punctuation": _STRIP,
}
_SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "whitespace": re.compile(r"\S+", re.ASCII).findall,
    "character": list,
}
LONGEST_NGRAM = 32


class Tokenizer(NamedTuple):
    standardize: Any
    split: Any
    widths: Sequence[int]  # of the n-grams

    def rows(self, x: Tensor) -> list[list[str]]:
        """The tokens of each row of strings."""
        rows = as_array(x).reshape(x.size // max(1, x.shape[-1]), x.shape[-1]).tolist()
        return [self._ngrams([w for text in row for w in self._words(text)]) for row in rows]

    def _words(self, text: str) -> Sequence[str]:
        if callable(self.standardize):
            text = self.standardize(text)
        elif self.standardize:
            text = text.translate(_TRANSLATIONS[self.standardize])
        if self.split is None:
            return [text]
        return self.split(text) if callable(self.split) else _SPLITTERS[self.split](text)  # type: ignore[no-any-return]

    def _ngrams(self, words: list[str]) -> list[str]:
        if self.widths == (1,):
            return words
        return [" ".join(words[i : i + n]) for n in self.widths for i in range(len(words) - n + 1)]


def _run_index(x: Tensor, tokenizer: Tokenizer, vocabulary: Vocabulary, length: Any) -> Tensor:
    rows = [row[:length] for row in tokenizer.rows(x)]
    indices = np.zeros((len(rows), length or max(map(len, rows), default=0)), np.int32)
    for padded, row in zip(indices, rows):
        padded[: len(row)] = vocabulary.indices(row)
    return from_array(indices.reshape(*x.shape[:-1], indices.shape[1]))


def _run_count(x: Tensor, tokenizer: Tokenizer, vocabulary: Vocabulary, width: int) -> Tensor:
    return from_array(vocabulary.counts(tokenizer.rows(x), width).reshape(*x.shape[:-1], width))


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
        self.standardize = _as_step(standardize, _TRANSLATIONS, "standardize")
        self.split = _as_step(split, _SPLITTERS, "split")
        self.ngrams = None if ngrams is None else _as_widths(ngrams)
        self.output_mode = as_choice(output_mode, modes, "output_mode", op)
        self.output_sequence_length = length = output_sequence_length
        if length is not None:
            self.output_sequence_length = as_int(length, "output_sequence_length", op, minimum=1)
            if output_mode != "int":
                must = "be left out, unless output_mode is 'int'"
                raise bad_argument(op, "output_sequence_length", must, length)
        self._reserved = Reserved("", output_mode == "int", "[UNK]", 1, hash_of_spelling)
        common["dtype"] = "string"
        super().__init__(max_tokens, pad_to_max_tokens, vocabulary, idf_weights, **common)

    @property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.standardize, self.split, self.ngrams or (1,))

    def _as_tokens(self, data: Any) -> Tensor:
        return as_text_tensor(data, self.name)

    _as_input = _as_tokens

    def _documents(self, batch: Any) -> list[list[str]]:
        x = self._as_tokens(batch)
        return self._tokenizer.rows(x.reshape([x.size, 1]) if self.split or x.rank < 2 else x)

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

    def call(self, x: Tensor) -> Tensor:
        x = x.reshape(self._rows_shape(x.shape))
        tools = {"tokenizer": self._tokenizer, "vocabulary": self._adapted}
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
