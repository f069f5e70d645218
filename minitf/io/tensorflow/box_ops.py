"""Non-maximum suppression. Unlike `tf.image`, it measures overlaps in float32, keeps a box whose
overlap equals the threshold, and ignores that threshold when it is soft.
"""

from __future__ import annotations

import heapq
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import from_array
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import FLAG
from minitf.io.tensorflow.number_types import SHORT_FLOATS
from minitf.io.tensorflow.op import Op
from minitf.ops.image import boxes
from minitf.ops.shape import constructors, padding


def _hard(corners: Array, order: Array, limit: int, iou_limit: float) -> list[int]:
    chosen: list[int] = []
    while len(order) and len(chosen) < limit:
        best, order = order[0], order[1:]
        chosen.append(best)
        order = order[~(boxes.overlap(corners[best], corners[order], np) > iou_limit)]
    return chosen


def _soft(
    corners: Array, scores: Array, order: Array, limit: int, score_floor: float, sigma: float
) -> list[int]:
    """A box is marked down only on reaching the front of the queue, and chosen if it stays there.

    Marking down raises a negative score, so doing it any sooner would change the order.
    """
    chosen: list[int] = []
    queue = [(-scores[box], box, 0) for box in order]  # the 0 counts the chosen boxes it has met
    while queue and len(chosen) < limit:
        priority, box, met = heapq.heappop(queue)
        score = -priority
        for iou in boxes.overlap(corners[box], corners[chosen[met:]], np)[::-1]:
            score *= np.exp(np.float32(-0.5 / sigma) * iou * iou)
        if score == -priority:
            chosen.append(box)
        elif score > score_floor:
            heapq.heappush(queue, (-score, box, len(chosen)))
    return chosen


def _run_select(
    corners: Tensor, scores: Tensor, limit: int, iou_limit: float, score_floor: float, sigma: float
) -> Tensor:
    places, ratings = as_array(corners), as_array(scores)
    order = np.argsort(-ratings, kind="stable")
    order = order[ratings[order] > score_floor]
    with np.errstate(all="ignore"):
        if sigma:
            chosen = _soft(places, ratings, order, limit, score_floor, sigma)
        else:
            chosen = _hard(places, order, limit, iou_limit)
    return from_array(np.array(chosen, np.int32))


_select = Primitive("non_max_suppression", _run_select)


def _suppress(
    corners: Tensor, scores: Tensor, *limits: Tensor, pad_to_max_output_size: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    """The indices of the boxes chosen, their scores, and their number."""
    op = "non_max_suppression"
    corners, scores = boxes.as_detections(op, corners, scores)
    settings = boxes.as_settings(op, *(limit.item() for limit in limits))
    chosen = _select(corners, scores, **settings)
    kept = boxes.scores_of(chosen, corners, scores, settings["sigma"])
    tail = [(0, settings["limit"] - chosen.size if pad_to_max_output_size else 0)]
    return (
        padding.pad(chosen, tail),
        padding.pad(kept, tail),
        constructors.scalar(chosen.size, "int32"),
    )


def _version(inputs: int, *outputs: int, **attributes: Any) -> Op:
    def run(*xs: Tensor, **options: Any) -> list[Tensor]:
        results = _suppress(*xs, **options)
        return [results[i] for i in outputs]

    return Op(run, inputs, outputs=len(outputs), without=SHORT_FLOATS, **attributes)


BOXES = {
    "NonMaxSuppressionV2": _version(4, 0),
    "NonMaxSuppressionV3": _version(5, 0),
    "NonMaxSuppressionV4": _version(5, 0, 2, pad_to_max_output_size=FLAG),
    "NonMaxSuppressionV5": _version(6, 0, 1, 2, pad_to_max_output_size=FLAG),
}
