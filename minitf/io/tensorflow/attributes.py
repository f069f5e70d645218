"""A node's attributes, from protocol buffer JSON to Python values.

Each is an object whose one key gives its kind: {"i": "3"}, {"s": "U0FNRQ=="}, {"list": {"i": []}}.
A reader takes such an object, and raises ValueError if it holds anything unexpected.
"""

from __future__ import annotations

import base64
import re
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

from minitf.io.graph.graph import PartialShape

# TensorFlow's types: the number that older files write, and the dtype that stands in for each.
_TYPES = {
    "DT_FLOAT": (1, "float32"), "DT_DOUBLE": (2, "float64"), "DT_INT32": (3, "int32"),
    "DT_UINT8": (4, "int32"), "DT_INT16": (5, "int32"), "DT_INT8": (6, "int32"),
    "DT_STRING": (7, "string"), "DT_COMPLEX64": (8, "complex64"), "DT_INT64": (9, "int64"),
    "DT_BOOL": (10, "bool"), "DT_BFLOAT16": (14, "float32"), "DT_UINT16": (17, "int32"),
    "DT_COMPLEX128": (18, "complex64"), "DT_HALF": (19, "float32"), "DT_UINT32": (22, "int64"),
}  # fmt: skip
REQUIRED: Any = object()


class Attribute(NamedTuple):
    """How to read an attribute, and its value when a node leaves it out."""

    read: Callable[[Any], Any]
    default: Any = REQUIRED

    def otherwise(self, default: Any) -> Attribute:
        return Attribute(self.read, default)


def unexpected(wanted: str, value: object) -> ValueError:
    return ValueError(f"must be {wanted}, but is {reprlib.repr(value)}")


def to_int(value: Any) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,19}", value):
        return int(value)
    if type(value) is not int or abs(value) > 2**63:
        raise unexpected("an integer", value)
    return value


def _to_float(value: Any) -> float:
    try:
        if type(value) in (int, float, str):  # JSON has no infinity, so that comes as a string
            return float(value)
    except (ValueError, OverflowError):
        pass
    raise unexpected("a number", value)


def _to_flag(value: Any) -> bool:
    if not isinstance(value, bool):
        raise unexpected("true or false", value)
    return value


def _to_text(value: Any) -> str:
    try:
        if isinstance(value, str):
            return base64.b64decode(value, validate=True).decode("utf-8", "surrogateescape")
        if isinstance(value, list):
            return bytes(value).decode("utf-8", "surrogateescape")
    except (TypeError, ValueError):
        pass
    raise unexpected("base64 or a list of bytes", value)


def to_type(value: Any) -> str:
    """TensorFlow's name for a type that is given by name or by number."""
    for name, (number, _) in _TYPES.items():
        if value in (name, number):
            return name
    raise unexpected("a type of bools, strings, or numbers other than uint64", value)


def to_dtype(value: Any) -> str:
    return _TYPES[to_type(value)][1]


def to_input_dtype(value: Any) -> str:
    """An input may also be a hash table, which is a resource."""
    return "resource" if value in ("DT_RESOURCE", 20) else to_dtype(value)


def to_shape(value: Any) -> PartialShape:
    sizes = value.get("dim", []) if isinstance(value, dict) else None
    if not isinstance(sizes, list) or not all(isinstance(size, dict) for size in sizes):
        raise unexpected("a shape", value)
    if value.get("unknownRank") or value.get("unknown_rank"):
        return None
    numbers = [to_int(size.get("size", 0)) for size in sizes]  # protocol buffers leave zeros out
    return tuple(None if number < 0 else number for number in numbers)


def _to_tensor_shape(value: Any) -> PartialShape:
    if not isinstance(value, dict):
        raise unexpected("a tensor", value)
    return to_shape(value["tensorShape"]) if "tensorShape" in value else None


class FunctionName(str):
    """Names a function in the graph's library. An op is given that function in its place."""


def _to_function(value: Any) -> FunctionName:
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        raise unexpected("a function's name", value)
    return FunctionName(value["name"])


def _field(attribute: Any, key: str) -> Any:
    if not isinstance(attribute, dict) or key not in attribute:
        raise unexpected(f"an object with the key {key!r}", attribute)
    return attribute[key]


def _one(key: str, convert: Callable[[Any], Any]) -> Attribute:
    return Attribute(lambda attribute: convert(_field(attribute, key)))


def _several(key: str, convert: Callable[[Any], Any]) -> Attribute:
    def read(attribute: Any) -> tuple[Any, ...]:
        lists = _field(attribute, "list")
        items = lists.get(key, []) if isinstance(lists, dict) else None
        if not isinstance(items, list) or any(lists[other] for other in lists if other != key):
            raise unexpected(f"a list under the key {key!r}", lists)
        return tuple(map(convert, items))

    return Attribute(read)


INT, INTS = _one("i", to_int), _several("i", to_int)
TEXT, TEXTS = _one("s", _to_text), _several("s", _to_text)
TYPE, TYPES = _one("type", to_type), _several("type", to_type)
DTYPE, INPUT_DTYPE = _one("type", to_dtype), _one("type", to_input_dtype)
FLOAT = _one("f", _to_float)
SHAPE = _one("shape", to_shape).otherwise(None)
TENSOR_SHAPE = _one("tensor", _to_tensor_shape).otherwise(None)
FUNCTION, FUNCTIONS = _one("func", _to_function), _several("func", _to_function)
TYPE_COUNT = Attribute(lambda attribute: len(_several("type", str).read(attribute)))
FLAG = _one("b", _to_flag).otherwise(False)


def at_least(minimum: int) -> Attribute:
    """An integer with a lower limit."""

    def convert(value: Any) -> int:
        if to_int(value) < minimum:
            raise unexpected(f"at least {minimum}", to_int(value))
        return to_int(value)

    return _one("i", convert)


def choice(*choices: str, required: bool = False) -> Attribute:
    """One of `choices`, in either case. Unless it is required, the first is the default."""

    def convert(value: Any) -> str:
        text = _to_text(value)
        for known in choices:
            if known.lower() == text.lower():
                return known
        raise unexpected(" or ".join(map(repr, choices)), text)

    return _one("s", convert).otherwise(REQUIRED if required else choices[0])
