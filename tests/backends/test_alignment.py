import numpy as np
import pytest

import minitf as tf


@pytest.mark.parametrize("dtype", ["bool", "int32", "float32", "float64", "complex64"])
def test_a_large_tensor_is_a_copy_that_starts_on_a_page(dtype):
    source = (np.arange(20000).reshape(200, 100).T % 2).astype(dtype)
    x = tf.tensor(source, dtype=dtype)
    assert x.storage.ctypes.data % 4096 == 0
    assert not np.shares_memory(x.storage, source)
    np.testing.assert_array_equal(x.numpy(), source)
