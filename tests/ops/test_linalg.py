"""Norms, factorisations and einsum, where the table does not reach."""

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches


@pytest.mark.parametrize("scale", [1e-30, 1e-5, 1, 1e30])
def test_norm_and_its_gradient_at_any_scale(scale, backend):
    x = tf.tensor([3 * scale, -4 * scale])
    assert tf.norm(x).item() / scale == pytest.approx(5)
    assert tf.norm(x, 3).item() / scale == pytest.approx(91 ** (1 / 3))
    assert_matches(tf.grad(tf.norm)(x), [0.6, -0.8], "float32")


def test_norm_at_zeros():
    slope = tf.grad(lambda x: tf.norm(x, axis=1).sum())([[0, 0], [0, 2]])
    assert_matches(slope, [[0, 0], [0, 1]], "float32")
    assert tf.gradcheck(tf.norm, np.array([0.0, 2.0]), order=2)


def test_norm_of_unusual_values():
    rows = [[np.inf, 1], [np.nan, 0], [5, 12]]
    np.testing.assert_array_equal(tf.norm(rows, axis=1).numpy(), [np.inf, np.nan, 13])
    assert_matches(tf.norm(np.int32([2**24, -1]), 1), 2**24 + 1, "int32")
    assert_matches(tf.norm([3 + 4j, 12]), 13, "float32")
    for order in (1, 2, np.inf):
        assert_matches(tf.norm(tf.zeros([2, 0]), order, 1), [0, 0], "float32")


def test_band_part_removes_nan_and_keeps_the_dtype():
    assert tf.linalg.band_part([[1, np.nan]], 0, 0).array() == [[1, 0]]
    assert_matches(tf.linalg.band_part([[True] * 2] * 2, 10**20, 0), np.tri(2), "bool")


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", [(2, 5, 3), (3, 5), (4, 4), (0, 3), (3, 0), (0, 2, 2)])
def test_qr_factors_even_with_a_column_of_zeros(shape, full):
    x = np.random.default_rng(0).normal(size=shape)
    x[..., 1:2] = 0
    q, r = (part.numpy() for part in tf.linalg.qr(x, full))
    assert q.shape[-1] == (shape[-2] if full else min(shape[-2:]))
    np.testing.assert_allclose(q @ r, x, atol=1e-14)
    assert np.allclose(q.swapaxes(-1, -2) @ q, np.eye(q.shape[-1]), rtol=0, atol=1e-14)
    assert not np.tril(r, -1).any()


def test_qr_reflects_every_column():
    assert tf.linalg.qr(tf.eye(2)).r.array() == [[-1, 0], [0, -1]]
    assert_matches(tf.linalg.qr([[0, 1], [1, 0]]).r, [[1, 0], [0, -1]], "float32")


def test_gram_schmidt_of_nearly_parallel_vectors():
    vectors = [tf.tensor(row) for row in np.hstack([np.ones((3, 1)), 1e-8 * np.eye(3)])]
    basis = tf.linalg.gram_schmidt(vectors)
    assert isinstance(basis, list)
    np.testing.assert_allclose(tf.matmul(basis, basis, False, True).numpy(), np.eye(3), atol=1e-7)


def test_random_equations_agree_with_numpy():
    random = np.random.default_rng(0)
    for _ in range(200):
        sizes = dict(zip("abcD", random.choice(4, 4, p=[0.05, 0.15, 0.4, 0.4])))
        terms, arrays = [], []
        for _ in range(random.integers(1, 5)):
            letters = "".join(random.choice(list(sizes), random.integers(4)))
            unnamed = [(), (), (3,), (2, 1), (1, 3)][random.integers(5)]
            shape = [sizes[letter] for letter in letters]
            at = random.integers(len(letters) + 1)
            terms.append(letters[:at] + "..." * bool(unnamed) + letters[at:])
            arrays.append(random.integers(-9, 9, [*shape[:at], *unnamed, *shape[at:]], np.int32))
        equation = ", ".join(terms)
        if random.integers(2):
            used = [letter for letter in random.permutation(list(sizes)) if letter in equation]
            equation += "->" + "".join(used[: random.integers(4)]) + "..."
        assert_matches(tf.einsum(equation, *arrays), np.einsum(equation, *arrays), "int32")


def test_einsum_picks_an_order_that_stays_small():
    v = tf.ones([200_000], "float64")  # left to right, this starts with a 320 GB outer product
    assert tf.einsum("i,j,i,j->", v, v, v, v).item() == 200_000**2


MATRIX = np.ones((2, 3))


@pytest.mark.parametrize(
    ("function", "arguments", "name"),
    [
        (tf.norm, (MATRIX, "nuclear"), "ord"),
        (tf.norm, (MATRIX, 0), "ord"),
        (tf.norm, (MATRIX, 2, [0, 1]), "ord"),
        (tf.norm, (MATRIX[None], 1, [0, 1, 2]), "axis"),
        (tf.norm, ([], -np.inf), "x"),
        (tf.euclidean_norm, (MATRIX, [0, 0]), "axis"),
        (tf.linalg.band_part, ([1, 2], 0, 0), "a"),
        (tf.linalg.gram_schmidt, (MATRIX.T,), "xs"),
        (tf.linalg.qr, ([1, 2],), "x"),
        (tf.einsum, ("i..j", MATRIX), "equation"),
        (tf.einsum, ("ij->ii", MATRIX), "equation"),
        (tf.einsum, ("ij->k", MATRIX), "equation"),
        (tf.einsum, ("ij,jk", MATRIX), "tensors"),
        (tf.einsum, ("i", MATRIX), r"tensors\[0\]"),
        (tf.einsum, ("ii", MATRIX), r"tensors\[0\]"),
        (tf.einsum, ("ij,j", MATRIX, [1]), r"tensors\[1\]"),
        (tf.einsum, ("...,...", MATRIX, [1, 2]), r"tensors\[1\]"),
    ],
)
def test_bad_input(function, arguments, name):
    with pytest.raises(ValueError, match=f"'{name}' passed to") as error:
        function(*arguments)
    assert function.__name__ in str(error.value)
