"""Eigenvalues and singular values, with their vectors. See ties.py for values that repeat."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple, overload

import numpy as np

from minitf.backends.interface import Array, Shape
from minitf.core.arguments import as_choice, as_flag
from minitf.core.convert import TensorLike, as_float, from_array
from minitf.core.primitive import Primitive
from minitf.core.tensor import Tensor
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.fusion import may_fuse
from minitf.ops.linalg import lapack
from minitf.ops.linalg.lapack import on_arrays, on_finite
from minitf.ops.linalg.parts import joined, parts_of, were_used
from minitf.ops.linalg.ties import (
    Ties,
    column_norms,
    differences,
    identity_like,
    of_columns,
    of_pairs,
)
from minitf.ops.math.comparison import where
from minitf.ops.shape.triangles import tril

__all__ = ["eigh", "svd"]


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


@on_arrays
def _run_eigh(a: Array, upper: bool) -> Array:
    read = lapack.lower_triangle(a.mT).mT if upper else lapack.lower_triangle(a)
    return on_finite(
        lambda a: joined(a.shape[:-2], *np.linalg.eigh(a, "U" if upper else "L")), read
    )


def _eigh_parts(whole: Tensor, a: Tensor) -> list[Tensor]:
    return parts_of(whole, a.shape[-1:], a.shape[-2:])


def _eigh_rule(dy: Tensor, y: Tensor, a: Tensor, upper: bool) -> Tensor:
    # With m = v^T da v, w[i] moves by m[i, i], and v[j] turns toward v[i] by m[i, j] over the gap
    # w[j] - w[i]. So for g = v^T dv, a gets v (diag(dw) + (g - g^T) / 2 / gaps) v^T.
    if not a.size:
        return a.zeros_like()
    (w, v), (dw, dv) = _eigh_parts(y, a), _eigh_parts(dy, a)
    ties = Ties(w, dw, column_norms(dv), *were_used(dy, 2))
    g, gaps, is_diagonal = v.mT @ dv, differences(w), identity_like(v)
    inner = where(is_diagonal, ties.shared(gaps), ties.quotient(g, g.mT, gaps, is_diagonal) / 2)
    gradient = lapack.onto_lower_triangle(v @ inner @ v.mT)
    return gradient.mT if upper else gradient


_eigh = Primitive("eigh", _run_eigh, _eigh_rule)


def eigh(a: TensorLike, UPLO: str = "L") -> EighResult:
    """Each symmetric matrix's eigenvalues, in ascending order, and its eigenvectors as columns.

    Only the lower triangle is read, or the upper if `UPLO` is "U", so only that gets a gradient.
    The sign of each vector is arbitrary.

    >>> values, vectors = tf.linalg.eigh([[2, 1], [1, 2]])
    >>> values
    Tensor([1., 3.], dtype=float32)
    """
    x = lapack.square(as_float(a, "a", "eigh"), "eigh")
    upper = as_choice(UPLO, ("L", "U", "l", "u"), "UPLO", "eigh") in "Uu"
    return EighResult(*_eigh_parts(_eigh(x, upper=upper), x))


@on_arrays
def _run_svd(a: Array, full_matrices: bool) -> Array:
    return on_finite(lambda a: joined(a.shape[:-2], *np.linalg.svd(a, full_matrices)), a)


def _svd_shapes(a: Tensor, full_matrices: bool) -> list[Shape]:
    m, n = a.shape[-2:]
    k = min(m, n)
    return [(m, m), (k,), (n, n)] if full_matrices else [(m, k), (k,), (k, n)]


def _svd_rule(dy: Tensor, y: Tensor, a: Tensor, full_matrices: bool) -> Tensor:
    if not a.size:
        return a.zeros_like()
    shapes = _svd_shapes(a, full_matrices)
    (u, s, vh), (du, ds, dvh) = parts_of(y, *shapes), parts_of(dy, *shapes)
    uses_u, uses_s, uses_v = were_used(dy, 3)
    k = s.shape[-1]
    pulls = column_norms(du[..., :k]) + column_norms(dvh.mT[..., :k])
    ties = Ties(s, ds, pulls, uses_s, uses_u | uses_v)
    if a.shape[-2] < a.shape[-1]:
        return _tall_svd_rule(vh.mT, s, u, dvh.mT, du, ties).mT
    return _tall_svd_rule(u, s, vh.mT, du, dvh.mT, ties)


def _tall_svd_rule(u: Tensor, s: Tensor, v: Tensor, du: Tensor, dv: Tensor, ties: Ties) -> Tensor:
    # As for `eigh`, but u and v may turn together, over the gaps s[j] - s[i], or in opposite ways,
    # over s[j] + s[i]. A singular value of 0 is a kink, like that of abs.
    k = s.shape[-1]
    (u, extra), (du, d_extra) = u.split([k, -1], -1), du.split([k, -1], -1)
    gu, gv, gaps, is_diagonal = u.mT @ du, v.mT @ dv, differences(s), identity_like(v)
    together = ties.quotient(gu + gv, (gu + gv).mT, gaps, is_diagonal)
    opposite = ties.quotient(gu - gv, (gu - gv).mT, of_pairs(s), is_diagonal & ties.uses_vectors)
    is_kink = ties.is_zero(of_columns(s), of_columns) & ~ties.uses_vectors
    stretch = where(is_diagonal & ~is_kink, ties.shared(gaps), 0)
    left = u @ (stretch + (together + opposite) / 2)
    if u.shape[-2] > k:
        # u[j] also turns out of the span of u, toward the `extra` columns, over a gap of s[j].
        behind = extra @ (d_extra.mT @ u)
        left += ties.quotient(du - u @ gu, behind, of_columns(s), spread=of_columns)
    if extra.shape[-1] > 1:
        left += _among_extra_columns(extra, d_extra, ties)
    return left @ v.mT


def _among_extra_columns(extra: Tensor, d_extra: Tensor, ties: Ties) -> Tensor:
    """They are any basis of what is left over. So 0, or NaN for a function of which basis."""
    # That is whether extra^T d_extra is symmetric, which a few random vectors show at less cost.
    count = extra.shape[-1]
    probes = from_array((lapack.probes(count) / math.sqrt(count)).astype(extra.dtype))
    change = extra.mT @ (d_extra @ probes) - d_extra.mT @ (extra @ probes)
    is_flat = change.abs() <= column_norms(d_extra).max(-1, True)[..., None] * ties.noise
    vanishes = is_flat & (ties.uses_values | ties.uses_vectors)
    return (change * where(vanishes, 0, math.nan)).sum((-2, -1), True)


_svd = Primitive("svd", _run_svd, _svd_rule)


@on_arrays
def _run_singular_values(a: Array) -> Array:
    return on_finite(np.linalg.svdvals, a)


_singular_values = Primitive("singular_values", _run_singular_values)  # with no vectors, no rule
batches(_eigh, _svd, _singular_values)(batch_along_axes)


@overload
def svd(
    a: TensorLike, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    a: TensorLike, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> Tensor: ...
@overload
def svd(
    a: TensorLike, full_matrices: bool = ..., compute_uv: bool = ..., hermitian: bool = ...
) -> SVDResult | Tensor: ...
def svd(
    a: TensorLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor:
    """Factor each m by n matrix as U @ diag(S) @ Vh, with orthonormal U and Vh, and S descending.

    U and Vh are square, or without `full_matrices`, have just the min(m, n) vectors that S needs.
    Without `compute_uv`, the result is S alone. With `hermitian`, a is taken to be symmetric, and
    only its lower triangle is read.

    >>> u, s, vh = tf.linalg.svd([[3, 0], [0, -4], [0, 0]], full_matrices=False)
    >>> u.shape, s
    ((3, 2), Tensor([4., 3.], dtype=float32))
    """
    x = lapack.matrices(as_float(a, "a", "svd"), "a", "svd")
    has_vectors = as_flag(compute_uv, "compute_uv", "svd")
    is_full = as_flag(full_matrices, "full_matrices", "svd") and has_vectors
    if as_flag(hermitian, "hermitian", "svd"):
        x = tril(lapack.square(x, "svd")) + tril(x, -1).mT
    if not has_vectors and may_fuse(x):
        return _singular_values(x)
    result = SVDResult(*parts_of(_svd(x, full_matrices=is_full), *_svd_shapes(x, is_full)))
    return result if has_vectors else result.S
