"""Reading the data that a layer adapts to, a batch at a time, whatever form it comes in."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.support.columns import find_columns, is_frame, is_series

BATCH_VALUES = 1 << 16  # so that a memory-mapped array is never copied whole


def batches_of(data: Any) -> Iterator[Any]:
    """The rows of an array, a frame, a Series or a list, or of each batch that `data` yields.

    Of a batch `(x, y)`, only `x` counts. Frames have their columns in the order of the first.
    """
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        must = "be an array, a Series, a list, or an iterable of batches"
        raise bad_argument("adapt", "data", must, describe(data), TypeError)
    is_empty = True
    names: list[str] = []
    batches: Iterable[Any] = [data] if _is_whole(data) else data
    for batch in batches:
        for rows in _in_slices(batch[0] if _is_labelled(batch) else batch):
            is_empty = False
            if is_frame(rows):
                present = [*map(str, rows.columns)]
                names = names or present
                if present != names:
                    rows = rows[[rows.columns[place] for place in find_columns(names, present)]]
            yield rows
    if is_empty:
        raise bad_argument("adapt", "data", "hold at least one example", describe(data))


def not_adapted(layer: Any, settings: str) -> ValueError:
    return ValueError(
        f"layer {layer.name!r} has not seen any data: call its adapt(data), or give it {settings}"
    )


def _is_whole(data: Any) -> bool:
    """Whether its items are examples, and not batches."""
    if not isinstance(data, list | tuple) or not data:
        return hasattr(data, "shape")
    first = data[0]
    if is_series(first) or _is_labelled(first) or len(getattr(first, "shape", ())) > 1:
        return False
    return not _has_rows(first) or all(_has_rows(x) and len(x) == len(first) for x in data)


def _has_rows(data: Any) -> bool:
    return isinstance(data, list | tuple) or len(getattr(data, "shape", ())) > 0


def _is_labelled(batch: Any) -> bool:
    is_short = isinstance(batch, list | tuple) and 1 <= len(batch) <= 3
    if not is_short or not _has_rows(batch[0]):
        return False
    # A list is how PyTorch's DataLoader gives them.
    return isinstance(batch, tuple) or hasattr(batch[0], "shape")


def _in_slices(batch: Any) -> Iterator[Any]:
    if not _has_rows(batch):
        batch = [batch.item() if isinstance(batch, Tensor) else batch]
    row_size = math.prod(getattr(batch, "shape", ())[1:])
    step = max(1, BATCH_VALUES // max(1, row_size))
    for start in range(0, len(batch), step):
        rows = getattr(batch, "iloc", batch)[start : start + step]
        is_kept = is_frame(rows) or is_series(rows) or isinstance(rows, list | tuple)
        yield rows if is_kept else rows.numpy() if isinstance(rows, Tensor) else np.asarray(rows)
