"""Activations, softmax and dropout."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Literal, TypeAlias

from minitf.core.arguments import as_axis
from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.io.onnx.ops.networks.products import fitting
from minitf.ops.checks import require_same_shape
from minitf.ops.math.comparison import where
from minitf.ops.nn import activations as nn
from minitf.ops.nn.dropout import dropout
from minitf.ops.nn.probabilities import log_softmax, softmax
from minitf.ops.shape.creation import one_hot, ones
from minitf.ops.shape.shapes import move_axis

Approximation: TypeAlias = Literal["none", "tanh"]


def elu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return where(x > 0, x, x.minimum(0).expm1() * alpha)


def hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (x * alpha + beta).clip_by_value(0, 1)


def leaky_relu(x: Tensor, *, alpha: float = 0.01) -> Tensor:
    return nn.leaky_relu(x, alpha)


def softsign(x: Tensor) -> Tensor:
    return x / (x.abs() + 1)


def thresholded_relu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return where(x > alpha, x, 0)


def _celu(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return where(x > 0, x, (x.minimum(0) / alpha).expm1() * alpha)


def _selu(x: Tensor, *, alpha: float = nn.SELU_ALPHA, gamma: float = nn.SELU_SCALE) -> Tensor:
    return elu(x, alpha=alpha) * gamma


def _gelu(x: Tensor, *, approximate: Approximation = "none") -> Tensor:
    return nn.gelu(x, approximate == "tanh")


def _swish(x: Tensor, *, alpha: float = 1.0) -> Tensor:
    return nn.silu(x) if alpha == 1 else x * (x * alpha).sigmoid()


def _geglu(gate: Tensor, x: Tensor, *, approximate: Approximation = "none") -> Tensor:
    require_same_shape(gate, x, "AB", "GeGLU")
    return _gelu(gate, approximate=approximate) * x


def _swiglu(gate: Tensor, x: Tensor, *, alpha: float = 1.0) -> Tensor:
    require_same_shape(gate, x, "AB", "SwiGLU")
    return _swish(gate, alpha=alpha) * x


def _shrink(x: Tensor, *, bias: float = 0.0, lambd: float = 0.5) -> Tensor:
    x = x.cast("float64") if x.dtype in INTEGERS else x
    return where(x < -lambd, x + bias, where(x > lambd, x - bias, 0))


def _hardmax(x: Tensor, axis: int) -> Tensor:
    if not x.size:
        return x
    return move_axis(one_hot(x.argmax(axis), x.shape[axis], dtype=x.dtype), -1, axis)


def _along_axis(function: Callable[[Tensor, int], Tensor]) -> Op:
    def run(x: Tensor, *, axis: int | None = None, opset: int) -> Tensor:
        default = -1 if opset >= 13 else 1
        axis = as_axis(default if axis is None else axis, x.rank, "softmax")
        if opset >= 13 or axis == x.rank - 1:
            return function(x, axis)
        # Before opset 13, the axes from `axis` on counted as one.
        rows = x.reshape([*x.shape[:axis], math.prod(x.shape[axis:])])
        return function(rows, axis).reshape(x.shape)

    return Op(run)


def _dropout(
    x: Tensor,
    rate: Tensor | None = None,
    is_training: Tensor | None = None,
    *,
    ratio: float = 0.5,
    seed: int | None = None,
    output_count: int,
) -> list[Tensor]:
    """The result, and the mask of what was kept."""
    if is_training is None or not is_training:
        return [x, ones(x.shape, "bool")] if output_count > 1 else [x]
    # The seed is passed over: ours would drop the same elements in every step of training.
    factors = dropout(x.ones_like(), ratio if rate is None else rate.item())
    return [x * factors, factors > 0]


OPS = {
    "Celu": Op(_celu),
    "Dropout": Op(_dropout, (0, "bool"), outputs=2, not_learned=(1,)),
    "Elu": Op(elu),
    "GeGLU": Op(_geglu),
    "Gelu": Op(_gelu),
    "HardSigmoid": Op(hard_sigmoid),
    "HardSwish": Op(lambda x: x * hard_sigmoid(x, alpha=1 / 6)),
    "Hardmax": _along_axis(_hardmax),
    "LeakyRelu": Op(leaky_relu),
    "LogSoftmax": _along_axis(log_softmax),
    "Mish": Op(lambda x: x * x.softplus().tanh()),
    "PRelu": Op(lambda x, slope: nn.prelu(x, fitting(slope, x.shape, "slope")), wraps=True),
    "Relu": Op(lambda x: x.relu()),
    "Selu": Op(_selu),
    "Shrink": Op(_shrink, wraps=True),
    "Sigmoid": Op(lambda x: x.sigmoid()),
    "Softmax": _along_axis(softmax),
    "Softplus": Op(lambda x: x.softplus()),
    "Softsign": Op(softsign),
    "SwiGLU": Op(_swiglu),
    "Swish": Op(_swish),
    "ThresholdedRelu": Op(thresholded_relu),
}
