"""Transposes: let images stay channels-last from one window op to the next.

A channels-first model wraps each window op in two transposes, and what comes between must copy the
images across memory and back. But most ops do not care about the order of the axes, so

    relu(transpose(y) + bias)    ->    transpose(relu(y + the bias, transposed back))

and the transpose moves down the program until it meets its inverse. An op that it cannot pass gets
a copy, laid out as it was op by op, since the rounding of a sum or a product depends on the layout.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

from minitf.backends.interface import Shape
from minitf.core.primitive import Primitive
from minitf.core.tensor import from_storage, packed
from minitf.ops.shape.shapes import _reshape, _transpose
from minitf.program.passes.dead_code import remove_dead_code
from minitf.program.passes.folding import fold_constants
from minitf.program.passes.fusion import is_elementwise
from minitf.program.passes.rewriting import Rewrite
from minitf.program.program import Instruction, Program, Value

# These take channels-last images, and give the same bits however those are laid out.
WINDOW_OPS = {
    "convolve", "convolve_to_input", "convolve_to_filters", "max_pool", "max_pool_backward",
}  # fmt: skip

row_major = Primitive("row_major", lambda x: from_storage(packed(x), x.shape))


class _Transposed(NamedTuple):
    """Says that a value has the elements of `transpose(images, perm)`."""

    images: Value
    perm: Shape


def cancel_transposes(program: Program) -> Program:
    rewrite = Rewrite(program)
    known: dict[Value, _Transposed] = {}  # for what comes of window ops
    for instruction in rewrite:
        op, inputs, outputs = instruction.op, instruction.inputs, instruction.outputs
        if op in WINDOW_OPS:
            cancelled = {x: known[x].images for x in inputs if x in known and _is_idle(known[x])}
            rewrite.keep(instruction.with_inputs([cancelled.get(x, x) for x in inputs]))
            known[outputs[0]] = _Transposed(outputs[0], tuple(range(len(outputs[0].shape))))
        elif op == "transpose" and inputs[0] in known:
            images, perm = known[inputs[0]]
            rewrite.keep(instruction)
            known[outputs[0]] = _Transposed(images, _picked(perm, instruction.attrs["perm"]))
        elif moved := _move_past(instruction, known, rewrite):
            known[outputs[0]] = moved
        else:
            rewrite.keep(instruction)
    if all(x is each.images for x, each in known.items()):
        return program
    return remove_dead_code(fold_constants(rewrite.finish()))  # the copies that nothing needs


def _is_idle(transposed: _Transposed) -> bool:
    return list(transposed.perm) == sorted(transposed.perm)


def _move_past(
    instruction: Instruction, known: dict[Value, _Transposed], rewrite: Rewrite
) -> _Transposed | None:
    """Do `instruction` on the images themselves, if it can be, and make its output from that."""
    count = 1 if instruction.op in ("batch_norm", "gather") else len(instruction.inputs)
    operands, vectors = instruction.inputs[:count], instruction.inputs[count:]
    if known.keys().isdisjoint(operands) or len(instruction.outputs) != 1:
        return None
    (y,), largest = instruction.outputs, max(filter(known.get, operands), key=lambda x: x.size)
    perm = known[largest].perm
    attrs = _attrs_for_images(instruction, perm) if len(y.shape) == len(perm) else None
    if attrs is None:
        return None
    if known[largest].images is largest:  # no transpose is in the way
        rewrite.keep(instruction)
        return _Transposed(y, perm)
    inputs = (*[_as_images(x, perm, known, rewrite, instruction) for x in operands], *vectors)
    images = Value(_picked(y.shape, _inverse(perm)), y.dtype)
    rewrite.keep(dataclasses.replace(instruction, inputs=inputs, attrs=attrs, outputs=(images,)))
    if instruction.op == "slice":  # a view, which has the layout of its input
        rewrite.keep(instruction)
    else:
        rewrite.keep(Instruction(row_major, (_transposed(images, perm, rewrite),), {}, (y,)))
    return _Transposed(images, perm)


def _attrs_for_images(instruction: Instruction, perm: Shape) -> dict[str, Any] | None:
    """Its attrs, with axis `i` renamed `perm[i]`. None for an op that needs its axes in order."""
    op, attrs, inverse = instruction.op, instruction.attrs, _inverse(perm)
    if is_elementwise(instruction) and op != "fill":
        return attrs
    if op in ("concat", "batch_norm") or (op == "gather" and len(instruction.inputs[1].shape) == 1):
        return attrs | {"axis": perm[attrs["axis"]]}
    if op in ("slice", "embed"):
        return {name: _picked(each_axis, inverse) for name, each_axis in attrs.items()}
    if op in ("max", "min") and attrs["keep_dims"]:
        return attrs | {"axes": tuple(sorted(_picked(perm, attrs["axes"])))}
    return None


def _as_images(
    x: Value, perm: Shape, known: dict[Value, _Transposed], rewrite: Rewrite, user: Instruction
) -> Value:
    """An operand, with its axes in the images' order."""
    if x in known and known[x].perm == perm:
        return known[x].images
    if x.size == 1 and is_elementwise(user):
        return x
    x = _reshaped(x, (1,) * (len(perm) - len(x.shape)) + x.shape, rewrite)
    x = _transposed(x, _inverse(perm), rewrite)
    is_vector = is_elementwise(user) and x.size == x.shape[-1]  # as an epilogue's bias must be
    return _reshaped(x, (x.size,), rewrite) if is_vector else x


def _reshaped(x: Value, shape: Shape, rewrite: Rewrite) -> Value:
    y = Value(shape, x.dtype)
    rewrite.keep(Instruction(_reshape, (x,), {"shape": shape}, (y,)))
    return y


def _transposed(x: Value, perm: Shape, rewrite: Rewrite) -> Value:
    y = Value(_picked(x.shape, perm), x.dtype)
    rewrite.keep(Instruction(_transpose, (x,), {"perm": perm}, (y,)))
    return y


def _picked(items: tuple[Any, ...], places: Shape) -> tuple[Any, ...]:
    return tuple([items[place] for place in places])


def _inverse(perm: Shape) -> Shape:
    return tuple(map(perm.index, range(len(perm))))
