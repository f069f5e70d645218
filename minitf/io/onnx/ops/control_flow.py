"""Branches and loops. They run in Python, so a trace holds the way that was taken, with guards."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io.graph.loops import count_pass
from minitf.io.onnx.op import Body, Ints, Op, Settings, Types
from minitf.ops.shape.constructors import scalar
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import stack


def _if(condition: Tensor, *, then_branch: Body, else_branch: Body) -> list[Any]:
    return then_branch() if condition else else_branch()


def _loop(
    limit: Tensor | None = None, condition: Tensor | None = None, *carried: Any, body: Body
) -> list[Any]:
    """The body gives the next condition, the next `carried` values, and a row of each other."""
    goes_on = scalar(True, "bool") if condition is None else condition
    rows: list[Sequence[Tensor]] = []
    for number in itertools.count() if limit is None else range(limit.item()):
        if not goes_on:
            break
        count_pass()
        goes_on, *results = body(scalar(number, "int64"), goes_on, *carried)
        carried = tuple(results[: len(carried)])
        rows.append(results[len(carried) :])
    columns = range(1 + len(carried), len(body.types))
    return [*carried, *(_stacked([row[i] for row in rows], body, n) for i, n in enumerate(columns))]


def _scan(
    *inputs: Tensor,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
    opset: int,
) -> list[Tensor]:
    """A loop along an axis of each of the last inputs. The others are its states."""
    count = len(inputs) - num_scan_inputs
    states, steps = inputs[:count], []
    for i, x in enumerate(inputs[count:]):
        steps.append(x.unstack(_nth(scan_input_axes, i))[:: _sign(scan_input_directions, i)])
    rows = []
    for elements in zip(*steps, strict=True):
        count_pass()
        results = body(*states, *elements)
        states = tuple(results[:count])
        rows.append(results[count:])
    outputs = []
    for i in range(len(body.types) - count):
        column = [row[i] for row in rows[:: _sign(scan_output_directions, i)]]
        outputs.append(_stacked(column, body, count + i, _nth(scan_output_axes, i)))
    return [*states, *outputs]


def _check_scan(settings: Settings) -> None:
    if settings["opset"] < 9:
        raise ValueError("its form in opset 8, with a batch axis, is not supported")
    if not 0 < settings["num_scan_inputs"] <= len(settings["body"].schedule.fed):
        raise ValueError("'num_scan_inputs' must count some of its inputs")


def _nth(values: Ints, number: int) -> int:
    return values[number] if values else 0


def _sign(directions: Ints, number: int) -> int:
    return -1 if _nth(directions, number) else 1


def _stacked(rows: list[Tensor], body: Body, output: int, axis: int = 0) -> Tensor:
    """With no rows, the shape of one is known only from what the body declares."""
    if rows:
        return stack(rows, axis)
    sizes, type = [size or 0 for size in body.shapes[output] or ()], body.types[output]
    sizes.insert(axis % (len(sizes) + 1), 0)
    return zeros(sizes, type.dtype if type else "float32")


def _branch_types(types: Types, settings: Settings) -> Types:
    pairs = zip(settings["then_branch"].types, settings["else_branch"].types, strict=True)
    return [one or other for one, other in pairs]


OPS = {
    "If": Op(_if, _branch_types, outputs=None),
    "Loop": Op(_loop, lambda _, settings: settings["body"].types[1:], outputs=None),
    "Scan": Op(_scan, lambda _, settings: settings["body"].types, outputs=None, check=_check_scan),
}
