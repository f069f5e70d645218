"""An op's arguments, as a layer keeps them and as a file does."""

from __future__ import annotations

import base64
import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minitf.backends.interface import NUMPY_DTYPES
from minitf.core.arguments import as_shape
from minitf.core.convert import as_tensor
from minitf.core.dtypes import as_dtype
from minitf.core.errors import describe
from minitf.core.tensor import Tensor


@dataclasses.dataclass(frozen=True)
class Operand:
    """Stands for one of the layer's inputs. Its variables are numbered on from those."""

    number: int


def map_items(function: Callable[[Any], Any], argument: Any) -> Any:
    """The same lists, tuples and dicts, with `function` applied to all else."""
    if isinstance(argument, dict):
        return {key: map_items(function, item) for key, item in argument.items()}
    if isinstance(argument, list | tuple):
        items = [map_items(function, item) for item in argument]
        return getattr(argument, "_make", type(argument))(items)
    return function(argument)


def items_in(argument: Any) -> list[Any]:
    """What `map_items` would visit, in order."""
    items: list[Any] = []
    map_items(items.append, argument)
    return items


def serialize(argument: Any) -> Any:
    """Data that JSON can hold. What JSON has no form for is `{kind: content}`."""
    match argument:
        case Operand(number):
            return {"operand": number}
        case list() | range():
            return [*map(serialize, argument)]
        case tuple():
            return {"tuple": [*map(serialize, argument)]}
        case slice():
            return {"slice": serialize([argument.start, argument.stop, argument.step])}
        case Tensor():
            return {"tensor": _serialize_tensor(argument)}
        case np.generic():
            return {"scalar": [argument.dtype.name, serialize(argument.item())]}
        case np.dtype() | type():
            return str(as_dtype(argument, "save"))
        case float() if not math.isfinite(argument):
            return {"float": str(argument)}
        case complex():
            return {"complex": str(argument)}
        case None | int() | float() | str():
            return argument
    if argument is ...:
        return {"ellipsis": None}
    raise ValueError(f"an op's argument cannot be saved: {describe(argument)}")


def deserialize(data: Any) -> Any:
    """The argument that `serialize` was given."""
    match data:
        case list():
            return [*map(deserialize, data)]
        case {"operand": int(number)}:
            return Operand(number)
        case {"tuple": list(items)}:
            return tuple(deserialize(items))
        case {"slice": [start, stop, step]}:
            return slice(*deserialize([start, stop, step]))
        case {"tensor": {"dtype": dtype, "shape": shape, "data": content}}:
            return _deserialize_tensor(as_dtype(dtype, "load"), as_shape(shape, "load"), content)
        case {"scalar": [str(dtype), value]} if dtype in np.sctypeDict:
            return np.asarray(deserialize(value)).astype(dtype)[()]
        case {"float": str(text)}:
            return float(text)
        case {"complex": str(text)}:
            return complex(text)
        case {"ellipsis": None}:
            return ...
        case dict():
            raise ValueError(f"an op's argument is of no known kind: {describe(data)}")
    return data


def _serialize_tensor(x: Tensor) -> dict[str, Any]:
    """Numbers go as their little-endian bytes, in base64: exact, and a quarter of the text."""
    values = x.numpy()
    if x.dtype == "string":
        content: Any = values.ravel().tolist()
    else:
        content = base64.b64encode(values.astype(values.dtype.newbyteorder("<")).tobytes()).decode()
    return {"dtype": str(x.dtype), "shape": list(x.shape), "data": content}


def _deserialize_tensor(dtype: str, shape: tuple[int, ...], content: Any) -> Tensor:
    if dtype != "string":
        content = np.frombuffer(base64.b64decode(content), NUMPY_DTYPES[dtype].newbyteorder("<"))
    return as_tensor(content, "data", "load", dtype).reshape(shape)
