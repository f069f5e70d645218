"""The wire format of protocol buffers. A message is a dict, and a schema names its fields.

A message is a run of fields. Each starts with a varint, `number << 3 | wire type`, and goes on with
a varint, with 4 or 8 bytes, or with a length and that many bytes. A varint has 7 bits in each byte,
lowest first, and the top bit says that more follow.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple, TypeAlias

import numpy as np

from minitf.backends.interface import Array
from minitf.io.files import limits

Message: TypeAlias = dict[str, Any]


class Field(NamedTuple):
    name: str
    kind: str  # "int", "float", "double", "text", "bytes", or the name of a message
    is_repeated: bool = False


Schema: TypeAlias = Mapping[str, Mapping[int, Field]]  # for each message, its fields by number


class Blob(NamedTuple):
    """Where a field of bytes is in the file. It may be large, so it is read only when needed."""

    start: int
    size: int


VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_WIRE_TYPES = {"int": VARINT, "double": FIXED64, "float": FIXED32}
_NUMPY_TYPES = {"int": "<i8", "double": "<f8", "float": "<f4"}
_PIECE_BYTES = 2**16  # of varints, which take many times their size while they are decoded


def decode(file: BinaryIO, schema: Schema, kind: str) -> Message:
    """The message that fills `file`. Repeated numbers come as an array, and bytes as a `Blob`."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return _Decoder(file, schema).message(kind, size, depth=0)


class _Decoder:
    def __init__(self, file: BinaryIO, schema: Schema) -> None:
        self.file, self.schema = file, schema
        self.position = self.field_count = 0

    def message(self, kind: str, end: int, depth: int) -> Message:
        if depth > limits.MAX_JSON_DEPTH:
            raise ValueError(f"its messages are nested more than {limits.MAX_JSON_DEPTH} deep")
        fields, found = self.schema[kind], dict[Field, list[Any]]()
        while self.position < end:
            number, wire_type, size = self._header(end)
            if (field := fields.get(number)) is None:
                self._skip(wire_type, size)
            else:
                found.setdefault(field, []).append(self._value(field, wire_type, size, depth))
        if self.position > end:
            raise self._damaged(f"a field runs past the end of its {kind}")
        return {field.name: self._joined(field, values) for field, values in found.items()}

    def _header(self, end: int) -> tuple[int, int, int]:
        """The next field's number and wire type, and its size unless it is a varint."""
        self.field_count += 1
        if self.field_count > limits.MAX_PROTOBUF_FIELDS:
            raise ValueError(f"it has over {limits.MAX_PROTOBUF_FIELDS} fields, which is the limit")
        number, wire_type = divmod(self._varint(), 8)
        if number < 1 or wire_type not in (VARINT, FIXED64, DELIMITED, FIXED32):
            raise self._damaged("no field starts like this")
        fixed = {VARINT: 0, FIXED64: 8, FIXED32: 4}.get(wire_type)
        size = self._varint() if fixed is None else fixed
        if not 0 <= size <= end - self.position:
            raise self._damaged(f"a field of {size} bytes has only {end - self.position} left")
        return number, wire_type, size

    def _value(self, field: Field, wire_type: int, size: int, depth: int) -> Any:
        is_packed = field.is_repeated and field.kind in _WIRE_TYPES and wire_type == DELIMITED
        if wire_type != _WIRE_TYPES.get(field.kind, DELIMITED) and not is_packed:
            raise self._damaged(f"the field {field.name!r} has the wrong type")
        if wire_type == VARINT:
            return self._varint()
        if field.kind == "int":
            return np.concatenate([*self._packed_varints(size), np.zeros(0, "<i8")])
        if field.kind in _NUMPY_TYPES:
            if size % np.dtype(_NUMPY_TYPES[field.kind]).itemsize:
                raise self._damaged(f"the field {field.name!r} holds part of a number")
            numbers = np.frombuffer(self._read(size), _NUMPY_TYPES[field.kind])
            return numbers if is_packed else numbers.item()
        if field.kind == "text":
            return self._read(size).decode("utf-8", "surrogateescape")
        if field.kind == "bytes":
            self._skip(wire_type, size)
            return Blob(self.position - size, size)
        return self.message(field.kind, self.position + size, depth + 1)

    def _joined(self, field: Field, values: list[Any]) -> Any:
        if not field.is_repeated:
            if values[1:] and field.kind in self.schema:  # others would merge the two
                raise self._damaged(f"the field {field.name!r} is there twice")
            return values[-1]
        if field.kind not in _NUMPY_TYPES:
            return values
        if not any(isinstance(value, np.ndarray) for value in values):
            return np.array(values, _NUMPY_TYPES[field.kind])
        return np.hstack(values, dtype=_NUMPY_TYPES[field.kind]) if values[1:] else values[0]

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._read(1)[0]
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return (value + 2**63) % 2**64 - 2**63  # as an int64
        raise self._damaged("a number is longer than 10 bytes")

    def _packed_varints(self, size: int) -> Iterator[Array]:
        rest = b""
        for start in range(0, size, _PIECE_BYTES):
            data = np.frombuffer(rest + self._read(min(_PIECE_BYTES, size - start)), np.uint8)
            ends = np.flatnonzero(data < 0x80) + 1
            lengths = np.diff(ends, prepend=0)
            if not ends.size or lengths.max() > 10:
                raise self._damaged("a number is longer than 10 bytes, or is cut short")
            data, rest = data[: ends[-1]], data[ends[-1] :].tobytes()
            shifts = 7 * (np.arange(data.size) - np.repeat(ends - lengths, lengths))
            yield np.add.reduceat((data & 0x7F).astype("<i8") << shifts, ends - lengths)
        if rest:
            raise self._damaged("a number is cut short")

    def _read(self, size: int) -> bytes:
        data = self.file.read(size)
        self.position += size
        if len(data) < size:
            raise self._damaged("the file ends too soon")
        return data

    def _skip(self, wire_type: int, size: int) -> None:
        if wire_type == VARINT:
            self._varint()
        else:
            self.position = self.file.seek(self.position + size)

    def _damaged(self, how: str) -> ValueError:
        return ValueError(f"it is cut short or damaged: at byte {self.position}, {how}")


