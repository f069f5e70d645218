"""What a file says of its tensors, checked against its size before any of them is read."""

from __future__ import annotations

import math
import os
import reprlib
from typing import Any, BinaryIO, NamedTuple

from minitf.backends.interface import Shape
from minitf.io.files import limits
from minitf.io.files.documents import expect, field, listed, parse
from minitf.io.safetensors.dtypes import STORED_TYPES, item_bytes

LENGTH_BYTES = 8
METADATA_KEY = "__metadata__"
_LOOKALIKES = {  # how other files begin, that are often given this name
    b"version https://git-lfs": "a Git LFS pointer to the weights. Fetch them with `git lfs pull`",
    b"<!doctype": "a web page. Download the file itself",
    b"<html": "a web page. Download the file itself",
    b"pk\3\4": "a zip archive, as `torch.save` and Keras write",
    b"\x89hdf": "an HDF5 file",
}


class Entry(NamedTuple):
    """One tensor, whose bytes run from `start` to `end` of the file."""

    code: str
    shape: Shape
    start: int
    end: int

    @property
    def dtype(self) -> str:
        return STORED_TYPES[self.code].dtype


def begins_like_header(opening: bytes) -> bool:
    """A length under 4 GiB, and then a JSON object."""
    return opening[4 : LENGTH_BYTES + 1] == b"\0\0\0\0{"


def read_header(file: BinaryIO) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The entries by name, and the metadata."""
    size = os.fstat(file.fileno()).st_size
    length = _header_length(file.read(64), size)
    file.seek(LENGTH_BYTES)
    try:
        header = parse(file.read(length), unique_keys=True)
    except ValueError as error:
        raise ValueError(f"its header is damaged: {error}") from None
    metadata = header.pop(METADATA_KEY, None)
    data_start = LENGTH_BYTES + length
    entries = {name: _entry(name, record, data_start) for name, record in header.items()}
    _require_end_to_end(entries, data_start, size)
    return entries, metadata if isinstance(metadata, dict) else {}


def _header_length(opening: bytes, size: int) -> int:
    if size < LENGTH_BYTES:
        raise ValueError(f"it is cut short: {size} bytes is too few for a safetensors file")
    length = int.from_bytes(opening[:LENGTH_BYTES], "little")
    if length <= min(size - LENGTH_BYTES, limits.MAX_JSON_BYTES):
        return length
    for beginning, kind in _LOOKALIKES.items():
        if opening.lstrip().lower().startswith(beginning):
            raise ValueError(f"it is not a safetensors file, but {kind}")
    if length > size - LENGTH_BYTES:
        fault = "cut short" if begins_like_header(opening) else "not a safetensors file"
        raise ValueError(f"it is {fault}: it has {size} bytes, and declares a header of {length}")
    raise ValueError(f"its header of {length} bytes is over the limit, {limits.MAX_JSON_BYTES}")


def _entry(name: str, record: Any, data_start: int) -> Entry:
    owner = f"tensor {name!r}"
    if (code := field(record, "dtype", str, owner)) not in STORED_TYPES:
        known = listed(STORED_TYPES, most=len(STORED_TYPES))
        raise ValueError(f"{owner} has the dtype {reprlib.repr(code)}, and not one of {known}")
    shape, offsets = (_counts(record, key, owner) for key in ("shape", "data_offsets"))
    if len(shape) > limits.MAX_RANK:
        raise ValueError(f"{owner} has {len(shape)} axes, and the limit is {limits.MAX_RANK}")
    needed = math.prod(shape) * item_bytes(code)
    if len(offsets) != 2 or offsets[1] - offsets[0] != needed:
        raise ValueError(
            f"{owner}, {code} of shape {shape}, takes {needed} bytes, but its 'data_offsets' are "
            f"{reprlib.repr(list(offsets))}"
        )
    return Entry(code, shape, data_start + offsets[0], data_start + offsets[1])


def _counts(record: Any, key: str, owner: str) -> tuple[int, ...]:
    what = f"each number in {key!r} of {owner}"
    counts = tuple(expect(n, int, what) for n in field(record, key, list, owner))
    if not all(0 <= n < 2**63 for n in counts):
        raise ValueError(f"{owner} has the impossible {key!r} {reprlib.repr(list(counts))}")
    return counts


def _require_end_to_end(entries: dict[str, Entry], data_start: int, size: int) -> None:
    """Each byte belongs to one tensor, so a small file cannot stand for a lot of data."""
    reached, previous = data_start, ""
    for name, entry in sorted(entries.items(), key=lambda pair: (pair[1].start, pair[1].end)):
        if entry.end > size:
            raise ValueError(
                f"it is cut short: it has {size} bytes, but tensor {name!r} ends at {entry.end}"
            )
        if entry.start < reached:
            raise ValueError(f"the tensors {previous!r} and {name!r} overlap")
        if entry.start > reached:
            raise ValueError(f"the {entry.start - reached} bytes before {name!r} are no tensor's")
        reached, previous = entry.end, name
    if reached < size:
        raise ValueError(f"its last {size - reached} bytes are no tensor's")
