"""Activation functions by name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.settings import logits
from minitf.layers.settings.configs import squashed
from minitf.ops.math import unary
from minitf.ops.nn import activations, probabilities
from minitf.support.dispatch import unwrapped


def linear(x: Tensor) -> Tensor:
    return x


def sigmoid(x: Tensor) -> Tensor:
    return logits.record(activations.sigmoid(x), "sigmoid", x)


def softmax(x: Tensor, axis: int = -1) -> Tensor:
    y = probabilities.softmax(x, axis)
    return logits.record(y, "softmax", x) if axis in (-1, y.rank - 1) else y


def hard_sigmoid(x: Tensor) -> Tensor:
    """As in TensorFlow.js and Keras 2."""
    return (x * 0.2 + 0.5).clip_by_value(0, 1)


def hard_sigmoid_keras3(x: Tensor) -> Tensor:
    """Keras 3 gave the same name a gentler slope."""
    return (x / 6 + 0.5).clip_by_value(0, 1)


def softsign(x: Tensor) -> Tensor:
    return x / (x.abs() + 1)


def swish(x: Tensor) -> Tensor:
    """`silu`, by the name that TensorFlow.js knows."""
    return activations.silu(x)


def hard_swish(x: Tensor) -> Tensor:
    return x * hard_sigmoid_keras3(x)


def mish(x: Tensor) -> Tensor:
    return x * x.softplus().tanh()


def gelu_new(x: Tensor) -> Tensor:
    """The tanh approximation to `gelu`."""
    return activations.gelu(x, approximate=True)


def exponential(x: Tensor) -> Tensor:
    return x.exp()


FUNCTIONS: tuple[Callable[[Tensor], Tensor], ...] = (
    linear, activations.relu, activations.relu6, activations.leaky_relu, activations.elu,
    activations.selu, sigmoid, activations.log_sigmoid, activations.softplus,
    unary.tanh, softmax, probabilities.log_softmax, hard_sigmoid,
    hard_sigmoid_keras3, softsign, swish, hard_swish, mish, activations.gelu, gelu_new,
    exponential,
)  # fmt: skip
_BY_NAME = {squashed(f.__name__): f for f in FUNCTIONS} | {"silu": swish, "hardsilu": hard_swish}


def get(activation: Any) -> Callable[[Tensor], Tensor]:
    """An activation from its name. None is `linear`, and a function stands for itself."""
    if activation is None:
        return linear
    activation = unwrapped(activation)
    if any(activation is f for f in (activations.sigmoid, activations.silu, probabilities.softmax)):
        activation = activation.__name__  # for the forms above
    if callable(activation):
        return activation  # type: ignore[no-any-return]
    if not isinstance(activation, str) or squashed(activation) not in _BY_NAME:
        must = f"be a function, or one of {', '.join(f.__name__ for f in FUNCTIONS)}"
        raise bad_argument("layers", "activation", must, describe(activation))
    return _BY_NAME[squashed(activation)]
