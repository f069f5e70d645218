"""How long the strings in a group's attributes claim to be, which h5py cannot tell unread.

Such an attribute is a list of lengths and addresses. A length may be any number, and all the
addresses may be that of one long string, so a small file could fill the memory. And HDF5
loops for ever on some damage to the heaps that hold the strings.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import BinaryIO

_ATTRIBUTE, _CONTINUATION = 12, 16  # kinds of message in a header
_VARIABLE_LENGTH = 9  # a class of types
_PLACE = struct.Struct("<IQ4x")  # a string's length, and the address of its heap
_HEAP_HEADER = _ITEM_HEADER = 16  # bytes


def claimed_lengths(file: BinaryIO, address: int, sound_heaps: set[int]) -> dict[str, int]:
    """By attribute, for the header at `address`. Only the oldest form, Keras's, is understood."""
    lengths: dict[str, int] = {}
    for message in _attributes(file, address):
        version, *sizes = struct.unpack_from("<BxHHH", message)
        name, kind, space = (size + -size % 8 for size in sizes)
        if version == 1 and message[8 + name] % 16 == _VARIABLE_LENGTH:
            places = message[8 + name + kind + space :]
            places = places[: len(places) - len(places) % _PLACE.size]
            key = message[8 : 8 + name].partition(b"\0")[0].decode(errors="replace")
            for length, heap in _PLACE.iter_unpack(places):
                lengths[key] = lengths.get(key, 0) + length
                if heap and heap not in sound_heaps:
                    _require_an_end(file, heap)
                    sound_heaps.add(heap)
    return lengths


def _require_an_end(file: BinaryIO, heap: int) -> None:
    """Step from item to item, as HDF5 will. Item 0 is free space, and counts its own header."""
    file.seek(heap)
    (size,), at = struct.unpack("<8xQ", file.read(_HEAP_HEADER)), _HEAP_HEADER
    while at + _ITEM_HEADER <= size:
        file.seek(heap + at)
        number, length = struct.unpack("<H6xQ", file.read(_ITEM_HEADER))
        step = _ITEM_HEADER + length + -length % 8 if number else length
        if not 0 < step <= size - at:
            raise OSError(f"the heap of strings at byte {heap} does not add up")
        at += step


def _attributes(file: BinaryIO, address: int) -> Iterator[bytes]:
    """HDF5 has opened this header already, so its blocks are sound and make no cycle."""
    file.seek(address)
    version, size = struct.unpack("<B7xI4x", file.read(16))
    blocks = [(address + 16, size)] if version == 1 else []
    for start, size in blocks:  # which grows
        file.seek(start)
        block, at = file.read(size), 0
        while at + 8 <= len(block):
            kind, length = struct.unpack_from("<HH", block, at)
            message, at = block[at + 8 : at + 8 + length], at + 8 + length
            if kind == _CONTINUATION:
                blocks.append(struct.unpack_from("<QQ", message))
            elif kind == _ATTRIBUTE:
                yield message
