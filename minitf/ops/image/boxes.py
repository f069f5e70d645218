"""Non-maximum suppression: of the boxes that a detector draws around one object, keep the best."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_flag, as_int, as_number
from minitf.core.convert import TensorLike, as_float, float_beside, from_array
from minitf.core.errors import bad_argument
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.math import arithmetic
from minitf.ops.math.comparison import where
from minitf.support.javascript import javascript_names

__all__ = ["non_max_suppression", "non_max_suppression_padded", "non_max_suppression_with_score"]


@javascript_names
class ScoredSelection(NamedTuple):
    selected_indices: Tensor
    selected_scores: Tensor


@javascript_names
class PaddedSelection(NamedTuple):
    selected_indices: Tensor
    valid_outputs: Tensor


def overlap(a: Any, b: Any, library: Any) -> Any:
    """Intersection over union, of boxes that broadcast. Empty boxes overlap nothing.

    `library` supplies `minimum` and `maximum`: NumPy for arrays, and our own for tensors.
    """
    least, most = library.minimum, library.maximum
    area_a = area_b = shared = 1
    for axis in (0, 1):
        a1, a2, b1, b2 = a[..., axis], a[..., axis + 2], b[..., axis], b[..., axis + 2]
        low, high = most(least(a1, a2), least(b1, b2)), least(most(a1, a2), most(b1, b2))
        shared = shared * most(high - low, 0)
        area_a, area_b = area_a * abs(a2 - a1), area_b * abs(b2 - b1)
    union = area_a + area_b - shared
    return shared / (union + (union == 0))


def _run_select(
    boxes: Tensor, scores: Tensor, limit: int, iou_limit: float, score_floor: float, sigma: float
) -> Tensor:
    """Take the best candidate, drop or mark down those that overlap it, and repeat."""
    corners, current = as_array(boxes).astype(np.float64), as_array(scores).astype(np.float64)
    candidates = np.flatnonzero(current > score_floor)
    chosen: list[int] = []
    with np.errstate(all="ignore"):
        while len(candidates) and len(chosen) < limit:
            best = candidates[current[candidates].argmax()]
            chosen.append(best)
            iou = overlap(corners[best], corners[candidates], np)
            if sigma:
                current[candidates] *= np.exp(-(iou**2) / (2 * sigma))
            dropped = (candidates == best) | (iou >= iou_limit)
            candidates = candidates[~dropped & (current[candidates] > score_floor)]
    return from_array(np.array(chosen, np.int32))


_select = Primitive("non_max_suppression", _run_select)


def scores_of(chosen: Tensor, boxes: Tensor, scores: Tensor, sigma: float) -> Tensor:
    """The search leaves no derivative, so mark the scores down again, this time in tensor ops."""
    if not sigma:
        return scores.gather(chosen)
    kept = boxes.gather(chosen)
    iou = overlap(kept.expand_dims(1), kept, arithmetic)
    earlier = from_array(np.tri(chosen.size, k=-1, dtype=bool))
    penalty = where(earlier, iou.square(), 0).sum(1) / (2 * sigma)
    return scores.gather(chosen) * (-penalty).exp()


def as_detections(op: str, boxes: TensorLike, scores: TensorLike) -> tuple[Tensor, Tensor]:
    numbers_as = float_beside(boxes, scores)
    corners = as_float(boxes, "boxes", op, numbers_as)
    ratings = as_float(scores, "scores", op, numbers_as)
    if corners.shape[1:] != (4,):
        raise bad_argument(op, "boxes", "have shape [boxes, 4]", f"shape {corners.shape}")
    if ratings.shape != corners.shape[:1]:
        must = f"have shape {corners.shape[:1]}, a score for each box"
        raise bad_argument(op, "scores", must, f"shape {ratings.shape}")
    return corners, ratings


def as_settings(
    op: str, limit: int, iou: float, score: float = -math.inf, sigma: float = 0
) -> dict[str, Any]:
    """The attributes of `_select`."""
    limit = as_int(limit, "max_output_size", op, minimum=0)
    if not 0 <= (iou := as_number(iou, "iou_threshold", op)) <= 1:
        raise bad_argument(op, "iou_threshold", "be from 0 to 1", iou)
    if math.isnan(score := as_number(score, "score_threshold", op)):
        raise bad_argument(op, "score_threshold", "be a number", score)
    if not (sigma := as_number(sigma, "soft_nms_sigma", op)) >= 0:
        raise bad_argument(op, "soft_nms_sigma", "be at least 0", sigma)
    return {"limit": limit, "iou_limit": iou, "score_floor": score, "sigma": sigma}


def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
) -> Tensor:
    """The indices of the boxes to keep, best first. A box is opposite corners, [y1, x1, y2, x2].

    A box goes if its score is not above `score_threshold`, or if its intersection over union with
    one already kept reaches `iou_threshold`. Of equal scores, the first wins.

    >>> boxes = [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [5, 5, 6, 6]]
    >>> tf.image.non_max_suppression(boxes, [0.8, 0.9, 0.3], 3)
    Tensor([1, 2], dtype=int32)
    """
    op = "non_max_suppression"
    detections = as_detections(op, boxes, scores)
    return _select(*detections, **as_settings(op, max_output_size, iou_threshold, score_threshold))


def non_max_suppression_with_score(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    soft_nms_sigma: float = 0,
) -> ScoredSelection:
    """`non_max_suppression`, and the scores of the boxes kept, which are differentiable.

    With `soft_nms_sigma` above 0, each box kept multiplies the scores of those that remain by
    exp(-iou^2 / (2 sigma)). Set `iou_threshold` to 1 to rely on that alone.

    >>> boxes = [[0, 0, 1, 1], [0, 0, 1, 2]]
    >>> tf.image.non_max_suppression_with_score(boxes, [3, 1], 2, 1, 0, 0.5).selected_scores
    Tensor([3.    , 0.7788], dtype=float32)
    """
    op = "non_max_suppression_with_score"
    corners, ratings = as_detections(op, boxes, scores)
    settings = as_settings(op, max_output_size, iou_threshold, score_threshold, soft_nms_sigma)
    chosen = _select(corners, ratings, **settings)
    return ScoredSelection(chosen, scores_of(chosen, corners, ratings, settings["sigma"]))


def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: int,
    iou_threshold: float = 0.5,
    score_threshold: float = -math.inf,
    pad_to_max_output_size: bool = False,
) -> PaddedSelection:
    """`non_max_suppression`, and the number of boxes kept. Zeros can pad it to a fixed length.

    >>> boxes = [[0, 0, 1, 1], [0, 0.1, 1, 1.1], [5, 5, 6, 6]]
    >>> kept = tf.image.non_max_suppression_padded(boxes, [0.8, 0.9, 0.3], 4, 0.5, 0, True)
    >>> kept.selected_indices, kept.valid_outputs
    (Tensor([1, 2, 0, 0], dtype=int32), Tensor(2, dtype=int32))
    """
    op = "non_max_suppression_padded"
    detections = as_detections(op, boxes, scores)
    settings = as_settings(op, max_output_size, iou_threshold, score_threshold)
    padded = as_flag(pad_to_max_output_size, "pad_to_max_output_size", op)
    chosen = _select(*detections, **settings)
    count = chosen.size
    if padded:
        with allocating((settings["limit"],), op):
            chosen = chosen.pad([[0, settings["limit"] - count]])
    return PaddedSelection(chosen, from_array(np.array(count, np.int32)))
