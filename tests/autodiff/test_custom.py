"""Derivatives that the user states, and the checker that holds them to the definition."""

import math

import numpy as np
import pytest

import minitf as tf


def forward(f):
    return lambda x: tf.jvp(f, [x], [1.0])[1]


MODES = [tf.grad, forward]
each_mode = pytest.mark.parametrize("mode", MODES)

hypot = tf.primitive(
    "hypot",
    np.hypot,
    lambda dy, y, a, b: dy * a / y,
    lambda dy, y, a, b: dy * b / y,
    elementwise=True,
)
roll = tf.primitive("roll", np.roll, lambda dy, y, x, shift: roll(dy, shift=-shift), linear=True)
norm = tf.primitive("norm", np.linalg.norm, lambda dy, y, x: dy * x / y)
scale = tf.primitive("scale", np.multiply, lambda dy, y, x, by: dy * by, None)


@tf.custom_grad
def product(a, b):
    return a * b, lambda dy: [dy * b, dy * a]


@tf.custom_grad
def exp(x):
    y = tf.exp(x)
    return y, lambda dy: dy * y


@pytest.mark.parametrize(
    ("f", "xs"),
    [
        (hypot, [[1.0, 2.0], 3.0]),
        (lambda x: roll(x, shift=1) * x, [[1.0, 2.0, 3.0]]),
        (norm, [[1.0, 2.0]]),
        (lambda x: scale(x * x, 3), [[1.0, 2.0]]),
        (product, [[1.0, 2.0], 3.0]),
        (lambda x: product(x, x), [1.5]),
        (lambda x: exp(exp(x)), [0.5]),
    ],
)
def test_user_ops_are_right_in_both_modes_to_second_order(backend, f, xs):
    assert tf.gradcheck(f, *xs)


def test_third_order():
    assert tf.gradcheck(lambda x: exp(norm(hypot(x, 1.0))), 0.5, order=3)


@each_mode
def test_the_stated_gradient_replaces_the_automatic_one(mode):
    straight_through = tf.custom_grad(lambda x: (x.cast("int32") * 1.0, lambda dy: dy * 3))
    assert mode(straight_through)(1.5).item() == 3


@tf.custom_grad
def numpy_in_body(x):
    y = np.exp(x.numpy())
    return y, lambda dy: dy * y


@tf.custom_grad
def numpy_in_grad_fn(x):
    return tf.exp(x), lambda dy: dy * np.exp(x.numpy())


numpy_in_rule = tf.primitive("e", np.exp, lambda dy, y, x: dy * y.numpy(), elementwise=True)

no_rules = tf.primitive("no_rules", np.exp)
no_rules_in_rule = tf.primitive("e", np.exp, lambda dy, y, x: dy * no_rules(x))


@tf.custom_grad
def no_rules_in_body(x):
    y = no_rules(x)
    return y, lambda dy: dy * y


@each_mode
@pytest.mark.parametrize(
    "f", [numpy_in_body, numpy_in_grad_fn, numpy_in_rule, no_rules_in_rule, no_rules_in_body]
)
def test_numpy_in_a_gradient_is_right_at_first_order_and_raises_at_second(f, mode):
    assert mode(f)(1.0).item() == pytest.approx(math.e)
    for outer in MODES:
        with pytest.raises(TypeError, match="cannot be differentiated in turn"):
            outer(mode(f))(1.0)


def test_a_rule_may_use_an_op_that_is_declared_to_have_no_derivative():
    sign = tf.primitive("sign", np.sign, None)
    absolute = tf.primitive("absolute", np.abs, lambda dy, y, x: dy * sign(x))
    assert tf.gradcheck(lambda x: absolute(x) * x, -2.0)


def test_forward_mode_refuses_a_gradient_that_reads_dy():
    f = tf.custom_grad(lambda x: (x * 2, lambda dy: dy.numpy() * 2))
    assert tf.grad(f)(1.0).item() == 2
    with pytest.raises(TypeError, match="forward mode"):
        forward(f)(1.0)


@each_mode
def test_capturing_what_is_being_differentiated_raises(mode):
    def times(w):
        return tf.custom_grad(lambda x: (x * w, lambda dy: dy * w))

    w = tf.variable(2.0)
    assert mode(times(w))(1.0).item() == 2
    with pytest.raises(ValueError, match="captures"):
        mode(lambda w: times(w)(1.0))(2.0)
    with pytest.raises(ValueError, match="captures a Variable"):
        tf.variable_grads(lambda: times(w)(1.0))


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (tf.custom_grad(lambda x: x), TypeError, r"return \(value, grad_fn\)"),
        (tf.custom_grad(lambda x: (x, lambda dy: [dy, dy])), ValueError, "one for each input"),
        (tf.custom_grad(lambda x: (x, lambda dy: dy[:2])), ValueError, r"has shape \(2,\)"),
        (tf.primitive("p", np.sum, lambda dy, y, x: dy), ValueError, r"p: .* has shape \(\)"),
        (tf.primitive("p", lambda x: x.fill(0)), ValueError, "read-only"),
        (hypot, TypeError, "rules for 2 inputs, but got 1"),
    ],
)
def test_mistakes(f, error, message):
    with pytest.raises(error, match=message):
        tf.grad(f)([1.0, 2.0, 3.0])


def test_gradcheck_names_the_input_the_index_and_the_values():
    f = tf.primitive("f", np.add, lambda dy, *_: dy, lambda dy, *_: dy * [1, 5])
    message = r"reverse mode .* input 1 at index \(1,\) \(value 4\): it gives 5, but .* give 1"
    with pytest.raises(AssertionError, match=message):
        tf.gradcheck(f, [1, 2], [3, 4])


def test_gradcheck_catches_a_fault_in_forward_mode_alone():
    affine = tf.primitive("affine", lambda x: x + 1, lambda dy, y, x: dy, linear=True)
    with pytest.raises(AssertionError, match="forward mode is wrong for f,"):
        tf.gradcheck(affine, 1.0)


def test_gradcheck_catches_a_fault_at_second_order_alone():
    f = tf.primitive("f", np.exp, lambda dy, y, x: dy * tf.stop_gradient(y))
    assert tf.gradcheck(f, 1.0, order=1)
    with pytest.raises(AssertionError, match="the gradient of f"):
        tf.gradcheck(f, 1.0)


@pytest.mark.parametrize("rule", [lambda dy, y, x: dy * math.nan, lambda dy, y, x: y])
def test_gradcheck_catches_nan_and_a_forgotten_dy(rule):
    with pytest.raises(AssertionError, match="is wrong"):
        tf.gradcheck(tf.primitive("f", np.exp, rule), 1.0)


def test_forward_mode_refuses_a_gradient_that_forgets_dy():
    square = tf.custom_grad(lambda x: (x * x, lambda dy: 2 * x))
    with pytest.raises(ValueError, match="proportional to dy"):
        tf.jvp(square, [3.0], [1.0])


@pytest.mark.parametrize(
    ("slope", "message"),
    [
        (2, r"for f, for input 0 \(value 3\): for a dy of 2, it gives 6, .* give 12. Does each"),
        (5, r"for f, for input 0 \(value 3\): it gives 15, but finite differences give 6$"),
    ],
)
def test_gradcheck_reports_what_a_rule_that_forgets_dy_really_gave(slope, message):
    with pytest.raises(AssertionError, match=message):
        tf.gradcheck(tf.custom_grad(lambda x: (x * x, lambda dy: slope * x)), 3.0)
