"""Trace a function to the `Program` that every kind of file is written from."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from minitf.codegen.trace_checks import ExportTracer
from minitf.core import trees
from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.program.passes.common_subexpressions import share_common_subexpressions
from minitf.program.passes.dead_code import remove_dead_code
from minitf.program.passes.folding import fold_constants
from minitf.program.passes.fusion import is_elementwise
from minitf.program.program import Instruction, Program, Value
from minitf.visual.tracing import argument_names


@dataclasses.dataclass
class Export:
    """A program with no variables, seeds or branches, and what a file says about it."""

    program: Program
    input_names: list[str]
    constant_names: dict[Value, str]  # of those that the user named
    result: Any  # a tree of the results' numbers
    title: str = ""
    labels: Sequence[str] = ()  # of the classes, if the model has any
    examples: Sequence[Tensor] = ()  # that were traced, one for each argument


def capture(
    f: Callable[..., Any],
    arguments: Sequence[Any],
    weights: Mapping[str, Tensor],
    input_names: Sequence[str] = (),
) -> Export:
    names = [*input_names] or argument_names(f, arguments)
    tracer = ExportTracer(names)
    result = tracer.trace(f, arguments)
    if not tracer.program.results:
        raise ValueError("export: the function returned no tensors")
    for name, weight in weights.items():
        tracer.name_constant(weight, name)
    for instruction in tracer.program.instructions:  # to repeat one is cheaper than to store it
        instruction.is_checkpointed |= is_elementwise(instruction) or instruction.op == "gather"
    program = remove_dead_code(share_common_subexpressions(fold_constants(tracer.program)))
    numbers = trees.rebuild(result, range(len(program.results)))
    return Export(program, names, tracer.names, numbers, examples=trees.leaves(arguments))


def check_of(instruction: Instruction, program: Program) -> tuple[str, Sequence[Value]] | None:
    """The check that it makes as it runs, and the inputs that this looks at."""
    op, inputs = instruction.op, instruction.inputs
    if op == "check_index":
        return op, inputs
    if not any(y.dtype in INTEGERS for y in instruction.outputs):
        return None
    if op in ("int_div", "floor_div", "mod") and inputs[1] not in program.constants:
        return "check_divisor", inputs[1:]
    if op == "pow":
        return "check_power", inputs
    if op == "cast" and (inputs[0].dtype, instruction.outputs[0].dtype) == ("int64", "int32"):
        return "check_fit", inputs
    return None
