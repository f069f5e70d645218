"""Reverse mode as a `with` block, in the manner of TensorFlow for Python."""

from __future__ import annotations

from typing import Any, Self

from minitf.core import boundary, trees
from minitf.core.arguments import as_flag
from minitf.core.errors import bad_argument, describe
from minitf.core.gradients import backpropagate
from minitf.core.tape import Tape
from minitf.core.tensor import Tensor


class GradientTape:
    """Records what is computed, inside its block, from watched tensors and trainable variables.

    `gradient` can be called any number of times, unless `persistent` is False: then the first
    call frees the tape as it goes. Nest tapes for higher orders.

    >>> x = tf.tensor(3.0)
    >>> with tf.GradientTape() as tape:
    ...     tape.watch(x)
    ...     y = x * x
    >>> tape.gradient(y, x)
    Tensor(6., dtype=float32)
    """

    def __init__(self, persistent: bool = True, watch_accessed_variables: bool = True) -> None:
        op = "GradientTape"
        watch_variables = as_flag(watch_accessed_variables, "watch_accessed_variables", op)
        self._tape = Tape(watch_variables=watch_variables)
        self._persistent = as_flag(persistent, "persistent", op)
        self._used_up = False

    def __enter__(self) -> Self:
        self._tape.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._tape.__exit__(*exception)

    def watch(self, tensors: Any) -> None:
        """Follow a tensor, or a tree of them, from here on."""
        for tensor in _tensors_of(tensors, "tensors", "watch"):
            self._tape.add_source(tensor)

    def gradient(self, target: Any, sources: Any, dy: Any = None) -> Any:
        """The gradient of `target`, in the form of `sources`: one tensor, or a tree of them."""
        if self._used_up:
            raise ValueError("gradient: this tape has been used, and was not made persistent")
        wanted = _tensors_of(sources, "sources", "gradient")
        for source in wanted:
            if not self._tape.tracks(source):
                got = f"a {describe(source)} that tape.watch was not given"
                raise bad_argument("gradient", "sources", "be watched", got)
        outputs = trees.map_leaves(
            lambda y: y if isinstance(y, Tensor) else boundary.as_outputs(y, "gradient"), target
        )
        replay = self._tape.replay(wanted)
        if not self._persistent:
            self._used_up = True
            self._tape.calls.clear()
            self._tape.tracked.clear()
        return backpropagate(replay, outputs, dy, sources, "gradient")


def _tensors_of(tree: Any, name: str, op: str) -> list[Tensor]:
    """Unlike other arguments, these cannot be converted: a tape knows tensors by identity."""
    found = trees.leaves(tree)
    for leaf in found:
        if not isinstance(leaf, Tensor) or leaf.dtype == "string":
            raise bad_argument(op, name, "be a Tensor of numbers", describe(leaf), TypeError)
    return found
