"""What the ops on NumPy's LAPACK share: their checks, and calls that one bad matrix cannot spoil.

NumPy works in double precision whatever it is given, so a float32 result is rounded just once.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from minitf import backends
from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array, kernel
from minitf.core.convert import from_array
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor

DOUBLE_EPSILON = float(np.finfo(np.float64).eps)
PROBES = 4


def matrices(x: Tensor, name: str, op: str) -> Tensor:
    """`x`, which must be a matrix, or a batch of them."""
    if x.rank < 2:
        raise bad_argument(op, name, "have at least two axes", f"shape {x.shape}")
    return x


def square(a: Tensor, op: str) -> Tensor:
    """`a`, which must be a square matrix, or a batch of them."""
    if a.rank < 2 or a.shape[-1] != a.shape[-2]:
        must = "be a square matrix, or a batch of them"
        raise bad_argument(op, "a", must, f"shape {a.shape}", np.linalg.LinAlgError)
    return a


def refuse(is_bad: Array, op: str, must: str, fault: str) -> None:
    """Raise if any matrix of the batch `is_bad`, and say which."""
    if not is_bad.any():
        return
    got = f"a matrix that {fault}"
    if is_bad.ndim:
        first = ", ".join(map(str, np.argwhere(is_bad)[0]))
        got = f"a batch in which a[{first}] {fault} ({is_bad.sum()} of {is_bad.size} matrices)"
    raise bad_argument(op, "a", must, got, np.linalg.LinAlgError)


def rounding(a: Array) -> float:
    """The relative error to expect in each entry: its own, and that of an elimination."""
    return float(2 * float(np.finfo(a.dtype).eps) + a.shape[-1] * DOUBLE_EPSILON)


def on_arrays(f: Callable[..., Array]) -> Callable[..., Tensor]:
    """A decorator: a primitive's forward function, from one on arrays. Its first input is a."""

    @functools.wraps(f)
    @kernel
    def forward(a: Tensor, *others: Tensor, **attrs: Any) -> Tensor:
        y = f(as_array(a), *map(as_array, others), **attrs)
        if backends.compiled:
            columns = max(x.shape[-1] for x in (a, *others))
            backends.compiled.leave_cores_to_blas(a.shape[-2] * a.shape[-1] * columns)
        return from_array(np.asarray(y, a.dtype))

    return forward


def on_finite(f: Callable[..., Array], a: Array, *others: Array) -> Array:
    """`f(a, *others)`, but all NaN for each matrix of `a` that holds a NaN or an infinity.

    LAPACK never sees those: it may answer with ordinary numbers, or fail, or never return.
    """
    is_finite = np.asarray(np.isfinite(a).all((-2, -1), keepdims=True))
    if is_finite.all():
        return f(a, *others)
    y = f(np.where(is_finite, a, np.eye(*a.shape[-2:], dtype=a.dtype)), *others)
    if y.ndim < a.ndim:  # a vector for each matrix
        is_finite = is_finite[..., 0]
    return np.where(is_finite, y, np.nan)


def or_nan(f: Callable[[Array], Array], a: Array) -> Array:
    """`f(a)`, which has the shape of `a`, but NaN for each matrix on which it fails.

    NumPy gives up on the whole batch, so this tries each half in turn.
    """
    try:
        return f(a)
    except np.linalg.LinAlgError:
        flat = a.reshape(-1, *a.shape[-2:])
        if len(flat) == 1:
            return np.full_like(a, np.nan)
        halves = [or_nan(f, half) for half in np.array_split(flat, 2)]
        return np.concatenate(halves).reshape(a.shape)


def scales(a: Array, axis: int) -> Array:
    """A power of two near the largest entry along `axis`. To divide by it rounds nothing."""
    largest = np.abs(a).max(axis, keepdims=True, initial=0)
    found: Array = np.ldexp(0.5, np.frexp(largest.astype(np.float64))[1])
    return found


@functools.lru_cache(16)
def probes(size: int) -> Array:
    """A few fixed random columns. A matrix times these has about the norm of the matrix."""
    return np.random.default_rng(0).normal(0, PROBES**-0.5, (size, PROBES))


def lower_triangle(a: Array) -> Array:
    """For a routine that reads no more, so that a NaN in the other triangle does no harm."""
    return a if np.isfinite(a).all() else np.tril(a)


def halved_triangle(like: Tensor) -> Tensor:
    """Ones below the diagonal and halves on it. With its transpose, it adds up to all ones."""
    mask = np.tri(like.shape[-1], dtype=like.dtype)
    np.fill_diagonal(mask, 0.5)
    return from_array(mask)


def onto_lower_triangle(gradient: Tensor) -> Tensor:
    """An op that reads one triangle uses each entry below the diagonal for its mirror image too."""
    return (gradient + gradient.mT) * halved_triangle(gradient)
