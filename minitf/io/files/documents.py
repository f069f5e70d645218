"""JSON from a stranger: parsed within limits, and checked field by field as it is used."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import reprlib
from collections.abc import Iterator
from typing import Any

from minitf.io.files import limits

FORMAT_VERSION = 2  # of the files that we write. It rises if an older minitf would misread them.
VERSION_KEY = "minitfFormatVersion"

_KINDS = {
    dict: "an object", list: "a list", str: "text", int: "an integer", float: "a number",
    bool: "true or false",
}  # fmt: skip


def parse(data: bytes, unique_keys: bool = False) -> dict[str, Any]:
    as_object = _without_repeats if unique_keys else None
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")  # which sees past a BOM
        too_deep = _depth(text) > limits.MAX_JSON_DEPTH
        document = None if too_deep else json.loads(text, object_pairs_hook=as_object)
    except ValueError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    if too_deep:
        raise ValueError(f"the JSON is nested more than {limits.MAX_JSON_DEPTH} deep")
    return dict(expect(document, dict, "the JSON"))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"the key {reprlib.repr(key)} appears twice")
        record[key] = value
    return record


def _depth(text: str) -> int:
    """Found without parsing, since in a browser the parser's recursion would crash Python."""
    without_escapes = text.replace("\\\\", "").replace('\\"', "")
    outside_strings = "".join(without_escapes.split('"')[::2])
    steps = (1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", outside_strings))
    return max(itertools.accumulate(steps), default=0)


def require_known_version(document: dict[str, Any]) -> None:
    version = expect(document.get(VERSION_KEY, FORMAT_VERSION), int, VERSION_KEY)
    if version > FORMAT_VERSION:
        raise ValueError(
            f"it is in version {version} of minitf's format, and this minitf reads up to version "
            f"{FORMAT_VERSION}. Upgrade minitf to open it"
        )


def expect(value: Any, kind: type, what: str) -> Any:
    """`value`, if it is of that kind. An integer will do for a float."""
    if type(value) is not kind and (type(value), kind) != (int, float):
        got = "missing" if value is None else reprlib.repr(value)
        raise ValueError(f"{what} must be {_KINDS[kind]}, but is {got}")
    return value


def field(record: Any, key: str, kind: type, owner: str) -> Any:
    return expect(expect(record, dict, owner).get(key), kind, f"{key!r} of {owner}")


def listed(names: Any, most: int = 8) -> str:
    """Names from a file, quoted so that they cannot send control codes to a terminal."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


@contextlib.contextmanager
def blaming(file: str) -> Iterator[None]:
    """What a layer would call a bad argument is, within this block, a fault in `file`."""
    try:
        yield
    except (ValueError, TypeError, IndexError, OverflowError) as error:
        places = "".join(f" ({note})" for note in getattr(error, "__notes__", [])[:1])
        raise ValueError(f"{file}: {error}{places}") from error
