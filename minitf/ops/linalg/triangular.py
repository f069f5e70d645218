"""Triangular systems, and the Cholesky factor that turns a covariance into two of them."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from minitf.backends.interface import Array
from minitf.core.arguments import as_flag
from minitf.core.convert import TensorLike, as_float
from minitf.core.primitive import Gradients, JointPrimitive, Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batch_elementwise, batches
from minitf.ops.linalg import lapack
from minitf.ops.linalg.lapack import on_arrays, on_finite, refuse
from minitf.ops.linalg.solving import side_by_side, solved, summed_products
from minitf.ops.shape.triangles import tril, triu

__all__ = ["cholesky", "triangular_solve"]

BLOCK = 32  # rows. Up to here, a general solver's wasted work costs less than more Python would


def _substitute(a: Array, x: Array, lower: bool) -> None:
    """Overwrite x with a^-1 x: solve for one half, take it out of the other, and solve for that.

    Nearly all the work is then in matrix products, and each entry of the triangle is read once.
    """
    size = a.shape[-1]
    if size <= BLOCK:
        # Elimination finds nothing to do in an upper triangle, which leaves back substitution.
        # A lower triangle is an upper one with its rows and columns in reverse.
        if lower:
            a, x = a[..., ::-1, ::-1], x[..., ::-1, :]
        x[...] = on_finite(np.linalg.solve, np.triu(a), x)
        return
    top, bottom = slice(size // 2), slice(size // 2, size)
    first, second = (top, bottom) if lower else (bottom, top)
    _substitute(a[..., first, first], x[..., first, :], lower)
    x[..., second, :] -= a[..., second, first] @ x[..., first, :]
    _substitute(a[..., second, second], x[..., second, :], lower)


def _solution(a: Array, b: Array, lower: bool) -> Array:
    x = np.empty(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:], b.dtype)
    x[...] = b
    _substitute(a, x, lower)
    return x


@on_arrays
def _run_triangular_solve(a: Array, b: Array, lower: bool) -> Array:
    is_singular = (np.linalg.diagonal(a) == 0).any(-1)
    refuse(is_singular, "triangular_solve", "have no zero on its diagonal", "is singular")
    return side_by_side(functools.partial(_solution, lower=lower), a, b)


def _triangular_solve_rule(
    dy: Tensor, y: Tensor, needed: Sequence[bool], a: Tensor, b: Tensor, lower: bool
) -> Gradients:
    # As for `solve`, b gets a^-T dy, and a gets minus that times y^T, in its own triangle.
    db = _triangular_solve(a.mT, dy, lower=not lower)
    triangle = tril if lower else triu
    return [triangle(summed_products(-db, y, a)) if needed[0] else None, db]


_triangular_solve: Primitive = JointPrimitive(
    "triangular_solve", _run_triangular_solve, _triangular_solve_rule
)
batches(_triangular_solve)(batch_elementwise)  # the batch axes broadcast


def triangular_solve(
    a: TensorLike, b: TensorLike, lower: bool = True, adjoint: bool = False
) -> Tensor:
    """`solve` for a triangular a, in n^2 steps for each column of b. With `adjoint`, for a.mT.

    Only the lower triangle of a is read, or the upper if `lower` is False. A zero on the diagonal
    raises `np.linalg.LinAlgError`.

    >>> tf.linalg.triangular_solve([[2, 0], [1, 4]], [2, 9])
    Tensor([1., 2.], dtype=float32)
    """
    op = "triangular_solve"
    is_lower, flips = as_flag(lower, "lower", op), as_flag(adjoint, "adjoint", op)
    return solved(
        op, lambda a, b: _triangular_solve(a.mT if flips else a, b, lower=is_lower != flips), a, b
    )


def _factor(a: Array) -> Array:
    factor = lapack.or_nan(np.linalg.cholesky, a)
    # Each pivot is what is left of a diagonal entry. It must be more than that entry's rounding.
    least = np.sqrt(np.linalg.diagonal(a)) * lapack.rounding(a) ** 0.5
    is_sound = np.linalg.diagonal(factor) > least
    fault = f"is indefinite, or singular to {a.dtype} precision"
    refuse(~is_sound.all(-1), "cholesky", "be positive definite", fault)
    return factor


@on_arrays
def _run_cholesky(a: Array) -> Array:
    return on_finite(_factor, lapack.lower_triangle(a))


def _cholesky_rule(dy: Tensor, y: Tensor, a: Tensor) -> Tensor:
    # From a = y y^T, y^-1 da y^-T = z + z^T for the triangular z = y^-1 dy. So z is `half` of that,
    # its lower triangle with the diagonal halved. Transposed, a gets y^-T half(y^T dy) y^-1.
    half = (y.mT @ dy) * lapack.halved_triangle(y)
    left = _triangular_solve(y.mT, half, lower=False)
    return lapack.onto_lower_triangle(_triangular_solve(y.mT, left.mT, lower=False))


_cholesky = Primitive("cholesky", _run_cholesky, _cholesky_rule)
batches(_cholesky)(batch_along_axes)


def cholesky(a: TensorLike, *, upper: bool = False) -> Tensor:
    """The lower triangular L for which L @ L.mT = a, or with `upper`, its transpose.

    Only the lower triangle of a is read (the upper, with `upper`), so only that gets a gradient.
    A matrix that is not positive definite raises `np.linalg.LinAlgError`. If rounding has made a
    covariance so, add a little to its diagonal, or use float64.

    >>> tf.linalg.cholesky([[4, 2], [2, 10]])
    Tensor([[2., 0.],
            [1., 3.]], dtype=float32)
    """
    x = lapack.square(as_float(a, "a", "cholesky"), "cholesky")
    return _cholesky(x.mT).mT if as_flag(upper, "upper", "cholesky") else _cholesky(x)
