"""Update rules that another library computes differently, for models loaded from its files.

Keras differs in where epsilon goes, which decides the step wherever the gradient is small.
"""

from __future__ import annotations

from math import inf
from typing import Unpack

from minitf.core.tensor import Tensor
from minitf.train.adam_variants import AdamWOptimizer
from minitf.train.adaptive import AdadeltaOptimizer, AdagradOptimizer, RMSPropOptimizer
from minitf.train.clipping import Clipping
from minitf.train.moments import AdamOptimizer, bias
from minitf.train.optimizer import blend
from minitf.train.settings import EPSILON, Rate


class KerasAdam(AdamOptimizer):
    """Epsilon is added to sqrt(v) before v is corrected, so it counts for more at first."""

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        m = blend(state[0], gradient, self.beta1)
        v = blend(state[1], gradient.square(), self.beta2)
        steps = state[2] + 1
        rate = self._rate("float64") * bias(self.beta2, steps).sqrt() / bias(self.beta1, steps)
        return value - m / (v.sqrt() + self.epsilon) * rate.cast(value.dtype), m, v, steps


class KerasAdamW(KerasAdam, AdamWOptimizer):
    """Keras's Adam, with weight decay."""


class LegacyKerasRMSProp(RMSPropOptimizer):
    """Keras's legacy optimizer adds epsilon after the root, unless it has momentum."""

    def _size(self, spread: Tensor) -> Tensor:
        return super()._size(spread) if self.momentum else spread.sqrt() + self.epsilon


class LegacyKerasAdagrad(AdagradOptimizer):
    """Keras's legacy optimizer adds epsilon after the root. The oldest started from 0."""

    _limits = AdagradOptimizer._limits | {"epsilon": inf}

    def __init__(
        self,
        learning_rate: Rate,
        initial_accumulator_value: float = 0,
        epsilon: float = EPSILON,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, initial_accumulator_value, **clipping)
        self.epsilon = epsilon

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        total = state[0] + gradient.square()
        return value - gradient / (total.sqrt() + self.epsilon) * self._rate(value.dtype), total


class TfjsAdadelta(AdadeltaOptimizer):
    """TensorFlow.js scales a step by the gradients before it, and leaves out the present one."""

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        squared_gradients, squared_steps = state
        ratio = (squared_steps + self.epsilon) / (squared_gradients + self.epsilon)
        step = gradient * ratio.sqrt()
        squared_gradients = blend(squared_gradients, gradient.square(), self.rho)
        squared_steps = blend(squared_steps, step.square(), self.rho)
        return value - step * self._rate(value.dtype), squared_gradients, squared_steps
