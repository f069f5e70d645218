"""A CSV file of text and numbers, whose columns go to one input or to several."""

from __future__ import annotations

import itertools
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from minitf.cli.reading.cells import Row, examples_below, lines_of, rows_of, trimmed
from minitf.cli.reading.columns import SPAN, chosen_columns
from minitf.cli.reading.fields import Field
from minitf.cli.reading.headings import names_in
from minitf.cli.reading.named_header import (
    UNDIVIDED,
    even_delimiter,
    header_with,
    question_header,
)
from minitf.cli.reading.numerals import decimal_mark, is_number
from minitf.cli.reading.spreadsheets import refuse_total
from minitf.cli.signature import Array
from minitf.support.columns import find_columns

ROWS_AT_ONCE = 128


class Table:
    """A first pass finds the layout and counts the rows. `examples` then reads them."""

    def __init__(self, path: Path, fields: list[Field], options: Namespace) -> None:
        self._path, self._fields, self._options = path, fields, options
        self.warnings: list[str] = []
        self._header, self._names, self._is_lines = list[str](), list[str](), False
        self._size = sum(field.size for field in fields)
        self._has_numbers = not all(field.is_text for field in fields)
        parts = [part.strip() for part in options.columns.split(",")] if options.columns else []
        places = self._find_columns(parts, [name for field in fields for name in field.names])
        if len(places) != self._size:
            raise ValueError(f"--columns lists {len(places)}, but the model takes {self._size}")
        remaining = iter(places)
        self._places = [list(itertools.islice(remaining, field.size)) for field in fields]
        self._width = max(places) + 1
        self.count = self._survey()
        if not self.count:
            advice = ": if the first row is one, add --skip-rows 0" * bool(self.warnings)
            raise ValueError(f"it has no examples{advice}")
        numeric = [i for f, own in zip(fields, self._places) if not f.is_text for i in own]
        picked = ((row, [cells[i].strip() for i in numeric]) for row, cells in self._data())
        mark = {"point": ".", "comma": ","}.get(options.decimal)
        self._mark = mark or decimal_mark(picked if numeric else (), self._delimiter)

    def examples(self) -> Iterator[tuple[Array, ...]]:
        """A value for each field, from each row."""
        data = self._data()
        while rows := list(itertools.islice(data, ROWS_AT_ONCE)):
            try:
                columns = self._values([cells for _, cells in rows])
            except ValueError:
                self._blame_a_row(rows)
                raise
            yield from (tuple(column[i, ...] for column in columns) for i in range(len(rows)))

    def _find_columns(self, parts: list[str], wanted: list[str]) -> list[int]:
        skip, distinct = self._options.skip_rows, list(dict.fromkeys(wanted))
        given = [part for part in parts if not SPAN.fullmatch(part)]
        header = header_with(self._path, given or distinct, skip or 0)
        if header and header.is_sure:
            self._delimiter, self._header = header.delimiter, header.cells
            self._start, self._names = max(header.row, skip or 0), names_in(header.cells)
            places = chosen_columns(parts, distinct, self._names)
            is_each_once = len(places) == len(distinct)
            return [places[distinct.index(name)] for name in wanted] if is_each_once else places
        self._delimiter, self._start = even_delimiter(self._path, skip or 0), skip or 0
        is_text_file = self._path.suffix.lower() == ".txt" and self._delimiter != "\t"
        self._is_lines = is_text_file and self._size == 1 and not parts
        is_unsaid = skip is None and not self._is_lines
        if header and is_unsaid:
            advice = f"add --skip-rows {header.row - 1} if so, or --skip-rows 0 if there is none"
            raise ValueError(f"row {header.row} could be the header: {advice}")
        # A lone input that was fitted on no column may have any header, as it takes any frame.
        has_names = self._size > 1 or wanted != [self._fields[0].spec.name]
        required = given or (distinct if has_names and is_unsaid and not parts else [])
        return self._find_by_place(parts, required, is_unsaid)

    def _find_by_place(self, parts: list[str], required: list[str], may_head: bool) -> list[int]:
        """For a sheet with no row that names the columns."""
        rows = ((row, trimmed(cells)) for row, cells in self._rows() if row > self._start and cells)
        row, first = next(rows, (0, []))
        if not first:
            raise ValueError("it has no examples")
        try:
            find_columns(required, first)
        except ValueError as error:
            advice = "Choose with --columns, or if there is no header, add --skip-rows 0"
            raise ValueError(f"{error}. {advice}") from None
        if not parts and len(first) > self._size:
            shown = ", ".join(repr(cell[:40]) for cell in first[:12])
            raise ValueError(f"row {row} has the cells {shown}: choose with --columns")
        places = chosen_columns(parts, [], []) or list(range(self._size))
        if may_head:
            named = [cell for i, cell in enumerate(first) if i in places]
            self.warnings.append(question_header(row, named))
            self._start = row
        return places

    def _rows(self) -> Iterator[Row]:
        lines = lines_of(self._path)
        if self._is_lines:  # plain text, in which a quotation mark is only that
            return ((i, [line.rstrip("\r\n")]) for i, line in enumerate(lines, 1) if line.strip())
        return rows_of(lines, self._delimiter, as_written=True)

    def _data(self) -> Iterator[Row]:
        """The rows of examples, each with a cell in every column that is read."""
        if self._delimiter == UNDIVIDED:  # where an empty cell is missing text, and no empty row
            rows: Iterator[Row] = (row for row in self._rows() if row[0] > self._start)
        else:
            skips = self._options.skip_empty_rows
            rows = examples_below(self._rows(), self._start, self._header, skips)
        width = len(self._names) or (None if self._options.columns else self._size)
        for row, cells in rows:
            if width and len(cells) != width:
                # A lone cell is more likely a note. Between spaces, a missing one leaves no trace.
                is_short = len(cells) == 1 or (self._delimiter == " " and len(cells) < width)
                if is_short or len(trimmed(cells)) > width:
                    advice = "delete it, if it is a note" if is_short else "quote any text in it"
                    count = f"{len(cells)} cell" + "s" * (len(cells) > 1)
                    raise ValueError(f"row {row}: it has {count}, not {width}: {advice}")
            yield row, cells + [""] * (self._width - len(cells))

    def _survey(self) -> int:
        """The number of examples. A category that the model never saw draws a warning."""
        texts = [(f, i) for f, own in zip(self._fields, self._places) if f.is_text for i in own]
        count, novel = 0, dict[int, str]()
        for row, cells in self._data():
            count += 1
            for field, i in texts:
                if i not in novel and (novelty := field.novelty(cells[i])):
                    novel[i] = f"{novelty} in row {row}, column {self._label(i)}"
        if novel:
            self.warnings.append(f"the model does not know {'; or '.join(novel.values())}")
        return count

    def _label(self, place: int) -> str:
        return repr(self._names[place]) if place < len(self._names) else str(place + 1)

    def _values(self, rows: list[list[str]]) -> list[Array]:
        columns = []
        for field, places in zip(self._fields, self._places):
            labels = [self._label(i) for i in places] * len(rows)
            columns.append(
                field.values([row[i] for row in rows for i in places], labels, self._mark)
            )
        for cells in rows if self._has_numbers else ():
            if not any(field.knows(next(filter(None, cells), "")) for field in self._fields):
                refuse_total(trimmed(cells))
        return columns

    def _blame_a_row(self, rows: list[Row]) -> None:
        for row, cells in rows:
            try:
                self._values([cells])
            except ValueError as error:
                may_head = row == self._start + 1 and not any(is_number(x.strip()) for x in cells)
                advice = f" (if this is a heading, add --skip-rows {row})" * may_head
                raise ValueError(f"row {row}: {error}{advice}") from None
