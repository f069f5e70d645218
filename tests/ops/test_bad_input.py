"""Each error names the op, the argument and the value."""

import re
import subprocess
import sys

import pytest

import minitf as tf

X, MASK = tf.ones([2, 3]), tf.ones([2, 3], "bool")
INTS, HUGE = tf.tensor([4, 0], dtype="int32"), 2**50
STRICT = [name for name in dir(tf) if name.endswith("_strict")]
BINARY = [
    "add",
    "sub",
    "mul",
    "div",
    "div_no_nan",
    "floor_div",
    "mod",
    "pow",
    "maximum",
    "minimum",
    "atan2",
    "prelu",
    "squared_difference",
]

# The call, the kind of error, and what the message must mention.
MISTAKES = [
    (lambda: tf.tensor([[1, 2], [3]]), ValueError, ["tensor", "'values'"]),
    (lambda: tf.add(X, [[1], [2, 3]]), ValueError, ["add", "'b'"]),
    (lambda: tf.tensor([1, 2, 3], [2, 2]), ValueError, ["tensor", "'shape'", "(2, 2)"]),
    (lambda: tf.sum(X, 2), ValueError, ["sum", "'axis'", "got 2"]),
    (lambda: tf.mean(X, [1, -1]), ValueError, ["mean", "'axis'", "[1, -1]"]),
    (lambda: tf.softmax(X, 0.5), TypeError, ["softmax", "'dim'", "0.5"]),
    (lambda: tf.max(tf.ones([0, 2]), 0), ValueError, ["max", "'x'", "(0, 2)"]),
    (lambda: tf.reshape(X, [4, -1]), ValueError, ["reshape", "'shape'", "(4, -1)"]),
    (lambda: tf.transpose(X, [0, 0]), ValueError, ["transpose", "'perm'", "[0, 0]"]),
    (lambda: tf.squeeze(X, 1), ValueError, ["squeeze", "'axis'", "got 1"]),
    (lambda: tf.split(X, 2, 1), ValueError, ["split", "'num_or_size_splits'", "got 2"]),
    (lambda: tf.split(X, 5, 1), ValueError, ["split", "'num_or_size_splits'", "got 5"]),
    (lambda: tf.split(X, [7, -1], 1), ValueError, ["split", "[7, -1]"]),
    (lambda: tf.slice(X, [1, 2], [1, 2]), IndexError, ["slice", "'begin'", "(1, 2)"]),
    (lambda: tf.concat([X, X.transpose()]), ValueError, ["concat", "'tensors'", "(3, 2)"]),
    (lambda: tf.stack([X, MASK]), TypeError, ["stack", "'tensors'", "bool and float32"]),
    (lambda: tf.pad(X, [[0, 0], [-1, 0]]), ValueError, ["pad", "'paddings'", "-1"]),
    (lambda: tf.matmul(X, X), ValueError, ["matmul", "'b'", "(2, 3)"]),
    (lambda: tf.matmul(X, [1, 2]), ValueError, ["matmul", "'b'", "got shape (2,)"]),
    (lambda: tf.matmul(tf.ones([4, 2, 3]), X), ValueError, ["matmul", "'b'", "(4, 2, 3)"]),
    (lambda: tf.matmul(X, X, True, True), ValueError, ["matmul", "'b'", "2 columns"]),
    (lambda: tf.one_hot([1], 2, [1, 2]), ValueError, ["one_hot", "'on_value'", "(2,)"]),
    (lambda: tf.losses.compute_weighted_loss(X, X, True), TypeError, ["'reduction'", "True"]),
    (lambda: tf.losses.compute_weighted_loss(X, X, 4), ValueError, ["'reduction'", "4"]),
    (lambda: tf.dot(X[None], X), ValueError, ["dot", "'t1'", "(1, 2, 3)"]),
    (lambda: tf.where(X, 1, 2), TypeError, ["where", "'condition'", "float32"]),
    (lambda: tf.gather(X, [0, 2]), IndexError, ["gather", "'indices'", "got 2"]),
    (lambda: tf.gather(X, [-1]), IndexError, ["gather", "'indices'", "got -1"]),
    (lambda: tf.gather(X, [0, 3], 1, 1), IndexError, ["gather", "'indices'", "got 3"]),
    (lambda: tf.gather(X, [0.5]), TypeError, ["gather", "'indices'", "float32"]),
    (lambda: X[0, -4], IndexError, ["getitem", "'index'", "-4"]),
    (lambda: X[:, [0, 3]], IndexError, ["getitem", "'index'", "got 3"]),
    (lambda: X[0, 0, 0], IndexError, ["getitem", "'index'", "got 3"]),
    (lambda: X[[True]], IndexError, ["getitem", "'index'", "(1,)"]),
    (lambda: X[1.5], IndexError, ["getitem", "'index'", "1.5"]),
    (lambda: X[::0], ValueError, ["getitem", "'index'", "None, 0"]),
    (lambda: X[[0, 1], [0, 1, 2]], IndexError, ["getitem", "(2,)", "(3,)"]),
    (lambda: tf.div(INTS, INTS), ValueError, ["'div'", "'b'", "0"]),
    (lambda: INTS // 0, ZeroDivisionError, ["floor_div", "'b'", "0"]),
    (lambda: 5 % INTS, ZeroDivisionError, ["mod", "'b'", "0"]),
    (lambda: tf.pow(INTS, INTS - 3), ZeroDivisionError, ["pow", "'exp'", "-3"]),
    (lambda: tf.zeros([HUGE]), ValueError, ["zeros", str(HUGE)]),
    (lambda: tf.ones([-2]), ValueError, ["ones", "'shape'", "-2"]),
    (lambda: tf.eye(HUGE), ValueError, ["eye", str(HUGE)]),
    (lambda: tf.range(0, HUGE), ValueError, ["range", str(HUGE)]),
    (lambda: tf.one_hot([1], HUGE), ValueError, ["one_hot", str(HUGE)]),
    (lambda: tf.tile(X, [HUGE, 1]), ValueError, ["tile", str(2 * HUGE)]),
    (lambda: tf.random_normal([HUGE]), ValueError, ["random_normal", str(HUGE)]),
    (lambda: tf.random_normal([2], 0, -1), ValueError, ["random_normal", "'std_dev'", "-1"]),
    (lambda: tf.random_uniform([2], 3, 1), ValueError, ["random_uniform", "'maxval'", "got 1"]),
    (lambda: tf.add_n([]), ValueError, ["addN", "at least one"]),
    (lambda: tf.add_n(X), TypeError, ["addN", "list of tensors"]),
    (lambda: tf.add_n([X, MASK]), ValueError, ["addN", "same dtype", "bool"]),
    (lambda: tf.add_n([X, X[0]]), ValueError, ["addN", "same shape", "(3,)"]),
    (lambda: tf.batch_norm(X, [1, 2], 1), ValueError, ["batch_norm", "(2, 3)", "(2,)"]),
    (lambda: tf.batch_norm3d(X, X, X), ValueError, ["batch_norm3d", "'x'", "(2, 3)"]),
    (
        lambda: tf.batch_norm2d(X, X, X[None]),
        ValueError,
        ["batch_norm2d", "'variance'", "(1, 2, 3)"],
    ),
    (lambda: tf.batch_norm2d(X, X, X, "a"), TypeError, ["batchNorm", "'offset'", "string"]),
    (lambda: tf.batch_to_space_nd(X, [1, 1], [[0, 0]] * 2), ValueError, ["input rank is 2"]),
    (lambda: tf.batch_to_space_nd(X, [2], []), ValueError, ["crops.length is 0"]),
    (lambda: tf.batch_to_space_nd(X, [3], [[0, 0]]), ValueError, ["batch is 2", "not divisible"]),
    (lambda: tf.batch_to_space_nd(X, [2], [[4, 3]]), ValueError, ["'crops'", "(4, 3)"]),
    (lambda: tf.space_to_batch_nd(X, [2], [[0, 0]]), ValueError, ["'block_shape'", "(2,)"]),
]


@pytest.mark.parametrize(("call", "kind", "words"), MISTAKES, ids=[m[2][0] for m in MISTAKES])
def test_mistake(backend, call, kind, words):
    with pytest.raises(kind) as caught:
        call()
    assert [word for word in words if word not in str(caught.value)] == []


@pytest.mark.parametrize("op", [*BINARY, "less", "equal", "logical_and", "logical_xor"])
def test_shapes_that_do_not_broadcast(op):
    for dtype in ["bool"] if "logical" in op else ["bool", "int32", "float32"]:
        with pytest.raises(ValueError, match=rf"^{op}: .*\(2, 3\) and \(2,\)"):
            getattr(tf, op)(tf.ones([2, 3], dtype), tf.ones([2], dtype))


@pytest.mark.parametrize("op", STRICT)
def test_strict_forms_refuse_to_broadcast(op):
    with pytest.raises(ValueError, match=rf"^{op}: .*\(2, 3\), but got \(3,\)"):
        getattr(tf, op)(X, X[0])


@pytest.mark.parametrize("op", BINARY)
def test_text_is_not_a_number(op):
    spelling = re.sub("_(.)", lambda match: match[1].upper(), op)
    for arguments in (("a", 1), (1, "a")):
        with pytest.raises(TypeError, match=f"passed to '{spelling}' must be numeric"):
            getattr(tf, op)(*arguments)


@pytest.mark.parametrize(("suffix", "rank"), [("", 1), ("2d", 2), ("3d", 3), ("4d", 4)])
def test_deprecated_forms_warn_at_the_callers_line(suffix, rank):
    with pytest.warns(DeprecationWarning, match=f"use batch_norm{suffix},") as caught:
        getattr(tf, f"batch_normalization{suffix}")(tf.ones([1] * rank), [0], [1])
    assert [warning.filename for warning in caught] == [__file__]


OUT_OF_MEMORY = """
import resource
import minitf as tf

resource.setrlimit(resource.RLIMIT_AS, (2**36, 2**36))  # refused even where memory is overcommitted
n = 2**19
for op, arguments in {
    "zeros": [[n, n]], "eye": [n], "one_hot": [tf.zeros([n], "int32"), n], "range": [0, n * n],
    "linspace": [0, 1, n * n], "pad": [[1], [[n * n, 0]]], "tile": [[1, 2], [n * n]],
    "random_normal": [[n, n]], "add": [tf.zeros([n, 1]), tf.zeros([n])],
    "matmul": [tf.zeros([n, 1]), tf.zeros([1, n])],
}.items():
    try:
        getattr(tf, op)(*arguments)
    except ValueError as error:
        assert op in str(error) and "memory" in str(error), error
    else:
        raise AssertionError(op)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_running_out_of_memory_names_the_op():
    run = subprocess.run([sys.executable, "-c", OUT_OF_MEMORY], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
