"""All that an HDF5 file holds, as plain data. Only this module needs h5py.

HDF5 can take a dataset's values from other files, or unpack them with a plugin. Keras does
neither, so a file that does is refused before any values are read.
"""

from __future__ import annotations

import collections
import dataclasses
import math
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.files.widening import from_bfloat16
from minitf.io.keras.strings import claimed_lengths

try:
    import h5py  # type: ignore[import-untyped, import-not-found, unused-ignore]
except ImportError as error:
    raise ImportError(
        f"reading Keras files needs h5py ({error}): "
        'run pip install ".[keras]" in the folder of minitf, or pip install h5py'
    ) from None

_OWN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
_ATTRIBUTES = (
    "keras_version", "backend", "model_config", "training_config", "layer_names", "weight_names",
    "name",
)  # fmt: skip
_TOO_MUCH = "over MAX_ZIP_RATIO times the file's size, or over MAX_WEIGHT_BYTES: see tf.io.limits"


@dataclasses.dataclass(eq=False)
class Group:
    """A folder within the file."""

    groups: dict[str, Group] = dataclasses.field(default_factory=dict)
    tensors: dict[str, Tensor] = dataclasses.field(default_factory=dict)
    texts: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # its attributes

    def text(self, name: str) -> str | None:
        return "".join(self.texts[name]) if name in self.texts else None

    def flat(self, prefix: str = "") -> dict[str, Tensor]:
        """Every tensor within, by its path."""
        found = {prefix + name: tensor for name, tensor in self.tensors.items()}
        for name, group in self.groups.items():
            found |= group.flat(f"{prefix}{name}/")
        return found


def read_hdf5(paths: list[Path], room: int) -> Group:
    """The files, laid over one another. Their arrays may unpack to `room` bytes in all."""
    root, reader = Group(), _Reader(min(room, limits.MAX_WEIGHT_BYTES))
    for path in paths:
        with path.open("rb") as file:
            try:
                with h5py.File(file, "r") as opened:
                    reader.read(file, opened, root)
            except (
                OSError,
                LookupError,
                RuntimeError,
                TypeError,
                OverflowError,
                struct.error,
            ) as error:
                raise ValueError(f"the HDF5 file is damaged or cut short: {error}") from None
    return root


class _Reader:
    def __init__(self, room: int) -> None:
        self.room, self.count = room, 0
        self.sound_heaps: dict[BinaryIO, set[int]] = collections.defaultdict(set)

    def read(self, file: BinaryIO, theirs: Any, ours: Group, depth: int = 0) -> None:
        ours.texts |= self._texts(file, theirs)
        for name in theirs:
            self.count += 1
            if self.count > limits.MAX_GRAPH_NODES or depth > limits.MAX_JSON_DEPTH:
                raise ValueError("its groups are too many, or are nested too deep")
            if not isinstance(theirs.get(name, getlink=True), h5py.HardLink):
                raise ValueError(f"{name!r} is a link, which could lead out of the file")
            item, (*steps, last) = theirs[name], name.split("\\")  # as Keras 2 on Windows writes
            parent = ours
            for step in steps[: limits.MAX_RANK]:
                parent = parent.groups.setdefault(step, Group())
            if isinstance(item, h5py.Group):
                inner = parent.groups.setdefault(last, Group())
                self.read(file, item, inner, depth + len(steps) + 1)
            elif isinstance(item, h5py.Dataset):
                parent.tensors[last] = self._tensor(item)

    def _texts(self, file: BinaryIO, group: Any) -> dict[str, list[str]]:
        """Keras splits a long list of names into `layer_names0`, `layer_names1` and so on."""
        texts: dict[str, list[str]] = {}
        names = [name for name in group.attrs if name.rstrip("0123456789") in _ATTRIBUTES]
        claimed = {}
        if names and _has_plain_addresses(group.file):
            header = h5py.h5o.get_info(group.id).addr
            claimed = claimed_lengths(file, header, self.sound_heaps[file])
        for name in sorted(names, key=lambda name: (len(name), name)):
            attribute = group.attrs.get_id(name)
            count = math.prod(attribute.shape or ())
            if attribute.dtype.kind == "S" or not count:
                self.room -= count * attribute.dtype.itemsize
            elif h5py.check_string_dtype(attribute.dtype):  # none can be longer than the file
                self.room -= claimed.get(name, count * group.file.id.get_filesize())
            else:
                raise ValueError(f"the attribute {name!r} is not text, so Keras did not write it")
            if self.room < 0:
                raise ValueError(f"with the attribute {name!r}, its contents take {_TOO_MUCH}")
            texts.setdefault(name.rstrip("0123456789"), []).extend(
                item.decode() if isinstance(item, bytes) else str(item)
                for item in np.asarray(group.attrs[name], object).ravel()
            )
        return texts

    def _tensor(self, dataset: Any) -> Tensor:
        _require_self_contained(dataset)
        dtype, shape = _our_dtype(dataset), dataset.shape
        size = math.prod(shape) * max(dtype.itemsize, dataset.dtype.itemsize)
        chunk = math.prod(dataset.chunks or [0]) * dataset.dtype.itemsize  # unpacked whole
        self.room -= max(size, chunk)
        if self.room < 0:
            raise ValueError(f"with {dataset.name!r} of shape {shape}, its arrays take {_TOO_MUCH}")
        if size and not dataset.id.get_storage_size():
            raise ValueError(f"the values of {dataset.name!r} were never written")
        values = np.asarray(dataset[()])
        if values.dtype.kind == "V":
            values = from_bfloat16(values.view("<u2"))
        return from_array(np.asarray(values, dtype))


def _has_plain_addresses(opened: Any) -> bool:
    """Whether they have 8 bytes and count from the start of the file, as in Keras's files."""
    return not opened.userblock_size and opened.id.get_create_plist().get_sizes() == (8, 8)


def _require_self_contained(dataset: Any) -> None:
    storage = dataset.id.get_create_plist()
    if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count():
        raise ValueError(f"{dataset.name!r} takes its values from another file")
    filters = [storage.get_filter(i)[0] for i in range(storage.get_nfilters())]
    if len(_OWN_FILTERS.intersection(filters)) < len(filters):
        raise ValueError(f"{dataset.name!r} is compressed by a method other than gzip")


def _our_dtype(dataset: Any) -> np.dtype[Any]:
    kind, size = dataset.dtype.kind, dataset.dtype.itemsize
    is_bfloat16 = (kind, size) == ("V", 2) and not dataset.dtype.names
    if dataset.shape is None or not (kind in "fiub" or is_bfloat16):
        raise ValueError(f"{dataset.name!r} does not hold numbers, so Keras did not write it")
    if kind in "iu":
        return np.dtype(np.int32 if np.can_cast(dataset.dtype, np.int32) else np.int64)
    return np.dtype(bool if kind == "b" else np.float64 if size > 4 else np.float32)
