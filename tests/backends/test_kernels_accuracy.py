"""The error bounds that the compiled kernels promise."""

import numpy as np
import pytest

from minitf.backends.interface import View
from tests.backends.kernel_helpers import each_build, view_of

EXACT = {"exp": np.exp, "log": np.log, "tanh": np.tanh, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}


@each_build
@pytest.mark.parametrize("op", EXACT)
def test_within_4_ulp_over_the_whole_range(build, op):
    x = np.arange(0, 2**32, 4099).astype(np.uint32).view(np.float32)  # a million bit patterns
    result = build.elementwise(op, view_of(x))
    with np.errstate(all="ignore"):
        exact = EXACT[op](x.astype(np.float64))
        rounded = exact.astype(np.float32)
        ulps = np.abs(result - exact) / np.spacing(np.abs(rounded))
    finite = np.isfinite(rounded)
    assert ulps[finite].max() <= 4
    np.testing.assert_array_equal(result[~finite], rounded[~finite])


@each_build
@pytest.mark.parametrize(
    ("shape", "axis"), [((2**22,), 0), ((2**20, 3), 0), ((3, 2**20), 1), ((2, 2**18, 10), 1)]
)
def test_long_sums_do_not_drift(build, shape, axis):
    tenths = np.full(shape, 0.1, np.float32)
    total = build.reduce("sum", view_of(tenths), (axis,))
    np.testing.assert_allclose(total, 0.1 * shape[axis], rtol=2e-7)


@each_build
def test_many_updates_to_one_slot_do_not_drift(build):
    count = 3_000_000
    updates = View(np.float32([0.1]), (1, count, 1), (0, 0, 0), 0)
    indices = View(np.int32([1]), (count,), (0,), 0)
    np.testing.assert_allclose(build.scatter_add(updates, indices, 2), [0, count / 10], rtol=2e-7)


@each_build
def test_batch_norm_sums_do_not_drift(build):
    tenths, zeros = view_of(np.full((2**20, 3, 1), 0.1, np.float32)), view_of(np.zeros(3, "f4"))
    _, dy_sums, product_sums = build.batch_norm_backward(tenths, tenths, zeros, zeros)
    np.testing.assert_allclose(dy_sums, 2**20 / 10, rtol=2e-7)
    np.testing.assert_allclose(product_sums, 2**20 / 100, rtol=2e-7)
