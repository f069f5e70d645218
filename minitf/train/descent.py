"""Gradient descent, plain and with momentum."""

from __future__ import annotations

from math import inf
from typing import Any, Unpack

from minitf.core.arguments import as_flag
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.ops.shape.constructors import scalar
from minitf.runtime.memory import keep
from minitf.train.clipping import Clipping
from minitf.train.optimizer import Optimizer
from minitf.train.settings import Rate


class SGDOptimizer(Optimizer):
    """Step against the gradient."""

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        return (value - gradient * self._rate(value.dtype),)

    def set_learning_rate(self, learning_rate: Rate) -> None:
        """Use another learning rate from the next step on."""
        self.learning_rate = learning_rate


class MomentumOptimizer(SGDOptimizer):
    """Step against a decaying sum of the gradients so far, like a ball that gathers speed.

    Nesterov's form steps by where that sum is heading, which damps its overshoot.
    """

    slots = ("momentum",)
    _limits = Optimizer._limits | {"momentum": inf}

    def __init__(
        self,
        learning_rate: Rate,
        momentum: float,
        use_nesterov: bool = False,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, **clipping)
        self.momentum = momentum
        self.use_nesterov = use_nesterov

    def _checked(self, name: str, value: Any) -> Any:
        if name == "use_nesterov":
            return as_flag(value, name, "momentum")
        return super()._checked(name, value)

    @property
    def momentum(self) -> float:
        """The share of the velocity that survives each step."""
        announce_settings(self, "_momentum")
        return self._momentum

    @momentum.setter
    def momentum(self, momentum: float) -> None:
        if momentum == vars(self).get("_momentum"):
            return
        self._momentum = momentum
        # TensorFlow.js holds this as a tensor, and ported programs expect `memory` to count it.
        self._counted = keep(scalar(self._momentum))

    def set_momentum(self, momentum: float) -> None:
        """Use another momentum from the next step on."""
        self.momentum = momentum

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        momentum = self.momentum
        velocity = state[0] * momentum + gradient
        direction = velocity * momentum + gradient if self.use_nesterov else velocity
        return value - direction * self._rate(value.dtype), velocity

    def dispose(self) -> None:
        super().dispose()
        self._counted.dispose()


def sgd(learning_rate: Rate, **clipping: Unpack[Clipping]) -> SGDOptimizer:
    """Stochastic gradient descent: `value -= learning_rate * gradient`.

    >>> w = tf.variable(1.0, name="w")
    >>> tf.train.sgd(0.25).minimize(lambda: w * w)
    >>> w
    Variable(0.5, dtype=float32, name='w')
    """
    return SGDOptimizer(learning_rate, **clipping)


def momentum(
    learning_rate: Rate, momentum: float, use_nesterov: bool = False, **clipping: Unpack[Clipping]
) -> MomentumOptimizer:
    """Descent with `velocity = momentum * velocity + gradient` in place of the gradient.

    >>> w = tf.variable(0.0, name="w")
    >>> optimizer = tf.train.momentum(1.0, 0.5)
    >>> for _ in range(2):
    ...     optimizer.minimize(lambda: w * 4)
    >>> w  # steps of 4, then 4 + 2
    Variable(-10., dtype=float32, name='w')
    """
    return MomentumOptimizer(learning_rate, momentum, use_nesterov, **clipping)
