"""The area under a ROC or a precision-recall curve.

It depends on how all the predictions rank, so batches pool a table and no total. Each row has a
score, and how many positive and negative examples got it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_choice, as_flag, as_int
from minitf.core.tensor import Tensor
from minitf.ops.indexing.searching import searchsorted
from minitf.ops.indexing.sorting import argsort
from minitf.ops.math.comparison import where
from minitf.ops.shape.joining import concat, stack


def as_curve(curve: Any) -> str:
    return as_choice(
        curve.upper() if isinstance(curve, str) else curve, ("ROC", "PR"), "curve", "auc"
    )


def as_threshold_count(count: Any) -> int | None:
    return None if count is None else as_int(count, "num_thresholds", "auc", minimum=2)


def tabulated(
    wanted: Tensor,
    found: Tensor,
    real: Tensor,
    num_thresholds: int | None = None,
    from_logits: bool | None = None,
) -> list[Tensor]:
    """A row for each prediction. With thresholds, all between two of them get the same score."""
    is_raw = as_flag(from_logits or False, "from_logits", "auc")
    if count := as_threshold_count(num_thresholds):  # otherwise, a sigmoid would change no rank
        chance = (found.sigmoid() if is_raw else found.clip_by_value(0, 1)).cast("float32")
        found = (chance * float(count - 1)).ceil().maximum(1)
    is_positive = wanted > 0.5
    columns = [where(real, found, 0), real & is_positive, real & ~is_positive]
    return [stack([column.cast("float64").flatten() for column in columns], 1)]


def merged(earlier: Sequence[Array], later: Sequence[Array]) -> list[Array]:
    """Only tables of like size are joined, so an epoch does not sort all its rows at each batch."""
    tables = [*earlier, *later]
    while len(tables) > 1 and len(tables[-2]) <= 2 * len(tables[-1]):
        scores, *counts = np.concatenate([tables.pop(), tables.pop()]).T
        distinct, places = np.unique(scores, return_inverse=True)
        tables.append(np.stack([distinct, *(np.bincount(places, each) for each in counts)], 1))
    return tables


def area(*tables: Tensor, curve: str = "ROC") -> Tensor:
    """Lower a threshold past each score in turn, and add the strip of area that this uncovers."""
    table = concat(tables)
    scores, positives, negatives = table.gather(argsort(-table[:, 0])).unstack(1)
    first, last = (searchsorted(-scores, -scores, side) for side in ("left", "right"))

    def passed(counts: Tensor) -> tuple[Tensor, Tensor]:
        """How many score above each row, and how many tie with it."""
        totals = counts.pad([[1, 0]]).cumsum()
        return totals.gather(first), totals.gather(last) - totals.gather(first)

    if as_curve(curve) == "ROC":  # the share of negatives that a positive beats; a tie is half
        above, tied = passed(negatives)
        heights = (negatives.sum() - above - tied / 2).div_no_nan(negatives.sum())
    else:
        heights = _mean_precision(*passed(positives), *passed(positives + negatives))
    total = (positives * heights).sum().div_no_nan(positives.sum())
    return where(scores.is_nan().any(), math.nan, total)


def _mean_precision(hits: Tensor, new_hits: Tensor, chosen: Tensor, new_chosen: Tensor) -> Tensor:
    """Over x from 0 to 1, the mean of (hits + x new_hits) / (chosen + x new_chosen).

    The counts grow in a straight line, and precision does not (Davis and Goadrich, 2006).
    """
    slope, growth = new_hits.div_no_nan(new_chosen), new_chosen.div_no_nan(chosen).log1p()
    return slope + ((hits - slope * chosen) * growth).div_no_nan(new_chosen)
