"""Random tensors. As everywhere in minitf, an op with a seed draws the same values each time."""

from __future__ import annotations

from typing import Literal, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op, named
from minitf.ops.checks import of_rank
from minitf.ops.random.distributions import multinomial
from minitf.ops.random.sampling import random_normal, random_uniform

# The numbers of types. Each op draws in float32, and its result is cast to its type.
FloatType: TypeAlias = Literal[1, 10, 11, 16]
IndexType: TypeAlias = Literal[6, 7]
Seed: TypeAlias = float | None


def _normal(
    *, shape: Ints, dtype: FloatType = 1, mean: float = 0, scale: float = 1, seed: Seed = None
) -> Tensor:
    return random_normal(shape, mean, scale, "float32", seed)


def _normal_like(
    x: Tensor,
    *,
    dtype: FloatType | None = None,
    mean: float = 0,
    scale: float = 1,
    seed: Seed = None,
) -> Tensor:
    return _normal(shape=x.shape, mean=mean, scale=scale, seed=seed)


def _uniform(
    *, shape: Ints, dtype: FloatType = 1, low: float = 0, high: float = 1, seed: Seed = None
) -> Tensor:
    return random_uniform(shape, low, high, "float32", seed)


def _uniform_like(
    x: Tensor, *, dtype: FloatType | None = None, low: float = 0, high: float = 1, seed: Seed = None
) -> Tensor:
    return _uniform(shape=x.shape, low=low, high=high, seed=seed)


def _bernoulli(chances: Tensor, *, dtype: int = 0, seed: Seed = None) -> Tensor:
    return _uniform(shape=chances.shape, seed=seed) < chances


def _multinomial(
    logits: Tensor, *, dtype: IndexType = 6, sample_size: int = 1, seed: Seed = None
) -> Tensor:
    return multinomial(of_rank(2, logits, "input", "Multinomial"), sample_size, seed)


_DTYPE = named("dtype")
OPS = {
    "Bernoulli": Op(_bernoulli, _DTYPE, not_learned=[0]),
    "Multinomial": Op(_multinomial, _DTYPE, not_learned=[0]),
    "RandomNormal": Op(_normal, _DTYPE),
    "RandomNormalLike": Op(_normal_like, _DTYPE),
    "RandomUniform": Op(_uniform, _DTYPE),
    "RandomUniformLike": Op(_uniform_like, _DTYPE),
}
