"""An optimizer's settings: checked when they are set, and readable by a compiled step."""

from __future__ import annotations

import abc
import copy
import functools
import inspect
import re
import sys
from collections.abc import Mapping
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, Unpack

from minitf.core.arguments import as_int, as_number
from minitf.core.convert import as_tensor
from minitf.core.errors import bad_argument, describe
from minitf.core.journal import remembered
from minitf.core.recorders import announce_settings, listening
from minitf.core.tensor import Tensor
from minitf.support import javascript
from minitf.train.clipping import CLIPPING, Clipping
from minitf.train.schedules import Schedule, schedule_from, schedule_record
from minitf.train.variables import NumberVariable

Rate: TypeAlias = float | Schedule

EPSILON = 1e-7  # keeps a divisor above 0; the value that TensorFlow.js uses on a CPU


class _SettingsType(abc.ABCMeta):
    """Lets the classes answer to `fromConfig`, as their instances do to `getConfig`."""


javascript.javascript_names(_SettingsType)


@javascript.javascript_names
class Settings(metaclass=_SettingsType):
    """The half of `Optimizer` that takes no steps."""

    clip_value: float | None = None  #: A limit on each element of a gradient.
    clip_norm: float | None = None  #: A limit on the length of each variable's gradient.
    global_clip_norm: float | None = None  #: A limit on the length of all of them as one vector.
    _schedule: Schedule | None = None
    # The settings that are numbers. Each must be at least 0, and below its limit.
    _limits: ClassVar[dict[str, float]] = {"learning_rate": inf}

    def __init__(self, learning_rate: Rate, **clipping: Unpack[Clipping]) -> None:
        self.iterations = 0
        self.learning_rate = learning_rate
        for name, limit in clipping.items():
            if name not in CLIPPING:
                raise TypeError(self._no_setting(name))
            setattr(self, name, limit)

    @functools.cached_property
    def _rate_variable(self) -> NumberVariable:
        return NumberVariable(0, "learning_rate")

    @functools.cached_property
    def _iterations_variable(self) -> NumberVariable:
        return NumberVariable(0, "iterations")

    @property
    def learning_rate(self) -> float:
        """The size of the next step. Assign a number, or a schedule."""
        if self.schedule is not None:
            return float(self.schedule(self._iterations_variable).item())
        announce_settings(self._rate_variable, "storage")  # which every assignment replaces
        rate = float(self._rate_variable.storage.item())
        if listening():
            # A guard, for two traces can agree under different rates, as with `if rate > 0.1`.
            bool(self._rate_variable == rate)
        return rate

    @learning_rate.setter
    def learning_rate(self, rate: Rate) -> None:
        if isinstance(rate, Schedule):
            self.schedule = rate
            return
        if self._schedule is not None:  # or `learning_rate *= 0.5` would end it unnoticed
            raise ValueError(
                f"{type(self).__name__}: the learning rate follows a schedule. To set it by hand, "
                "first set the optimizer's schedule to None"
            )

        def assign() -> None:
            if rate != self._rate_variable.storage.item():
                self._rate_variable.assign(rate)

        remembered(("change", "a learning rate"), assign)

    @property
    def schedule(self) -> Schedule | None:
        """What the learning rate follows, if anything. Assign None to hold the rate where it is."""
        announce_settings(self, "_schedule")
        return self._schedule

    @schedule.setter
    def schedule(self, schedule: Schedule | None) -> None:
        if not isinstance(schedule, Schedule | None):
            must = "be a tf.train.Schedule, or None"
            raise bad_argument(type(self).__name__, "schedule", must, describe(schedule), TypeError)
        self._follow_schedule()
        remembered(("change", "a schedule"), lambda: setattr(self, "_schedule", schedule))

    @property
    def iterations(self) -> int:
        """The number of steps taken."""
        return int(self._iterations_variable.item())

    @iterations.setter
    def iterations(self, count: int) -> None:
        self._iterations_variable.assign(float(count))

    def _follow_schedule(self) -> None:
        if self.schedule is not None:
            self._rate_variable.assign(self.schedule(self._iterations_variable))

    def _rate(self, dtype: str) -> Tensor:
        """The learning rate as a tensor, which a program reads afresh at each step."""
        if type(self).learning_rate is not Settings.learning_rate:  # a subclass computes its own
            return as_tensor(self.learning_rate, "learning_rate", "update", dtype)
        return self._rate_variable.cast(dtype)

    @classmethod
    def _argument_names(cls) -> list[str]:
        parameters = inspect.signature(cls).parameters.values()
        return [p.name for p in parameters if p.kind != p.VAR_KEYWORD]

    def get_config(self) -> dict[str, Any]:
        """The settings, as plain values."""
        names = self._argument_names() + [name for name in CLIPPING if getattr(self, name)]
        config = {name: getattr(self, name) for name in names}
        if self._schedule is not None:
            config["learning_rate"] = schedule_record(self._schedule)
        return config

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        """A new optimizer with the settings that `get_config` gave, here or in TensorFlow.js."""
        if not isinstance(config, Mapping):
            raise bad_argument("from_config", "config", "be a dict", describe(config), TypeError)
        given = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in config.items()}
        if isinstance(given.get("learning_rate"), Mapping):
            given["learning_rate"] = schedule_from(given["learning_rate"])
        # A subclass can be clipped without taking these as arguments.
        later = (given.keys() & CLIPPING) - set(cls._argument_names())
        optimizer = cls(**{name: value for name, value in given.items() if name not in later})
        for name in later:
            setattr(optimizer, name, given[name])
        return optimizer

    def __getstate__(self) -> dict[str, Any]:
        """Even a shallow copy has a learning rate and a count of its own."""
        numbers = {n: copy.copy(x) for n, x in vars(self).items() if isinstance(x, NumberVariable)}
        return vars(self) | numbers

    def __setstate__(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    if not TYPE_CHECKING:  # or a type checker would accept an assignment to any name

        def __setattr__(self, name: str, value: object) -> None:
            name = javascript.python_name(self, name) or name  # such as `learningRate`
            is_known = name.startswith("_") or name in vars(self) or hasattr(type(self), name)
            if not is_known and sys._getframe(1).f_locals.get("self") is not self:
                raise AttributeError(self._no_setting(name))
            super().__setattr__(name, self._checked(name, value))

    def __repr__(self) -> str:
        config = self.get_config() | ({"learning_rate": self._schedule} if self._schedule else {})
        settings = ", ".join(f"{name}={value!r}" for name, value in config.items())
        return f"{type(self).__name__}({settings})"

    def _no_setting(self, name: str) -> str:
        names = ", ".join(dict.fromkeys([*self._argument_names(), *CLIPPING]))
        return f"{type(self).__name__} has no setting {name!r}. Its settings are {names}"

    def _checked(self, name: str, value: Any) -> Any:
        """A setting meets the same check when it is assigned as when it is passed to `__init__`."""
        op = type(self).__name__
        if name == "iterations":
            return as_int(value, name, op, minimum=0)
        if name in CLIPPING and value is not None:
            number = as_number(value, name, op)
            if not 0 < number < inf:
                raise bad_argument(op, name, "be finite and above 0, or None", number)
        elif name not in self._limits or (name == "learning_rate" and isinstance(value, Schedule)):
            return value
        elif name == "epsilon" and value is None:
            return EPSILON
        elif not 0 <= (number := as_number(value, name, op)) < self._limits[name]:
            raise bad_argument(op, name, f"be at least 0 and below {self._limits[name]}", number)
        present = vars(self).get(name)
        return present if present == number else number  # to a program, a new object is a change
