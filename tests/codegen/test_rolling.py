"""Repeated work stays a loop in C, so a longer sequence makes no more code."""

import numpy as np
import pytest

import minitf as tf
from tests.codegen.running import arrays_of, assert_close, c_text, call, compiled, stated

L = tf.layers
W = tf.tensor(np.random.default_rng(0).normal(size=(3, 3)).astype(np.float32))


def masked(*layers):
    return tf.sequential([L.masking(input_shape=[None, 3]), *layers])


def plain(*layers):
    return tf.sequential([tf.input([None, 3]), *layers])


def by_hand(step, result=lambda states: states[-1]):
    def f(x):
        states = [x[:, 0], x[:, 1]]
        for t in range(x.shape[1]):
            states.append(step(x, t, states))
        return result(states)

    return lambda: f


def swapping(x):
    a, b = x[:, 0].sin(), x[:, 1].cos()
    for t in range(x.shape[1]):
        a, b = (b @ W).tanh() + x[:, t], (a @ W).sin()
    return a, b


def running_total(x):
    state = total = x[:, 0]
    for t in range(x.shape[1]):
        state = (state @ W + x[:, t]).tanh()
        total = total + state
    return total


ROLLED = {
    "simple": lambda: plain(L.simple_rnn(4)),
    "lstm": lambda: plain(L.lstm(4, return_sequences=True), L.dense(2)),
    "gru, backwards": lambda: plain(L.gru(4, go_backwards=True, reset_after=True)),
    "stacked cells": lambda: plain(L.rnn([L.gru_cell(2), L.lstm_cell(3)], return_sequences=True)),
    "masked, both ways": lambda: masked(
        L.bidirectional(L.lstm(2, return_sequences=True)), L.gru(3, return_sequences=True)
    ),
    "two states that swap": lambda: swapping,
    "a step that meets a fixed place": by_hand(lambda x, t, s: s[-1] @ W * x[:, t] / 4 + x[:, -1]),
    "a running total": lambda: running_total,
    "a check in each step": by_hand(
        lambda x, t, s: (tf.gather(W, s[-1].argmax(1) % 3) + x[:, t]).tanh(), tf.stack
    ),
}
OTHERS = {  # where a value outlives the next step, or the steps are uneven
    "two steps back": by_hand(lambda x, t, s: (s[-1] @ W + s[-2]).tanh()),
    "a middle state": by_hand(lambda x, t, s: (s[-1] @ W).tanh(), lambda s: [s[7], s[-2], s[-1]]),
    "the first result, always": by_hand(lambda x, t, s: (s[-1] @ W + s[min(t + 1, 4)]).tanh()),
    "uneven steps": by_hand(lambda x, t, s: (s[-1] @ W + x[:, t * t % 11]).tanh()),
    "a gradient": lambda: tf.grad(lambda x: swapping(x)[0].sum()),
}


def test_the_results_are_the_same(tmp_path):
    tf.set_seed(0)
    x = np.random.default_rng(0).normal(size=(2, 13, 3)).astype(np.float32)
    x[0, 9:] = x[1, :2] = x[1, 5] = 0  # which a mask skips
    functions = [make() for make in (ROLLED | OTHERS).values()]
    for i, f in enumerate(functions):
        tf.export(f, np.ones_like(x), tmp_path / f"{i}.c", prefix=f"f{i}")
    (tmp_path / "all.c").write_text("".join(f'#include "{i}.c"\n' for i in range(len(functions))))
    library = compiled([tmp_path / "all.c"], tmp_path / "all.so")
    for i, f in enumerate(functions):
        expected = arrays_of(f(tf.tensor(x)))
        assert_close(call(getattr(library, f"f{i}_predict"), [x], expected), expected)


@pytest.mark.parametrize("name", ROLLED)
def test_the_code_does_not_grow(name, tmp_path):
    f = ROLLED[name]()
    short, long = (c_text(f, tf.ones([1, length, 3]), tmp_path) for length in (9, 21))
    assert "for (int step" in short and short.count("\n") == long.count("\n")


def test_a_step_keeps_nothing_but_its_state(tmp_path):
    short, long = (c_text(swapping, tf.ones([1, length, 3]), tmp_path) for length in (9, 21))
    assert stated("RAM", short) == stated("RAM", long)
