"""What the two kinds of file share: a function for each distinct operation, and the comments."""

from __future__ import annotations

import dataclasses
import textwrap
from collections.abc import Callable, Iterable, Sequence

from minitf.codegen.loops.code import Code, is_literal
from minitf.codegen.loops.operations import (
    LoopProgram,
    Operation,
)
from minitf.program.lowering.plan import Buffer, Region
from minitf.support.text import clipped
from minitf.visual.names import UniqueNames
from minitf.visual.text import show_shape

WIDTH = 100


@dataclasses.dataclass
class Listing:
    functions: dict[str, str]  # each one's name, by its text from the parameters on
    calls: list[tuple[Operation, str, list[tuple[Buffer, range]]]]  # the function, and its inputs
    constants: list[Buffer]


def list_operations(
    operations: Sequence[Operation],
    written: Callable[[Operation], Code],
    as_function: Callable[[Code], str],
) -> Listing:
    """Operations that come to the same text, as the steps of a loop do, share one function."""
    names, functions, calls = UniqueNames(), dict[str, str](), []
    for operation in operations:
        if operation.buffer.size == 0 and not operation.is_check:
            continue
        code = written(operation)
        text = as_function(code)
        if text not in functions:
            ops = dict.fromkeys(part.op for part in operation.parts())
            functions[text] = names.numbered("_".join(ops) + "_")
        calls.append((operation, functions[text], list(code.parameters)))
    read = [x for operation, _, _ in calls for x in operation.reads() if not is_literal(x)]
    constants = dict.fromkeys(x.buffer for x in read if x.buffer.constant is not None)
    return Listing(functions, calls, list(constants))


def remark(operation: Operation) -> str:
    """The comment beside a call."""
    shape = "" if operation.is_check else show_shape(operation.output.shape)
    labels = dict.fromkeys(clipped(part.label, 40) for part in operation.parts() if part.label)
    return f"{shape} {', '.join(labels)}".strip() or "a check"


def description(program: LoopProgram, type_name: Callable[[Buffer], str]) -> list[str]:
    """The lines at the top of the file. Users' text in them is on one line, and printable."""

    def row(x: Region, name: str = "") -> str:
        kind = f"{type_name(x.buffer)} {show_shape(x.shape)}"
        return f"{program.names[x.buffer]:<9} {kind}  {name}".strip()

    export = program.export
    lines = [f"{clipped(export.title)}, exported by minitf.", ""]
    lines += [row(x, clipped(name, 60)) for name, x in zip(export.input_names, program.inputs)]
    lines += [row(x) for x in program.outputs]
    if export.labels:
        lines += ["", *(f"class {i}: {clipped(text)}" for i, text in enumerate(export.labels))]
    return lines


def wrapped(words: Iterable[str]) -> str:
    """Indented lines of them. This is many times as quick as `textwrap` on a million weights."""
    lines, line = [], ""
    for word in words:
        if len(line) + len(word) > WIDTH - 5:
            lines.append(line)
            line = ""
        line = f"{line} {word}" if line else word
    return textwrap.indent("\n".join([*lines, line]), "    ")
