"""Ragged ops, against nested Python lists."""

import itertools

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches

SPLITS = [[0, 2, 2, 3], [0, 1, 1, 4]]
ROWS = [[["a"], []], [], [["b", "c", "d"]]]


def nested(nested_splits, values):
    rows = values.array()
    for splits in reversed(nested_splits):
        rows = [rows[a:b] for a, b in itertools.pairwise(splits.array())]
    return rows


@pytest.mark.parametrize("indices", [0, [], [2, 1, 2], [[0, 1, 2], [2, 2, 0]], [[[1], [2]]], [[]]])
def test_gather_picks_rows(indices, backend):
    def pick(index):
        return [*map(pick, index)] if isinstance(index, list) else ROWS[index]

    found = tf.ragged_gather(SPLITS, list("abcd"), indices, np.ndim(indices) + 1)
    assert nested(*found) == pick(indices)


def test_int32_ranges_are_pythons(backend):
    triples = [(0, 7, 2), (5, 0, -2), (5, 0, 1), (3, 3, 1), (-(2**31), 2**31 - 1, 2**30 + 1)]
    splits, values = tf.ragged_range(*np.int32(triples).T)
    assert values.dtype == "int32"
    assert nested([splits], values) == [list(range(*triple)) for triple in triples]


def test_range_dtypes_and_limits():
    assert_matches(tf.ragged_range(np.int32([1]), 3, 1)[1], [1, 2], "int32")
    assert_matches(tf.ragged_range(np.int32([1]), 2, 0.5)[1], [1, 1.5], "float32")
    assert_matches(tf.ragged_range(0.1, np.array([0.25]), 0.1)[1], [0.1, 0.2], "float64")
    assert_matches(tf.ragged_range(0, 0.3, 0.1)[1], [0, 0.1, 0.2], "float32")
    assert tf.ragged_range([], [], 1).rt_nested_splits.array() == [0]


@pytest.mark.parametrize(
    ("partitions", "types"),
    [
        (SPLITS, ["ROW_SPLITS", "ROW_SPLITS"]),
        ([[2, 0, 1], [0, 2, 2, 2]], ["ROW_LENGTHS", "VALUE_ROWIDS"]),
        ([[0, 0, 2], [1, 0, 3]], ["VALUE_ROWIDS", "ROW_LENGTHS"]),
        ([3, [0, 0, 2], SPLITS[1]], ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"]),
    ],
)
def test_dense_form_is_padded_and_cut(partitions, types, backend):
    expected = np.full((5, 5, 5), "-", object)
    for i, row in enumerate(ROWS):
        for j, letters in enumerate(row):
            expected[i, j, : len(letters)] = letters
    for shape, (a, b, c) in [(-1, (3, 2, 3)), ([5, 1, -1], (5, 1, 3)), ([2, 4, 0], (2, 4, 0))]:
        found = tf.ragged_tensor_to_tensor(shape, list("abcd"), "-", partitions, types)
        assert_matches(found, expected[:a, :b, :c], "string")


def test_dense_form_of_nothing():
    assert tf.ragged_tensor_to_tensor([1, 2], [], 7, [[0]], ["ROW_SPLITS"]).array() == [[7, 7]]


@pytest.mark.parametrize(
    ("op", "arguments", "error", "name"),
    [
        (tf.ragged_gather, ([[0, 1]], [1], [1], 1), IndexError, "indices"),
        (tf.ragged_gather, ([[0, 2]], [1], [0], 1), IndexError, "params_nested_splits"),
        (tf.ragged_gather, ([[1, 0]], [1], [0], 1), ValueError, "params_nested_splits"),
        (tf.ragged_gather, ([[]], [1], [0], 1), ValueError, "params_nested_splits"),
        (tf.ragged_gather, ([], [1], [0], 0), ValueError, "params_nested_splits"),
        (tf.ragged_gather, ([[0, 1]], [1], [0], 2), ValueError, "output_ragged_rank"),
        (tf.ragged_range, (0, 1, 0), ValueError, "deltas"),
        (tf.ragged_range, (0, np.nan, 1), ValueError, "limits"),
        (tf.ragged_range, (0, 1e30, 1), ValueError, "limits"),
        (tf.ragged_range, ([0, 1], [3], 1), ValueError, "limits"),
    ],
)
def test_bad_input(op, arguments, error, name):
    with pytest.raises(error, match=f"{op.__name__}: Argument '{name}'"):
        op(*arguments)


@pytest.mark.parametrize(
    ("shape", "partitions", "types", "message"),
    [
        ([2, 2, 2], [[0, 2]], ["ROW_SPLITS"], "'shape'"),
        ([2**40, 2**40], [[0, 2]], ["ROW_SPLITS"], "ragged_tensor_to_tensor"),
        (-1, [[0, 3]], ["ROW_SPLITS"], "within the 2 items"),
        (-1, [[0, 2]], ["SPLITS"], "be one of"),
        (-1, [[0, 2]], ["ROW_SPLITS"] * 2, "types of 1 tensors"),
        (-1, [[3, -1]], ["ROW_LENGTHS"], "negative"),
        (-1, [[1, 0]], ["VALUE_ROWIDS"], "sorted"),
        (-1, [1, [0, 1]], ["FIRST_DIM_SIZE", "VALUE_ROWIDS"], "the 1 rows"),
    ],
)
def test_bad_partitions(shape, partitions, types, message):
    with pytest.raises((ValueError, IndexError), match=message):
        tf.ragged_tensor_to_tensor(shape, [1, 2], 0, partitions, types)
