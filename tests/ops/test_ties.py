"""At repeated or zero values, a derivative of `eigh` or `svd` is right, or else it is NaN."""

import numpy as np
import pytest

import minitf as tf

la = tf.linalg
both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
WEIGHTS = np.random.default_rng(0).normal(size=(5, 5))


def rotated(values, rows=None, is_symmetric=True):
    random = np.random.default_rng(1)
    u = np.linalg.qr(random.normal(size=(rows or len(values), len(values)))).Q
    v = u if is_symmetric else np.linalg.qr(random.normal(size=(len(values),) * 2)).Q
    return u * values @ v.T


def weighed(x):
    return (x * WEIGHTS[: x.shape[0], : x.shape[1]].astype(x.dtype)).sum()


def projection(vectors):
    return weighed(vectors @ vectors.T)


def of_eigh(f):
    return lambda a: f(*la.eigh(a))


def of_svd(f, full_matrices=False):
    return lambda a: f(*la.svd(a, full_matrices))


def by_differences(f, a, step=1e-6):
    nudges = np.eye(a.size).reshape(-1, *a.shape) * step
    return np.reshape([(f(a + d) - f(a - d)).item() / (2 * step) for d in nudges], a.shape)


EYE, PAIR, TALL = np.eye(3), rotated([1, 1, 3]), rotated([3, 1, 1], 5, False)
OF_VALUES = {
    "eigenvalues of the identity": (of_eigh(lambda w, v: w.exp().sum()), EYE),
    "eigenvalues of zeros": (of_eigh(lambda w, v: w.exp().sum()), 0 * EYE),
    "a repeated eigenvalue": (of_eigh(lambda w, v: w.log().sum()), PAIR),
    "the larger of two that tie": (of_eigh(lambda w, v: w[1]), PAIR),
    "singular values of the identity": (of_svd(lambda u, s, vh: s.sum(), True), EYE),
    "singular values of zeros": (of_svd(lambda u, s, vh: s.exp().sum(), True), np.zeros((2, 4))),
    "the nuclear norm at rank 1": (lambda a: la.svd(a, compute_uv=False).sum(), np.ones((4, 3))),
    "the top eigenpair": (of_eigh(lambda w, v: w[2] * projection(v[:, 2:])), np.diag([0.0, 0, 2])),
    "the best of rank 1": (of_svd(lambda u, s, vh: weighed(u[:, :1] * s[0] @ vh[:1])), TALL),
}
OF_SPACES = {
    "an eigenspace": (of_eigh(lambda w, v: projection(v[:, :2])), PAIR),
    "an exact eigenspace": (of_eigh(lambda w, v: projection(v[:, :2])), np.diag([1.0, 1, 3])),
    "a null space": (of_eigh(lambda w, v: projection(v[:, :2])), rotated([0, 0, 1])),
    "the nearest rotation": (of_svd(lambda u, s, vh: weighed(u @ vh)), EYE),
    "the nearest tall isometry": (of_svd(lambda u, s, vh: weighed(u @ vh)), TALL),
    "the nearest wide isometry": (of_svd(lambda u, s, vh: weighed(u @ vh)), TALL.T),
    "the extra columns' span": (of_svd(lambda u, s, vh: projection(u[:, 3:]), True), TALL),
    "a null vector": (of_svd(lambda u, s, vh: projection(vh[2:].T)), np.diag([2.0, 1, 0])),
    "a trace of a square root": (of_eigh(lambda w, v: la.trace(v * w.sqrt() @ v.T)), EYE),
}
NOT_KNOWN = {
    "a tied eigenvector": (of_eigh(lambda w, v: projection(v[:, :1])), PAIR),
    "a tied singular vector": (of_svd(lambda u, s, vh: projection(u[:, :1])), EYE),
    "an extra column": (of_svd(lambda u, s, vh: projection(u[:, 4:]), True), TALL),
    "a rotation near rank 1": (of_svd(lambda u, s, vh: weighed(u @ vh)), np.diag([1.0, 0, 0])),
    "a span that lacks rank": (of_svd(lambda u, s, vh: projection(u)), np.eye(3, 2) * [1, 0]),
    "a square root": (of_eigh(lambda w, v: weighed(v * w.sqrt() @ v.T)), PAIR),
    "an exponential": (of_eigh(lambda w, v: weighed(v * w.exp() @ v.T)), rotated([0, 0, 1])),
    "one entry of an exponential": (of_eigh(lambda w, v: (v * w.exp() @ v.T)[1, 0]), EYE),
    "a logarithm": (of_eigh(lambda w, v: (v * w.log() @ v.T).sum()), EYE),
    "one entry of a logarithm": (of_eigh(lambda w, v: (v * w.log() @ v.T)[1, 0]), EYE),
    "shrunk singular values": (of_svd(lambda u, s, vh: weighed(u * (s - 0.5) @ vh)), TALL),
}


