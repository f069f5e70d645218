"""Normalization, and the fused ops: a product followed by the steps that `fused_ops` lists."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Callable
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG, FLOAT, INT, TEXTS, at_least, choice
from minitf.io.tensorflow.math_ops import bias_add, per_channel
from minitf.io.tensorflow.op import Op, Settings, or_more
from minitf.io.tensorflow.window_ops import filter_attributes, grouped, prepare_window
from minitf.ops.linalg import products
from minitf.ops.math import arithmetic, reductions, unary
from minitf.ops.nn import activations, convolution, local_response, normalization, probabilities

_EPSILON = FLOAT.otherwise(1e-4)


def _normalize(x: Tensor, *vectors: Tensor, epsilon: float, data_format: str) -> Tensor:
    scale, offset, mean, variance = (per_channel(vector, x, data_format) for vector in vectors)
    return normalization.batch_norm(x, mean, variance, offset, scale, epsilon)


def _batch_norm(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    is_training: bool | None,
    exponential_avg_factor: float,
    **options: Any,
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, and the running mean and variance."""
    if not x.size:
        return x, scale * math.nan, scale * math.nan
    if not (mean.size == 0 if is_training is None else is_training):
        return _normalize(x, scale, offset, mean, variance, **options), mean, variance
    channels = 1 if options["data_format"].startswith("NC") else x.rank - 1
    axes = [axis for axis in range(x.rank) if axis != channels]
    new_mean, new_variance = reductions.moments(x, axes)
    y = _normalize(x, scale, offset, new_mean, new_variance, **options)
    count = math.prod(x.shape[axis] for axis in axes)
    new_variance = new_variance * (count / max(count - 1, 1))  # the one reported is unbiased
    if exponential_avg_factor != 1:
        new_mean = mean + exponential_avg_factor * (new_mean - mean)
        new_variance = variance + exponential_avg_factor * (new_variance - variance)
    return y, new_mean, new_variance


_BATCH_NORM = Op(
    _batch_norm,
    5,
    outputs=3,
    gives=["T", "U"],
    epsilon=_EPSILON,
    data_format=choice("NHWC", "NCHW", "NDHWC", "NCDHW"),
    is_training=FLAG.otherwise(None),
    exponential_avg_factor=FLOAT.otherwise(1.0),
)

NORMALIZATION = {
    "FusedBatchNorm": _BATCH_NORM,
    "FusedBatchNormV2": _BATCH_NORM,
    "FusedBatchNormV3": _BATCH_NORM,
    "LRN": Op(
        local_response.local_response_normalization,
        depth_radius=at_least(0).otherwise(5),
        bias=FLOAT.otherwise(1.0),
        alpha=FLOAT.otherwise(1.0),
        beta=FLOAT.otherwise(0.5),
    ),
    "LogSoftmax": Op(probabilities.log_softmax),
    "Softmax": Op(probabilities.softmax),
}


def _gelu_approximate(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + unary.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def _parts(layout: str, epsilon: float, alpha: float) -> dict[str, tuple[Any, int]]:
    """Each step that can be fused: its function, and how many more inputs it takes."""
    return {
        "Add": (arithmetic.add, 1),
        "BiasAdd": (lambda y, bias: bias_add(y, bias, layout), 1),
        "Elu": (activations.elu, 0),
        "FusedBatchNorm": (lambda *xs: _normalize(*xs, epsilon=epsilon, data_format=layout), 4),
        "GeluApproximate": (_gelu_approximate, 0),
        "GeluExact": (lambda y: 0.5 * y * (1 + unary.erf(y / math.sqrt(2))), 0),
        "LeakyRelu": (lambda y: activations.leaky_relu(y, alpha), 0),
        "NoOp": (lambda y: y, 0),
        "Prelu": (lambda y, slopes: activations.prelu(y, per_channel(slopes, y, layout)), 1),
        "Relu": (activations.relu, 0),
        "Relu6": (activations.relu6, 0),
        "Sigmoid": (activations.sigmoid, 0),
        "Tanh": (unary.tanh, 0),
    }


def _prepare_fused(settings: Settings, input_count: int) -> Settings:
    """Turn `fused_ops` into steps, each with its own slice of the extra inputs."""
    ready = prepare_window(settings, input_count) if "strides" in settings else dict(settings)
    ready.pop("filter_format", None)
    layout = ready.get("data_format", "NHWC")
    parts = _parts(layout, ready.pop("epsilon"), ready.pop("leakyrelu_alpha"))
    names, declared = ready.pop("fused_ops"), ready.pop("num_args")
    if unknown := [name for name in names if name not in parts]:
        raise ValueError(f"attribute 'fused_ops' has unsupported parts: {reprlib.repr(unknown)}")
    steps, taken = [], 0
    for name in names:
        step, count = parts[name]
        steps.append((step, slice(taken, taken + count)))
        taken += count
    if taken != input_count - 2 or declared not in (None, taken):
        raise ValueError(
            f"fused_ops {reprlib.repr(names)} take {taken} more inputs, but there are "
            f"{input_count - 2}, and num_args is {declared}"
        )
    return {**ready, "steps": steps}


def _fused(product: Callable[..., Tensor], **attributes: Any) -> Op:
    def run(a: Tensor, b: Tensor, *extras: Tensor, steps: list[Any], **options: Any) -> Tensor:
        y = product(a, b, **options)
        for step, share in steps:
            y = step(y, *extras[share])
        return y

    return Op(
        run,
        or_more(2),
        outputs=1,
        prepare=_prepare_fused,
        fused_ops=TEXTS.otherwise(()),
        num_args=INT.otherwise(None),
        epsilon=_EPSILON,
        leakyrelu_alpha=FLOAT.otherwise(0.2),
        **attributes,
    )


FUSED = {
    "FusedDepthwiseConv2dNative": _fused(convolution.depthwise_conv2d, **filter_attributes(2)),
    "_FusedConv2D": _fused(
        grouped(convolution.conv2d), filter_format=choice("HWIO"), **filter_attributes(2)
    ),
    "_FusedMatMul": _fused(products.matmul, transpose_a=FLAG, transpose_b=FLAG),
}
