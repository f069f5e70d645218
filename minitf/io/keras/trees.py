"""The newer layout, of .keras and .weights.h5 files: a tree that follows the model's attributes.

The second dense layer of a model keeps its kernel at `layers/dense_1/vars/0`, whatever its name.
A shared layer is saved only where it is first met.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Mapping, Sequence
from typing import Any

from minitf.io.files.documents import listed
from minitf.io.keras.hdf5 import Group
from minitf.io.keras.lists import Placed
from minitf.io.keras.order import layers_of, lined_up, own_variables
from minitf.layers.base.layer import Layer
from minitf.layers.base.weights import CONTAINERS
from minitf.layers.models.network import Network
from minitf.layers.settings.configs import squashed

# What versions of Keras have called a model's list of layers.
LAYER_LISTS = ("layers", "_layer_checkpoint_dependencies", "_self_tracked_trackables", "_layers")
_NOT_A_WEIGHT = re.compile(r"optimizer|metric|tracker|/idf_weights$")


def kind_of(class_name: str) -> str:
    """The name by which a list knows a layer of this class, but for underscores."""
    kind = squashed(class_name.rpartition(">")[2])
    return "functional" if kind == "model" else kind


def names_by_kind(group: Group) -> dict[str, list[str]]:
    """The members of a list, each kind in order. Their numbers may have gaps."""
    kinds = collections.defaultdict(list)
    for name in sorted(group.groups, key=lambda name: (len(name), name)):
        kinds[kind_of(re.sub(r"_\d+$", "", name))].append(name)
    return kinds


def placed_from_tree(model: Network, root: Group, class_names: Mapping[Layer, str]) -> Placed:
    """The path and the saved value for each variable. `class_names` are those that Keras used."""
    walk = _Walk(class_names)
    walk.layer(model, root, "")
    taken = {path for path, _ in walk.placed.values()}
    if spare := [x for x in root.flat() if x not in taken and not _NOT_A_WEIGHT.search(x)]:
        raise ValueError(f"no layer has a place for the weights {listed(spare)}")
    if unset := [variable.name for variable in model.weights if variable not in walk.placed]:
        raise ValueError(f"there is no weight for {listed(unset)}")
    return walk.placed


class _Walk:
    def __init__(self, class_names: Mapping[Layer, str]) -> None:
        self.class_names = class_names
        self.placed: Placed = {}

    def layer(self, layer: Layer, group: Group, path: str) -> None:
        saved = group.groups.get("vars", Group()).tensors
        variables, count = own_variables(layer), sum(map(str.isdecimal, saved))
        if count != len(variables):
            raise ValueError(
                f"layer {layer.name!r} has {len(variables)} weights of its own, and the file has "
                f"{count} in {path + 'vars'!r}"
            )
        for number, variable in enumerate(variables):
            if str(number) in saved:
                self.placed[variable] = f"{path}vars/{number}", saved[str(number)]
        for name in sorted(group.groups, key=lambda name: name in LAYER_LISTS):
            held = vars(layer).get(name, vars(layer).get(name.removeprefix("_")))
            if name in LAYER_LISTS and isinstance(layer, Network):
                held = layers_of(layer)
            self._part(held, group.groups[name], f"{path}{name}/")

    def _part(self, part: Any, group: Group, path: str) -> None:
        if isinstance(part, Layer) and self._is_waiting(part):
            self.layer(part, group, path)
        elif isinstance(part, CONTAINERS):
            self._list(list(part.values() if isinstance(part, Mapping) else part), group, path)

    def _list(self, items: Sequence[Any], group: Group, path: str) -> None:
        """Each item that still lacks weights takes the next member of its kind that has some."""
        members = {
            kind: collections.deque(name for name in names if _has_weights(group.groups[name]))
            for kind, names in names_by_kind(group).items()
        }
        for item in self._by_saved_names(items, members, group):
            if (left := members.get(self._kind(item))) and self._is_waiting(item):
                name = left.popleft()
                self._part(item, group.groups[name], f"{path}{name}/")

    def _by_saved_names(
        self, items: Sequence[Any], members: Mapping[str, Sequence[str]], group: Group
    ) -> list[Any]:
        """`items`, with each kind in the file's order if it notes their names, as Keras 3 does."""
        kinds = collections.defaultdict(list)
        for item in items:
            if isinstance(item, Layer) and item.weights:
                kinds[self._kind(item)].append(item)
        swapped: dict[int, Layer] = {}
        for kind, layers in kinds.items():
            notes = [group.groups[x].groups.get("vars", Group()) for x in members.get(kind, ())]
            swapped |= zip(map(id, layers), lined_up(layers, [x.text("name") for x in notes]))
        return [swapped.get(id(item), item) for item in items]

    def _kind(self, item: Any) -> str:
        if not isinstance(item, Layer):
            return "container"
        return kind_of(self.class_names.get(item, type(item).__name__))

    def _is_waiting(self, item: Any) -> bool:
        if isinstance(item, CONTAINERS):
            return any(map(self._is_waiting, item.values() if isinstance(item, Mapping) else item))
        return isinstance(item, Layer) and any(v not in self.placed for v in item.weights)


def _has_weights(group: Group) -> bool:
    return any(not _NOT_A_WEIGHT.search(path) for path in group.flat())
