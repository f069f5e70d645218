"""Numbers as a spreadsheet shows them, with either decimal mark."""

from __future__ import annotations

import re
from collections.abc import Iterable

TRUTHS = {"true": "1", "false": "0"}
PLAIN = re.compile(r"(?:(?>-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?);)*+", re.ASCII)
SPACERS = "' \u00a0\u202f\u2019"  # these group thousands, as does the other mark


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}{SPACERS}]\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+\u2212]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PYTHON = {m: str.maketrans(m + "\u2212", ".-", SPACERS + other) for m, other in (".,", ",.")}


def numeral(cell: str, mark: str) -> str | None:
    """A cell as Python spells it, if it is a number with this decimal mark.

    >>> numeral("1.234,5", ","), numeral("1.234,5", ".")
    ('1234.5', None)
    """
    if _PATTERNS[mark].fullmatch(cell):
        return cell.translate(_TO_PYTHON[mark])
    return TRUTHS.get(cell.lower())


def is_number(cell: str) -> bool:
    return bool(numeral(cell, ".") or numeral(cell, ","))


def numerals(cells: list[str], columns: Iterable[object], mark: str) -> list[str]:
    line = ";".join(cells) + ";"  # most rows need no change, and are quicker to check whole
    if mark == "." and line.count(";") == len(cells) and PLAIN.fullmatch(line):
        return cells
    for column, cell in zip(columns, cells):
        if not numeral(cell, mark):
            fault = f"holds {cell[:40]!r}, which is not a number" if cell else "is empty"
            fault += f" with a decimal {mark!r} like the others" * is_number(cell)
            fault += "; save the file as CSV UTF-8" * ("\ufffd" in cell)  # an undecoded byte
            raise ValueError(f"column {column} {fault}")
    return [numeral(cell, mark) or "" for cell in cells]


def decimal_mark(rows: Iterable[tuple[int, list[str]]], delimiter: str) -> str:
    """The first cell that is a number with one mark alone decides."""
    doubt = ""
    for row, cell in ((row, c) for row, cells in rows for c in cells if "." in c or "," in c):
        if len(marks := [mark for mark in ".," if numeral(cell, mark)]) == 1:
            return marks[0]
        if marks and ("," in cell or delimiter == ";"):  # where a point may well group thousands
            doubt = doubt or f"row {row}: {cell!r} could have decimals or thousands"
    if doubt:
        raise ValueError(f"{doubt}: add --decimal comma or --decimal point")
    return "."
