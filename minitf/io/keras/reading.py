"""What a Keras file holds, whichever kind it is."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple

from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.files.documents import expect, field, parse
from minitf.io.files.sources import FileSource
from minitf.io.formats import KERAS_CONFIG, KERAS_WEIGHTS, SHARD_INDEX
from minitf.io.keras.hdf5 import Group, read_hdf5
from minitf.io.keras.lists import weight_list


class KerasFile(NamedTuple):
    topology: dict[str, Any]  # as TensorFlow.js's converter would write it
    weights: Group
    optimizer_state: list[Tensor]

    @property
    def has_lists(self) -> bool:
        """Whether the weights are in the older layout, and not in a tree."""
        return "layer_names" in self.weights.texts

    @property
    def is_keras3(self) -> bool:
        return not str(self.topology.get("keras_version")).startswith(("1.", "2."))


def read_keras(source: FileSource) -> KerasFile:
    if source.main == KERAS_CONFIG:
        stated = source.read_json("metadata.json") if source.find("metadata.json") else {}
        topology = {"keras_version": stated.get("keras_version")}
        topology["model_config"] = source.read_json(KERAS_CONFIG)
        return _of_tree(topology, _arrays(source, [KERAS_WEIGHTS]))
    if source.main.lower().endswith(SHARD_INDEX):
        return _of_tree({}, _arrays(source, _shards(source.read_json(source.main))))
    root = _arrays(source, [source.main])
    topology = {name: root.text(name) for name in ("keras_version", "backend")}
    for name in ("model_config", "training_config"):
        if text := root.text(name):
            if len(text) > limits.MAX_JSON_BYTES:
                raise ValueError(f"its {name} is over the limit, {limits.MAX_JSON_BYTES} bytes")
            topology[name] = parse(text.encode())
    weights = root.groups.get("model_weights", root)
    if "layer_names" not in weights.texts:
        return _of_tree(topology, root)
    return KerasFile(
        topology, weights, [x for _, x in weight_list(root.groups.get("optimizer_weights"))]
    )


def _of_tree(topology: dict[str, Any], root: Group) -> KerasFile:
    state = root.groups.get("optimizer", Group()).groups.get("vars", Group()).tensors
    return KerasFile(topology, root, [state[x] for x in sorted(state, key=lambda x: (len(x), x))])


def _shards(index: dict[str, Any]) -> list[str]:
    places = field(index, "weight_map", dict, "the index").values()
    names = [name for place in places for name in (place if isinstance(place, list) else [place])]
    return list(dict.fromkeys(expect(name, str, "the path of a shard") for name in names))


def _arrays(source: FileSource, names: list[str]) -> Group:
    with contextlib.ExitStack() as stack:
        paths = [*dict.fromkeys(stack.enter_context(source.on_disk(name)) for name in names)]
        return read_hdf5(paths, source.room_for(paths))
