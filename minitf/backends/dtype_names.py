"""The seven dtypes. Each is its name, as a string that also equals NumPy's type of that name."""

from __future__ import annotations

from types import ModuleType
from typing import Any, final

import numpy as np

_PYTHON_TYPES = {bool: "bool", int: "int64", float: "float64", str: "string"}  # as NumPy reads them


@final
class DType(str):
    """There is one instance of each, so the commonest checks can use `is`, which is quicker.

    >>> x = tf.ones([2])
    >>> x.dtype == "float32", x.dtype == np.float32, x.dtype is tf.float32
    (True, True, True)
    """

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if type(other) is DType:
            return self is other
        return _same_text(self, other if type(other) is str else name_of(other))

    def __ne__(self, other: object) -> bool:
        return self is not other and not self == other

    @property
    def name(self) -> str:
        """The plain string."""
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return named, (self.name,)


_same_text = str.__eq__
DTYPES = {
    name: DType(name)
    for name in ("bool", "int32", "int64", "float32", "float64", "complex64", "string")
}
bool_, int32, int64, float32, float64, complex64, string = DTYPES.values()


def named(name: str) -> DType:
    """Pickles name this function, so it keeps its name and its home."""
    return DTYPES[name]


def name_of(dtype: Any) -> Any:
    """The name of a dtype given in any form, such as `np.float32`. Anything else is left alone."""
    if isinstance(dtype, np.dtype):
        return dtype.name
    if isinstance(dtype, ModuleType) and dtype.__name__ == "minitf.string":
        return "string"  # tf.string is a namespace, but is written for the dtype too
    if isinstance(dtype, type):
        return dtype.__name__ if issubclass(dtype, np.generic) else _PYTHON_TYPES.get(dtype, dtype)
    return dtype
