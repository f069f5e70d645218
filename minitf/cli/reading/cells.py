"""A text file as rows of cells: its delimiter and its quotation marks."""

from __future__ import annotations

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from minitf.cli.reading.numerals import is_number

Row = tuple[int, list[str]]  # its number as a spreadsheet counts, and its cells

DELIMITERS = "\t;|, "  # in order of preference
SAMPLE_ROWS = 30
NOISE = re.compile(r"\ufeff|sep=.(?=\s*$)")  # left where files were joined; a hint to Excel


def lines_of(path: Path) -> Iterator[str]:
    with path.open("rb") as start:
        encoding = json.detect_encoding(start.read(4))  # UTF-8 or UTF-16, of any text
    # A title in another encoding does no harm. A cell that is read is checked for U+FFFD.
    with path.open(encoding=encoding, errors="replace", newline="") as file:
        yield from (line[match.end() :] if (match := NOISE.match(line)) else line for line in file)


def best_delimiter(lines: Iterable[str], candidates: str) -> str:
    """The one that finds the most numbers, and then the least else."""
    sample = list(itertools.islice(filter(str.strip, lines), SAMPLE_ROWS))

    def merit(delimiter: str) -> tuple[int, int, int]:
        split = csv.reader(sample, delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [[is_number(c.strip()) for c in cells if c.strip()] for cells in split]
        except csv.Error:  # a long line is too large to be one cell
            return -1, 0, 0
        rows = list(filter(None, rows))
        lower = list(itertools.chain(*rows[len(rows) // 2 :]))  # titles may hold numbers too
        return sum(lower), -len(lower), sum(len(row) for row in rows if all(row))

    return max(candidates, key=merit)


def rows_of(lines: Iterable[str], delimiter: str, as_written: bool = False) -> Iterator[Row]:
    """Every row but the blank lines. Unless it is `as_written`, it is `trimmed`."""
    lines, copy = itertools.tee(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    row, done = 1, 0
    try:
        for cells in reader:
            text, done = list(itertools.islice(copy, reader.line_num - done)), reader.line_num
            if len(text) > 1:  # a stray quotation mark swallows the rows below it
                list(csv.reader(text, reader.dialect, strict=True))
            if not as_written or not any(map(str.strip, cells)):
                cells = trimmed(cells)
            elif any(" " in line for line in text):  # put back spaces, but not those before quotes
                spaced = itertools.chain(next(csv.reader(text, delimiter=delimiter)), cells)
                cells = [old if old.lstrip(" ") == new else new for new, old in zip(cells, spaced)]
            if text[0].strip(" \r\n"):
                yield row, cells
            row += 1
    except csv.Error as error:
        raise ValueError(f"row {row}: {error}; is a quotation mark left open?") from None


def trimmed(cells: list[str]) -> list[str]:
    """Without spaces around each, or empty ones at the end."""
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def examples_below(
    rows: Iterable[Row], start: int, header: list[str], skip_empty_rows: bool
) -> Iterator[Row]:
    """The rows after `start`, but for repeats of the header, which joined files have."""
    empty = 0  # the first row of empty cells, which is harmless below the last example
    for row, cells in rows:
        if row > start and not cells:
            empty = empty or row
        elif row > start and not ([cells[0].strip()] == header[:1] and trimmed(cells) == header):
            if empty and not skip_empty_rows:
                advice = "fill it in, or add --skip-empty-rows if it is no example"
                raise ValueError(f"row {empty} has only empty cells: {advice}")
            yield row, cells
