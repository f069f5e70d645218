"""The older layout, of .h5 files: for each of a model's layers, a list of named weights.

A nested model has one list, in which what was trainable comes first. So names are more to be
trusted than places, wherever they agree with the model's.
"""

from __future__ import annotations

import collections
import re

from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.io.files.documents import listed
from minitf.io.keras.hdf5 import Group
from minitf.io.keras.order import layers_of, leaves_of, lined_up, own_variables, variables_of
from minitf.io.layered.matching import is_stray
from minitf.layers.base.layer import Layer
from minitf.layers.models.network import Network
from minitf.train.pairing import unnumbered

Saved = list[tuple[str, Tensor]]
Placed = dict[Variable, tuple[str, Tensor]]


def weight_list(group: Group | None) -> Saved:
    if group is None:
        return []
    tensors, names = group.flat(), dict.fromkeys(group.texts.get("weight_names", []))
    if absent := [name for name in names if name not in tensors]:
        raise ValueError(f"the weights {listed(absent)} are listed, but missing")
    return [(name.removesuffix(":0"), tensors[name]) for name in names]


def placed_from_lists(model: Network, root: Group, is_keras3: bool) -> Placed:
    """The name and the saved value for each of the model's variables."""
    lists: dict[str, Saved] = {}
    for name in dict.fromkeys(root.texts.get("layer_names", [])):
        if saved := [pair for pair in weight_list(_at(root, name)) if not is_stray(*pair, model)]:
            lists[name] = saved
    layers = lined_up([layer for layer in layers_of(model) if layer.weights], list(lists))
    if len(layers) != len(lists):
        raise ValueError(
            f"the file has weights for {len(lists)} layers ({listed(lists, 4)}), and the model "
            f"for {len(layers)} ({listed((layer.name for layer in layers), 4)})"
        )
    own = weight_list(root.groups.get("top_level_model_weights"))
    placed = _paired(model, own_variables(model), own)
    for layer, saved in zip(layers, lists.values()):
        for part, its in _shares(layer, saved).items():
            variables = sorted(variables_of(part, is_keras3), key=lambda v: not v.trainable)
            placed |= _paired(part, variables, its)
    return placed


def require_sure_order(model: Network, placed: Placed) -> None:
    """No list says what was frozen. So where the layers of a nested model could take one another's
    weights, their names must bear the order out: the same names, or numbered in the same order.
    """
    for nested in layers_of(model):
        rivals = collections.defaultdict(list)
        for leaf in dict.fromkeys(leaves_of(nested)):
            for v in leaf.weights:
                rivals[_by_kind(v.name)[0], v.shape].append((leaf.name, placed[v][0]))
        for pairs in rivals.values():
            if len(dict(pairs)) > 1 and not _are_named_alike(pairs):
                raise ValueError(
                    f"in {nested.name!r}, the layers {listed(dict(pairs), 4)} could each take any "
                    f"of {listed((saved for _, saved in pairs), 4)}, whose order depends on what "
                    "was frozen. Give the layers the names that the file has"
                )


def _are_named_alike(pairs: list[tuple[str, str]]) -> bool:
    """Each pair has the name of a layer, and that of a saved weight which it would take."""
    numbers = collections.defaultdict(set)
    for ours, saved in pairs:
        *scopes, _ = saved.split("/")
        stem = unnumbered(ours)
        if not (alike := [x for x in ("/".join(scopes), *scopes) if unnumbered(x) == stem]):
            return False
        numbers[stem].add((_numbers(ours), _numbers(alike[0])))
    orders = [[theirs for _, theirs in sorted(each)] for each in numbers.values()]
    return all(order == sorted(set(order)) for order in orders)


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"_(\d{1,9})", name)))


def _at(root: Group, name: str) -> Group:
    for step in name.split("/"):  # a layer's name may hold a slash, as DenseNet's do
        if step not in root.groups:
            raise ValueError(f"the layer {name!r} is listed, but missing")
        root = root.groups[step]
    return root


def _shares(layer: Layer, saved: Saved) -> dict[Layer, Saved]:
    """The weights of each layer within a nested model, if their names tell. Or else all as one."""
    leaves = list(dict.fromkeys(leaves_of(layer)))
    named = {leaf.name: leaf for leaf in leaves}
    shares: dict[Layer, Saved] = {leaf: [] for leaf in leaves}
    for name, tensor in saved:
        *scopes, _ = name.split("/")
        if owners := [scope for scope in ("/".join(scopes), *scopes) if scope in named]:
            shares[named[owners[0]]].append((name, tensor))
    is_all = sum(map(len, shares.values())) == len(saved)
    is_told = is_all and all(len(its) == len(leaf.weights) for leaf, its in shares.items())
    return shares if is_told else {layer: saved}


def _paired(layer: Layer, variables: list[Variable], saved: Saved) -> Placed:
    """Each kernel with a kernel and each bias with a bias, in order. Or else simply in order."""
    if len(variables) != len(saved):
        raise ValueError(
            f"layer {layer.name!r} has {len(variables)} weights, and the file has {len(saved)} "
            f"for it ({listed(name for name, _ in saved)})"
        )
    # The layers that a user's layer makes were numbered as they were made, there as here.
    for key in [_by_kind] if isinstance(layer, Network) else [_by_serial_number, _by_kind]:
        ours = sorted(variables, key=lambda variable: key(variable.name))
        theirs = sorted(saved, key=lambda pair: key(pair[0]))
        if all(key(v.name)[0] == key(name)[0] for v, (name, _) in zip(ours, theirs)):
            return dict(zip(ours, theirs))
    return dict(zip(variables, saved))


def _by_kind(name: str) -> tuple[str, list[int]]:
    """Keras 3 calls a depthwise layer's kernel just that."""
    return unnumbered(name).rpartition("/")[2].replace("depthwise_kernel", "kernel"), []


def _by_serial_number(name: str) -> tuple[str, list[int]]:
    """`block_2/dense_7/kernel` gives "dense/kernel", and [7, 2]."""
    scopes = [scope for scope in name.split("/")[-2::-1] if not unnumbered(scope).endswith("_cell")]
    numbers = [int(found[1]) if (found := re.search(r"_(\d{1,9})$", x)) else 0 for x in scopes]
    return "/".join([*map(unnumbered, scopes[:1]), _by_kind(name)[0]]), numbers
