"""Products with constant weights, which a program packs once, on each build of the kernels."""

import numpy as np
import pytest

import minitf as tf
from minitf.program.lowering.lower import lower
from minitf.program.lowering.products import MANY_ROWS
from minitf.program.passes import optimize
from minitf.program.sharing import SAMPLES, shared
from minitf.program.traces import trace_call
from tests.backends import test_kernels_programs
from tests.backends.test_kernels_programs import assert_same, compiled

build = test_kernels_programs.build  # the fixture


def noise(*shape, dtype="float32"):
    return tf.tensor(np.random.default_rng(shape).normal(size=shape), dtype=dtype)


def lowered(f, x):
    return lower(optimize(trace_call(f, (x,), {})[1].program, True), [x.strides])


def check(build, f, x):
    run, expected = compiled(f, [x]), f(x)
    for count in (1, 3):
        build.set_num_threads(count)
        assert_same(run(x), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("depth", "columns"), [(1, 2), (9, 1), (7, 48), (300, 70), (40, 290)])
def test_matmul(build, dtype, depth, columns):
    w, turned = noise(depth, columns, dtype=dtype), noise(columns, depth, dtype=dtype)

    def f(x):
        heights = [x[0, :rows] @ w for rows in (1, 2, 3, 5, 7, 49)]
        batches = [x @ w, x[:, :1] @ w, -x[:, :1] @ w, x[:, 2:5] @ tf.stack([w, -w])]
        return [*heights, *batches, tf.matmul(x, turned, False, True), x[0] @ w[::-1] + x[1] @ w]

    check(build, f, noise(2, 50, depth, dtype=dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("images", "size", "outputs", "how"),
    [
        ((2, 7, 7, 33), 3, 70, (1, "same")),  # deeper than a block
        ((1, 9, 8, 3), 5, 16, (2, "same")),
        ((1, 9, 8, 3), 2, 1, (1, "valid", "NHWC", 2)),
        ((1, 1, 1, 4), 3, 5, (1, "same")),  # mostly padding
        ((1, 6, 6, 8), 1, 260, (2, "valid")),
        ((1, 5, 3, 8), 1, 35, (1, "valid")),  # this and the rest are matrix products
        ((1, 1, 1, 70), 1, 35, (1, "valid")),
        ((1, 5, 3, 70), 1, 1, (1, "valid")),
        ((1, 1, 1, 1), 1, 1, (1, "valid")),
        ((1, MANY_ROWS, 1, 3), 1, 4, (1, "valid")),
    ],
)
def test_convolution(build, dtype, images, size, outputs, how):
    w = noise(outputs, images[-1], size, size, dtype=dtype).transpose([2, 3, 1, 0])
    bias = noise(outputs, dtype=dtype)

    def f(x):
        return [tf.conv2d(x[:, ::-1], w, *how), tf.relu(tf.conv2d(x, w, *how) + bias)]

    check(build, f, noise(*images, dtype=dtype))


def test_a_convolution_by_constants_needs_no_python(build):
    w = noise(3, 3, 4, 4)
    steps = lowered(lambda x: tf.conv2d(x, w, 1, "valid"), noise(1, 5, 5, 4)).steps
    assert [step.kind for step in steps] == ["convolve"]


def test_programs_for_other_shapes_hold_no_more_weights(build):
    w, table = noise(3, 3, 64, 64), noise(300, 64)

    def f(x):  # one weight is folded and then packed, and the other just folded
        return [tf.conv2d(x, w * 2, 1, "same"), x[0, 0, 0] + (table + 1)]

    programs, held = [lowered(f, noise(1, n, n, 64)) for n in (2, 3, 4)], []
    for program in programs:
        constants = [b.constant for b in program.buffers if b.constant is not None]
        held.append({id(each): each.size for each in constants if each.size > 1})
    assert held[0] == held[1] == held[2]
    assert sorted(held[0].values()) == [table.size, w.size]


@pytest.mark.parametrize("shape", [(1, 1), (500, 1)], ids=["broadcast", "narrow"])
def test_packing_does_not_swell_a_constant(build, shape):
    w = noise(2, 2, *shape).broadcast_to([2, 2, 500, 500 // shape[0]])

    def f(x):
        return [tf.conv2d(x, w, 1, "same"), x @ w[0, 0]]

    x = noise(1, 2, 2, 500)
    check(build, f, x)
    assert max(b.size for b in lowered(f, x).buffers if b.constant is not None) <= w.storage.size


def test_only_the_same_bits_are_shared():
    zeros, other = np.zeros(4 * SAMPLES), np.zeros(4 * SAMPLES)
    other[1] = -0.0  # which no sample sees
    assert shared(zeros) is zeros and shared(other) is other and shared(zeros.copy()) is zeros
