"""Cutting text into tokens, and remembering the result from one epoch to the next."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from minitf.backends.interface import Array
from minitf.layers.preprocessing.vocabulary import Vocabulary

# As in Keras, only ASCII has capitals, punctuation and spaces. So it is for Python's bytes too.
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_AS_SPACES = bytes.maketrans(string.whitespace.encode(), b" " * len(string.whitespace))
STANDARDIZERS = {  # a table, and the bytes to delete
    "lower_and_strip_punctuation": (_LOWER, string.punctuation.encode()),
    "lower": (_LOWER, b""),
    "strip_punctuation": (None, string.punctuation.encode()),
}
MEMO_BYTES = 64 * 2**20
_BYTES_PER_ENTRY = 300  # for the objects around its text and its indices


def _translated(text: str, table: bytes | None, deleted: bytes = b"") -> str:
    data = text.encode("utf-8", "surrogatepass")
    return data.translate(table, deleted).decode("utf-8", "surrogatepass")


def _words(text: str) -> list[str]:
    return [*filter(None, _translated(text, _AS_SPACES).split(" "))]


SPLITTERS: dict[str, Callable[[str], list[str]]] = {"whitespace": _words, "character": list}


class Tokenizer(NamedTuple):
    standardize: Any
    split: Any
    widths: Sequence[int]  # of the n-grams

    def tokens(self, texts: Sequence[str]) -> Sequence[str]:
        """Of one example, which is one text, or else several that are not to be split."""
        if callable(self.standardize):
            texts = [*map(self.standardize, texts)]
        elif self.standardize:
            texts = [_translated(text, *STANDARDIZERS[self.standardize]) for text in texts]
        words = texts
        if self.split is not None:
            split = self.split if callable(self.split) else SPLITTERS[self.split]
            (words,) = map(split, texts)
        if self.widths == (1,):
            return words
        return [" ".join(words[i : i + n]) for n in self.widths for i in range(len(words) - n + 1)]


class Memo:
    """The indices of the first examples that are trained on, up to `MEMO_BYTES` of them.

    Tokenizing a batch takes longer than a small model's step on it, and each epoch would repeat it.
    """

    def __init__(self, tools: object = None) -> None:
        self._tools, self._room = tools, MEMO_BYTES
        self._known: dict[tuple[str, ...], Array] = {}

    def indices(self, texts: Sequence[str], tokenizer: Tokenizer, vocabulary: Vocabulary) -> Array:
        if self._tools != (tokenizer, vocabulary):
            Memo.__init__(self, (tokenizer, vocabulary))
        if (found := self._known.get(key := tuple(texts))) is None:
            found = vocabulary.indices(tokenizer.tokens(texts))
            if (size := sum(map(len, texts)) + found.nbytes + _BYTES_PER_ENTRY) <= self._room:
                self._known[key], self._room = found, self._room - size
        return found

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, ()  # a pickled model holds none of the texts that it was trained on

    def __repr__(self) -> str:
        return "<memo>"
