"""Shared by the tests of ops."""

import numpy as np

import minitf as tf

LAYOUTS = ["contiguous", "transposed", "reversed", "strided"]


def laid_out(array, layout):
    """A tensor with the values of `array`, as a view of storage that is in another order."""
    if layout == "transposed":
        return tf.tensor(array.T).transpose()
    if layout == "reversed":
        return tf.tensor(np.asarray(np.flip(array))).reverse()
    if layout == "strided":
        return tf.tensor(np.stack([np.zeros_like(array), array], -1))[..., 1]
    return tf.tensor(array)


def assert_matches(tensor, expected, dtype, scale=1):
    """The dtype, the shape, and values right to rounding. `scale` is the size of what was added."""
    assert (tensor.dtype, tensor.shape) == (dtype, np.shape(expected))
    tolerance = {"float32": 1e-5, "complex64": 1e-5, "float64": 1e-12}.get(dtype)
    if tolerance is None:
        np.testing.assert_array_equal(tensor.numpy(), expected)
    else:
        np.testing.assert_allclose(tensor.numpy(), expected, tolerance, tolerance * scale / 5)
