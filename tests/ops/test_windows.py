"""Convolution and pooling at the edges: geometry, ties, NaN, int32, empty shapes and mistakes."""

import itertools

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches
from tests.ops.table.windows import conv, dilated, pooled

IMAGE, FILTER = tf.ones([1, 4, 5, 2]), tf.ones([2, 2, 2, 3])


def row(values, dtype="float32"):
    return tf.tensor(values, [1, len(values), 1], dtype)


def test_random_geometry_against_a_loop(backend):
    random = np.random.default_rng(0)
    for _ in range(25):
        size, strides, gaps = random.integers(1, 4, (3, 2)).tolist()
        margins = random.integers(2, 5, (2, 2)).tolist()
        x, w = random.normal(size=(2, 3, 4, 2)), random.normal(size=(*size, 2, 1))
        pad, geometry = [[0, 0], *margins, [0, 0]], (strides, margins, gaps)
        found = tf.conv2d(x, w, strides, pad, "NHWC", gaps)
        assert_matches(found, conv(x, w, *geometry), "float64")
        found = tf.dilation2d(x, w[..., 0], strides, pad, gaps)
        assert_matches(found, dilated(x, w[..., 0], *geometry), "float64")
        found = tf.pool(x, size, "max", pad, gaps, strides)
        assert_matches(found, dilated(x, 0 * w[..., 0], *geometry), "float64")
        with np.errstate(invalid="ignore"):
            means = pooled(lambda v, _: np.nansum(v, 0) / np.isfinite(v).sum(0), x, size, *geometry)
        assert_matches(tf.pool(x, size, "avg", pad, gaps, strides), means, "float64")


@pytest.mark.parametrize(
    ("mode", "counts"),
    [
        (None, [1, 1, 1, 1, 2]),
        ("floor", [1, 1, 1, 1, 2]),
        ("round", [1, 1, 2, 2, 2]),
        ("ceil", [1, 2, 2, 2, 2]),
    ],
)
def test_rounding_decides_whether_a_partial_step_counts(mode, counts):
    assert [tf.max_pool(tf.ones([n, 2, 1]), 2, 4, 0, mode).shape[0] for n in range(2, 7)] == counts


def test_same_padding_keeps_one_output_for_each_stride():
    for length, size, stride, gap in itertools.product([0, 1, 6], [1, 2, 5], [1, 4], [1, 3]):
        y = tf.conv1d(tf.ones([length, 1]), tf.ones([size, 1, 1]), stride, "same", "NWC", gap)
        assert y.shape == (len(range(0, length, stride)), 1)


def test_conv1d_takes_padding_for_a_sequence_or_for_an_image():
    for pad in ([[0, 0], [1, 2], [0, 0]], [[0, 0], [0, 0], [1, 2], [0, 0]]):
        y = tf.conv1d([[1], [2], [3]], tf.ones([2, 1, 1]), 1, pad)
        assert y.data().tolist() == [1, 3, 5, 3, 0]


def test_a_vast_pool_reads_only_the_image(backend):
    assert tf.max_pool(row([1, 5, 3]), 10**9, 1, "same").data().tolist() == [5, 5, 5]
    assert tf.avg_pool(row([1, 5, 3]), 10**9, 1, "same").data().tolist() == [3, 3, 3]


def test_a_tie_goes_to_the_first(backend):
    x = row([2, 2, 2])
    assert tf.grad(lambda v: tf.max_pool(v, [1, 2], 1, "valid"))(x).data().tolist() == [1, 1, 0]
    dx, dw = tf.grads(lambda v, w: tf.dilation2d(v, w, 1, "valid"))([x, row([0, 0])])
    assert (dx.data().tolist(), dw.data().tolist()) == ([1, 1, 0], [2, 0])


def test_padding_takes_no_share_of_an_average_or_of_its_gradient(backend):
    slope = tf.grad(lambda v: tf.avg_pool(v, [1, 2], 1, "same"))(row([1, 2, 3]))
    assert slope.data().tolist() == [0.5, 1, 1.5]


