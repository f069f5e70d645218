"""Ops that cut tensors, join them, or add to their edges."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_axis
from minitf.core.convert import as_tensor, from_array
from minitf.core.primitive import Primitive
from minitf.core.recorders import is_watched
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Ints, Op, Settings
from minitf.io.onnx.ops.arrays.settings import Flag, distinct_axes, integers
from minitf.ops.allocation import allocating
from minitf.ops.shape.joining import concat
from minitf.ops.shape.padding import pad
from minitf.ops.shape.slicing import take_ranges
from minitf.ops.text.strings import as_text


def _concat(*pieces: Tensor, axis: int) -> Tensor:
    return concat(pieces, axis)


def _run_string_concat(a: Tensor, b: Tensor) -> Tensor:
    return from_array(np.array(as_array(a) + as_array(b), object))


_string_concat = Primitive("string_concat", _run_string_concat)


def _split(
    x: Tensor,
    given: Tensor | None = None,
    *,
    axis: int = 0,
    split: Ints = (),
    num_outputs: int | None = None,
    output_count: int,
) -> list[Tensor]:
    """With no sizes, the pieces are equal. With `num_outputs`, the last may be shorter."""
    if given is not None and given.size not in (0, output_count):
        raise ValueError(f"it has {given.size} sizes for {output_count} outputs")
    sizes = split if given is None else given.data().tolist()
    if sizes or num_outputs is None:
        return x.split(sizes or output_count, axis)
    length = x.shape[as_axis(axis, x.rank, "Split")]
    size = -(-length // output_count)
    return x.split([len(range(length)[i * size :][:size]) for i in range(output_count)], axis)


def _check_split(settings: Settings) -> None:
    count = settings["output_count"]
    if settings["num_outputs"] not in (None, count) or len(settings["split"]) not in (0, count):
        raise ValueError(f"its attributes do not ask for the {count} outputs that it has")


def _slice(
    x: Tensor,
    given_starts: Tensor | None = None,
    given_ends: Tensor | None = None,
    given_axes: Tensor | None = None,
    given_steps: Tensor | None = None,
    *,
    starts: Ints = (),
    ends: Ints = (),
    axes: Ints = (),
) -> Tensor:
    starts, ends = integers(given_starts, starts), integers(given_ends, ends)
    axes = integers(given_axes, axes) or tuple(range(len(starts)))
    steps = integers(given_steps) or (1,) * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise ValueError(
            f"starts, ends, axes and steps differ in length: {starts, ends, axes, steps}"
        )
    ranges = [range(size) for size in x.shape]
    for axis, start, end, step in zip(distinct_axes(axes, x.rank, "Slice"), starts, ends, steps):
        # As in Python, except that going backwards from before the first element starts at it.
        ranges[axis] = ranges[axis][max(start, -x.shape[axis]) : end : step]
        if len(few := ranges[axis]) < 2:  # its step may be near 2**63
            ranges[axis] = range(few[0], few[0] + 1) if few else range(0)
    return take_ranges(as_tensor(x, "data", "Slice"), ranges=tuple(ranges))


def _pad(
    x: Tensor,
    given: Tensor | None = None,
    filler: Tensor | None = None,
    axes: Tensor | None = None,
    *,
    pads: Ints = (),
    value: float = 0.0,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Tensor:
    """`pads` has the amount before each axis, and then the amount after each."""
    pads, chosen = integers(given, pads), distinct_axes(integers(axes), x.rank, "Pad")
    if len(pads) != 2 * len(chosen):
        raise ValueError(f"the pads {pads} are not two for each of {len(chosen)} axes")
    x, margins = _cropped(x, dict(zip(chosen, zip(pads, pads[len(chosen) :]))))
    if not any(map(any, margins)):
        return x
    if mode != "constant":
        return _continued(x, margins, mode)
    if filler is None or not filler.size:
        return pad(x, margins, value or 0)
    constant: Any = filler.reshape(()) if is_watched(filler) else filler.item()  # 0 is quicker
    return pad(x, margins, constant)


def _cropped(x: Tensor, pads: dict[int, tuple[int, int]]) -> tuple[Tensor, Sequence[Ints]]:
    """x without what the negative pads take off, and the pads that are left for each axis."""
    kept, margins = [], []
    for axis, size in enumerate(x.shape):
        before, after = pads.get(axis, (0, 0))
        if (total := before + size + after) < 0:
            raise ValueError(f"the pads {before, after} take off more than an axis of {size} has")
        kept.append(range(size)[max(-before, 0) : max(size + after, 0)] or range(0))
        before = min(max(before, 0), total)
        margins.append((before, total - before - len(kept[-1])))
    if tuple(map(len, kept)) != x.shape:
        x = take_ranges(as_tensor(x, "data", "Pad"), ranges=tuple(kept))
    return x, margins


def _continued(x: Tensor, margins: Sequence[Ints], mode: Any) -> Tensor:
    """Pad the indices along each axis, and gather by those."""
    with allocating(tuple(size + sum(pair) for size, pair in zip(x.shape, margins)), "Pad"):
        for axis, (before, after) in enumerate(margins):
            if before or after:
                indices = np.pad(np.arange(x.shape[axis], dtype=np.int32), (before, after), mode)
                x = x.gather(from_array(indices), axis)
    return x


def _center_crop_pad(x: Tensor, shape: Tensor, *, axes: Ints = ()) -> Tensor:
    """Of an odd difference, the larger half is at the end."""
    axes, sizes, pads = distinct_axes(axes, x.rank, "CenterCropPad"), integers(shape), {}
    if len(sizes) != len(axes):
        raise ValueError(f"the shape {sizes} does not have a size for each of {len(axes)} axes")
    for axis, size in zip(axes, sizes):
        before = int((size - x.shape[axis]) / 2)
        pads[axis] = (before, size - x.shape[axis] - before)
    return pad(*_cropped(x, pads))


def _trilu(x: Tensor, k: Tensor | None = None, *, upper: Flag = 1) -> Tensor:
    return (x.triu if upper else x.tril)(0 if k is None else k.item())


OPS = {
    "CenterCropPad": Op(_center_crop_pad),
    "Concat": Op(_concat),
    "Pad": Op(_pad, not_learned=[2]),
    "Slice": Op(_slice),
    "Split": Op(_split, outputs=None, check=_check_split),
    "StringConcat": Op(
        lambda a, b: _string_concat(*[as_text(x, "input", "StringConcat") for x in (a, b)])
    ),
    "Trilu": Op(_trilu),
}
