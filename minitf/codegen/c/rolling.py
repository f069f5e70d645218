"""Roll repeated runs of calls up into loops, so that a longer sequence needs no more code.

A trace has no loops: a recurrent layer leaves the same calls again and again. Such runs are the
turns of a loop if each argument is, from every turn to the next, one of these:

- in the same array, a fixed step further on, as weights (a step of 0) and the sequence are;
- a result of the same call in its own turn;
- a result of the same call in the turn before. That is a state, and gets an array of its own.
"""

from __future__ import annotations

import bisect
import collections
import dataclasses
from typing import NamedTuple

from minitf.codegen.loops.operations import LoopProgram, Operation, whole
from minitf.program.lowering.plan import Buffer

MIN_TURNS = 3
MAX_TRIES = 16  # how many later calls of the same function may mark the start of the second turn


class Pointer(NamedTuple):
    buffer: Buffer
    offset: int
    step: int = 0  # how far it moves in each turn of the loop


@dataclasses.dataclass(eq=False)
class Loop:
    turns: int


@dataclasses.dataclass(eq=False)
class Call:
    operation: Operation
    function: str  # equal for calls that run the same code
    pointers: list[Pointer]  # to the result, and then to each input
    loop: Loop | None = None


class _Link(NamedTuple):
    """How an argument follows from that of the turn before."""

    step: int = 0
    maker: int | None = None  # of a new array: the call, from the turn's start. A state's is < 0


def roll(calls: list[Call], program: LoopProgram) -> list[Call]:
    return _Rolling(calls, program).run()


class _Rolling:
    def __init__(self, calls: list[Call], program: LoopProgram) -> None:
        self._calls, self._program = calls, program
        self._made_at: dict[Buffer, int] = {}
        self._last_use: dict[Buffer, int] = {}
        self._calls_of: dict[str, list[int]] = collections.defaultdict(list)
        for at, call in enumerate(calls):
            self._made_at.setdefault(call.pointers[0].buffer, at)
            self._last_use |= {x.buffer: at for x in call.pointers}
            self._calls_of[call.function].append(at)
        self._last_use |= {y.buffer: len(calls) for y in program.outputs}

    def run(self) -> list[Call]:
        rolled, start = [], 0
        while start < len(self._calls):
            alike = self._calls_of[self._calls[start].function]
            later = alike[(first := bisect.bisect(alike, start)) : first + MAX_TRIES]
            runs = [(self._count_turns(start, at - start), at - start) for at in later]
            runs = [(turns, length) for turns, length in runs if turns >= MIN_TURNS]
            turns, length = max(runs, key=lambda run: run[0] * run[1], default=(1, 1))
            rolled += self._loop(start, length, turns) if runs else [self._calls[start]]
            start += turns * length
        return rolled

    def _count_turns(self, start: int, length: int) -> int:
        """How many runs of `length` calls from `start` are turns of one loop."""
        links = self._links(start + length, length)
        if links is None or self._first_states(start, length, links) is None:
            return 1
        turns = 2
        while self._links(start + turns * length, length) == links:
            turns += 1
        return turns

    def _links(self, turn: int, length: int) -> list[list[_Link]] | None:
        """For each argument of each call in the turn that starts there, if it can be one."""
        if turn + length > len(self._calls):
            return None
        links: list[list[_Link]] = []
        for at in range(turn, turn + length):
            old, new = self._calls[at - length], self._calls[at]
            # This turn writes over what the one before it made, so nothing later may need that.
            made = old.pointers[0].buffer
            is_lost = made is not new.pointers[0].buffer and self._last_use[made] >= turn + length
            if is_lost or old.function != new.function:
                return None
            links.append([])
            for before, x in zip(old.pointers, new.pointers):
                maker = self._made_at.get(x.buffer, -1) - turn
                is_alike = (before.offset, before.buffer.size) == (x.offset, x.buffer.size)
                if before.buffer is x.buffer:
                    links[-1].append(_Link(step=x.offset - before.offset))
                elif is_alike and maker >= (-length if links[-1] else 0):
                    links[-1].append(_Link(maker=maker))
                else:
                    return None
        return links

    def _first_states(
        self, start: int, length: int, links: list[list[_Link]]
    ) -> dict[int, Buffer] | None:
        """What each state starts as, by its maker. None if the first turn is unlike the others."""
        states: dict[int, Buffer] = {}
        for call, call_links in zip(self._calls[start : start + length], links):
            for x, (_, maker) in zip(call.pointers, call_links):
                made = self._made_at.get(x.buffer, -1) - start
                if maker is None:  # one array serves every turn, so no turn may make it anew
                    fits = made < 0 or links[made][0].maker is None
                elif maker < 0:
                    fits = made < 0 and states.setdefault(maker, x.buffer) is x.buffer
                else:
                    fits = made == maker
                if not fits or (maker is not None and links[maker][0].maker is None):
                    return None
        return states

    def _loop(self, start: int, length: int, turns: int) -> list[Call]:
        """The last turn's calls are the body, so what follows finds its results where they were."""
        links = self._links(start + length, length)
        assert links is not None
        first_states = self._first_states(start, length, links) or {}
        last = self._calls[start + (turns - 1) * length : start + turns * length]
        states = {
            maker: self._program.new_region("", (x.size,), x.dtype).buffer
            for maker, x in first_states.items()
        }
        body, loop = [], Loop(turns)
        for call, call_links in zip(last, links):
            pointers = [
                Pointer(states.get(maker or 0, x.buffer), x.offset - (turns - 1) * step, step)
                for x, (step, maker) in zip(call.pointers, call_links)
            ]
            body.append(Call(call.operation, call.function, pointers, loop))
        return [
            *(_copy(first_states[maker], state, "first state") for maker, state in states.items()),
            *body,
            *(
                _copy(last[maker].pointers[0].buffer, state, "next state", loop)
                for maker, state in states.items()
            ),
        ]


def _copy(source: Buffer, target: Buffer, label: str, loop: Loop | None = None) -> Call:
    shape = (target.size,)
    operation = Operation("copy", [whole(source, shape)], {}, whole(target, shape), label)
    return Call(operation, "copy", [Pointer(target, 0), Pointer(source, 0)], loop)
