"""Weights in 8 bits: whole numbers from -127 to 127, and a scale for each output channel.

A channel's scale is a factor of every term of its sum, so `x @ w` becomes `(x @ whole) * scale`.
That is still a program of floats. So minitf can run it beside the original, to measure the loss.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.backends.numpy_arrays import as_array
from minitf.codegen.capturing import Export
from minitf.core import trees
from minitf.core.convert import as_numeric
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.ops.math.elementwise import elementwise
from minitf.ops.shape.constructors import tensor
from minitf.program.guards import GuardFailed
from minitf.program.interpreter import interpret, seeds_for
from minitf.program.passes.dead_code import remove_dead_code
from minitf.program.passes.rewriting import Rewrite
from minitf.program.program import Instruction, Program, Value

LARGEST = 127
MIN_PER_SCALE = 4  # weights. With fewer, the scales take back most of what is saved
_mul = elementwise("mul")


class QuantizationReport(NamedTuple):
    """How the outputs with 8-bit weights differ from the original's. It prints as sentences."""

    examples: int  # that were run. If 0, nothing was measured
    largest_difference: float | None  # in any float output
    changed_fraction: float | None  # of the top classes, if the first output has classes

    def __str__(self) -> str:
        if not self.examples:
            return (
                "The weights are in 8 bits. The loss in accuracy was not measured: no test inputs."
            )
        count = f"{self.examples:,} example{'s' * (self.examples > 1)}"
        lines = [f"The weights are in 8 bits. Beside the float weights, on {count}:"]
        if self.largest_difference is not None:
            lines.append(f"The largest difference in an output is {self.largest_difference:.3g}.")
        if self.changed_fraction is not None:
            lines.append(f"The top class changes in {100 * self.changed_fraction:.3g}% of cases.")
        return "\n".join(lines)


def quantized(
    export: Export, examples: Sequence[Tensor], test_inputs: Any
) -> tuple[Export, QuantizationReport]:
    """The loss is measured on `test_inputs`, or else on the `examples` that were traced."""
    rewrite, names = Rewrite(export.program), dict(export.constant_names)
    made: dict[tuple[Value, Shape], tuple[Value, Array] | None] = {}  # for weights used again

    def constant(array: Array, name: str) -> Value:
        value = Value(array.shape, "float32")
        rewrite.constants[value], names[value] = tensor(array), name
        return value

    for step in rewrite:
        which, summed = _weights_of(step, export.program)
        if summed and (key := (w := step.inputs[which], summed)) not in made:
            parts = _split(as_array(rewrite.constants[w]), summed)
            made[key] = parts and (constant(parts[0], names.get(w, "constant")), parts[1])
        if not summed or not (found := made[key]):
            rewrite.keep(step)
            continue
        (whole, scales), (y,) = found, step.outputs
        inputs = [whole if i == which else x for i, x in enumerate(step.inputs)]
        unscaled = Value(y.shape, y.dtype)
        rewrite.keep(dataclasses.replace(step, inputs=(*inputs,), outputs=(unscaled,)))
        scale = constant(_lined_up(scales, step, which), f"{names[whole]}_scale")
        if step.op == "gather":  # each row brings its own scale
            rows = Value(step.inputs[1].shape + scale.shape[1:], y.dtype)
            rewrite.keep(dataclasses.replace(step, inputs=(scale, inputs[1]), outputs=(rows,)))
            scale = rows
        rewrite.keep(Instruction(_mul, (unscaled, scale), {}, (y,), step.origin))
    if not any(made.values()):
        raise ValueError(
            "export: there is nothing to quantize: no matmul, convolution or embedding has "
            f"float32 weights, with at least {MIN_PER_SCALE} for each output"
        )
    program = remove_dead_code(rewrite.finish())
    report = _compare(export.program, program, _tests(export, examples, test_inputs))
    return dataclasses.replace(export, program=program, constant_names=names), report


def _weights_of(step: Instruction, program: Program) -> tuple[int, Shape]:
    """Which input holds weights, and the axes along which they share a scale, if there are any."""
    constants = [i for i, x in enumerate(step.inputs) if x in program.constants]
    if len(constants) != 1 or step.inputs[which := constants[0]].dtype != "float32":
        return 0, ()
    axes = tuple(range(len(step.inputs[which].shape)))
    if step.op == "matmul":
        is_last = step.attrs["transpose_b"] if which else not step.attrs["transpose_a"]
        return which, (axes[-1 if is_last else -2],)
    if (step.op, which) == ("convolve", 1):
        return which, axes[: -2 if step.attrs["depthwise"] else -1]
    if (step.op, which) == ("convolve_to_input", 1):
        return which, axes[:-2] + axes[-1:]
    if (step.op, which) == ("gather", 0) and step.attrs["axis"] == 0:
        return which, axes[1:]
    return 0, ()


