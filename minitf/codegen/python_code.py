"""How Python spells what the kernels say. Tensors are flat arrays of the `array` module."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from minitf.codegen.code import Code, bare

OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "equal": "==", "not_equal": "!=", "less": "<",
    "less_equal": "<=", "greater": ">", "greater_equal": ">=", "logical_and": "and",
    "logical_or": "or", "bitwise_and": "&",
}  # fmt: skip
INT_OPERATORS = OPERATORS | {"floor_div": "//", "mod": "%"}  # which refuse a divisor of 0
MAY_OVERFLOW = {"add", "sub", "mul", "neg", "abs", "floor_div", "pow"}
TYPE_CODES = {"float32": "f", "float64": "d", "int32": "i", "bool": "b"}


class PythonCode(Code):
    AND = " and "

    def literal(self, value: Any, dtype: str) -> str:
        if not dtype.startswith("float"):
            return str(int(value))
        return repr(float(value)) if math.isfinite(value) else f'float("{value}")'

    def apply(self, op: str, dtype: str, *operands: str) -> str:
        if symbol := (INT_OPERATORS if dtype == "int32" else OPERATORS).get(op):
            text = f"({operands[0]} {symbol} {operands[1]})"
        elif op == "where":
            text = "({1} if {0} else {2})".format(*operands)
        else:
            text = self._helper(op if op.startswith("beats") else f"scalar_{op}", *operands)
        return self._helper("wrap", text) if dtype == "int32" and op in MAY_OVERFLOW else text

    def _helper(self, name: str, *operands: str) -> str:
        self.helpers.add(name)
        return f"{name}({', '.join(map(bare, operands))})"

    def convert(self, value: str, source: str, target: str) -> str:
        return value if source == target else self._helper("convert", value, f'"{target}"')

    def set(self, target: str, value: str) -> None:
        self.write(f"{target} = {bare(value)}")

    def add_to(self, target: str, value: str, dtype: str) -> None:
        if dtype == "int32":
            self.set(target, self.apply("add", dtype, target, value))
        else:
            self.write(f"{target} += {bare(value)}")

    def definition(self, name: str, dtype: str, value: str) -> str:
        return f"{name} = {bare(value)}"

    def loop_heading(self, name: str, size: int) -> str:
        return f"for {name} in range({size}):"

    def heading(self, keyword: str, condition: str) -> str:
        return f"{keyword} {bare(condition)}:"

    def end_block(self) -> None:
        """Indentation says it all."""

    def clear_output(self) -> None:
        """It is a new array of zeros."""

    @contextlib.contextmanager
    def checked_index(self, index: str, size: int) -> Iterator[None]:
        self.write(self._helper("check_index", index, str(size)))
        yield
