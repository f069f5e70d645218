"""How C spells what the kernels say. A bool is an int32_t."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minitf.codegen.loops.code import Code, Failure, bare
from minitf.codegen.loops.operations import (
    Operation,
)
from minitf.core.dtypes import FLOATS, INTEGERS
from minitf.program.lowering.plan import Buffer, Region

OPERATORS = {
    "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">",
    "greater_equal": ">=", "logical_and": "&&", "logical_or": "||", "bitwise_and": "&",
}  # fmt: skip
FLOAT_OPERATORS = OPERATORS | {"add": "+", "sub": "-", "mul": "*", "div": "/"}
LIBM = {"abs": "fabs", "round": "rint"} | {
    name: name
    for name in (
        "floor", "ceil", "sqrt", "exp", "expm1", "log", "log1p", "pow", "sin", "cos", "tan", "asin",
        "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf",
    )
}  # fmt: skip
C_TYPES = {
    "float32": "float", "float64": "double", "int32": "int32_t", "int64": "int64_t",
    "bool": "int32_t", "index": "int",
}  # fmt: skip


def stored_type(buffer: Buffer) -> str:
    """Integers come in as int32_t. C widens one as it reads it."""
    if buffer.constant is not None and buffer.constant.dtype == np.int8:
        return "int8_t"
    return "int32_t" if buffer.is_given and buffer.dtype == "int64" else C_TYPES[buffer.dtype]


def c_number(value: Any, dtype: str) -> str:
    """The fewest digits that give back the same number."""
    if dtype not in FLOATS:
        return {-(2**31): "INT32_MIN", -(2**63): "INT64_MIN"}.get(value, str(int(value)))
    if math.isfinite(value):
        return f"{np.float32(value)!s}f" if dtype == "float32" else repr(float(value))
    name = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return name if dtype == "float32" else f"(double){name}"


class CCode(Code):
    AND = " && "

    def __init__(self, operation: Operation, helpers: set[str], prefix: str) -> None:
        super().__init__(operation, helpers)
        self._prefix = prefix

    def literal(self, value: Any, dtype: str) -> str:
        return c_number(value, dtype)

    def lanes(self) -> str:
        """The name for how many floats one of the processor's vectors holds."""
        self.helpers.add("LANES")
        return f"{self._prefix}LANES"

    def at(self, x: Region, *index: str, shift: int = 0) -> str:
        element = super().at(x, *index, shift=shift)
        if stored_type(x.buffer) == "int8_t":
            return f"(float){element}"
        is_flag = x.buffer.is_given and x.buffer.dtype == "bool"  # its true may be any number
        return f"({element} != 0)" if is_flag else element

    def apply(self, op: str, dtype: str, *operands: str) -> str:
        is_float = dtype in FLOATS
        symbol = (FLOAT_OPERATORS if is_float else OPERATORS).get(op)
        # The compiler warns of x == x on integers, and of a bool compared with 2.
        if symbol and (is_float or op.startswith(("logical", "bitwise"))):
            return f"({operands[0]} {symbol} {operands[1]})"
        if symbol:
            return f"({self._helper('compare', dtype, *operands)} {symbol} 0)"
        if op == "where":
            return "({} ? {} : {})".format(*operands)
        if op == "logical_not":
            return f"(!{operands[0]})"
        if is_float and op == "neg":
            return f"(-({bare(operands[0])}))"
        if is_float and op in LIBM:
            return f"{LIBM[op]}{'f' * (dtype == 'float32')}({', '.join(map(bare, operands))})"
        return self._helper(op, dtype, *operands)

    def _helper(self, op: str, dtype: str, *operands: str) -> str:
        name = op + ("" if dtype in FLOATS else "_int") + ("64" if dtype.endswith("64") else "")
        self.helpers.add(name)
        return f"{self._prefix}{name}({', '.join(map(bare, operands))})"

    def convert(self, value: str, source: str, target: str) -> str:
        if target == "bool" and source != "bool":
            return self.apply("not_equal", source, value, self.literal(0, source))
        if C_TYPES[source] == C_TYPES[target]:
            return value
        if target in FLOATS or source not in FLOATS:
            return f"({C_TYPES[target]}){value}"
        if (source, target) == ("float32", "int32"):
            return self._helper("to_int", source, value)
        wide = self._helper("to_int", "float64", self.convert(value, source, "float64"))
        if target == "int64":
            return wide
        return "(int32_t)" + self._helper("clamp", "int64", wide, "INT32_MIN", "INT32_MAX")

    def set(self, target: str, value: str) -> None:
        self.write(f"{target} = {bare(value)};")

    def add_to(self, target: str, value: str, dtype: str) -> None:
        if dtype in INTEGERS:
            self.set(target, self.apply("add", dtype, target, value))
        else:
            self.write(f"{target} += {bare(value)};")

    def definition(self, name: str, dtype: str, value: str) -> str:
        return f"{C_TYPES[dtype]} {name} = {bare(value)};"

    def loop_heading(self, name: str, size: int) -> str:
        return f"for (int {name} = 0; {name} < {size}; {name}++) {{"

    def heading(self, keyword: str, condition: str) -> str:
        return f"{keyword} ({bare(condition)}) {{"

    def end_block(self) -> None:
        self.write("}")

    def clear_output(self) -> None:
        self.write(f"for (int i = 0; i < {self.out.buffer.size}; i++) out[i] = 0;")

    def fail(self, failure: Failure) -> None:
        self.write(f"return {failure.status};")

    def require_index(self, value: str, dtype: str, allowed: range, failure: Failure) -> None:
        highest = allowed.stop - 1 if dtype.endswith("64") else min(allowed.stop, 2**31) - 1
        bounds = (self.literal(bound, "int64") for bound in (allowed.start, highest))
        with self.when("!" + self._helper("is_index", dtype, value, *bounds)):
            self.fail(failure)
