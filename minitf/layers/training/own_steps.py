"""A subclass of `Model` can define what happens to each batch, as in Keras."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from minitf.core.convert import as_float
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.symbolic import one_or_list
from minitf.layers.training.batches import Examples


def is_overridden(model: Any, name: str) -> bool:
    """Whether the model has a method of this name that is not minitf's."""
    method = getattr(model, name, None)
    return callable(method) and not getattr(method, "__module__", "").startswith("minitf.")


def run_own_step(model: Any, name: str, batch: Examples) -> dict[str, Tensor]:
    """Call `train_step` or `test_step`. Each figure that it returns is a mean over the batch."""
    data: Any = one_or_list(batch.inputs), one_or_list(batch.labels), one_or_list(batch.weights)
    if all(w is None for w in batch.weights):  # as in Keras, inputs without labels come alone
        data = data[0] if all(y is None for y in batch.labels) else data[:2]
    logs = getattr(model, name)(data)
    if not isinstance(logs, Mapping):
        must = "return a dict, such as {'loss': loss}"
        raise bad_argument(type(model).__name__, name, must, describe(logs), TypeError)
    return {key: as_float(value, key, name).mean() for key, value in logs.items()}


def refuse_unused_methods(model: Any, op: str) -> None:
    """Keras would call these. Our own steps do not, and must not pass them over in silence."""
    for name in ("compute_loss", "compute_metrics"):
        if is_overridden(model, name):
            raise TypeError(
                f"{op} would not call {type(model).__name__}.{name}. Call it from a train_step "
                "and a test_step of your own, or give compile a function"
            )