def _split(weights: Array, summed: Shape) -> tuple[Array, Array] | None:
    """The whole numbers and the scales, or None if these weights are better left alone."""
    if not weights.size or not np.isfinite(weights).all() or weights.min() == weights.max():
        return None
    scales = np.abs(weights).max(summed, keepdims=True) / np.float32(LARGEST)
    if weights.size < MIN_PER_SCALE * scales.size:
        return None
    whole = np.rint(weights / np.where(scales > 0, scales, 1)).clip(-LARGEST, LARGEST)
    return whole.astype(np.int8).astype(np.float32), scales


def _lined_up(scales: Array, step: Instruction, which: int) -> Array:
    """So that they broadcast against the step's result."""
    if step.op == "matmul":
        is_transposed = step.attrs["transpose_b" if which else "transpose_a"]
        return scales.swapaxes(-1, -2) if is_transposed else scales
    return scales if step.op == "gather" else scales.ravel()


def _tests(export: Export, examples: Sequence[Tensor], given: Any) -> Sequence[Tensor]:
    """A tensor for each argument, or none if there is nothing to measure on."""
    if given is None:  # Examples such as tf.zeros show only a shape, and would show no loss.
        return examples if any(np.unique(x.numpy()).size > 1 for x in examples) else []
    if isinstance(given, Mapping):
        if set(given) != set(export.input_names):
            must = f"have the keys {export.input_names}"
            raise bad_argument("export", "test_inputs", must, list(given))
        given = tuple(given[name] for name in export.input_names)
    is_several = isinstance(given, tuple) or (isinstance(given, list) and trees.is_branch(given))
    given = given if is_several else [given]
    if len(given) != len(examples):
        must = f"have an array for each of {export.input_names}"
        raise bad_argument("export", "test_inputs", must, len(given))
    return [as_numeric(x, "test_inputs", "export") for x in given]


def _compare(original: Program, changed: Program, tests: Sequence[Tensor]) -> QuantizationReport:
    examples, differences, changes = 0, [], []
    for batch in _batches(original.arguments, tests):
        try:
            wanted, found = (
                [y.numpy() for y in interpret(program, batch, seeds_for(program, []))]
                for program in (original, changed)
            )
        except GuardFailed:
            raise ValueError("export: an index in 'test_inputs' is out of range") from None
        examples += batch[0].shape[0] if batch[0].rank > 1 else 1
        for a, b in zip(wanted, found):
            if a.dtype.kind == "f":
                differs = (a != b) & ~(np.isnan(a) & np.isnan(b))
                differences.append(np.abs(a[differs] - b[differs]).max(initial=0))
        a, b = wanted[0], found[0]
        if a.dtype.kind != "f":  # the classes themselves
            changes.append(np.ravel(a != b))
        elif a.ndim and a.shape[-1] > 1:
            changes.append(np.ravel(a.argmax(-1) != b.argmax(-1)))
    return QuantizationReport(
        examples,
        float(np.max(differences)) if differences else None,
        float(np.concatenate(changes).mean()) if changes and changes[0].size else None,
    )


def _batches(arguments: Sequence[Value], tests: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    """As many whole batches as the tests hold. A tensor of one batch serves them all."""
    if not tests:
        return
    counts = [_batch_count(x, test) for x, test in zip(arguments, tests)]
    if 0 in counts or len(set(counts) - {1}) > 1:
        shapes = [x.shape for x in arguments]
        must = f"have the examples' shapes, {shapes}, or equally more along the first axis"
        raise bad_argument("export", "test_inputs", must, [x.shape for x in tests])
    tests = [test.cast(x.dtype) for x, test in zip(arguments, tests)]
    for i in range(max(counts)):
        yield [
            test[i % count * x.shape[0] :][: x.shape[0]] if x.shape else test
            for x, test, count in zip(arguments, tests, counts)
        ]


def _batch_count(x: Value, test: Tensor) -> int:
    if test.shape == x.shape:
        return 1
    is_alike = len(test.shape) == len(x.shape) and test.shape[1:] == x.shape[1:]
    return test.shape[0] // x.shape[0] if is_alike and x.shape[0] else 0
