"""Linear systems and inverses, by Gaussian elimination, and what it takes to be singular."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minitf.backends.interface import Array
from minitf.core import layout
from minitf.core.convert import TensorLike, as_float, as_pair
from minitf.core.errors import bad_argument
from minitf.core.primitive import Gradients, JointPrimitive, Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batch_elementwise, batches
from minitf.ops.linalg import lapack
from minitf.ops.linalg.lapack import PROBES, on_arrays, on_finite, rounding, scales, square

__all__ = ["inv", "solve"]

PROBE_MARGIN = 30  # the odds that the probes understate a norm so much are under 1 in 100,000


def sensitivity(a: Array, inverse: Array) -> Array:
    """By what factor random relative errors in the entries of `a` grow, in its determinant.

    d det / det = sum(inverse^T * da), so this is the norm of inverse^T * a. Unlike the condition
    number, it stays the same when a row or a column is scaled, so units do not matter.
    """
    terms = inverse.mT * a
    found: Array = np.sqrt(np.einsum("...ij,...ij->...", terms, terms))
    return found


def _inverse(a: Array, op: str) -> Array:
    """A matrix counts as singular if its rounding errors could be all of its determinant."""
    rows = scales(a, -1)
    balanced = a / rows  # or else a row's units would decide whether it is the pivot
    inverse = lapack.or_nan(np.linalg.inv, balanced)
    is_sound = sensitivity(balanced, inverse) * rounding(a) < 1
    must = "be invertible, to have a derivative" if op == "slogdet" else "be invertible"
    lapack.refuse(~is_sound, op, must, f"is singular to {a.dtype} precision")
    return inverse / rows.mT


@on_arrays
def _run_inv(a: Array, op: str) -> Array:
    return on_finite(functools.partial(_inverse, op=op), a)


# From a y = I, dy = -y da y.
invert = Primitive("inv", _run_inv, lambda dy, y, a, op: -(y.mT @ dy @ y.mT))
batches(invert)(batch_along_axes)


def inv(a: TensorLike) -> Tensor:
    """The inverse of each matrix. To multiply by it, `solve` is quicker and more accurate.

    A matrix that is singular, or within rounding error of it, raises `np.linalg.LinAlgError`.

    >>> tf.linalg.inv([[1, 2], [3, 4]])
    Tensor([[-2. ,  1. ],
            [ 1.5, -0.5]], dtype=float32)
    """
    return invert(square(as_float(a, "a", "inv"), "inv"), op="inv")


def _solution(a: Array, b: Array) -> Array:
    """An inverse costs several times as much, so it judges only what the probes suspect."""
    rows = scales(a, -1)
    sides = b / rows
    probes = np.broadcast_to(lapack.probes(a.shape[-1]), (*sides.shape[:-1], PROBES))
    try:
        x = np.linalg.solve(a / rows, np.concatenate([sides, probes], -1))
    except np.linalg.LinAlgError:
        return _inverse(a, "solve") @ b  # which raises, and says which matrix is at fault
    norms = np.linalg.norm(x[..., -PROBES:], axis=(-2, -1))  # about that of the inverse
    if not (norms * PROBE_MARGIN * rounding(a) < 1).all():
        _inverse(a, "solve")
    return x[..., :-PROBES]


def side_by_side(solver: Callable[[Array, Array], Array], a: Array, b: Array) -> Array:
    """`solver(a, b)`. If a whole batch shares one matrix, it is solved as one wide system."""
    if b.ndim == 2 or math.prod(a.shape[:-2]) != 1:
        return solver(a, b)
    columns = np.moveaxis(b, -2, 0)
    x = solver(a, columns.reshape(len(columns), math.prod(columns.shape[1:])))
    shape = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) + b.shape[-2:]
    return np.moveaxis(x.reshape(columns.shape), 0, -2).reshape(shape)


@on_arrays
def _run_solve(a: Array, b: Array) -> Array:
    return side_by_side(functools.partial(on_finite, _solution), a, b)


def _solve_rule(dy: Tensor, y: Tensor, needed: Sequence[bool], a: Tensor, b: Tensor) -> Gradients:
    # From a y = b, dy = a^-1 (db - da y). So b gets a^-T dy, and a gets minus that times y^T.
    db = _solve(a.mT, dy)
    return [summed_products(-db, y, a) if needed[0] else None, db]


def summed_products(left: Tensor, right: Tensor, a: Tensor) -> Tensor:
    """left @ right^T, as a gradient for `a`. One matrix gets one wide product, not a batch."""
    if left.rank > 2 and math.prod(a.shape[:-2]) == 1:
        shape = (math.prod(left.shape[:-2]) * left.shape[-1], left.shape[-2])
        return (left.mT.reshape(shape).mT @ right.mT.reshape(shape)).reshape(a.shape)
    return left @ right.mT


_solve: Primitive = JointPrimitive("solve", _run_solve, _solve_rule)
batches(_solve)(batch_elementwise)  # the batch axes broadcast


def solved(op: str, solver: Callable[[Tensor, Tensor], Tensor], a: Any, b: Any) -> Tensor:
    """`solver(a, b)`, once they are known to fit. A vector `b` stands for one column."""
    a, b = as_pair(op, a, b, as_float)
    size = square(a, op).shape[-1]
    if b.rank == 0 or b.shape[-min(b.rank, 2)] != size:
        must = f"be a vector of {size}, or have {size} rows, to match a of shape {a.shape}"
        hint = ". For a batch of vectors, pass b[..., None]" if b.shape[-1:] == (size,) else ""
        raise bad_argument(op, "b", must, f"shape {b.shape}{hint}")
    if b.rank == 1:
        return solver(a, b.expand_dims(1)).squeeze(-1)
    layout.checked_size(layout.broadcast_shapes(op, a.shape[:-2], b.shape[:-2]) + b.shape[-2:], op)
    return solver(a, b)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """The x for which a @ x = b. Leading axes broadcast, and b is a vector if it has one axis.

    A matrix that is singular, or within rounding error of it, raises `np.linalg.LinAlgError`.

    >>> tf.linalg.solve([[3, 1], [1, 2]], [9, 8])
    Tensor([2., 3.], dtype=float32)
    """
    return solved("solve", _solve, a, b)
