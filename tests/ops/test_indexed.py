"""Scans, searches, scatters and counts, at the edges that the table does not reach."""

import bisect

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches

NAN, INF = float("nan"), float("inf")
BIG = 2**24 + 1  # the first integer that float32 cannot hold


def ints(values):
    return tf.tensor(values, None, "int32")


def test_tile_at_the_highest_rank():
    tiled = tf.tile(tf.tensor([1, 2]).reshape([1] * 63 + [2]), [2] + [1] * 62 + [2])
    assert tiled.shape == (2, *[1] * 62, 4)
    assert_matches(tiled.flatten(), [1, 2] * 4, "float32")


def test_float32_scans_do_not_drift():
    n = 200_000
    assert_matches(tf.cumsum(tf.fill([n], 0.1))[-1], n / 10, "float32")
    factor = np.float32(1.00001)
    assert_matches(tf.cumprod(tf.fill([n], factor))[-1], float(factor) ** n, "float32")


def test_exclusive_scans_leave_out_an_infinity():
    assert tf.cumsum([1, INF, 2], exclusive=True).array() == [0, 1, INF]
    assert tf.cumprod([3, 0, INF], exclusive=True).array() == [1, 3, 0]


def test_cumprod_derivatives_at_zeros():
    slope = tf.grad(lambda x: tf.cumprod(x).sum())  # a + ab + abc
    assert slope([2.0, 0.0, 3.0]).array() == [1, 8, 0]
    assert slope([0.0, 0.0, 3.0]).array() == [1, 0, 0]
    by_a_and_b = tf.grad(lambda x: slope(x)[0])
    assert tf.grad(lambda x: by_a_and_b(x)[1])([0.0, 0.0, 0.0]).array() == [0, 0, 1]
    assert slope([0.0, 1e30, 1e30, 1e30])[1:].array() == [0, 0, 0]


def test_int32_stays_exact(backend):
    x = ints([BIG, 2])
    for found, expected in [
        (tf.cumsum(x), [BIG, BIG + 2]),
        (tf.cumprod(x, exclusive=True), [1, BIG]),
        (tf.unsorted_segment_sum(x, [0, 0], 1), [BIG + 2]),
        (tf.bincount([0, 0], x, 1), [BIG + 2]),
        (tf.scatter_nd([0, 0], x, [1]), [BIG + 2]),
        (tf.tensor_scatter_update(x, [1], [BIG]), [BIG, BIG]),
        (tf.topk(ints([-(2**31), BIG - 1, BIG]), 2).indices, [2, 1]),
        (tf.lower_bound(ints([BIG - 1, BIG]), [BIG]), [[1]]),
    ]:
        assert_matches(found, expected, "int32")


def test_what_is_dropped_leaves_no_nan(backend):
    assert tf.unsorted_segment_sum([1, NAN, INF, 2], [0, -1, 2, 1], 2).array() == [1, 2]
    assert tf.tensor_scatter_update([NAN, 1], [0, 0], [INF, 5]).array() == [5, 1]
    assert tf.diag([INF, 1]).array() == [[INF, 0], [0, 1]]


@pytest.mark.parametrize("k", [0, 1, 4, 9])
def test_topk_is_a_stable_sort_with_nan_largest(k):
    x = np.random.default_rng(k).choice([-INF, 0, 1, 2, INF, NAN], (20, 9))
    keys = np.nan_to_num(x, nan=9, posinf=8, neginf=-8)
    expected = np.argsort(-keys, kind="stable")[:, :k]
    values, indices = tf.topk(x, k)
    assert_matches(indices, expected, "int32")
    assert_matches(values, np.take_along_axis(x, expected, 1), "float64")


def test_in_top_k_gives_ties_to_the_first():
    assert tf.in_top_k(tf.ones([4, 3]), tf.tensor([0.0, 1, 2, 7]), 2).array() == [1, 1, 0, 0]


@pytest.mark.parametrize("length", [0, 1, 7, 8])
def test_bounds_agree_with_bisect(length):
    random = np.random.default_rng(length)
    rows, values = np.sort(random.integers(0, 6, (3, length))), random.integers(-1, 7, (3, 9))
    for op, find in ((tf.lower_bound, bisect.bisect_left), (tf.upper_bound, bisect.bisect_right)):
        expected = [[find(row, v) for v in wanted] for row, wanted in zip(rows, values)]
        assert_matches(op(rows, values), expected, "int32")
        assert_matches(op(rows[0], values[0]), expected[:1], "int32")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("rows", [1, 2])
def test_search_finds_fractions_and_puts_nan_last(dtype, rows):
    sequence, values = tf.tensor([[0.1, INF, NAN]] * rows, None, dtype), [[0.1, NAN]] * rows
    assert tf.searchsorted(sequence, values).array() == [[0, 2]] * rows
    assert tf.searchsorted(sequence, values, "right").array() == [[1, 3]] * rows


def test_equality_of_nan_zeros_and_strings():
    assert tf.unique([NAN, 0.0, NAN, -0.0, -1]).indices.array() == [0, 1, 0, 1, 2]
    values, indices = tf.unique([["b", "a", "b"], ["c", "c", "c"]], -1)
    assert (values.array(), indices.array()) == ([["b", "a"], ["c", "c"]], [0, 1, 0])
    assert tf.setdiff1d([1, NAN, 1, 2], [NAN, 2]).indices.array() == [0, 2]
    assert tf.grad(lambda x: tf.unique(x).values.sum())([5.0, 5.0, 1.0]).array() == [1, 0, 1]


