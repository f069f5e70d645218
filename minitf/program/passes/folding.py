"""Constant folding: compute now whatever would come out the same on every run."""

from __future__ import annotations

from minitf.backends.interface import Strided, View
from minitf.core.tensor import from_storage
from minitf.program.passes.rewriting import Rewrite, is_pure
from minitf.program.program import Instruction, Program
from minitf.program.sharing import shared

SMALL = 2**14  # elements. A larger constant is made only from constants that are as large
_SAME_IF_SHAPE_IS = {"identity", "stop_gradient", "reshape", "broadcast_to"}
_VIEWS = {"transpose", "slice", "broadcast_to"}


def fold_constants(program: Program) -> Program:
    rewrite = Rewrite(program)
    for instruction in rewrite:
        inputs, outputs = instruction.inputs, instruction.outputs
        known = [rewrite.constants[x] for x in inputs if x in rewrite.constants]
        if instruction.op in _SAME_IF_SHAPE_IS and inputs[0].shape == outputs[0].shape:
            rewrite.replace(outputs, inputs)
        elif (
            len(known) == len(inputs)
            and is_pure(instruction)
            and _is_worth_keeping(instruction, known)
        ):
            tensors = [from_storage(x.storage, x.shape, x.strides, x.offset) for x in known]
            found = instruction.primitive(*tensors, **instruction.attrs)
            for value, y in zip(outputs, found if isinstance(found, tuple) else [found]):
                is_view = any(y.storage is x.storage for x in known)
                storage = y.storage if is_view else shared(y.storage)
                rewrite.constants[value] = View(storage, y.shape, y.strides, y.offset)
        else:
            rewrite.keep(instruction)
    return rewrite.finish()


def _is_worth_keeping(instruction: Instruction, known: list[Strided]) -> bool:
    """A constant holds its memory for as long as the program lives."""
    limit = max(SMALL, sum(x.storage.size for x in known))
    return instruction.op in _VIEWS or sum(y.size for y in instruction.outputs) <= limit
