"""Initializers give a weight its first value. Each is called as `initializer(shape, dtype)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitf.core.arguments import as_choice, as_number
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.settings.configs import Configurable, resolve, squashed
from minitf.ops.random import sampling
from minitf.ops.shape import constructors, creation

TRUNCATED_SPREAD = 0.87962566103423978  # the standard deviation left by cutting a normal at 2


class Initializer(Configurable):
    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        raise NotImplementedError


class Zeros(Initializer):
    """All zeros, the usual start for a bias."""

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return creation.zeros(shape, dtype)


class Ones(Initializer):
    """All ones, the usual start for a scale."""

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return creation.ones(shape, dtype)


class Constant(Initializer):
    """One value everywhere."""

    def __init__(self, value: float = 0) -> None:
        self.value = as_number(value, "value", "constant")

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return creation.fill(shape, self.value, dtype)


class Identity(Initializer):
    """The identity matrix, times `gain`."""

    def __init__(self, gain: float = 1) -> None:
        self.gain = as_number(gain, "gain", "identity")

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        if len(shape) != 2:
            raise bad_argument("identity", "shape", "be that of a matrix", shape)
        return creation.eye(shape[0], shape[1], dtype=dtype) * self.gain


class RandomUniform(Initializer):
    """Spread evenly between two bounds."""

    def __init__(
        self, minval: float = -0.05, maxval: float = 0.05, seed: sampling.Seed = None
    ) -> None:
        self.minval = as_number(minval, "minval", "random_uniform")
        self.maxval, self.seed = as_number(maxval, "maxval", "random_uniform"), seed

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return sampling.random_uniform(shape, self.minval, self.maxval, dtype, self.seed)


class RandomNormal(Initializer):
    """From a normal distribution."""

    def __init__(self, mean: float = 0, stddev: float = 0.05, seed: sampling.Seed = None) -> None:
        kind = type(self).__name__
        self.mean, self.stddev = as_number(mean, "mean", kind), as_number(stddev, "stddev", kind)
        if not self.stddev >= 0:
            raise bad_argument(kind, "stddev", "be at least 0", stddev)
        self.seed = seed

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return sampling.random_normal(shape, self.mean, self.stddev, dtype, self.seed)


class TruncatedNormal(RandomNormal):
    """From a normal distribution, within two standard deviations."""

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        return sampling.truncated_normal(shape, self.mean, self.stddev, dtype, self.seed)


class VarianceScaling(Initializer):
    """A variance of `scale / n`, so that a signal keeps its size from layer to layer.

    n counts a unit's inputs ("fan_in"), its outputs ("fan_out"), or is their mean ("fan_avg").
    """

    def __init__(
        self,
        scale: float = 1,
        mode: str = "fan_in",
        distribution: str = "normal",
        seed: sampling.Seed = None,
    ) -> None:
        op = "variance_scaling"
        self.scale, self.seed = as_number(scale, "scale", op), seed
        if not self.scale > 0:
            raise bad_argument(op, "scale", "be above 0", scale)
        self.mode = _spelled(mode, ("fan_in", "fan_out", "fan_avg"), "mode")
        choices = ("uniform", "normal", "truncated_normal", "untruncated_normal")
        self.distribution = _spelled(distribution, choices, "distribution")

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        *window, inputs, outputs = shape if len(shape) > 1 else [math.prod(shape)] * 2
        fans = {"fan_in": inputs, "fan_out": outputs, "fan_avg": (inputs + outputs) / 2}
        spread = math.sqrt(self.scale / max(1, fans[self.mode] * math.prod(window)))
        if self.distribution == "uniform":
            limit = spread * math.sqrt(3)
            return sampling.random_uniform(shape, -limit, limit, dtype, self.seed)
        if self.distribution == "untruncated_normal":
            return sampling.random_normal(shape, 0, spread, dtype, self.seed)
        return sampling.truncated_normal(shape, 0, spread / TRUNCATED_SPREAD, dtype, self.seed)


def _spelled(given: Any, choices: tuple[str, ...], name: str) -> str:
    matches = [choice for choice in choices if squashed(choice) == squashed(str(given))]
    return as_choice(matches[0] if matches else given, choices, name, "variance_scaling")


class GlorotUniform(VarianceScaling):
    """For tanh and sigmoid (Glorot and Bengio, 2010)."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(1, "fan_avg", "uniform", seed)


class GlorotNormal(VarianceScaling):
    """`GlorotUniform`'s variance, from a truncated normal distribution."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(1, "fan_avg", "normal", seed)


class HeUniform(VarianceScaling):
    """For relu, which zeroes half of the signal (He et al., 2015)."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(2, "fan_in", "uniform", seed)


class HeNormal(VarianceScaling):
    """`HeUniform`'s variance, from a truncated normal distribution."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(2, "fan_in", "normal", seed)


class LecunUniform(VarianceScaling):
    """For selu (LeCun et al., 1998)."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(1, "fan_in", "uniform", seed)


class LecunNormal(VarianceScaling):
    """`LecunUniform`'s variance, from a truncated normal distribution."""

    def __init__(self, seed: sampling.Seed = None) -> None:
        super().__init__(1, "fan_in", "normal", seed)


class Orthogonal(Initializer):
    """A random rotation, times `gain`. Applied again and again, it neither grows nor fades."""

    def __init__(self, gain: float = 1, seed: sampling.Seed = None) -> None:
        self.gain, self.seed = as_number(gain, "gain", "orthogonal"), seed

    def __call__(self, shape: Sequence[int], dtype: str = "float32") -> Tensor:
        if len(shape) < 2:
            raise bad_argument("orthogonal", "shape", "have two axes or more", shape)
        rows, columns = math.prod(shape[:-1]), shape[-1]
        tall = [max(rows, columns), min(rows, columns)]
        # No gradient is wanted here, so NumPy's much quicker factorisation will do.
        q, r = np.linalg.qr(sampling.random_normal(tall, 0, 1, "float64", self.seed).numpy())
        q = q * np.sign(np.diagonal(r)) * self.gain  # the signs make every rotation equally likely
        return constructors.tensor((q if rows >= columns else q.T).reshape(shape), dtype=dtype)


_CLASSES = (
    Zeros, Ones, Constant, Identity, RandomUniform, RandomNormal, TruncatedNormal, VarianceScaling,
    GlorotUniform, GlorotNormal, HeUniform, HeNormal, LecunUniform, LecunNormal, Orthogonal,
)  # fmt: skip
_SHORT_NAMES = {
    "uniform": "random_uniform",
    "normal": "random_normal",
    "zero": "zeros",
    "one": "ones",
}


def get(initializer: Any) -> Callable[[Sequence[int], str], Any]:
    """An initializer from its name or its saved form."""
    if isinstance(initializer, str):
        initializer = _SHORT_NAMES.get(initializer, initializer)
    elif isinstance(initializer, dict) and initializer.get("class_name") == "OrthogonalInitializer":
        initializer = initializer | {"class_name": "Orthogonal"}  # as early Keras 3 saved it
    return resolve(initializer, _CLASSES, "initializer")  # type: ignore[no-any-return]
