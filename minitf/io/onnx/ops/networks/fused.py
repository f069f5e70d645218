"""Runs of ops that onnxruntime's optimizer merges, as it often does before quantizing."""

from __future__ import annotations

from typing import Literal

from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.io.onnx.ops.networks.normalization import layer_normalization
from minitf.io.onnx.ops.networks.products import fitting, times
from minitf.ops.linalg.products import matmul
from minitf.ops.nn.activations import gelu


def _biased(x: Tensor, bias: Tensor | None) -> Tensor:
    return x if bias is None else x + fitting(bias, x.shape, "bias")


def _fused_matmul(
    a: Tensor,
    b: Tensor,
    *,
    alpha: float = 1.0,
    transA: int = 0,
    transB: int = 0,
    transBatchA: Literal[0] = 0,
    transBatchB: Literal[0] = 0,
) -> Tensor:
    return times(matmul(a, b, bool(transA), bool(transB)), alpha)


def _skip_layer_normalization(
    x: Tensor,
    skip: Tensor,
    scale: Tensor,
    offset: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Tensor]:
    """A residual sum, normalized. The sum itself comes last, after the statistics."""
    total = _biased(x, bias) + fitting(skip, x.shape, "skip")
    return [*layer_normalization(total, scale, offset, epsilon=epsilon), total]


_OPS = {
    "BiasGelu": Op(lambda x, bias: gelu(_biased(x, bias))),
    "FastGelu": Op(lambda x, bias=None: gelu(_biased(x, bias), approximate=True)),
    "FusedMatMul": Op(_fused_matmul),
    "Gelu": Op(lambda x: gelu(x)),
    "SkipLayerNormalization": Op(_skip_layer_normalization, (0, "float32", "float32", 0), 4),
}
OPS = {f"com.microsoft.{name}": op for name, op in _OPS.items()}
