import numpy as np
import pytest

import minitf as tf
from minitf.layers.catalog.dense_step import dense


@pytest.mark.parametrize("shape", [(4, 3), (0, 3), (2, 4, 3)])
def test_dense_is_a_product_and_a_bias_to_every_order(backend, shape):
    random = np.random.default_rng(0)
    x, kernel, bias = (tf.tensor(random.normal(size=s)) for s in (shape, (2, 3), (2,)))
    expected = x.numpy() @ kernel.numpy().T + bias.numpy()
    np.testing.assert_allclose(dense(x, kernel.T, bias), expected, strict=True)
    if backend == "cython":
        assert tf.gradcheck(lambda a, b, c: dense(a, b.T, c).sin(), x, kernel, bias)


def test_dense_is_one_kernel_call_but_is_explained_in_full():
    arguments = tf.ones([4, 3]), tf.ones([3, 2]), tf.ones([2])
    assert tf.profile(lambda: dense(*arguments)).kernel_names == ["dense"]
    assert [step.op for step in tf.explain(dense, *arguments).steps[:2]] == ["matmul", "add"]
