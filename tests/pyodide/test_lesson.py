"""What a lesson does, from a gradient to an exported model. `make pyodide` runs it in Pyodide."""

import runpy
import sys

import numpy as np
import pytest

import minitf as tf

pytestmark = pytest.mark.skipif(sys.platform != "emscripten", reason="this is not Pyodide")


def test_this_is_the_pure_wheel_on_32_bits():
    assert (tf.get_backend(), tf.get_num_threads(), np.intp(0).itemsize) == ("numpy", 1, 4)
    assert tf.__file__ == "/project/minitf/__init__.py"


def test_a_gradient():
    x = np.array([-1, 0, 2], np.float32)
    slope = tf.grad(lambda x: tf.sum(x * tf.tanh(x)))(x)
    np.testing.assert_allclose(slope.numpy(), np.tanh(x) + x / np.cosh(x) ** 2, rtol=1e-6)


def test_train_save_load_and_export(tmp_path):
    tf.set_seed(0)
    images, labels = tf.datasets.digits()
    model = tf.sequential(
        [
            tf.layers.reshape(target_shape=[8, 8, 1], input_shape=[64]),
            tf.layers.conv2d(filters=8, kernel_size=3, activation="relu"),
            tf.layers.max_pooling2d(pool_size=2),
            tf.layers.flatten(),
            tf.layers.dropout(rate=0.1),
            tf.layers.dense(units=10, activation="softmax"),
        ]
    )
    model.compile(tf.train.adam(0.02), "sparse_categorical_crossentropy", ["accuracy"])
    history = model.fit(images, labels, epochs=3, validation_split=0.2)
    assert history.history["val_accuracy"][-1] > 0.8

    examples = images[:2]
    expected = model.predict(examples).numpy()
    model.save(tmp_path / "saved")
    loaded = tf.load_model(tmp_path / "saved")
    np.testing.assert_array_equal(loaded.predict(examples).numpy(), expected)

    tf.export(loaded, examples, tmp_path / "model.py")
    predict = runpy.run_path(str(tmp_path / "model.py"))["predict"]
    np.testing.assert_allclose(predict(examples.array()), expected, atol=1e-5)


def test_a_tensor_that_32_bits_cannot_hold_is_refused():
    with pytest.raises(MemoryError, match=r"zeros: .*\(65536, 65536\)"):
        tf.zeros([2**16, 2**16])
