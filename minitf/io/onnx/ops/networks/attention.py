"""Attention, and rotary positions.

Heads are (batch, heads, steps, size), or lie side by side in (batch, steps, heads * size).
"""

from __future__ import annotations

import math
from typing import Literal

from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Body, Op
from minitf.io.onnx.ops.networks.normalization import FloatType
from minitf.io.onnx.ops.networks.products import fitting
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.linalg.products import matmul
from minitf.ops.math.comparison import where
from minitf.ops.nn.attention import bias_of, masked_softmax
from minitf.ops.shape.creation import range as count_up
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import concat, stack


def split_heads(x: Tensor, heads: int) -> Tensor:
    if x.rank == 4:
        return x
    if x.rank != 3 or heads < 1 or x.shape[2] % heads:
        raise ValueError(f"an input of shape {x.shape} does not split into {heads} heads")
    return x.reshape([*x.shape[:2], heads, x.shape[2] // heads]).swap_axes(1, 2)


def merge_heads(x: Tensor) -> Tensor:
    batch, heads, steps, size = x.shape
    return x.swap_axes(1, 2).reshape([batch, steps, heads * size])


def shared_product(a: Tensor, b: Tensor, transpose_b: bool = False) -> Tensor:
    """a @ b, where neighbouring heads of a may share one of b. Then their rows are stacked."""
    (batch, heads, steps, size), shared = a.shape, b.shape[1]
    if not shared or heads % shared or len(b) != batch:
        raise ValueError(f"heads of shape {a.shape} cannot share those of shape {b.shape}")
    y = matmul(a.reshape([batch, shared, heads // shared * steps, size]), b, False, transpose_b)
    return y.reshape([batch, heads, steps, y.shape[3]])


def _scores(q: Tensor, k: Tensor, scale: float | None) -> Tensor:
    return shared_product(q * (max(q.shape[3], 1) ** -0.5 if scale is None else scale), k, True)


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    lengths: Tensor | None = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: FloatType = 1,
    opset: int,
    output_count: int,
) -> list[Tensor]:
    """The result, all the keys and values so far, and the scores at one of their four stages."""
    q = split_heads(query, q_num_heads)
    k, v = split_heads(key, kv_num_heads), split_heads(value, kv_num_heads)
    start: Tensor | int = 0  # where the first query stands among the keys
    if past_key is not None and past_value is not None and lengths is None:
        start = of_rank(4, past_key, "past_key", "Attention").shape[2]
        k, v = concat([past_key, k], 2), concat([past_value, v], 2)
    elif past_key is not None or past_value is not None:
        raise ValueError("'past_key' and 'past_value' go together, and without 'nonpad_kv_seqlen'")

    raw = _scores(q, k, scale)
    scores = (raw / softcap).tanh() * softcap if softcap > 0 else raw
    bias = None if mask is None else _as_bias(mask, scores, opset)
    keys, conditions = count_up(0, k.shape[2], 1, "int64"), []
    if lengths is not None:
        require_shape(q.shape[:1], lengths, "nonpad_kv_seqlen", "Attention")
        lengths = lengths.reshape([len(q), 1, 1, 1])
        start, conditions = lengths - q.shape[2], [keys < lengths]
    ahead = 0 if is_causal else right_window_size
    if max(ahead, left_window_size) >= 0:
        distance = keys - (count_up(0, q.shape[2], 1, "int64").expand_dims(1) + start)
        conditions += [distance <= ahead] if ahead >= 0 else []
        conditions += [distance >= -left_window_size] if left_window_size >= 0 else []
    for is_seen in conditions:
        bias = where(is_seen, zeros([], scores.dtype) if bias is None else bias, -math.inf)

    weights = masked_softmax(scores, bias)
    y = shared_product(weights, v)
    results = [y if query.rank == 4 else merge_heads(y), k, v]
    if output_count > 3:
        stages = [raw, scores, scores if bias is None else scores + bias, weights]
        results.append(stages[qk_matmul_output_mode])
    return results


def _as_bias(mask: Tensor, scores: Tensor, opset: int) -> Tensor:
    """From opset 24, keys past the end of a short mask are hidden."""
    bias = bias_of(mask, scores.dtype) if mask.dtype == "bool" else mask.cast(scores.dtype)
    if not bias.rank:
        return bias.reshape([1])
    if opset >= 24 and (missing := scores.shape[3] - bias.shape[-1]) > 0:
        bias = bias.pad([[0, 0]] * (bias.rank - 1) + [[0, missing]], -math.inf)
    return fitting(bias, scores.shape, "attn_mask")


def _flex_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    *,
    prob_mod: Body | None = None,
    scale: float | None = None,
    score_mod: Body | None = None,
    softmax_precision: FloatType = 1,
) -> Tensor:
    """Attention, with a graph that edits the scores and one that edits the weights."""
    for name, x in ("Q", q), ("K", k), ("V", v):
        of_rank(4, x, name, "FlexAttention")
    scores = _scores(q, k, scale)
    weights = (scores if score_mod is None else score_mod(scores)[0]).softmax()
    return shared_product(weights if prob_mod is None else prob_mod(weights)[0], v)


def _rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    *,
    interleaved: int = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    """Turn pairs of each head's first features, as points in a plane, by their step's angles."""
    heads = split_heads(x, num_heads)
    batch, _, steps, size = heads.shape
    turned = rotary_embedding_dim or size
    if turned % 2 or not 0 <= turned <= size or cos.shape[-1:] != (turned // 2,):
        raise ValueError(f"angles of shape {cos.shape} cannot turn {turned} of {size} features")
    if positions is not None:
        cos, sin = cos.gather(positions), sin.gather(positions)
    shape = (batch, steps, turned // 2)
    cos, sin = (
        of_rank(3, fitting(t, shape, "cache"), "cache", "RotaryEmbedding").expand_dims(1)
        for t in (cos, sin)
    )
    pairs, rest = heads.split([turned, size - turned], 3)
    a, b = (pairs[..., ::2], pairs[..., 1::2]) if interleaved else pairs.split(2, 3)
    y = stack([a * cos - b * sin, a * sin + b * cos], 4 if interleaved else 3).reshape(pairs.shape)
    y = concat([y, rest], 3) if turned < size else y
    return y if x.rank == 4 else merge_heads(y)


OPS = {
    "Attention": Op(_attention, (0, 0, 2, 0), outputs=4, not_learned=(3,)),
    "RotaryEmbedding": Op(_rotary_embedding, not_learned=(1, 2)),
    "ai.onnx.preview.FlexAttention": Op(_flex_attention),
}
