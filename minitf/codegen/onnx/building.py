"""From a program to an ONNX graph, an instruction at a time."""

from __future__ import annotations

from collections.abc import Mapping

from minitf.codegen.capturing import check_of
from minitf.codegen.onnx.graph import Graph, Wire
from minitf.codegen.onnx.lowering import Held, Lowering, NoRule, Rule, natural
from minitf.codegen.onnx.rules import arrays, elementwise, indexing, lookups, windows
from minitf.codegen.onnx.rules.checks import CHECKS, guarded
from minitf.codegen.onnx.rules.patterns import PATTERNS
from minitf.codegen.onnx.sizes import OpenProgram, Size
from minitf.codegen.trace_checks import label_of, no_export
from minitf.program.program import Instruction

RULES: dict[str, Rule] = {
    **elementwise.RULES,
    **arrays.RULES,
    **indexing.RULES,
    **lookups.RULES,
    **windows.RULES,
}
_TAKE_STRINGS = {"reshape", "transpose", "slice", "concat", "gather", *lookups.RULES}


def build_graph(program: OpenProgram, weight_names: Mapping[int, str]) -> Graph:
    g = Lowering(program, weight_names)
    graph = g.graph
    for x in g.program.arguments:
        graph.inputs.append(wire := Wire(graph, x.dtype))
        g.held[x] = Held(wire, natural(x))
        if not graph.batch and (axes := [a for a, n in enumerate(x.shape) if isinstance(n, Size)]):
            graph.batch = wire.op("Shape", dtype="int64", start=axes[0], end=axes[0] + 1)
    for instruction in g.program.instructions:
        graph.label = label_of(instruction)
        try:
            _add(g, instruction)
        except NoRule as what:
            raise ValueError("export: " + no_export(instruction, str(what))) from None
    graph.label = ""
    graph.outputs = [guarded(g, y) for y in [*map(g.get, g.program.results)]]
    return graph


def _add(g: Lowering, instruction: Instruction) -> None:
    op, inputs, attrs = instruction.op, instruction.inputs, instruction.attrs
    if op not in RULES and op != "check_index":
        raise NoRule
    for x in (*inputs, *instruction.outputs):
        if x.dtype == "complex64" or (x.dtype == "string" and op not in _TAKE_STRINGS):
            raise NoRule(f"{op} on {x.dtype}")
    if check := check_of(instruction, g.program):
        name, checked = check
        fault, find = CHECKS[name]
        if not (name == "check_divisor" and g.array(checked[0]) is not None):
            settings = attrs if name == "check_index" else {}
            g.require_none(find(*map(g.get, checked), **settings), fault)
    for y in instruction.outputs:
        found: Held | Wire | None
        if op != "concat" and any(0 in x.shape for x in inputs):  # a sum or product of nothing
            found = g.graph.constant(op in ("prod", "det"), y.dtype).op("Expand", y.shape)
        else:
            matches = (pattern(g, y, *inputs, **attrs) for pattern in PATTERNS.get(op, []))
            found = next(filter(None, matches), None) or RULES[op](g, y, *inputs, **attrs)
        g.held[y] = found if isinstance(found, Held) else Held(found, natural(y))
