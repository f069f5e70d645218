"""Which of a file's weights belongs to which variable. Each writer names them a little differently.

Where we say `lstm/kernel`, Keras 2 may say `lstm/lstm_cell/kernel`, Keras 3
`sequential/lstm/lstm_cell/kernel`, and a converted .keras file `lstm/0`.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence

from minitf.backends.interface import Shape
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.core.variable import DEFAULT_NAME, Variable
from minitf.io.files.documents import listed
from minitf.layers.base.layer import Layer
from minitf.layers.preprocessing.indexing import Indexing
from minitf.train.pairing import unnumbered

_NUMBERED = "#"  # stands for the last part of every name, in a file that numbers its weights
# Keras 2 gives these no scope, if their `Normalization` was adapted before it joined a model.
_ADAPTED = ("mean", "variance", "count")


class SavedWeights:
    """A file's weights, each of which must be taken exactly once."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self.tensors = tensors
        self.taken: dict[str, str] = {}  # from the file's name to ours
        self.models: list[str] = []  # the names of those being assembled, outermost first
        self._numbered = all(key.rpartition("/")[2].isdecimal() for key in tensors)
        self._under: dict[str, list[str]] = collections.defaultdict(list)
        for key in tensors:
            for scope in set(self._split(key)[0]):
                self._under[scope].append(key)

    def _split(self, name: str) -> tuple[list[str], str]:
        *scopes, last = name.removesuffix(":0").split("/")
        # Keras 3 calls a depthwise layer's kernel just that.
        return scopes, _NUMBERED if self._numbered else last.replace("depthwise_kernel", "kernel")

    def take(self, name: str, shape: Shape, dtype: str) -> Tensor:
        """The value for a variable that is about to be made."""
        keys = self._candidates(name)
        if not keys:
            raise ValueError(f"there is no weight for {name!r}")
        fitting = (key for key in keys if self._numbered or self.tensors[key].shape == shape)
        key = next(fitting, keys[0])
        self.taken[key] = name
        return fitted(key, self.tensors[key], shape, dtype)

    def _candidates(self, name: str) -> list[str]:
        """The weights not yet taken that could be `name`, the likeliest first."""
        if DEFAULT_NAME.fullmatch(name):  # a serial number, which means nothing in another run
            return [k for k in self.tensors if DEFAULT_NAME.fullmatch(k) and k not in self.taken]
        scopes, last = self._split(name)
        ranks: dict[str, tuple[object, ...]] = {name: (0,)} if name in self.tensors else {}
        for key in {key for scope in scopes for key in self._under.get(scope, ())} - {name}:
            theirs, their_last = self._split(key)
            if their_last != last or len(_directions(scopes) | _directions(theirs)) > 1:
                continue
            # The outermost scope is a saved name. Those within it may be serial numbers of this
            # run, which some other layer of the file has by chance.
            is_under, is_shorter = scopes[0] in theirs, _within(theirs, scopes)
            likeness = [_within(scopes, theirs), is_under and is_shorter, is_under, is_shorter]
            if any(likeness):
                strange = sum(scope not in scopes and scope not in self.models for scope in theirs)
                familiar = sum(scope in self.models for scope in theirs)
                # Last, by length and then spelling, so that cell 9 comes before cell 10.
                ranks[key] = (1 + likeness.index(True), strange, -familiar, len(key), key)
        if not ranks and last in _ADAPTED and last in self.tensors:
            ranks[last] = (0,)
        return sorted((key for key in ranks if key not in self.taken), key=ranks.__getitem__)

    def has_layer(self, layer: str) -> bool:
        return layer in self._under

    def has_namesakes(self, layer: str) -> bool:
        """Whether several models each have weights for a layer of this name."""
        paths = (self._split(key)[0] for key in self._under.get(layer, ()))
        return len({tuple(path[: path.index(layer)]) for path in paths}) > 1

    def owners(self, variables: Sequence[Variable]) -> dict[str, Variable]:
        """The variable that took each of the file's weights."""
        named = collections.defaultdict(list)
        for variable in reversed(variables):
            named[variable.name].append(variable)
        return {key: named[name].pop() for key, name in self.taken.items() if named[name]}

    def settle(self, variables: Sequence[Variable]) -> None:
        """Finish the variables of a user's layer.

        Some were made without `add_weight`, and so are still unset. And the layers that it makes
        for itself are named by serial number, so among those, only the order can be trusted.
        """
        given = set(self.taken.values())
        for variable in variables:
            if variable.name not in given:
                variable.assign(self.take(variable.name, variable.shape, variable.dtype))
        names = {variable.name for variable in variables}
        keys = [key for key in self.tensors if self.taken.get(key) in names]
        if set(keys) == names or {*map(unnumbered, keys)} != {*map(unnumbered, names)}:
            return
        for variable in variables:
            kind = unnumbered(variable.name), variable.shape
            if alike := [k for k in keys if (unnumbered(k), self.tensors[k].shape) == kind]:
                keys.remove(alike[0])
                variable.assign(self.tensors[alike[0]].cast(variable.dtype))
                self.taken[alike[0]] = variable.name

    def require_all_taken(self, model: Layer) -> None:
        if spare := [
            k for k, x in self.tensors.items() if k not in self.taken and not is_stray(k, x, model)
        ]:
            raise ValueError(f"no layer has a place for the weights {listed(spare)}")


def is_stray(name: str, value: Tensor, model: Layer) -> bool:
    """Keras 2 lists among the weights a random layer's state, and an idf that a config also has."""
    last = unnumbered(name.removesuffix(":0")).rpartition("/")[2]
    if last != "Variable":
        return last == "StateVar"
    weighted = [x for x in model._family() if isinstance(x, Indexing) and x._idf is not None]
    return any(value.shape == (x._width,) for x in weighted)


def fitted(key: str, value: Tensor, shape: Shape, dtype: str) -> Tensor:
    """The file's weight `key`, for a variable of this shape and dtype."""
    if value.shape != shape:
        raise ValueError(f"weight {key!r} has shape {value.shape}, but its layer needs {shape}")
    are_floats = value.dtype in FLOATS and dtype in FLOATS
    if value.dtype != dtype and not are_floats and (value.dtype, dtype) != ("int32", "int64"):
        raise ValueError(f"weight {key!r} is {value.dtype}, but its layer needs {dtype}")
    return value.cast(dtype)


def _within(some: list[str], others: list[str]) -> bool:
    """Whether `others` has all of `some`, in the same order."""
    remaining = iter(others)
    return all(scope in remaining for scope in some)


def _directions(scopes: list[str]) -> set[str]:
    """Which half of a bidirectional layer, if either."""
    return {scope.split("_")[0] for scope in scopes[1:]} & {"forward", "backward"}
