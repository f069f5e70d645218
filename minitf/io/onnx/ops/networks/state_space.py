"""What takes attention's place with a state of fixed size: a matrix, or the last few samples."""

from __future__ import annotations

from typing import Literal

from minitf.core.tensor import Tensor
from minitf.io.graph.loops import count_pass
from minitf.io.onnx.op import Op, Settings, Types
from minitf.io.onnx.ops.networks.attention import merge_heads, shared_product, split_heads
from minitf.io.onnx.ops.networks.products import fitting
from minitf.io.onnx.ops.windows.convolution import conv
from minitf.io.onnx.ops.windows.sliding import check_sizes
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.nn.activations import silu
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import concat, stack


def _linear_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    state: Tensor | None = None,
    decay: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    chunk_size: int = 64,  # a hint about speed
    kv_num_heads: int,
    q_num_heads: int,
    scale: float = 0.0,
    update_rule: Literal["linear", "gated", "delta", "gated_delta"] = "gated_delta",
    v_num_heads: int = 0,
    output_count: int,
) -> list[Tensor]:
    """Each step fades the state, adds the outer product of its key and value, and reads it.

    The delta rule first takes from the value what the state already holds for that key.
    """
    op, heads = "LinearAttention", v_num_heads or kv_num_heads
    if ("gated" in update_rule, "delta" in update_rule) != (decay is not None, beta is not None):
        raise ValueError("'decay' goes with the gated rules, and 'beta' with the delta rules")
    q, k, v = (
        split_heads(of_rank(3, x, "each input", op), count)
        for x, count in [(query, q_num_heads), (key, kv_num_heads), (value, heads)]
    )
    batch, _, steps, size = q.shape
    require_shape((batch, kv_num_heads, steps, size), k, "key", op)
    require_shape((batch, heads, steps, v.shape[3]), v, "value", op)
    if v_num_heads:
        if heads % kv_num_heads or q_num_heads != kv_num_heads:
            raise ValueError("'v_num_heads' must be a multiple of equal query and key heads")
        q, k = (x.gather([i * kv_num_heads // heads for i in range(heads)], 1) for x in (q, k))
    shape = (batch, heads, size, v.shape[3])
    state = zeros(shape, q.dtype) if state is None else state
    require_shape(shape, state, "past_state", op)
    if decay is not None:
        decay = fitting(split_heads(decay, heads), k.shape, "decay").exp()
    if beta is not None:
        beta = fitting(beta, (batch, steps, heads), "beta").swap_axes(1, 2).expand_dims(3)

    q = q * (scale or max(size, 1) ** -0.5)
    outputs, states = [zeros([batch, q.shape[1], 0, shape[3]], q.dtype)], []
    for time in range(steps):
        count_pass()
        now = (slice(None), slice(None), slice(time, time + 1))
        state = state if decay is None else state * decay[now].mT
        written = v[now] if beta is None else beta[now] * (v[now] - k[now] @ state)
        state = state + k[now].mT * written
        outputs.append(shared_product(q[now], state))
        states += [state] if output_count > 2 else []
    history = stack(states, 1) if states else zeros([batch, 0, *shape[1:]], q.dtype)
    return [merge_heads(concat(outputs, 2)), state, history]


def _linear_attention_types(types: Types, _: Settings) -> Types:
    return [types[0], (len(types) > 3 and types[3]) or types[0]]


def _causal_conv(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None = None,
    past: Tensor | None = None,
    *,
    activation: Literal["none", "silu", "swish"] = "none",
    dilation: int = 1,
) -> list[Tensor]:
    """A depthwise convolution of the past and x. Also gives the past for the next call."""
    op = "CausalConvWithState"
    batch, channels, length = of_rank(3, x, "input", op).shape
    shape = (batch, channels, (of_rank(3, w, "weight", op).shape[2] - 1) * dilation)
    past = zeros(shape, x.dtype) if past is None else past
    require_shape(shape, past, "past_state", op)
    samples = concat([past, x], 2)
    y = conv(samples, w, bias, dilations=(dilation,), group=channels) if x.size else x
    return [y if activation == "none" else silu(y), samples[:, :, length:]]


OPS = {
    "CausalConvWithState": Op(
        _causal_conv, outputs=2, check=lambda s: check_sizes({"dilations": s["dilation"]})
    ),
    "LinearAttention": Op(_linear_attention, _linear_attention_types, outputs=3),
}
