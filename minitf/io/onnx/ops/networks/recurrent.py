"""RNN, GRU and LSTM: three cells, and one loop that runs any of them in each direction.

x is (steps, batch, inputs), and a state is (directions, batch, units). `layout` 1 puts the batch
first. Each weight has the directions on its first axis, and then one block of rows for each gate.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeAlias

from minitf.core.tensor import Tensor
from minitf.io.graph.loops import count_pass
from minitf.io.onnx.op import Floats, Op, Settings, Texts
from minitf.io.onnx.ops.networks import activations as nn
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.indexing.gathering import check_indices
from minitf.ops.linalg.products import matmul
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import zeros
from minitf.ops.shape.joining import stack

Direction: TypeAlias = Literal["forward", "reverse", "bidirectional"]
Activation: TypeAlias = Callable[[Tensor], Tensor]
# From a step's input, which has been through W, and the states, to the new states. h comes first.
Cell: TypeAlias = Callable[..., list[Tensor]]


def _affine(x: Tensor, alpha: float = 1.0, beta: float = 0.0) -> Tensor:
    return x * alpha + beta


def _scaled_tanh(x: Tensor, alpha: float = 1.0, beta: float = 1.0) -> Tensor:
    return (x * beta).tanh() * alpha


# Each with the settings that it takes from `activation_alpha` and `activation_beta`.
_ACTIVATIONS: dict[str, tuple[Callable[..., Tensor], Texts]] = {
    "relu": (lambda x: x.relu(), ()),
    "tanh": (lambda x: x.tanh(), ()),
    "sigmoid": (lambda x: x.sigmoid(), ()),
    "softplus": (lambda x: x.softplus(), ()),
    "softsign": (nn.softsign, ()),
    "elu": (nn.elu, ("alpha",)),
    "leakyrelu": (nn.leaky_relu, ("alpha",)),
    "thresholdedrelu": (nn.thresholded_relu, ("alpha",)),
    "hardsigmoid": (nn.hard_sigmoid, ("alpha", "beta")),
    "affine": (_affine, ("alpha", "beta")),
    "scaledtanh": (_scaled_tanh, ("alpha", "beta")),
}


class _Kind(NamedTuple):
    name: str
    gates: int
    activations: Texts  # by default


_RNN = _Kind("RNN", 1, ("Tanh",))
_GRU = _Kind("GRU", 3, ("Sigmoid", "Tanh"))
_LSTM = _Kind("LSTM", 4, ("Sigmoid", "Tanh", "Tanh"))


def _rnn(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None = None, lengths: Tensor | None = None,
    h: Tensor | None = None, *, activations: Texts = (), activation_alpha: Floats = (),
    activation_beta: Floats = (), clip: float | None = None, direction: Direction = "forward",
    hidden_size: int | None = None, layout: Literal[0, 1] = 0,
) -> list[Tensor]:  # fmt: skip
    functions = _activations(_RNN, direction, activations, activation_alpha, activation_beta)

    def cell(side: int) -> Cell:
        f, kernel = _clipped(functions[side][0], clip), r[side]
        return lambda x, h: [f(x + matmul(h, kernel, False, True))]

    _check_shapes(_RNN, x, w, r, b, direction, hidden_size)
    return _run(cell, x, w, _summed(b), lengths, [h], r.shape[2], direction, layout)


def _gru(
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None = None, lengths: Tensor | None = None,
    h: Tensor | None = None, *, activations: Texts = (), activation_alpha: Floats = (),
    activation_beta: Floats = (), clip: float | None = None, direction: Direction = "forward",
    hidden_size: int | None = None, layout: Literal[0, 1] = 0, linear_before_reset: int = 0,
) -> list[Tensor]:  # fmt: skip
    functions = _activations(_GRU, direction, activations, activation_alpha, activation_beta)
    _check_shapes(_GRU, x, w, r, b, direction, hidden_size)
    units = r.shape[2]
    input_bias, state_bias = (zeros(r.shape[:2], r.dtype),) * 2 if b is None else b.split(2, 1)

    def cell(side: int) -> Cell:
        f, g = (_clipped(each, clip) for each in functions[side])
        gate_kernel, kernel = r[side].split([2 * units, units])
        gate_bias, bias = state_bias[side].split([2 * units, units])

        def step(x: Tensor, h: Tensor) -> list[Tensor]:
            for_gates, candidate = x.split([2 * units, units], 1)
            gates = f(for_gates + (matmul(h, gate_kernel, False, True) + gate_bias))
            update, reset = gates.split(2, 1)
            if linear_before_reset:
                recalled = reset * (matmul(h, kernel, False, True) + bias)
            else:
                recalled = matmul(reset * h, kernel, False, True) + bias
            return [(1 - update) * g(candidate + recalled) + update * h]

        return step

    return _run(cell, x, w, input_bias, lengths, [h], units, direction, layout)


def lstm(
    recalled: Activation,  # h as the next step sees it, which a quantized LSTM rounds
    x: Tensor, w: Tensor, r: Tensor, b: Tensor | None = None, lengths: Tensor | None = None,
    h: Tensor | None = None, c: Tensor | None = None, peepholes: Tensor | None = None, *,
    activations: Texts = (), activation_alpha: Floats = (), activation_beta: Floats = (),
    clip: float | None = None, direction: Direction = "forward", hidden_size: int | None = None,
    layout: Literal[0, 1] = 0, input_forget: int = 0,
) -> list[Tensor]:  # fmt: skip
    functions = _activations(_LSTM, direction, activations, activation_alpha, activation_beta)
    _check_shapes(_LSTM, x, w, r, b, direction, hidden_size)
    if peepholes is not None:
        require_shape((r.shape[0], 3 * r.shape[2]), peepholes, "P", "LSTM")

    def cell(side: int) -> Cell:
        f, g = (_clipped(each, clip) for each in functions[side][:2])
        squash, kernel = functions[side][2], r[side]
        peeps = [] if peepholes is None else peepholes[side].split(3)

        def step(x: Tensor, h: Tensor, c: Tensor) -> list[Tensor]:
            gates = x + matmul(recalled(h), kernel, False, True)
            write, show, retain, candidate = gates.split(4, 1)
            if peeps:
                write, retain = write + peeps[0] * c, retain + peeps[2] * c
            write = f(write)
            c = (1 - write if input_forget else f(retain)) * c + write * g(candidate)
            return [f(show + peeps[1] * c if peeps else show) * squash(c), c]

        return step

    return _run(cell, x, w, _summed(b), lengths, [h, c], r.shape[2], direction, layout)


def _run(
    cell: Callable[[int], Cell],
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    lengths: Tensor | None,
    initial: Sequence[Tensor | None],
    units: int,
    direction: Direction,
    layout: int,
) -> list[Tensor]:
    """Every step's h, as (steps, directions, batch, units), and then each final state."""

    def laid_out(t: Tensor) -> Tensor:
        return t.swap_axes(0, 1) if layout else t

    x = laid_out(x)
    shape = (w.shape[0], x.shape[1], units)
    states = [zeros(shape, x.dtype) if state is None else laid_out(state) for state in initial]
    for state in states:
        require_shape(shape, state, "initial state", "a recurrent op")
    if lengths is not None:
        require_shape(x.shape[1:2], lengths, "sequence_lens", "a recurrent op")
        check_indices(lengths, x.shape[0] + 1, "a recurrent op", "sequence_lens")
    results = []
    for side in range(shape[0]):
        inputs = matmul(x, w[side], False, True)  # for all the steps at once
        inputs = inputs if bias is None else inputs + bias[side]
        is_backwards = direction == "reverse" or side == 1
        results.append(_scan(cell(side), inputs, [s[side] for s in states], lengths, is_backwards))
    outputs, *finals = zip(*results)
    y = stack(outputs, 1)
    return [y.transpose([2, 0, 1, 3]) if layout else y, *(stack(s, layout) for s in finals)]


