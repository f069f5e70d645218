import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

la = tf.linalg


def dominant(*shape):
    """Not symmetric, but either triangle makes a positive definite matrix with distinct values."""
    diagonal = np.eye(*shape[-2:]) * (2 + 2 * np.arange(shape[-1]))
    return lambda random: uniform(-0.5, 0.5, *shape)(random) + diagonal


def both(name, call, *inputs):
    """`call(linalg, *inputs)`, with ours and with NumPy's."""
    return Case(
        f"linalg.{name}", lambda *xs: call(la, *xs), lambda *xs: call(np.linalg, *xs), *inputs
    )


def eigh(linalg, a, triangle):
    w, v = linalg.eigh(a, triangle)
    return w, v * v[..., :1, :]  # whatever the signs


def svd(linalg, a, full_matrices):
    u, s, vh = linalg.svd(a, full_matrices)
    return u * u[..., :1, :], s, vh * vh[..., :1], u[..., :2] @ vh[..., :2, :]


def triangular_solve(lower, adjoint, *inputs):
    def reference(a, b):
        triangle = np.tril(a) if lower else np.triu(a)
        return np.linalg.solve(triangle.mT if adjoint else triangle, b)

    return Case(
        "linalg.triangular_solve",
        lambda a, b: la.triangular_solve(a, b, lower, adjoint),
        reference,
        *inputs,
    )


CASES = [
    both("trace", lambda m, x: [m.trace(x), m.trace(x, offset=-1)], normal(2, 3, 2)),
    both("inv", lambda m, a: m.inv(a), dominant(2, 2, 2)),
    both("solve", lambda m, a, b: m.solve(a, b), dominant(2, 2, 2), normal(2)),
    both("solve", lambda m, a, b: m.solve(a, b), dominant(2, 2), normal(2, 2, 1)),
    both("det", lambda m, a: m.det(a), normal(3, 3)),
    Case("linalg.det", tf.grad(la.det), lambda a: np.flip(a) * [[1, -1], [-1, 1]], normal(2, 2)),
    both("slogdet", lambda m, a: m.slogdet(a), lambda r: dominant(2, 2, 2)(r)[..., ::-1]),
    both("cholesky", lambda m, a: m.cholesky(a), dominant(3, 3)),
    both("cholesky", lambda m, a: m.cholesky(a, upper=True), dominant(1, 2, 2)),
    triangular_solve(True, False, dominant(2, 2), normal(2, 2, 1)),
    triangular_solve(False, True, dominant(1, 2, 2), normal(2)),
    both("eigh", lambda m, a: eigh(m, a, "U"), dominant(1, 2, 2)),
    both("svd", lambda m, a: svd(m, a, True), dominant(2, 3)),
]
