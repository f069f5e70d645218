"""A CSV file as examples, one in each row. Where there is a doubt, a message names the row."""

from __future__ import annotations

import itertools
import re
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from minitf.cli.reading import headings
from minitf.cli.reading.cells import (
    DELIMITERS,
    Row,
    best_delimiter,
    examples_below,
    lines_of,
    rows_of,
)
from minitf.cli.reading.columns import SPAN, chosen_columns
from minitf.cli.reading.numerals import decimal_mark, is_number, numerals
from minitf.cli.signature import Array, TensorSpec

TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum|summe|gesamt", re.IGNORECASE)


class Spreadsheet:
    """A first pass finds the layout and counts the rows. `examples` then reads them one by one."""

    def __init__(self, path: Path, spec: TensorSpec, wanted: list[str], options: Namespace) -> None:
        self._path, self._spec, self._options = path, spec, options
        mark, size = {"point": ".", "comma": ","}.get(options.decimal), spec.example_size or 1
        is_lone = mark == "," and spec.example_size == 1  # or 1,5 would pass for two columns
        lines = itertools.islice(lines_of(path), options.skip_rows, None)
        self._delimiter = best_delimiter(lines, DELIMITERS.replace("," * is_lone, ""))

        parts = [part.strip() for part in options.columns.split(",")] if options.columns else []
        sought = [x for x in parts if headings.YEAR.fullmatch(x) or not SPAN.fullmatch(x)] or wanted
        skip = options.skip_rows or 0
        self._start, self._header = headings.find_header(self._rows(), size, sought, skip)
        self._names = headings.names_in(self._header)
        self._is_by_name = not all(map(SPAN.fullmatch, parts)) if parts else bool(wanted)
        self.count = sum(1 for _ in self._data())
        if not self.count:
            raise ValueError("it has no rows of numbers")

        # Columns at the left with no name, or with no header and no values, are an index or margin.
        tops = [self._names] if self._header else (cells for _, cells in self._data())
        self._margin = min(next(i for i, cell in enumerate(cells) if cell) for cells in tops)
        self._columns = chosen_columns(parts, wanted, self._names)
        self.names = tuple(self._picked(self._names))
        self.warning = ""
        if not self._header and options.skip_rows is None:
            (row, cells), *rest = itertools.islice(self._data(), 10)
            below = [cell for _, later in rest for cell in self._picked(later)]
            self.warning = headings.question_numbers(row, cells, self._picked(cells), below)
        picked = ((row, self._picked(cells)) for row, cells in self._data())
        self._mark = mark or decimal_mark(picked, self._delimiter)

    def examples(self) -> Iterator[Array]:
        for index, (row, cells) in enumerate(self._data()):
            try:
                yield self._example(cells)
            except ValueError as error:
                may_head = not index and not all(map(is_number, filter(None, cells)))
                may_head &= not (self._header and any(map(is_number, cells)))
                advice = f" (if this is a heading, add --skip-rows {row})" * may_head
                raise ValueError(f"row {row}: {error}{advice}") from None

    def _rows(self) -> Iterator[Row]:
        return rows_of(lines_of(self._path), self._delimiter)

    def _data(self) -> Iterator[Row]:
        skips = self._options.skip_empty_rows
        return examples_below(self._rows(), self._start, self._header, skips)

    def _picked(self, cells: list[str]) -> list[str]:
        if not self._columns:
            return cells[self._margin :]
        return [cells[i] if i < len(cells) else "" for i in self._columns]

    def _example(self, cells: list[str]) -> Array:
        refuse_total(cells)
        spare = len(cells) - len(self._names)  # between spaces, a missing cell leaves no trace
        if self._is_by_name and self._header and (spare > 0 or (spare and self._delimiter == " ")):
            advice = "quote any with a comma in it, or give --columns by number"
            raise ValueError(f"it has {len(cells)} cells under {len(self._names)} names: {advice}")
        picked, size = self._picked(cells), self._spec.example_size
        if (shape := self._spec.arrange((len(picked),))) is None:
            advice = "; choose them with --columns" * (len(cells) >= (size or 0))
            if (len(picked), size, self._delimiter) == (2, 1, ","):
                advice += ", or add --decimal comma if it is one number"
            count = f"{len(picked)} value" + "s" * (len(picked) != 1)
            raise ValueError(f"it has {count}, unlike {self._spec}{advice}")
        places = self._columns or range(self._margin, len(cells))
        written = numerals(picked, (place + 1 for place in places), self._mark)
        return self._spec.parse(written).reshape(shape)


def refuse_total(cells: list[str]) -> None:
    if TOTAL.fullmatch(label := next(filter(None, cells), "")):
        raise ValueError(f"{label!r} marks a total: delete the row, or rename the example")
