"""A count of the passes through every loop in one run of a graph, since a loop may never end."""

from __future__ import annotations

import contextlib
import contextvars
import dataclasses
from collections.abc import Iterator

from minitf.io.files import limits


@dataclasses.dataclass
class Passes:
    count: int = 0


_passes: contextvars.ContextVar[Passes] = contextvars.ContextVar("passes")


@contextlib.contextmanager
def counting_passes() -> Iterator[Passes]:
    token = _passes.set(passes := Passes())
    try:
        yield passes
    finally:
        _passes.reset(token)


def count_pass() -> None:
    """A loop calls this before each pass."""
    passes = _passes.get()
    passes.count += 1
    if passes.count > limits.MAX_LOOP_PASSES:
        raise ValueError(
            f"the graph's loops have gone round {limits.MAX_LOOP_PASSES} times, which is the "
            "limit. If they do end, raise tf.io.limits.MAX_LOOP_PASSES"
        )
