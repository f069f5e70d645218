"""Numbers as a spreadsheet shows them, with either decimal mark."""

from __future__ import annotations

import re

TRUTHS = {"true": 1.0, "false": 0.0}
MARK_NAMES = {".": "point", ",": "comma"}


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{grouping}' \u00a0\u202f\u2019]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPING = dict.fromkeys("' \u00a0\u202f\u2019.,")
_TO_PYTHON = {mark: str.maketrans(_GROUPING | {mark: ".", "\u2212": "-"}) for mark in MARK_NAMES}


def number(cell: str, mark: str) -> float | None:
    """The value of a cell, if it is a number with this decimal mark.

    >>> number("1.234,5", ","), number("1.234,5", ".")
    (1234.5, None)
    """
    if _PATTERNS[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return TRUTHS.get(cell.lower())


def marks_of(cell: str) -> list[str]:
    """The decimal marks with which a cell is a number.

    >>> marks_of("0,5"), marks_of("1,234"), marks_of("width")
    ([','], ['.', ','], [])
    """
    return [mark for mark in MARK_NAMES if number(cell, mark) is not None]
