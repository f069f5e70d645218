"""What every elementwise op shares: broadcast the inputs to one shape, then call the kernel."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Sequence

from minitf import backends
from minitf.core import layout
from minitf.core.primitive import Kind, Primitive, Rule
from minitf.core.tensor import Tensor, from_storage, stretched

_shape_of = operator.attrgetter("shape")


def run_elementwise(kernel: str, *inputs: Tensor) -> Tensor:
    shape = inputs[0].shape
    for x in inputs:
        if x.shape != shape:
            return _run_broadcast(kernel, inputs)
    return from_storage(backends.active.elementwise(kernel, *inputs), shape)


def _run_broadcast(kernel: str, inputs: Sequence[Tensor]) -> Tensor:
    shape = layout.broadcast_shapes(kernel, *map(_shape_of, inputs))
    operands = map(stretched, inputs, itertools.repeat(shape))
    return from_storage(backends.active.elementwise(kernel, *operands), shape)


def elementwise(name: str, *rules: Rule | None) -> Primitive:
    """The primitive for the backends' elementwise kernel called `name`."""
    return Primitive(name, functools.partial(run_elementwise, name), *rules, kind=Kind.ELEMENTWISE)
