"""Merge chains of operations, so that what passes between them needs no memory.

Unlike the groups of `program/passes/fusion.py`, each chain is one short expression with one result.
It is elementwise, except that it may start with a matmul or a convolution, and pool the latter.
"""

from __future__ import annotations

import collections

from minitf.codegen.c.products import as_product, fits_in_tiles
from minitf.codegen.loops.kernels import ELEMENTWISE
from minitf.codegen.loops.operations import LoopProgram, Operation, is_whole
from minitf.program.lowering.plan import Buffer, Region

MAX_FUSED = 6  # elementwise ops in one expression; more would be hard to read


def fuse(program: LoopProgram) -> list[Operation]:
    operations, temporaries = program.operations, program.temporaries()
    uses = collections.Counter(x.buffer for operation in operations for x in operation.reads())
    waiting: dict[Buffer, Operation] = {}  # results that are read just once, and could be merged
    merged = set()
    for operation in operations:
        if operation.op in ("matmul", "convolve"):
            # A chain that ran on from one step of a loop to the next would make the steps unalike.
            waiting.clear()
        for i, x in enumerate(operation.inputs):
            if isinstance(x, Region) and (maker := waiting.get(x.buffer)) and is_whole(x):
                operation.inputs[i] = maker
                if _is_one_loop(operation, maker, x):
                    merged.add(maker)
                else:
                    operation.inputs[i] = x
        result = operation.buffer
        may_merge = operation.op in ELEMENTWISE or operation.parts()[1:] or as_product(operation)
        if may_merge and result in temporaries and uses[result] == 1 and is_whole(operation.output):
            waiting[result] = operation
    return [operation for operation in operations if operation not in merged]


def _is_one_loop(operation: Operation, maker: Operation, x: Region) -> bool:
    """Whether it can be, now that `maker` stands in the place of its input `x`."""
    if operation.op == "max_pool":
        return fits_in_tiles(operation)
    if operation.op not in ELEMENTWISE or x.shape != operation.output.shape:
        return False
    elementwise = [part.op in ELEMENTWISE for part in operation.parts()]
    if sum(elementwise) > MAX_FUSED:
        return False
    return x.shape == maker.output.shape if all(elementwise) else fits_in_tiles(operation)
