"""A program as one C99 file, which needs only libm and never allocates."""

from __future__ import annotations

import re
from importlib import resources

from minitf.codegen.c_code import CCode, c_number, c_type
from minitf.codegen.code import Code
from minitf.codegen.fusing import fuse
from minitf.codegen.listing import Listing, description, list_operations, remark, wrapped
from minitf.codegen.planning import plan
from minitf.codegen.program import Buffer, Program

BYTES = 4  # in a float, and in an int32_t
WORK = {"float": "work", "int32_t": "int_work"}  # the block that holds the results of each type


def c_source(program: Program, prefix: str) -> str:
    operations, helpers = fuse(program.operations), set[str]()
    listing = list_operations(operations, lambda op: CCode(op, helpers, prefix), _as_function)
    made = [operation.output.buffer for operation in operations]
    starts, sizes = dict[Buffer, int](), {}
    for kind in WORK:
        results = {x for x in made if x.kind == "result" and c_type(x.dtype) == kind}
        found, sizes[kind] = plan(operations, results)
        starts |= found
    blocks = [f"static {kind} {prefix}{WORK[kind]}[{n}];" for kind, n in sizes.items() if n]
    sections = [
        _heading(program, prefix, sum(sizes.values()), sum(x.size for x in listing.constants)),
        "#include <math.h>\n#include <stdint.h>",
        # The code is worth reading and the weights are not, so they come last, and are only
        # declared here.
        "\n".join(f"{_declaration(x, prefix)};" for x in listing.constants),
        "\n".join(blocks),
        *_helper_sources(helpers, prefix),
        *(f"static void {prefix}{name}{text}" for text, name in listing.functions.items()),
        _predict(program, listing, starts, prefix),
        *(_constant(x, prefix) for x in listing.constants),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def _comment(text: str) -> str:
    """Text that cannot end a comment, start one, spell a trigraph or join two lines."""
    text = re.sub(r"(\\ *)$", r"\1.", text)
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", text)


def _signature(program: Program, prefix: str) -> str:
    parameters = [f"const {c_type(x.dtype)} *{x.buffer.name}" for x in program.inputs.values()]
    parameters += [f"{c_type(x.dtype)} *{x.buffer.name}" for x in program.outputs]
    return f"void {prefix}predict({', '.join(parameters)})"


def _heading(program: Program, prefix: str, work: int, weights: int) -> str:
    lines = [
        *description(program, c_type),
        "",
        f"{_signature(program, prefix)};",
        "",
        "Arrays are in row-major order, and must not overlap. Link with -lm.",
        f"RAM: {work * BYTES} bytes of static buffers, so make one call at a time.",
        f"Weights: {weights * BYTES} bytes, constant.",
    ]
    body = "".join(f" * {_comment(line)}".rstrip() + "\n" for line in lines)
    return f"/*\n{body} */"


def _as_function(code: Code) -> str:
    body = code.text()
    parameters = [f"{c_type(code.out.dtype)} *out"]
    for (buffer, _), name in code.parameters.items():
        parameters.append(f"const {c_type(buffer.dtype)} *{name}")
        if f"{name}[" not in body:  # an empty tensor
            body = f"    (void){name};\n{body}"
    return f"({', '.join(parameters)}) {{\n{body}}}"


def _predict(program: Program, listing: Listing, starts: dict[Buffer, int], prefix: str) -> str:
    def pointer(buffer: Buffer, offset: int = 0) -> str:
        name = prefix + buffer.name if buffer.kind == "constant" else buffer.name
        if buffer in starts:
            name, offset = prefix + WORK[c_type(buffer.dtype)], starts[buffer] + offset
        return f"{name} + {offset}" if offset else name

    used, lines = set(), []
    for operation, function, inputs in listing.calls:
        result = operation.output.buffer
        used |= {result, *(buffer for buffer, _ in inputs)}
        arguments = [pointer(result), *(pointer(buffer, span.start) for buffer, span in inputs)]
        call = f"{prefix}{function}({', '.join(arguments)});"
        lines.append(f"    {call} /* {_comment(remark(operation))} */\n")
    unused = [
        x.buffer for x in (*program.inputs.values(), *program.outputs) if x.buffer not in used
    ]
    lines[:0] = [f"    (void){buffer.name};\n" for buffer in unused]
    return f"{_signature(program, prefix)} {{\n{''.join(lines)}}}"


def _declaration(buffer: Buffer, prefix: str) -> str:
    return f"static const {c_type(buffer.dtype)} {prefix}{buffer.name}[{buffer.size}]"


def _constant(buffer: Buffer, prefix: str) -> str:
    assert buffer.values is not None
    numbers = wrapped(f"{c_number(value, buffer.dtype)}," for value in buffer.values.tolist())
    return f"{_declaration(buffer, prefix)} = {{\n{numbers}\n}};"


def _helper_sources(used: set[str], prefix: str) -> list[str]:
    text = resources.files("minitf.codegen").joinpath("helpers.c").read_text(encoding="utf-8")
    wanted, sources = set(used), []
    for source in reversed(text.strip().split("\n\n")[1:]):  # each may call those above it
        name, *called = re.findall(r"\$(\w+)", source)
        if name in wanted:
            wanted.update(called)
            sources.append(source.replace("$", prefix))
    return sources[::-1]
