"""Merge chains of elementwise operations, so that what passes between them needs no memory."""

from __future__ import annotations

import collections

from minitf.codegen.kernels import ELEMENTWISE
from minitf.codegen.program import Buffer, Operation, View

MAX_FUSED = 6  # ops in one expression; more would be hard to read


def fuse(operations: list[Operation]) -> list[Operation]:
    uses = collections.Counter(x.buffer for operation in operations for x in operation.reads())
    waiting: dict[Buffer, Operation] = {}  # elementwise results that are read just once
    merged = set()
    for operation in operations:
        if operation.op not in ELEMENTWISE:
            continue
        for i, x in enumerate(operation.inputs):
            if (
                isinstance(x, View)
                and (maker := waiting.get(x.buffer))
                and x.is_whole
                and x.shape == maker.output.shape == operation.output.shape
                and len(maker.parts() + operation.parts()) <= MAX_FUSED
            ):
                operation.inputs[i] = maker
                merged.add(maker)
        result = operation.output.buffer
        if result.kind == "result" and uses[result] == 1:
            waiting[result] = operation
    return [operation for operation in operations if operation not in merged]
