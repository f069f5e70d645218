"""A text file as rows of cells: its encoding, its delimiter and its quotation marks."""

from __future__ import annotations

import codecs
import csv
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from minitf.cli.reading.numerals import marks_of

Row: TypeAlias = tuple[int, list[str]]  # its number as a spreadsheet counts, and its cells

DELIMITERS = "\t;|, "  # in order of preference
SAMPLE_LINES = 30


def lines_of(path: Path, skip: int) -> Iterator[str]:
    """The first `skip` lines come out blank, so that the others keep their numbers."""
    with path.open("rb") as start:
        is_utf16 = start.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    # Only numbers matter, so a title or a header in another encoding does no harm.
    with path.open(
        encoding="utf-16" if is_utf16 else "utf-8", errors="replace", newline=""
    ) as file:
        for row, line in enumerate(file, 1):
            if "\0" in line:
                raise ValueError(f"row {row} is not UTF-8 text: save the file as CSV UTF-8")
            # Files that were joined end to end have a byte order mark at each join.
            yield line.removeprefix("\ufeff") if row > skip else ""


def best_delimiter(lines: Iterable[str], candidates: str) -> str:
    sample = list(itertools.islice(filter(str.strip, lines), SAMPLE_LINES))
    return max(candidates, key=lambda delimiter: _merit(sample, delimiter))


def _merit(lines: list[str], delimiter: str) -> tuple[int, int, int]:
    """A good delimiter finds the most numbers, and then the least else."""
    try:
        split = [list(filter(None, map(str.strip, cells))) for cells in _split(lines, delimiter)]
    except csv.Error:
        return -1, 0, 0
    rows = [[bool(marks_of(cell)) for cell in cells] for cells in split if cells]
    lower = rows[len(rows) // 2 :]  # the titles at the top may hold numbers too
    numbers = sum(map(sum, lower))
    return numbers, numbers - sum(map(len, lower)), sum(len(row) for row in rows if all(row))


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def rows_of(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, without the empty cells at their ends."""
    taken: list[str] = []  # the lines of the row in hand

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    row = 1
    try:
        for cells in _split(taking(), delimiter):
            if len(taken) > 1:  # a stray quotation mark swallows the rows below it
                list(_split(taken, delimiter, strict=True))
            taken.clear()
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield row, cells
            row += 1
    except csv.Error as error:
        raise ValueError(f"row {row}: {error}; is a quotation mark left open?") from None
