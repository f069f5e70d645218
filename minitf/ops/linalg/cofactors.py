"""The derivatives of a determinant. It is a polynomial, so they exist at singular matrices too."""

from __future__ import annotations

import numpy as np

from minitf.backends.interface import Array
from minitf.core.convert import from_array
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batch_elementwise, batches
from minitf.ops.linalg.lapack import on_arrays, on_finite, or_nan, scales
from minitf.ops.linalg.solving import sensitivity
from minitf.ops.math.comparison import where

MAX_SENSITIVITY = 1e4  # beyond it, det(a) a^-T would have lost more than four digits of sixteen


def _logs_of_others(x: Array) -> Array:
    """For each x along the last axis, the log of the product of the others, which may hold a 0."""
    logs = np.log(np.where(x == 0, 1, x))
    other_zeros = (x == 0).sum(-1, keepdims=True) - (x == 0)
    return np.where(other_zeros, -np.inf, logs.sum(-1, keepdims=True) - logs)


def _balancing(a: Array) -> tuple[Array, Array]:
    """What to divide by, for rows and columns of like size, and the log of what cofactors lose."""
    rows = scales(a, -1)
    columns = scales(a / rows, -2)
    return rows * columns, _logs_of_others(rows.mT).mT + _logs_of_others(columns)


def _exponentials(logs: Array) -> tuple[Array, Array]:
    """exp(logs) over the largest in each matrix, and the log of that. So nothing overflows."""
    largest = logs.max((-2, -1), keepdims=True, initial=-np.inf)
    return np.nan_to_num(np.exp(logs - largest)), largest


def _orientation(u: Array, vh: Array) -> Array:
    """The cofactors of u s v^T are u times those of s times v^T, with this sign."""
    sign: Array = np.sign(np.linalg.det(u @ vh))
    return sign[..., None, None]


def _cofactor_matrix(a: Array) -> Array:
    divisors, lost = _balancing(a)
    a = a / divisors
    sign, log = (np.array(x)[..., None, None] for x in np.linalg.slogdet(a))
    inverse = or_nan(np.linalg.inv, a)
    found = sign * inverse.mT  # det(a) a^-T
    is_delicate = ~(sensitivity(a, inverse) < MAX_SENSITIVITY)
    if is_delicate.any():
        u, s, vh = np.linalg.svd(a[is_delicate])
        products, log[is_delicate] = _exponentials(_logs_of_others(s[:, None]))
        found[is_delicate] = _orientation(u, vh) * (u * products) @ vh
    return np.where(found == 0, 0, found * np.exp(log + lost))


def _cofactor_change(a: Array, e: Array) -> Array:
    """For a = diag(s), it is diag(p @ diag(e)) - p * e^T, where p[i, j] lacks s[i] and s[j]."""
    divisors, lost = _balancing(a)
    u, s, vh = np.linalg.svd(a / divisors)
    e = u.mT @ (e / divisors) @ vh.mT
    is_diagonal = np.eye(a.shape[-1], dtype=bool)
    logs = _logs_of_others(np.where(is_diagonal, 1, s[..., None, :]))
    p, log = _exponentials(np.where(is_diagonal, -np.inf, logs))
    inner = np.where(is_diagonal, p @ np.linalg.diagonal(e)[..., None], -p * e.mT)
    found = _orientation(u, vh) * (u @ inner @ vh)
    return np.where(found == 0, 0, found * np.exp(log + lost))


@on_arrays
def _run_cofactors(a: Array) -> Array:
    return on_finite(_cofactor_matrix, a)


@on_arrays
def _run_change(a: Array, e: Array) -> Array:
    return on_finite(_cofactor_change, a, e)


def _change_by_a(dy: Tensor, y: Tensor, a: Tensor, e: Tensor) -> Tensor:
    # A determinant is linear in each row, so its derivative along dy is a sum of n determinants,
    # each with one row of a replaced by that of dy. This takes n^4 steps, but divides by nothing.
    is_replaced = from_array(np.eye(a.shape[-1], dtype=bool)[:, :, None])
    dy, a, e = (x.expand_dims(-3) for x in (dy, a, e))
    each = _change(where(is_replaced, dy, a), where(is_replaced, 0, e))
    return where(is_replaced, 0, each).sum(-3)


# How the cofactors change as a moves along e. That is the Hessian of det, which is symmetric.
_change: Primitive = Primitive(
    "cofactor_change", _run_change, _change_by_a, lambda dy, y, a, e: _change(a, dy)
)
cofactors = Primitive("cofactors", _run_cofactors, lambda dy, y, a: _change(a, dy))
batches(cofactors)(batch_along_axes)
batches(_change)(batch_elementwise)  # the batch axes broadcast
