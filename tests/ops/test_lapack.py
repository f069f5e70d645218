"""Solvers and determinants beyond the op table: shapes, bad matrices and singular ones."""

import re

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches

la = tf.linalg
LinAlgError = np.linalg.LinAlgError
COUNTING = np.arange(1.0, 10).reshape(3, 3)  # singular, though elimination may meet no zero
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])

# Each takes `tf.linalg` or `np.linalg`, and returns a list.
CALLS = {
    "cholesky": lambda m, a: [m.cholesky(a), m.cholesky(a, upper=True)],
    "det": lambda m, a: [m.det(a)],
    "eigh": lambda m, a: [*m.eigh(a), *m.eigh(a, "U")],
    "inv": lambda m, a: [m.inv(a)],
    "slogdet": lambda m, a: [*m.slogdet(a)],
    "solve": lambda m, a: [m.solve(a, a[..., :1] ** 2)],
    "svd": lambda m, a: [*m.svd(a), *m.svd(a[..., :2], False), m.svd(a, compute_uv=False)],
}
every_call = pytest.mark.parametrize("name", CALLS)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def sound(*shape):
    """Not symmetric, but positive definite from either triangle."""
    return normal(*shape) + np.eye(shape[-1]) * (2 * shape[-1] + 2)


def total(name):
    return lambda a: tf.add_n([y.square().sum() for y in CALLS[name](la, a)])


@every_call
@both_precisions
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (2, 1, 4, 4), (0, 3, 3), (0, 0), (2, 0, 0)])
def test_results_are_numpys(name, dtype, shape):
    a = sound(*shape).astype(dtype)
    for found, wanted in zip(CALLS[name](la, a), CALLS[name](np.linalg, a), strict=True):
        assert_matches(found, wanted, dtype)
    assert tf.grad(total(name))(a).shape == tf.jvp(tf.grad(total(name)), [a], [a])[1].shape == shape


def test_results_have_numpys_names():
    for name in ("eigh", "slogdet", "svd"):
        assert getattr(la, name)(np.eye(2))._fields == getattr(np.linalg, name)(np.eye(2))._fields


def test_svd_of_one_triangle_and_of_no_columns():
    a = normal(4, 4)
    u, s, vh = la.svd(a, hermitian=True)
    assert_matches(s, np.linalg.svd(a, hermitian=True).S, "float64")
    assert_matches(tf.tril(u * s @ vh), np.tril(a), "float64", 10)
    for found, wanted in zip(la.svd(np.ones((3, 0))), np.linalg.svd(np.ones((3, 0))), strict=True):
        assert_matches(found, wanted, "float64")


@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (2, 4, 1), (0, 2, 2), (3, 0)])
def test_trace_of_every_diagonal(shape):
    x = (normal(*shape) * 9).astype(np.int32)
    for offset in range(-5, 6):
        assert_matches(la.trace(x, offset), np.linalg.trace(x, offset=offset), "int32")
    assert la.trace(x, dtype="float64").dtype == "float64"


@pytest.mark.parametrize("solve", [la.solve, la.triangular_solve])
@pytest.mark.parametrize(
    ("batch", "b"),
    [
        ((), (3,)), ((3,), (3,)), ((3,), (3, 3)), ((), (4, 2, 3, 2)), ((1, 1), (2, 3, 1)),
        ((2, 1), (4, 3, 2)), ((0,), (3,)), ((), (0, 3, 2)), ((), (3, 0)), ((1,), (3, 2)),
    ],
)  # fmt: skip
def test_systems_broadcast(solve, batch, b):
    a, b = np.tril(sound(*batch, 3, 3)), normal(*b)
    assert_matches(solve(a, b), np.linalg.solve(a, b), "float64")
    found = tf.grads(lambda a, b: solve(tf.tril(a), b).sin())([a, b])
    wanted = tf.grads(lambda a, b: (la.inv(tf.tril(a)) @ b).sin())([a, b])
    for each, reference in zip(found, wanted):
        assert_matches(each, reference.numpy(), "float64")


