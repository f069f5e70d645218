import numpy as np
import pytest

import minitf as tf

X = np.array([0.3, -0.7, 1.1])


def block(x):
    return tf.tanh(tf.sin(x) * x + 1)


def test_every_order_and_mode_is_right_when_nested_and_capturing():
    def f(a, b):
        inner = tf.checkpoint(lambda x: block(x) * b)
        return tf.checkpoint(lambda x, y: inner(inner(x)) + y * a)(a, a)

    assert tf.gradcheck(f, X, 0.8)


def test_a_tree_of_results_keeps_its_form_and_its_gradients():
    def f(x):
        return {"a": block(x), "b": (x.sum(), x), "mask": x > 0, "label": "text"}

    def total(x):
        result = tf.checkpoint(f)(x)
        assert result["label"] == "text" and result["mask"].dtype == "bool"
        return result["a"] * result["b"][0] + result["b"][1] ** 3

    assert tf.gradcheck(total, X)


def test_the_inner_tensors_are_not_stored(no_cycle_collector):
    def held(wrap):
        def chain(x):
            for _ in range(20):
                x = tf.sin(x)
            return x

        x, before = tf.ones([1000]), tf.memory().num_bytes
        _kept = tf.vjp(wrap(chain), x)
        return tf.memory().num_bytes - before

    assert (held(lambda f: f), held(tf.checkpoint)) == (80_000, 4000)


def test_random_draws_are_replayed_and_later_ones_are_undisturbed():
    def run(wrap):
        tf.set_seed(3)
        noisy = wrap(lambda x: tf.dropout(x * tf.random_normal([50]), 0.5) ** 2)
        return tf.grad(wrap(lambda x: noisy(noisy(x))))(tf.ones([50])).array(), tf.random_normal(
            []
        ).item()

    assert run(tf.checkpoint) == run(lambda f: f)


def test_variables_are_read_as_they_were_and_assigned_once():
    w, calls = tf.variable(3.0), tf.variable(0.0, trainable=False)

    @tf.checkpoint
    def layer(x):
        calls.assign(calls + 1)
        return x * w * w * calls

    def loss():
        first = layer(tf.scalar(1.0))  # w^2 at w = 3
        w.assign(10.0)
        return first + layer(tf.scalar(1.0))  # 2 w^2 at w = 10

    assert tf.variable_grads(loss).grads[w].item() == 6 + 40
    assert (w.item(), calls.item()) == (10, 2)


def test_a_second_derivative_by_a_variable():
    w = tf.variable(2.0)
    cube = tf.checkpoint(lambda: w * w * w)
    assert tf.variable_grads(lambda: tf.variable_grads(cube).grads[w]).grads[w].item() == 12


def test_tidy_around_and_within():
    f = tf.checkpoint(lambda x: tf.tidy(lambda: tf.exp(x) * x))
    slope = tf.grad(lambda x: tf.tidy(lambda: f(x * 1) + 0))(1.0)
    assert slope.item() == pytest.approx(2 * np.e)


def test_a_function_that_changes_between_runs_is_refused():
    def late_binding(x):
        for factor in (2.0, 3.0):
            x = tf.checkpoint(lambda v: v * factor)(x)  # noqa: B023 (the mistake under test)
        return x

    with pytest.raises(ValueError, match="loop variable"):
        tf.grad(late_binding)(1.0)
