"""Adam and Adamax (Kingma and Ba, 2015): the average gradient, over its typical size."""

from __future__ import annotations

from math import inf
from typing import Unpack

from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.creation import zeros
from minitf.train.clipping import Clipping
from minitf.train.optimizer import Optimizer, blend
from minitf.train.settings import EPSILON, Rate
from minitf.train.slots import STEPS


class AdamOptimizer(Optimizer):
    """Step by m / sqrt(v), which are moving averages of the gradient and of its square.

    Both start at 0, so after t steps they are too small by a factor of 1 - beta ** t. Each variable
    counts its own t: with the optimizer's count, one that joined late would go uncorrected, and
    take steps of several times the learning rate.
    """

    slots: tuple[str, ...] = ("m", "v", STEPS)
    _limits = Optimizer._limits | {"beta1": 1, "beta2": 1, "epsilon": inf}

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float | None = None,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, **clipping)
        self.beta1 = beta1
        self.beta2 = beta2
        self.epsilon = EPSILON if epsilon is None else epsilon

    def initial_state(self, variable: Variable) -> tuple[Tensor, ...]:
        nothing = zeros(variable.shape, variable.dtype)
        return nothing, nothing, zeros((), "int32")

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        m = blend(state[0], gradient, self.beta1)
        v = blend(state[1], gradient.square(), self.beta2)
        steps = state[2] + 1
        size = (v / bias(self.beta2, steps).cast(value.dtype)).sqrt() + self.epsilon
        rate = self._rate("float64") / bias(self.beta1, steps)
        return value - m / size * rate.cast(value.dtype), m, v, steps


class AdamaxOptimizer(AdamOptimizer):
    """Adam, with a fading maximum of abs(gradient) as the size v. A maximum needs no correction."""

    _limits = AdamOptimizer._limits | {"decay": inf}

    def __init__(
        self,
        learning_rate: Rate = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float | None = None,
        decay: float = 0.0,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **clipping)
        self.decay = decay

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        m = blend(state[0], gradient, self.beta1)
        v = (state[1] * self.beta2).maximum(gradient.abs())
        steps = state[2] + 1
        decayed = self._rate("float64") / (1 + self.decay * self._iterations_variable)
        rate = decayed / bias(self.beta1, steps)
        return value - m / (v + self.epsilon) * rate.cast(value.dtype), m, v, steps


def bias(beta: float, steps: Tensor) -> Tensor:
    """The share of its true size that a moving average has reached, starting from 0.

    It is float64, since with beta near 1 the subtraction would cancel half of float32's digits.
    """
    return 1 - beta ** steps.cast("float64")


def adam(
    learning_rate: Rate = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float | None = None,
    **clipping: Unpack[Clipping],
) -> AdamOptimizer:
    """Descent with steps of about `learning_rate`, whatever the gradient's scale.

    `epsilon` is added to the divisor, and None means 1e-7.

    >>> w = tf.variable([0.0, 0.0], name="w")
    >>> tf.train.adam(0.1).minimize(lambda: w.dot([1, -1000]))
    >>> w
    Variable([-0.1,  0.1], dtype=float32, name='w')
    """
    return AdamOptimizer(learning_rate, beta1, beta2, epsilon, **clipping)


def adamax(
    learning_rate: Rate = 0.002,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float | None = None,
    decay: float = 0.0,
    **clipping: Unpack[Clipping],
) -> AdamaxOptimizer:
    """`adam` with the largest recent gradient as divisor, and a rate / (1 + decay * iterations).

    >>> w = tf.variable(0.0, name="w")
    >>> optimizer = tf.train.adamax(1.0, decay=1)
    >>> for _ in range(2):
    ...     optimizer.minimize(lambda: w * 4)
    >>> w  # steps of 1, then 1 / 2
    Variable(-1.5, dtype=float32, name='w')
    """
    return AdamaxOptimizer(learning_rate, beta1, beta2, epsilon, decay, **clipping)
