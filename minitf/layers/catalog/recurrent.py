"""Layers that read a sequence one step at a time, and carry a state from each to the next."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from minitf.core.arguments import as_flag
from minitf.core.convert import as_tensor
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.journal import remembered
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.shapes import each_shape, known_size, sizes_agree
from minitf.layers.base.symbolic import PartialShape, SymbolicTensor, as_list, one_or_list
from minitf.layers.catalog.cells import GRUCell, KernelCell, LSTMCell, SimpleRNNCell
from minitf.layers.catalog.nested import as_layer
from minitf.layers.catalog.stacked_cells import StackedRNNCells
from minitf.layers.catalog.unrolling import (
    RNNCell,
    output_size,
    require_states,
    run_steps,
)
from minitf.layers.settings.configs import setting_names
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import stack
from minitf.runtime.memory import keep


class TakesStates(Layer):
    """A layer whose first states come as `initial_state`, or as inputs after the sequence."""

    def _connect(self, x: Any, keywords: dict[str, Any]) -> Any:
        # Saved models list the states as inputs.
        states = as_list(keywords.get("initial_state"))
        if isinstance(states[0] if states else None, SymbolicTensor):
            x = [*as_list(x), *states]
            keywords = {k: v for k, v in keywords.items() if k != "initial_state"}
        return super()._connect(x, keywords)

    def _apart(self, inputs: Any, initial_state: Any, mask: Any) -> tuple[Tensor, list[Any], Any]:
        """The sequence, the states if any were given, and the sequence's mask."""
        x, *states = as_list(inputs)
        if initial_state is not None:
            if states:
                must = "be left out if states follow the sequence in x"
                raise bad_argument(self.name, "initial_state", must, "both")
            states = as_list(self._as_input(initial_state))
        if isinstance(inputs, list) and isinstance(mask, list):
            mask = mask[0]
        return x, states, mask


class Recurrent(TakesStates):
    """Runs `cell` along axis 1 of an input of shape (batch, steps, features).

    The result is the last step's output, or every step's with `return_sequences`. With
    `return_state` it is a list, in which the last states follow. A `stateful` layer starts each
    batch from the states that the one before left. `unroll` changes nothing, as the loop is
    Python's.

    A masked step repeats the output before it, or gives zeros with `zero_output_for_mask`. Before
    any output it repeats the first state, or gives zeros with `zero_leading_output`. Every step
    is taken as real by this layer with `ignore_mask`, and by later ones without `keep_mask`.
    """

    cell: RNNCell

    def __init__(
        self,
        *,
        return_sequences: bool = False,
        return_state: bool = False,
        go_backwards: bool = False,
        stateful: bool = False,
        unroll: bool = False,
        zero_output_for_mask: bool = False,
        zero_leading_output: bool = False,
        ignore_mask: bool = False,
        keep_mask: bool = True,
        time_major: bool = False,
        input_dim: int | None = None,
        input_length: int | None = None,
        **common: Any,
    ) -> None:
        if input_dim is not None or input_length is not None:
            common.setdefault("input_shape", [input_length, input_dim])
        super().__init__(**common)
        kind = type(self).__name__
        self.return_sequences = as_flag(return_sequences, "return_sequences", kind)
        self.return_state = as_flag(return_state, "return_state", kind)
        self.go_backwards = as_flag(go_backwards, "go_backwards", kind)
        self.stateful = as_flag(stateful, "stateful", kind)
        self.unroll = as_flag(unroll, "unroll", kind)
        self.zero_output_for_mask = as_flag(zero_output_for_mask, "zero_output_for_mask", kind)
        self.zero_leading_output = as_flag(zero_leading_output, "zero_leading_output", kind)
        self.ignore_mask = as_flag(ignore_mask, "ignore_mask", kind)
        self.keep_mask = as_flag(keep_mask, "keep_mask", kind)
        if as_flag(time_major, "time_major", kind):
            raise bad_argument(kind, "time_major", "be False, as the batch comes first", True)
        self.states: list[Tensor] | None = None  #: What a stateful layer holds. None is zeros.

    def build(self, input_shape: Any) -> None:
        shape = each_shape(input_shape)[0]
        step = self._step_shape(shape)
        self._features = step[self.cell._feature_axis]
        self.cell._ensure_built(step)

    def _step_shape(self, shape: Any) -> PartialShape:
        """That of one step, once `shape` is seen to be a sequence that suits the cell."""
        given = known_size(self, shape, self.cell._feature_axis, self.cell._step_rank + 1)
        features = self._features if self.built else given
        if given != features or shape[1] == 0:
            must = f"have at least one step, of {features} features"
            raise bad_argument(self.name, "x", must, f"shape {tuple(shape)}")
        return (shape[0], *shape[2:])

    def compute_output_shape(self, input_shape: Any) -> Any:
        shape, *given = each_shape(input_shape)
        step = self._step_shape(shape)
        states = self.cell._state_shapes(step)
        fit = [sizes_agree(ours[1:], theirs[1:]) for ours, theirs in zip(states, given)]
        if given and (len(given) != len(states) or not all(fit)):
            raise bad_argument(self.name, "initial_state", f"have shapes {states}", given)
        output = (*shape[: 2 if self.return_sequences else 1], *self.cell._output_shape(step)[1:])
        return [output, *states] if self.return_state else output

    def compute_mask(self, x: Any, mask: Any) -> Any:
        return self._apart(x, None, mask)[2] if self.return_sequences and self.keep_mask else None

    def call(
        self, inputs: Any, initial_state: Any = None, mask: Any = None, training: bool = False
    ) -> Any:
        x, states, mask = self._apart(inputs, initial_state, mask)
        shapes = self.cell._state_shapes(self._step_shape(x.shape))
        mask = None if self.ignore_mask else mask
        if mask is not None:
            mask = as_tensor(mask, "mask", self.name).cast("bool")
            if mask.shape != x.shape[:2]:
                raise bad_argument(self.name, "mask", f"have shape {x.shape[:2]}", mask.shape)
        if self.go_backwards:
            x, mask = x.reverse(1), None if mask is None else mask.reverse(1)
        x, step = self.cell._begin(x, training)
        states = self._first_states(states, shapes, x)
        outputs, states = run_steps(
            step, x, states, mask, self.zero_output_for_mask, self.zero_leading_output
        )
        if self.stateful:
            self.reset_states(states)
        y = stack(outputs, 1) if self.return_sequences else outputs[-1]
        return one_or_list([y, *states] if self.return_state else [y])

    def _first_states(self, given: list[Tensor], shapes: list[Any], x: Tensor) -> list[Tensor]:
        if given:
            require_states(self.name, given, shapes, "initial_state")
            return given
        if self.states is None:
            return [zeros(shape, x.dtype) for shape in shapes]
        if (batch := self.states[0].shape[0]) != x.shape[0]:
            must = f"be a batch of {batch}, like the states that it holds until reset_states()"
            raise bad_argument(self.name, "x", must, x.shape[0])
        require_states(self.name, self.states, shapes, "the states that it holds")
        return self.states

    def reset_states(self, states: Any = None) -> None:
        """Have a stateful layer start its next batch from zeros, or from `states`."""
        remembered(("change", f"the states of {self.name}"), lambda: None)
        if states is not None:
            if not self.stateful:
                raise ValueError(f"reset_states: layer {self.name!r} is not stateful")
            given = as_list(self._as_input(states))
            batch = given[0].shape[0] if given[0].shape else None
            shapes = self.cell._state_shapes((batch, *[None] * (self.cell._step_rank - 1)))
            require_states("reset_states", given, shapes, "states")
            # Gradients stop at the start of each batch, and the states outlive any `tidy`.
            states = [keep(stop_gradient(state)) for state in given]
        self.states = states


