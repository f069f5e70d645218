import math
import threading

import pytest

import minitf as tf
from minitf.core import recorders


def guarded_root(x):
    shifted = x * 1
    root = tf.sqrt(shifted)
    return tf.where(x > 0, root, 0)


ROOT_LINE = f"line {guarded_root.__code__.co_firstlineno + 2}\n    root = tf.sqrt(shifted)"


def report(f, *args, **options):
    with pytest.raises(FloatingPointError) as caught, tf.debug_nans(**options):
        f(*args)
    return str(caught.value)


def test_a_nan_in_the_backward_pass_blames_the_forward_line(backend):
    with tf.debug_nans():
        assert guarded_root(tf.tensor([4.0, 0.0])).array() == [2, 0]
    message = report(tf.grad(guarded_root), [4.0, 0.0])
    assert message.startswith("NaN in the derivative of sqrt\n")
    assert __file__ in message and ROOT_LINE in message
    assert "div(0, 0) gave nan at index (1,)" in message and "[4., 0.]" in message


def test_a_nan_in_the_forward_pass():
    message = report(guarded_root, tf.tensor([[1.0, -9.0]]))
    assert message.startswith("NaN in sqrt\n") and ROOT_LINE in message
    assert "sqrt(-9) gave nan at index (0, 1)" in message


def test_tangents_and_second_derivatives_blame_the_same_line():
    assert ROOT_LINE in report(tf.jvp, guarded_root, [0.0], [0.0])
    assert ROOT_LINE in report(tf.grad(tf.grad(guarded_root)), 1e-30, infinities=True)


def test_a_composite_op_is_named():
    assert "NaN in sub, within softmax" in report(tf.softmax, [math.inf, 0.0])
    assert report(lambda x: 0 / x, tf.scalar(0)).startswith("NaN in div\n")


def test_infinities_are_checked_on_request():
    with tf.debug_nans():
        assert tf.exp(100.0).item() == math.inf
    assert "exp(100) gave inf" in report(tf.exp, 100.0, infinities=True)


def test_only_a_new_nan_counts():
    with tf.debug_nans(infinities=True):
        assert math.isnan(tf.sum(tf.exp([math.nan, math.inf])).item())
    assert "log(-1)" in report(tf.log, [math.nan, -1.0])


def test_the_check_ends_with_its_block():
    report(tf.log, -1.0)
    assert math.isnan(tf.log(-1.0).item())


def test_debug_mode_reaches_a_thread_that_was_already_running(request):
    request.addfinalizer(recorders.everywhere.clear)
    enabled, errors = threading.Event(), []

    def work():
        tf.grad(tf.exp)(1.0)
        enabled.wait(10)
        try:
            tf.grad(guarded_root)(0.0)
        except FloatingPointError as error:
            errors.append(str(error))

    thread = threading.Thread(target=work)
    thread.start()
    tf.enable_debug_mode()
    enabled.set()
    thread.join()
    assert ROOT_LINE in errors[0]
