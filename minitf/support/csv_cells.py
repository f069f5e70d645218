"""Cells for a CSV file, in which text stays text."""

from __future__ import annotations

import re
from typing import Any

from minitf.support.text import printable

# A spreadsheet would run a formula, and would turn 007, 1/2 or 1e5 into something else.
NOT_KEPT_AS_TEXT = re.compile(
    r"\s*[-=+@\uff1d\uff0b\uff0d\uff20]|(?!(0|[1-9]\d{0,14})$)\s*[.$(]?\d[-+\d\s.,/:%eE)]*$"
)
# Controls, marks that reorder text, and the bytes of a file name that are no text at all.
UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def csv_cell(value: Any, separator: str = ",") -> str:
    if not isinstance(value, str):
        return str(value)
    text = "'" * bool(NOT_KEPT_AS_TEXT.match(value)) + value
    text = UNSAFE.sub(lambda match: printable(match[0]), text)
    # Some spreadsheets split at semicolons or spaces too, and would find a formula after one.
    needs_quotes = separator in text or re.search(r'[,;"\s]', text)
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text
