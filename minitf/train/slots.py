"""An optimizer's state. It belongs to the variable, not to the variable's place in a list."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.core.variable import DEFAULT_NAME, Variable
from minitf.runtime.memory import keep

State = tuple[Tensor, ...]  # one tensor for each slot


class NamedTensor(NamedTuple):
    name: str
    tensor: Tensor


class _Saved(NamedTuple):
    """Restored state that has not yet met its variable."""

    variable_name: str
    state: State


class Slots:
    """The tensors called `names` for each variable, in order of first use."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._of: dict[Variable, State] = {}
        self._waiting: list[_Saved] = []
        self._claims: dict[Variable, _Saved] = {}

    def variables(self) -> list[Variable]:
        return list(self._of)

    def find(
        self, variables: Sequence[Variable], initial: Callable[[Variable], State]
    ) -> dict[Variable, State]:
        """The state of each variable: its own, a restored one, or `initial`. Nothing changes."""
        new = [variable for variable in variables if variable not in self._of]
        self._claims = _match(new, self._waiting) if self._waiting else {}
        found = {variable: _fitted(saved, variable) for variable, saved in self._claims.items()}
        found |= {variable: initial(variable) for variable in new if variable not in found}
        return {v: found[v] if v in found else self._of[v] for v in variables}

    def put(self, variable: Variable, state: Sequence[Tensor]) -> None:
        if claimed := self._claims.pop(variable, None):
            self._waiting = [saved for saved in self._waiting if saved is not claimed]
        if self._names:
            self._of[variable] = tuple(map(_own, state))

    def snapshot(self) -> list[NamedTensor]:
        """Slot by slot, as TensorFlow.js orders them. Tensors never change, so views will do."""
        everything = [_Saved(v.name, state) for v, state in self._of.items()] + self._waiting
        return [
            NamedTensor(f"{variable_name}/{slot}", state[index].clone())
            for index, slot in enumerate(self._names)
            for variable_name, state in everything
        ]

    def restore(self, weights: Sequence[NamedTensor]) -> None:
        """Replace all the state with a snapshot, or raise and change nothing."""
        count = len(weights) // len(self._names) if self._names else 0
        expected = [slot for slot in self._names for _ in range(count)]
        if [weight.name.rpartition("/")[2] for weight in weights] != expected:
            must = f"hold the state {list(self._names)} of this kind of optimizer"
            raise bad_argument("set_weights", "weight_values", must, [w.name for w in weights])
        saved = [
            _Saved(
                weights[i].name.rpartition("/")[0], tuple(_own(w.tensor) for w in weights[i::count])
            )
            for i in range(count)
        ]
        claims = _match([variable for variable in self._of if not variable.is_disposed], saved)
        self._of = {v: tuple(map(_own, _fitted(claim, v))) for v, claim in claims.items()}
        self._waiting = [s for s in saved if all(s is not claim for claim in claims.values())]


def _own(tensor: Tensor) -> Tensor:
    """An alias that no `tidy`, tape or caller's `dispose` can reach."""
    return keep(stop_gradient(tensor))


def _match(variables: Sequence[Variable], saved: Sequence[_Saved]) -> dict[Variable, _Saved]:
    """Pair by name where a name is unique on both sides, and what is left over in order."""
    names, saved_names = [v.name for v in variables], [s.variable_name for s in saved]
    unique = {name for name in names if names.count(name) == saved_names.count(name) == 1}
    # Default names are serial numbers, and shift if a run makes one more variable beforehand.
    # Where each side has some that the other lacks, those that they share are a coincidence.
    ours, theirs = (set(filter(DEFAULT_NAME.fullmatch, side)) for side in (names, saved_names))
    if ours - theirs and theirs - ours:
        unique -= ours
    rest = iter([s for s in saved if s.variable_name not in unique])
    pairs = {
        v: saved[saved_names.index(v.name)] if v.name in unique else next(rest, None)
        for v in variables
    }
    return {variable: claim for variable, claim in pairs.items() if claim is not None}


def _fitted(saved: _Saved, variable: Variable) -> State:
    for tensor in saved.state:
        if tensor.shape != variable.shape:
            raise ValueError(
                f"set_weights: the state saved for {saved.variable_name!r} has shape "
                f"{tensor.shape}, but its variable {variable.name!r} has shape {variable.shape}"
            )
    return tuple(tensor.cast(variable.dtype) for tensor in saved.state)
