"""A program as one C99 file, which needs only libm and never allocates.

On the way, `layout` puts values where the loops want them, `fusing` merges operations, `tiles`
writes the products, `rolling` finds the loops over a sequence, and `planning` shares out the RAM.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping, Sequence

from minitf.codegen.c import layout
from minitf.codegen.c.code import CCode, c_number, stored_type
from minitf.codegen.c.fusing import fuse
from minitf.codegen.c.helpers import helper_sources
from minitf.codegen.c.planning import plan
from minitf.codegen.c.products import product_in
from minitf.codegen.c.quantizing import QuantizationReport
from minitf.codegen.c.rolling import Call, Pointer, roll
from minitf.codegen.c.tiles import write_product
from minitf.codegen.capturing import Export
from minitf.codegen.loops.checks import FAILURES
from minitf.codegen.loops.code import Code, linear
from minitf.codegen.loops.kernels import write_operation
from minitf.codegen.loops.listing import Listing, description, list_operations, remark, wrapped
from minitf.codegen.loops.lowering import lower_to_loops
from minitf.codegen.loops.operations import NOTHING, LoopProgram, Operation, span_of
from minitf.program.lowering.plan import Buffer

BYTES = {"float": 4, "double": 8, "int8_t": 1, "int32_t": 4, "int64_t": 8}
# The block that holds the results of each type.
WORK = {"float": "work", "double": "work64", "int32_t": "int_work", "int64_t": "int_work64"}
NO_ANSWER = {"float32": "NAN", "float64": "(double)NAN", "int32": "-1", "bool": "0"}


def c_source(export: Export, prefix: str, report: QuantizationReport | None = None) -> str:
    """There is a `report` if the weights have been quantized."""
    program, helpers = _arranged(export, is_quantized=report is not None), set[str]()
    calls = roll(_calls(program.operations), program)
    program.operations = [call.operation for call in calls]
    starts, sizes, overwritten = dict[Buffer, int](), {}, dict[Operation, Buffer]()
    for kind in WORK:
        temporaries = {x for x in program.temporaries() if stored_type(x) == kind}
        found, sizes[kind], reused = plan(calls, temporaries)
        starts, overwritten = starts | found, overwritten | reused
    # A copy on to its own source, as a loop's first state often is, has nothing to do.
    calls = [call for call in calls if not _is_idle(call.operation, overwritten)]
    listing = list_operations(
        [call.operation for call in calls],
        lambda operation: _written(operation, helpers, prefix, overwritten.get(operation)),
        _as_function,
    )
    program.names |= {x: prefix + program.names[x] for x in listing.constants}
    statements = _statements(program, calls, listing, starts, overwritten, prefix)
    blocks = [f"static {kind} {prefix}{WORK[kind]}[{n}];" for kind, n in sizes.items() if n]
    checks = {name for operation, name, _ in listing.calls if operation.is_check}
    work = sum(size * BYTES[kind] for kind, size in sizes.items())
    weights = sum(x.size * BYTES[stored_type(x)] for x in listing.constants)
    sections = [
        _heading(program, prefix, work, weights, report),
        "#include <math.h>\n#include <stdint.h>",
        # The code is worth reading and the weights are not, so they come last, and are only
        # declared here.
        "\n".join(f"{_declaration(x, program.names[x])};" for x in listing.constants),
        "\n".join(blocks),
        *helper_sources(helpers, prefix),
        *(
            f"static {'int' if name in checks else 'void'} {prefix}{name}{text}"
            for text, name in listing.functions.items()
        ),
        _predict(program, statements, calls, prefix),
        *(_constant(x, program.names[x]) for x in listing.constants),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _arranged(export: Export, is_quantized: bool) -> LoopProgram:
    program = lower_to_loops(export)
    _narrow_outputs(program)
    layout.prepare_images(program)
    layout.paste_pieces_early(program)
    program.operations = [each for each in fuse(program) if each.buffer.size or each.is_check]
    layout.pack_weights(program)
    if is_quantized:
        layout.store_in_bytes(program)
    return program


def _written(
    operation: Operation, helpers: set[str], prefix: str, overwritten: Buffer | None = None
) -> Code:
    code = CCode(operation, helpers, prefix)
    if overwritten:  # It is read through `out`, since `restrict` promises that nothing overlaps.
        code.parameters[overwritten, range(overwritten.size)] = "out"
    if product := product_in(operation):
        write_product(code, operation, product)
    else:
        write_operation(code, operation)
    return code


def _is_idle(operation: Operation, overwritten: Mapping[Operation, Buffer]) -> bool:
    return operation in overwritten and [part.op for part in operation.parts()] == ["copy"]


def _calls(operations: Sequence[Operation]) -> list[Call]:
    listing = list_operations(operations, lambda each: _written(each, set(), ""), _as_function)
    calls = []
    for operation, function, inputs in listing.calls:
        spans = [(operation.buffer, span_of(operation.output)), *inputs]
        calls.append(Call(operation, function, [Pointer(x, span.start) for x, span in spans]))
    return calls


def _narrow_outputs(program: LoopProgram) -> None:
    """Integers go out as they come in, as int32_t. An int64 result is checked, then narrowed."""
    for i, y in enumerate(program.outputs):
        if y.buffer.dtype == "int64":
            program.outputs[i] = program.new_region(program.names[y.buffer], y.shape, "int32")
            if y.size:
                program.operations.append(Operation("check_fit", [y], {}, NOTHING))
                program.operations.append(Operation("cast", [y], {}, program.outputs[i]))


def _comment(text: str) -> str:
    """Text that cannot end a comment, start one, spell a trigraph or join two lines."""
    text = re.sub(r"(\\ *)$", r"\1.", text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)


def _signature(program: LoopProgram, prefix: str) -> str:
    names = program.names
    parameters = [f"const {stored_type(x.buffer)} *{names[x.buffer]}" for x in program.inputs]
    parameters += [f"{stored_type(x.buffer)} *{names[x.buffer]}" for x in program.outputs]
    return f"int {prefix}predict({', '.join(parameters)})"


def _heading(
    program: LoopProgram, prefix: str, work: int, weights: int, report: QuantizationReport | None
) -> str:
    failures = sorted({FAILURES[each.op] for each in program.operations if each.is_check})
    lines = [
        *description(program, stored_type),
        "",
        f"{_signature(program, prefix)};",
        "",
        "It returns 0 for success.",
        *(f"It returns {failure.status} if {failure.reason}." for failure in failures),
        *(["Then every result is NaN, or -1 for an integer, or 0 for a bool."] if failures else []),
        "Arrays are in row-major order, and must not overlap. Link with -lm.",
        f"RAM: {work} bytes of static buffers, so make one call at a time.",
        f"Weights: {weights} bytes, constant.",
        *(["", *str(report).splitlines()] if report else []),
    ]
    body = "".join(f" * {_comment(line)}".rstrip() + "\n" for line in lines)
    return f"/*\n{body} */"


def _as_function(code: Code) -> str:
    body, parameters = code.text(), [f"{stored_type(code.out.buffer)} *restrict out"]
    if code.is_check:
        body, parameters = f"{body}    return 0;\n", []
    for (buffer, _), name in code.parameters.items():
        if name != "out":
            parameters.append(f"const {stored_type(buffer)} *{name}")
        if f"{name}[" not in body:  # an empty tensor
            body = f"    (void){name};\n{body}"
    return f"({', '.join(parameters) or 'void'}) {{\n{body}}}"


def _statements(
    program: LoopProgram,
    calls: Sequence[Call],
    listing: Listing,
    starts: Mapping[Buffer, int],
    overwritten: Mapping[Operation, Buffer],
    prefix: str,
) -> list[str]:
    """One for each call."""

    def pointer(x: Pointer) -> str:
        name, offset = program.names[x.buffer], x.offset
        if x.buffer in starts:
            name, offset = prefix + WORK[stored_type(x.buffer)], starts[x.buffer] + offset
        return linear([(linear([(name, 1)], offset), 1), ("step", x.step)])

    statements = []
    for call, (operation, function, _) in zip(calls, listing.calls, strict=True):
        result, *inputs = call.pointers
        arguments = [pointer(x) for x in inputs if x.buffer is not overwritten.get(operation)]
        if operation.is_check:
            text = f"if ((status = {prefix}{function}({', '.join(arguments)}))) goto failed;"
        else:
            text = f"{prefix}{function}({', '.join([pointer(result), *arguments])});"
        statements.append(f"{text} /* {_comment(remark(operation))} */")
    return statements


def _predict(program: LoopProgram, statements: list[str], calls: list[Call], prefix: str) -> str:
    lines = []
    for loop, group in itertools.groupby(zip(calls, statements), lambda each: each[0].loop):
        body = [f"    {statement}\n" for _, statement in group]
        if loop:
            heading = f"    for (int step = 0; step < {loop.turns}; step++) {{\n"
            body = [heading, *(f"    {line}" for line in body), "    }\n"]
        lines += body
    used = {x.buffer for call in calls for x in call.pointers}
    unused = [x.buffer for x in (*program.inputs, *program.outputs) if x.buffer not in used]
    lines[:0] = [f"    (void){program.names[buffer]};\n" for buffer in unused]
    lines.append("    return 0;\n")
    if any(operation.is_check for operation in program.operations):
        lines = ["    int status;\n", *lines, "failed:\n"]
        for y in (y.buffer for y in program.outputs if y.buffer.size):
            fill = f"{program.names[y]}[i] = {NO_ANSWER[y.dtype]};"
            lines.append(f"    for (int i = 0; i < {y.size}; i++) {fill}\n")
        lines.append("    return status;\n")
    return f"{_signature(program, prefix)} {{\n{''.join(lines)}}}"


def _declaration(buffer: Buffer, name: str) -> str:
    return f"static const {stored_type(buffer)} {name}[{buffer.size}]"


def _constant(buffer: Buffer, name: str) -> str:
    assert buffer.constant is not None
    dtype = buffer.constant.dtype.name
    numbers = wrapped(f"{c_number(value, dtype)}," for value in buffer.constant.tolist())
    return f"{_declaration(buffer, name)} = {{\n{numbers}\n}};"
