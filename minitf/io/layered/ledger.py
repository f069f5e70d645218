"""What our files say of each layer, beyond its settings: which weights are its own, and its state.

TensorFlow.js finds a weight by its name alone, so a file's names must all differ. A model's need
not, and the automatic ones change from run to run. So we number the layers in the topology, and the
ledger gives each number its layer's real name and weights. TensorFlow.js passes over both.
"""

from __future__ import annotations

import collections
import contextlib
import math
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

from minitf.backends.interface import Shape
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.io.files.documents import expect, field, listed
from minitf.io.layered.matching import fitted
from minitf.io.layered.progress import progress_of, restore_progress
from minitf.layers.base.layer import Layer
from minitf.layers.base.weights import Weighted
from minitf.layers.catalog.attention import Attending
from minitf.layers.models.network import InputLayer, Network
from minitf.layers.operations.layer import Operation
from minitf.ops.shape.creation import zeros
from minitf.train.pairing import unnumbered

LEDGER_KEY = "minitfLayers"
NUMBER_KEY = "minitf_number"  # in a layer's record. A shared layer has several, with one number.

_renaming = threading.RLock()  # two threads may save one model


@contextlib.contextmanager
def distinct_names(model: Network) -> Iterator[dict[Layer, str]]:
    """Within the block, no two layers have one name, even in nested models. Gives the real ones."""
    networks = [part for part in model._family() if isinstance(part, Network)]
    with _renaming:
        names = {layer: layer.name for network in networks for layer in network._layers}
        taken, seen = set(names.values()), set()
        try:
            for layer, name in names.items():  # the outermost come first, and keep their names
                if name in seen and not isinstance(layer, InputLayer):
                    layer.name = _unused(name, taken)
                    taken.add(layer.name)
                seen.add(name)
            yield names
        finally:
            for layer, name in names.items():
                layer.name = name


class Placeholders:
    """First values for the variables, until the ledger says which weight is whose."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.tensors = tensors
        self.models: list[str] = []  # the names of those being assembled, outermost first
        self._alike = {(tensor.shape, tensor.dtype): tensor for tensor in tensors.values()}
        self.allowance = sum(tensor.size for tensor in tensors.values())

    def take(self, name: str, shape: Shape, dtype: str) -> Tensor:
        self.allowance -= math.prod(shape)
        if self.allowance < 0:  # or a small file could ask for any amount of memory
            raise ValueError(f"there is no weight for {name!r}, of shape {shape}")
        value = self.tensors.get(name)
        if value is not None and (value.shape, value.dtype) == (shape, dtype):
            return value
        alike = self._alike.get((shape, dtype))  # any will do, and takes no more memory
        return zeros(shape, dtype) if alike is None else alike


def write_ledger(
    layers: Sequence[Layer],
    copies: Mapping[int, Layer],
    names: Mapping[Layer, str],
    with_progress: bool,
) -> tuple[list[dict[str, Any]], dict[Variable, str]]:
    """The ledger, and each variable's name in the file. `copies` come from the topology."""
    ledger, keys, taken = [], {}, set[str]()
    layer_names = {copy.name for copy in copies.values()}
    originals = {number: layers[number] for number in copies}
    for (number, layer), (parts, variables), (_, loaded) in zip(
        originals.items(), _holdings(originals), _holdings(copies)
    ):
        twins = _paired(layer, [variable.name for variable in variables], loaded)
        weights = []
        for variable, twin in zip(variables, twins):
            fitted(variable.name, variable, twin.shape, twin.dtype)
            keys[variable] = key = _unused(_name_in_file(variable, twin, layer_names), taken)
            taken.add(key)
            weights.append(_record(variable, key))
        states = {
            label: {"trainable": part.trainable} | (progress_of(part) if with_progress else {})
            for label, part in parts.items()
        }
        for label, part in parts.items():
            if isinstance(part, Attending):  # set by loading from Keras, even within a user's layer
                states[label]["zero_masked_rows"] = part.zero_masked_rows
        name = names.get(layer, layer.name)
        ledger.append({"number": number, "name": name, "weights": weights, "parts": states})
    for entry, layer in zip(ledger, originals.values()):
        if isinstance(layer, Operation) and layer.variables:  # its own, or those of other layers
            for variable in layer.variables:
                keys[variable] = keys.get(variable) or _unused(variable.name, taken)
                taken.add(keys[variable])
            entry["reads"] = [_record(variable, keys[variable]) for variable in layer.variables]
    return ledger, keys


def _record(variable: Variable, key: str) -> dict[str, Any]:
    return {"key": key, "name": variable.name, "trainable": variable.trainable}


