"""The same values, or the same bits, in another type."""

from __future__ import annotations

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import as_tensor, from_array
from minitf.core.dtypes import FLOATS
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.io.files.widening import from_bfloat16
from minitf.io.graph.short_types import SHORT_FLOATS, shortened
from minitf.io.onnx.element_types import TYPES, ElementType, conform, numbered, wrapped
from minitf.io.onnx.op import Op, Settings, Types, named


def _converted(x: Tensor, source: ElementType | None, target: ElementType | None) -> Tensor:
    if target is None or source == target:
        return x
    if target.name in SHORT_FLOATS:
        rounded = shortened(x if x.dtype in FLOATS else x.cast("float64"), target.name)
        return rounded.cast(target.dtype)
    if target.dtype in FLOATS:
        return x if x.dtype == target.dtype else x.cast(target.dtype)
    if target.name == "uint64" and x.dtype in FLOATS:
        x = x.where(x < 2.0**63, -1)  # to be refused, since int64 would saturate
    return wrapped(conform(x, target), target)


# `saturate` and `round_mode` concern only the float8 types, which are refused.
def _cast(x: Tensor, *, to: int, saturate: int = 1, round_mode: str = "up", types: Types) -> Tensor:
    return _converted(x, types[0], numbered(to))


def _cast_like(
    x: Tensor, like: Tensor, *, saturate: int = 1, round_mode: str = "up", types: Types
) -> Tensor:
    return _converted(x, types[0], types[1])


def _check_cast(settings: Settings) -> None:
    types = settings["types"]
    target = numbered(settings["to"]) if "to" in settings else types[1]
    if [type.name for type in (types[0], target) if type].count("string") == 1:
        raise ValueError("a cast between text and numbers is not supported")


def _run_bit_cast(x: Tensor, source: str, target: str) -> Tensor:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    with np.errstate(all="ignore"):
        values = as_array(x).astype("float32" if source == "bfloat16" else source)
        if source == "bfloat16":
            values = (values.view(np.uint32) >> 16).astype(np.uint16)
        if target == "bfloat16":
            values = from_bfloat16(values.view(np.uint16))
        else:
            values = values.view("uint8" if target == "bool" else target)
        return from_array(np.array(values, TYPES[target].dtype))


_reinterpret = Primitive("bit_cast", _run_bit_cast)


def _bit_cast(x: Tensor, *, to: int, types: Types) -> Tensor:
    source = types[0].name if types[0] else x.dtype
    return _reinterpret(as_tensor(x, "input", "BitCast"), source=source, target=numbered(to).name)


def _check_bit_cast(settings: Settings) -> None:
    source, target = settings["types"][0], numbered(settings["to"])
    if source and (source.bits != target.bits or target.bits < 8):
        raise ValueError(f"reading the bits of {source.name} as {target.name} is not supported")


OPS = {
    "BitCast": Op(_bit_cast, named("to"), check=_check_bit_cast, wraps=True, not_learned=[0]),
    "Cast": Op(_cast, named("to"), check=_check_cast),
    "CastLike": Op(_cast_like, [1], check=_check_cast, not_learned=[1]),
    "Identity": Op(lambda x: x),
}
