"""Determinants, and their logarithms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minitf.backends.interface import Array
from minitf.core.convert import TensorLike, as_float
from minitf.core.gradients import stop_gradient
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.linalg.cofactors import cofactors
from minitf.ops.linalg.lapack import on_arrays, on_finite, square
from minitf.ops.linalg.solving import invert

__all__ = ["det", "slogdet"]


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


@on_arrays
def _run_det(a: Array) -> Array:
    return on_finite(lambda a: np.linalg.det(a)[..., None], a)[..., 0]


# Expanded along any row, the determinant is the sum of each entry times its cofactor.
_det = Primitive("det", _run_det, lambda dy, y, a: dy[..., None, None] * cofactors(a))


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
batches(_det, _slogdet)(batch_along_axes)


def slogdet(a: TensorLike) -> SlogdetResult:
    """The sign of each determinant, and the log of its absolute value.

    A determinant of 0 gives 0 and -inf. To differentiate at a singular matrix is an error.

    >>> tf.linalg.slogdet([[1, 2], [3, 4]])
    SlogdetResult(sign=Tensor(-1., dtype=float32), logabsdet=Tensor(0.6931, dtype=float32))
    """
    both = _slogdet(square(as_float(a, "a", "slogdet"), "slogdet"))
    return SlogdetResult(stop_gradient(both[..., 0]), both[..., 1])
