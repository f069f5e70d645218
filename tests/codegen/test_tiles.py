"""Products in C, at sizes that leave rows and columns over, with all that can be fused to them."""

import shutil

import numpy as np
import pytest

import minitf as tf
from tests.codegen.running import arrays_of, assert_close, c_text, call, compiled, stated
from tests.codegen.test_differential import run_sanitized


def normal(*shape):
    values = np.random.default_rng(shape).normal(size=shape)
    return tf.tensor(values.astype(np.float32))


def pooled(x, size=2, strides=2, pad="valid"):
    return tf.max_pool(x, size, strides, pad)


def channels_first(x):
    y = tf.conv2d(x.transpose([0, 2, 3, 1]), normal(3, 3, 5, 9), 1, "same").transpose([0, 3, 1, 2])
    y = (y + normal(9, 1, 1)).relu().transpose([0, 2, 3, 1])
    return pooled(y).transpose([0, 3, 1, 2])


def residual(x):
    y = x.sin()
    return (tf.conv2d(y, normal(3, 3, 8, 8), 1, "same") + y).relu().sum(1)


def conv(x, *shape, strides=1, pad="same", **options):
    return tf.conv2d(x, normal(*shape), strides, pad, **options) + normal(shape[-1])


CASES = {  # with the shape of the input, and how many functions it comes to
    "one row": (lambda x: (x @ normal(7, 155) + normal(155)).relu(), (1, 7), 1),
    "two rows": (lambda x: x @ normal(70, 5).T, (2, 5), 1),
    "seven rows": (lambda x: (x @ normal(3, 43)) * normal(7, 1) > 0, (7, 3), 1),
    "a sequence": (
        lambda x: (x.reshape([10, 4]) @ normal(4, 17)).reshape([2, 5, 17]) + 1,
        (40,),
        1,
    ),
    "batches": (lambda x: tf.matmul(x, x, transpose_b=True) / 2, (2, 9, 3), 1),
    "batches of weights": (lambda x: x @ normal(2, 3, 18), (2, 1, 3), 1),
    "weights on the left": (lambda x: normal(6, 4) @ x, (4, 9), 1),
    "two products": (lambda x: x @ normal(4, 9) + x[:, :3] @ normal(3, 9), (1, 4), 2),
    "weights at two tile sizes": (lambda x: [y @ normal(2, 70) for y in (x, x[:1])], (4, 2), 2),
    "a long sum": (lambda x: x @ normal(17_000, 9) / 200, (2, 17_000), 1),
    "few channels": (lambda x: pooled(conv(x, 3, 3, 1, 19)).relu(), (2, 7, 9, 1), 2),
    "pooled last": (lambda x: pooled(conv(x, 3, 3, 5, 35).relu()), (1, 6, 5, 5), 1),
    "overlapping pools": (lambda x: pooled(conv(x, 1, 1, 2, 8), 2, 1), (1, 4, 4, 2), 2),
    "padded pools": (lambda x: pooled(conv(x, 1, 1, 2, 8), pad="same"), (1, 5, 5, 2), 2),
    "strided": (lambda x: conv(x, 3, 2, 5, 12, strides=[2, 3]), (1, 8, 19, 5), 1),
    "dilated": (lambda x: conv(x, 3, 3, 5, 3, dilations=2), (1, 7, 2, 5), 1),
    "a batch of pixels": (lambda x: conv(x, 3, 3, 6, 8), (5, 1, 1, 6), 1),
    "depthwise": (
        lambda x: tf.depthwise_conv2d(x, normal(3, 3, 27, 1), 2, "same"),
        (1, 9, 9, 27),
        1,
    ),
    "average": (lambda x: tf.avg_pool(x, 3, 2, "same"), (1, 5, 8, 10), 1),
    "1-D": (lambda x: tf.conv1d(x, normal(4, 5, 20), 1, "same"), (1, 11, 5), 1),
    "3-D": (lambda x: tf.conv3d(x, normal(2, 3, 2, 5, 9), 1, "same"), (1, 3, 5, 2, 5), 1),
    "channels first": (channels_first, (1, 5, 4, 6), 3),
    "residual": (residual, (1, 3, 5, 8), 3),
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, runs = tmp_path_factory.mktemp("tiles"), []
    for i, (f, shape, _) in enumerate(CASES.values()):
        tf.export(f, tf.zeros(shape), folder / f"{i}.c", prefix=f"f{i}")
        runs.append((i, [normal(*shape).numpy()], arrays_of(f(normal(*shape)))))
    (folder / "all.c").write_text("".join(f'#include "{i}.c"\n' for i in range(len(runs))))
    return folder, runs


def test_what_is_fused(exported):
    counts = [(exported[0] / f"{i}.c").read_text().count("static void") for i in range(len(CASES))]
    assert dict(zip(CASES, counts)) == {name: case[2] for name, case in CASES.items()}


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_tiles_stay_inside_their_arrays(exported):
    for (_, _, expected), found in zip(exported[1], run_sanitized(*exported), strict=True):
        assert_close([y.reshape(like.shape) for y, like in zip(found, expected)], expected)


def test_the_widest_vectors_give_the_same(exported):
    folder, runs = exported
    library = compiled([folder / "all.c"], folder / "all.so", "-D__AVX__")
    for i, inputs, expected in runs:
        assert_close(call(getattr(library, f"f{i}_predict"), inputs, expected), expected)


def test_a_pooled_convolution_needs_no_memory_for_its_whole_result(tmp_path):
    text = c_text(lambda x: pooled(conv(x, 3, 3, 8, 16).relu()), tf.zeros([1, 8, 8, 8]), tmp_path)
    assert (stated("RAM", text), stated("Weights", text)) == (0, (9 * 8 + 1) * 16 * 4)
