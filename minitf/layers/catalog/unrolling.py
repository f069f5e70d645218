"""What a recurrent layer asks of a cell, and the loop that takes a cell along a sequence."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import sizes_agree
from minitf.layers.base.symbolic import PartialShape, as_list
from minitf.ops.shape.creation import zeros

# From one step's input and the states, that step's output and the new states.
CellStep: TypeAlias = Callable[[Tensor, list[Tensor]], tuple[Tensor, list[Tensor]]]


class RNNCell(Layer):
    """One step of a recurrent layer: `call` takes `[x, *states]`, and returns `[y, *states]`.

    A subclass sets `state_size`, and `output_size` if that is not the size of its first state.

    >>> class Total(tf.layers.RNNCell):
    ...     state_size = 1
    ...     def call(self, inputs):
    ...         x, total = inputs
    ...         return [total + x, total + x]
    >>> tf.layers.rnn(Total())([[[1], [2], [3]]])
    Tensor([[6.]], dtype=float32)
    """

    _prefixes_weights = False  # files say "lstm/kernel", with no mention of the cell
    _step_rank, _feature_axis = 2, -1  # of one step's input, which is (batch, features)
    state_size: int | Sequence[int]

    def _output_shape(self, step: PartialShape) -> PartialShape:
        """For one step's input of this shape."""
        return (step[0], output_size(self))

    def _state_shapes(self, step: PartialShape) -> list[PartialShape]:
        return [(step[0], size) for size in as_list(self.state_size)]

    def _begin(self, x: Tensor, training: bool) -> tuple[Tensor, CellStep]:
        """Do what can be done for all steps at once. Returns the steps' inputs, and the step."""

        def step(x: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            output, *states = self([x, *states], training=training)
            return output, states

        return x, step


def output_size(cell: RNNCell) -> int:
    return int(getattr(cell, "output_size", as_list(cell.state_size)[0]))


def require_states(op: str, states: Sequence[Tensor], shapes: Sequence[Any], name: str) -> None:
    if len(states) != len(shapes) or not all(map(sizes_agree, [s.shape for s in states], shapes)):
        raise bad_argument(op, name, f"have shapes {list(shapes)}", [s.shape for s in states])


def steps_of(x: Tensor) -> list[Tensor]:
    """x[:, 0], x[:, 1] and so on.

    The gradient of a slice is as large as what it was cut from. Cutting each of n steps from the
    whole would make the backward pass cost n squared, and cutting by halves costs n log n, in
    copies that are cheap beside the n steps themselves.
    """
    length = x.shape[1]
    if length <= 4:
        return [x[:, t] for t in range(length)]
    return steps_of(x[:, : length // 2]) + steps_of(x[:, length // 2 :])


def run_steps(
    step: CellStep,
    x: Tensor,
    states: list[Tensor],
    mask: Tensor | None,
    zero_masked: bool,
    zero_leading: bool,
) -> tuple[list[Tensor], list[Tensor]]:
    """The output of every step, and the last states. A masked step leaves the states alone."""
    outputs: list[Tensor] = []
    if mask is not None:
        mask = mask.reshape(mask.shape + (1,) * (x.rank - 2))
    for t, x_t in enumerate(steps_of(x)):
        output, new_states = step(x_t, states)
        if mask is not None:
            is_real = mask[:, t]
            if zero_masked or (not outputs and (zero_leading or states[0].shape != output.shape)):
                stand_in = zeros([], output.dtype)
            else:
                stand_in = outputs[-1] if outputs else states[0]
            output = output.where(is_real, stand_in)
            new_states = [new.where(is_real, old) for new, old in zip(new_states, states)]
        outputs.append(output)
        states = new_states
    return outputs, states
