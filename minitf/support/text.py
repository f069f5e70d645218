"""Users' text, made safe to show."""

from __future__ import annotations

import sys
from typing import TextIO


def printable(text: object) -> str:
    """On one line, with control characters spelled out so that no terminal obeys them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def clipped(text: str, limit: int = 200) -> str:
    """`printable`, and cut to `limit` characters."""
    shown = printable(text[: limit + 1])
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


def encodable(text: str, stream: TextIO | None = None) -> str:
    """`text`, with escapes for what `stream`, or else standard output, cannot encode."""
    encoding = getattr(stream or sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
