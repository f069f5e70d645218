"""What the layers with a vocabulary share: learning it, setting it, saving it, and its weights."""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Iterable, Iterator, KeysView, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_flag, as_int
from minitf.core.convert import as_real, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.preprocessing.adapting import batches_of, not_adapted
from minitf.layers.preprocessing.vocabulary import Reserved, Token, Vocabulary, elements_of


class Indexing(Layer):
    """Its `dtype` is that of what it takes. Indices come out as int32, and vectors as float32."""

    output_mode: str
    _reserved: Reserved  # a subclass sets these two before it calls `__init__`

    def __init__(
        self,
        max_tokens: int | None,
        pad_to_max_tokens: bool,
        vocabulary: Any,
        idf_weights: Any,
        **common: Any,
    ) -> None:
        super().__init__(**common)
        self.max_tokens = max_tokens
        if max_tokens is not None:
            least = len(self._reserved.tokens) + 1
            self.max_tokens = as_int(max_tokens, "max_tokens", self.name, minimum=least)
        self.pad_to_max_tokens = as_flag(pad_to_max_tokens, "pad_to_max_tokens", self.name)
        if self.pad_to_max_tokens and max_tokens is None:
            raise bad_argument(self.name, "max_tokens", "be given, to pad to it", None)
        self._vocabulary: Vocabulary | None = None
        self._idf: Tensor | None = None
        if vocabulary is not None or idf_weights is not None:
            self.set_vocabulary(vocabulary, idf_weights)

    # For subclasses to define

    def _as_tokens(self, data: Any) -> Tensor:
        raise NotImplementedError

    def _documents(self, batch: Any) -> Iterable[Sequence[Token]]:
        """The tokens of each example."""
        raise NotImplementedError

    # The vocabulary

    def adapt(self, data: Any) -> None:
        """Learn the vocabulary of an array, a Series, a list, or an iterable of batches.

        The most frequent token comes first, and of two that tie, the one that sorts last.
        """
        counts, documents_with = collections.Counter[Token](), collections.Counter[Token]()
        total, is_weighted = 0, self.output_mode == "tf_idf"
        for tokens in itertools.chain.from_iterable(map(self._documents, batches_of(data))):
            total += 1
            counts.update(tokens)
            if is_weighted:
                documents_with.update(set(tokens))
        del counts[self._reserved.mask_token], counts[self._reserved.oov_token]
        if not counts:
            raise bad_argument("adapt", "data", "hold at least one token", "none")
        room = self.max_tokens and self.max_tokens - len(self._reserved.tokens)
        known = sorted(counts, key=lambda token: (counts[token], token), reverse=True)[:room]
        idf = np.log1p([total / (1 + documents_with[token]) for token in known])
        self.set_vocabulary(known, idf if is_weighted else None)

    def set_vocabulary(self, vocabulary: Any, idf_weights: Any = None) -> None:
        """Take a list of tokens, or a `pathlib.Path` to a UTF-8 file with one on each line.

        It may start with the mask and OOV tokens, as `get_vocabulary` does. The mode "tf_idf" needs
        a weight for each token; those out of the vocabulary get the mean, unless they are listed.
        """
        op, reserved = "set_vocabulary", self._reserved.tokens
        given = self._listed(vocabulary)
        known = given[len(reserved) :] if given[: len(reserved)] == reserved else given
        size = len(reserved) + len(known)
        if self.max_tokens and size > self.max_tokens:
            must = f"fit in max_tokens, {self.max_tokens}, with the mask and OOV tokens"
            raise bad_argument(op, "vocabulary", must, f"{size} in all")
        if (idf_weights is None) == (self.output_mode == "tf_idf"):
            must = "be given if output_mode is 'tf_idf', and only then"
            raise bad_argument(op, "idf_weights", must, describe(idf_weights))
        idf = None if idf_weights is None else from_array(_weights(idf_weights, len(given), size))
        self._vocabulary, self._idf = Vocabulary(self._reserved, known), idf

    def get_vocabulary(self, include_special_tokens: bool = True) -> list[Any]:
        """The token at each index, or just those that follow the mask and OOV tokens."""
        tokens = self._vocabulary.tokens if self._vocabulary else self._reserved.tokens
        return tokens[0 if include_special_tokens else len(self._reserved.tokens) :]

    def vocabulary_size(self) -> int:
        """How many indices there are, with those of the mask and OOV tokens."""
        return len(self._vocabulary.tokens if self._vocabulary else self._reserved.tokens)

    def _listed(self, vocabulary: Any) -> list[Token]:
        # Never a str, which a model's file could give to have any file on the computer read.
        if isinstance(vocabulary, os.PathLike):
            lines = Path(vocabulary).read_text("utf-8-sig").removesuffix("\n").split("\n")
            vocabulary = [type(self._reserved.oov_token)(line) for line in lines]
        if isinstance(vocabulary, Iterator | KeysView):
            vocabulary = list(vocabulary)
        tokens = None if isinstance(vocabulary, str | set | None) else self._as_tokens(vocabulary)
        if tokens is None or tokens.rank != 1 or not tokens.size:
            must = "be a list of one or more tokens, or a pathlib.Path"
            raise bad_argument("set_vocabulary", "vocabulary", must, describe(vocabulary))
        return elements_of(tokens)

    @property
    def _adapted(self) -> Vocabulary:
        if self._vocabulary is None:
            raise not_adapted(self, "a vocabulary")
        return self._vocabulary

    # The output

    @property
    def _width(self) -> int:
        """The length of the vectors, in any mode but "int"."""
        return (self.pad_to_max_tokens and self.max_tokens) or len(self._adapted.tokens)

    def _weighted(self, counts: Tensor) -> Tensor:
        if self._idf is not None:
            return counts * self._idf.pad([(0, self._width - self._idf.size)])
        return counts.minimum(1) if self.output_mode == "multi_hot" else counts

    def _output_dtype(self, input_dtype: str) -> str:
        return "int32" if self.output_mode == "int" else "float32"

    def _setting_names(self) -> list[str]:
        return [*super()._setting_names(), "_vocabulary"]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "vocabulary": self._vocabulary and self.get_vocabulary(),
            "idf_weights": None if self._idf is None else self._idf.numpy().tolist(),
        }


def _weights(idf_weights: Any, listed: int, size: int) -> Array:
    """A weight for each of `size` indices, from one for each of the last that were `listed`."""
    given = as_real(idf_weights, "idf_weights", "set_vocabulary").numpy().astype(np.float32)
    if given.shape != (listed,) or not np.isfinite(given).all():
        must = f"be {listed} finite numbers, one for each token"
        raise bad_argument("set_vocabulary", "idf_weights", must, describe(idf_weights))
    return np.concatenate([np.full(size - listed, given.mean(), np.float32), given])
