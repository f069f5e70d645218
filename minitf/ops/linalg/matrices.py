"""Traces, bands and orthogonal bases, composed from ordinary ops, which give their derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from minitf.core.arguments import as_flag, as_int
from minitf.core.convert import TensorLike, as_alike, as_float, as_tensor, from_array
from minitf.core.errors import bad_argument
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.checks import as_summand
from minitf.ops.linalg.lapack import matrices
from minitf.ops.linalg.norms import euclidean_norm
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import blank_storage, eye
from minitf.ops.shape.joining import stack

__all__ = ["band_part", "gram_schmidt", "qr", "trace"]


class QR(NamedTuple):
    q: Tensor
    r: Tensor


def trace(x: TensorLike, offset: int = 0, dtype: Any = None) -> Tensor:
    """The sum of each matrix's diagonal, or of the one that is `offset` above it, in `dtype`.

    >>> tf.linalg.trace([[1, 2], [3, 4]])
    Tensor(5., dtype=float32)
    """
    t = matrices(as_summand(x, "x", "trace"), "x", "trace")
    above = as_int(offset, "offset", "trace")
    rows, columns = t.shape[-2:]
    row, column = max(-above, 0), max(above, 0)
    count = max(min(rows - row, columns - column), 0)
    # In a flattened matrix, a diagonal is every (columns + 1)th element.
    flat = t.reshape((*t.shape[:-2], rows * columns))
    diagonal = flat[..., row * columns + column :: columns + 1][..., :count]
    return (diagonal if dtype is None else diagonal.cast(dtype)).sum(-1)


def band_part(a: TensorLike, num_lower: int | Tensor, num_upper: int | Tensor) -> Tensor:
    """Keep the main diagonal of each matrix, and so many below and above it. Zero the rest.

    A negative number keeps that whole side, so (0, -1) is the upper triangle.

    >>> tf.linalg.band_part(tf.ones([3, 4]), 0, 1)
    Tensor([[1., 1., 0., 0.],
            [0., 1., 1., 0.],
            [0., 0., 1., 1.]], dtype=float32)
    """
    x = as_tensor(a, "a", "band_part")
    rows, columns = matrices(x, "a", "band_part").shape[-2:]
    lower = as_int(num_lower, "num_lower", "band_part")
    upper = as_int(num_upper, "num_upper", "band_part")
    if not x.size:
        return x.clone()
    lower = lower if 0 <= lower < rows else rows
    upper = upper if 0 <= upper < columns else columns
    band = np.tri(rows, columns, upper, bool) & ~np.tri(rows, columns, -lower - 1, bool)
    return where(from_array(band), x, from_array(blank_storage(1, x.dtype)))


@overload
def gram_schmidt(xs: Sequence[Tensor]) -> list[Tensor]: ...  # type: ignore[overload-overlap]
@overload
def gram_schmidt(xs: TensorLike) -> Tensor: ...
def gram_schmidt(xs: Any) -> Tensor | list[Tensor]:
    """Make independent vectors orthonormal, in order: the rows of a matrix, or a list of tensors.

    The result has the same form. A vector that depends on earlier ones gives NaN, or noise.

    >>> tf.linalg.gram_schmidt([[3, 4], [1, 0]])
    Tensor([[ 0.6,  0.8],
            [ 0.8, -0.6]], dtype=float32)
    """
    op = "gram_schmidt"
    if isinstance(xs, list | tuple) and any(isinstance(x, Tensor) for x in xs):
        vectors = as_alike(op, as_float, **{f"xs[{i}]": x for i, x in enumerate(xs)})
        shapes = [vector.shape for vector in vectors]
        if len(set(shapes)) > 1 or vectors[0].rank != 1:
            raise bad_argument(op, "xs", "hold vectors of one length", f"shapes {shapes[:8]}")
        return gram_schmidt(stack(vectors)).unstack()
    rest = as_float(xs, "xs", op)
    if rest.rank != 2 or rest.shape[0] > rest.shape[1]:
        must = "be a matrix or a list of vectors, with no more vectors than dimensions"
        raise bad_argument(op, "xs", must, f"shape {rest.shape}")
    basis = []
    # Each new direction is taken out of all later vectors at once. This "modified" order also
    # removes the rounding errors of earlier steps, which the textbook order lets pile up.
    while rest.shape[0]:
        first, rest = rest[0], rest[1:]
        unit = first / euclidean_norm(first)
        rest = rest - (rest @ unit).expand_dims(1) * unit
        basis.append(unit)
    return stack(basis) if basis else rest.clone()


def _mirror(r: Tensor, j: int) -> Tensor:
    """The unit normal of the mirror that reflects column j, from row j down, onto row j alone."""
    row = from_array(np.arange(r.shape[-2], dtype=np.int32).reshape(-1, 1))
    column = where(row >= j, r[..., j : j + 1], 0)
    length = euclidean_norm(column, -2, keep_dims=True)
    length = where(length == 0, 1, length)  # a column of zeros stays so in any mirror
    # Of the two mirrors that would do, take the one that adds like signs: nothing cancels.
    shift = where(column[..., j : j + 1, :] > 0, length, -length)
    normal = where(row == j, column + shift, column)
    return normal / euclidean_norm(normal, -2, keep_dims=True)


def _reflect(x: Tensor, normal: Tensor) -> Tensor:
    """(I - 2 n n^T) x, without forming that matrix."""
    return x - (2 * normal) * normal.matmul(x, transpose_a=True)


def qr(x: TensorLike, full_matrices: bool = False) -> QR:
    """Factor each matrix as q @ r, where q has orthonormal columns and r is upper triangular.

    For an m by n matrix, q is m by min(m, n), or m by m with `full_matrices`. The method is one
    Householder reflection for each column. NumPy skips a column that is already in place, while
    this, like TensorFlow.js, reflects it all the same, so some signs differ.

    >>> q, r = tf.linalg.qr([[3, 1], [4, 2]])
    >>> r
    Tensor([[-5. , -2.2],
            [ 0. , -0.4]], dtype=float32)
    """
    r = as_float(x, "x", "qr")
    rows, columns = matrices(r, "x", "qr").shape[-2:]
    kept = rows if as_flag(full_matrices, "full_matrices", "qr") else min(rows, columns)
    q_shape = (*r.shape[:-1], kept)
    with allocating(q_shape, "qr"):
        q = eye(rows, kept, dtype=r.dtype).broadcast_to(q_shape)
        normals = []
        for j in range(min(rows, columns)):
            normals.append(_mirror(r, j))
            r = _reflect(r, normals[-1])
        # q is the product of the reflections. From the right, only the columns kept are computed.
        for normal in reversed(normals):
            q = _reflect(q, normal)
    return QR(q, band_part(r[..., :kept, :], 0, -1))