def _scan(
    step: Cell, inputs: Tensor, states: list[Tensor], lengths: Tensor | None, is_backwards: bool
) -> list[Tensor]:
    """Past a sequence's length, its states stand still and its outputs are zeros."""
    order, outputs = -1 if is_backwards else 1, []
    for time, x in list(enumerate(inputs.unstack()))[::order]:
        count_pass()
        if lengths is None:
            states = step(x, *states)
            outputs.append(states[0])
        else:
            is_real = (lengths > time).expand_dims(1)
            states = [where(is_real, new, old) for new, old in zip(step(x, *states), states)]
            outputs.append(where(is_real, states[0], 0))
    if lengths is not None:  # as onnxruntime has it
        states = [where((lengths > 0).expand_dims(1), state, 0) for state in states]
    y = stack(outputs[::order]) if outputs else zeros([0, *states[0].shape], inputs.dtype)
    return [y, *states]


def _summed(bias: Tensor | None) -> Tensor | None:
    """The input's bias and the state's, as one."""
    if bias is None:
        return None
    of_input, of_state = bias.split(2, 1)
    return of_input + of_state


def _clipped(function: Activation, clip: float | None) -> Activation:
    return function if clip is None else lambda x: function(x.clip_by_value(-clip, clip))


def _activations(
    kind: _Kind, direction: Direction, names: Texts, alphas: Floats, betas: Floats
) -> list[list[Activation]]:
    """For each direction. An activation that takes an alpha or a beta takes the next one."""
    sides, count = 1 + (direction == "bidirectional"), len(kind.activations)
    names = names or kind.activations * sides
    # An RNN may list two whatever its direction, since ONNX's default does.
    if len(names) != sides * count and not (kind is _RNN and len(names) == 2):
        raise ValueError(f"it needs {sides * count} activations, but has {len(names)}")
    functions: list[Activation] = []
    left = {"alpha": list(alphas), "beta": list(betas)}
    for name in names:
        if name.lower() not in _ACTIVATIONS:
            raise ValueError(f"the activation {name[:40]!r} is not supported")
        function, takes = _ACTIVATIONS[name.lower()]
        settings = {key: left[key].pop(0) for key in takes if left[key]}
        functions.append(functools.partial(function, **settings))
    return [functions[:count], functions[count:]]


def _check_shapes(
    kind: _Kind,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    b: Tensor | None,
    direction: str,
    units: int | None,
) -> None:
    op, sides = kind.name, 1 + (direction == "bidirectional")
    units = units or of_rank(3, r, "R", op).shape[2]
    require_shape((sides, kind.gates * units, units), r, "R", op)
    require_shape((sides, kind.gates * units, of_rank(3, x, "X", op).shape[2]), w, "W", op)
    if b is not None:
        require_shape((sides, 2 * kind.gates * units), b, "B", op)


def _check(kind: _Kind, settings: Settings) -> None:
    _activations(kind, settings["direction"], settings["activations"], (), ())
    if settings["clip"] is not None and not settings["clip"] > 0:
        raise ValueError("'clip' must be positive")


OPS = {
    "GRU": Op(_gru, outputs=2, check=functools.partial(_check, _GRU)),
    "LSTM": Op(
        functools.partial(lstm, lambda h: h), outputs=3, check=functools.partial(_check, _LSTM)
    ),
    "RNN": Op(_rnn, outputs=2, check=functools.partial(_check, _RNN)),
}
