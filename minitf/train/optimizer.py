"""What every optimizer shares: find the gradients, and hand each to an update rule."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from minitf.autodiff.variable_grads import VariableMap, differentiate_variables
from minitf.core import boundary
from minitf.core.arguments import as_flag, as_int
from minitf.core.convert import as_numeric, as_tensor, from_array
from minitf.core.dtypes import FLOATS, default_dtype
from minitf.core.errors import bad_argument, describe
from minitf.core.gradients import ValueAndGrads
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.creation import zeros
from minitf.train.clipping import Clipping, clipped
from minitf.train.settings import Rate, Settings
from minitf.train.slots import NamedTensor, Slots, SlotVariables
from minitf.train.variables import user_variables

Constraints = Mapping[Variable, Callable[[Tensor], Tensor]]


class Optimizer(Settings):
    """The base of all optimizers. A subclass names its `slots`, and defines `update`.

    It also keeps each argument of `__init__` in an attribute of the same name, for `get_config`.
    Those can be changed between steps, as in `optimizer.learning_rate *= 0.5`. Only the
    optimizer's own methods can add an attribute, so a misspelt setting raises.

    The learning rate can be a schedule. The keywords `clip_value`, `clip_norm` and
    `global_clip_norm` limit the gradients, in that order, before `update` sees them.
    """

    slots: tuple[str, ...] = ()  #: The tensors of state that each variable has.

    def __init__(self, learning_rate: Rate, **clipping: Unpack[Clipping]) -> None:
        super().__init__(learning_rate, **clipping)
        self._state = Slots(self.slots)
        self._is_disposed = False
        self._jitted_step: Callable[..., None] | None = None

    @abc.abstractmethod
    def update(self, value: Tensor, gradient: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """One variable's next value, followed by its next state."""

    def initial_state(self, variable: Variable) -> tuple[Tensor, ...]:
        """A variable's state before its first step."""
        return tuple(zeros(variable.shape, variable.dtype) for _ in self.slots)

    def minimize(
        self,
        f: Callable[[], Any],
        return_cost: bool = False,
        var_list: Iterable[Variable] | None = None,
    ) -> Tensor | None:
        """Take one step down the scalar `f()`, and return its value before the step if asked.

        The step changes the trainable variables that `f` depends on, or only those in `var_list`.

        >>> w = tf.variable(3.0)
        >>> tf.train.sgd(0.1).minimize(lambda: w * w, return_cost=True)
        Tensor(9., dtype=float32)
        >>> round(w.item(), 2)
        2.4
        """
        return_cost = as_flag(return_cost, "return_cost", "minimize")
        value, gradients = self._gradients(f, var_list, "minimize")
        self._step(gradients)
        return value if return_cost else None

    def compute_gradients(
        self, f: Callable[[], Any], var_list: Iterable[Variable] | None = None
    ) -> ValueAndGrads:
        """The first half of `minimize`: the value of `f()`, and the variables' gradients."""
        value, gradients = self._gradients(f, var_list, "compute_gradients")
        return ValueAndGrads(value, VariableMap({v: dv.clone() for v, dv in gradients.items()}))

    def apply_gradients(self, variable_gradients: Mapping[Any, Any] | Iterable[Any]) -> None:
        """The second half of `minimize`: step each variable by its gradient.

        Give a mapping, or (variable, gradient) pairs. A name will do for a variable if no other
        has it, and a gradient of None is skipped.
        """
        op, name = "apply_gradients", "variable_gradients"
        gradients: dict[Variable, Tensor] = {}
        for key, value in _as_pairs(variable_gradients, name, op):
            if value is not None:
                variable = self._variable_for(key)
                gradient = boundary.as_derivative(
                    value, variable, f"gradient of {variable.name}", op
                )
                if variable in gradients:
                    gradient = gradients[variable] + gradient
                gradients[variable] = gradient
        self._step(gradients)

    def get_weights(self) -> list[NamedTensor]:
        """A snapshot of the state as (name, tensor) pairs. The count of iterations comes first."""
        self._require_usable("get_weights")
        count = from_array(np.array(self.iterations, np.int32))
        return [NamedTensor("iter", count), *self._state.snapshot(self.iterations)]

    def set_weights(self, weight_values: Iterable[tuple[str, Any]]) -> None:
        """Resume from what `get_weights` returned.

        State finds its variable by name where that is unambiguous, and else in order of first use.
        Automatic names, whose numbers can differ from run to run, do not mislead it.
        """
        self._require_usable("set_weights")
        pairs = _as_pairs(weight_values, "weight_values", "set_weights")
        weights = [NamedTensor(str(n), as_numeric(w, str(n), "set_weights")) for n, w in pairs]
        if not weights or weights[0].tensor.size != 1 or weights[0].name != "iter":
            got = f"{weights[0].name!r} first" if weights else "an empty list"
            raise bad_argument("set_weights", "weight_values", "start with the count 'iter'", got)
        iterations = as_int(weights[0].tensor.item(), "iter", "set_weights", minimum=0)
        self._state.restore(weights[1:], iterations)
        self.iterations = iterations
        self._jitted_step = None  # its programs hold the old slots

    def dispose(self) -> None:
        """Free the state. The optimizer cannot be used again."""
        self._state = Slots(self.slots)
        self._is_disposed = True
        self._jitted_step = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_jitted_step": None}

    def _require_usable(self, op: str) -> None:
        if self._is_disposed:
            raise ValueError(f"{op}: this {type(self).__name__} is disposed")

    def _gradients(
        self, f: Callable[[], Any], var_list: Iterable[Variable] | None, op: str
    ) -> tuple[Tensor, dict[Variable, Tensor]]:
        self._require_usable(op)
        value, variables, gradients = differentiate_variables(f, var_list, op)
        reached = {variable: gradients[variable] for variable in variables if variable in gradients}
        if not reached:
            raise ValueError(
                f"{op}: the result of f depends on no trainable variable"
                f"{'' if var_list is None else ' in var_list'}. Compute all of it inside f, from "
                "the variables, with ops that have a gradient."
            )
        return value, reached

    def _variable_for(self, key: Any) -> Variable:
        if isinstance(key, Variable):
            return key
        if not isinstance(key, str):
            must = "pair each variable, or its name, with a gradient"
            raise bad_argument(
                "apply_gradients", "variable_gradients", must, describe(key), TypeError
            )
        named = [v for v in self._state.variables() if v.name == key and not v.is_disposed]
        named = named or [v for v in user_variables() if v.name == key]
        if len(named) != 1:
            raise ValueError(
                f"apply_gradients: {len(named)} variables are named {key!r}; use the variable"
            )
        return named[0]

    def _step(
        self, gradients: dict[Variable, Tensor], constraints: Constraints | None = None
    ) -> None:
        """Step each variable by its gradient, and then apply its constraint, if it has one."""
        self._require_usable("apply_gradients")
        for variable in gradients:
            if variable.dtype not in FLOATS or variable.is_disposed:
                must = "be for float variables that are not disposed"
                raise bad_argument("apply_gradients", "variable_gradients", must, repr(variable))
        if constraints or not self._is_built_in():  # a user's code may read anything
            self._update_all([*gradients], [*gradients.values()], constraints)
            return
        if self._jitted_step is None:
            from minitf.program.jit import Jitted  # here, to keep `import minitf` quick

            # The optimizer is an argument, which is held weakly. A bound method would be a cycle.
            self._jitted_step = Jitted(Optimizer._update_all, is_ours=True)
        self._jitted_step(self, [*gradients], [*gradients.values()])

    def _is_built_in(self) -> bool:
        """Whether a step runs only minitf's code, which announces all that it reads."""
        homes = [type(self).__module__, getattr(type(self).update, "__module__", None)]
        homes += [type(self._schedule).__module__] if self._schedule else []
        is_ours = all(str(home).startswith("minitf.train.") for home in homes)
        return is_ours and "update" not in vars(self)

    def _update_all(
        self,
        variables: list[Variable],
        gradients: list[Tensor],
        constraints: Constraints | None = None,
    ) -> None:
        """Everything is computed before anything is assigned, so an error changes nothing."""
        announce_settings(self)
        announce_settings(self, "_state")  # which `dispose` replaces
        announce_settings(type(self), "update")
        slots = self._state.find(variables, self.initial_state)
        after: dict[Variable, list[Tensor]] = {}
        with default_dtype("float32"):  # or a float64 default would promote float32 variables
            self._follow_schedule()
            gradients = clipped(gradients, self.clip_value, self.clip_norm, self.global_clip_norm)
            for v, gradient in zip(variables, gradients):
                state = [x.clone() for x in slots[v]]
                value, *state = self.update(self._decayed(v), gradient, *state)
                if constraints and v in constraints:
                    value = constraints[v](value)
                after[v] = [
                    _assignable(value, v),
                    *[as_tensor(x, "state", "update") for x in state],
                ]
        iterations = self._iterations_variable + 1
        try:
            self._commit(after, slots, iterations)
        except KeyboardInterrupt:
            self._commit(after, slots, iterations)  # twice does no harm, and half a step would
            raise

    def _decayed(self, variable: Variable) -> Tensor:
        """The value that a step starts from."""
        return variable.clone()

    def _commit(
        self,
        after: Mapping[Variable, Sequence[Tensor]],
        slots: Mapping[Variable, SlotVariables],
        iterations: Tensor,
    ) -> None:
        for variable, (value, *state) in after.items():
            variable.assign(value)
            self._state.put(variable, slots[variable], state)
        self._iterations_variable.assign(iterations)


def _assignable(value: Any, variable: Variable) -> Tensor:
    """`value` as a tensor that `variable.assign` is sure to take."""
    dtype = None if isinstance(value, Tensor) else variable.dtype
    new = as_tensor(value, "value", "assign", dtype)
    if (new.shape, new.dtype) != (variable.shape, variable.dtype):
        must = f"have the shape {variable.shape} and dtype {variable.dtype} of {variable.name!r}"
        raise bad_argument("assign", "value", must, describe(new))
    return new


def blend(average: Tensor, latest: Tensor, decay: float) -> Tensor:
    """One step of an exponential moving average."""
    return average * decay + latest * (1 - decay)


def _as_pairs(given: Any, name: str, op: str) -> list[tuple[Any, Any]]:
    """(key, value) pairs from a mapping, from pairs, or from {"name", "tensor"} records."""
    try:
        rows = given.items() if isinstance(given, Mapping) else given
        rows = [(r["name"], r["tensor"]) if isinstance(r, Mapping) else r for r in rows]
        return [(key, value) for key, value in rows]
    except (TypeError, ValueError, KeyError):
        raise bad_argument(
            op, name, "be a mapping or a list of pairs", describe(given), TypeError
        ) from None
