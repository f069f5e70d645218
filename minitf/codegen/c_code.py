"""How C spells what the kernels say. Every real number is a float, and a bool is an int32_t."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np

from minitf.codegen.code import Code, bare
from minitf.codegen.program import Operation

OPERATORS = {
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">",
    "greater_equal": ">=", "logical_and": "&&", "logical_or": "||", "bitwise_and": "&",
}  # fmt: skip
FLOAT_OPERATORS = OPERATORS | {"add": "+", "sub": "-", "mul": "*", "div": "/"}
LIBM = {"abs": "fabsf", "round": "rintf"} | {
    name: f"{name}f"
    for name in (
        "floor", "ceil", "sqrt", "exp", "expm1", "log", "log1p", "pow", "sin", "cos", "tan", "asin",
        "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf",
    )
}  # fmt: skip


def c_type(dtype: str) -> str:
    return "int" if dtype == "index" else "float" if dtype.startswith("float") else "int32_t"


def c_number(value: Any, dtype: str) -> str:
    """The fewest digits that give back the same float."""
    if c_type(dtype) != "float":
        return "INT32_MIN" if value == -(2**31) else str(int(value))
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if math.isfinite(single):
        return f"{single!s}f"
    return "NAN" if math.isnan(single) else "INFINITY" if single > 0 else "-INFINITY"


class CCode(Code):
    AND = " && "

    def __init__(self, operation: Operation, helpers: set[str], prefix: str) -> None:
        super().__init__(operation, helpers)
        self._prefix = prefix

    def literal(self, value: Any, dtype: str) -> str:
        return c_number(value, dtype)

    def apply(self, op: str, dtype: str, *operands: str) -> str:
        is_float = c_type(dtype) == "float"
        symbol = (FLOAT_OPERATORS if is_float else OPERATORS).get(op)
        # The compiler warns of x == x on integers, and of a bool compared with 2.
        if symbol and (is_float or op.startswith(("logical", "bitwise"))):
            return f"({operands[0]} {symbol} {operands[1]})"
        if symbol:
            return f"({self._helper('compare_int', *operands)} {symbol} 0)"
        if op == "where":
            return "({} ? {} : {})".format(*operands)
        if op == "logical_not":
            return f"(!{operands[0]})"
        if is_float and op == "neg":
            return f"(-({bare(operands[0])}))"
        if is_float and op in LIBM:
            return f"{LIBM[op]}({', '.join(map(bare, operands))})"
        return self._helper(op if is_float else f"{op}_int", *operands)

    def _helper(self, name: str, *operands: str) -> str:
        self.helpers.add(name)
        return f"{self._prefix}{name}({', '.join(map(bare, operands))})"

    def convert(self, value: str, source: str, target: str) -> str:
        if target == "bool" and source != "bool":
            return self.apply("not_equal", source, value, self.literal(0, source))
        if c_type(source) == c_type(target):
            return value
        return f"(float){value}" if c_type(target) == "float" else self._helper("to_int", value)

    def set(self, target: str, value: str) -> None:
        self.write(f"{target} = {bare(value)};")

    def add_to(self, target: str, value: str, dtype: str) -> None:
        if dtype == "int32":
            self.set(target, self.apply("add", dtype, target, value))
        else:
            self.write(f"{target} += {bare(value)};")

    def definition(self, name: str, dtype: str, value: str) -> str:
        return f"{c_type(dtype)} {name} = {bare(value)};"

    def loop_heading(self, name: str, size: int) -> str:
        return f"for (int {name} = 0; {name} < {size}; {name}++) {{"

    def heading(self, keyword: str, condition: str) -> str:
        return f"{keyword} ({bare(condition)}) {{"

    def end_block(self) -> None:
        self.write("}")

    def clear_output(self) -> None:
        self.write(f"for (int i = 0; i < {self.out.buffer.size}; i++) out[i] = 0;")

    def checked_index(self, index: str, size: int) -> contextlib.AbstractContextManager[None]:
        return self.when(f"{index} >= 0", f"{index} < {size}")
