"""What every elementwise op shares: broadcast the inputs to one shape, then call the kernel."""

from __future__ import annotations

import functools

from minitf import backends
from minitf.core import layout
from minitf.core.primitive import Kind, Primitive, Rule
from minitf.core.tensor import Tensor, from_storage, stretched


def run_elementwise(kernel: str, *inputs: Tensor) -> Tensor:
    shape = inputs[0].shape
    for x in inputs:
        if x.shape != shape:
            shape = layout.broadcast_shapes(kernel, *[x.shape for x in inputs])
            operands = [stretched(x, shape) for x in inputs]
            return from_storage(backends.active.elementwise(kernel, *operands), shape)
    return from_storage(backends.active.elementwise(kernel, *inputs), shape)


def elementwise(name: str, *rules: Rule | None) -> Primitive:
    """The primitive for the backends' elementwise kernel called `name`."""
    return Primitive(name, functools.partial(run_elementwise, name), *rules, kind=Kind.ELEMENTWISE)
