"""Predictions as a table, JSON or CSV. Each is made a line at a time, as the results arrive."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from minitf.cli.signature import Array
from minitf.support.csv_cells import UNSAFE, csv_cell
from minitf.support.text import printable
from minitf.visual.text import columns

TABLE_VALUES = 12  # a table sums up an output that has more
NUMBER_WIDTH = 7  # a sign, a point and five digits


class Result(NamedTuple):
    file: str
    example: int  # counted from 1 in each file
    outputs: list[Array]


class Layout(NamedTuple):
    outputs: list[str]
    labels: list[str]
    files: list[str]  # empty if there is no need to name them
    is_numbered: bool
    is_probability: bool = False  # whether the first output comes from a sigmoid

    def scores(self, result: Result) -> Array:
        """The first output. Of two labels, one probability is that of the second."""
        y = result.outputs[0].ravel()
        is_binary = self.is_probability and y.size == 1 and len(self.labels) == 2
        return np.concatenate([1 - y, y]) if is_binary else y

    def is_labelled(self, result: Result) -> bool:
        """Whether the model's labels name the values of its first output."""
        scores = self.scores(result)
        return scores.dtype.kind == "f" and 0 < len(self.labels) == scores.size

    def keys(self, result: Result) -> dict[str, str | int]:
        """What comes before the values: where the example is from, and its best label."""
        keys: dict[str, str | int] = {}
        if self.files:
            keys["file"] = result.file
        if self.is_numbered:
            keys["example"] = result.example
        if self.is_labelled(result):
            best = _best(self.scores(result))
            keys["label"] = "" if best is None else self.labels[best]
        return keys

    def headings(self, result: Result, output: int) -> list[str]:
        """A name for each value of an output."""
        if output == 0 and self.is_labelled(result):
            return self.labels[-result.outputs[0].size :]
        name, y = self.outputs[output], result.outputs[output]
        if y.size == 1:
            return [name]
        return [name + "".join(f"[{i}]" for i in index) for index in np.ndindex(y.shape)]


def _best(scores: Array) -> int | None:
    return None if np.isnan(scores).any() else int(scores.argmax())


def table(layout: Layout, results: Iterable[Result], is_file: bool) -> Iterator[str]:
    widest = {"file": layout.files, "label": layout.labels}
    text_widths = {k: max(map(columns, map(printable, [k, *v]))) for k, v in widest.items()}
    heading: list[str] = []
    is_abridged = False
    for result in results:
        keys = layout.keys(result)
        cells = [(name, str(value)) for name, value in keys.items()]
        for output, y in enumerate(result.outputs):
            cells += _table_cells(layout, result, output)
            is_abridged |= y.size > TABLE_VALUES
        if (names := [name for name, _ in cells]) != heading:
            heading = names
            # Words go to the left, which a negative width stands for.
            widths = [max(columns(printable(name)), NUMBER_WIDTH) for name in names]
            widths[: len(keys)] = [-text_widths.get(key, -len(key)) for key in keys]
            yield _table_line(heading, widths)
        yield _table_line([value for _, value in cells], widths)
    if is_abridged:
        yield "Large outputs are summed up. For every value, add --format csv or --format json.\n"


def _table_cells(layout: Layout, result: Result, output: int) -> list[tuple[str, str]]:
    name, y = layout.outputs[output], result.outputs[output]
    is_labelled = output == 0 and layout.is_labelled(result)
    is_alone = len(result.outputs) == 1
    cells = []
    if is_alone and not is_labelled and y.ndim == 1 and y.size > 1 and y.dtype.kind == "f":
        cells.append(("argmax", str(_best(y)).replace("None", "")))
    if y.size <= TABLE_VALUES:
        names = layout.headings(result, output)
        if is_alone and not is_labelled and y.size > 1:
            names = [column.removeprefix(name) for column in names]
        return cells + list(zip(names, map(_rounded, y.ravel().tolist())))
    if is_labelled:
        return [("score", _rounded(y.max().item()))]
    cells.append((name.rjust(len(str(y.shape))), str(y.shape)))
    if y.dtype.kind in "fib":
        with np.errstate(all="ignore"):
            figures = {"min": y.min(), "mean": y.mean(dtype=np.float64), "max": y.max()}
        cells += [(f"{key:>8}", _rounded(value.item())) for key, value in figures.items()]
    return cells


def _rounded(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if not abs(value) < 1e6:  # NaN too
        return f"{value:.1e}"
    whole_digits = len(str(int(abs(value))))
    return f"{value:.{max(0, 5 - whole_digits)}f}"


def _table_line(cells: list[str], widths: list[int]) -> str:
    padded = []
    for cell, width in zip(map(printable, cells), widths):
        space = " " * (abs(width) - columns(cell))
        padded.append(cell + space if width < 0 else space + cell)
    return "  ".join(padded).rstrip() + "\n"


def as_json(layout: Layout, results: Iterable[Result], is_file: bool) -> Iterator[str]:
    line = ""  # held back until it is known whether a comma follows
    for result in results:
        record: dict[str, Any] = dict(layout.keys(result))
        if layout.is_labelled(result):
            record["scores"] = dict(zip(layout.labels, _plain(layout.scores(result))))
        record["outputs"] = dict(zip(layout.outputs, map(_plain, result.outputs)))
        yield f"{line},\n" if line else "[\n"
        line = json.dumps(record, ensure_ascii=not is_file, allow_nan=False, default=str)
        line = UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)
    yield f"{line}\n]\n"


def _plain(y: Array) -> Any:
    """Nested lists, with the fewest digits that give each float back. JSON has no NaN."""
    if y.dtype.kind != "f":
        return y.tolist()
    values = [x if math.isfinite(x := float(str(value))) else None for value in y.flat]
    return np.array(values, dtype=object).reshape(y.shape).tolist()


def as_csv(layout: Layout, results: Iterable[Result], is_file: bool) -> Iterator[str]:
    first_shapes = None
    for result in results:
        keys, shapes = layout.keys(result), [y.shape for y in result.outputs]
        if first_shapes is None:
            first_shapes = shapes
            names = [name for i in range(len(shapes)) for name in layout.headings(result, i)]
            # Without a byte order mark, Excel takes a file to be in the system's old encoding.
            needs_mark = is_file and not all(map(str.isascii, [*names, *layout.files]))
            yield "\ufeff" * needs_mark + ",".join(map(csv_cell, [*keys, *names])) + "\n"
        if shapes != first_shapes:
            change = f"the outputs change shape from {first_shapes} to {shapes}"
            raise ValueError(f"{result.file}: {change}, which CSV cannot hold: use --format json")
        values = [value for y in result.outputs for value in y.flat]
        yield ",".join(map(csv_cell, [*keys.values(), *values])) + "\n"


FORMATS = {"table": table, "json": as_json, "csv": as_csv}
