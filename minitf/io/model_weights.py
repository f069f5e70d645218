"""A model's weights alone, each named by its path from the model, such as `blocks.0.dense.kernel`.

Names like `dense_2` depend on what else the process has made. Paths depend only on the model.
"""

from __future__ import annotations

import enum
import hashlib
import heapq
import itertools
import json
import numbers
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Any

from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument
from minitf.core.scopes import pause_recording
from minitf.core.variable import DEFAULT_NAME, Variable
from minitf.io.files.documents import listed
from minitf.io.formats import KERAS_WEIGHTS, SHARD_INDEX, located
from minitf.io.safetensors.header import Entry
from minitf.io.safetensors.reading import opened_shards
from minitf.io.safetensors.writing import write_tensors
from minitf.layers.base.layer import Layer
from minitf.layers.base.weights import CONTAINERS, Weighted
from minitf.layers.models.network import Network
from minitf.runtime.paths import PathLike, as_path

_OTHER_FORMATS = (".h5", ".hdf5", ".keras", ".json", ".npz", ".pt", ".pth", ".zip")
_HOW_TO_BUILD = "Call the model on a batch first, which makes its weights"
_MOST_SHOWN = 8
_KNOWLEDGE = ("vocabulary", "idf_weights", "mean", "variance")


def save_model_weights(model: Network, path: PathLike) -> None:
    file, parts = _as_file(path, "save_weights"), _parts_by_path(model)
    if _is_unbuilt(model):
        raise ValueError(f"save_weights: {model.name!r} is not built. {_HOW_TO_BUILD}")
    with pause_recording():
        write_tensors(file, _variables(model, parts), metadata=_digests(parts))


def load_model_weights(model: Network, path: PathLike) -> None:
    if _is_from_keras(file := as_path(path, "path", "load_weights")):
        return _load_from_keras(model, file)
    file, parts = _as_file(path, "load_weights"), _parts_by_path(model)
    if not file.is_file():
        raise FileNotFoundError(f"{file}: there is no such file")
    variables = _variables(model, parts)
    with opened_shards(file) as shards, pause_recording():
        entries = {name: shard.entries[name] for name, shard in shards.items()}
        saved = {
            key: value for shard in {*shards.values()} for key, value in shard.metadata.items()
        }
        faults = _faults(parts, variables, entries) + [
            f"{path!r} has another vocabulary or other statistics than the weights were trained "
            "with. model.save keeps those too"
            for path, digest in _digests(parts).items()
            if saved.get(path, digest) != digest
        ]
        if faults:
            rest = [f"and {len(faults) - _MOST_SHOWN} more"] if faults[_MOST_SHOWN:] else []
            lines = "\n  ".join(faults[:_MOST_SHOWN] + rest)
            raise ValueError(f"{file} does not fit {model.name!r}, which is unchanged:\n  {lines}")
        # Never mapped: the model must not depend on what becomes of the file.
        model.set_weights([shards[name].tensor(name) for name in variables])


def _digests(parts: Mapping[str, Any]) -> dict[str, str]:
    """Of what each preprocessing layer knows that is no weight, though the weights depend on it."""
    digests = {}
    for path, part in parts.items():
        if isinstance(part, Layer) and ".layers.preprocessing." in type(part).__module__:
            config = part.get_config()
            if any(known := [config.get(key) for key in _KNOWLEDGE]):
                digests[path] = hashlib.sha256(json.dumps(known).encode()).hexdigest()
    return digests


def _is_from_keras(path: Path) -> bool:
    is_unzipped = (path / KERAS_WEIGHTS).is_file()
    return is_unzipped or path.name.lower().endswith((".h5", ".hdf5", ".keras", SHARD_INDEX))


def _load_from_keras(model: Network, path: Path) -> None:
    with located(path) as found, pause_recording():
        from minitf.io.keras.loading import load_keras_weights

        if _is_unbuilt(model):
            raise ValueError(f"load_weights: {model.name!r} is not built. {_HOW_TO_BUILD}")
        load_keras_weights(model, found.source)


def _as_file(path: PathLike, op: str) -> Path:
    file = as_path(path, "path", op)
    is_index = op == "load_weights" and file.name.endswith(".safetensors.index.json")
    if file.is_dir() or (file.suffix.lower() in _OTHER_FORMATS and not is_index):
        kinds = ".safetensors file" + ", or a Keras file" * (op == "load_weights")
        must = f"name a {kinds} (for a whole model, see model.save and tf.load_model)"
        raise bad_argument(op, "path", must, repr(str(file)))
    return file


