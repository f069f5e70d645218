"""From the cells of a table's columns to the values of one input."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from minitf.cli.reading.numerals import is_number, numerals
from minitf.cli.signature import Array, TensorSpec

# What `pandas.read_csv` takes for a missing value, and so what a model was trained to take for one.
MISSING_TEXT = frozenset([
    "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>",
    "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
])  # fmt: skip
UNDECODED = "\ufffd"  # in the place of a byte that is no UTF-8


class Field:
    """An input, the names of its columns if it has any, and the categories that it knows."""

    def __init__(self, spec: TensorSpec, names: list[str], categories: Iterable[str]) -> None:
        self.spec, self.names, self.is_text = spec, names, spec.dtype == "string"
        self.size = len(names) or spec.example_size or 1
        known = list(categories)
        self._spelling = {_evened(x): x for x in reversed(known)} | {x: x for x in known}

    def values(self, cells: list[str], labels: Sequence[str], mark: str) -> Array:
        """The examples in `cells`, which are row after row. `labels` has one for each cell."""
        if (shape := self.spec.arrange((self.size,))) is None:
            raise ValueError(f"{self.size} columns do not fit {self.spec}")
        if not self.is_text:
            written = numerals([cell.strip() for cell in cells], labels, mark)
            return self.spec.parse(written).reshape(-1, *shape)
        for label, cell in zip(labels, cells):
            if UNDECODED in cell and cell not in self._spelling:
                raise ValueError(f"column {label} holds {cell[:40]!r}: save the file as CSV UTF-8")
        return np.array([*map(self._text, cells)], object).reshape(-1, *shape)

    def knows(self, cell: str) -> bool:
        return cell in self._spelling

    def novelty(self, cell: str) -> str:
        """What to say of a cell that is none of the categories, or else nothing."""
        text = self._text(cell)
        if not (self._spelling and text) or text in self._spelling or UNDECODED in text:
            return ""
        codes = (x for x in self._spelling if is_number(text) and x.lstrip("0") == text)
        hint = f" (did a spreadsheet shorten {code!r}?)" if (code := next(codes, None)) else ""
        return f"{text[:40]!r}{hint}"

    def _text(self, cell: str) -> str:
        """A category as the model spells it. "NA" is missing, unless it is one of them."""
        if cell in self._spelling:
            return self._spelling[cell]
        if self._spelling and (evened := _evened(cell)) in self._spelling:
            return self._spelling[evened]
        return "" if cell.strip() in MISSING_TEXT else cell


def _evened(text: str) -> str:
    """Without the differences that nobody sees: in spaces, and in how an accent is stored."""
    return " ".join(unicodedata.normalize("NFC", text).split())
