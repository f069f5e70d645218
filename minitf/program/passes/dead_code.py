"""Dead code: walk backwards from the outputs, and drop whatever is not reached."""

from __future__ import annotations

import dataclasses

from minitf.core.dtypes import INTEGERS
from minitf.program.program import Instruction, Program

# The ops that raise for some integers. A gather or a scatter has a guard on its indices.
_CHECK_INTEGERS = {"int_div", "floor_div", "mod", "pow"}
_DEPEND_ON_FLOATS = {  # for their errors, or their shapes
    "multinomial", "non_max_suppression", "cholesky", "inv", "solve", "triangular_solve",
}  # fmt: skip


def remove_dead_code(program: Program) -> Program:
    needed, kept = set(program.outputs), list[Instruction]()
    for instruction in reversed(program.instructions):
        if kept and _is_checked_by(instruction, kept[-1]):
            continue
        if not needed.isdisjoint(instruction.outputs) or _may_fail(instruction):
            needed.update(instruction.inputs)
            kept.append(instruction)
    constants = {value: x for value, x in program.constants.items() if value in needed}
    return dataclasses.replace(program, constants=constants, instructions=kept[::-1])


def _may_fail(instruction: Instruction) -> bool:
    """A guard must still fail, and a bad index still raise, even where the result is not used."""
    if not (instruction.op and instruction.outputs) or instruction.op in _DEPEND_ON_FLOATS:
        return True
    dtypes = [x.dtype for x in (*instruction.inputs, *instruction.outputs)]
    if instruction.op == "cast":
        return dtypes == ["int64", "int32"]
    return instruction.op in _CHECK_INTEGERS and dtypes[0] in INTEGERS


def _is_checked_by(guard: Instruction, following: Instruction) -> bool:
    """A gather or a scatter that does run checks its own indices."""
    if guard.op != "guard_range" or following.op not in ("gather", "scatter_add"):
        return False
    x, indices = following.inputs
    size = x.shape[following.attrs["axis"]] if following.op == "gather" else following.attrs["size"]
    return guard.inputs[0] is indices and guard.attrs["allowed"] == range(size)
