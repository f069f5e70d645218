"""Fused kernels do the work of several ops in one pass over memory.

They have no rules and show no steps. So each is used only if nobody needs those, and otherwise
the same result is composed from ops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from minitf.core import recorders
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor


def may_fuse(*inputs: Tensor) -> bool:
    """Whether no derivative is being taken through `inputs`, and no recorder wants every step."""
    for recorder in recorders.listening():
        if recorder.wants_every_step or any(map(recorder.tracks, inputs)):
            return False
    return True


def run_fused(
    name: str, kernel: Callable[..., Sequence[Tensor]], *inputs: Tensor, **attrs: Any
) -> Sequence[Tensor]:
    """The results of `kernel`. Recorders hear one call, with the first result as its output."""
    if not recorders.listening():
        return kernel(*inputs, **attrs)
    results: list[Tensor] = []

    def forward(*inputs: Tensor, **attrs: Any) -> Tensor:
        results.extend(kernel(*inputs, **attrs))
        return results[0]

    Primitive(name, forward)(*inputs, **attrs)
    return results
