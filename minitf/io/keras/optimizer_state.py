"""An optimizer's state. Keras saves one flat list, in the order of the trainable weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from minitf import train
from minitf.core.convert import from_array
from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.core.variable import Variable
from minitf.ops.shape.creation import zeros
from minitf.train.slots import PRODUCT, STEPS

# Keras 2 saves a name in place of the settings of an optimizer that was given by its name.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "SGD": {"learning_rate": 0.01}, "RMSprop": {"rho": 0.9}, "Adam": {}, "Adamax": {}, "Nadam": {},
    "AdamW": {"weight_decay": 0.004}, "Adagrad": {"initial_accumulator_value": 0.1},
    "Adadelta": {"rho": 0.95},
}  # fmt: skip
_STEPS_TO_NOTHING = 100_000  # after which a product of momenta is as good as 0
_MISFIT = (
    "the optimizer's state does not fit the trainable weights, as when a layer was frozen after "
    "training"
)


def optimizer_record(given: Any) -> Any:
    for kind, settings in _DEFAULTS.items():
        if isinstance(given, str) and given.lower() == kind.lower():
            common = {"learning_rate": 0.001, "epsilon": 1e-7, "use_ema": False}
            return {"class_name": kind, "config": common | settings}
    return given


def restore_optimizer(
    optimizer: train.Optimizer,
    variables: list[Variable],
    saved: list[Tensor],
    is_keras3: bool,
    is_legacy: bool,
) -> None:
    """Raises if the state does not fit, since a fresh optimizer would take other steps."""
    if not saved:
        return
    count, rest = saved[0], saved[1:]
    if count.shape or count.dtype in FLOATS or not 0 <= (steps := int(count.item())) < 2**31:
        raise ValueError("the optimizer's state does not begin with a count of steps")
    if not steps:
        return
    if not type(optimizer).__module__.startswith("minitf."):
        raise ValueError(f"Keras's state cannot be put into a {type(optimizer).__name__}")
    if is_keras3 and optimizer.schedule is None:
        rest = rest[1:]  # the learning rate, which the settings also have
    slots = [name for name in optimizer.slots if name != STEPS]
    kept = [name for name in slots if name != PRODUCT]
    if isinstance(optimizer, train.RMSPropOptimizer) and not optimizer.momentum:
        kept.remove("momentum")
    n, state = len(variables), {}
    if PRODUCT in slots and len(rest) == len(kept) * n + 1:  # which only some versions save
        rest.pop(0 if is_legacy else -1)
    if kept and len(rest) != len(kept) * n:
        raise ValueError(_MISFIT)
    is_slot_by_slot = is_legacy or isinstance(optimizer, train.RMSPropOptimizer)
    for i, name in enumerate(kept):
        state[name] = rest[i * n : (i + 1) * n] if is_slot_by_slot else rest[i :: len(kept)]
        if [x.shape for x in state[name]] != [variable.shape for variable in variables]:
            raise ValueError(_MISFIT)
    if isinstance(optimizer, train.NadamOptimizer):
        momenta = optimizer._momentum(from_array(np.arange(1.0, min(steps, _STEPS_TO_NOTHING) + 1)))
        state[PRODUCT] = [momenta.prod()] * n
    if isinstance(optimizer, train.MomentumOptimizer):  # Keras sums steps, and we sum gradients
        rate = optimizer.learning_rate
        state["momentum"] = [x * (-1 / rate if rate else 0) for x in state["momentum"]]
    named = [
        (f"{i}/{name}", state[name][i] if name in state else zeros(variable.shape, variable.dtype))
        for name in slots
        for i, variable in enumerate(variables)
    ]
    optimizer.set_weights([("iter", count), *named])
    optimizer._state.bind({str(i): variable for i, variable in enumerate(variables)})
