"""Place every temporary in one block of memory. An elementwise op may overwrite its input."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence

from minitf.codegen.c.rolling import Call
from minitf.codegen.loops.kernels import ELEMENTWISE
from minitf.codegen.loops.operations import Operation, is_whole
from minitf.program.lowering.plan import Buffer
from minitf.program.passes.buffer_planning import Lifetime


def plan(
    calls: Sequence[Call], temporaries: Collection[Buffer]
) -> tuple[dict[Buffer, int], int, dict[Operation, Buffer]]:
    """Where each of `temporaries` starts in the block, its size, and what calls overwrite."""
    first_use, last_use = _uses(calls)
    lifetimes: list[Lifetime] = []
    slots: dict[Buffer, int] = {}  # into `lifetimes`. A buffer shares that of one it overwrites
    overwritten = {}
    for result in (buffer for buffer in first_use if buffer in temporaries):
        at, last = first_use[result], last_use[result]
        operation, inputs = calls[at].operation, calls[at].pointers[1:]
        dying = [x.buffer for x in inputs if last_use[x.buffer] == at and x.buffer in slots]
        if spare := [x for x in dying if _may_overwrite(operation, x, result)]:
            overwritten[operation] = min(spare, key=slots.__getitem__)
            slots[result] = slot = slots[overwritten[operation]]
            lifetimes[slot] = lifetimes[slot]._replace(last=last)
        else:
            slots[result] = len(lifetimes)
            lifetimes.append(Lifetime(at, last, result.size))
    offsets = _place_largest_first(lifetimes)
    size = max((offset + life.size for offset, life in zip(offsets, lifetimes)), default=0)
    return {buffer: offsets[slot] for buffer, slot in slots.items()}, size, overwritten


def _uses(calls: Sequence[Call]) -> tuple[dict[Buffer, int], dict[Buffer, int]]:
    """From which call to which each buffer is alive, in the order of the first.

    What a loop did not make, or fills a piece at a time, has to last through all of its turns.
    """
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for loop, group in itertools.groupby(enumerate(calls), lambda each: each[1].loop):
        used = [(at, x) for at, call in group for x in call.pointers]
        start, end = used[0][0], used[-1][0]
        lasting = [x.buffer for _, x in used if loop and (x.step or x.buffer in first)]
        for buffer in lasting:
            first.setdefault(buffer, start)
        for at, x in used:
            first.setdefault(x.buffer, at)
            last[x.buffer] = at
        last |= dict.fromkeys(lasting, end + 1)
    return first, last


def _place_largest_first(lifetimes: Sequence[Lifetime]) -> list[int]:
    """`plan_buffers` goes in order of time, which is quicker, but can need a third more memory."""
    neighbours: list[list[int]] = [[] for _ in lifetimes]  # those alive at the same time
    alive: list[int] = []
    for slot, life in enumerate(lifetimes):
        alive = [other for other in alive if lifetimes[other].last >= life.first]
        for other in alive:
            neighbours[slot].append(other)
            neighbours[other].append(slot)
        alive.append(slot)
    offsets: dict[int, int] = {}
    for slot in sorted(range(len(lifetimes)), key=lambda slot: -lifetimes[slot].size):
        taken = [(offsets[n], lifetimes[n].size) for n in neighbours[slot] if n in offsets]
        offsets[slot] = 0
        for start, size in sorted(taken):
            if offsets[slot] + lifetimes[slot].size <= start:
                break
            offsets[slot] = max(offsets[slot], start + size)
    return [offsets[slot] for slot in range(len(lifetimes))]


def _may_overwrite(operation: Operation, buffer: Buffer, result: Buffer) -> bool:
    """Only if each element is read just before the same element is written."""
    out = operation.output
    views = [x for x in operation.reads() if x.buffer is buffer]
    same_places = all(is_whole(x) and x.shape == out.shape for x in views)
    is_elementwise = all(part.op in ELEMENTWISE for part in operation.parts())
    return is_elementwise and out.buffer is result and is_whole(out) and same_places
