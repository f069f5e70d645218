"""The instructions that become one compiled kernel. Each function says whether it could."""

from __future__ import annotations

import math
from collections.abc import Callable

from minitf.program.guards import GuardFailed
from minitf.program.lowering.memory import Memory
from minitf.program.lowering.plan import LoweredStep
from minitf.program.lowering.products import lower_convolution, lower_matmul
from minitf.program.program import Instruction


def _reduce(memory: Memory, instruction: Instruction) -> bool:
    (x,), (y,) = instruction.inputs, instruction.outputs
    best = [memory.lowered.new_region(y.shape, x.dtype)] if instruction.op.startswith("arg") else []
    settings = instruction.op, instruction.attrs["axes"]
    reads, writes = [memory.regions[x]], [*best, memory.new(y)]
    memory.add(LoweredStep("reduce", instruction.op, reads, writes, settings))
    return True


def _rows(memory: Memory, instruction: Instruction) -> bool:
    """Softmax and its kin. The last input is `x` in softmax.pxi, and the one before it `other`."""
    reads = [memory.contiguous(memory.regions[x]) for x in instruction.inputs]
    x, other, each = reads[-1], reads[-2:][0], reads[0]
    out = memory.new(instruction.outputs[0])
    writes = [out]
    if instruction.op == "softmax_cross_entropy":  # its result is a number for each row
        each, out = out, memory.lowered.new_region(x.shape, x.buffer.dtype)
        writes.append(out)
    settings = instruction.op, x, other, out, each
    memory.add(LoweredStep("rows", instruction.op, reads, writes, settings))
    return True


def _gather(memory: Memory, instruction: Instruction) -> bool:
    (x, indices), axis = instruction.inputs, instruction.attrs["axis"]
    rows = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    reads = [
        memory.reshaped(memory.regions[x], rows),
        memory.reshaped(memory.regions[indices], (indices.size,)),
    ]
    memory.add(LoweredStep("gather", "gather", reads, [memory.new(instruction.outputs[0])]))
    return True


def _row_major(memory: Memory, instruction: Instruction) -> bool:
    (x,), (y,) = instruction.inputs, instruction.outputs
    memory.regions[y] = memory.reshaped(memory.contiguous(memory.regions[x]), y.shape)
    return True


def _guard(memory: Memory, instruction: Instruction) -> bool:
    x = memory.contiguous(memory.regions[instruction.inputs[0]])
    settings = instruction.attrs["expected"].tobytes(), GuardFailed
    memory.add(LoweredStep("guard", "guard", [x], [], settings))
    return True


KERNEL_STEPS: dict[str, Callable[[Memory, Instruction], bool]] = {
    **dict.fromkeys(["matmul", "matmul_add"], lower_matmul),
    **dict.fromkeys(["convolve", "fused_convolve"], lower_convolution),
    **dict.fromkeys(["sum", "prod", "max", "min", "argmax", "argmin"], _reduce),
    **dict.fromkeys(["softmax", "softmax_backward"], _rows),
    **dict.fromkeys(["softmax_cross_entropy", "softmax_cross_entropy_backward"], _rows),
    "gather": _gather,
    "row_major": _row_major,
    "guard": _guard,
}
