"""How far a model's training had got."""

from __future__ import annotations

import copy
import dataclasses
import random
from collections.abc import Callable, Mapping
from typing import Any

from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.io.files.documents import expect
from minitf.io.layered.compile_config import saved_compile_arguments
from minitf.layers.models.model import Model
from minitf.ops.random.sampling import set_stream_state, stream_state

STREAM_KEY = "minitfRandomState"


@dataclasses.dataclass
class _ResumeStream:
    """Waits for the first step, so that loading a model just to predict changes no later draw."""

    state: list[int]

    def __call__(self) -> None:
        set_stream_state(self.state)


def random_state(model: Model) -> list[int]:
    """That of the stream from which the model's next step would shuffle and drop."""
    waiting = model._before_next_step
    return waiting.state if isinstance(waiting, _ResumeStream) else list(stream_state())


def optimizer_state(model: Model, keys: Mapping[Variable, str]) -> list[tuple[str, Tensor]]:
    """Slot by slot, and within each in the model's order, which is all TensorFlow.js goes by."""
    optimizer = copy.copy(model.optimizer)
    optimizer._state = optimizer._state.labelled({v: keys[v] for v in model.weights})
    return list(optimizer.get_weights())


def restore_training(
    model: Model,
    document: dict[str, Any],
    state: list[tuple[str, Tensor]],
    owners: Mapping[str, Variable],
    custom: Mapping[str, Any],
    restore_optimizer: Callable[[Any], None] | None = None,  # for state in another form
) -> None:
    """Compile as the file says. If we cannot, `fit` will say why, and the model still predicts."""
    try:
        if (arguments := saved_compile_arguments(document, custom)) is None:
            return
        if state:
            arguments["optimizer"].set_weights(state)
            arguments["optimizer"]._state.bind(owners)
        if restore_optimizer:
            restore_optimizer(arguments["optimizer"])
        if (stream := document.get(STREAM_KEY)) is not None:
            words = tuple(expect(stream, list, repr(STREAM_KEY)))
            random.Random().setstate((random.Random.VERSION, words, None))  # which checks them
            model._before_next_step = _ResumeStream(stream)
        model.compile(**arguments)
    except (ValueError, TypeError, OverflowError) as error:
        model.why_not_compiled = f"its saved training settings could not be used: {error}"
