"""Reverse mode: write down each call, then walk the list backwards with the chain rule.

Calls are written in the order they ran, so by the time the walk reaches one, everything that
used its output has been visited and the output's gradient is complete. No sort, no recursion.

The sums here are ordinary ops, called as tensor methods, so an outer recorder hears them too.
"""

from __future__ import annotations

from collections.abc import Iterable

from minitf.core import layout
from minitf.core.dtypes import gradient_dtype
from minitf.core.primitive import Gradients
from minitf.core.recorders import Call, Recorder, state
from minitf.core.scopes import HeardBy
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable, read


class Tape(Recorder):
    """The calls that depend on `sources`, and on any trainable variable if `watch_variables`."""

    def __init__(self, sources: Iterable[Tensor] = (), watch_variables: bool = False) -> None:
        super().__init__()
        self.watch_variables = watch_variables
        self.sources = dict.fromkeys(sources)  # a set that remembers its order
        self.tracked = set(self.sources)  # the sources, and all that was computed from them
        self.calls: list[Call] = []

    def add_source(self, tensor: Tensor) -> None:
        self.sources[tensor] = None
        self.tracked.add(tensor)

    def tracks(self, tensor: Tensor) -> bool:
        if self.watch_variables and isinstance(tensor, Variable) and tensor.trainable:
            return True
        return tensor in self.tracked

    def record(self, call: Call) -> None:
        if call.primitive is read and self.tracks(call.inputs[0]):
            self.add_source(call.inputs[0])
        if call.primitive.differentiable and not self.tracked.isdisjoint(call.inputs):
            self.calls.append(call)
            self.tracked.add(call.output)

    def backward(self, seeds: Iterable[tuple[Tensor, Tensor]]) -> dict[Tensor, Tensor]:
        """Given (output, its gradient) pairs, the gradient of each source that is reached.

        This uses the tape up, freeing each call as it goes. To keep one, walk a `replay` of it.
        """
        gradients: dict[Tensor, Tensor] = {}
        for y, seed in seeds:
            self.accumulate(gradients, y, seed)
        with HeardBy(state.recorders):
            while self.calls:
                call = self.take_last()
                y = call.output
                dy = gradients.get(y) if y in self.sources else gradients.pop(y, None)
                if dy is None:  # nothing that matters was computed from y
                    continue
                for x, dx in zip(call.inputs, self.apply_rules(call, dy)):
                    if dx is not None:
                        self.accumulate(gradients, x, self.fit(dx, x))
        return gradients

    def take_last(self) -> Call:
        call = state.differentiating = self.calls.pop()
        self.tracked.discard(call.output)
        return call

    def apply_rules(self, call: Call, dy: Tensor) -> Gradients:
        return call.primitive.gradients(call, dy, [*map(self.tracked.__contains__, call.inputs)])

    def fit(self, dx: Tensor, x: Tensor) -> Tensor:
        """Give `dx` the shape and dtype of `x`, so that no rule has to."""
        dx = dx if dx.shape == x.shape else unbroadcast(dx, x.shape)
        dtype = gradient_dtype(x.dtype)
        return dx if dx.dtype is dtype else dx.cast(dtype)

    def accumulate(self, gradients: dict[Tensor, Tensor], x: Tensor, dx: Tensor) -> None:
        """A tensor that was used several times gets the sum of what each use sends back."""
        gradients[x] = gradients[x] + dx if x in gradients else dx

    def replay(self, sources: Iterable[Tensor]) -> Tape:
        """A new tape with just the calls that depend on `sources`."""
        tape = Tape(sources)
        for call in self.calls:
            tape.record(call)
        return tape


def unbroadcast(dx: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Broadcasting used each element many times, so add up the gradients of its copies."""
    total = dx.sum(layout.stretched_axes(shape, dx.shape))
    return total if total.shape == shape else total.reshape(shape)
