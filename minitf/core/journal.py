"""The hook that lets a function run a second time just as it did the first.

Only three things make two runs differ: reading a variable, assigning to one, and drawing a seed.
Each of those goes through `remembered`. `checkpoint` is what keeps a journal.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TypeVar

from minitf.core.recorders import state

T = TypeVar("T")


def remembered(topic: Hashable, action: Callable[[], T]) -> T:
    """`action()`, or on a second run what it gave on the first, without doing it again."""
    return action() if state.journal is None else state.journal(topic, action)