@both_precisions
@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("adjoint", [True, False])
def test_substitution_reads_one_triangle_and_leaves_a_small_residual(dtype, lower, adjoint):
    inside = np.tri(75, dtype=bool) if lower else np.tri(75, dtype=bool).T
    a, b = (normal(2, 75, 75) + 2 * np.eye(75)).astype(dtype), normal(75, 2).astype(dtype)
    x = la.triangular_solve(np.where(inside, a, np.nan), b, lower, adjoint).numpy().astype(float)
    a = (a * inside).mT if adjoint else a * inside
    assert np.linalg.cond(a).min() > 1e8  # so that an unstable method would show
    assert (abs(a @ x - b) < 8 * np.finfo(dtype).eps * (abs(a) @ abs(x))).all()


BAD = {
    "inv": (la.inv, COUNTING / 10),
    "solve": (lambda a: la.solve(a, [1, 2, 4]), COUNTING / 10),
    "cholesky": (la.cholesky, np.diag([1, -1, 1])),
    "triangular_solve": (lambda a: la.triangular_solve(a, [1, 2, 4]), np.diag([1, 0, 1])),
    "slogdet": (tf.grad(lambda a: la.slogdet(a).logabsdet), COUNTING),
}


@pytest.mark.parametrize("op", BAD)
@both_precisions
def test_the_error_names_the_op_and_the_matrix(op, dtype):
    f, bad = BAD[op]
    batch = np.tile(np.eye(3, dtype=dtype), (2, 3, 1, 1))
    batch[1, 0], batch[1, 2] = bad, 0
    with pytest.raises(LinAlgError, match=rf"{op}.* a\[1, 0\] is .*singular.*2 of 6"):
        f(batch)
    with pytest.raises(LinAlgError, match=rf"{op}.* a matrix that is"):
        tf.vmap(f)(tf.tensor(batch[::-1, 0]).tile([2, 1, 1])[::-1])


@pytest.mark.parametrize("op", BAD)
def test_a_compiled_call_raises_too_and_assigns_nothing(op, backend):
    (f, bad), steps, calls = BAD[op], tf.variable(0.0), []

    @tf.jit
    def step(a):
        calls.append(None)
        f(a)  # though nothing uses it
        steps.assign(steps + 1)

    for _ in range(9):
        step(tf.eye(3))
    assert len(calls) == 3
    with pytest.raises(LinAlgError, match=op):
        step(tf.tensor(bad, dtype="float32"))
    assert steps.item() == 9


@both_precisions
@pytest.mark.parametrize("size", [2, 3, 10, 30])
def test_rounding_does_not_hide_a_singular_matrix(dtype, size):
    for a in (normal(20, size, size - 1) @ normal(20, size - 1, size)).astype(dtype):
        for f in (la.inv, lambda a: la.solve(a, a[:, 0])):  # though this system has solutions
            with pytest.raises(LinAlgError, match=f"singular to {dtype} precision"):
                f(a)
    with pytest.raises(LinAlgError, match="positive definite"):
        la.cholesky(np.array([[1, 1], [1, 1 + np.finfo(dtype).eps]], dtype))


@both_precisions
def test_a_badly_scaled_matrix_is_not_singular(dtype):
    a, rows, columns = sound(4, 4), np.c_[[1e-12, 1, 1e12, 1e5]], np.r_[1e9, 1e-9, 1, 1e-5]
    scaled, inverse = (rows * a * columns).astype(dtype), np.linalg.inv(a)
    assert_matches(la.inv(scaled) * (columns[:, None] * rows.T).astype(dtype), inverse, dtype)
    x = la.solve(scaled, rows[:, 0].astype(dtype))
    assert_matches(x * columns.astype(dtype), inverse.sum(1), dtype)
    factor = la.cholesky((rows * a * rows.T).astype(dtype))
    assert_matches(factor / rows.astype(dtype), np.linalg.cholesky(a), dtype)