def test_strings_and_bools_scatter(backend):
    assert tf.sparse_to_dense([1], ["a"], [3]).array() == ["", "a", ""]
    assert tf.tensor_scatter_update(["a", "b"], [[1]], ["c"]).array() == ["a", "c"]
    assert_matches(tf.scatter_nd([1, 1], [True, True], [2]), [False, True], "bool")


def test_counts(backend):
    assert tf.dense_bincount([1, 1, 5], [2, 3, 4], 3, True).array() == [0, 1, 0]
    assert tf.bincount([[1, 1], [0, 9]], None, 2).array() == [1, 2]
    found = tf.math.confusion_matrix([0, 0, 1, -1, 2], [1, 1, 1, 0, 0], 2)
    assert_matches(found, [[0, 2], [0, 1]], "int32")


def test_empty_shapes(backend):
    none, x = tf.zeros([0], "int32"), tf.zeros([0, 3])
    for found, shape in [
        (tf.cumsum(x, 0, True), (0, 3)),
        (tf.grad(lambda v: tf.cumprod(v).sum())(x), (0, 3)),
        (tf.topk(x, 2).values, (0, 2)),
        (tf.unique(x).values, (0, 3)),
        (tf.unique(x, 1).values, (0, 1)),
        (tf.setdiff1d(none, none).values, (0,)),
        (tf.scatter_nd(none, x, [2, 3]), (2, 3)),
        (tf.tensor_scatter_update(x, none, x), (0, 3)),
        (tf.sparse_to_dense(none, 1, [2]), (2,)),
        (tf.gather_nd(x, tf.zeros([2, 0], "int32")), (2, 0, 3)),
        (tf.unsorted_segment_sum(x, none, 0), (0, 3)),
        (tf.dense_bincount(x.cast("int32"), [], 2), (0, 2)),
        (tf.boolean_mask([1, 2], [False, False]), (0,)),
        (tf.argwhere(x > 0), (0, 2)),
        (tf.argwhere(True), (1, 0)),
        (tf.diag(x), (0, 3, 0, 3)),
        (tf.mirror_pad(x, [[0, 0], [1, 2]], "reflect"), (0, 6)),
        (tf.math.confusion_matrix(none, none, 1), (1, 1)),
        (tf.broadcast_args([], []), (0,)),
    ]:
        assert_matches(found, np.zeros(shape), found.dtype)


M = [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("op", "arguments", "kind", "name"),
    [
        (tf.gather_nd, (M, [[0, 3]]), IndexError, "indices"),
        (tf.gather_nd, (M, [[0, 0, 0]]), ValueError, "indices"),
        (tf.scatter_nd, ([[0, 3]], [1], [2, 3]), IndexError, "indices"),
        (tf.scatter_nd, ([[0]], [1], [2, 3]), ValueError, "updates"),
        (tf.tensor_scatter_update, ([1], [-1], [1]), IndexError, "indices"),
        (tf.tensor_scatter_update, ([1], [0], ["a"]), TypeError, "updates"),
        (tf.sparse_to_dense, ([2], 1, [2]), IndexError, "sparse_indices"),
        (tf.sparse_to_dense, ([0], 1, [2, 2]), ValueError, "sparse_indices"),
        (tf.sparse_to_dense, ([0], [1, 2], [2]), ValueError, "sparse_values"),
        (tf.sparse_to_dense, ([0], np.array([1]), [2], 0.5), ValueError, "default_value"),
        (tf.strided_slice, (M, [0], [1], [0]), ValueError, "strides"),
        (tf.strided_slice, (M, [0, 0], [1]), ValueError, "end"),
        (tf.strided_slice, (M, [0] * 3, [1] * 3), IndexError, "begin"),
        (tf.strided_slice, (M, [2], [3], [1], 0, 0, 0, 0, 1), IndexError, "begin"),
        (tf.strided_slice, (M, [0, 0], [1, 1], None, 0, 0, 3), ValueError, "ellipsis_mask"),
        (tf.boolean_mask, (M, [True] * 3), ValueError, "mask"),
        (tf.setdiff1d, (M, [1]), ValueError, "x"),
        (tf.unsorted_segment_sum, (M, [0], 2), ValueError, "segment_ids"),
        (tf.bincount, ([-1], [], 2), IndexError, "x"),
        (tf.bincount, ([1], [], 2**40), ValueError, "size"),
        (tf.dense_bincount, ([1], [1, 2], 2), ValueError, "weights"),
        (tf.topk, (M, 4), ValueError, "k"),
        (tf.in_top_k, (M, [0]), ValueError, "targets"),
        (tf.searchsorted, (M, [1]), ValueError, "values"),
        (tf.searchsorted, (M, M, "up"), ValueError, "side"),
        (tf.math.confusion_matrix, ([0], [0.7], 2), ValueError, "predictions"),
        (tf.math.confusion_matrix, ([NAN], [0], 2), ValueError, "labels"),
        (tf.mirror_pad, ([1, 2], [[2, 0]], "reflect"), ValueError, "paddings"),
        (tf.depth_to_space, (np.ones((1, 1, 1, 6)), 2), ValueError, "block_size"),
        (tf.ensure_shape, (M, [None, 2]), ValueError, "x"),
        (tf.broadcast_args, (M, [1]), ValueError, "s0"),
        (tf.slice3d, (M, [0, 0]), ValueError, "x"),
        (tf.cumsum, (M, 2), ValueError, "axis"),
    ],
)
def test_bad_input_names_the_op_and_the_argument(op, arguments, kind, name):
    with pytest.raises(kind, match=f"Argument '{name}'") as caught:
        op(*arguments)
    assert op.__name__ in str(caught.value)
