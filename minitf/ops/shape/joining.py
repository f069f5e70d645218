"""Making one tensor out of several, or out of its own pieces."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from minitf import backends
from minitf.backends.interface import View
from minitf.core import layout
from minitf.core.arguments import Axes, Ints, as_axis, as_ints
from minitf.core.convert import TensorLike, as_tensor, as_tensors
from minitf.core.errors import bad_argument
from minitf.core.primitive import Gradients, JointPrimitive, Kind
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.shape.slicing import ranges_along, slice_axis

__all__ = ["concat", "roll", "stack"]


def _spans(pieces: Sequence[Tensor], axis: int) -> Iterator[range]:
    """Where each piece lies along `axis` of the result."""
    edges = itertools.accumulate((piece.shape[axis] for piece in pieces), initial=0)
    return itertools.starmap(range, itertools.pairwise(edges))


def _run_concat(*pieces: Tensor, axis: int) -> Tensor:
    first, length = pieces[0], sum(piece.shape[axis] for piece in pieces)
    shape = first.shape[:axis] + (length,) + first.shape[axis + 1 :]
    storage = np.empty(layout.checked_size(shape, "concat"), first.storage.dtype)
    for piece, span in zip(pieces, _spans(pieces, axis)):
        place = layout.sliced(layout.contiguous_strides(shape), 0, ranges_along(shape, axis, span))
        backends.for_dtype[piece.dtype].paste(View(storage, *place), piece)
    return from_storage(storage, shape)


def _concat_rule(
    dy: Tensor, y: Tensor, needed: Sequence[bool], *pieces: Tensor, axis: int
) -> Gradients:
    spans = _spans(pieces, axis)
    return [slice_axis(dy, axis, span) if need else None for span, need in zip(spans, needed)]


_concat = JointPrimitive("concat", _run_concat, _concat_rule, Kind.LINEAR)
batches(_concat)(batch_along_axes)


def _of_one_dtype(tensors: Sequence[TensorLike], op: str) -> list[Tensor]:
    pieces = as_tensors(tensors, "tensors", op)
    dtypes = sorted({piece.dtype for piece in pieces})
    if len(dtypes) > 1:
        raise bad_argument(op, "tensors", "have one dtype", " and ".join(dtypes), TypeError)
    return pieces


def concat(tensors: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Join tensors end to end along an axis. Their other axes, and their dtypes, must agree.

    >>> tf.concat([[1, 2], [3]])
    Tensor([1., 2., 3.], dtype=float32)
    """
    pieces = _of_one_dtype(tensors, "concat")
    axis = as_axis(axis, pieces[0].rank, "concat")
    if len({(x.rank, x.shape[:axis], x.shape[axis + 1 :]) for x in pieces}) > 1:
        shapes = [piece.shape for piece in pieces]
        raise bad_argument(
            "concat", "tensors", f"have shapes that differ on axis {axis} alone", shapes
        )
    return _concat(*pieces, axis=axis)


def stack(tensors: Sequence[TensorLike], axis: int = 0) -> Tensor:
    """Join tensors of one shape and dtype along a new axis.

    >>> tf.stack([[1, 2], [3, 4]], axis=1)
    Tensor([[1., 3.],
            [2., 4.]], dtype=float32)
    """
    pieces = _of_one_dtype(tensors, "stack")
    axis = as_axis(axis, pieces[0].rank + 1, "stack")
    shapes = list(dict.fromkeys(piece.shape for piece in pieces))
    if len(shapes) > 1:
        raise bad_argument("stack", "tensors", "have one shape", shapes)
    return _concat(*[piece.expand_dims(axis) for piece in pieces], axis=axis)


def roll(x: TensorLike, shift: Ints, axis: Axes = None) -> Tensor:
    """Move the elements `shift` places along an axis. Those that leave one end enter at the other.

    Several axes take one shift, or one each. With no axis, x is rolled as if it were flat.

    >>> tf.roll([1, 2, 3, 4], 1)
    Tensor([4., 1., 2., 3.], dtype=float32)
    """
    t = as_tensor(x, "x", "roll")
    if axis is None:
        return roll(t.flatten(), shift, 0).reshape(t.shape)
    shifts, axes = as_ints(shift, "shift", "roll"), as_ints(axis, "axis", "roll")
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    axes = axes * len(shifts) if len(axes) == 1 else axes
    if len(shifts) != len(axes):
        raise bad_argument("roll", "shift", f"be one number, or one for each of axes {axes}", shift)
    rolled = t
    for places, given in zip(shifts, axes):
        along = as_axis(given, t.rank, "roll")
        size = t.shape[along]
        if cut := -places % max(size, 1):
            pieces = [slice_axis(rolled, along, part) for part in (range(cut, size), range(cut))]
            rolled = _concat(*pieces, axis=along)
    return t.clone() if rolled is t else rolled
