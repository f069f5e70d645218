"""Limits on the size of gradients, so that one bad batch cannot throw the weights far off."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from minitf.core.tensor import Tensor


class Clipping(TypedDict, total=False):
    """The keywords that every optimizer takes. Any that are given apply in this order."""

    clip_value: float | None  # the most that any element may be, either way from 0
    clip_norm: float | None  # the most that the length of each variable's gradient may be
    global_clip_norm: float | None  # the same, for all the gradients as one vector


CLIPPING = tuple(Clipping.__annotations__)


def clipped(
    gradients: list[Tensor],
    clip_value: float | None,
    clip_norm: float | None,
    global_clip_norm: float | None,
) -> list[Tensor]:
    if clip_value:
        gradients = [gradient.clip_by_value(-clip_value, clip_value) for gradient in gradients]
    if clip_norm:
        gradients = [_shortened([gradient], clip_norm)[0] for gradient in gradients]
    if global_clip_norm and gradients:
        gradients = _shortened(gradients, global_clip_norm)
    return gradients


def _shortened(parts: Sequence[Tensor], limit: float) -> list[Tensor]:
    """The parts of a vector that points the same way, and is no longer than `limit`."""
    # In float32, the square of a gradient that has exploded to 1e20 would be infinite.
    first, *rest = [part.cast("float64").square().sum() for part in parts]
    scale = limit / sum(rest, first).sqrt().maximum(limit)
    return [part * scale.cast(part.dtype) for part in parts]
