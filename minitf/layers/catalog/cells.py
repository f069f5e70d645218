"""The arithmetic of one step of each recurrent layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.core.arguments import as_choice, as_flag, as_int
from minitf.core.journal import remembered
from minitf.core.recorders import state
from minitf.core.tensor import Tensor
from minitf.layers.base.shapes import each_shape, known_size
from minitf.layers.base.symbolic import as_list
from minitf.layers.base.weights import configured_weight
from minitf.layers.catalog.affine import Affine
from minitf.layers.catalog.noise import as_rate
from minitf.layers.catalog.unrolling import CellStep, RNNCell, require_states
from minitf.layers.settings import activations, constraints, initializers, regularizers
from minitf.ops.nn.dropout import dropout as drop
from minitf.ops.shape.creation import ones
from minitf.ops.shape.joining import concat


class KernelCell(Affine, RNNCell):
    """A cell that works from x @ kernel + bias and h @ recurrent_kernel, where h is its output.

    Each kernel has `_blocks` groups of `units` columns, side by side.
    """

    _blocks = 1
    _window: tuple[int, ...] = ()  # the first axes of the kernels, in a cell that convolves

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        *,
        kernel_initializer: Any = "glorot_normal",
        recurrent_initializer: Any = "orthogonal",
        recurrent_regularizer: Any = None,
        recurrent_constraint: Any = None,
        dropout: float = 0,
        recurrent_dropout: float = 0,
        seed: int | None = None,
        **common: Any,
    ) -> None:
        super().__init__(activation=activation, kernel_initializer=kernel_initializer, **common)
        kind = type(self).__name__
        self.state_size = self.units = as_int(units, "units", kind, minimum=1)
        self.recurrent_initializer = initializers.get(recurrent_initializer)
        self.recurrent_regularizer = regularizers.get(recurrent_regularizer)
        self.recurrent_constraint = constraints.get(recurrent_constraint)
        self.dropout = as_rate(dropout, "dropout", kind)
        self.recurrent_dropout = as_rate(recurrent_dropout, "recurrent_dropout", kind)
        self.seed = None if seed is None else as_int(seed, "seed", kind, minimum=0)
        self._seeds = None if seed is None else np.random.default_rng(self.seed)

    def build(self, input_shape: Any) -> None:
        shape = each_shape(input_shape)[0]
        width = self._blocks * self.units
        features = known_size(self, shape, self._feature_axis, self._step_rank)
        self.kernel = configured_weight(self, "kernel", [*self._window, features, width])
        self.recurrent_kernel = configured_weight(
            self, "recurrent_kernel", [*self._window, self.units, width], "recurrent"
        )
        self._add_bias(width)

    def _project(self, x: Tensor) -> Tensor:
        """The part of each block that does not depend on the state."""
        return x @ self.kernel if self.bias is None else x @ self.kernel + self.bias

    def _step_weights(self) -> list[Tensor]:
        """What every step needs of the weights, read and cut up once for them all."""
        return [self.recurrent_kernel.clone()]

    def _advance(
        self, projected: Tensor, h: Tensor, states: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        """The new states, with the output first. `h` is the first state, after dropout."""
        raise NotImplementedError

    def _begin(self, x: Tensor, training: bool) -> tuple[Tensor, CellStep]:
        if state.journal:  # as in `__call__`, which this takes the place of
            self._announce_settings()
        # Dropout silences the same features at every step: fresh noise would drown the memory.
        batch, kept, weights = x.shape[0], None, self._step_weights()
        if training and self.dropout:
            x = x * self._noise([batch, 1, *x.shape[2:]], self.dropout)
        if training and self.recurrent_dropout:
            kept = self._noise(self._output_shape((batch, *x.shape[2:])), self.recurrent_dropout)

        def step(projected: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
            h = states[0] if kept is None else states[0] * kept
            states = self._advance(projected, h, states, weights)
            return states[0], states

        return self._project(x), step

    def _noise(self, shape: Any, rate: float) -> Tensor:
        seed = None
        if seeds := self._seeds:  # remembered, for a checkpointed call that runs again
            seed = remembered(("seed", self), lambda: int(seeds.integers(2**31)))
        return drop(ones(shape, self.kernel.dtype), rate, seed=seed)

    def call(self, inputs: list[Tensor], training: bool = False) -> list[Tensor]:
        x, *states = as_list(inputs)
        require_states(self.name, states, self._state_shapes(x.shape), "states")
        projected, step = self._begin(x.expand_dims(1), training)
        output, states = step(projected[:, 0], states)
        return [output, *states]


class SimpleRNNCell(KernelCell):
    """h = activation(x @ kernel + bias + h @ recurrent_kernel).

    >>> output, h = tf.layers.simple_rnn_cell(units=3)([tf.ones([5, 2]), tf.zeros([5, 3])])
    >>> output.shape
    (5, 3)
    """

    def _advance(
        self, projected: Tensor, h: Tensor, states: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        (recurrent_kernel,) = weights
        return [self.activation(projected + h @ recurrent_kernel)]


class GatedCell(KernelCell):
    """A cell with gates: factors from 0 to 1, which `recurrent_activation` gives.

    `implementation` is Keras's choice between two ways to the same result, so it changes nothing.
    """

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        *,
        recurrent_activation: Any = "hard_sigmoid",
        implementation: int | None = 2,
        **common: Any,
    ) -> None:
        super().__init__(units, activation, **common)
        self.recurrent_activation = activations.get(recurrent_activation)
        kind = type(self).__name__
        self.implementation = as_choice(implementation or 2, (1, 2), "implementation", kind)


class LSTMCell(GatedCell):
    """Long short-term memory. Its states are the output h and a memory c, which gates guard.

    `unit_forget_bias` starts the forget gate's bias at 1, so that the cell begins by remembering.

    >>> zeros = tf.zeros([5, 3])
    >>> output, h, c = tf.layers.lstm_cell(units=3)([tf.ones([5, 2]), zeros, zeros])
    >>> c.shape
    (5, 3)
    """

    _blocks = 4

    def __init__(
        self,
        units: int,
        activation: Any = "tanh",
        *,
        unit_forget_bias: bool | None = False,
        **common: Any,
    ) -> None:
        super().__init__(units, activation, **common)
        self.unit_forget_bias = as_flag(unit_forget_bias or False, "unit_forget_bias", "lstm")
        self.state_size = (self.units, self.units)

    def _add_bias(self, size: int) -> None:
        if not (self.use_bias and self.unit_forget_bias):
            return super()._add_bias(size)

        def initializer(shape: Sequence[int], dtype: str) -> Tensor:
            n, usual = self.units, self.bias_initializer
            return concat([usual((n,), dtype), ones([n], dtype), usual((2 * n,), dtype)])

        self.bias = self.add_weight(
            "bias", [size], None, initializer, self.bias_regularizer, True, self.bias_constraint
        )

    def _recall(self, h: Tensor, recurrent_kernel: Tensor) -> Tensor:
        return h @ recurrent_kernel

    def _advance(
        self, projected: Tensor, h: Tensor, states: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        blocks = projected + self._recall(h, *weights)
        admit, retain, candidate, reveal = blocks.split(4, self._feature_axis)
        gate = self.recurrent_activation
        c = gate(retain) * states[1] + gate(admit) * self.activation(candidate)
        return [gate(reveal) * self.activation(c), c]


class GRUCell(GatedCell):
    """A gated recurrent unit: a gate chooses between the old output and a candidate.

    The candidate sees the old output through a reset gate. With `reset_after`, Keras's default,
    that gate comes after the recurrent kernel, which then has a bias of its own. TensorFlow.js
    cannot load that kind.

    >>> output, h = tf.layers.gru_cell(units=3)([tf.ones([5, 2]), tf.zeros([5, 3])])
    >>> output.shape
    (5, 3)
    """

    _blocks = 3

    def __init__(
        self, units: int, activation: Any = "tanh", *, reset_after: bool = False, **common: Any
    ) -> None:
        super().__init__(units, activation, **common)
        self.reset_after = as_flag(reset_after, "reset_after", "gru")

    def _add_bias(self, size: int) -> None:
        if self.use_bias:
            self.bias = configured_weight(self, "bias", [2, size] if self.reset_after else [size])

    def _project(self, x: Tensor) -> Tensor:
        if not self.reset_after or self.bias is None:
            return super()._project(x)
        # The gates add both biases alike. Only the candidate's second one waits for the reset.
        second = self.bias[1, : 2 * self.units].pad([[0, self.units]])
        return x @ self.kernel + (self.bias[0] + second)

    def _step_weights(self) -> list[Tensor]:
        n = 2 * self.units  # the gates are the first n columns
        bias = [self.bias[1, n:]] if self.reset_after and self.bias is not None else []
        return [self.recurrent_kernel[:, :n], self.recurrent_kernel[:, n:], *bias]

    def _advance(
        self, projected: Tensor, h: Tensor, states: list[Tensor], weights: list[Tensor]
    ) -> list[Tensor]:
        for_gates, for_candidate, *bias = weights
        n, gate = 2 * self.units, self.recurrent_activation
        retain, reset = gate(projected[:, :n] + h @ for_gates).split(2, 1)
        if self.reset_after:
            recalled = reset * sum(bias, h @ for_candidate)
        else:
            recalled = (reset * h) @ for_candidate
        candidate = self.activation(projected[:, n:] + recalled)
        return [retain * states[0] + (1 - retain) * candidate]
