"""A model or a function as an ONNX file, whose batch axis is open if that is sound."""

from __future__ import annotations

import contextlib
from pathlib import Path

import numpy as np

from minitf.backends.numpy_arrays import as_array
from minitf.codegen.capturing import Export
from minitf.codegen.onnx.building import build_graph
from minitf.codegen.onnx.file import Signature, write_file
from minitf.codegen.onnx.lowering import address
from minitf.codegen.onnx.open_batch import fixed, opened
from minitf.codegen.onnx.sizes import NeedsFixedBatch, OpenProgram
from minitf.codegen.subjects import Subject
from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.program.program import Program


def write_onnx(subject: Subject, path: Path) -> None:
    export = subject.captured(subject.examples)
    constants = export.program.constants
    named = [(constants[x], name) for x, name in export.constant_names.items() if x in constants]
    named += [(weight, name) for name, weight in subject.weights.items()]
    weight_names = {address(as_array(weight)): name for weight, name in named}

    def write(program: OpenProgram) -> None:
        inputs = [*zip(export.input_names, program.program.arguments)]
        outputs = [*zip(_output_names(subject, export), program.program.results)]
        metadata = getattr(subject.owner, "metadata", None)
        signature = Signature(export.title, inputs, outputs, metadata)
        write_file(path, build_graph(program, weight_names), signature)

    with contextlib.suppress(NeedsFixedBatch):
        return write(_for_any_batch(subject))
    write(fixed(export.program))


def _for_any_batch(subject: Subject) -> OpenProgram:
    """The batch is the first input's open axis 0, and each other's first open axis of that size."""
    shapes = [
        (None, *x.shape[1:])[: x.rank] if declared is None else declared
        for x, declared in zip(subject.examples, subject.declared_shapes)
    ]
    sizes = [len(x) for x, shape in zip(subject.examples, shapes) if shape[:1] == (None,)]
    if not (sizes and sizes[0]):
        raise NeedsFixedBatch

    def resized(x: Tensor, declared: tuple[int | None, ...], batch: int) -> Tensor:
        axes = [axis for axis, n in enumerate(declared) if n is None and x.shape[axis] == sizes[0]]
        return from_array(as_array(x).take(np.arange(batch) % sizes[0], axes[0])) if axes else x

    def trace(batch: int) -> Program:
        try:
            examples = [resized(*pair, batch) for pair in zip(subject.examples, shapes)]
            return subject.captured(examples).program
        except Exception as error:  # whatever it is, the model does not run at this size
            raise NeedsFixedBatch from error

    return opened(trace, sizes[0])


def _output_names(subject: Subject, export: Export) -> list[str]:
    count, result = len(export.program.results), export.result
    if len(subject.output_names) == count:
        return [*subject.output_names]
    if hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, dict) and [*result.values()] == [*range(count)]:
        return [*map(str, result)]
    return [f"output_{i}" for i in range(count)] if count > 1 else ["output"]
