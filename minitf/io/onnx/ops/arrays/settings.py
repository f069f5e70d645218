"""Inputs that are settings, such as shapes and axes. Many were attributes in older opsets."""

from __future__ import annotations

from typing import Literal, TypeAlias

from minitf.core.arguments import as_axis
from minitf.core.dtypes import INTEGERS
from minitf.core.errors import describe
from minitf.core.tensor import Tensor
from minitf.io.files import limits
from minitf.io.onnx.op import Ints

Flag: TypeAlias = Literal[0, 1]


def integers(given: Tensor | None, otherwise: Ints = ()) -> Ints:
    """The few numbers in an input, such as one or two for each axis."""
    if given is None:
        return otherwise
    if given.dtype not in INTEGERS or given.size > 2 * limits.MAX_RANK:
        raise ValueError(f"expected a few integers, but got a {describe(given)}")
    return tuple(given.data().tolist())


def distinct_axes(axes: Ints, rank: int, op: str) -> Ints:
    """Counted from the front, and in the order given. With none given, all of them."""
    found = tuple([as_axis(axis, rank, op, "axes") for axis in axes or range(rank)])
    if len(set(found)) < len(found):
        raise ValueError(f"the axes {axes} name one axis twice")
    return found
