"""What a table of float cases cannot say: promotion, whole and complex numbers, NaN and ties."""

import itertools
import operator

import numpy as np
import pytest

import minitf as tf
from tests.ops.op_helpers import assert_matches

pytestmark = pytest.mark.usefixtures("backend")
LADDER = ["bool", "int32", "float32", "float64"]
NAN, INF = np.nan, np.inf


def ints(*values):
    return tf.tensor(list(values), dtype="int32")


@pytest.mark.parametrize("op", ["add", "sub", "mul", "div", "mod", "pow", "maximum", "minimum"])
def test_the_wider_dtype_wins(op):
    for left, right in itertools.product(LADDER, repeat=2):
        a, b = tf.tensor([1, 0]).cast(left), tf.ones([2], right)
        floor = "bool" if op == "mul" else "int32"  # only a product of masks is a mask
        expected = getattr(tf, op)([1, 0], [1, 1]).numpy()
        assert_matches(getattr(tf, op)(a, b), expected, max(left, right, floor, key=LADDER.index))


def test_named_ops_floor_int32_and_take_python_numbers_as_floats():
    assert_matches(tf.div(ints(9, -9, 9), ints(4, 4, -4)), [2, -3, -3], "int32")
    assert_matches(tf.add(ints(9), 1), [10], "float32")
    assert tf.add(np.zeros(1), 0.1).item() == 0.1


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "ge", "eq", "ne"]
)
@pytest.mark.parametrize("other", [2, 3, 2.0, 1.5])
def test_operators_follow_python(name, other):
    op, values = getattr(operator, name), [7, 2, 1] if name == "pow" else [7, -5, 2]
    for found, expected in [
        (op(ints(*values), other), [op(value, other) for value in values]),
        (op(other, ints(*values)), [op(other, value) for value in values]),
        (
            op(np.array(other, f"{type(other).__name__}32"), ints(*values)),
            [op(other, v) for v in values],
        ),
    ]:
        dtype = {bool: "bool", int: "int32", float: "float32"}[type(expected[0])]
        assert_matches(found, expected, dtype)


@pytest.mark.parametrize("op", [operator.and_, operator.or_, operator.xor])
def test_bit_operators_follow_python(op):
    values = [12, -7, 2**31 - 1, -(2**31)]
    assert_matches(op(ints(*values), 10), [op(value, 10) for value in values], "int32")
    assert_matches(op(tf.tensor([True, False]), True), [op(True, True), op(False, True)], "bool")


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
@pytest.mark.parametrize("vast", [2**31, -(2**31) - 1, np.int64(2**40), 2**2000], ids=range(4))
def test_integers_compare_with_any_integer(name, vast):
    op, values = getattr(operator, name), [-(2**31), 0, 2**31 - 1]
    assert_matches(op(ints(*values), vast), [op(value, vast) for value in values], "bool")


def test_powers_follow_python():
    assert_matches(ints(2, 4) ** -1, [0.5, 0.25], "float32")
    for power in (2, 3):
        assert_matches(tf.tensor([True, False]) ** power, [1, 0], "int32")


@pytest.mark.parametrize(
    "op", ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
)
def test_comparisons(op):
    a, b = [1, 2, 3, NAN], [2, 2, 2, NAN]
    for name in (op, f"{op}_strict"):
        assert_matches(getattr(tf, name)(a, b), getattr(np, op)(a, b), "bool")


@pytest.mark.parametrize(
    ("op", "b", "da", "db"),
    [
        (tf.mul, ints(2, 5), [2, 5], [7, -3]),
        (tf.sub, ints(2), [1, 1], [-2]),
        (tf.div, ints(2, 5), [1 / 2, 1 / 5], [-7 / 4, 3 / 25]),
        (tf.div, tf.tensor([True, True]), [1, 1], [-7, 3]),
        (tf.mod, ints(2, 5), [1, 1], [-3, 1]),
        (tf.pow, ints(2, 3), [14, 27], [49 * np.log(7), 0]),
        (tf.floor_div, ints(2, 5), [0, 0], [0, 0]),
    ],
)
def test_whole_numbers_have_float_gradients(op, b, da, db):
    for found, expected in zip(tf.grads(op)([ints(7, -3), b]), (da, db)):
        assert_matches(found, expected, "float32")


def test_int32_division_has_the_curvature_and_tangent_of_true_division():
    assert_matches(tf.grad(tf.grad(lambda b: tf.div(ints(7), b)))(ints(2)), [14 / 8], "float32")
    tangent = tf.jvp(tf.div, [ints(7), ints(2)], [tf.tensor([1]), tf.tensor([3])])[1]
    assert_matches(tangent, [1 / 2 - 3 * 7 / 4], "float32")


