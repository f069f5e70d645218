"""Small codes, packed tightly into words. In every number, the lowest digit comes first.

A group of codes is the digits of one number. Those numbers' bits follow each other with no gaps.
"""

from __future__ import annotations

from typing import Literal

import numpy as np

from minitf.core.arguments import as_axis, as_int
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.onnx.element_types import numbered
from minitf.io.onnx.op import Op, Settings, Types, named
from minitf.ops.shape.shapes import move_axis


def _places(base: int, count: int) -> Tensor:
    return from_array(base ** np.arange(count, dtype=np.int64))


def _digits(x: Tensor, base: int, count: int) -> Tensor:
    """Each number along the last axis becomes `count` digits."""
    digits = x.cast("int64").expand_dims(-1) // _places(base, count) % base
    return digits.reshape([*x.shape[:-1], x.shape[-1] * count])


def _numbers(x: Tensor, base: int, count: int) -> Tensor:
    """Each `count` digits along the last axis become a number. The last may have fewer."""
    x = x.cast("int64").pad([[0, 0]] * (x.rank - 1) + [[0, -x.shape[-1] % count]])
    return (x.reshape([*x.shape[:-1], x.shape[-1] // count, count]) * _places(base, count)).sum(-1)


def _grouping(bits: int, radix: int, group_size: int) -> tuple[int, int, int]:
    """The base of the codes, how many make a group, and how many bits that takes."""
    if 1 <= bits <= 8 and not (radix or group_size):
        return 2**bits, 1, bits
    if bits or not (2 <= radix <= 256 and 1 <= group_size < 63 and radix**group_size < 2**63):
        raise ValueError("it needs 'bits' of 1 to 8, or a 'radix' and 'group_size' within int64")
    return radix, group_size, (radix**group_size - 1).bit_length()


def _pack(
    x: Tensor,
    *,
    axis: int = -1,
    bits: int = 0,
    group_size: int = 0,
    output_type: Literal[2, 12] = 2,
    radix: int = 0,
) -> Tensor:
    axis, (base, size, width) = as_axis(axis, x.rank, "Pack"), _grouping(bits, radix, group_size)
    stream = _digits(_numbers(move_axis(x, axis, -1), base, size), 2, width)
    return move_axis(_numbers(stream, 2, numbered(output_type).bits), -1, axis)


def _unpack(
    x: Tensor,
    count: Tensor,
    *,
    axis: int = -1,
    bits: int = 0,
    group_size: int = 0,
    radix: int = 0,
    types: Types,
) -> Tensor:
    axis, (base, size, width) = as_axis(axis, x.rank, "Unpack"), _grouping(bits, radix, group_size)
    length, word = as_int(count.item(), "count", "Unpack", 0), types[0].bits if types[0] else 8
    used = -(-length // size) * width
    if x.shape[axis] != -(-used // word):
        raise ValueError(f"{length} codes take {-(-used // word)} words, not {x.shape[axis]}")
    stream = _digits(move_axis(x, axis, -1), 2, word)[..., :used]
    return move_axis(_digits(_numbers(stream, 2, width), base, size)[..., :length], -1, axis)


def _check(settings: Settings) -> None:
    _grouping(settings["bits"], settings["radix"], settings["group_size"])


OPS = {
    "Pack": Op(_pack, named("output_type"), check=_check),
    "Unpack": Op(_unpack, ("uint8",), check=_check),
}
