"""A program as one Python file, which needs only the standard library."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Mapping
from typing import Any

from minitf.backends import python_scalars
from minitf.codegen.capturing import Export
from minitf.codegen.loops.code import Code
from minitf.codegen.loops.kernels import write_operation
from minitf.codegen.loops.listing import Listing, description, list_operations, remark, wrapped
from minitf.codegen.loops.lowering import lower_to_loops
from minitf.codegen.loops.operations import LoopProgram, Operation
from minitf.codegen.python import helpers as python_helpers
from minitf.codegen.python.code import TYPE_CODES, PythonCode
from minitf.program.lowering.plan import Buffer

# Python takes the encoding from a comment on the first two lines, so users' text comes later.
OPENING = '''"""predict(*inputs) takes nested lists and returns them. It needs only Python."""

from __future__ import annotations
'''
IMPORTS = "import math\nimport operator\nfrom array import array\nfrom math import inf, nan"


def python_source(export: Export) -> str:
    program, helpers = lower_to_loops(export), {"flatten", "nest"}

    def written(operation: Operation) -> Code:
        code = PythonCode(operation, helpers)
        write_operation(code, operation)
        return code

    listing = list_operations(program.operations, written, _as_function)
    helpers |= {"numbers"} if listing.constants else set()
    lines = description(program, lambda buffer: buffer.dtype)
    comments = "\n".join(f"# {line}".rstrip() for line in lines)
    labels = f"LABELS = {export.labels!r}" if export.labels else ""
    sections = [
        f"{OPENING}\n{IMPORTS}\n\n{comments}",
        labels,
        _predict(program, listing),
        *(f"def {name}{text}" for text, name in listing.functions.items()),
        *_helper_sources(helpers),
        *(_constant(x, program.names[x]) for x in listing.constants),
    ]
    return "\n\n\n".join(filter(None, sections)) + "\n"


def _as_function(code: Code) -> str:
    heading = f"({', '.join(code.parameters.values())}):\n"
    if code.is_check:
        return heading + code.text().rstrip()
    zeros = f'array("{TYPE_CODES[code.out.buffer.dtype]}", [0]) * {code.out.buffer.size}'
    return f"{heading}    out = {zeros}\n{code.text()}    return out"


def _predict(program: LoopProgram, listing: Listing) -> str:
    names, lines = program.names, []
    parameters = [names[x.buffer] for x in program.inputs]
    for name, x in zip(parameters, program.inputs):
        code = TYPE_CODES[x.buffer.dtype]
        lines.append(f'{name} = flatten({name}, {[*x.shape]}, "{code}", "{name}")')
    for operation, function, inputs in listing.calls:
        arguments = [
            names[x] if len(span) == x.size else f"{names[x]}[{span.start}:{span.stop}]"
            for x, span in inputs
        ]
        call = f"{function}({', '.join(arguments)})"
        target = "" if operation.is_check else f"{names[operation.buffer]} = "
        lines.append(f"{target}{call}  # {remark(operation)}")
    results = [f"nest({names[y.buffer] if y.size else []}, {[*y.shape]})" for y in program.outputs]
    lines.append(f"return {_structure(program.export.result, results)}")
    return f"def predict({', '.join(parameters)}):" + "".join(f"\n    {line}" for line in lines)


def _structure(tree: Any, results: list[str]) -> str:
    """Dicts stay dicts, and any other branch becomes a list."""
    if isinstance(tree, int):
        return results[tree]
    if not isinstance(tree, Mapping):
        return f"[{', '.join(_structure(branch, results) for branch in tree)}]"
    # `str.__str__` makes plain text even of a subclass, whose repr could be anything.
    keys = [key if type(key) is int else str.__str__(str(key)) for key in tree]
    items = [f"{key!r}: {_structure(each, results)}" for key, each in zip(keys, tree.values())]
    return "{" + ", ".join(items) + "}"


def _constant(buffer: Buffer, name: str) -> str:
    assert buffer.constant is not None
    values = buffer.constant.astype("int8") if buffer.dtype == "bool" else buffer.constant
    text = wrapped(map(str, values))  # NumPy gives the fewest digits that keep the value
    return f'{name} = numbers("{TYPE_CODES[buffer.dtype]}", """\n{text}\n""")'


def _helper_sources(used: set[str]) -> list[str]:
    wanted, sources = set(used), []
    for name, source in reversed(_definitions().items()):  # each may use those above it
        if name in wanted:
            wanted.update(x.id for x in ast.walk(ast.parse(source)) if isinstance(x, ast.Name))
            sources.append(source)
    return sources[::-1]


@functools.cache
def _definitions() -> dict[str, str]:
    """The source of each helper, and of each op of the `python` backend as `scalar_<op>`."""
    found = {}
    for text in map(inspect.getsource, (python_scalars, python_helpers)):
        source_of = functools.partial(ast.get_source_segment, text)
        for node in ast.parse(text).body:
            if isinstance(node, ast.FunctionDef):
                lines = text.splitlines()[node.lineno - 1 : node.end_lineno]
                found[node.name] = "\n".join(lines)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.value, ast.Dict):
                for key, value in zip(node.value.keys, node.value.values):
                    assert isinstance(key, ast.Constant)
                    found[f"scalar_{key.value!s}"] = f"scalar_{key.value!s} = {source_of(value)}"
    return found