@pytest.mark.parametrize(
    "op", [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow]
)
def test_complex_arithmetic(op):
    a, b = np.array([[1 + 2j], [-3 + 0.5j]]), np.array([2 - 1j, 4j, 1.5])
    assert_matches(op(tf.complex(a.real, a.imag), b), op(a, b), "complex64")
    assert_matches(op(ints(1, 2, 3), b), op(np.array([1, 2, 3]), b), "complex64")

    def parts(re, im):
        z = tf.complex(re, im)
        y = op(z * z, z + (2 - 1j))
        return [tf.real(y), tf.imag(y), tf.abs(y)]

    # complex64 is single precision, so only a long step shows the slope.
    assert tf.gradcheck(parts, [0.7], [-1.3], step=1e-2, rtol=2e-3, atol=2e-3)


def test_complex_powers_of_zero():
    assert_matches(tf.pow(0j, [0, 2, 1 + 1j]), [1, 0, 0], "complex64")
    assert tf.pow(0j, -1).is_nan()
    slopes = tf.grads(tf.pow)([tf.tensor(0j), tf.tensor(2 + 0j)])
    assert [slope.item() for slope in slopes] == [0, 0]


@pytest.mark.parametrize("op", ["prod", "cumprod"])
def test_complex_products(op):
    z = np.array([1 + 2j, -0.5 + 1j, 0.5 - 1j])
    assert_matches(getattr(tf, op)(z), getattr(np, op)(z), "complex64")

    def parts(re, im):
        y = getattr(tf, op)(tf.complex(re, im))
        return [tf.real(y), tf.imag(y)]

    assert tf.gradcheck(parts, z.real, z.imag, step=1e-2, rtol=2e-3, atol=2e-3)


@pytest.mark.parametrize(
    "op",
    [
        "add",
        "sub",
        "mul",
        "div",
        "floor_div",
        "mod",
        "pow",
        "maximum",
        "minimum",
        "atan2",
        "squared_difference",
        "div_no_nan",
    ],
)
def test_nan_spreads_from_either_side(op):
    assert tf.is_nan(getattr(tf, op)([NAN, 2, 2], [3, NAN, 3])).array() == [True, True, False]


@pytest.mark.parametrize(
    "op",
    ["relu", "relu6", "elu", "leaky_relu", "sign", "step", "sigmoid", "softplus", "max", "min"],
)
def test_nan_is_not_dropped(op):
    assert tf.is_nan(getattr(tf, op)([-1, NAN, 9])).sum().item() == 1


def test_float_division_by_zero():
    assert_matches(tf.div([3, -3, 0], 0), [INF, -INF, NAN], "float32")
    assert_matches(tf.div_no_nan([3, 0, 3], [0, 0, 2]), [0, 0, 1.5], "float32")
    assert [g.array() for g in tf.grads(tf.div_no_nan)([tf.ones([1]), tf.zeros([1])])] == [[0], [0]]


def test_powers_of_zero_and_negative_bases():
    base, exp = tf.tensor([0, 0, -2, -2]), tf.tensor([0, 2, 3, 0.5])
    assert_matches(tf.pow(base, exp), [1, 0, -8, NAN], "float32")
    by_base, by_exp = tf.grads(tf.pow)([base, exp])
    assert_matches(by_base, [0, 0, 12, NAN], "float32")
    assert_matches(by_exp, [0, 0, 0, 0], "float32")


def test_ties():
    for op in (tf.maximum, tf.minimum):
        assert [g.item() for g in tf.grads(op)([tf.scalar(4), tf.scalar(4)])] == [1, 0]
    assert tf.grad(tf.max)([5, 1, 5]).array() == [0.5, 0, 0.5]
    assert tf.grad(tf.min)([1, 1, 5]).array() == [0.5, 0.5, 0]


def test_a_product_has_a_gradient_at_zero():
    assert tf.grad(tf.prod)([3, 0, 5]).array() == [0, 15, 0]
    assert tf.gradcheck(tf.prod, [0.0, 0.0, 5.0])


@pytest.mark.parametrize("reduction", [tf.Reduction.MEAN, tf.Reduction.SUM_BY_NONZERO_WEIGHTS])
def test_no_examples_or_no_weight_is_no_loss(reduction):
    for losses, weights in [([], None), ([], []), ([3, 4], [0, 0])]:
        assert tf.losses.compute_weighted_loss(losses, weights, reduction).item() == 0
