"""Reading a CSV file as people save it, with an example in each row.

Nothing that might be data is skipped or guessed at in silence: a message names the row.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from minitf.cli.ports import Array, Port
from minitf.cli.reading import headings
from minitf.cli.reading.cells import DELIMITERS, Row, best_delimiter, lines_of, rows_of
from minitf.cli.reading.numerals import MARK_NAMES, marks_of, number
from minitf.cli.streams import warn

LARGEST = float(np.finfo(np.float32).max)
PLAIN = re.compile(r"[-+.\deE]*", re.ASCII)  # what Python's float reads just as `number` does


class Sheet:
    """A first pass finds the layout and counts the rows. `examples` then reads them one by one."""

    def __init__(
        self, path: Path, port: Port, columns: str | None, decimal: str | None, skip: int | None
    ) -> None:
        self._path, self._port, self._skip = path, port, skip or 0
        # A lone column of decimal commas would pass for two columns.
        is_lone = decimal == "," and port.example_size == 1
        candidates = DELIMITERS.replace(",", "") if is_lone else DELIMITERS
        self._delimiter = best_delimiter(lines_of(path, self._skip), candidates)
        self._top = headings.find_top(self._rows(), port.example_size, bool(columns))
        if skip is None:
            self._question_numbered_row()

        self._names = headings.column_names(self._top.header, self._delimiter)
        parts = [part.strip() for part in columns.split(",")] if columns else []
        self._columns = [i for part in parts for i in headings.places_of(part, self._names)]
        self._is_by_name = not all(map(headings.SPAN.fullmatch, parts))

        self.count, self._margin = 0, 1 << 30
        for _, cells in self._data():
            self.count += 1
            self._margin = min(self._margin, next(i for i, cell in enumerate(cells) if cell))
        # pandas and R write the names of the rows in a first column that has no name itself.
        self._has_index = len(self._names) == len(self._top.cells) and not self._names[self._margin]
        self._margin += self._has_index
        self._mark = decimal or self._find_mark()

    def names(self) -> tuple[str, ...]:
        """What the header calls the columns that are read."""
        return tuple(name for _, name in self._picked(self._names))

    def examples(self) -> Iterator[Array]:
        for row, cells in self._data():
            try:
                yield self._example(self._numbers(cells))
            except ValueError as error:
                words = [not headings.is_value(cell) for cell in cells if cell]
                is_wordy = all(words) if len(self._names) >= len(cells) else any(words)
                may_be_heading = row == self._top.row and is_wordy and not self._is_by_name
                advice = f" (if this is a heading, add --skip-rows {row})" * may_be_heading
                raise ValueError(f"row {row}: {error}{advice}") from None

    def _example(self, values: list[float]) -> Array:
        if (shape := self._port.arrange((len(values),))) is None:
            raise ValueError(self._misfit(len(values)))
        if max(map(abs, values), default=0) > LARGEST:
            raise ValueError("a number is too large for float32")
        if self._port.dtype == "float32":  # nothing more to check, and `cast` is slow for one row
            return np.array(values, np.float32).reshape(shape)
        return self._port.cast(np.array(values)).reshape(shape)

    def _rows(self) -> Iterator[Row]:
        return rows_of(lines_of(self._path, self._skip), self._delimiter)

    def _data(self) -> Iterator[Row]:
        for row, cells in self._rows():
            if row >= self._top.row and cells != self._top.header and not cells[0].startswith("# "):
                yield row, cells

    def _question_numbered_row(self) -> None:
        """Whole numbers may well begin 0, 1, 2. Beside words or above fractions, hardly."""
        header, row, cells = self._top
        if len(header) >= len(cells) or not (count := headings.numbered_columns(cells)):
            return
        doubt = f"row {row} counts from 0, as a header from pandas does"
        advice = f"add --skip-rows {row} if it is a header, or --skip-rows 0 if it is data"
        below = next((cells for later, cells in self._rows() if later > row), [])
        stands_out = count < len(cells) or re.search(r"\d[.,]\d", " ".join(below))
        if count > 2 and stands_out:
            raise ValueError(f"{doubt}: {advice}")
        warn(f"{self._path}: {doubt}, but is read as data: {advice}")

    def _picked(self, cells: list[str]) -> list[tuple[int, str]]:
        columns = self._columns or range(self._margin, len(cells))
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
        if self._is_by_name and len(cells) > len(self._names):
            cause = f"it has {len(cells)} cells under {len(self._names)} names"
            raise ValueError(f"{cause}: if none is out of place, give --columns by number")
        if not self._columns and self._mark == "." and PLAIN.fullmatch("".join(cells)):
            try:
                return [float(cell) for cell in cells[self._margin :]]
            except ValueError:
                pass  # the slower way finds the cell
        values = []
        for column, cell in self._picked(cells):
            if (value := number(cell, self._mark)) is None:
                raise ValueError(
                    f"column {column + 1} {self._fault(cell, len(cells) - self._margin)}"
                )
            values.append(value)
        return values

    def _fault(self, cell: str, width: int) -> str:
        if not cell:
            return "is empty"
        fault = f"holds {cell[:40]!r}, which is not a number"
        if marks_of(cell):
            return f"{fault} with a decimal {MARK_NAMES[self._mark]} like the others"
        if "\ufffd" in cell:  # a byte that could not be decoded
            return f"{fault}; save the file as CSV UTF-8"
        is_spare = not self._columns and width > (self._port.example_size or width)
        return fault + "; choose the inputs with --columns" * is_spare

    def _misfit(self, count: int) -> str:
        wanted = self._port.example_size
        if wanted is None:
            return f"its {count} values do not fill {self._port}"
        message = f"it has {count} value{'s' * (count != 1)}, but {self._port} takes {wanted}"
        if (count, wanted, self._delimiter) == (2, 1, ","):
            return f"{message}; add --decimal comma if it is one number, or else --columns"
        if count < wanted and self._margin and not self._columns:
            index = "has no name, so it is read only if --columns lists it"
            return f"{message}; column {self._margin} {index if self._has_index else 'is empty'}"
        return message + "; choose them with --columns" * (count > wanted)
