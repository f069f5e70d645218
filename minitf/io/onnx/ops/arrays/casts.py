"""The same values, or the same bits, in another type."""

from __future__ import annotations

from minitf.core.dtypes import FLOATS
from minitf.core.tensor import Tensor
from minitf.io.graph.short_floats import SHORT_FLOATS, shortened
from minitf.io.onnx.element_types import ElementType, conform, numbered, wrapped
from minitf.io.onnx.op import Op, Settings, Types, named


def _converted(x: Tensor, source: ElementType | None, target: ElementType | None) -> Tensor:
    if target is None or source == target:
        return x
    if target.name in SHORT_FLOATS:
        rounded = shortened(x if x.dtype in FLOATS else x.cast("float64"), target.name)
        return rounded.cast(target.dtype)
    if target.dtype in FLOATS:
        return x if x.dtype == target.dtype else x.cast(target.dtype)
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


OPS = {
    "Cast": Op(_cast, named("to"), check=_check_cast),
    "CastLike": Op(_cast_like, [1], check=_check_cast, not_learned=[1]),
    "Identity": Op(lambda x: x),
}
