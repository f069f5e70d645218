"""The header of a sheet that holds text. No numbers mark it out, so it is found by its names."""

from __future__ import annotations

import contextlib
import csv
import itertools
import re
from pathlib import Path
from typing import NamedTuple

from minitf.cli.reading.cells import DELIMITERS, SAMPLE_ROWS, lines_of, rows_of
from minitf.cli.reading.headings import names_in

UNDIVIDED = "\x1f"  # as the delimiter of a lone column, whose commas then need no quotes
NAME = re.compile(r"[^\W\d][\w-]*( [\w-]+){0,2}")  # "review text", but no sentence


class Header(NamedTuple):
    delimiter: str
    row: int
    cells: list[str]
    matches: int  # how many of the names that were sought it has
    is_sure: bool


def header_with(path: Path, sought: list[str], skip: int) -> Header | None:
    """The first row that has the most of these names, with any delimiter."""
    folded = {name.strip().casefold() for name in sought}
    found = []
    for delimiter in UNDIVIDED + DELIMITERS:
        rows = itertools.islice(rows_of(lines_of(path), delimiter), skip + SAMPLE_ROWS)
        widest_title = 0
        with contextlib.suppress(ValueError):  # quotation marks that suit another delimiter
            for row, cells in rows:
                matches = len(folded & set(map(str.casefold, names_in(cells))))
                # One name alone may be a word of an example, with other examples above it.
                is_sure = matches > 1 or widest_title < len(cells)
                if matches > (delimiter == " "):
                    found.append(Header(delimiter, row, cells, matches, is_sure))
                if row > skip:
                    widest_title = max(widest_title, sum(map(bool, cells)))
    return max(found, key=lambda x: (x.is_sure, x.matches, -x.row), default=None)


def even_delimiter(path: Path, skip: int) -> str:
    """The one that divides every row, for a sheet with none of the names."""
    sample = list(itertools.islice(filter(str.strip, lines_of(path)), skip, skip + SAMPLE_ROWS))

    def fewest_cells(delimiter: str) -> int:
        try:
            return min(map(len, csv.reader(sample, delimiter=delimiter)), default=0)
        except csv.Error:  # a long line is too large to be one cell
            return 0

    return max(UNDIVIDED + DELIMITERS.strip(" "), key=fewest_cells)


def question_header(row: int, cells: list[str]) -> str:
    """A first row of unknown names is a header, as it is to pandas. Returns the warning."""
    advice = f"add --skip-rows {row} if it is a header, or --skip-rows 0 if it is an example"
    if not cells or not all(map(NAME.fullmatch, cells)):
        raise ValueError(f"row {row} does not name the model's input: {advice}")
    return f"row {row}, {', '.join(cells)!r}, is read as the header: {advice}"
