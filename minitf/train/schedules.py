"""Learning rates that depend on the number of steps taken. Their names and settings are Keras's.

A schedule is made of ops, so a compiled step works out its own rate from the optimizer's count.
"""

from __future__ import annotations

import abc
import dataclasses
import inspect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from minitf.core.arguments import as_flag, as_number
from minitf.core.convert import TensorLike, as_real
from minitf.core.errors import bad_argument, describe
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.ops.math.comparison import where


class Schedule(abc.ABC):
    """Give one to an optimizer as its learning rate. A subclass defines `rate`.

    To be saved, it keeps each argument of `__init__` in an attribute of the same name.

    >>> class InverseRoot(tf.train.Schedule):
    ...     def rate(self, step):
    ...         return 1 / tf.sqrt(step + 1)
    >>> optimizer = tf.train.sgd(InverseRoot())
    >>> optimizer.iterations = 3
    >>> optimizer.learning_rate
    0.5
    """

    @abc.abstractmethod
    def rate(self, step: Tensor) -> TensorLike:
        """The rate once `step` steps have been taken. That is a float64 tensor, and 0 at first."""

    def __call__(self, step: TensorLike) -> Tensor:
        """The rate for a count of steps, or for each of several."""
        announce_settings(self)
        op = type(self).__name__
        count = as_real(step, "step", op, "float64").cast("float64")
        return as_real(self.rate(count), "the rate", op, "float64").cast("float64")

    def get_config(self) -> dict[str, Any]:
        """The settings, as plain values."""
        config = {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}
        return {name: list(x) if isinstance(x, tuple) else x for name, x in config.items()}

    def _check(self, **checks: Any) -> None:
        """Pass each of these settings through its check, frozen though they are."""
        for name, check in checks.items():
            object.__setattr__(self, name, check(getattr(self, name), name, type(self).__name__))


def _as_size(value: Any, name: str, op: str) -> float:
    number = as_number(value, name, op)
    if not 0 <= number < math.inf:
        raise bad_argument(op, name, "be finite and at least 0", number)
    return number


def _as_sizes(values: Any, name: str, op: str) -> tuple[float, ...]:
    if not hasattr(values, "__len__"):
        raise bad_argument(op, name, "be a list of numbers", describe(values), TypeError)
    return tuple(_as_size(value, name, op) for value in values)


def _as_span(value: Any, name: str, op: str) -> float:
    """A number of steps. It need not be whole, as a tenth of a run seldom is."""
    if not _as_size(value, name, op):
        raise bad_argument(op, name, "be above 0", value)
    return value if type(value) is int else float(value)


@dataclasses.dataclass(frozen=True)
class CosineDecay(Schedule):
    """Fall along half a cosine for `decay_steps`, and then stay at `alpha` times the highest rate.

    With a `warmup_target`, first rise to that in a straight line, for `warmup_steps` more steps.

    >>> schedule = tf.train.cosine_decay(0, 100, alpha=0.1, warmup_target=1, warmup_steps=10)
    >>> schedule([0, 5, 10, 60, 110, 500])
    Tensor([0.  , 0.5 , 1.  , 0.55, 0.1 , 0.1 ], dtype=float64)
    """

    initial_learning_rate: float
    decay_steps: float
    alpha: float = 0.0
    warmup_target: float | None = None
    warmup_steps: float = 0

    def __post_init__(self) -> None:
        self._check(initial_learning_rate=_as_size, decay_steps=_as_span, alpha=_as_size)
        self._check(warmup_steps=_as_span if self.warmup_steps else _as_size)
        if self.warmup_target is not None:
            self._check(warmup_target=_as_size)
        elif self.warmup_steps:
            must = "be the rate that the warmup_steps rise to, from initial_learning_rate"
            raise bad_argument("CosineDecay", "warmup_target", must, None)

    def rate(self, step: Tensor) -> Tensor:
        start = self.initial_learning_rate
        peak = start if self.warmup_target is None else self.warmup_target
        done = ((step - self.warmup_steps) / self.decay_steps).minimum(1)
        falling = peak * (self.alpha + (1 - self.alpha) * (1 + (done * math.pi).cos()) / 2)
        if not self.warmup_steps:
            return falling
        rising = start + (peak - start) * step / self.warmup_steps
        return where(step < self.warmup_steps, rising, falling)


