"""The adaptive optimizers, against their published formulas and TensorFlow.js's saved state."""

import functools
import json

import numpy as np
import pytest

import minitf as tf

GRADIENTS = np.random.default_rng(0).normal(size=(6, 3))


def average(history, decay):
    """A moving average in closed form, as a weighted sum of the whole history."""
    return sum((1 - decay) * decay**age * x for age, x in enumerate(history[::-1]))


def adagrad_step(g, steps):
    return 0.1 * g[-1] / np.sqrt(0.3 + (g**2).sum(0) + 1e-7)


def adadelta_step(g, steps):
    unscaled = np.array(steps) / 0.5
    return 0.5 * g[-1] * np.sqrt((average(unscaled**2, 0.8) + 0.01) / (average(g**2, 0.8) + 0.01))


def adam_step(g, steps):
    m, v = average(g, 0.8) / (1 - 0.8 ** len(g)), average(g**2, 0.9) / (1 - 0.9 ** len(g))
    return 0.1 * m / (np.sqrt(v) + 0.01)


def adamax_step(g, steps):
    largest = np.max([0.9**age * abs(x) for age, x in enumerate(g[::-1])], 0)
    rate = 0.1 / (1 + 0.5 * len(steps))
    return rate * average(g, 0.8) / (1 - 0.8 ** len(g)) / (largest + 0.01)


def rmsprop_step(g, steps, centered=False):
    spread = average(g**2, 0.8) - centered * average(g, 0.8) ** 2
    return 0.1 * g[-1] / np.sqrt(spread + 0.01) + (0.5 * steps[-1] if steps else 0)


FORMULAS = {
    lambda: tf.train.adagrad(0.1, 0.3): adagrad_step,
    lambda: tf.train.adadelta(0.5, 0.8, 0.01): adadelta_step,
    lambda: tf.train.adam(0.1, 0.8, 0.9, 0.01): adam_step,
    lambda: tf.train.adamax(0.1, 0.8, 0.9, 0.01, 0.5): adamax_step,
    lambda: tf.train.rmsprop(0.1, 0.8, 0.5, 0.01): rmsprop_step,
    lambda: tf.train.rmsprop(0.1, 0.8, 0.5, 0.01, True): functools.partial(
        rmsprop_step, centered=True
    ),
}
every_optimizer = pytest.mark.parametrize("make", FORMULAS, ids=lambda make: type(make()).__name__)


@every_optimizer
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-6), ("float64", 1e-14)])
def test_steps_follow_the_formula(backend, make, dtype, tolerance):
    w, optimizer, steps = tf.variable(tf.zeros([3], dtype)), make(), []
    for t, gradient in enumerate(GRADIENTS, 1):
        tf.tidy(lambda gradient=gradient: optimizer.apply_gradients({w: gradient.astype(dtype)}))
        steps.append(FORMULAS[make](GRADIENTS[:t], steps))
        np.testing.assert_allclose(w.numpy(), -sum(steps), rtol=0, atol=tolerance)


@every_optimizer
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("late", [0, 2])
def test_training_resumes_bit_for_bit(make, dtype, late):
    def train(optimizer, a, b, times):
        for t in times:
            optimizer.minimize(lambda: (a.sin() * b).sum(), var_list=[a] if t < late else [a, b])

    first, variables = make(), [tf.variable(x.astype(dtype)) for x in GRADIENTS[:2]]
    train(first, *variables, range(4))
    saved = json.dumps([first.get_config(), [(n, w.array()) for n, w in first.get_weights()]])
    config, weights = json.loads(saved)
    second, copies = type(first).from_config(config), [tf.variable(v) for v in variables]
    second.set_weights([(name, np.array(values)) for name, values in weights])
    train(first, *variables, range(4, 8))
    train(second, *copies, range(4, 8))
    assert [v.array() for v in copies] == [v.array() for v in variables]


