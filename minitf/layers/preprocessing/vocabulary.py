"""A vocabulary gives each token an index, and shares a few among the tokens that it lacks."""

from __future__ import annotations

import collections
import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor, packed

Token: TypeAlias = Any  # a str, or an int
DROPPED = -1  # the index of the mask token, where it has no place of its own


class Reserved(NamedTuple):
    """The first indices: one for the mask token, and then some for tokens out of the vocabulary."""

    mask_token: Token | None
    has_mask_index: bool
    oov_token: Token
    oov_count: int
    hash: Callable[[Token], int]  # chooses among several

    @property
    def tokens(self) -> list[Token]:
        return [self.mask_token] * self.has_mask_index + [self.oov_token] * self.oov_count


class Vocabulary:
    """It never changes, so that a compiled program can hold one."""

    def __init__(self, reserved: Reserved, known: Sequence[Token]) -> None:
        self.reserved, self.tokens = reserved, [*reserved.tokens, *known]
        self._index_of = dict(zip(known, itertools.count(len(reserved.tokens))))
        if len(self._index_of) < len(known):
            repeated = collections.Counter(known).most_common(1)[0][0]
            must, got = "hold each token once", f"{repeated!r} more than once"
            raise bad_argument("set_vocabulary", "vocabulary", must, got)
        if reserved.mask_token in self._index_of:
            must = f"have no mask token, or start with {reserved.tokens[:3]}"
            raise bad_argument("set_vocabulary", "vocabulary", must, repr(reserved.mask_token))
        if reserved.mask_token is not None:
            self._index_of[reserved.mask_token] = 0 if reserved.has_mask_index else DROPPED

    def indices(self, tokens: Sequence[Token]) -> Array:
        if self.reserved.oov_count == 1:  # the usual case, which needs no loop in Python
            unknown = itertools.repeat(int(self.reserved.has_mask_index))
            return np.fromiter(map(self._index_of.get, tokens, unknown), np.int32, len(tokens))
        found = zip(tokens, map(self._index_of.get, tokens))
        return np.array([self._unknown(token) if i is None else i for token, i in found], np.int32)

    def tokens_at(self, indices: Iterable[int]) -> list[Token]:
        size, unknown = len(self.tokens), self.reserved.oov_token
        return [self.tokens[i] if 0 <= i < size else unknown for i in indices]

    def _unknown(self, token: Token) -> int:
        _, first, _, count, hash = self.reserved
        if not count:
            raise ValueError(f"{token!r} is not in the vocabulary, and num_oov_indices is 0")
        return first + (hash(token) % count if count > 1 else 0)

    def __repr__(self) -> str:
        return f"<{len(self.tokens)} tokens>"


def counts_of(rows: Sequence[Array], width: int) -> Array:
    """How often each index occurs in each row."""
    indices = np.concatenate([np.zeros(0, np.int32), *rows])
    row_numbers = np.repeat(np.arange(len(rows)), np.array([*map(len, rows)], np.intp))
    counts, kept = np.zeros(len(rows) * width, np.float32), indices != DROPPED
    np.add.at(counts, (row_numbers * width + indices)[kept], np.float32(1))
    return counts.reshape(len(rows), width)


def elements_of(x: Tensor) -> list[Token]:
    """As Python's strs or ints. A float must be whole, and too small to have been rounded."""
    values = packed(x)
    if values.dtype.kind == "f":
        is_exact = (values == np.floor(values)) & (abs(values) < 2 / np.finfo(values.dtype).eps)
        if not is_exact.all():
            must = "hold whole numbers, and be int64 if they are large"
            raise bad_argument("lookup", "x", must, f"the {x.dtype} {values[~is_exact][0]}")
        values = values.astype(np.int64)
    return values.tolist()  # type: ignore[no-any-return]


def in_rows(tokens: list[Token], shape: Shape) -> list[list[Token]]:
    """A list for each row along the last axis of `shape`."""
    return [tokens[i * shape[-1] : (i + 1) * shape[-1]] for i in range(math.prod(shape[:-1]))]
