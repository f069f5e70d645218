"""Lowering, an instruction at a time. Views vanish, and what has no compiled step is called."""

from __future__ import annotations

import collections
import functools
from collections.abc import Sequence

from minitf.backends.interface import Shape, Storage
from minitf.core.primitive import identity
from minitf.core.tensor import Tensor, packed
from minitf.ops.shape.slicing import Ranges, ranges_along
from minitf.program.interpreter import Seeds, apply
from minitf.program.lowering.blocks import BlockBuilder, BlockOperation
from minitf.program.lowering.kernel_steps import KERNEL_STEPS
from minitf.program.lowering.memory import Memory
from minitf.program.lowering.plan import LoweredProgram, LoweredStep, Region
from minitf.program.passes.fusion import CASTS, COMPILED_DTYPES, is_elementwise, suits_kernels
from minitf.program.program import Instruction, Program, Value


def lower(program: Program, strides: Sequence[Shape]) -> LoweredProgram:
    """`strides` are those of the arguments."""
    return _Lowering(program, strides).run()


class _Lowering:
    def __init__(self, program: Program, strides: Sequence[Shape]) -> None:
        self.program, self.memory = program, Memory(program, strides)
        self.regions = self.memory.regions
        # A fused step stores a piece straight into each whole that it is to be part of.
        self.destinations = collections.defaultdict[Value, dict[Instruction, list[Ranges]]](dict)
        for instruction in program.instructions:
            for piece, ranges in _pieces(instruction):
                self.destinations[piece].setdefault(instruction, []).append(ranges)

    def run(self) -> LoweredProgram:
        lowered = self.memory.lowered
        for instruction in self.program.instructions:
            self._lower(instruction)
        lowered.stored = [self._as_storage(y).buffer for y in self.program.writes.values()]
        lowered.results = [self.regions[y] for y in self.program.results]
        lowered.drop_unread_constants()
        lowered.plan_memory()
        return lowered

    def _lower(self, instruction: Instruction) -> None:
        if view := self._view(instruction):
            self.regions[instruction.outputs[0]] = view
        elif instruction.op == "fused":
            body = instruction.attrs["body"]
            self._fused(body.instructions, body.results)
        elif is_elementwise(instruction):
            self._fused([instruction], instruction.outputs)
        elif pieces := _pieces(instruction):
            self._whole(instruction)
            for piece, _ in pieces:
                for place in self._places(piece, instruction):
                    self.memory.copy(self.regions[piece], place)
        elif not (
            instruction.op in KERNEL_STEPS
            and suits_kernels(instruction)
            and KERNEL_STEPS[instruction.op](self.memory, instruction)
        ):
            self._call(instruction)

    def _view(self, instruction: Instruction) -> Region | None:
        op, attrs = instruction.op, instruction.attrs
        if op not in ("identity", "stop_gradient", "transpose", "slice", "broadcast_to", "reshape"):
            return None
        x = self.regions[instruction.inputs[0]]
        if op == "transpose":
            return x.transposed(attrs["perm"])
        if op == "slice":
            return x.sliced(attrs["ranges"])
        if op != "reshape":
            return x.broadcast_to(instruction.outputs[0].shape)
        if suits_kernels(instruction):
            return self.memory.reshaped(x, attrs["shape"])
        return x.reshaped(attrs["shape"])

    def _fused(self, body: Sequence[Instruction], outputs: Sequence[Value]) -> None:
        blocks, made = BlockBuilder(outputs[0].size), dict[Value, BlockOperation]()
        for instruction in body:
            (y,) = instruction.outputs
            operands = [
                made.get(x) or blocks.load(self._operand(x, instruction))
                for x in instruction.inputs
            ]
            kernel = "cast" if instruction.op in CASTS else instruction.op
            made[y] = (
                operands[0] if kernel == "reshape" else blocks.compute(kernel, operands, y.dtype)
            )
        stored: dict[BlockOperation, Region] = {}
        for y in outputs:
            places = self._places(y)
            if self.program.uses[y] > len(places) or not places:
                if made[y] not in stored:  # a value and its reshape share a buffer
                    stored[made[y]] = self.memory.lowered.new_region(y.shape, y.dtype)
                    blocks.store(made[y], stored[made[y]])
                self.regions[y] = stored[made[y]].reshaped(y.shape) or stored[made[y]]
            for place in places:
                blocks.store(made[y], place)
        self.memory.add(blocks.finish(", ".join(instruction.op for instruction in body)))

    def _operand(self, x: Value, user: Instruction) -> Region:
        region = self.memory.in_reading_order(self.regions[x])
        return region if user.op == "reshape" else region.broadcast_to(user.outputs[0].shape)

    def _places(self, piece: Value, only: Instruction | None = None) -> list[Region]:
        """Where `piece` has yet to be stored, in every whole or in `only` one. Do so next."""
        waiting = self.destinations[piece]
        wholes = [only] if only else list(waiting)
        return [self._whole(whole).sliced(at) for whole in wholes for at in waiting.pop(whole, ())]

    def _whole(self, instruction: Instruction) -> Region:
        """The result of putting pieces together. It is made when the first of them is ready."""
        (y,) = instruction.outputs
        if y not in self.regions:
            self.regions[y] = self.memory.lowered.new_region(y.shape, y.dtype)
            if sum(piece.size for piece in instruction.inputs) < y.size:
                self.memory.clear(self.regions[y])
        return self.regions[y]

    def _call(self, instruction: Instruction) -> None:
        reads = [self.regions[x] for x in instruction.inputs]
        writes = [self.memory.new(y) for y in instruction.outputs]
        function = functools.partial(_storages_from, instruction)
        self.memory.add(LoweredStep("call", instruction.primitive.name, reads, writes, function))

    def _as_storage(self, y: Value) -> Region:
        """A buffer that holds just the elements of `y`, in order, as a variable's does."""
        region = self.regions[y]
        if (
            region.is_contiguous
            and region.size == region.buffer.size
            and not region.buffer.is_given
        ):
            return region
        if y.dtype in COMPILED_DTYPES and y.size:
            return self.memory.copy(region)
        copy = Value(y.shape, y.dtype)
        self._call(Instruction(identity, (y,), {}, (copy,)))
        return self.regions[copy]


def _storages_from(instruction: Instruction, inputs: list[Tensor], seeds: Seeds) -> list[Storage]:
    return list(map(packed, apply(instruction, inputs, seeds)))


def _pieces(instruction: Instruction) -> list[tuple[Value, Ranges]]:
    """For an instruction that only puts its inputs in their places, each with its place."""
    op, attrs, inputs = instruction.op, instruction.attrs, instruction.inputs
    if op not in ("embed", "assemble", "concat") or not suits_kernels(instruction):
        return []
    if op != "concat":
        return list(zip(inputs, attrs["places"] if op == "assemble" else [attrs["ranges"]]))
    axis, start, found = attrs["axis"], 0, []
    for piece in inputs:
        span = range(start, start := start + piece.shape[axis])
        found.append((piece, ranges_along(instruction.outputs[0].shape, axis, span)))
    return found
