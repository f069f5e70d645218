"""Attention: each query takes an average of the values, weighted by how well their keys fit it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minitf.backends.interface import Shape
from minitf.core import layout
from minitf.core.arguments import as_flag, as_number
from minitf.core.convert import TensorLike, as_alike, as_float, as_tensor, from_array
from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.ops.checks import stretches_to
from minitf.ops.linalg.products import matmul
from minitf.ops.math.comparison import where
from minitf.ops.nn.dropout import dropout as drop
from minitf.ops.nn.probabilities import softmax
from minitf.ops.random.sampling import Seed
from minitf.ops.shape.creation import zeros

__all__ = ["scaled_dot_product_attention"]

_OP = "scaled_dot_product_attention"


def scaled_dot_product_attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    mask: TensorLike | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    dropout: float = 0.0,
    seed: Seed = None,
) -> Tensor:
    """softmax(query @ key.mT * scale + mask) @ value, for inputs of (..., heads, steps, size).

    The leading axes broadcast. `scale` is 1 / sqrt(size) by default, and `dropout` is the share
    of the weights to drop. `mask` broadcasts to (..., heads, queries, keys). Bools say which keys
    a query may see, and floats are added to the scores. A query that sees no key gives zeros.

    With `causal`, no query sees a later step. The queries are the *last* steps of the keys, so a
    key-value cache only has to append the new keys and values to the old. PyTorch's `is_causal`
    takes them as the first steps, which is the same when there are as many queries as keys.

    >>> x = tf.tensor([[1.0], [2.0], [6.0]])
    >>> tf.scaled_dot_product_attention(x, x, x, causal=True, scale=0).flatten()
    Tensor([1. , 1.5, 3. ], dtype=float32)
    >>> tf.scaled_dot_product_attention(x[1:], x, x, causal=True, scale=0).flatten()
    Tensor([1.5, 3. ], dtype=float32)
    """
    q, k, v = as_alike(_OP, as_float, query=query, key=key, value=value)
    *_, queries, keys = shape = _shape_of_scores(q, k, v)
    factor = max(q.shape[-1], 1) ** -0.5 if scale is None else as_number(scale, "scale", _OP)
    rate = as_number(dropout, "dropout", _OP)
    if not 0 <= rate < 1:
        raise bad_argument(_OP, "dropout", "be at least 0 and below 1", dropout)

    bias = None if mask is None else _as_bias(mask, shape, q.dtype)
    if as_flag(causal, "causal", _OP) and queries > 1:  # the last step alone sees every key
        is_past = from_array(np.tri(queries, keys, keys - queries, dtype=bool))
        bias = where(is_past, zeros([], q.dtype) if bias is None else bias, -math.inf)

    scores = matmul(q * factor, k, transpose_b=True)
    if mask is None and queries <= keys:  # so that every query sees some key
        weights = softmax(scores if bias is None else scores + bias)
    else:
        weights = masked_softmax(scores, bias)
    return (drop(weights, rate, seed=seed) if rate else weights) @ v


def masked_softmax(scores: Tensor, bias: Tensor | None) -> Tensor:
    """softmax(scores + bias), but zeros in place of 0 / 0 where a row of `bias` is all -inf."""
    if bias is None:
        return softmax(scores)
    sees_a_key = (bias != -math.inf).any(-1, True)
    return softmax(scores + where(sees_a_key, bias, 0)) * sees_a_key.cast(scores.dtype)


def bias_of(allowed: Tensor, dtype: str) -> Tensor:
    """What to add to the scores, so that a softmax gives no weight to those not allowed."""
    return where(allowed, zeros([], dtype), -math.inf)


def _shape_of_scores(q: Tensor, k: Tensor, v: Tensor) -> Shape:
    for name, x in ("query", q), ("key", k), ("value", v):
        if x.rank < 2:
            raise bad_argument(_OP, name, "have the shape (..., steps, size)", f"shape {x.shape}")
    if k.shape[-1] != q.shape[-1]:
        must = f"have the query's size, {q.shape[-1]}, on its last axis"
        raise bad_argument(_OP, "key", must, f"shape {k.shape}")
    if v.shape[-2] != k.shape[-2]:
        must = f"have the key's {k.shape[-2]} steps on its last axis but one"
        raise bad_argument(_OP, "value", must, f"shape {v.shape}")
    leading = layout.broadcast_shapes(_OP, q.shape[:-2], k.shape[:-2], v.shape[:-2])
    return (*leading, q.shape[-2], k.shape[-2])


def _as_bias(mask: Any, shape: Shape, dtype: str) -> Tensor:
    given = as_tensor(mask, "mask", _OP, None, dtype)
    # A tokenizer's 0s and 1s would hide nothing if they were added.
    has_integers = isinstance(mask, list | tuple) and _holds_only_integers(mask)
    if given.dtype != "bool" and (has_integers or given.dtype not in FLOATS):
        must = "be bools (True where a query may look), or floats to add to the scores"
        raise bad_argument(
            _OP, "mask", must, "integers" if has_integers else describe(given), TypeError
        )
    if not stretches_to(given.shape, shape):
        must = f"broadcast to (..., queries, keys), which is {shape}"
        raise bad_argument(_OP, "mask", must, f"shape {given.shape}")
    given = given if given.rank else given.reshape([1])
    return bias_of(given, dtype) if given.dtype == "bool" else given.cast(dtype)


def _holds_only_integers(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_holds_only_integers, value))
    return isinstance(value, int | np.integer)
