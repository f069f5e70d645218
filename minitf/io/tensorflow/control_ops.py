"""Branches and loops. They run in Python, so a trace holds the way that was taken, with guards.

TensorFlow has two kinds. In the newer, one node calls functions from the graph's library. In the
older, a `Switch` sends its value one way and leaves the other way dead, and a `Merge` takes
whichever is alive. `frames` makes loops of those.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.graph.loops import count_pass
from minitf.io.graph.schedule import DEAD
from minitf.io.tensorflow.attributes import FLAG, FUNCTION, FUNCTIONS, TEXT, TYPE_COUNT, at_least
from minitf.io.tensorflow.op import Op, Settings, or_more

Body: TypeAlias = Callable[..., list[Any]]
MAX_WAYS = 2**10  # out of one switch


def _is_true(x: Tensor) -> bool:
    """A scalar is true unless it is zero or "", and any other tensor unless it is empty."""
    return bool(x) if x.rank == 0 else x.size > 0


def _way(index: Tensor, count: int) -> int:
    """The last way is also the default."""
    number = index.__index__()
    return number if 0 <= number < count else count - 1


def _if(condition: Tensor, *xs: Any, then_branch: Body, else_branch: Body) -> list[Any]:
    return then_branch(*xs) if _is_true(condition) else else_branch(*xs)


def _case(index: Tensor, *xs: Any, branches: Sequence[Body]) -> list[Any]:
    return branches[_way(index, len(branches))](*xs)


def _while(*xs: Any, cond: Body, body: Body) -> Sequence[Any]:
    while _is_true(*cond(*xs)):
        count_pass()
        xs = tuple(body(*xs))
    return xs


def _call(run: Callable[..., Any], least_inputs: int, **functions: Any) -> Op:
    def prepare(settings: Settings, input_count: int) -> Settings:
        if settings.get("branches") == ():
            raise ValueError("attribute 'branches' is empty")
        return {name: settings[name] for name in functions}

    return Op(
        run,
        or_more(least_inputs),
        outputs=lambda settings, _: settings["Tout"],
        prepare=prepare,
        moves=True,
        Tout=TYPE_COUNT,
        **functions,
    )


_IF = _call(_if, 1, then_branch=FUNCTION, else_branch=FUNCTION)
_CASE = _call(_case, 1, branches=FUNCTIONS)
_CALL = _call(lambda *xs, f: f(*xs), 0, f=FUNCTION)
_WHILE = Op(
    _while, or_more(1), outputs=lambda _, count: count, moves=True, cond=FUNCTION, body=FUNCTION
)

CALLS = {
    "Case": _CASE,
    "If": _IF,
    "PartitionedCall": _CALL,
    "StatefulPartitionedCall": _CALL,
    "StatelessCase": _CASE,
    "StatelessIf": _IF,
    "StatelessWhile": _WHILE,
    "While": _WHILE,
}


def _switch_n(x: Any, index: Tensor, num_outs: int) -> list[Any]:
    taken = _way(index, num_outs)
    return [x if way == taken else DEAD for way in range(num_outs)]


def _count_ways(settings: Settings, input_count: int) -> int:
    if settings["num_outs"] > MAX_WAYS:
        raise ValueError(f"attribute 'num_outs' is over the limit, {MAX_WAYS}")
    return int(settings["num_outs"])


def _merge(*xs: Any) -> tuple[Any, Any]:
    for number, x in enumerate(xs):
        if x is not DEAD:
            return x, from_array(np.array(number, np.int32))
    return DEAD, DEAD


SWITCHES = {
    "Switch": Op(lambda x, goes: (DEAD, x) if goes else (x, DEAD), 2, outputs=2, moves=True),
    "_SwitchN": Op(_switch_n, 2, outputs=_count_ways, moves=True, num_outs=at_least(1)),
}
FRAMES = {
    **SWITCHES,
    "Enter": Op(lambda x, **_: x, moves=True, frame_name=TEXT, is_constant=FLAG),
    "Exit": Op(lambda x: x, moves=True),
    "LoopCond": Op(lambda x: x),
    "Merge": Op(_merge, or_more(1), outputs=2, moves=True),
    "NextIteration": Op(lambda x: x, moves=True),
}
