"""Large results reuse the memory of dead ones."""

import subprocess
import sys

import numpy as np
import pytest

from minitf.backends.interface import View
from tests.backends.kernel_helpers import BUILDS, each_build

MIB = 2**20
pytestmark = pytest.mark.skipif(
    BUILDS["baseline"]._kernels.CHECKED, reason="the sanitized build recycles nothing"
)


def full(build, size, value=1):
    return build.cast(View(np.float32([value]), (size,), (0,), 0), "float32")


@each_build
def test_a_result_is_an_ordinary_aligned_array(build):
    result = full(build, 100_001)
    assert (type(result), result.shape, result.dtype) == (np.ndarray, (100_001,), "float32")
    assert result.flags.writeable
    assert result.ctypes.data % 64 == 0
    assert result[1:].base is result  # which is how `profile` knows a view


@each_build
def test_memory_is_reused_only_after_its_last_view_dies(build):
    view = full(build, MIB, 1)[:10]
    address = view.ctypes.data
    other = full(build, MIB, 2)
    assert other.ctypes.data != address
    assert view.tolist() == [1] * 10
    del view
    assert full(build, MIB).ctypes.data == address


@each_build
def test_idle_memory_is_capped(build):
    results = [full(build, 4 * MIB) for _ in range(10)]
    del results
    assert 64 * MIB < build._kernels.idle_bytes() <= 128 * MIB


def test_a_result_may_live_until_exit():
    script = "import sys, minitf as tf; sys.kept = cycle = [tf.ones([2**18]) + 1]; cycle += [cycle]"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
