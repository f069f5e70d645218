"""From the argument of `predict` to a checked tensor for each input of a graph."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minitf.core.convert import as_tensor
from minitf.core.dtypes import FLOATS, INTEGERS, WHOLE
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.io.graph.graph import TensorInfo, fits


def by_name(x: Any, inputs: list[TensorInfo], op: str, argument: str = "x") -> Mapping[str, Any]:
    """One value, a list in the order of `inputs`, or a dict, as a dict."""
    if isinstance(x, Mapping):
        return x
    names = [info.name for info in inputs]
    given = x if _lists_inputs(x, len(names)) else [x]
    if len(given) != len(names):
        raise bad_argument(op, argument, f"hold the {len(names)} inputs {names}", len(given))
    return dict(zip(names, given))


def _lists_inputs(x: Any, count: int) -> bool:
    """For a model of one input, a list of numbers is that input, and a list of arrays is not."""
    if not isinstance(x, list | tuple):
        return False
    if count != 1 or (len(x) == 1 and isinstance(x[0], Tensor)):
        return True
    return len(x) > 0 and all(getattr(item, "shape", ()) for item in x)


def as_input(value: Any, info: TensorInfo, op: str) -> Tensor:
    name = repr(info.name)[1:-1]  # it comes from a file, so control codes are spelled out
    dtype = info.dtype
    if isinstance(value, Tensor) and value.dtype in FLOATS:
        if dtype in WHOLE:
            raise bad_argument(op, name, f"have dtype {dtype}", describe(value), TypeError)
        dtype = None if dtype == "float32" else dtype  # float64 stays, for checking gradients
    x = as_tensor(value, name, op, dtype)
    if dtype in INTEGERS and not isinstance(value, Tensor) and _has_fractions(value):
        raise bad_argument(op, name, "hold whole numbers", "fractions")
    if not fits(x.shape, info.shape):
        raise bad_argument(op, name, f"have shape {info.shape}", f"shape {x.shape}")
    return x


def _has_fractions(value: Any) -> bool:
    """As pixels from 0 to 1 do, which a model of bytes would see as black."""
    array = np.asarray(value)
    return array.dtype.kind == "f" and bool((array % 1).any())