@dataclasses.dataclass(frozen=True)
class ExponentialDecay(Schedule):
    """Shrink by the factor `decay_rate` every `decay_steps`: smoothly, or in a `staircase`.

    >>> tf.train.exponential_decay(1, 10, 0.25)([0, 5, 10])
    Tensor([1.  , 0.5 , 0.25], dtype=float64)
    """

    initial_learning_rate: float
    decay_steps: float
    decay_rate: float
    staircase: bool = False

    def __post_init__(self) -> None:
        self._check(initial_learning_rate=_as_size, decay_steps=_as_span)
        self._check(decay_rate=_as_size, staircase=as_flag)

    def rate(self, step: Tensor) -> Tensor:
        spans = step / self.decay_steps
        factor = self.decay_rate ** (spans.floor() if self.staircase else spans)
        return self.initial_learning_rate * factor


@dataclasses.dataclass(frozen=True)
class PolynomialDecay(Schedule):
    """Fall to `end_learning_rate` over `decay_steps`, by default in a straight line.

    With `cycle`, the end moves on by `decay_steps` each time that it is passed.

    >>> tf.train.polynomial_decay(1, 4, end_learning_rate=0)([0, 1, 4, 5])
    Tensor([1.  , 0.75, 0.  , 0.  ], dtype=float64)
    """

    initial_learning_rate: float
    decay_steps: float
    end_learning_rate: float = 0.0001
    power: float = 1.0
    cycle: bool = False

    def __post_init__(self) -> None:
        self._check(initial_learning_rate=_as_size, decay_steps=_as_span)
        self._check(end_learning_rate=_as_size, power=_as_size, cycle=as_flag)

    def rate(self, step: Tensor) -> Tensor:
        spans = step / self.decay_steps
        done = spans / spans.ceil().maximum(1) if self.cycle else spans.minimum(1)
        fall = self.initial_learning_rate - self.end_learning_rate
        return self.end_learning_rate + fall * (1 - done) ** self.power


@dataclasses.dataclass(frozen=True)
class PiecewiseConstantDecay(Schedule):
    """Each of `values` holds up to and including its boundary, and the last holds for ever.

    >>> tf.train.piecewise_constant_decay([10, 20], [1, 0.5, 0.1])([10, 11, 21])
    Tensor([1. , 0.5, 0.1], dtype=float64)
    """

    boundaries: Sequence[float]
    values: Sequence[float]

    def __post_init__(self) -> None:
        self._check(boundaries=_as_sizes, values=_as_sizes)
        op, count = "PiecewiseConstantDecay", len(self.boundaries) + 1
        if any(a > b for a, b in itertools.pairwise(self.boundaries)):
            raise bad_argument(op, "boundaries", "be in rising order", describe(self.boundaries))
        if len(self.values) != count:
            must = f"hold {count} rates, one more than the boundaries"
            raise bad_argument(op, "values", must, len(self.values))

    def rate(self, step: Tensor) -> Tensor:
        boundaries, values = (
            as_real(x, "values", "rate", "float64") for x in (self.boundaries, self.values)
        )
        passed = (step.expand_dims(-1) > boundaries).cast("int32").sum(-1)
        return values.gather(passed)


SCHEDULES: dict[str, type[Schedule]] = {
    cls.__name__: cls
    for cls in (CosineDecay, ExponentialDecay, PolynomialDecay, PiecewiseConstantDecay)
}


def schedule_record(schedule: Schedule) -> dict[str, Any]:
    return {"class_name": type(schedule).__name__, "config": schedule.get_config()}


def schedule_from(record: Mapping[str, Any], known: Mapping[str, Any] = SCHEDULES) -> Schedule:
    """The schedule that `schedule_record` gave this for."""
    kind = record.get("class_name")
    cls = known.get(str(kind))
    if not (isinstance(cls, type) and issubclass(cls, Schedule)):
        raise ValueError(f"the schedule {kind!r} is unknown")
    return cls(**record.get("config", {}))
