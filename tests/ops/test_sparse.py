"""Sparse ops, against the dense tensors that they stand for."""

import numpy as np
import pytest

import minitf as tf
from minitf.sparse import (
    sparse_fill_empty_rows,
    sparse_reshape,
    sparse_segment_mean,
    sparse_segment_sum,
)
from tests.ops.op_helpers import assert_matches

NO_INDICES = np.zeros((0, 2), np.int32)


def test_filling_sorts_by_row_and_says_where_values_went(backend):
    filled = sparse_fill_empty_rows([[2, 1], [0, 3], [2, 0]], ["a", "b", "c"], [4, 5], "-")
    assert filled.output_indices.array() == [[0, 3], [1, 0], [2, 1], [2, 0], [3, 0]]
    assert filled.output_values.array() == ["b", "-", "a", "c", "-"]
    assert filled.empty_row_indicator.array() == [False, True, False, True]
    assert filled.reverseIndexMap.array() == [2, 0, 3]
    assert sparse_fill_empty_rows(NO_INDICES, [], [2, 3], 7).output_values.array() == [7, 7]


@pytest.mark.parametrize("shape", [[24], [4, -1], [3, 1, 2, 4]])
def test_reshape_agrees_with_the_dense_tensor(shape):
    dense = np.random.default_rng(0).random((2, 3, 4)) < 0.4
    indices, found = sparse_reshape(np.argwhere(dense), dense.shape, shape)
    assert_matches(indices, np.argwhere(dense.reshape(shape)), "int32")
    assert_matches(found, dense.reshape(shape).shape, "int32")


def test_reshape_of_huge_empty_and_scalar_shapes():
    indices, _ = sparse_reshape([[99_999, 99_998]], [100_000, 100_000], [10_000, -1])
    assert indices.array() == [[9_999, 999_998]]
    assert sparse_reshape(NO_INDICES, [0, 3], [2, -1, 5]).output_shape.array() == [2, 0, 5]
    assert sparse_reshape([[0, 0]], [1, 1], []).output_indices.shape == (1, 0)


def test_segments_of_int32_nan_and_nothing(backend):
    big = 2**31 - 1
    data = np.int32([big, big, -4, 1])
    assert_matches(sparse_segment_mean(data, [0, 1, 2, 3], [0, 0, 2, 2]), [big, 0, -1], "int32")
    assert_matches(sparse_segment_sum(data, [0, 2], [0, 0]), [big - 4], "int32")
    assert_matches(sparse_segment_mean([np.nan, 1], [1, 0], [0, 2]), [1, 0, np.nan], "float32")
    assert sparse_segment_mean(tf.ones([3, 2]), [], []).shape == (0, 2)


@pytest.mark.parametrize(
    ("op", "arguments", "error", "name"),
    [
        (sparse_fill_empty_rows, ([[0, 4]], [1], [2, 4], 0), IndexError, "indices"),
        (sparse_fill_empty_rows, ([0, 1], [1], [2, 4], 0), ValueError, "indices"),
        (sparse_fill_empty_rows, ([[0, 1]], [1, 2], [2, 4], 0), ValueError, "values"),
        (sparse_fill_empty_rows, ([[0, 1]], [1], [], 0), ValueError, "dense_shape"),
        (
            sparse_fill_empty_rows,
            ([[0, 1]], [1], [2, 4], tf.scalar("a")),
            TypeError,
            "default_value",
        ),
        (sparse_reshape, ([[1, 9]], [2, 4], [8]), IndexError, "input_indices"),
        (sparse_reshape, ([[0, 1]], [2, 4], [3, -1]), ValueError, "new_shape"),
        (sparse_reshape, ([[0, 0]], [1, 1], [-1, -1]), ValueError, "new_shape"),
        (sparse_reshape, ([[0, 0]], [2**20, 2**20], [-1]), ValueError, "new_shape"),
        (sparse_reshape, ([[0] * 3], [2**30] * 3, [2**30] * 3), ValueError, "input_shape"),
        (sparse_segment_sum, (1, [0], [0]), ValueError, "data"),
        (sparse_segment_sum, ([1, 2], [2], [0]), IndexError, "indices"),
        (sparse_segment_sum, ([1, 2], [0.5], [0]), TypeError, "indices"),
        (sparse_segment_mean, ([1, 2], [0, 1], [1, 0]), ValueError, "segment_ids"),
        (sparse_segment_mean, ([1, 2], [0, 1], [0]), ValueError, "segment_ids"),
    ],
)
def test_bad_input(op, arguments, error, name):
    with pytest.raises(error, match=f"{op.__name__}: Argument '{name}'"):
        op(*arguments)