def apply_ledger(
    ledger: Any, made: Mapping[int, Layer], tensors: Mapping[str, Tensor]
) -> dict[str, Variable]:
    """Make the layers what they were. Returns the variable for each of the file's weights."""
    owner = f"an entry of {LEDGER_KEY!r}"
    entries = {field(x, "number", int, owner): x for x in expect(ledger, list, repr(LEDGER_KEY))}
    if unknown := made.keys() ^ entries.keys():
        raise ValueError(f"{LEDGER_KEY!r} and the topology disagree on layers {listed(unknown)}")
    owners: dict[str, Variable] = {}
    for (number, layer), (parts, variables) in zip(made.items(), _holdings(made)):
        records = field(entries[number], "weights", list, owner)
        keys = [field(record, "key", str, owner) for record in records]
        for key, record, variable in zip(keys, records, _paired(layer, keys, variables)):
            if key not in tensors or owners.setdefault(key, variable) is not variable:
                raise ValueError(f"there is no weight for {key!r}")
            variable.assign(fitted(key, tensors[key], variable.shape, variable.dtype))
            variable.name = field(record, "name", str, owner)
            variable.trainable = field(record, "trainable", bool, owner)
        layer.name = field(entries[number], "name", str, owner)
        for label, state in field(entries[number], "parts", dict, owner).items():
            if label in parts:  # the code of a user's layer may have changed since
                parts[label]._trainable = field(state, "trainable", bool, owner)
                restore_progress(parts[label], state)
                if isinstance(part := parts[label], Attending) and "zero_masked_rows" in state:
                    part.zero_masked_rows = field(state, "zero_masked_rows", bool, owner)
    for number, layer in made.items():
        if isinstance(layer, Operation):
            records = expect(entries[number].get("reads", []), list, owner)
            if len(records) != len(layer.variables):
                raise ValueError(f"there are no weights for the op {layer.name!r}")
            layer.variables = [
                _read_by_op(*pair, tensors, owners) for pair in zip(records, layer.variables)
            ]
    if spare := [key for key in tensors if key not in owners]:
        raise ValueError(f"no layer has a place for the weights {listed(spare)}")
    return owners


def _read_by_op(
    record: Any, blank: Tensor, tensors: Mapping[str, Tensor], owners: dict[str, Variable]
) -> Variable:
    """The variable of the layer that owns this weight, or else a new one."""
    owner = "a weight of an op"
    if (key := field(record, "key", str, owner)) not in tensors:
        raise ValueError(f"there is no weight for {key!r}")
    value = fitted(key, tensors[key], blank.shape, blank.dtype)
    if key not in owners:
        trainable, name = field(record, "trainable", bool, owner), field(record, "name", str, owner)
        owners[key] = Variable(value, trainable, name)
    return owners[key]


def _holdings(layers: Mapping[int, Layer]) -> Iterator[tuple[dict[str, Weighted], list[Variable]]]:
    """For each layer, the parts and variables within it that no earlier layer has."""
    seen: set[object] = set()
    for layer in layers.values():
        parts: dict[str, Weighted] = {}
        counts: collections.Counter[str] = collections.Counter()
        for part in layer._family():
            if part not in seen and not isinstance(part, InputLayer):
                counts[kind := "self" if part is layer else type(part).__name__] += 1
                parts[f"{kind} {counts[kind]}"] = part
        # An op makes no variable. It reads some, which `_read_by_op` finds once all are made.
        read = {v for part in layer._family() if isinstance(part, Operation) for v in part.weights}
        variables = [v for v in layer.weights if v not in seen and v not in read]
        seen.update(parts.values(), variables)
        yield parts, variables


def _paired(layer: Layer, names: Sequence[str], variables: Sequence[Variable]) -> list[Variable]:
    """`variables`, in the order of `names`. Namesakes keep their own order."""
    # The layers that a user's layer makes for itself have other serial numbers in each run.
    views: list[Callable[[str], str]] = [str, unnumbered, lambda x: unnumbered(x).split("/")[-1]]
    for view in views:
        if sorted(map(view, names)) == sorted(view(variable.name) for variable in variables):
            alike = collections.defaultdict(list)
            for variable in reversed(variables):
                alike[view(variable.name)].append(variable)
            return [alike[view(name)].pop() for name in names]
    raise ValueError(
        f"layer {layer.name!r} was saved with the weights [{listed(names)}], but makes "
        f"[{listed(variable.name for variable in variables)}]"
    )


def _name_in_file(variable: Variable, twin: Variable, layer_names: Container[str]) -> str:
    """The name that TensorFlow.js will look for, which starts with that of the twin's layer."""
    scope = twin.name.partition("/")[0]
    is_current = scope not in layer_names or variable.name.startswith(f"{scope}/")
    is_alike = unnumbered(variable.name) == unnumbered(twin.name)
    return variable.name if is_current and is_alike else twin.name


def _unused(name: str, taken: Container[str]) -> str:
    candidate, count = name, 1
    while candidate in taken:
        candidate = f"{name}_{(count := count + 1)}"
    return candidate
