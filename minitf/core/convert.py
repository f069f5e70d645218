"""The way into every op: whatever was passed becomes a tensor of a suitable dtype, or an error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from minitf.backends.dtype_names import bool_, complex64, float32, float64, string
from minitf.backends.interface import NUMPY_DTYPES, Array
from minitf.backends.numpy_arrays import as_array
from minitf.core import layout
from minitf.core.arrays import dtype_of_list, require_fit, to_array
from minitf.core.dtypes import FLOATS, INTEGERS, defaults, promote
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor, from_storage

TensorLike: TypeAlias = Tensor | ArrayLike | Sequence[Any]
NUMBERS = (float, int)


def from_array(array: Array) -> Tensor:
    """A tensor that takes over `array`: newly made, and already in one of minitf's dtypes."""
    return from_storage(np.ascontiguousarray(array).reshape(-1), array.shape)


def as_tensor(
    value: Any, name: str, op: str, dtype: str | None = None, numbers_as: str | None = None
) -> Tensor:
    """Argument `name` of `op` as a tensor.

    `dtype` is a demand: anything is cast to it. `numbers_as` is a hint, for plain Python numbers
    alone, since they have no dtype of their own.
    """
    if isinstance(value, Tensor):
        if value.is_disposed:
            value._require_usable(op, name)
        tensor = value if type(value) is Tensor else value._current()
        return tensor if dtype is None or dtype == tensor.dtype else tensor.cast(dtype)
    numbers_as = numbers_as or defaults.float_dtype
    if type(value) in NUMBERS and (dtype or numbers_as) in FLOATS and -1e38 < value < 1e38:
        return from_storage(np.array((value,), NUMPY_DTYPES[dtype or numbers_as]), (), ())
    if isinstance(value, (list, tuple)) and _holds_tensor(value):
        return _stacked(value, name, op, dtype, numbers_as)
    return from_array(to_array(value, name, op, dtype, numbers_as))


def as_numeric(value: Any, name: str, op: str, numbers_as: str | None = None) -> Tensor:
    """A tensor of any dtype but string."""
    x = as_tensor(value, name, op, None, numbers_as)
    if x.dtype is string:
        raise bad_argument(op, name, "be numeric tensor data", "a string tensor", TypeError)
    return x


def as_real(value: Any, name: str, op: str, numbers_as: str | None = None) -> Tensor:
    """An integer or float tensor. Bools count as 0 and 1."""
    x = as_numeric(value, name, op, numbers_as)
    if x.dtype is complex64:
        raise bad_argument(op, name, "be real", "a complex64 tensor", TypeError)
    return x.cast("int32") if x.dtype is bool_ else x


def as_float(value: Any, name: str, op: str, numbers_as: str | None = None) -> Tensor:
    """A float32 or float64 tensor."""
    if type(value) is Tensor and value.dtype in FLOATS and not value.is_disposed:
        return value
    x = as_real(value, name, op, numbers_as)
    return x if x.dtype in FLOATS else x.cast(defaults.float_dtype)


def as_integers(value: Any, name: str, op: str, numbers_as: str = "int32") -> Tensor:
    """An int32 or int64 tensor. Floats are refused."""
    x = as_tensor(value, name, op, None, numbers_as)
    if x.dtype not in INTEGERS:
        raise bad_argument(op, name, "have dtype int32 or int64", describe(x), TypeError)
    return x


def as_indices(value: Any, name: str, op: str) -> Tensor:
    """An int32 tensor. Floats are refused: an index of 2.5 is a mistake."""
    return of_width(as_integers(value, name, op), "int32", name, op)


def of_width(x: Tensor, dtype: str, name: str, op: str) -> Tensor:
    """Integers `x` in the integer `dtype`, which must hold them. Any other `x` is left as it is."""
    if x.dtype == dtype or x.dtype not in INTEGERS or dtype not in INTEGERS:
        return x
    require_fit(as_array(x), dtype, name, op)  # for the names. A trace has the cast's own check
    return x.cast(dtype)


def as_condition(value: Any, name: str, op: str) -> Tensor:
    """A bool tensor."""
    x = as_tensor(value, name, op, None, "bool")
    if x.dtype is not bool_:
        raise bad_argument(op, name, "have dtype bool", describe(x), TypeError)
    return x


