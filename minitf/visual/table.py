"""The steps as a table for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from minitf.support.text import clipped
from minitf.visual.formulas import Formulas
from minitf.visual.steps import Step
from minitf.visual.text import brief, columns, show_shape

_LABELS = {
    "seed": "start",
    "unbroadcast": "sum over broadcast",
    "accumulate": "add at fan-out",
}


def table(steps: Sequence[Step], formulas: Formulas) -> str:
    """A row for each result of each step, under a heading for each pass."""
    rows: list[tuple[str, ...] | str] = []
    phase = None
    for step in steps:
        if step.phase != phase:
            phase = step.phase
            rows += [""] * bool(rows)
            rows.append(("line", phase, "", "shape", "value" if phase == "forward" else "gradient"))
        place = str(step.source.line) if step.source else ""
        label = (place, clipped(_LABELS.get(step.kind, step.op), 24))
        for line in formulas.of(step):
            formula = clipped(str(line).replace("tf.", ""), 60)
            rows.append((*label, formula, show_shape(line.value.shape), brief(line.value)))
            label = ("", "")
    cells = [row for row in rows if isinstance(row, tuple)]
    widths = [max(map(columns, column)) for column in zip(*cells)]
    return "\n".join(
        "  ".join(cell + " " * (width - columns(cell)) for cell, width in zip(row, widths)).rstrip()
        for row in rows
    )
