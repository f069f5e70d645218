"""What a backend is: a handful of kernels that read strided memory and return flat memory.

A backend is a module with the functions of `Backend`. Kernels trust their arguments: shapes,
dtypes, indices and integer divisors are checked by the op that calls them. They never write to
an input, and they never warn: NaN and infinity are ordinary results. Integer arithmetic wraps.

Only the `numpy` backend reads int64, so an op that takes integers asks `backends.for_dtype`.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from minitf.backends.dtype_names import DTYPES

Shape: TypeAlias = tuple[int, ...]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Storage: TypeAlias = Array  # always one-dimensional and contiguous

NUMPY_DTYPES: dict[str, np.dtype[Any]] = {
    dtype: np.dtype(object if name == "string" else name) for name, dtype in DTYPES.items()
}

COMPARISONS = frozenset({"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})


class Strided(Protocol):
    """Element (i, j, ...) is `storage[offset + i * strides[0] + j * strides[1] + ...]`.

    Strides count elements, not bytes, and may be zero or negative.
    """

    @property
    def storage(self) -> Storage: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def strides(self) -> Shape: ...
    @property
    def offset(self) -> int: ...


@dataclasses.dataclass(slots=True)
class View:
    """The lightest `Strided`, for operands that live only as long as a kernel call."""

    storage: Storage
    shape: Shape
    strides: Shape
    offset: int


class Window(NamedTuple):
    """A window that slides over one, two or three spatial axes. Each field has an entry for each.

    Along an axis, tap `t` of output `o` reads input `o * strides - before + t * dilations`.
    A tap that falls outside the input reads padding.
    """

    input: Shape
    size: Shape
    strides: Shape
    dilations: Shape
    before: Shape
    output: Shape


def result_dtype(op: str, inputs: Sequence[Strided]) -> np.dtype[Any]:
    """Comparisons return bool, and every other elementwise op the dtype of its last input."""
    return NUMPY_DTYPES["bool"] if op in COMPARISONS else inputs[-1].storage.dtype


class Backend(Protocol):
    """The kernels. Each result is new storage, in row-major order."""

    def elementwise(self, op: str, /, *inputs: Strided) -> Storage:
        """Apply `op` to inputs of one shape and one dtype (but `where`'s first, which is bool)."""

    def cast(self, x: Strided, dtype: str, /) -> Storage:
        """Copy `x` as `dtype`, which may be its own.

        To integers, floats round toward zero and saturate, and NaN gives 0. To a real dtype,
        complex numbers give their real part.
        """

    def paste(self, target: Strided, x: Strided, /) -> None:
        """Write `x` over `target`, a view with the same shape and dtype into new storage."""

    def reduce(self, op: str, x: Strided, axes: Shape, /) -> Storage:
        """Fold the ascending `axes` away with "sum", "prod", "max" or "min"; `x` is not bool.

        "argmax" and "argmin" take one axis, and give the first best index as int32. NaN beats
        every number. Only "sum" and "prod" are ever asked to fold zero elements.
        """

    def matmul(self, a: Strided, b: Strided, /) -> Storage:
        """[..., m, k] times [..., k, n], with equal leading axes and one dtype, not bool."""

    def gather(self, x: Strided, indices: Strided, /) -> Storage:
        """`out[o, j, i] = x[o, indices[j], i]`, for 3-D `x` and 1-D int32 `indices`."""

    def scatter_add(self, updates: Strided, indices: Strided, size: int, /) -> Storage:
        """`out[o, indices[j], i] += updates[o, j, i]`, on zeros of shape [outer, size, inner]."""

    def batch_norm(self, x: Strided, mean: Strided, gain: Strided, offset: Strided, /) -> Storage:
        """`(x[o, c, i] - mean[c]) * gain[c] + offset[c]`, in one float dtype."""

    def batch_norm_backward(
        self, dy: Strided, x: Strided, mean: Strided, gain: Strided, /
    ) -> tuple[Storage, Storage, Storage]:
        """In one pass: `dy * gain[c]`, and each channel's sums of `dy` and `dy * (x - mean)`."""

    # The window kernels take one float dtype, and channels last: x is [batch, *window.input, c].
    # Filters are [*window.size, c, m], and give m output channels. If `depthwise`, they give m for
    # each input channel instead: output channel `i * m + j` reads input channel `i` alone.
    # Padding is zeros like any others, so an infinite filter over it gives NaN.

    def convolve(self, x: Strided, filters: Strided, window: Window, depthwise: bool, /) -> Storage:
        """[batch, *window.output, output channels]: the sum over taps of x times the filters."""

    def convolve_to_input(
        self, dy: Strided, filters: Strided, window: Window, depthwise: bool, /
    ) -> Storage:
        """The transpose of `convolve` as a map of x. The result has the shape of x."""

    def convolve_to_filters(
        self, x: Strided, dy: Strided, window: Window, depthwise: bool, /
    ) -> Storage:
        """The transpose of `convolve` as a map of the filters. The result has their shape."""

    def max_pool(self, x: Strided, window: Window, /) -> Storage:
        """[batch, *window.output, c]: each window's maximum. NaN wins, and padding is -inf."""

    def max_pool_positions(self, x: Strided, window: Window, /) -> Storage:
        """Where each first maximum is, as an int32 row-major position within `window.input`.

        It is never in the padding. A window that holds only padding gives -1.
        """

    def pick(self, x: Strided, positions: Strided, /) -> Storage:
        """`out[b, j, c] = x[b, positions[b, j, c], c]`, or 0 for a position of -1. Both are 3-D."""

    def unpick(self, dy: Strided, positions: Strided, size: int, /) -> Storage:
        """The transpose of `pick`: add `dy` into zeros of shape [batch, size, c]."""