@every_optimizer
def test_a_zero_gradient_and_an_empty_variable_are_harmless(make):
    w, empty = tf.variable(1.0), tf.variable(tf.zeros([0, 2]))
    make().minimize(lambda: w * 0 + empty.sum())
    assert w.item() == 1


def test_centered_rmsprop_survives_a_steady_gradient():
    w, optimizer = tf.variable(tf.zeros([50])), tf.train.rmsprop(0.1, 0.6, centered=True)
    for _ in range(60):
        optimizer.apply_gradients({w: tf.linspace(10, 99, 50)})
    assert w.is_finite().all()


@pytest.mark.parametrize("make", [tf.train.adam, tf.train.adamax])
def test_bias_correction_counts_the_variables_own_steps(make):
    early, late, optimizer = tf.variable(0.0, name="a"), tf.variable(0.0, name="b"), make(0.1)
    for _ in range(20):
        optimizer.apply_gradients({early: 1})
    assert [name for name, _ in optimizer.get_weights()] == ["iter", "a/m", "a/v"]
    optimizer.apply_gradients({late: 1})
    assert late.item() == pytest.approx(-0.1)
    counts = [(name, count.item()) for name, count in optimizer.get_weights()[-2:]]
    assert counts == [("a/steps", 20), ("b/steps", 1)]
    optimizer.iterations = 0
    optimizer.apply_gradients({late: 1})
    assert late.item() == pytest.approx(-0.2)


@pytest.mark.parametrize("count", [-1, 0.5, [1, 2]])
def test_a_bad_count_of_steps_is_refused(count):
    with pytest.raises((TypeError, ValueError), match="'steps'"):
        tf.train.adam().set_weights([("iter", 1), ("a/m", 0), ("a/v", 0), ("a/steps", count)])


@pytest.mark.parametrize(
    ("optimizer", "slots"),
    [
        (tf.train.adagrad(1), ["accumulator"]),
        (tf.train.adadelta(), ["accum_grad", "accum_var"]),
        (tf.train.adam(), ["m", "v"]),
        (tf.train.rmsprop(1), ["rms", "momentum"]),
        (tf.train.rmsprop(1, centered=True), ["rms", "momentum", "mg"]),
    ],
)
def test_weights_have_the_names_and_order_of_tensorflow_js(optimizer, slots):
    optimizer.apply_gradients({tf.variable(0.0, name=name): 1 for name in "ab"})
    expected = ["iter", *(f"{name}/{slot}" for slot in slots for name in "ab")]
    assert [name for name, _ in optimizer.get_weights()] == expected


def test_state_from_tensorflow_js_follows_the_order_of_creation():
    config = {"learningRate": 0.1, "beta1": 0.8, "beta2": 0.9, "epsilon": 0.01}
    optimizer, history = tf.AdamOptimizer.from_config(config), GRADIENTS[:, :2]
    m, v = average(history[:-1], 0.8), average(history[:-1] ** 2, 0.9)
    saved = {"iter": 5, "7/m": m[0], "8/m": m[1], "7/v": v[0], "8/v": v[1]}
    optimizer.set_weights([{"name": name, "tensor": value} for name, value in saved.items()])
    a, b = tf.variable(0.0), tf.variable(0.0)
    optimizer.apply_gradients({b: history[-1, 1], a: history[-1, 0]})
    np.testing.assert_allclose([a.item(), b.item()], -adam_step(history, []), rtol=1e-5)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (tf.train.adam, "beta1", 1),
        (tf.train.adam, "epsilon", -1),
        (tf.train.adamax, "decay", -1),
        (tf.train.adadelta, "rho", 1.5),
        (tf.train.adagrad, "initial_accumulator_value", -1),
        (tf.train.rmsprop, "decay", np.nan),
        (tf.train.rmsprop, "centered", "yes"),
    ],
)
def test_bad_settings(make, name, value):
    with pytest.raises((TypeError, ValueError), match=f"'{name}'"):
        make(0.1, **{name: value})
