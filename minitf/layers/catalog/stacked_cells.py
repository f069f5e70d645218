"""Several recurrent cells that act as one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minitf.core.arguments import as_flag
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import each_shape
from minitf.layers.base.symbolic import as_list
from minitf.layers.catalog.nested import as_layer
from minitf.layers.catalog.unrolling import RNNCell, output_size, require_states


class StackedRNNCells(RNNCell):
    """Cells that act as one, each feeding the next.

    The last cell's states come first, as in TensorFlow.js. Keras's order is
    `reverse_state_order=False`. Within a stack, dropout is drawn anew at each step.

    >>> tf.layers.stacked_rnn_cells([tf.layers.gru_cell(4), tf.layers.lstm_cell(3)]).state_size
    [3, 3, 4]
    """

    def __init__(
        self, cells: Sequence[RNNCell], *, reverse_state_order: bool = True, **common: Any
    ) -> None:
        super().__init__(**common)
        op = "stacked_rnn_cells"
        if not isinstance(cells, list | tuple) or not cells:
            raise bad_argument(op, "cells", "be a list of cells", describe(cells), TypeError)
        self.cells: list[RNNCell] = [as_layer(cell, RNNCell, "cells", op) for cell in cells]
        if len(set(self.cells)) < len(self.cells):
            raise bad_argument(op, "cells", "each be a different cell", repr(cells))
        if any(cell._step_rank != self._step_rank for cell in self.cells):
            raise bad_argument(op, "cells", "each take vectors, and not images", repr(cells))
        self.reverse_state_order = as_flag(reverse_state_order, "reverse_state_order", op)
        self.state_size = [n for cell in self._listed() for n in as_list(cell.state_size)]
        self.output_size = output_size(self.cells[-1])

    def _listed(self) -> list[RNNCell]:
        """The cells in the order of their states."""
        return self.cells[::-1] if self.reverse_state_order else self.cells

    def build(self, input_shape: Any) -> None:
        shape = each_shape(input_shape)[0]
        for i, cell in enumerate(self.cells):
            cell._ensure_built(shape, scope=f"RNNCell_{i}/")
            shape = (shape[0], output_size(cell))

    def call(self, inputs: list[Tensor]) -> list[Tensor]:
        x, *given = as_list(inputs)
        require_states(self.name, given, self._state_shapes(x.shape), "states")
        states = {cell: [given.pop(0) for _ in as_list(cell.state_size)] for cell in self._listed()}
        for cell in self.cells:
            x, *states[cell] = cell([x, *states[cell]])
        return [x, *(state for own in states.values() for state in own)]
