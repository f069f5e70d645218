"""A symbolic tensor has a tensor's operators and methods. Each adds its op to the graph."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn

from minitf.core.tensor import Tensor
from minitf.support.dispatch import Symbolic
from minitf.support.javascript import python_keywords, python_name
from minitf.support.supplied import supplied


def _apply(method: str, /, *args: Any, **keywords: Any) -> Any:
    keywords = python_keywords(getattr(Tensor, method), keywords)
    return supplied("apply_op")(f"Tensor.{method}", args, keywords)


def _operator(name: str) -> Callable[..., Any]:
    return lambda *args: _apply(f"__{name}__", *args)


def _reflected(name: str) -> Callable[..., Any]:
    """The other operand may be a tensor, whose own operator knows best how to treat `x`."""

    def operator(x: Any, other: Any) -> Any:
        if isinstance(other, Tensor):
            return _apply(f"__{name}__", other, x)
        return _apply(f"__r{name}__", x, other)

    return operator


@dataclasses.dataclass
class _Sameness:
    """Good for an `if`, but no op takes it for the comparison of values that it looks like."""

    holds: bool

    def __bool__(self) -> bool:
        return self.holds

    def __array__(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError("to compare the values of two symbolic tensors, use tf.equal(x, y)")


class SymbolicMethods(Symbolic):
    __slots__ = ()
    dtype: Any
    _connection: Any
    _is: Any

    __add__, __radd__ = _operator("add"), _reflected("add")
    __sub__, __rsub__ = _operator("sub"), _reflected("sub")
    __mul__, __rmul__ = _operator("mul"), _reflected("mul")
    __truediv__, __rtruediv__ = _operator("truediv"), _reflected("truediv")
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _reflected("floordiv")
    __mod__, __rmod__ = _operator("mod"), _reflected("mod")
    __pow__, __rpow__ = _operator("pow"), _reflected("pow")
    __matmul__, __rmatmul__ = _operator("matmul"), _reflected("matmul")
    __and__, __rand__ = _operator("and"), _reflected("and")
    __or__, __ror__ = _operator("or"), _reflected("or")
    __xor__, __rxor__ = _operator("xor"), _reflected("xor")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __neg__, __pos__, __invert__ = _operator("neg"), _operator("pos"), _operator("invert")
    __abs__, __round__, __getitem__ = _operator("abs"), _operator("round"), _operator("getitem")

    def __eq__(self, other: object) -> Any:
        """Two symbolic tensors are equal if they are the same one, as dicts and lists need."""
        if isinstance(other, Symbolic):
            return self._is(other) or _Sameness(False)
        return _apply("__eq__", self, other) if _is_data(other) else NotImplemented

    def __ne__(self, other: object) -> Any:
        if isinstance(other, Symbolic):
            return not self._is(other) and _Sameness(True)
        return _apply("__ne__", self, other) if _is_data(other) else NotImplemented

    @property
    def T(self) -> Any:
        return _apply("transpose", self)

    @property
    def mT(self) -> Any:
        return _apply("swap_axes", self, -2, -1)

    @staticmethod
    def _has_method(name: str) -> bool:
        """Whether tensors have a method of this name that is an op."""
        method = getattr(Tensor, name, None)
        is_op = inspect.isfunction(method) and method.__module__.startswith("minitf.ops.")
        return is_op and (name[0] != "_" or name in vars(SymbolicMethods)) and name != "__array__"

    def __getattr__(self, name: str) -> Any:
        method = name if self._has_method(name) else python_name(Tensor, name)
        if name[0] == "_" or not method or not self._has_method(method):
            hint = ": it has no values until its model is called" if hasattr(Tensor, name) else ""
            raise AttributeError(f"a symbolic tensor has no attribute {name!r}{hint}")
        return functools.partial(_apply, method, self)

    def __bool__(self) -> bool:
        if self.dtype == "bool" and hasattr(self._connection.layer, "op"):  # as in `if x > 0:`
            raise TypeError("a symbolic tensor has no values to branch on. Use tf.where")
        return True

    __array_ufunc__ = None  # so that `array * x` is ours to answer
    __iter__ = None  # or Python would iterate by indexing, without end

    def __array__(self, *args: object, **keywords: object) -> NoReturn:
        raise TypeError(
            "a symbolic tensor has no values. Give it to a layer, or to an op such as tf.add(a, x)"
        )


def _is_data(value: Any) -> bool:
    return isinstance(value, int | float | complex | str) or hasattr(value, "__array__")
