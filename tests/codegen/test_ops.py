"""Exported files against the engine. They run on other values than they were traced on."""

import numpy as np
import pytest

import minitf as tf
from minitf.backends.python_scalars import ELEMENTWISE
from minitf.codegen.loops.kernels import KERNELS
from minitf.core.recorders import Recorder
from tests.codegen.running import (
    arrays_of,
    assert_close,
    assert_exports,
    call,
    compiled,
    run_python,
)
from tests.ops.table import ALL_CASES, normalization

# Their results' shapes depend on the values. Dropout is refused too, unless its rate is 0.
REFUSED = {"image.non_max_suppression_with_score", "setdiff1d", "unique", "ragged_range"}
# These run on NumPy's own routines.
LAPACK = ["cholesky", "det", "eigh", "inv", "slogdet", "solve", "svd", "triangular_solve"]
REFUSED |= {"lgamma", *(f"linalg.{name}" for name in LAPACK)}
EXPORTED = [case for case in ALL_CASES if case.op not in {*REFUSED, "dropout"}]
# A batch norm layer in training moves its averages: see test_state.py.
EXPORTED = [case for case in EXPORTED if case.function is not normalization._by_batch]


def value_and_gradients(case):
    def results(*xs):
        found = case.function(*xs)
        return list(found) if isinstance(found, list | tuple) else [found]

    def total(*xs):
        return tf.add_n([y.sin().sum() for y in results(*xs)])

    return lambda *xs: [*results(*xs), *tf.grads(total)(list(xs))]


