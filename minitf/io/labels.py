"""The names of a model's classes, from the labels.txt that may come with a Keras or ONNX file."""

from __future__ import annotations

import json
import re

from minitf.io.files.documents import blaming
from minitf.io.files.sources import FileSource

LABELS_FILES = ("labels.txt", "Labels.txt", "labels.TXT", "LABELS.TXT")
_NUMBERED = re.compile(r"(\d{1,9})(?:(?:\s*[:,;]|\.\s|\s)\s*(.*))?")


def labels_beside(source: FileSource) -> dict[str, list[str]]:
    """The entry for `model.metadata`, if there is such a file."""
    try:
        name = next(name for name in LABELS_FILES if source.find(name))
    except (StopIteration, ValueError):  # a link out of the folder is not followed
        return {}
    with blaming(f"{source.label}: {name}"):
        data = source.read_text(name)
        try:
            labels = parse_labels(data.decode(json.detect_encoding(data)))
        except UnicodeError:
            raise ValueError("it is not UTF-8: save it again in that encoding") from None
    return {"labels": labels} if labels else {}


def parse_labels(text: str) -> list[str]:
    r"""One on each line. Numbers in front are dropped if they count the lines, from 0.

    >>> parse_labels("1 Big dog\n0 Cat\n"), parse_labels("2 euros\n5 euros")
    (['Cat', 'Big dog'], ['2 euros', '5 euros'])
    """
    lines = [line for line in map(str.strip, re.split(r"[\r\n]", text)) if line]
    names = {int(match[1]): match[2] for match in map(_NUMBERED.fullmatch, lines) if match}
    if sorted(names) != list(range(len(lines))) or not any(names.values()):
        return lines
    return [names[number] or str(number) for number in range(len(lines))]
