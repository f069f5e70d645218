"""Explaining a loss or a gradient that is not finite, which would spoil every weight."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minitf.core.dtypes import FLOATS
from minitf.layers.training.batches import Examples
from minitf.layers.training.frames import INPUT_COLUMNS

_DIVERGED = (
    ". The data is finite, so training has probably diverged: lower the learning rate, or scale "
    "the data. tf.debug_nans() finds the op"
)


def bad_cell(examples: Examples, metadata: Mapping[str, Any]) -> str | None:
    """Where the first NaN or infinity in the examples is, in words."""
    for name, parts in (("x", examples.inputs), ("y", examples.labels)):
        for i, part in enumerate(parts):
            if part is None or part.dtype not in FLOATS:  # an output may need no labels
                continue
            if (found := np.argwhere(~np.isfinite(part.numpy()))).size:
                row, *within = found[0].tolist()
                place = f"row {examples.row_numbers[row]} of {name}" + f"[{i}]" * (len(parts) > 1)
                place += " (counting from 0)"
                if len(within) == 1 and part.shape[1] > 1:
                    names = metadata.get(INPUT_COLUMNS) if name == "x" and len(parts) == 1 else None
                    is_named = isinstance(names, list) and len(names) == part.shape[1]
                    place += f", column {names[within[0]] if names and is_named else within[0]!r},"
                return f"{place} is {part.numpy()[tuple(found[0])]}. Fill it in, or drop the row"
    return None


class SpoiltStep(ValueError):
    """A step was not taken, since its loss or a gradient was not finite."""

    loss: float


def spoilt_step(op: str, loss: float, batch: Examples, metadata: Mapping[str, Any]) -> SpoiltStep:
    what = f"the loss is {loss}" if not np.isfinite(loss) else "a gradient is not finite"
    why = f": {cell}" if (cell := bad_cell(batch, metadata)) else _DIVERGED
    error = SpoiltStep(f"{op}: {what}, so this step was not taken{why}")
    error.loss = loss
    return error
