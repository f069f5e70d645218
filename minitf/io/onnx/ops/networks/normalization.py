"""Normalization. Channels lie along axis 1.

A `stash_type` asks for statistics in float32 or wider, which ours always are.
"""

from __future__ import annotations

import math
from typing import Literal, TypeAlias

from minitf.core.arguments import as_axis
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op, Settings
from minitf.io.onnx.ops.networks.products import fitting
from minitf.ops.math.comparison import where
from minitf.ops.math.reductions import moments
from minitf.ops.nn.normalization import batch_norm

FloatType: TypeAlias = Literal[1, 10, 11, 16]


def _per_channel(vector: Tensor, x: Tensor, name: str) -> Tensor:
    """`vector`, shaped to broadcast along axis 1 of x."""
    if vector.shape != (wanted := x.shape[1:2] or (1,)):
        raise ValueError(f"{name!r} must have the shape {wanted}, but has {vector.shape}")
    return vector.reshape([*wanted, *[1] * (x.rank - 2)])


def _standardized(x: Tensor, first_axis: int, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
    """Over the axes from `first_axis` on. Also the mean, and 1 / the standard deviation."""
    axes = list(range(first_axis, x.rank))
    mean = x.mean(axes, True)
    centred = x - mean
    factor = (centred.square().mean(axes, True) + epsilon).rsqrt()
    return centred * factor, mean, factor


def _batch_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: int = 1,
    training_mode: int = 0,
    output_count: int,
) -> list[Tensor]:
    """In training, it uses the batch's own statistics, and also gives the new running averages."""
    averages = []
    if training_mode:
        found = moments(x, [axis for axis in range(x.rank) if axis != 1])
        for old, new in zip([mean, variance], found):
            averages.append(old * momentum + new.reshape(old.shape) * (1 - momentum))
        mean, variance = (moment.reshape([-1]) for moment in found)
    given = {"mean": mean, "var": variance, "B": bias, "scale": scale}
    mean, variance, bias, scale = (
        _per_channel(value, x, name) if spatial else fitting(value, x.shape[1:], name)
        for name, value in given.items()
    )
    return [batch_norm(x, mean, variance, bias, scale, epsilon), *averages]


def _check_batch_normalization(settings: Settings) -> None:
    if settings["output_count"] > 1 and not settings["training_mode"]:
        raise ValueError("it has several outputs only with 'training_mode', from opset 14")


def _instance_normalization(
    x: Tensor, scale: Tensor, bias: Tensor, *, epsilon: float = 1e-5
) -> Tensor:
    y = _standardized(x, as_axis(2, x.rank, "InstanceNormalization"), epsilon)[0]
    return y * _per_channel(scale, x, "scale") + _per_channel(bias, x, "B")


def _group_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: FloatType = 1,
    opset: int,
) -> Tensor:
    if x.rank < 2 or num_groups < 1 or x.shape[1] % num_groups:
        raise ValueError(f"the channels of shape {x.shape} do not make {num_groups} equal groups")
    groups = x.reshape([x.shape[0], num_groups, math.prod(x.shape[1:]) // num_groups])
    y = _standardized(groups, 2, epsilon)[0]
    if opset >= 21:  # before, a whole group shared one scale and one bias
        y = y.reshape(x.shape)
    return (y * _per_channel(scale, y, "scale") + _per_channel(bias, y, "bias")).reshape(x.shape)


def layer_normalization(
    x: Tensor,
    scale: Tensor,
    bias: Tensor | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: FloatType = 1,
) -> list[Tensor]:
    y, *statistics = _standardized(x, as_axis(axis, x.rank, "LayerNormalization"), epsilon)
    y = y * fitting(scale, x.shape, "Scale")
    return [y if bias is None else y + fitting(bias, x.shape, "B"), *statistics]


def _rms_normalization(
    x: Tensor, scale: Tensor, *, axis: int = -1, epsilon: float = 1e-5, stash_type: FloatType = 1
) -> Tensor:
    axes = list(range(as_axis(axis, x.rank, "RMSNormalization"), x.rank))
    return x * (x.square().mean(axes, True) + epsilon).rsqrt() * fitting(scale, x.shape, "scale")


def _lp_normalization(x: Tensor, *, axis: int = -1, p: Literal[1, 2] = 2) -> Tensor:
    total = (x.abs() if p == 1 else x.square()).sum(axis, True)
    total = where(total == 0, 1, total)  # zeros stay zeros
    return x / (total if p == 1 else total.sqrt())


def _mean_variance_normalization(
    x: Tensor, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9
) -> Tensor:
    mean, variance = moments(x, axes or None, True)
    return (x - mean) / (variance.sqrt() + epsilon)


OPS = {
    "BatchNormalization": Op(
        _batch_normalization, (0, 3), 3, check=_check_batch_normalization, not_learned=(3, 4)
    ),
    "GroupNormalization": Op(_group_normalization),
    "InstanceNormalization": Op(_instance_normalization),
    "LayerNormalization": Op(layer_normalization, (0, "float32"), outputs=3),
    "LpNormalization": Op(_lp_normalization),
    "MeanVarianceNormalization": Op(_mean_variance_normalization),
    "RMSNormalization": Op(_rms_normalization, (1,)),
}
