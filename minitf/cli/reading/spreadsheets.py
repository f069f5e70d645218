"""Reading a CSV file as people save it, with an example in each row.

Nothing that might be data is skipped or guessed at: the row is named in an error instead.
"""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from minitf.cli.ports import Array, Port
from minitf.cli.reading.numerals import MARK_NAMES, marks_of, number

Row: TypeAlias = tuple[int, list[str]]  # its number as a spreadsheet counts, and its cells

DELIMITERS = "\t;|, "  # in order of preference
SAMPLE_LINES = 30
LARGEST = float(np.finfo(np.float32).max)
MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|#\S+[!?]", re.IGNORECASE)
PLAIN = re.compile(r"[-+.\deE]*", re.ASCII)  # what Python's float reads just as `number` does


class Sheet:
    """A first pass finds the layout and counts the rows. `examples` then reads them one by one."""

    def __init__(
        self, path: Path, port: Port, columns: str | None, decimal: str | None, skip: int | None
    ) -> None:
        self._path, self._port, self._skip = path, port, skip
        self._delimiter = self._find_delimiter(decimal)
        self._header: list[str] = []
        self._first_row = self._find_first_row(columns)
        self._columns = self._chosen(columns) if columns else None
        self.count, self._margin = 0, 1 << 30
        for _, cells in self._data():
            self.count += 1
            self._margin = min(self._margin, next(i for i, cell in enumerate(cells) if cell))
        if self._has_row_names():
            self._margin += 1
        self._mark = decimal or self._find_mark()

    def examples(self) -> Iterator[Array]:
        for row, cells in self._data():
            try:
                yield self._example(self._numbers(cells))
            except ValueError as error:
                has_words = any(map(str.isalpha, "".join(cells)))
                may_be_title = row == self._first_row and has_words and not self._header
                advice = f" (if this is a heading, add --skip-rows {row})" * may_be_title
                raise ValueError(f"row {row}: {error}{advice}") from None

    def _example(self, values: list[float]) -> Array:
        if (shape := self._port.arrange((len(values),))) is None:
            raise ValueError(self._misfit(len(values)))
        if max(map(abs, values), default=0) > LARGEST:
            raise ValueError("a number is too large for float32")
        if self._port.dtype == "float32":  # nothing more to check, and `cast` is slow for one row
            return np.array(values, np.float32).reshape(shape)
        return self._port.cast(np.array(values)).reshape(shape)

    def _lines(self) -> Iterator[str]:
        # Only numbers matter, so a title or a header in another encoding does no harm.
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for row, line in enumerate(file, 1):
                if "\0" in line:
                    raise ValueError(f"row {row} is not UTF-8 text: save the file as CSV UTF-8")
                yield line if row > (self._skip or 0) else ""

    def _data(self) -> Iterator[Row]:
        for row, cells in _rows(self._lines(), self._delimiter):
            if row >= self._first_row and cells != self._header and not cells[0].startswith("# "):
                yield row, cells

    def _find_delimiter(self, decimal: str | None) -> str:
        sample = list(itertools.islice(filter(str.strip, self._lines()), SAMPLE_LINES))
        # A lone column of decimal commas would pass for two columns.
        is_lone = decimal == "," and self._port.example_size == 1
        candidates = DELIMITERS.replace(",", "") if is_lone else DELIMITERS
        return max(candidates, key=lambda delimiter: _merit(sample, delimiter))

    def _find_first_row(self, columns: str | None) -> int:
        """Pass over titles, and note the header."""
        rows = _rows(self._lines(), self._delimiter)
        for row, cells in rows:
            if not self._is_heading(cells, has_spare_columns=bool(columns)):
                if self._skip is None and not self._header:
                    _refuse_numbered_header(row, cells, next(rows, (0, []))[1])
                return row
            if len(cells) >= len(self._header) or len(cells) == self._port.example_size:
                self._header = cells
        raise ValueError("it has no rows of numbers")

    def _is_heading(self, cells: list[str], has_spare_columns: bool) -> bool:
        filled = [cell for cell in cells if cell]
        values = [cell for cell in filled if marks_of(cell) or MISSING.fullmatch(cell)]
        has_words = any(c.isalpha() for cell in filled if cell not in values for c in cell)
        is_short = len(filled) < (self._port.example_size or 0)
        if not values:
            return has_words or is_short
        if filled[0] in values:
            return False
        # A title may hold a number, as in "Year, 2024". Below a header, that is a damaged row.
        is_below_header = len(self._header) >= (self._port.example_size or 1)
        is_title = is_short and has_words and not has_spare_columns and not is_below_header
        return is_title or filled[0] == "#" or filled[0].startswith("# ")

    def _has_row_names(self) -> bool:
        """pandas and R write them in a first column that has no name."""
        names = self._header[self._margin :]
        return names[:1] == [""] and len(names) - 1 == self._port.example_size

    def _chosen(self, columns: str) -> list[int]:
        chosen: list[int] = []
        for part in map(str.strip, columns.split(",")):
            if part and part in self._header:
                chosen.append(self._header.index(part))
            elif span := re.fullmatch(r"([1-9]\d{0,6})(?:-([1-9]\d{0,6}))?", part):
                first, last = int(span[1]), int(span[2] or span[1])
                if last < first:
                    raise ValueError(f"the columns {part} run backwards: list them one by one")
                chosen += range(first - 1, last)
            else:
                raise ValueError(f"it has no column named {part!r}")
        return chosen

    def _picked(self, cells: list[str]) -> list[tuple[int, str]]:
        columns = range(self._margin, len(cells)) if self._columns is None else self._columns
        return [(i, cells[i] if i < len(cells) else "") for i in columns]

    def _find_mark(self) -> str:
        """The first cell that is a number with one decimal mark alone decides."""
        doubt = ""
        for row, cells in self._data():
            if not re.search("[.,]", "".join(cells)):
                continue
            for _, cell in self._picked(cells):
                if len(marks := marks_of(cell)) == 1:
                    return marks[0]
                # Where semicolons part the cells, a point is likely to group thousands.
                is_doubtful = "," in cell or ("." in cell and self._delimiter == ";")
                if marks and is_doubtful and not doubt:
                    doubt = f"row {row}: {cell!r} could have decimals or thousands"
        if doubt:
            raise ValueError(f"{doubt}: add --decimal comma or --decimal point")
        return "."

    def _numbers(self, cells: list[str]) -> list[float]:
        if self._columns is None and self._mark == "." and PLAIN.fullmatch("".join(cells)):
            try:
                return [float(cell) for cell in cells[self._margin :]]
            except ValueError:
                pass  # the slower way finds the cell
        values = []
        for column, cell in self._picked(cells):
            if (value := number(cell, self._mark)) is None:
                raise ValueError(f"column {column + 1} {self._fault(cell, len(cells))}")
            values.append(value)
        return values

    def _fault(self, cell: str, width: int) -> str:
        if not cell:
            return "is empty"
        fault = f"holds {cell[:40]!r}, which is not a number"
        if marks_of(cell):
            return f"{fault} with a decimal {MARK_NAMES[self._mark]} like the others"
        is_spare = self._columns is None and width > (self._port.example_size or width)
        return fault + "; choose the inputs with --columns" * is_spare

    def _misfit(self, count: int) -> str:
        wanted = self._port.example_size
        if wanted is None:
            return f"its {count} values do not fill {self._port}"
        message = f"it has {count} value{'s' * (count != 1)}, but {self._port} takes {wanted}"
        if (count, wanted, self._delimiter) == (2, 1, ","):
            return f"{message}; add --decimal comma if it is one number, or else --columns"
        if count < wanted and self._margin and self._columns is None:
            return f"{message}; column {self._margin} is empty"
        return message + "; choose them with --columns" * (count > wanted)


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """The rows that hold anything, without the empty cells at their ends."""
    row = 0
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row, cells in enumerate(reader, 1):
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield row, cells
    except csv.Error as error:
        raise ValueError(f"row {row + 1}: {error}; is a quotation mark left open?") from None


def _merit(lines: list[str], delimiter: str) -> tuple[int, int, int]:
    """A good delimiter finds the most numbers, and then the least else."""
    try:
        rows = [[bool(marks_of(c)) for c in cells if c] for _, cells in _rows(lines, delimiter)]
    except ValueError:
        return -1, 0, 0
    lower = rows[len(rows) // 2 :]  # the titles at the top may hold numbers too
    numbers = sum(map(sum, lower))
    return numbers, numbers - sum(map(len, lower)), sum(len(row) for row in rows if all(row))


def _refuse_numbered_header(row: int, cells: list[str], following: list[str]) -> None:
    """pandas heads unnamed columns 0, 1, 2, ..., which stands out only above fractions."""
    names = cells if cells[0] else cells[1:]
    is_numbered = len(names) > 2 and names == [str(i) for i in range(len(names))]
    if is_numbered and re.search("[.,]", "".join(following)):
        advice = f"add --skip-rows {row} if it is a header, or --skip-rows 0 if it is data"
        raise ValueError(f"row {row} counts 0, 1, 2, ...: {advice}")