def test_windows_of_padding_alone(backend):
    x, pad = row([7]), [[0, 0], [0, 0], [1, 0], [0, 0]]
    result, indexes = tf.max_pool_with_argmax(x, 1, 1, pad)
    assert (result.data().tolist(), indexes.data().tolist()) == ([-np.inf, 7], [-1, 0])
    np.testing.assert_array_equal(tf.avg_pool(x, 1, 1, pad).data(), [np.nan, 7])
    assert tf.avg_pool3d(x[None], 1, 1, 1).sum().item() == 7
    for op in (tf.max_pool, tf.avg_pool):
        assert tf.grad(lambda v, op=op: op(v, 1, 1, pad))(x).item() == 1


def test_nan_reaches_its_own_windows_and_no_others(backend):
    x = row([1, np.nan, 3, 4, 5])
    for y in (
        tf.max_pool(x, [1, 2], 1, "valid"),
        tf.avg_pool(x, [1, 2], 1, "valid"),
        tf.dilation2d(x, row([0, 0]), 1, "valid"),
        tf.conv2d(x, tf.ones([1, 2, 1, 1]), 1, "valid"),
        tf.local_response_normalization(x.reshape([1, 1, 5]), 1)[..., 1:],
    ):
        assert np.isnan(y.data()).tolist() == [True, True, False, False]


def test_int32_maxima_are_exact(backend):
    big = 2**30
    x = row([big + 1, big + 2, -big - 1], "int32")
    result, indexes = tf.max_pool_with_argmax(x, [1, 2], 1, "same")
    assert_matches(result.flatten(), [big + 2, big + 2, -big - 1], "int32")
    assert_matches(indexes.flatten(), [1, 1, 2], "int32")
    y = tf.dilation2d(x, row([3, 1], "int32"), 1, "same")
    assert_matches(y.flatten(), [big + 4, big + 5, -big + 2], "int32")
    slope = tf.grad(lambda v: tf.max_pool(v, [1, 2], 1, "same"))(x)
    assert_matches(slope.flatten(), [0, 2, 1], "float32")


@pytest.mark.parametrize("across_batch", [False, True])
def test_indexes_find_the_maxima(backend, across_batch):
    x = np.random.default_rng(1).normal(size=(2, 3, 5, 4))
    result, indexes = tf.max_pool_with_argmax(x, 2, [1, 2], "same", across_batch)
    rows = 1 if across_batch else 2
    found = np.take_along_axis(x.reshape(rows, -1), indexes.numpy().reshape(rows, -1), 1)
    np.testing.assert_array_equal(found.ravel(), result.data())


@pytest.mark.parametrize("shape", [(0, 3, 4, 2), (1, 0, 4, 2), (1, 3, 4, 0), (1, 1, 4, 2)])
@pytest.mark.parametrize("pad", [0, 2])
def test_empty_inputs_and_results(backend, shape, pad):
    batch, height, width, c = shape
    pixels = (batch, max(height + 2 * pad - 2, 0), width + 2 * pad - 2)
    x, w = tf.ones(shape), tf.ones([3, 3, c, 3])
    for f, channels in [
        (lambda x, w: tf.conv2d(x, w, 1, pad), 3),
        (lambda x, w: tf.depthwise_conv2d(x, w, 1, pad), 3 * c),
        (lambda x, w: tf.dilation2d(x, w[..., 0], 1, pad), c),
        (lambda x, w: tf.max_pool_with_argmax(x, 3, 1, pad).result, c),
        (lambda x, w: tf.avg_pool(x, 3, 1, pad), c),
    ]:
        assert f(x, w).shape == (*pixels, channels)
        assert [g.shape for g in tf.grads(f)([x, w])] == [x.shape, w.shape]
    assert tf.local_response_normalization(x).shape == shape


def test_a_number_as_bias_is_not_rounded_beside_float64():
    assert tf.fused.matmul(np.zeros((1, 1)), [[0]], bias=0.1).item() == 0.1


