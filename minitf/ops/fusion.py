"""Fused kernels do the work of several ops in one pass over memory.

A fused kernel is only ever a short cut. The op is defined by its composed form, which takes over
on a backend without the kernel, for a recorder that wants every step, and for higher orders.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from minitf import backends
from minitf.core import recorders
from minitf.core.gradients import vjp
from minitf.core.primitive import Gradients, JointPrimitive, Primitive, Rule
from minitf.core.tensor import Tensor, from_storage

Results = TypeVar("Results", bound=Gradients)


def has_fused_kernels() -> bool:
    """Whether the backend has them, and no recorder wants to hear the steps that they skip."""
    return backends.is_compiled() and may_fuse()


def may_fuse(*inputs: Tensor) -> bool:
    """Whether a kernel with no rules will do: nobody needs its steps, or its derivative."""
    for recorder in recorders.listening():
        if recorder.wants_every_step or (inputs and any(map(recorder.tracks, inputs))):
            return False
    return True


def run_fused(name: str, kernel: Callable[..., Results], *inputs: Tensor, **attrs: Any) -> Results:
    """The results of `kernel`. Recorders hear one call, with the first result as its output."""
    if not recorders.listening():
        return kernel(*inputs, **attrs)
    kept: list[Results] = []

    def forward(*inputs: Tensor, **attrs: Any) -> Tensor:
        kept.append(kernel(*inputs, **attrs))
        return next(result for result in kept[0] if result is not None)

    Primitive(name, forward)(*inputs, **attrs)
    return kept[0]


def fused_primitive(
    name: str,
    composed: Callable[..., Tensor],
    forward: Callable[..., Tensor],
    backward: Callable[..., Gradients],
    covers: Callable[[Sequence[bool]], bool] = any,
) -> Primitive:
    """A primitive that stands for `composed(*inputs, **attrs)`. Call it if `has_fused_kernels()`.

    `backward(dy, y, *inputs, needed=..., **attrs)` gives first derivatives. If those are to be
    differentiated in turn, the rule runs `composed` and goes back through that instead. So it
    does unless `covers(needed)`, which lets `backward` leave out a gradient that is seldom wanted.
    """

    def rule(
        dy: Tensor, y: Tensor, needed: Sequence[bool], *inputs: Tensor, **attrs: Any
    ) -> Gradients:
        if backends.is_compiled() and covers(needed) and may_fuse(dy, *inputs):
            return run_fused(f"{name}_backward", backward, dy, y, *inputs, needed=needed, **attrs)
        return vjp(lambda *xs: composed(*xs, **attrs), *inputs)[1](dy)

    return JointPrimitive(name, forward, rule)


def fused_slope(activation: str, composed: Rule) -> Rule:
    """The rule `composed` of an activation, in one pass where that may be."""
    name = f"{activation}_backward"

    def kernel(dy: Tensor, y: Tensor) -> list[Tensor]:
        return [from_storage(backends.compiled.activation_backward(activation, dy, y), y.shape)]

    def rule(dy: Tensor, y: Tensor, x: Tensor) -> Tensor:
        if backends.is_compiled() and dy.dtype == y.dtype and may_fuse(dy, y, x):
            return run_fused(name, kernel, dy, y)[0]
        return composed(dy, y, x)

    return rule
