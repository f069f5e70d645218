"""From instructions on values to operations on memory. Views vanish, and checks are spelled out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Shape
from minitf.backends.numpy_arrays import as_array
from minitf.codegen.capturing import Export, check_of
from minitf.codegen.loops.kernels import ELEMENTWISE, KERNELS
from minitf.codegen.loops.operations import NOTHING, LoopProgram, Operation, is_whole, whole
from minitf.codegen.trace_checks import label_of, no_export
from minitf.program.lowering.plan import Buffer, Region
from minitf.program.program import Instruction, Value
from minitf.visual.names import UniqueNames, identifier

DTYPES = ("float32", "float64", "int32", "int64", "bool")
VIEWS: dict[str, Callable[..., Region]] = {
    "broadcast_to": Region.broadcast_to,
    "fill": Region.broadcast_to,
    "transpose": Region.transposed,
    "slice": Region.sliced,
}
EXPORTED = {*VIEWS, *KERNELS, "reshape", "check_index"}


def lower_to_loops(export: Export) -> LoopProgram:
    return _LoopLowering(export).run()


class _LoopLowering:
    def __init__(self, export: Export) -> None:
        self._export, self._program, self._loops = export, export.program, LoopProgram(export)
        self._regions: dict[Value, Region] = {}
        self._constants: dict[tuple[str, bytes], Buffer] = {}
        self._names = UniqueNames()

    def run(self) -> LoopProgram:
        loops, program = self._loops, self._program
        for i, (x, name) in enumerate(zip(program.arguments, self._export.input_names)):
            self._regions[x] = loops.new_region(f"input_{i}", x.shape, _checked_dtype(x, name))
            self._regions[x].buffer.is_given = True
            loops.inputs.append(self._regions[x])
        for instruction in program.instructions:
            _require_export(instruction)
            if check := check_of(instruction, program):
                self._add_check(instruction, *check)
            if any(program.uses[y] for y in instruction.outputs):  # it may be there for its check
                self._regions[instruction.outputs[0]] = self._lower(instruction)
        for y in program.results:
            self._add_output(self._region(y))
        return loops

    def _add_check(self, instruction: Instruction, op: str, checked: Sequence[Value]) -> None:
        shape = (instruction.outputs or instruction.inputs)[0].shape
        inputs = [self._region(x).broadcast_to(shape) for x in checked]
        attrs = instruction.attrs if op == "check_index" else {}
        check = Operation(op, [*inputs], attrs, NOTHING, label_of(instruction))
        self._loops.operations.append(check)

    def _lower(self, instruction: Instruction) -> Region:
        op, attrs, (y,) = instruction.op, instruction.attrs, instruction.outputs
        inputs = [self._region(x) for x in instruction.inputs]
        if op in VIEWS:
            return VIEWS[op](*inputs, **attrs)
        if op == "reshape":
            return inputs[0].reshaped(y.shape) or whole(self._copy(inputs[0]).buffer, y.shape)
        if op in ELEMENTWISE and (order := _memory_order(inputs[0], y.shape)):
            return self._compute_in_order(instruction, inputs, order)
        return self._compute(op, inputs, attrs, y, label_of(instruction))

    def _compute_in_order(self, step: Instruction, inputs: list[Region], order: Shape) -> Region:
        """Elementwise work on a transposed tensor leaves it as it lies.

        So a network that puts channels first, as ONNX does, keeps them last between convolutions.
        """
        (y,), attrs = step.outputs, step.attrs
        if step.op == "batch_norm":  # whose other inputs are vectors along one axis
            inputs = [inputs[0].transposed(order), *inputs[1:]]
            attrs = attrs | {"axis": order.index(attrs["axis"])}
        else:
            inputs = [x.broadcast_to(y.shape).transposed(order) for x in inputs]
        result = Value(inputs[0].shape, y.dtype)
        output = self._compute(step.op, inputs, attrs, result, label_of(step))
        return output.transposed(_undoing(order))

    def _add_output(self, y: Region) -> None:
        """The last operation writes straight to the caller's memory, where it can."""
        loops = self._loops
        if not (is_whole(y) and y.buffer in loops.temporaries()):
            y = self._copy(y)
        loops.names[y.buffer] = f"output_{len(loops.outputs)}"
        loops.outputs.append(y)

    def _copy(self, x: Region) -> Region:
        return self._compute("copy", [x], {}, Value(x.shape, x.buffer.dtype), "")

    def _compute(self, op: str, inputs: list[Region], attrs: Any, y: Value, label: str) -> Region:
        output = self._loops.new_region(self._names.numbered("t"), y.shape, y.dtype)
        self._loops.operations.append(Operation(op, [*inputs], attrs, output, label))
        return output

    def _region(self, x: Value) -> Region:
        if x not in self._regions:
            self._regions[x] = self._constant(x)
        return self._regions[x]

    def _constant(self, x: Value) -> Region:
        """Each value is stored once: not for each repeat of a broadcast, nor for each use."""
        name = self._export.constant_names.get(x, "constant")
        dtype, array = _checked_dtype(x, name), as_array(self._program.constants[x])
        if not array.size:
            array = np.zeros((1,) * array.ndim, array.dtype)  # C has no empty arrays
        bits = array.view(f"u{array.itemsize}")  # which tell 0 from -0, and let NaN equal NaN
        repeats = [(bits == bits.take([0], axis)).all() for axis in range(array.ndim)]
        array = array[(*(slice(1 if repeated else None) for repeated in repeats), ...)]
        order = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
        stored = array.transpose(order)  # as it lies in memory, so that w and w.T are one
        key = dtype, stored.tobytes()
        if key not in self._constants:
            name = self._names.like(f"w_{identifier(name)}") if array.size > 1 else ""
            self._constants[key] = self._loops.new_region(name, stored.shape, dtype).buffer
            self._constants[key].constant = stored.ravel()
        region = whole(self._constants[key], stored.shape)
        return region.transposed(_undoing(order)).broadcast_to(x.shape)


def _memory_order(x: Region, shape: Shape) -> Shape | None:
    """The order of its axes in memory, if it is a whole buffer of that shape, transposed."""
    order = tuple(sorted(range(len(x.shape)), key=lambda axis: -x.strides[axis]))
    is_transposed = x.shape == shape and not is_whole(x) and is_whole(x.transposed(order))
    return order if is_transposed else None


def _undoing(order: Sequence[int]) -> Shape:
    return tuple(order.index(axis) for axis in range(len(order)))


def _require_export(instruction: Instruction) -> None:
    if instruction.op not in EXPORTED:
        raise ValueError("export: " + no_export(instruction))
    for x in (*instruction.inputs, *instruction.outputs):
        if x.dtype not in DTYPES:
            raise ValueError("export: " + no_export(instruction, f"{instruction.op} on {x.dtype}"))


def _checked_dtype(x: Value, name: str) -> str:
    if x.dtype not in DTYPES:
        raise TypeError(f"export: {name!r} is {x.dtype}, which has no export")
    return x.dtype