def as_tensors(values: Any, name: str, op: str) -> list[Tensor]:
    """A non-empty list of tensors. Beside int64, int32 is widened."""
    if not isinstance(values, (list, tuple)) or not values:
        kind = ValueError if isinstance(values, (list, tuple)) else TypeError
        raise bad_argument(op, name, "be a list of one or more tensors", describe(values), kind)
    numbers_as = float_beside(*values)
    tensors = [as_tensor(v, f"{name}[{i}]", op, None, numbers_as) for i, v in enumerate(values)]
    if "int64" in [x.dtype for x in tensors]:
        return [of_width(x, "int64", name, op) for x in tensors]
    return tensors


def as_alike(op: str, convert: Any = as_numeric, /, **values: Any) -> list[Tensor]:
    """Several arguments, each through `convert`, and then promoted to one dtype.

    >>> [x.dtype for x in as_alike("add", a=tf.tensor(1, dtype="float64"), b=0.1)]
    ['float64', 'float64']
    """
    numbers_as = float_beside(*values.values())
    tensors = [convert(value, name, op, numbers_as) for name, value in values.items()]
    dtype = promote(*[x.dtype for x in tensors])
    return [x if x.dtype is dtype else x.cast(dtype) for x in tensors]


def as_pair(
    op: str, a: Any, b: Any, convert: Any = as_real, names: tuple[str, str] = ("a", "b")
) -> Sequence[Tensor]:
    """`as_alike` for two arguments. The usual case, a float tensor and its like, is quick."""
    are_alike = type(a) is type(b) is Tensor and a.dtype is b.dtype in FLOATS
    if are_alike and not (a.is_disposed or b.is_disposed):
        return a, b
    x, other = (a, b) if isinstance(a, Tensor) else (b, a)
    if isinstance(x, Tensor) and _suits(other, x):
        return as_tensor(a, names[0], op, None, x.dtype), as_tensor(b, names[1], op, None, x.dtype)
    return as_alike(op, convert, **{names[0]: a, names[1]: b})


def _suits(value: Any, x: Tensor) -> bool:
    """Whether `x` holds floats, and `value` beside it calls for no promotion."""
    if type(value) in NUMBERS:
        return x.dtype is float64 or x.dtype is defaults.float_dtype
    return isinstance(value, Tensor) and value.dtype is x.dtype in FLOATS


def float_beside(*values: Any) -> str | None:
    """float64 if any tensor or array here is, so that 0.1 beside it is not rounded on the way."""
    for value in values:
        dtype = getattr(value, "dtype", float32)
        if dtype is not float32 and dtype == "float64" and not isinstance(value, np.generic):
            return float64
    return None


def _holds_tensor(values: Sequence[Any], depth: int = 0) -> bool:
    kinds = set(map(type, values))  # one quick pass, since the list may be long
    if any(issubclass(kind, Tensor) for kind in kinds):
        return True
    if depth < layout.MAX_RANK and any(issubclass(kind, list | tuple) for kind in kinds):
        return any(isinstance(v, (list, tuple)) and _holds_tensor(v, depth + 1) for v in values)
    return False


def _leaves(values: Sequence[Any], depth: int = 0) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple) and depth < layout.MAX_RANK:
            yield from _leaves(value, depth + 1)
        else:
            yield value


def _common_dtype(values: Sequence[Any], name: str, op: str, numbers_as: str) -> str:
    """The dtype for nested lists that hold tensors, and perhaps arrays and numbers too."""
    dtypes: set[str] = set()
    numbers: list[Any] = [False]
    for leaf in _leaves(values):
        if isinstance(leaf, int | float | complex | np.number | np.bool_):
            numbers.append(leaf)
        else:
            dtypes.add((leaf if isinstance(leaf, Tensor) else as_tensor(leaf, name, op)).dtype)
    if "string" in dtypes:
        return "string"
    return dtype_of_list(dtypes, np.array(numbers).dtype.kind, numbers_as)


def _stacked(
    values: Sequence[Any], name: str, op: str, dtype: str | None, numbers_as: str
) -> Tensor:
    """Stack with ops, not through NumPy, so that the result stays on the tape."""
    dtype = dtype or _common_dtype(values, name, op, numbers_as)
    rows = [as_tensor(value, name, op, dtype) for value in values]
    first = rows[0]
    if any(row.shape != first.shape for row in rows):
        shapes = f"rows of shapes {[row.shape for row in rows][:8]}"
        raise bad_argument(op, name, "have rows of equal shape", shapes)
    return first.stack(rows[1:])