@both_precisions
@pytest.mark.parametrize("name", OF_VALUES | OF_SPACES)
def test_the_gradient_is_right(name, dtype):
    f, a = (OF_VALUES | OF_SPACES)[name]
    found = tf.grad(f)(a.astype(dtype)).numpy()
    np.testing.assert_allclose(found, by_differences(f, a), atol=2e-5, equal_nan=False)


@both_precisions
@pytest.mark.parametrize("name", NOT_KNOWN)
def test_the_gradient_is_nan(name, dtype):
    f, a = NOT_KNOWN[name]
    assert np.isnan(tf.grad(f)(a.astype(dtype)).numpy()).any()


@pytest.mark.parametrize("name", OF_VALUES | OF_SPACES | NOT_KNOWN)
def test_forward_mode_is_never_wrong(name):
    f, a = (OF_VALUES | OF_SPACES | NOT_KNOWN)[name]
    for direction in (WEIGHTS[: len(a), : a.shape[1]], np.eye(*a.shape) * np.arange(a.shape[1])):
        found = tf.jvp(f, [a], [direction])[1].item()
        if name in OF_VALUES or not np.isnan(found):
            wanted = (f(a + 1e-6 * direction) - f(a - 1e-6 * direction)).item() / 2e-6
            assert found == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("f", "a", "is_known"),
    [
        (of_eigh(lambda w, v: w[2]), PAIR, True),
        (of_eigh(lambda w, v: w.square().sum()), EYE, False),
        (of_eigh(lambda w, v: (w - 1).square().sum()), EYE, False),
        (of_svd(lambda u, s, vh: s.square().sum()), EYE, False),
        (*OF_SPACES["an exact eigenspace"], False),
    ],
)
def test_second_derivatives_are_never_wrong(f, a, is_known):
    found = tf.hessian(f)(a).numpy().reshape(9, 9)
    nudges = np.eye(9).reshape(9, 3, 3) * 1e-4
    wanted = [by_differences(f, a + d, 1e-4) - by_differences(f, a - d, 1e-4) for d in nudges]
    is_nan = np.isnan(found)
    assert not (is_known and is_nan.any())
    np.testing.assert_allclose(
        found[~is_nan], np.reshape(wanted, (9, 9))[~is_nan] / 2e-4, atol=1e-4
    )


def test_small_values_beside_a_large_one_are_not_tied():
    a = np.diag(np.float32([1e6, 0.1, 0.2]))
    for values in (lambda a: la.eigh(a).eigenvalues, lambda a: la.svd(a).S):
        found = tf.grad(lambda a, values=values: values(a).log().sum())(a)
        np.testing.assert_allclose(found.numpy(), np.linalg.inv(a), 1e-6)


def test_jit_and_vmap_meet_ties_that_their_traces_did_not(backend):
    f = of_eigh(lambda w, v: projection(v[:, :2]))
    batch = tf.tensor(np.stack([rotated([1, 2, 3])] * 4 + [PAIR]))
    wanted = np.stack([tf.grad(f)(a).numpy() for a in batch])
    fast = tf.jit(tf.grad(f))
    for found in (
        tf.stack([*map(fast, batch)]),
        tf.vmap(tf.grad(f))(batch),
        tf.grad(tf.vmap(f))(batch),
    ):
        np.testing.assert_allclose(found.numpy(), wanted, atol=1e-12, equal_nan=False)
