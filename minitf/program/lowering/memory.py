"""Where each value is while a program is lowered, and the copies that put one in another order."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from minitf.backends.interface import Array, Shape, Strided, View
from minitf.core import layout
from minitf.core.dtypes import DTYPE_NAMES
from minitf.ops.shape.creation import blank_storage
from minitf.program.lowering.blocks import BlockBuilder
from minitf.program.lowering.plan import LoweredProgram, LoweredStep, Region
from minitf.program.program import Program, Value
from minitf.program.sharing import shared

TILED_SIZE = 16384  # as in kernels/transpose.pxi


class Memory:
    def __init__(self, program: Program, strides: Sequence[Shape]) -> None:
        self.program, self.lowered = program, LoweredProgram()
        self.regions: dict[Value, Region] = {}
        self.copies: dict[Region, Region] = {}  # those that are worth using again
        self.panels: dict[Region, Region] = {}  # of constants
        for x in program.inputs:
            self.new(x).buffer.is_given = True
        for x, own in zip(program.arguments, strides):
            self.regions[x] = self.regions[x]._replace(strides=own)
        self.regions |= {x: self.constant(elements) for x, elements in program.constants.items()}
        products = [i for i in program.instructions if i.op in ("matmul", "matmul_add")]
        self.products_with = collections.Counter(
            [(product.inputs[1], product.attrs["transpose_b"]) for product in products]
        )

    def add(self, step: LoweredStep) -> None:
        self.lowered.steps.append(step)

    def new(self, value: Value) -> Region:
        self.regions[value] = self.lowered.new_region(value.shape, value.dtype)
        return self.regions[value]

    def constant(self, x: Strided) -> Region:
        buffer = self.lowered.new_region(x.storage.shape, DTYPE_NAMES[x.storage.dtype]).buffer
        buffer.constant = x.storage
        return Region(buffer, x.shape, x.strides, x.offset)

    def prepared(self, array: Array) -> Region:
        """A constant that the lowering has made, in row-major order."""
        strides = layout.contiguous_strides(array.shape)
        return self.constant(View(shared(array.reshape(-1)), array.shape, strides, 0))

    def clear(self, target: Region) -> None:
        zero = self.constant(View(blank_storage(1, target.buffer.dtype), (), (), 0))
        self.copy(zero.broadcast_to(target.shape), target)

    def copy(self, source: Region, target: Region | None = None) -> Region:
        """Copy to `target`, or else to a new buffer, in row-major order."""
        if target is None and _needs_tiles(source):
            target = self.lowered.new_region(source.shape, source.buffer.dtype)
            self.add(LoweredStep("transpose", "transpose", [source], [target]))
            return target
        target = target or self.lowered.new_region(source.shape, source.buffer.dtype)
        blocks = BlockBuilder(source.size)
        blocks.store(blocks.load(self.in_reading_order(source)), target)
        self.add(blocks.finish("copy"))
        return target

    def contiguous(self, region: Region) -> Region:
        return region if region.is_contiguous else self.copy(region)

    def reshaped(self, region: Region, shape: Shape) -> Region:
        """A view if there is one, and else a copy."""
        return region.reshaped(shape) or self.reshaped(self.copy(region), shape)

    def in_reading_order(self, region: Region) -> Region:
        """`region`, unless reading it row by row would jump all over memory."""
        return self.shared_copy(region) if _needs_tiles(region) else region

    def shared_copy(self, region: Region) -> Region:
        if region not in self.copies:
            self.copies[region] = self.copy(region)
        return self.copies[region]


def _needs_tiles(region: Region) -> bool:
    if region.size < TILED_SIZE:
        return False
    *others, last = [abs(stride) for size, stride in zip(region.shape, region.strides) if size > 1]
    return any(0 < stride < last for stride in others)
