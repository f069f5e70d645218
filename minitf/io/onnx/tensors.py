"""The tensors in an ONNX file, or in files beside it. Each is read straight into its own memory."""

from __future__ import annotations

import math
from pathlib import Path
from typing import BinaryIO

import numpy as np

from minitf.backends.alignment import aligned_copy
from minitf.backends.interface import Array
from minitf.core.convert import as_tensor, from_array
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.files.sources import file_beside
from minitf.io.files.widening import from_bfloat16, read_in_pieces
from minitf.io.onnx.element_types import ElementType, numbered
from minitf.io.onnx.protobuf import Blob, Message

_EXTERNAL = 1  # a value of `data_location`
_TYPED_FIELDS = {
    "float32": "float_data", "float64": "double_data", "int64": "int64_data",
    "uint32": "uint64_data", "uint64": "uint64_data", "string": "string_data",
}  # fmt: skip


class TensorReader:
    def __init__(self, file: BinaryIO, path: Path) -> None:
        self.file, self.path = file, path
        self.allowance = limits.MAX_WEIGHT_BYTES

    def read(self, message: Message) -> Tensor:
        type, shape = numbered(message.get("data_type")), tuple(map(int, message.get("dims", ())))
        if len(shape) > limits.MAX_RANK or min(shape, default=0) < 0 or "segment" in message:
            raise ValueError(f"a tensor cannot have the shape {shape[: limits.MAX_RANK]}, or parts")
        count = math.prod(shape)
        if message.get("data_location") == _EXTERNAL:
            values = self._external(message, type, count)
        elif "raw_data" in message:
            values = self._raw(self.file, message["raw_data"], type, count)
        else:
            values = _typed(
                message.get(_TYPED_FIELDS.get(type.name, "int32_data"), []), type, count
            )
        if type.name == "string":
            return as_tensor(values, "a tensor", "load", "string").reshape(shape)
        if type.name == "uint64" and (values < 0).any():
            raise ValueError("a uint64 of 2**63 or more is not supported")
        return from_array(values).reshape(shape)

    def _external(self, message: Message, type: ElementType, count: int) -> Array:
        entries = {x.get("key"): x.get("value", "") for x in message.get("external_data", [])}
        path = file_beside(self.path, entries.get("location", ""))
        start, size = int(entries.get("offset", 0)), _stored_bytes(type, count)
        if not 0 <= start <= path.stat().st_size - size:
            raise ValueError(f"{entries['location']!r} is too short: it may have been cut off")
        with path.open("rb") as file:
            return self._raw(file, Blob(start, int(entries.get("length", size))), type, count)

    def _raw(self, file: BinaryIO, blob: Blob, type: ElementType, count: int) -> Array:
        if type.name == "string" or blob.size != _stored_bytes(type, count):
            raise ValueError(f"{count} values of {type.name} cannot take {blob.size} bytes")
        self.allowance -= blob.size
        if self.allowance < 0:
            raise ValueError(f"the weights are over the limit, {limits.MAX_WEIGHT_BYTES} bytes")

        def read_next(size: int) -> Array:
            data = file.read(_stored_bytes(type, size))
            return _widened(np.frombuffer(data, _stored_as(type)), type)[:size]

        file.seek(blob.start)
        return read_in_pieces(count, type.dtype, read_next)


def _stored_bytes(type: ElementType, count: int) -> int:
    return -(-count * type.bits // 8)


def _stored_as(type: ElementType) -> np.dtype:
    """For NumPy. A type that it lacks is read as bits."""
    name = {"bfloat16": "uint16", "int4": "uint8", "uint4": "uint8", "bool": "uint8"}
    return np.dtype(name.get(type.name, type.name)).newbyteorder("<")


def _widened(stored: Array, type: ElementType) -> Array:
    if type.name == "bfloat16":
        return from_bfloat16(stored)
    if type.bits == 4:  # two in a byte, the lower half first
        halves = np.stack([stored & 15, stored >> 4], axis=1).ravel().astype(np.int8)
        return (halves ^ 8) - 8 if type.name == "int4" else halves
    return stored


def _typed(data: Array, type: ElementType, count: int) -> Array:
    """Values from a field of numbers, where a 16-bit float is the integer with its bits."""
    if len(data) != (-(-count // 2) if type.bits == 4 else count):
        raise ValueError(f"a tensor of {count} values of {type.name} holds {len(data)}")
    if type.name == "string":
        return np.array(data, object)
    if type.name == "float16":
        data = np.asarray(data).astype(np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        stored = np.asarray(data).astype(_stored_as(type), copy=False)
        return aligned_copy(_widened(stored, type)[:count], type.dtype)
