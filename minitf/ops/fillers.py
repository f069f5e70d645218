"""The value that an op puts where its input has none."""

from __future__ import annotations

from typing import Any

from minitf.backends.interface import Shape
from minitf.core.convert import as_tensor
from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.ops.creation import is_fraction


def as_filler(value: Any, name: str, op: str, dtype: str, shape: Shape = ()) -> Tensor:
    """`value` in `dtype`, broadcast to `shape`. A tensor stays on the tape."""
    filler = as_tensor(value, name, op, None if isinstance(value, Tensor) else dtype)
    loses_fractions = dtype == "int32" and (is_fraction(value) or filler.dtype in FLOATS)
    if loses_fractions or (filler.dtype == "string") != (dtype == "string"):
        raise bad_argument(op, name, f"suit {dtype} data", describe(value), TypeError)
    sizes = zip(reversed(filler.shape), reversed(shape))
    if filler.rank > len(shape) or any(own not in (1, wanted) for own, wanted in sizes):
        must = f"broadcast to shape {shape}" if shape else "be a single value"
        raise bad_argument(op, name, must, describe(filler))
    return filler.cast(dtype).broadcast_to(shape)
