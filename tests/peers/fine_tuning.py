"""A graph model must have PyTorch's gradients, and learn from them."""

import numpy as np

import minitf as tf


def assert_fine_tunes(model, loss, wanted):
    """`wanted` has the gradient of `loss()` for each weight, by name."""
    variables = model.make_trainable()
    assert {variable.name for variable in variables} == set(wanted)
    before, gradients = tf.variable_grads(loss, variables)
    for name, want in wanted.items():
        np.testing.assert_allclose(gradients[name].numpy(), want, 1e-3, 1e-6, err_msg=name)
    optimizer = tf.train.sgd(0.05)
    for _ in range(5):
        optimizer.minimize(loss)
    assert loss() < before