@every_call
@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_a_matrix_that_is_not_finite_gives_nan_and_spares_the_others(name, odd):
    a = sound(2, 3, 3)
    a[0, 1, 1] = odd
    for found, wanted in zip(CALLS[name](la, a), CALLS[name](np.linalg, a[1]), strict=True):
        assert np.isnan(found.numpy()[0]).all()
        assert_matches(found[1], wanted, "float64")
    gradient = tf.grad(total(name))(a).numpy()
    assert np.isnan(gradient[0]).all() and np.isfinite(gradient[1]).all()


@pytest.mark.parametrize("f", [la.cholesky, lambda a: la.eigh(a).eigenvalues ** 2])
def test_the_other_triangle_is_not_read_and_gets_no_gradient(f):
    a = sound(3, 3)
    value, gradient = tf.value_and_grad(f)(np.where(np.tri(3), a, np.nan))
    assert_matches(value, f(a).numpy(), "float64")
    assert_matches(gradient, np.tril(tf.grad(f)(a).numpy()), "float64")


def cofactors(a):
    def cofactor(i, j):
        return (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, 0), j, 1))

    return np.array([[cofactor(i, j) for j in range(len(a))] for i in range(len(a))])


SINGULAR = [COUNTING, COUNTING / 10, np.ones((3, 3)), np.zeros((3, 3)), np.diag([2.0, 0, -3])]


def test_the_gradient_of_det_is_the_cofactors_at_any_rank():
    batch = np.stack([*SINGULAR, sound(3, 3), COUNTING + 1e-9 * normal(3, 3)])
    assert_matches(tf.grad(la.det)(batch), [*map(cofactors, batch)], "float64")
    assert_matches(tf.grad(la.det)(np.zeros((1, 1))), [[1]], "float64")
    for a in (np.diag([1e-200, 2e-200]), COUNTING * np.c_[[1e-90, 1, 1e90]]):
        np.testing.assert_allclose(tf.grad(la.det)(a).numpy(), cofactors(a), 1e-12)


def test_the_hessian_of_det_in_a_batch_and_by_formula():
    a, e = sound(2, 40, 40) / 80, normal(2, 40, 40)
    inverse, det = np.linalg.inv(a), np.linalg.det(a)[:, None, None]
    wanted = det * (np.linalg.trace(inverse @ e)[:, None, None] * inverse - inverse @ e @ inverse)
    assert_matches(tf.jvp(tf.grad(la.det), [a], [e])[1], wanted.mT, "float64", 100)
    each = [tf.jacobian(tf.grad(la.det))(a).numpy() for a in SINGULAR]
    assert_matches(tf.vmap(tf.hessian(la.det))(np.stack(SINGULAR)), each, "float64")


@pytest.mark.parametrize("a", SINGULAR[1:4])
def test_det_has_higher_derivatives_at_a_singular_matrix(a):
    assert tf.gradcheck(tf.grad(tf.grad(lambda a: la.det(a).exp())), a, order=1)


def test_slogdet_of_a_singular_matrix_is_numpys():
    assert [y.item() for y in la.slogdet(tf.ones([2, 2]))] == [0, -np.inf]


@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_a_matrix_is_decomposed_once(name, monkeypatch):
    calls, decompose = [], getattr(np.linalg, name)
    monkeypatch.setattr(np.linalg, name, lambda *args: (calls.append(None), decompose(*args))[1])
    tf.hessian(lambda a: tf.add_n([y.sin().sum() for y in getattr(la, name)(a)]))(sound(2, 2))
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: la.inv(tf.ones([2, 3])), "'inv' must be a square matrix"),
        (lambda: la.det([1, 2]), "'det' must be a square matrix"),
        (lambda: la.svd([1, 2]), "'svd' must have at least two axes"),
        (lambda: la.eigh(tf.eye(2), "lower"), "'UPLO'"),
        (lambda: la.cholesky([[1j]]), "'cholesky' must be real"),
        (lambda: la.solve(tf.eye(2), 1), "'b' passed to 'solve' must be a vector of 2"),
        (lambda: la.solve(tf.eye(2), tf.ones([5, 2])), "pass b[..., None]"),
        (lambda: la.solve(tf.ones([2, 1, 1]), tf.ones([3, 1, 1])), "solve"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError), match=re.escape(message)):
        call()
