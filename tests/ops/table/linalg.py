import numpy as np

import minitf as tf
from tests.ops.table import Case, normal


def plain_qr(x, full=False):
    """Householder's method with each reflection written out as a matrix."""
    if x.ndim > 2:
        return [np.stack(part) for part in zip(*[plain_qr(matrix, full) for matrix in x])]
    q, r = np.eye(len(x)), x
    for j in range(min(x.shape)):
        v = np.concatenate([np.zeros(j), r[j:, j]])
        v[j] += np.linalg.norm(v) * (1 if v[j] > 0 else -1)
        reflection = np.eye(len(x)) - 2 * np.outer(v, v) / (v @ v)
        q, r = q @ reflection, reflection @ r
    kept = len(x) if full else min(x.shape)
    return q[:, :kept], np.triu(r[:kept])


def plain_gram_schmidt(x):
    q, r = np.linalg.qr(x.T)
    return (q * np.sign(np.diag(r))).T


def norm(order, axis, keep_dims=False):
    return Case(
        "norm",
        lambda x: tf.norm(x, order, axis, keep_dims),
        lambda x: np.linalg.norm(x, order, axis, keep_dims),
        normal(2, 1, 3),
    )


def einsum(equation, *shapes):
    return Case(
        "einsum",
        lambda *xs: tf.einsum(equation, *xs),
        lambda *xs: np.einsum(equation, *xs),
        *[normal(*shape) for shape in shapes],
    )


CASES = [
    Case(
        "linalg.band_part",
        lambda x: tf.linalg.band_part(x, 1, 0),
        lambda x: np.tril(np.triu(x, -1)),
        normal(2, 3, 2),
    ),
    Case("linalg.gram_schmidt", tf.linalg.gram_schmidt, plain_gram_schmidt, normal(2, 3)),
    Case("linalg.qr", tf.linalg.qr, plain_qr, normal(3, 2)),
    Case("linalg.qr", tf.linalg.qr, plain_qr, normal(2, 1, 2)),
    Case("linalg.qr", lambda x: tf.linalg.qr(x, True), lambda x: plain_qr(x, True), normal(3, 1)),
    Case("norm", tf.norm, np.linalg.norm, normal(2, 3)),
    *[norm(order, -1) for order in (1, 2, 3, 0.5, np.inf, -np.inf)],
    *[norm(order, (0, 2), True) for order in ("fro", 1, np.inf)],
    *[norm(order, (-1, 0)) for order in (1, -np.inf)],
    Case(
        "euclidean_norm",
        lambda x: tf.euclidean_norm(x, 0, True),
        lambda x: np.linalg.norm(x, axis=0, keepdims=True),
        normal(2, 3),
    ),
    einsum("ij->ij", (2, 3)),
    einsum("iji->ji", (2, 3, 2)),
    einsum("kj,ji", (2, 3), (3, 1)),
    einsum("bi,bj->jbi", (2, 3), (2, 1)),
    einsum("...i,i...->...", (2, 1, 2), (2, 3)),
    einsum("i,ij,jk,->k", (2,), (2, 3), (3, 2), ()),
]
