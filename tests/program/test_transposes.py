"""Channels-first programs keep their images channels-last, and their results keep their bits."""

import collections
import random

import numpy as np
import pytest

import minitf as tf
from minitf import backends
from minitf.program.compiling import CompiledProgram
from minitf.program.lowering.lower import lower
from minitf.program.passes import optimize
from minitf.program.traces import trace_call
from tests.program.test_window_passes import noise

pytestmark = pytest.mark.skipif(not backends.is_compiled(), reason="needs the compiled kernels")
SHAPE, COLUMN = (2, 5, 12, 9), (5, 1, 1)


def first(images):
    return images.transpose([0, 3, 1, 2])


def last(x):
    return x.transpose([0, 2, 3, 1])


def conv(x):
    return first(tf.conv2d(last(x), noise(2, 2, x.shape[1], 5), 1, "same"))


def pool(x):
    return first(tf.max_pool(last(x), 2, 1, "same"))


def checked(f, *shapes):
    """The optimized program, once it is seen to give what `f` does, in the same layout."""
    examples = [noise(*shape) for shape in shapes]
    program = trace_call(f, tuple(examples), {})[1].program
    xs = [noise(*shape, seed=1) for shape in shapes]
    for found, expected in zip(CompiledProgram(program, [x.strides for x in xs])(xs, []), f(*xs)):
        np.testing.assert_array_equal(found.numpy(), expected.numpy(), strict=True)
        assert found.strides == expected.strides
    return optimize(program, is_compiled=True)


def count_ops(program):
    return collections.Counter(instruction.op for instruction in program.instructions)


PASSED = {
    "nothing": lambda y: y,
    "unary": tf.tanh,
    "number": lambda y: 2 / (1 + y * y),
    "each channel": lambda y: y * noise(y.shape[1], 1, 1),
    "each column": lambda y: y - noise(y.shape[3]),
    "residual": lambda y: tf.relu(y + conv(y)[:, :1]),
    "choice": lambda y: tf.where(y > 0, y, y.cast("int32").cast("float32")),
    "batch norm": lambda y: tf.batch_norm(y, noise(y.shape[1], 1, 1), 2),
    "padding": lambda y: tf.pad(y, [[0, 0], [1, 0], [0, 2], [3, 1]]),
    "mirror": lambda y: tf.mirror_pad(y, [[0, 0], [0, 0], [1, 1], [0, 1]], "symmetric"),
    "concat": lambda y: tf.concat([y, pool(y), -y], 1),
    "slice": lambda y: y[:, ::-2, :, ::2],
    "gather": lambda y: tf.gather(y, [0, 0, y.shape[2] - 1], axis=2),
    "maximum": lambda y: y - tf.max(y, [1, 3], keep_dims=True),
    "channels-last": lambda y: first(tf.exp(tf.tanh(last(y)))),
}
# The rounding of these follows the layout, or they need their axes as they are.
STOPPED = {
    "sum": lambda y: y * tf.mean(y, [2, 3], keep_dims=True),
    "sum of a view": lambda y: y + first(tf.sum(last(tf.relu(y)), [1, 2], keep_dims=True)),
    "sum of a slice": lambda y: y + tf.sum(tf.relu(y)[:, :, ::2]),
    "product": lambda y: y + tf.tanh(y)[:, :, :1] @ noise(y.shape[3], y.shape[3]),
    "reshape": lambda y: tf.tanh(y).reshape(y.shape[::-1]).transpose(),
    "more axes": lambda y: (y + tf.ones([2, 1, 1, 1, 1]))[0],
    "another order": lambda y: y * y[:, :, :1, :1].transpose([0, 1, 3, 2]),
    "softmax": tf.softmax,
}


@pytest.mark.parametrize("between", PASSED.values(), ids=PASSED)
def test_only_the_first_and_last_transposes_are_left(between):
    ops = count_ops(checked(lambda x: [conv(between(conv(x)))], SHAPE))
    assert (ops["transpose"], ops["row_major"]) == (2, 0)


@pytest.mark.parametrize("between", STOPPED.values(), ids=STOPPED)
def test_other_ops_see_the_layout_that_they_do_op_by_op(between):
    checked(lambda x: [y := between(conv(x)), conv(y)], SHAPE)


def test_a_block_is_one_kernel_again():
    def block(x, bias):
        y = tf.batch_norm(conv(x) + bias, noise(*COLUMN), 2)
        return [conv(tf.pad(tf.relu6(y), [[0, 0], [0, 0], [1, 1], [1, 1]]))]

    program = checked(block, SHAPE, COLUMN)
    assert count_ops(program)["fused_convolve"] == 1
    assert not count_ops(program).keys() & {"fused", "batch_norm", "embed", "row_major"}


def test_an_argument_is_transposed_to_meet_the_images():
    checked(lambda x, other: [conv(conv(x) + other), other * conv(x)], SHAPE, SHAPE)


def test_transposes_that_touch_no_window_op_stay():
    program = checked(lambda x: [last(tf.relu(first(x)))], SHAPE)
    assert [step.name for step in lower(program, [noise(*SHAPE).strides]).steps] == ["relu"]


@pytest.mark.parametrize("seed", range(25))
def test_random_chains_and_their_gradients(seed):
    steps = random.Random(seed).choices([*PASSED.values(), *STOPPED.values(), conv, pool], k=5)

    def forward(x):
        values = [conv(x)]
        for step in steps:
            values.append(step(values[-1]))
        return values[seed % 3 :: 3]

    checked(lambda x: [*forward(x), tf.grad(lambda x: forward(x)[-1].square().sum())(x)], SHAPE)
