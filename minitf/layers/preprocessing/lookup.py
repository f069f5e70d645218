"""Layers that look up each string or integer in a vocabulary."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import NUMPY_DTYPES
from minitf.core.arguments import as_choice, as_flag, as_int, as_ints
from minitf.core.convert import as_real, as_tensor, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor, from_storage
from minitf.layers.base.shapes import checked_shape, shape_of
from minitf.layers.base.symbolic import PartialShape
from minitf.layers.preprocessing.encoding import encoded_shape, rows_shape
from minitf.layers.preprocessing.indexing import Indexing
from minitf.layers.preprocessing.vocabulary import (
    Reserved,
    Token,
    Vocabulary,
    counts_of,
    elements_of,
    in_rows,
)
from minitf.ops.batching import batch_elementwise, batches
from minitf.ops.text.farmhash import fingerprint64
from minitf.ops.text.siphash import siphash24
from minitf.ops.text.strings import as_text
from minitf.support.columns import as_numbers, as_texts, is_series, label_of

MODES = ("int", "one_hot", "multi_hot", "count", "tf_idf")
MOST_OOV_INDICES = 2**20


def _run_look_up(x: Tensor, vocabulary: Vocabulary) -> Tensor:
    return from_storage(vocabulary.indices(elements_of(x)), x.shape)


def _run_look_back(x: Tensor, vocabulary: Vocabulary, dtype: str) -> Tensor:
    tokens = np.array(vocabulary.tokens_at(elements_of(x)), NUMPY_DTYPES[dtype])
    return from_array(tokens.reshape(x.shape))


def _run_count(x: Tensor, vocabulary: Vocabulary, width: int) -> Tensor:
    rows = [*map(vocabulary.indices, in_rows(elements_of(x), x.shape))]
    return from_array(counts_of(rows, width).reshape(*x.shape[:-1], width))


_look_up = Primitive("look_up", _run_look_up)
_look_back = Primitive("look_back", _run_look_back)
_count = Primitive("count_tokens", _run_count)
for _each in (_look_up, _look_back, _count):
    batches(_each)(batch_elementwise)


class _Lookup(Indexing):
    _token_dtype: str

    def __init__(
        self,
        max_tokens: int | None = None,
        *,
        num_oov_indices: int = 1,
        mask_token: Token | None = None,
        oov_token: Token,
        vocabulary: Any = None,
        idf_weights: Any = None,
        invert: bool = False,
        output_mode: str = "int",
        pad_to_max_tokens: bool = False,
        salt: int | Sequence[int] | None = None,
        **common: Any,
    ) -> None:
        op = type(self).__name__
        self.num_oov_indices = count = as_int(num_oov_indices, "num_oov_indices", op, minimum=0)
        if count > MOST_OOV_INDICES:
            raise bad_argument(op, "num_oov_indices", f"be at most {MOST_OOV_INDICES}", count)
        self.mask_token = None if mask_token is None else self._as_token(mask_token, "mask_token")
        self.oov_token = self._as_token(oov_token, "oov_token")
        self.invert = as_flag(invert, "invert", op)
        self.output_mode = as_choice(output_mode, MODES[:1] if invert else MODES, "output_mode", op)
        self.salt = None if salt is None else _as_key(salt, op)
        has_index = mask_token is not None and output_mode == "int"
        self._reserved = Reserved(self.mask_token, has_index, self.oov_token, count, self._hash())
        common["dtype"] = "int32" if invert else self._token_dtype
        super().__init__(max_tokens, pad_to_max_tokens, vocabulary, idf_weights, **common)

    def _as_token(self, value: Any, name: str) -> Token:
        raise NotImplementedError

    def _hash(self) -> Callable[[Token], int]:
        return functools.partial(hash_of_spelling, key=self.salt)

    def _documents(self, batch: Any) -> Iterable[Sequence[Token]]:
        x = self._as_tokens(batch)
        if self.output_mode != "tf_idf":  # nothing else asks which example a token is in
            return [elements_of(x)]
        return in_rows(elements_of(x), (x.shape[0], math.prod(x.shape[1:])))

    def _as_input(self, x: Any) -> Tensor:
        return _as_integers(x, self.name) if self.invert else self._as_tokens(x)

    def compute_output_shape(self, input_shape: PartialShape) -> PartialShape:
        if self.output_mode == "int":
            return checked_shape(self, input_shape)
        return encoded_shape(self, input_shape, self.output_mode, self._width)

    def _output_dtype(self, input_dtype: str) -> str:
        require_dtype(self, input_dtype)
        return self._token_dtype if self.invert else super()._output_dtype(input_dtype)

    def call(self, x: Tensor) -> Tensor:
        if self.invert:
            return _look_back(x, vocabulary=self._adapted, dtype=self._token_dtype)
        if self.output_mode == "int":
            return _look_up(x, vocabulary=self._adapted)
        rows = x.reshape(rows_shape(self, shape_of(self, x), self.output_mode))
        if self.output_mode == "one_hot":
            places = from_array(np.arange(self._width, dtype=np.int32))
            return _look_up(rows, vocabulary=self._adapted).equal(places).cast("float32")
        return self._weighted(_count(rows, vocabulary=self._adapted, width=self._width))


class StringLookup(_Lookup):
    """The index of each string in a vocabulary, which is given, or learned by `adapt`.

    Any `mask_token` has index 0. Strings out of the vocabulary (OOV) share the next
    `num_oov_indices` by their hash, which a `salt` makes hard to foresee; with 0, they are errors.
    `max_tokens` counts all of those. `invert` turns indices back into strings.

    `output_mode` is "int", one of `category_encoding`'s, or "tf_idf": counts times `idf_weights`.
    In those, the mask token is dropped, and `pad_to_max_tokens` fixes the vectors' length.

    >>> layer = tf.layers.string_lookup()
    >>> layer.adapt(["red", "blue", "red"])
    >>> layer.get_vocabulary(), layer(["blue", "pink"])
    (['[UNK]', 'red', 'blue'], Tensor([2, 0], dtype=int32))
    """

    _token_dtype = "string"

    def __init__(
        self, max_tokens: int | None = None, *, oov_token: str = "[UNK]", **settings: Any
    ) -> None:
        super().__init__(max_tokens, oov_token=oov_token, **settings)

    def _as_token(self, value: Any, name: str) -> str:
        if not isinstance(value, str):
            raise bad_argument("string_lookup", name, "be text", describe(value), TypeError)
        return str(value)

    def _as_tokens(self, data: Any) -> Tensor:
        return as_text_tensor(data, self.name)


class IntegerLookup(_Lookup):
    """`string_lookup` for integers, such as ids or postal codes.

    One that is out of the vocabulary goes by its remainder, or with `oov_method="farmhash"` by its
    hash.

    >>> tf.layers.integer_lookup(vocabulary=[404, 200], output_mode="one_hot")([200, 500])
    Tensor([[0., 0., 1.],
            [1., 0., 0.]], dtype=float32)
    """

    _token_dtype = "int64"

    def __init__(
        self,
        max_tokens: int | None = None,
        *,
        oov_token: int = -1,
        oov_method: str = "floormod",
        **settings: Any,
    ) -> None:
        op = "integer_lookup"
        self.oov_method = as_choice(oov_method, ("floormod", "farmhash"), "oov_method", op)
        if settings.get("salt") is not None and oov_method != "farmhash":
            raise bad_argument(op, "oov_method", "be 'farmhash', given a salt", repr(oov_method))
        super().__init__(max_tokens, oov_token=oov_token, **settings)

    def _hash(self) -> Callable[[Token], int]:
        return int if self.oov_method == "floormod" else super()._hash()

    def _as_token(self, value: Any, name: str) -> int:
        token = as_int(value, name, "integer_lookup")
        if not -(2**63) <= token < 2**63:
            raise bad_argument("integer_lookup", name, "fit in int64", token)
        return token

    def _as_tokens(self, data: Any) -> Tensor:
        return _as_integers(data, self.name)


def hash_of_spelling(token: Token, key: Sequence[int] | None = None) -> int:
    data = str(token).encode("utf-8", "surrogateescape")
    return fingerprint64(data) if key is None else siphash24(data, *key)


def as_text_tensor(data: Any, op: str) -> Tensor:
    """Missing text, which is None or NaN, becomes the empty string."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    if not isinstance(first, Tensor):
        data = as_texts(data, f"{op}: {label_of(data, 'the data')}")
    return as_text(data, "x", op)


def require_dtype(layer: Indexing, dtype: str) -> None:
    """For a symbolic input, so that the mistake shows where it is made."""
    if (dtype == "string") != (layer.dtype == "string"):
        must = f"come from a tf.input with dtype={layer.dtype!r}"
        raise bad_argument(layer.name, "x", must, dtype, TypeError)


def _as_integers(data: Any, op: str) -> Tensor:
    if isinstance(data, Tensor):
        return as_real(data, "x", op)
    if is_series(data):
        data = as_numbers(data, f"{op}: {label_of(data, 'the data')}", whole=True)
    x = as_real(data, "x", op, "int64")
    if x.dtype == "float32" and not hasattr(data, "dtype"):  # Python's floats hold more
        return as_tensor(data, "x", op, "float64")
    return x


def _as_key(salt: Any, op: str) -> tuple[int, ...]:
    """The two halves of the hash's key. One number stands for both."""
    halves = as_ints(salt, "salt", op)
    if len(halves) not in (1, 2):
        raise bad_argument(op, "salt", "be one integer or two", describe(salt))
    return halves[0], halves[-1]
