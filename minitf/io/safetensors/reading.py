"""From a safetensors file, or an index of several, to tensors. No byte is held twice."""

from __future__ import annotations

import contextlib
import functools
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.files.documents import blaming, expect, field, parse
from minitf.io.files.sources import Folder, file_beside
from minitf.io.files.widening import read_in_pieces
from minitf.io.safetensors.dtypes import STORED_TYPES, item_bytes
from minitf.io.safetensors.header import LENGTH_BYTES, begins_like_header, read_header

SUFFIX, INDEX_SUFFIX = ".safetensors", ".safetensors.index.json"


class Shard:
    """One file. It is held open, so it stays the same if a save renames another into its place."""

    def __init__(self, file: BinaryIO, label: str) -> None:
        self.file, self.label = file, label
        self.version = self._version()
        with blaming(label):
            self.entries, self.metadata = read_header(file)

    def can_map(self, name: str) -> bool:
        """Kernels need one of our dtypes, at an address that is a multiple of its size."""
        entry = self.entries[name]
        is_ours = np.dtype(STORED_TYPES[entry.code].stored) == NUMPY_DTYPES[entry.dtype]
        return is_ours and entry.start % item_bytes(entry.code) == 0

    def tensor(self, name: str, mmap: bool = False) -> Tensor:
        with blaming(f"{self.label}: tensor {name!r}"):
            values = self._mapped(name) if mmap and self.can_map(name) else self._read(name)
            return from_array(values.reshape(self.entries[name].shape))

    @functools.cached_property
    def _map(self) -> Array:
        return np.memmap(self.file, mode="r")

    def _mapped(self, name: str) -> Array:
        entry = self.entries[name]
        return np.frombuffer(self._map, entry.dtype, math.prod(entry.shape), entry.start)

    def _read(self, name: str) -> Array:
        entry = self.entries[name]
        stored, dtype, decode = STORED_TYPES[entry.code]

        def read_next(count: int) -> Array:
            data = self.file.read(count * item_bytes(entry.code))
            if self._version() != self.version:
                raise ValueError("the file was written to while it was being read")
            return decode(np.frombuffer(data, stored))

        self.file.seek(entry.start)
        return read_in_pieces(math.prod(entry.shape), dtype, read_next)

    def _version(self) -> tuple[int, int]:
        status = os.fstat(self.file.fileno())
        return status.st_size, status.st_mtime_ns


def is_safetensors(path: Path) -> bool:
    """Whether it is such a file by its name or its contents, or an index of them."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        opening = file.read(LENGTH_BYTES + 1)
    return path.name.lower().endswith((SUFFIX, INDEX_SUFFIX)) or begins_like_header(opening)


def main_file(folder: Path) -> Path | None:
    """The file or the index in a folder, under the name that Hugging Face gives it."""
    names = (f"model{SUFFIX}", f"model{INDEX_SUFFIX}")
    with blaming(str(folder)):
        return next((folder / name for name in names if Folder(folder, name).find(name)), None)


def read_tensors(path: Path, mmap: bool | None) -> dict[str, Tensor]:
    """With `mmap` None, the files are mapped only if they are too large to be read."""
    with opened_shards(path) as shards:
        sizes = {name: s.entries[name].end - s.entries[name].start for name, s in shards.items()}
        if mmap is None:
            mmap = sum(sizes.values()) > limits.MAX_WEIGHT_BYTES
        to_read = sum(sizes[name] for name, s in shards.items() if not (mmap and s.can_map(name)))
        if to_read > limits.MAX_WEIGHT_BYTES:
            raise ValueError(
                f"{path}: {to_read} bytes of weights to read is over the limit, "
                f"{limits.MAX_WEIGHT_BYTES}. If you trust it, raise tf.io.limits.MAX_WEIGHT_BYTES"
            )
        return {name: shard.tensor(name, mmap) for name, shard in shards.items()}


@contextlib.contextmanager
def opened_shards(path: Path) -> Iterator[dict[str, Shard]]:
    """For each tensor's name, the file that holds it. All their headers have been checked."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def shard_at(place: Path) -> Shard:
            return Shard(stack.enter_context(place.open("rb")), str(place))

        if not path.name.lower().endswith(INDEX_SUFFIX):
            yield dict.fromkeys(shard_at(path).entries, shard_at(path))
            return
        shards = {name: shard_at(place) for name, place in _read_index(path).items()}
        for name, shard in shards.items():
            if name not in shard.entries:
                raise ValueError(f"{shard.label}: it lacks {name!r}, which {path.name} puts there")
        yield shards


def _read_index(path: Path) -> dict[str, Path]:
    with blaming(str(path)):
        source = Folder(path.parent, path.name, chosen=True)
        index = parse(source.read_text(source.main), unique_keys=True)
        files = field(index, "weight_map", dict, "the index")
        names = dict.fromkeys(expect(name, str, "the name of a shard") for name in files.values())
        places = {name: file_beside(path, name) for name in names}
        return {tensor: places[name] for tensor, name in files.items()}