def _is_unbuilt(model: Network) -> bool:
    """A layer that is never used stays unbuilt, and so does a model that is used in parts."""
    built = [part.built for part in model._family() if isinstance(part, Layer)]
    return (len(built) > 1 and not any(built)) if model.weights else not all(built)


def _faults(
    parts: Mapping[str, Any], variables: Mapping[str, Variable], entries: Mapping[str, Entry]
) -> list[str]:
    faults, spare = [], [name for name in entries if name not in variables]
    unbuilt = [path for path, part in parts.items() if isinstance(part, Layer) and not part.built]
    prefixes = tuple(path and f"{path}." for path in unbuilt)
    if waiting := [name for name in spare if name.startswith(prefixes)]:
        faults.append(f"the layers of {listed(waiting, 3)} are not built. {_HOW_TO_BUILD}")
    for name, variable in variables.items():
        ours, entry = f"{variable.dtype} {variable.shape}", entries.get(name)
        if entry is None:
            faults.append(f"{name!r} is {ours} in the model, and not in the file")
        elif entry.shape != variable.shape or not _converts(entry.dtype, variable.dtype):
            faults.append(f"{name!r} is {ours} in the model, and {_shown(entry)} in the file")
    for name in spare:
        if not name.startswith(prefixes):
            faults.append(f"{name!r} is {_shown(entries[name])} in the file, and not in the model")
    return faults


def _converts(saved: str, wanted: str) -> bool:
    return saved == wanted or {saved, wanted} == {*FLOATS} or (saved, wanted) == ("int32", "int64")


def _shown(entry: Entry) -> str:
    return f"{entry.dtype} {entry.shape}"


def _variables(model: Network, parts: Mapping[str, Any]) -> dict[str, Variable]:
    """By path, in the order of `model.weights`."""
    paths = {id(part): path for path, part in parts.items()}
    return {paths[id(variable)]: variable for variable in model.weights}


def _parts_by_path(model: Network) -> dict[str, Any]:
    """Each layer, container and variable within, once.

    What is shared goes by its best path: the one through the fewest private attributes, then the
    shortest, then the first in the alphabet. So the order of assignments does not matter.
    """
    automatic = {x.name for x in model._family() if isinstance(x, Layer) and x._was_named_here}
    found: dict[str, Any] = {}
    seen, arrivals = set(), itertools.count()
    pending: list[tuple[int, int, tuple[str, ...], int, Any]] = [(0, 0, (), 0, model)]
    while pending:
        private, length, path, _, part = heapq.heappop(pending)
        if id(part) in seen:
            continue
        seen.add(id(part))
        found[".".join(path)] = part
        for step, child in _children(part, automatic):
            if isinstance(child, (Weighted, Variable, *CONTAINERS)):
                rank = private + step.startswith("_"), length + 1
                heapq.heappush(pending, (*rank, (*path, step), next(arrivals), child))
    # `add_weight` also keeps a weight that was never put in an attribute.
    for name, layer in list(found.items()):
        if isinstance(layer, Weighted):
            loose = [
                v for v, w in layer._own_weights.items() if id(v) not in seen and not w.adopted
            ]
            seen.update(map(id, loose))
            found |= {f"{name}.#{i}".removeprefix("."): v for i, v in enumerate(loose)}
    return found


def _children(part: Any, automatic: Container[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(part, Weighted):
        held = {name: value for name, value in vars(part).items() if name not in part._not_parts}
        if isinstance(part, Network):
            held["layers"] = held.pop("_layers")
        part, automatic = held, ()  # an attribute may happen to be called `dense_1`
    if isinstance(part, Mapping):
        positions = itertools.count()
        for key, value in part.items():
            if not _is_lasting(key, automatic):
                yield f"[{next(positions)}]", value
            else:  # quoted unless it is a word, so that no two paths read alike
                yield key if type(key) is str and key.isidentifier() else repr(key), value
    elif isinstance(part, CONTAINERS):
        yield from ((str(position), value) for position, value in enumerate(part))


def _is_lasting(key: Any, automatic: Container[str]) -> bool:
    """Whether a key prints the same in every process, which `layer.name` may not."""
    if isinstance(key, tuple):
        return all(_is_lasting(item, automatic) for item in key)
    if isinstance(key, str):
        return not any(name in automatic or DEFAULT_NAME.fullmatch(name) for name in key.split("/"))
    return isinstance(key, bytes | numbers.Number | enum.Enum | None)