class RNN(Recurrent):
    """A recurrent layer around any cell, or around a list of cells to stack.

    >>> cells = [tf.layers.lstm_cell(units=8), tf.layers.gru_cell(units=3)]
    >>> tf.layers.rnn(cells, return_sequences=True)(tf.ones([5, 7, 2])).shape
    (5, 7, 3)
    """

    def __init__(self, cell: RNNCell | list[RNNCell], **common: Any) -> None:
        super().__init__(**common)
        if isinstance(cell, list | tuple):
            cell = StackedRNNCells(cell, dtype=self.dtype)
        self.cell = as_layer(cell, RNNCell, "cell", "rnn")

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        # TensorFlow.js writes the cell's settings twice: within it, and again beside the layer's.
        cell = as_layer(config.get("cell"), RNNCell, "cell", "rnn")
        repeated = set(setting_names(type(cell))) - set(setting_names(cls))
        return cls(**{k: v for k, v in config.items() if k not in repeated} | {"cell": cell})


class OwnCell(Recurrent):
    """A recurrent layer that makes its cell, and takes the cell's settings beside its own."""

    _cell_class: ClassVar[type[KernelCell]]

    def __init__(self, units: int, activation: Any = "tanh", **settings: Any) -> None:
        self._start_with_cell(units, activation, **settings)

    def _start_with_cell(self, *first: Any, **settings: Any) -> None:
        for_cell = {name: settings.pop(name) for name in self._cell_settings() if name in settings}
        super().__init__(**settings)
        self.cell = self._cell_class(*first, dtype=self.dtype, **for_cell)

    @classmethod
    def _cell_settings(cls) -> list[str]:
        return [name for name in setting_names(cls._cell_class) if name not in setting_names(Layer)]

    def get_config(self) -> dict[str, Any]:
        of_cell = self.cell.get_config()
        return super().get_config() | {name: of_cell[name] for name in self._cell_settings()}

    @property
    def units(self) -> int:
        """The size of the output."""
        return output_size(self.cell)


class SimpleRNN(OwnCell):
    """A recurrent layer of a `SimpleRNNCell`. It takes the settings of that and of `RNN`.

    >>> weights = [[[1]], [[2]], [0]]
    >>> layer = tf.layers.simple_rnn(1, "linear", return_sequences=True, weights=weights)
    >>> layer([[[1], [1], [1]]]).flatten()
    Tensor([1., 3., 7.], dtype=float32)
    """

    _cell_class = SimpleRNNCell


class LSTM(OwnCell):
    """A recurrent layer of an `LSTMCell`. It takes the settings of that and of `RNN`.

    >>> output, h, c = tf.layers.lstm(units=3, return_state=True)(tf.ones([5, 7, 2]))
    >>> tf.layers.lstm(units=3)(tf.ones([5, 4, 2]), initial_state=[h, c]).shape
    (5, 3)
    """

    _cell_class = LSTMCell


class GRU(OwnCell):
    """A recurrent layer of a `GRUCell`. It takes the settings of that and of `RNN`.

    >>> tf.layers.gru(units=3, return_sequences=True)(tf.ones([5, 7, 2])).shape
    (5, 7, 3)
    """

    _cell_class = GRUCell
