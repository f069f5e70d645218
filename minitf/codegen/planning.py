"""Place every intermediate result in one block of memory, reusing the room of the dead ones."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

from minitf.codegen.kernels import ELEMENTWISE
from minitf.codegen.program import Buffer, Operation


@dataclasses.dataclass(eq=False)
class Room:
    """Memory that one result holds, and then each that overwrites it in place."""

    size: int
    neighbours: list[Room]  # those in use at the same time
    start: int | None = None


def plan(
    operations: Sequence[Operation], results: Collection[Buffer]
) -> tuple[dict[Buffer, int], int]:
    """Where each of `results` starts in the block, and the block's size."""
    last_use = {x.buffer: operation for operation in operations for x in operation.reads()}
    rooms: dict[Buffer, Room] = {}
    live: dict[Buffer, Room] = {}
    for operation in operations:
        result = operation.output.buffer
        dying = [buffer for buffer in live if last_use[buffer] is operation]
        if result in results:
            spare = [live[buffer] for buffer in dying if _may_overwrite(operation, buffer)]
            rooms[result] = live[result] = spare[0] if spare else _new_room(result.size, live)
        for buffer in dying:
            del live[buffer]

    for room in sorted(dict.fromkeys(rooms.values()), key=lambda room: -room.size):
        room.start = _first_gap(room)  # the large go first, and the small fill in around them
    starts = {buffer: room.start or 0 for buffer, room in rooms.items()}
    return starts, max((start + buffer.size for buffer, start in starts.items()), default=0)


def _may_overwrite(operation: Operation, buffer: Buffer) -> bool:
    """Only if each element is read just before the same element is written."""
    views = [x for x in operation.reads() if x.buffer is buffer]
    same_places = all(x.is_whole and x.shape == operation.output.shape for x in views)
    return operation.op in ELEMENTWISE and same_places


def _new_room(size: int, live: dict[Buffer, Room]) -> Room:
    room = Room(size, list(live.values()))
    for neighbour in room.neighbours:
        neighbour.neighbours.append(room)
    return room


def _first_gap(room: Room) -> int:
    start = 0
    for begins, size in sorted((n.start, n.size) for n in room.neighbours if n.start is not None):
        if start + room.size <= begins:
            break
        start = max(start, begins + size)
    return start
