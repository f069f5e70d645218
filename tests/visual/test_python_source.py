"""The source that `to_python` writes is run, and held to `tf.grads`."""

import ast
import functools
import subprocess
import sys

import numpy as np
import pytest

import minitf as tf
from minitf.core import trees
from minitf.visual import python_source
from tests.ops.table import ALL_CASES


def compiled(explanation, **names):
    exec(explanation.to_python(), names)
    return names["gradient"]


def assert_same(found, expected):
    assert trees.map_leaves(lambda x: 0, found) == trees.map_leaves(lambda x: 0, expected)
    for a, b in zip(trees.leaves(found), trees.leaves(expected), strict=True):
        tolerance = 1e-10 if b.dtype == "float64" else 2e-5
        np.testing.assert_allclose(a.numpy(), b.numpy(), tolerance, tolerance, strict=True)


def check(f, *args):
    explanation = tf.explain(f, *args)
    expected = tf.grads(f)(list(args))
    assert_same(explanation.grads, expected)
    assert_same(compiled(explanation)(*args), expected)
    return explanation.to_python()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("case", ALL_CASES, ids=lambda case: case.op)
def test_every_op(case, dtype):
    def f(*xs):  # the sine gives every element a different dy
        return [y.sin() for y in trees.leaves(case.function(*xs))]

    source = check(f, *(x.astype(dtype) for x in case.inputs))
    assert "tf.grad" not in ast.unparse(ast.parse(source))  # without its comments


def test_it_computes_from_its_arguments():
    def f(x, w):
        return tf.logsumexp(tf.relu(x @ w)[:, ::-1] * x[:, :1])

    random = np.random.default_rng(0)
    first, second = ([random.normal(size=s) for s in ((4, 3), (3, 2))] for _ in range(2))
    assert_same(compiled(tf.explain(f, *first))(*second), tf.grads(f)(second))


def test_it_reads_like_a_textbook():
    def neuron(x, w):
        z = x * w
        y = tf.tanh(z)
        return y

    source, first = check(neuron, [1.0, 2.0], 0.5), neuron.__code__.co_firstlineno
    assert f"# Backward, line {first + 2}: y = tf.tanh(z)\n" in source
    assert "    d_z = d_y * (1 - y * y)\n" in source
    assert (
        f"# Backward, line {first + 1}: z = x * w\n    d_x = d_z * w\n    d_w = d_z * x\n" in source
    )
    assert "    d_w = tf.sum(d_w)  # it was broadcast" in source


PROGRAMS = {
    "unused argument": lambda x, y: x * 2,
    "the argument itself": lambda x, y: x,
    "a constant": lambda x, y: 3.0,
    "one result twice": lambda x, y: [z := x + x, z, y],
    "precedence": lambda x, y: -((-x) ** 3) - (y - (x - 1)) / (x * (y / x)) + (-2) ** y.floor(),
    "special numbers": lambda x, y: tf.minimum(x, np.inf) + tf.where(x > 9, np.nan, y * -0.0),
    "inner gradient": lambda x, y: tf.grad(lambda v: tf.sin(v * y) * x)(x),
    "inner tangent": lambda x, y: tf.jvp(lambda v: tf.max(v * v), [x], [y])[1],
    "complex": lambda x, y: tf.abs(tf.fft(tf.complex(x, y) * 2j)) + tf.irfft(tf.rfft(x)),
    "random": lambda x, y: tf.dropout(x, 0.5, seed=1) * tf.random_normal([2], seed=2) * y,
    "checkpoint": tf.checkpoint(lambda x, y: (tf.exp(x) * y, y * y)),
    "custom gradient": tf.custom_grad(lambda x, y: (x * y, lambda dy: (dy * 7, dy * x.exp()))),
    "tidy": lambda x, y: tf.tidy(lambda: tf.exp(x * y) * x),
    "integers": lambda x, y: x * (tf.argmax(y) + 1) // 2 + tf.maximum(y.to_int(), y.to_int() * 2),
    "mixed precision": lambda x, y: x.cast("float64") * 0.1 + y,
}


@pytest.mark.parametrize("f", PROGRAMS.values(), ids=PROGRAMS)
def test_programs(f):
    check(f, tf.tensor([0.5, 1.5]), tf.tensor([2.25, -1.0]))


def test_trees_integers_and_no_arguments():
    check(
        lambda p, n: p["w"][0] * p["w"][1] * p[3] * n,
        {"w": (tf.ones([2]), 2.0), 3: 4.0},
        np.int32([1, 2]),
    )
    assert compiled(tf.explain(lambda: tf.variable(1.0) * 2))() == []


def test_variables_are_written_as_they_were_read():
    w = tf.variable(np.linspace(0, 1, 300, dtype=np.float32))

    def f(x):
        y = tf.square(w) * x + w
        w.assign(w * 2)
        return y * tf.square(w)

    before = w.numpy()
    gradient = compiled(tf.explain(f, 3.0))
    np.testing.assert_allclose(gradient(3.0)[0].item(), np.sum(4 * before**4), rtol=1e-5)


def test_a_branch_is_pointed_out():
    source = check(lambda x: x * x if x > 0 else -x, 2.0)
    assert "assumes the same outcome" in source
    source = check(lambda x: tf.where(x > 0, x * x, -x), 2.0)
    assert "assumes" not in source


def test_the_users_primitive_is_asked_for():
    scale = tf.primitive("sum", lambda x, by: x * by, lambda dy, y, x, by: dy * by)
    explanation = tf.explain(lambda x: scale(x, by=3) * x, 2.0)
    assert "define your own sum_op" in explanation.to_python()
    assert compiled(explanation, sum_op=scale)(2.0)[0].item() == 12


@pytest.mark.parametrize(
    "text",
    [
        "a\nraise SystemExit",
        "'''\"\"\"\\",
        "tf",
        "class",
        "1",
        "",
        "d_x",
        "é\0\ud800\r\x0c",
        "coding: hex",
    ],
)
def test_names_stay_text(text):
    w = tf.variable(3.0, name=text)

    def f(tree, x):
        return tf.where(tf.equal(text, text), tree[text] * w * x, 0)

    f.__name__ = text.encode(errors="replace").decode().replace("\0", "")
    source = check(f, {text: tf.scalar(2)}, 5.0)
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse(source.encode())))


def test_a_constant_of_millions_becomes_a_parameter():
    big = tf.variable(tf.ones([2_000_000]), name="big")
    explanation = tf.explain(lambda x: tf.sum(big * x), 1.0)
    source = explanation.to_python()
    assert len(source) < 2000 and "Summarised" in source
    assert compiled(explanation)(1.0, big=big)[0].item() == 2_000_000


def test_a_very_long_tape_is_summarised_and_says_so(monkeypatch):
    monkeypatch.setattr(python_source, "MAX_OPS", 300)
    explanation = tf.explain(lambda x: functools.reduce(lambda y, _: y + x, range(400), x), 1.0)
    with pytest.raises(NotImplementedError, match="last 100 of 400 ops"):
        compiled(explanation)(1.0)


def test_an_op_that_loads_after_the_first_explanation_is_still_ours():
    code = """import minitf as tf
tf.explain(tf.sin, 1.0).to_python()
f = lambda x: x * tf.string.string_to_hash_bucket_fast(["a"], 9)
print(tf.explain(f, 1.0).to_python())"""
    source = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60)
    assert "from minitf.ops." in source and "define your own" not in source
