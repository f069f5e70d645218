"""AdamW (Loshchilov and Hutter, 2019) and Nadam (Dozat, 2016)."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from math import inf
from typing import Any, Unpack

from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.creation import ones
from minitf.train.clipping import Clipping
from minitf.train.moments import AdamOptimizer, bias
from minitf.train.optimizer import blend
from minitf.train.settings import Rate
from minitf.train.slots import PRODUCT, STEPS


class AdamWOptimizer(AdamOptimizer):
    """Shrink each variable a little, and then take Adam's step.

    A penalty in the loss would not do the same, since Adam divides its gradient by sqrt(v) too.
    """

    _limits = AdamOptimizer._limits | {"weight_decay": inf}

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float | None = None,
        weight_decay: float = 0.004,
        exclude_from_weight_decay: Sequence[str] = (),
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **clipping)
        self.weight_decay = weight_decay
        self.exclude_from_weight_decay = exclude_from_weight_decay

    def _checked(self, name: str, value: Any) -> Any:
        if name != "exclude_from_weight_decay":
            return super()._checked(name, value)
        names = [value] if isinstance(value, str) else value
        if not isinstance(names, list | tuple) or not all(isinstance(x, str) for x in names):
            must = 'be a list of names, such as ["bias", variable.name]'
            raise bad_argument("adamw", name, must, describe(value), TypeError)
        return tuple(names)

    def _decayed(self, variable: Variable) -> Tensor:
        announce_settings(variable, "name")
        path, value = f"/{variable.name}/", variable.clone()
        for name in self.exclude_from_weight_decay:
            if name == variable.name or fnmatchcase(path, f"*/{name}/*"):
                return value
        return value - value * (self._rate("float64") * self.weight_decay).cast(value.dtype)


class NadamOptimizer(AdamOptimizer):
    """Adam, stepping by where m is heading: a blend of the next m and the present gradient.

    The momentum of that blend grows from half of beta1 to all of it, so what corrects m for its
    start at 0 is the product of the momenta so far, in place of a power of beta1.
    """

    slots = ("m", "v", PRODUCT, STEPS)
    _limits = AdamOptimizer._limits | {"momentum_decay": inf}

    def __init__(
        self,
        learning_rate: Rate = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float | None = None,
        momentum_decay: float = 0.004,
        **clipping: Unpack[Clipping],
    ) -> None:
        super().__init__(learning_rate, beta1, beta2, epsilon, **clipping)
        self.momentum_decay = momentum_decay

    def initial_state(self, variable: Variable) -> tuple[Tensor, ...]:
        m, v, steps = super().initial_state(variable)
        return m, v, ones((), variable.dtype), steps

    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        m = blend(state[0], gradient, self.beta1)
        v = blend(state[1], gradient.square(), self.beta2)
        steps = state[3] + 1
        now, coming = (self._momentum(t).cast(value.dtype) for t in (steps, steps + 1))
        product = state[2] * now
        heading = m * (coming / (1 - product * coming)) + gradient * ((1 - now) / (1 - product))
        size = (v / bias(self.beta2, steps).cast(value.dtype)).sqrt() + self.epsilon
        return value - heading / size * self._rate(value.dtype), m, v, product, steps

    def _momentum(self, steps: Tensor) -> Tensor:
        return self.beta1 * (1 - 0.96 ** (steps.cast("float64") * self.momentum_decay) / 2)


def adamw(
    learning_rate: Rate = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float | None = None,
    weight_decay: float = 0.004,
    exclude_from_weight_decay: Sequence[str] = (),
    **clipping: Unpack[Clipping],
) -> AdamWOptimizer:
    """`adam`, with each variable losing `learning_rate * weight_decay` of itself at every step.

    `exclude_from_weight_decay` spares variables by name, or by a part of it between slashes: both
    "bias" and "dense_1" spare `dense_1/bias`. A `*` stands for any text, as in "*norm*".

    >>> w, b = tf.variable(1.0, name="dense/kernel"), tf.variable(1.0, name="dense/bias")
    >>> optimizer = tf.train.adamw(0.5, weight_decay=0.5, exclude_from_weight_decay=["bias"])
    >>> optimizer.apply_gradients({w: 0, b: 0})
    >>> w.item(), b.item()
    (0.75, 1.0)
    """
    return AdamWOptimizer(
        learning_rate, beta1, beta2, epsilon, weight_decay, exclude_from_weight_decay, **clipping
    )


def nadam(
    learning_rate: Rate = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float | None = None,
    momentum_decay: float = 0.004,
    **clipping: Unpack[Clipping],
) -> NadamOptimizer:
    """`adam` with Nesterov's momentum, which is `beta1 * (1 - 0.96 ** (t * momentum_decay) / 2)`.

    The default `momentum_decay` is PyTorch's. Keras's Nadam is this with 1.

    >>> w = tf.variable([0.0, 0.0], name="w")
    >>> tf.train.nadam(0.1).minimize(lambda: w.dot([1, -1000]))
    >>> w
    Variable([-0.1056,  0.1056], dtype=float32, name='w')
    """
    return NadamOptimizer(learning_rate, beta1, beta2, epsilon, momentum_decay, **clipping)
