"""An optimizer's state. It belongs to the variable, not to the variable's place in a list."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any, NamedTuple

from minitf.core.arguments import as_int
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.journal import remembered
from minitf.core.recorders import announce_settings
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.constructors import scalar
from minitf.runtime.memory import keep
from minitf.train.pairing import pair
from minitf.train.variables import OptimizerVariable, setting_up

State = tuple[Tensor, ...]  # one tensor for each slot
SlotVariables = tuple[OptimizerVariable, ...]

# A last slot of this name is an int32 count of the variable's own steps. TensorFlow.js has no such
# thing, so a snapshot leaves it out when every variable has taken part in every iteration.
STEPS = "steps"
PRODUCT = "product"  # Nadam's, which is also one number for the whole variable


class NamedTensor(NamedTuple):
    name: str
    tensor: Tensor


class _Saved(NamedTuple):
    """Restored state that has not yet met its variable."""

    variable_name: str
    state: State


class Slots:
    """The slots called `names` for each variable, in order of first use.

    Programs read and assign the slots in `_of`. So that dict only ever grows: to drop or exchange
    a slot, make a new dict, which tells the programs that they are out of date.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._of: dict[Variable, SlotVariables] = {}
        self._waiting: list[_Saved] = []
        self._claims: dict[Variable, _Saved] = {}

    def __getstate__(self) -> dict[str, Any]:
        values = {v: [slot.clone() for slot in slots] for v, slots in self._of.items()}
        return vars(self) | {"_of": values}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self._of = {v: self._new_slots(v, state) for v, state in fields["_of"].items()}

    def variables(self) -> list[Variable]:
        return list(self._of)

    def find(
        self, variables: Sequence[Variable], initial: Callable[[Variable], State]
    ) -> Mapping[Variable, SlotVariables]:
        """The slots of each variable: its own, restored ones, or `initial`. Nothing changes."""
        announce_settings(self, "_of")
        if not self._names:
            return dict.fromkeys(variables, ())
        new = [variable for variable in variables if variable not in self._of]
        if not new:
            self._claims = {}
            return self._of
        with setting_up():
            self._claims = self._match(new, self._waiting, self._of)
            found = {v: self._fitted(saved, v) for v, saved in self._claims.items()}
            found |= {v: self._new_slots(v, initial(v)) for v in new if v not in found}
        return self._of | found

    def put(self, variable: Variable, slots: SlotVariables, state: Sequence[Tensor]) -> None:
        """Store `state` in the `slots` that `find` gave."""
        if not self._names:
            return
        if claimed := self._claims.pop(variable, None):
            self._waiting = [saved for saved in self._waiting if saved is not claimed]
        self._of[variable] = slots
        if [(x.shape, x.dtype) for x in state] == [(x.shape, x.dtype) for x in slots]:
            for slot, value in zip(slots, state):
                slot.assign(value)
        else:  # as when a subclass starts from a scalar, and lets it broadcast
            self._exchange(self._of | {variable: self._new_slots(variable, state)})

    def snapshot(self, iterations: int) -> list[NamedTensor]:
        """Slot by slot, as TensorFlow.js orders them. Tensors never change, so views will do."""
        everything = [_Saved(v.name, state) for v, state in self._of.items()] + self._waiting
        names = self._names
        if STEPS in names and all(state[-1].item() == iterations for _, state in everything):
            names = names[:-1]
        return [
            NamedTensor(f"{variable_name}/{slot}", state[index].clone())
            for index, slot in enumerate(names)
            for variable_name, state in everything
        ]

    def restore(self, weights: Sequence[NamedTensor], iterations: int) -> None:
        """Replace all the state with a snapshot, or raise and change nothing."""
        found = [weight.name.rpartition("/")[2] for weight in weights]
        names = [name for name in self._names if name != STEPS or STEPS in found]
        count = len(weights) // len(names) if names else 0
        if found != [slot for slot in names for _ in range(count)]:
            must = f"hold the state {names} of this kind of optimizer"
            raise bad_argument("set_weights", "weight_values", must, [w.name for w in weights])
        saved = []
        for i in range(count):
            state = [weight.tensor for weight in weights[i::count]]
            if STEPS in self._names:
                steps = state.pop() if STEPS in names else iterations
                state.append(scalar(as_int(steps, STEPS, "set_weights", minimum=0), "int32"))
            saved.append(_Saved(weights[i].name.rpartition("/")[0], tuple(map(_own, state))))
        claims = self._match([v for v in self._of if not v.is_disposed], saved, ())
        self._exchange({v: self._fitted(claim, v) for v, claim in claims.items()})
        self._waiting = [s for s in saved if all(s is not claim for claim in claims.values())]

    def labelled(self, labels: Mapping[Variable, str]) -> Slots:
        """The state of these variables alone, in their order, for a snapshot under other names."""
        new = [v for v in labels if v.trainable and v not in self._of]
        claims = self._match(new, self._waiting, self._of)
        states = {**{v: saved.state for v, saved in claims.items()}, **self._of}
        other = Slots(self._names)
        other._waiting = [_Saved(label, states[v]) for v, label in labels.items() if v in states]
        return other

    def bind(self, variables: Mapping[str, Variable]) -> None:
        """Hand restored state to the variables that its names are known to stand for."""
        known = {
            variables[s.variable_name]: s for s in self._waiting if s.variable_name in variables
        }
        self._exchange(self._of | {v: self._fitted(saved, v) for v, saved in known.items()})
        self._waiting = [s for s in self._waiting if s.variable_name not in variables]

    def _exchange(self, slots: dict[Variable, SlotVariables]) -> None:
        remembered(("change", "an optimizer's slots"), lambda: setattr(self, "_of", slots))

    def _new_slots(self, variable: Variable, state: Sequence[Tensor]) -> SlotVariables:
        names = itertools.chain(self._names, itertools.repeat("slot"))
        return tuple(OptimizerVariable(x, f"{variable.name}/{n}") for x, n in zip(state, names))

    @staticmethod
    def _match(
        variables: Sequence[Variable], saved: Sequence[_Saved], served: Container[Variable]
    ) -> dict[Variable, _Saved]:
        places = pair(variables, [s.variable_name for s in saved], served) if saved else {}
        return {v: saved[places[v]] for v in variables if v in places}

    def _fitted(self, saved: _Saved, variable: Variable) -> SlotVariables:
        fitted = []
        for slot, tensor in zip(self._names, saved.state):
            is_number = slot in (STEPS, PRODUCT) and not tensor.shape
            if not is_number and tensor.shape != variable.shape:
                raise ValueError(
                    f"set_weights: the state saved for {saved.variable_name!r} has shape "
                    f"{tensor.shape}, but its variable {variable.name!r} has shape {variable.shape}"
                )
            fitted.append(tensor if slot == STEPS else tensor.cast(variable.dtype))
        return self._new_slots(variable, fitted)


def _own(tensor: Tensor) -> Tensor:
    """An alias that no `tidy`, tape or caller's `dispose` can reach."""
    return keep(stop_gradient(tensor))
