"""The top of a sheet: where its titles and header end, and which column a name stands for."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from minitf.cli.reading.cells import Row
from minitf.cli.reading.numerals import marks_of
from minitf.support.text import clipped

MISSING = re.compile(r"[-+]?(nan|inf|infinity)|#?n/?a|null|none|#\S+[!?]", re.IGNORECASE)
NUMBER_FIRST = re.compile(r"\W*\d")  # as in "12 kg"
SPAN = re.compile(r"([1-9]\d{0,6})(?:-([1-9]\d{0,6}))?")


class Top(NamedTuple):
    header: list[str]  # or else the widest title, if there is one
    row: int  # the first row of data
    cells: list[str]  # and what it holds


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or stands in for one."""
    return bool(marks_of(cell) or MISSING.fullmatch(cell))


def find_top(rows: Iterable[Row], size: int | None, has_spare_columns: bool) -> Top:
    """Pass over the titles and the header, above examples of `size` values."""
    header: list[str] = []
    for (row, cells), (_, below) in itertools.pairwise(itertools.chain(rows, [(0, [])])):
        # pandas leaves the cell above its index empty, which no row of data does.
        is_above_index = not cells[0] and any(below[:1]) and len(header) < len(cells)
        is_numbered = is_above_index and numbered_columns(cells) > 0
        if not is_numbered and not _is_heading(cells, header, size, has_spare_columns):
            return Top(header, row, cells)
        if len(cells) >= len(header) or len(cells) == size:
            header = cells
    raise ValueError("it has no rows of numbers")


def _is_heading(
    cells: list[str], header: list[str], size: int | None, has_spare_columns: bool
) -> bool:
    filled = [cell for cell in cells if cell]
    if filled[0] == "#" or filled[0].startswith("# "):
        return True
    words = [cell for cell in filled if not is_value(cell)]
    has_letters = any(map(str.isalpha, "".join(words)))
    is_short = len(filled) < (size or 0)
    # A title may hold a number, as in "Year, 2024". Below a header, that is a damaged row.
    is_below_header = len(header) >= (size or 1)
    if words == filled:
        is_damaged = is_below_header and cells != header and all(map(NUMBER_FIRST.match, filled))
        return is_short or (has_letters and not is_damaged)
    may_be_title = is_short and not has_spare_columns and not is_below_header
    return may_be_title and has_letters and not is_value(filled[0])


def numbered_columns(cells: list[str]) -> int:
    """How far a row's numbers count from 0, which is how pandas heads columns with no names.

    >>> numbered_columns(["0", "1", "2", "label"]), numbered_columns(["0", "1", "5"])
    (3, 0)
    """
    values = list(filter(is_value, cells))
    return len(values) if values == [str(i) for i in range(len(values))] else 0


def column_names(header: list[str], delimiter: str) -> list[str]:
    """NumPy's `savetxt` puts "# " before a header, which is no part of the names."""
    if delimiter == " " and header[:1] == ["#"]:
        return header[1:]
    return [name.removeprefix("# ") for name in header[:1]] + header[1:]


def places_of(part: str, names: list[str]) -> range:
    """The columns, counted from 0, that one part of --columns stands for.

    >>> places_of("b", ["a", "b"]), places_of("2-5", [])
    (range(1, 2), range(1, 5))
    """
    span = SPAN.fullmatch(part)
    if part not in names:
        part = next((name for name in names if name.casefold() == part.casefold()), part)
    if part and part in names:
        if names.count(part) > 1 or (span and part.isdecimal()):
            advice = "give --columns their places as ranges, such as 2-4 or 3-3"
            raise ValueError(f"{part!r} could mean more than one column: {advice}")
        return range(names.index(part), names.index(part) + 1)
    if not span:
        known = f"its header has {clipped(', '.join(names))}" if names else "it has no header"
        raise ValueError(f"it has no column named {part!r}: {known}")
    first, last = int(span[1]), int(span[2] or span[1])
    if last < first:
        raise ValueError(f"the columns {part} run backwards: list them one by one")
    return range(first - 1, last)
