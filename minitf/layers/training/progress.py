"""The progress of `fit`: a bar that redraws itself where that works, and plain lines in a log."""

from __future__ import annotations

import numbers
import shutil
import sys
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from minitf.support.text import encodable, printable

BAR_WIDTH = 20
REDRAW_SECONDS = 0.1
LOG_SECONDS = 30  # a long epoch shows now and then that it is alive


class Progress:
    """`verbose` is 0 for silence, 1 for a bar if there is a screen, and 2 for a line an epoch."""

    def __init__(self, verbose: int, epochs: int, steps: int | None) -> None:
        self._verbose, self._epochs, self._steps = verbose, epochs, steps
        self._is_terminal = getattr(sys.stdout, "isatty", bool)()
        is_notebook = type(sys.stdout).__module__.startswith(
            ("ipykernel", "google.colab", "pyodide")
        )
        self._redraws = verbose == 1 and (self._is_terminal or is_notebook)
        self._done = 0
        self._drawn = 0  # the length of the line that is still open

    def start(self, epoch: int) -> None:
        self._title = f"Epoch {epoch + 1:>{len(str(self._epochs))}}/{self._epochs}"
        self._steps = self._done or self._steps  # a stream's length shows in its first epoch
        self._started = monotonic()
        self._due = self._started + (0 if self._redraws else LOG_SECONDS)

    def update(self, done: int, logs: Callable[[], Mapping[str, Any]]) -> None:
        """`done` batches are finished. `logs` is called only if something is to be shown."""
        self._done = done
        if self._verbose != 1 or (now := monotonic()) < self._due:
            return
        steps = self._steps if self._steps and done <= self._steps else None
        if steps:
            left = duration((now - self._started) / done * (steps - done))
            parts = [f"{done:>{len(str(steps))}}/{steps}", f"{left} left"]
        else:
            parts = [f"{done}/?", f"{duration(now - self._started)} so far"]
        parts = [self._title, *parts, *figures(logs())]
        pause = REDRAW_SECONDS if self._redraws else LOG_SECONDS
        self._due = now + max(pause, 10 * (monotonic() - now))  # a figure such as AUC can be slow
        if not self._redraws:
            self._write("  ".join(parts), "\n")
            return
        if steps:
            full, empty = "█░" if encodable("█░") == "█░" else "=."
            parts.insert(1, (full * (BAR_WIDTH * done // steps)).ljust(BAR_WIDTH, empty))
        # A carriage return cannot go back over a line that has wrapped.
        room = shutil.get_terminal_size().columns - 1 if self._is_terminal else 120
        while len(parts) > 1 and len(encodable("  ".join(parts))) > room:
            parts.pop(-1 if len(parts) > (5 if steps else 4) else 1)
        self._write("  ".join(parts), "")

    def finish(self, logs: Mapping[str, Any]) -> None:
        if self._verbose:
            elapsed = duration(monotonic() - self._started)
            self._write("  ".join([self._title, elapsed, *figures(logs)]), "\n")

    def close(self) -> None:
        """End an open line, so that a traceback starts on its own."""
        if self._drawn:
            print(flush=True)
            self._drawn = 0

    def _write(self, line: str, end: str) -> None:
        line = encodable(line).ljust(self._drawn)
        print("\r" * bool(self._drawn) + line, end=end, flush=True)
        self._drawn = 0 if end else len(line)


def figures(logs: Mapping[str, Any]) -> list[str]:
    return [
        f"{printable(name)} {_rounded(float(value))}"
        for name, value in logs.items()
        if isinstance(value, numbers.Real)
    ]


def _rounded(value: float) -> str:
    return f"{value:.4f}" if 1e-3 <= abs(value) < 1e5 or not value else f"{value:.2e}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{seconds:.1f}s"
