"""Determinants. A determinant is a polynomial, so it has derivatives at singular matrices too."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minitf.backends.interface import Array
from minitf.core.convert import TensorLike, as_float, from_array
from minitf.core.gradients import stop_gradient
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.linalg.lapack import on_arrays, on_finite, or_nan, scales, square
from minitf.ops.linalg.solving import invert, sensitivity
from minitf.ops.math.comparison import where

__all__ = ["det", "slogdet"]

MAX_SENSITIVITY = 1e4  # beyond it, det(a) a^-T would have lost more than four digits of sixteen


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _logs_of_others(x: Array) -> Array:
    """For each x along the last axis, the log of the product of the others, which may hold a 0."""
    logs = np.log(np.where(x == 0, 1, x))
    other_zeros = (x == 0).sum(-1, keepdims=True) - (x == 0)
    return np.where(other_zeros, -np.inf, logs.sum(-1, keepdims=True) - logs)


def _cofactor_matrix(a: Array) -> Array:
    """It is found for rows and columns of like size, times a factor that is kept as a log."""
    rows = scales(a, -1)
    columns = scales(a / rows, -2)
    a = a / rows / columns
    sign, log = map(np.array, np.linalg.slogdet(a))
    inverse = or_nan(np.linalg.inv, a)
    found = sign[..., None, None] * inverse.mT  # det(a) a^-T
    is_delicate = ~(sensitivity(a, inverse) < MAX_SENSITIVITY)
    if is_delicate.any():
        # For a = u s v^T, it is det(u v^T) u p v^T, where p[i] is the product of all s but s[i].
        u, s, vh = np.linalg.svd(a[is_delicate])
        logs = _logs_of_others(s)
        log[is_delicate] = logs[:, -1]  # the largest
        p = np.nan_to_num(np.exp(logs - logs[:, -1:])) * np.sign(np.linalg.det(u @ vh))[:, None]
        found[is_delicate] = (u * p[:, None]) @ vh
    log = log[..., None, None] + _logs_of_others(rows.mT).mT + _logs_of_others(columns)
    return np.where(found == 0, 0, found * np.exp(log))


@on_arrays
def _run_cofactors(a: Array) -> Array:
    return on_finite(_cofactor_matrix, a)


def _cofactors_rule(dy: Tensor, y: Tensor, a: Tensor) -> Tensor:
    # sum(dy * y) expands n determinants: those of a, with row i replaced by row i of dy. The
    # gradient of each is its own cofactors, in the rows that came from a. That takes n^4 steps,
    # but divides by nothing.
    is_replaced = from_array(np.eye(a.shape[-1], dtype=bool)[:, :, None])
    each = _cofactors(where(is_replaced, dy.expand_dims(-3), a.expand_dims(-3)))
    return where(is_replaced, 0, each).sum(-3)


_cofactors: Primitive = Primitive("cofactors", _run_cofactors, _cofactors_rule)


@on_arrays
def _run_det(a: Array) -> Array:
    return on_finite(lambda a: np.linalg.det(a)[..., None], a)[..., 0]


# Expanded along any row, the determinant is the sum of each entry times its cofactor.
_det = Primitive("det", _run_det, lambda dy, y, a: dy[..., None, None] * _cofactors(a))


def det(a: TensorLike) -> Tensor:
    """The determinant of each matrix. For a large one it may overflow, which `slogdet` does not.

    >>> tf.linalg.det([[1, 2], [3, 4]])
    Tensor(-2., dtype=float32)
    >>> tf.grad(tf.linalg.det)(tf.tensor([[1, 2], [2, 4]]))  # though it is singular
    Tensor([[ 4., -2.],
            [-2.,  1.]], dtype=float32)
    """
    return _det(square(as_float(a, "a", "det"), "det"))


@on_arrays
def _run_slogdet(a: Array) -> Array:
    return on_finite(lambda a: np.stack(np.linalg.slogdet(a), -1), a)


# The output is [sign, log |det a|], and d log |det a| = sum(a^-T * da).
_slogdet = Primitive(
    "slogdet", _run_slogdet, lambda dy, y, a: dy[..., 1:, None] * invert(a, op="slogdet").mT
)
batches(_cofactors, _det, _slogdet)(batch_along_axes)


def slogdet(a: TensorLike) -> SlogdetResult:
    """The sign of each determinant, and the log of its absolute value.

    A determinant of 0 gives 0 and -inf. To differentiate at a singular matrix is an error.

    >>> tf.linalg.slogdet([[1, 2], [3, 4]])
    SlogdetResult(sign=Tensor(-1., dtype=float32), logabsdet=Tensor(0.6931, dtype=float32))
    """
    both = _slogdet(square(as_float(a, "a", "slogdet"), "slogdet"))
    return SlogdetResult(stop_gradient(both[..., 0]), both[..., 1])