def encode(message: Message, schema: Schema, kind: str) -> list[bytes | memoryview]:
    """The message's bytes, in pieces, so that a large value is never copied. None is left out."""
    numbered = {field.name: (number, field) for number, field in schema[kind].items()}
    pieces: list[bytes | memoryview] = []
    for number, field in sorted(numbered[name] for name in message if message[name] is not None):
        wire_type = _WIRE_TYPES.get(field.kind, DELIMITED)
        for value in message[field.name] if field.is_repeated else [message[field.name]]:
            content = _encode_value(value, schema, field.kind)
            length = _as_varint(sum(map(len, content))) if wire_type == DELIMITED else b""
            pieces += [_as_varint(number << 3 | wire_type) + length, *content]
    return pieces


def field_start(schema: Schema, kind: str, name: str, size: int) -> bytes:
    """What comes before `size` bytes of a message or of bytes, which the caller writes itself."""
    (number,) = [number for number, field in schema[kind].items() if field.name == name]
    return _as_varint(number << 3 | DELIMITED) + _as_varint(size)


def _encode_value(value: Any, schema: Schema, kind: str) -> list[bytes | memoryview]:
    if kind == "int":
        return [_as_varint(int(value))]
    if kind in _NUMPY_TYPES:
        return [np.array(value, _NUMPY_TYPES[kind]).tobytes()]
    if kind == "text":
        return [value.encode("utf-8", "surrogateescape")]
    if kind == "bytes":
        view = memoryview(value)
        return [view.cast("B") if view.nbytes else b""]
    return encode(value, schema, kind)


def _as_varint(value: int) -> bytes:
    value, data = value % 2**64, bytearray()
    while value >= 0x80:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])
