"""Optimizers that divide each element's step by the typical size of its gradients."""

from __future__ import annotations

from math import inf
from typing import Unpack

from minitf.core.arguments import as_flag
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.creation import fill
from minitf.train.clipping import Clipping
from minitf.train.optimizer import Optimizer, blend
from minitf.train.settings import EPSILON, Rate


class AdagradOptimizer(Optimizer):
    """Divide by the root of the sum of all squared gradients so far (Duchi et al., 2011)."""

    slots = ("accumulator",)
    _limits = Optimizer._limits | {"initial_accumulator_value": inf}

    def __init__(
        self,
        learning_rate: Rate,
        initial_accumulator_value: float = 0.1,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, **clipping)
        self.initial_accumulator_value = initial_accumulator_value

    def initial_state(self, variable: Variable) -> tuple[Tensor, ...]:
        return (fill(variable.shape, self.initial_accumulator_value, variable.dtype),)

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        total = state[0] + gradient.square()
        return value - gradient / (total + EPSILON).sqrt() * self._rate(value.dtype), total


class RMSPropOptimizer(Optimizer):
    """Divide by the root of a moving average of the squared gradient, so that old ones fade.

    The centered form divides by the gradient's standard deviation instead (Graves, 2013).
    """

    _limits = Optimizer._limits | {"decay": 1, "momentum": inf, "epsilon": inf}

    def __init__(
        self,
        learning_rate: Rate,
        decay: float = 0.9,
        momentum: float = 0.0,
        epsilon: float | None = None,
        centered: bool = False,
        **clipping: Unpack[Clipping],
    ) -> None:
        centered = as_flag(centered, "centered", type(self).__name__)
        self.slots = ("rms", "momentum", "mg") if centered else ("rms", "momentum")
        super().__init__(learning_rate, **clipping)
        self.decay = decay
        self.momentum = momentum
        self.epsilon = EPSILON if epsilon is None else epsilon

    @property
    def centered(self) -> bool:
        """Whether the mean gradient is tracked. It decides the slots, so it cannot change."""
        return "mg" in self.slots

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        spread = mean_square = blend(state[0], gradient.square(), self.decay)
        if self.centered:
            mean = blend(state[2], gradient, self.decay)
            spread = (mean_square - mean.square()).relu()  # rounding can take a variance below 0
        step = gradient * self._rate(value.dtype) / self._size(spread)
        velocity = state[1] * self.momentum + step
        after = value - velocity, mean_square, velocity
        return (*after, mean) if self.centered else after

    def _size(self, spread: Tensor) -> Tensor:
        return (spread + self.epsilon).sqrt()


class AdadeltaOptimizer(Optimizer):
    """Scale by the size of recent steps over the size of recent gradients (Zeiler, 2012)."""

    slots = ("accum_grad", "accum_var")
    _limits = Optimizer._limits | {"rho": 1, "epsilon": inf}

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        rho: float = 0.95,
        epsilon: float | None = None,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, **clipping)
        self.rho = rho
        self.epsilon = EPSILON if epsilon is None else epsilon

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        squared_gradients, squared_steps = state
        squared_gradients = blend(squared_gradients, gradient.square(), self.rho)
        ratio = (squared_steps + self.epsilon) / (squared_gradients + self.epsilon)
        step = gradient * ratio.sqrt()
        squared_steps = blend(squared_steps, step.square(), self.rho)
        return value - step * self._rate(value.dtype), squared_gradients, squared_steps


def adagrad(
    learning_rate: Rate, initial_accumulator_value: float = 0.1, **clipping: Unpack[Clipping]
) -> AdagradOptimizer:
    """Descent whose steps shrink as each element's squared gradients add up.

    >>> w = tf.variable(0.0, name="w")
    >>> tf.train.adagrad(1.0, initial_accumulator_value=16).minimize(lambda: w * 3)
    >>> w  # 3 / sqrt(16 + 9)
    Variable(-0.6, dtype=float32, name='w')
    """
    return AdagradOptimizer(learning_rate, initial_accumulator_value, **clipping)


def rmsprop(
    learning_rate: Rate,
    decay: float = 0.9,
    momentum: float = 0.0,
    epsilon: float | None = None,
    centered: bool = False,
    **clipping: Unpack[Clipping],
) -> RMSPropOptimizer:
    """Descent along `gradient / sqrt(mean square + epsilon)`. None is an epsilon of 1e-7.

    >>> w = tf.variable([0.0, 0.0], name="w")
    >>> tf.train.rmsprop(0.1, decay=0.75).minimize(lambda: w.dot([1, 1000]))
    >>> w  # the scale of a gradient makes no difference
    Variable([-0.2, -0.2], dtype=float32, name='w')
    """
    return RMSPropOptimizer(learning_rate, decay, momentum, epsilon, centered, **clipping)


def adadelta(
    learning_rate: Rate = 0.001,
    rho: float = 0.95,
    epsilon: float | None = None,
    **clipping: Unpack[Clipping],
) -> AdadeltaOptimizer:
    """Descent that sets its own step size, starting from about sqrt(epsilon). None means 1e-7.

    The published algorithm has no learning rate, which is to say a rate of 1.

    >>> w = tf.variable(0.0, name="w")
    >>> tf.train.adadelta(1.0, rho=0.75, epsilon=1e-4).minimize(lambda: w * 100)
    >>> w
    Variable(-0.02, dtype=float32, name='w')
    """
    return AdadeltaOptimizer(learning_rate, rho, epsilon, **clipping)
