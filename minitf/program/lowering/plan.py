"""A lowered program: buffers, the regions through which they are seen, and steps."""

from __future__ import annotations

import dataclasses
import math
from typing import Any, NamedTuple

from minitf.backends.interface import NUMPY_DTYPES, Shape, Storage
from minitf.core import layout
from minitf.program.passes.buffer_planning import Lifetime, plan_buffers

CACHE_LINE = 64


@dataclasses.dataclass(slots=True, eq=False)
class Buffer:
    number: int
    dtype: str
    size: int
    is_given: bool = False  # by the caller: an argument or a variable
    constant: Storage | None = None
    arena_offset: int | None = None  # in bytes. Without one, it is an array of its own

    @property
    def itemsize(self) -> int:
        return NUMPY_DTYPES[self.dtype].itemsize


class Region(NamedTuple):
    """Where a value is. Views cost nothing at run time, since they only make another of these."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return layout.is_contiguous(self.shape, self.strides)

    def broadcast_to(self, shape: Shape) -> Region:
        if shape == self.shape:
            return self
        strides = layout.broadcast_strides(self.shape, self.strides, shape)
        return Region(self.buffer, shape, strides, self.offset)

    def transposed(self, perm: Shape) -> Region:
        shape, strides = [self.shape[axis] for axis in perm], [self.strides[axis] for axis in perm]
        return Region(self.buffer, tuple(shape), tuple(strides), self.offset)

    def sliced(self, ranges: tuple[range, ...]) -> Region:
        return Region(self.buffer, *layout.sliced(self.strides, self.offset, ranges))

    def reshaped(self, shape: Shape) -> Region | None:
        strides = layout.reshaped_strides(self.shape, self.strides, shape)
        return None if strides is None else Region(self.buffer, shape, strides, self.offset)


@dataclasses.dataclass(slots=True, eq=False)
class LoweredStep:
    kind: str  # "call", or a key of STEPS in executable.pxi
    name: str  # for people
    reads: list[Region]
    writes: list[Region]
    settings: Any = None
    # A call holds the GIL, so that is when arrays are made and dropped.
    dropped_before: list[Buffer] = dataclasses.field(default_factory=list)
    dropped_after: list[Buffer] = dataclasses.field(default_factory=list)
    allocated_after: list[Buffer] = dataclasses.field(default_factory=list)


class LoweredProgram:
    def __init__(self) -> None:
        self.buffers: list[Buffer] = []  # those that are given come first
        self.steps: list[LoweredStep] = []
        self.results: list[Region] = []
        self.stored: list[Buffer] = []  # in the variables that the program assigns
        self.allocated_first: list[Buffer] = []
        self.arena_bytes = 0

    def new_region(self, shape: Shape, dtype: str) -> Region:
        self.buffers.append(Buffer(len(self.buffers), dtype, math.prod(shape)))
        return Region(self.buffers[-1], shape, layout.contiguous_strides(shape), 0)

    def drop_unread_constants(self) -> None:
        """Such as a folded weight, once it has been packed."""
        read = {region.buffer for step in self.steps for region in step.reads}
        for buffer in set(self.buffers) - read - {y.buffer for y in self.results} - {*self.stored}:
            buffer.constant = None

    def plan_memory(self) -> None:
        """Put each buffer in the arena, unless Python has to see it."""
        first: dict[Buffer, int] = {}
        last: dict[Buffer, int] = {}
        kept = {region.buffer for region in self.results} | set(self.stored)
        arrays = set(kept)
        for at, step in enumerate(self.steps):
            for buffer, *_ in step.reads + step.writes:
                if not buffer.is_given and buffer.constant is None:
                    first.setdefault(buffer, at)
                    last[buffer] = at
                    if step.kind == "call":
                        arrays.add(buffer)
        temporaries = [buffer for buffer in first if buffer not in arrays]
        lines = [-(-b.size * b.itemsize // CACHE_LINE) for b in temporaries]
        offsets, total = plan_buffers(
            [Lifetime(first[b], last[b], n) for b, n in zip(temporaries, lines)]
        )
        for buffer, offset in zip(temporaries, offsets):
            buffer.arena_offset = offset * CACHE_LINE
        self.arena_bytes = total * CACHE_LINE
        self._schedule(
            {b: at for b, at in first.items() if b in arrays},
            {b: at for b, at in last.items() if b in arrays and b not in kept},
        )

    def _schedule(self, first: dict[Buffer, int], last: dict[Buffer, int]) -> None:
        """Make each array at the call before its first use, and drop it at that after its last."""
        allocations, unused = self.allocated_first, list[Buffer]()
        for at, step in enumerate(self.steps):
            touched = dict.fromkeys([region.buffer for region in step.reads + step.writes])
            finished = [buffer for buffer in touched if last.get(buffer) == at]
            if step.kind == "call":
                step.dropped_before, step.dropped_after = unused, finished
                allocations, unused = step.allocated_after, []
            else:
                allocations += [buffer for buffer in touched if first.get(buffer) == at]
                unused += finished
