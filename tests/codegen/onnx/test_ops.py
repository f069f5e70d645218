"""Exported ONNX against the engine. It runs on other values than it was traced on."""

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import minitf as tf
from minitf.codegen.loops.kernels import KERNELS
from minitf.codegen.onnx.building import RULES
from tests.codegen import test_ops as shared
from tests.codegen.onnx.running import assert_exports, assert_same, run, session_of
from tests.io.onnx.building import loaded, parsed
from tests.ops.table import ALL_CASES


@pytest.fixture
def path(tmp_path):
    return tmp_path / "f.onnx"


# tests/peers/test_onnx_export.py has the whole table.
@pytest.mark.parametrize("case", shared.EXPORTED[::4], ids=lambda case: case.op)
def test_ops_and_their_gradients(case, path):
    inputs, expected = shared.export_case(case, path)
    assert_same(run(session_of(path), inputs), expected)


@pytest.mark.parametrize(
    "case", [c for c in ALL_CASES if c.op in shared.REFUSED], ids=lambda c: c.op
)
def test_the_other_ops_are_refused(case, path):
    with pytest.raises(ValueError, match=r"export: .*line \d+ of"):
        shared.export_case(case, path)
    assert list(path.parent.iterdir()) == []


def test_whatever_goes_out_as_c_has_a_rule():
    assert {"copy"} >= KERNELS - set(RULES)


@pytest.mark.parametrize("name", shared.FUNCTIONS)
def test_awkward_functions(name, path):
    assert_exports(shared.FUNCTIONS[name], [shared.X], path)


def test_special_floats(path):
    def f(x):
        a, b = x[:, None], x[None, :]
        results = [getattr(tf, name)(x) for name in shared.UNARY]
        results += [
            getattr(tf, name)(a, b) for name in [*shared.BINARY, "div", "mod", "pow", "atan2"]
        ]
        results += [x.cast("int32"), x.cast("int64"), x.cast("bool"), tf.floor_div(a[:10], b)]
        pairs = tf.stack([a + 0 * b.is_nan(), b + 0 * a.is_nan()], 2)
        results += [f(pairs, 2) for f in (tf.max, tf.min, tf.argmax, tf.argmin)]
        ordered = tf.tensor(np.sort(shared.SPECIAL))
        return results + [tf.searchsorted(ordered, x, side) for side in shared.SIDES]

    assert_exports(f, [shared.SPECIAL], path)


def test_a_determinant_and_a_graphs_fourier_transform(path):
    model = loaded(parsed("g (float[3, 4, 2] x) => (float[3, 4, 2] y) { y = DFT(x) }"))
    assert_exports(lambda x: [model(x[0]), tf.linalg.det(x[0, :, :2])], [shared.X], path)


def test_tiny_arguments_keep_their_precision(path):
    x = np.float32([1e-10, -1e-7, 1e-4])
    tf.export(lambda x: [x.log1p(), x.expm1()], x, path)
    np.testing.assert_allclose(run(session_of(path), [x]), [np.log1p(x), np.expm1(x)], rtol=1e-5)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integers_wrap_and_round_as_in_the_engine(dtype, path):
    def f(n):
        pooled = tf.max_pool(n.cast("int32").reshape([1, 3, 3, 1]), 2, 1, "same")
        return [*shared.on_integers(n), n**3, pooled, tf.argsort(n), *tf.topk(n % 3, 4)]

    assert_exports(f, [shared.INTEGERS.astype(dtype)], path)


@pytest.mark.parametrize("seed", range(9))
def test_windows_of_any_geometry(seed, path):
    random = np.random.default_rng(seed)
    size, steps = random.integers(1, 4, (2, 2)).tolist()
    steps, gaps = (steps, 1) if seed % 3 else (1, steps)
    pad = [[0, 0], *random.integers(0, 4, (2, 2)).tolist(), [0, 0]]

    def f(x, w):
        results = [
            conv(x, w, steps, pad, dilations=gaps) for conv in (tf.conv2d, tf.depthwise_conv2d)
        ]
        results += [tf.pool(x, size, kind, pad, gaps, steps) for kind in ("max", "avg")]
        return [tf.where(y.is_finite(), y, 7) for y in results]

    def gradients(x, w):
        return tf.grads(lambda x, w: tf.add_n([y.sin().sum() for y in f(x, w)]))([x, w])

    inputs = [random.normal(size=s).astype(np.float32) / 3 for s in [(2, 8, 7, 3), (*size, 3, 2)]]
    assert_exports(lambda x, w: [*f(x, w), *gradients(x, w)], inputs, path)


FAULTS = {
    "past the end": (lambda n: tf.gather(tf.range(0, 3), n), 3, "out of range"),
    "a negative index": (lambda n: tf.gather(tf.range(0, 3), n), -1, "out of range"),
    "a scatter": (lambda n: tf.scatter_nd(n[:, None], [1.0], [3]), -1, "out of range"),
    "an unused gather": (lambda n: [tf.gather(tf.range(0, 3), n), n > 0][1], -1, "out of range"),
    "a divisor": (lambda n: 6 // n, 0, "divided by zero"),
    "a power": (lambda n: n ** (n - 1), 0, "divided by zero"),
    "a cast": (lambda n: n.cast("int32"), 2**31, "does not fit"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_what_raises_here_fails_there(name, path):
    f, bad, message = FAULTS[name]
    assert_exports(f, [np.int64([2])], path)
    with pytest.raises((IndexError, ValueError, ZeroDivisionError)):
        f(tf.tensor([bad], dtype="int64"))
    with pytest.raises(InvalidArgument, match=f"{message}|indices element out of data bounds"):
        run(session_of(path), [np.int64([bad])])