MISTAKES = [
    (lambda: tf.conv2d(IMAGE[0, 0], FILTER, 1, 0), ValueError, r"conv2d.*rank 4.*\(5, 2\)"),
    (lambda: tf.conv2d(IMAGE, FILTER[0], 1, 0), ValueError, r"'filter'.*\(2, 2, 3\)"),
    (lambda: tf.conv2d(IMAGE, FILTER[:0], 1, 0), ValueError, r"'filter'.*non-empty"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, 0, "NCHW"), ValueError, "'filter'.*size 4"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, 0, "NWC"), ValueError, "'data_format'.*NWC"),
    (lambda: tf.conv2d(IMAGE, FILTER, 0, 0), ValueError, "'strides'.*got 0"),
    (lambda: tf.conv2d(IMAGE, FILTER, True, 0), TypeError, "'strides'.*True"),
    (lambda: tf.conv2d(IMAGE, FILTER, [1, 2, 2, 1], 0), ValueError, "'strides'.*1, 2, 2, 1"),
    (lambda: tf.conv2d(IMAGE, FILTER, 2**70, 0), ValueError, f"'strides'.*{2**70}"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, "SAME"), ValueError, "'pad'.*SAME"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, -1), ValueError, "'pad'.*-1"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, 1.5), TypeError, "'pad'.*1.5"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, [[1, 1]] * 2), ValueError, "'pad'.*4 .before"),
    (lambda: tf.conv2d(IMAGE, FILTER, 1, 2**40), ValueError, "conv2d.*padded to"),
    (lambda: tf.conv1d(IMAGE[0], FILTER[0], 1, 0, "NWC", 0), ValueError, "'dilation'.*conv1d"),
    (lambda: tf.max_pool(IMAGE, 1, 1, 10**8), ValueError, "^max_pool: .*200000004"),
    (lambda: tf.max_pool(IMAGE, 0, 1, 0), ValueError, "max_pool.*'filter_size'.*got 0"),
    (lambda: tf.avg_pool(IMAGE, 2, 1, "same", "ceil"), ValueError, "avg_pool.*'pad'.*same"),
    (lambda: tf.avg_pool(IMAGE, 2, 1, 0, "up"), ValueError, "'dim_rounding_mode'.*up"),
    (lambda: tf.pool(IMAGE, 2, "min", 0), ValueError, "'pooling_type'.*min"),
    (lambda: tf.dilation2d(IMAGE, FILTER[0], 1, 0), ValueError, r"'filter'.*\(2, 2, 3\)"),
    (lambda: tf.separable_conv2d(IMAGE, FILTER, FILTER, 1, 0), ValueError, "'pointwise_filter'"),
    (lambda: tf.local_response_normalization(IMAGE, -1), ValueError, "'depth_radius'.*-1"),
    (lambda: tf.fused.conv2d(IMAGE, FILTER, 1, 0, bias=[1, 2]), ValueError, r"'bias'.*\(2,\)"),
    (lambda: tf.fused.matmul([[1]], [[1]], activation="tanh"), ValueError, "'activation'.*tanh"),
    (lambda: tf.fused.matmul([[1]], [[1]], activation="prelu"), TypeError, "'prelu_activation_w"),
]


@pytest.mark.parametrize(("call", "kind", "pattern"), MISTAKES)
def test_mistake(call, kind, pattern):
    with pytest.raises(kind, match=pattern):
        call()


@pytest.mark.parametrize("shape", [[5, 6, 2], [2, 5, 6, 2], [1, 5, 6, 3], [1, 6, 6, 2]])
def test_a_transpose_must_lead_back_to_its_input(shape):
    filters = tf.ones([2, 2, 2, 2])
    assert tf.conv2d_transpose(IMAGE, filters, [1, 5, 6, 2], 1, 0).shape == (1, 5, 6, 2)
    with pytest.raises(ValueError, match=r"conv2d_transpose.*'output_shape'"):
        tf.conv2d_transpose(IMAGE, filters, shape, 1, 0)