def export_case(case, path, **options):
    inputs = [x.astype(np.float32) for x in case.inputs]
    f = value_and_gradients(case)
    tf.export(f, tuple(np.flip(x) * np.float32(0.9) for x in inputs), path, **options)
    return inputs, arrays_of(f(*map(tf.tensor, inputs)))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Every case in one translation unit, which their prefixes make possible."""
    folder = tmp_path_factory.mktemp("table")
    data = [export_case(c, folder / f"{i}.c", prefix=f"case{i}") for i, c in enumerate(EXPORTED)]
    (folder / "all.c").write_text("".join(f'#include "{i}.c"\n' for i in range(len(data))))
    return compiled([folder / "all.c"], folder / "all.so"), data


@pytest.mark.parametrize("number", range(len(EXPORTED)), ids=[case.op for case in EXPORTED])
def test_each_op_and_its_gradient_in_c(number, library):
    inputs, expected = library[1][number]
    assert_close(call(getattr(library[0], f"case{number}_predict"), inputs, expected), expected)


@pytest.mark.parametrize("case", EXPORTED, ids=lambda case: case.op)
def test_each_op_and_its_gradient_in_python(case, tmp_path):
    inputs, expected = export_case(case, tmp_path / "f.py")
    assert_close(run_python(tmp_path / "f.py", inputs, expected), expected)


@pytest.mark.parametrize("case", [c for c in ALL_CASES if c.op in REFUSED], ids=lambda c: c.op)
def test_the_other_ops_are_refused(case, tmp_path):
    with pytest.raises(ValueError, match=r"export: .*line \d+ of"):
        export_case(case, tmp_path / "f.c")


SPECIAL = np.float32([0, -0.0, 1, -1, 0.5, 2.5, -3, 7, 100, -100, 3e38, np.inf, -np.inf, np.nan])
INTEGERS = np.int32([0, 1, -1, 2, 3, -7, 31, 2**31 - 1, -(2**31)])
SIDES = ("left", "right")
UNARY = """neg abs sign floor ceil round sqrt exp expm1 log log1p sin cos tan asin acos atan sinh
    cosh tanh asinh acosh atanh erf sigmoid softplus relu""".split()  # noqa: SIM905
BINARY = """add sub mul maximum minimum equal not_equal less less_equal greater
    greater_equal""".split()  # noqa: SIM905


def on_special_floats(x):
    a, b = x[:, None], x[None, :]
    results = [getattr(tf, name)(x) for name in UNARY]
    results += [getattr(tf, name)(a, b) for name in [*BINARY, "div", "mod", "pow", "atan2"]]
    pairs = tf.stack([a + 0 * b.is_nan(), b + 0 * a.is_nan()], 2)
    results += [f(pairs, 2) for f in (tf.max, tf.min, tf.argmax, tf.argmin)]
    results += [x.cast("int32"), x.cast("bool"), tf.floor_div(a[:10], b), x * -np.inf, x + np.nan]
    results += [*tf.topk(x, 5), tf.max_pool(x.reshape([1, 2, 7, 1]), 2, 1, "same")]
    results += [tf.argsort(x), tf.argsort(x[::-1])]
    return results + [tf.searchsorted(tf.topk(x, 14).values[::-1], x, side) for side in SIDES]


def on_integers(n):
    a, b = n[:, None], n[None, :]
    divisor, odd, small = tf.where(b == 0, b + 5, b), n % 2 == 1, n % 5
    results = [
        -n,
        abs(n),
        tf.sign(n),
        tf.relu(n),
        a // divisor,
        tf.div(a, divisor),
        a % divisor,
        divisor**a,
    ]
    results += [getattr(tf, name)(a, b) for name in [*BINARY, "bitwise_and"]]
    results += [f(n) for f in (tf.sum, tf.prod, tf.max, tf.argmin, tf.cumsum, tf.cumprod)]
    results += [a @ b, odd & (n > 0), odd | ~odd, odd == odd, odd.cast("float32"), odd.all()]
    results += [n + -(2**31), tf.one_hot(small, 5), tf.bincount(small, [], 5), n.cast("bool")]
    return results + [tf.tensor_scatter_update(n, small[:4, None], n[4:8])]


def test_special_floats(tmp_path):
    assert_exports(on_special_floats, [SPECIAL], tmp_path)


def test_integers_wrap_and_round_as_in_the_engine(tmp_path):
    assert_exports(on_integers, [INTEGERS], tmp_path)


def test_those_tests_reach_every_kernel():
    class Listener(Recorder):
        wants_every_step = True

        def record(self, call):
            heard.add(call.primitive.name)

    heard = {"copy"}
    with Listener():
        on_special_floats(tf.tensor(SPECIAL))
        on_integers(tf.tensor(INTEGERS))
        for case in EXPORTED:
            value_and_gradients(case)(*(tf.tensor(x, dtype="float32") for x in case.inputs))
        second_order_of_pooling(tf.ones([1, 3, 4, 2]))
    assert set(ELEMENTWISE) <= KERNELS and KERNELS - heard == set()


def second_order_of_pooling(x):
    gradient = tf.grad(lambda x: tf.max_pool(x, 2, 1, "same").sin().sum())
    return tf.grad(lambda x: gradient(x).square().sum())(x)


X = np.random.default_rng(0).normal(size=(1, 3, 4, 2)).astype(np.float32)
W = tf.tensor(np.random.default_rng(1).normal(size=(4, 4)).astype(np.float32))


@tf.custom_grad
def doubled_gradient(x):
    return x.sin(), lambda dy: 2 * dy


FUNCTIONS = {
    "second order": second_order_of_pooling,
    "forward mode": lambda x: tf.jvp(lambda x: x.exp().sum(1), [x], [x]),
    "custom_grad": tf.value_and_grad(lambda x: doubled_gradient(x * x).sum()),
    "checkpoint": tf.grad(lambda x: tf.checkpoint(lambda y: (y * y).tanh())(x).sum()),
    "the input itself, twice": lambda x: (x, x),
    "a result twice, and its view": lambda x: [y := x.exp(), y, y.T, y + 1],
    "only a constant": lambda x: W + 1,
    "empty tensors": lambda x: [x[:0] + 1, x[:0].sum(0), tf.concat([x[:, :0], x], 1)],
    "an empty product": lambda x: x[0, :, :0, 0] @ x[0, :0, :, 0],
    "a result and its own transpose": lambda x: ((y := x[0, :2, :2, 0].exp()) + y.T).exp().sum(0),
    "a result and its own reverse": lambda x: ((y := x.exp()) * y[:, ::-1]).sum(1),
    "a weight and its transpose": lambda x: x[0, :, :, 0] @ W @ W.T @ W[::-1, ::2],
    "a long chain": lambda x: sum((x * k).sin() for k in range(20)),
    "seven pieces": lambda x: tf.concat([x * k for k in range(8)], 3),
    "negative numbers": lambda x: -(-x - -2.0) * -1.5,
    "rank 7": lambda x: tf.tile(x.reshape([1, 3, 2, 2, 2, 1, 1]), [2] * 7).T.sum([0, 1, 3, 5]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_awkward_functions(name, tmp_path):
    assert_exports(FUNCTIONS[name], [X], tmp_path)


@pytest.mark.parametrize("odd", [np.inf, np.nan])
def test_padding_is_zeros_even_beside_an_infinity(odd, tmp_path):
    filters = np.ones((3, 3, 2, 1), np.float32)
    filters[0, 0, 0] = odd

    def f(x, w):
        gradient = tf.grad(lambda w: (tf.conv2d(x, w, 1, "same") * odd).sum())(w)
        return [gradient, *(tf.conv2d(x, each, 1, "same") for each in (w, filters))]

    assert_exports(f, [abs(X), filters], tmp_path)


def test_scalars_and_unused_inputs(tmp_path):
    assert_exports(lambda a, unused, b: a * b, [np.float32(3), X, np.float32(-2)], tmp_path)


def test_a_long_sum_does_not_drift(tmp_path):
    assert_exports(tf.sum, [np.full(300_000, 0.1, np.float32)], tmp_path)


def test_a_long_dot_product_does_not_drift(tmp_path):
    assert_exports(lambda x: x @ x.T, [np.full((1, 200_000), 0.1, np.float32)], tmp_path)


def test_a_quotient_of_zero_keeps_its_sign(tmp_path):
    assert_exports(lambda x: [1 / (x // 2), 1 / (x // -2)], [np.float32([0, -0.0, -0.2])], tmp_path)


def test_a_long_running_total_does_not_drift(tmp_path):
    assert_exports(lambda x: tf.cumsum(x)[-1], [np.full(100_000, 0.1, np.float32)], tmp_path)
