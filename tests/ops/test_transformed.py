"""Every op under `jit` and `vmap`, forward and backward, on other values than were traced."""

import importlib
import re

import numpy as np
import pytest

import minitf as tf
from tests.ops.table import ALL_CASES, ALL_NO_DERIVATIVE, Case, normal
from tests.ops.test_table import OPS_CHECKED_BY_FORMULA, public_functions, results

# These read values into Python, to find the shape of their result or to work on text.
RUN_IN_PYTHON = {
    "argwhere", "broadcast_args", "ragged_range", "setdiff1d", "unique",
    "string.string_ngrams", "string.string_split",
}  # fmt: skip
# The primitives that `vmap` runs once for each example.
NO_BATCHING_RULE = {
    "random", "multinomial",  # each example has its own seed
    "last_writer", "non_max_suppression", "otsu",  # each is a loop in itself
}  # fmt: skip
SHARED_FILTERS_ONLY = {"convolve", "convolve_to_input"}  # their kernels take one set of filters
TAKE_NO_TENSOR = {
    "buffer", "cosine_window", "enclosing_power_of_two", "eye", "linspace", "ones", "range",
    "set_seed", "signal.hamming_window", "signal.hann_window", "zeros",
    "variable",  # it takes one out of the computation
}  # fmt: skip


def picks(x, count=3):
    """Indices below `count`, which vary with the values of x."""
    return (x.abs() * 100).cast("int32") % count


def words(x):
    return tf.gather(["to be", "or not", "be quick"], picks(x[0]))


def boxes(x):
    """Three that overlap too little to suppress each other."""
    return tf.tensor([[0, 0, 1, 1], [0, 2, 1, 3], [0, 4, 1, 5]]) + x[0, 0]


# How to call the ops that have no case in the table, and those whose indices are constants there.
CALLS = {
    "equal not_equal equal_strict not_equal_strict bitwise_and div mod pow":
        lambda op, x, y: op(picks(x), picks(y) + 1),
    "less less_equal greater greater_equal less_strict less_equal_strict greater_strict "
    "greater_equal_strict complex": lambda op, x, y: op(x, y),
    "logical_and logical_or logical_xor": lambda op, x, y: op(x > 1, y > 1),
    "logical_not all any argwhere": lambda op, x, y: op(x > 1),
    "is_nan is_inf is_finite": lambda op, x, y: op(tf.log(picks(x) - 1.0)),
    "argmax argmin argsort rfft spectral.rfft": lambda op, x, y: op(x),
    "fft ifft irfft spectral.fft spectral.ifft spectral.irfft":
        lambda op, x, y: op(tf.complex(x, y)),
    "signal.stft": lambda op, x, y: op(x.flatten(), 4, 2),
    "one_hot": lambda op, x, y: op(picks(x), 3),
    "random_normal random_standard_normal random_uniform truncated_normal":
        lambda op, x, y: x * op([3]),
    "random_gamma": lambda op, x, y: x * op([3], 2),
    "random_uniform_int": lambda op, x, y: x * op([3], 0, 9),
    "rand": lambda op, x, y: x * op([3], lambda: 0.5),
    "multinomial": lambda op, x, y: op(x, 4),
    "dropout": lambda op, x, y: op(x, 0.5),
    "image.non_max_suppression": lambda op, x, y: op(boxes(x), y[0], 2),
    "image.non_max_suppression_padded": lambda op, x, y: op(boxes(x), y[0], 2),
    "image.threshold": lambda op, x, y: op(x.abs().expand_dims(2) * 99, "otsu"),
    "broadcast_args": lambda op, x, y: op(picks(x[0], 9), [1]),
    "in_top_k": lambda op, x, y: op(x, picks(y[:, 0]).cast("float32"), 2),
    "lower_bound upper_bound": lambda op, x, y: op(x.abs().cumsum(1), y.abs() * 2),
    "searchsorted": lambda op, x, y: op(x[0].abs().cumsum(), y.abs() * 2),
    "math.confusion_matrix": lambda op, x, y: op(picks(x[0]), picks(y[0]), 3),
    "sparse.sparse_reshape": lambda op, x, y: op(picks(x.T), [3, 3], [9])[0],
    "string.static_regex_replace": lambda op, x, y: op(words(x), "o", "0"),
    "string.string_ngrams": lambda op, x, y: op(words(x), [0, 3], " ", [2], "", "", 0, False),
    "string.string_split": lambda op, x, y: op(words(x), " "),
    "string.string_to_hash_bucket_fast": lambda op, x, y: op(words(x), 99),
    "gather": lambda op, x, y: [
        op(x, picks(y), 1), op(x, picks(y).cast("int64"), 1, 1), op(x, picks(y[0, 0], 2)),
        x[picks(y, 2) - 2, picks(y)],
    ],
    "take_along_axis": lambda op, x, y: op(x, picks(y) - 1, 1),
    "gather_nd": lambda op, x, y: op(x, picks(y.T, 2)),
    "scatter_nd": lambda op, x, y: op(picks(y.T), x[0], [3, 3]),
    "tensor_scatter_update": lambda op, x, y: op(x, picks(y.T, 2), y[0]),
    "unsorted_segment_sum": lambda op, x, y: op(x.T, picks(y[0]), 4),
    "bincount": lambda op, x, y: op(picks(y[0]), x[0], 4),
    "fill": lambda op, x, y: op([2, 4], x[0, 0]),
}  # fmt: skip


def _case(name, call):
    op = public_functions()[name]
    return Case(name, lambda x, y: call(op, x, y), None, normal(2, 3), normal(2, 3))


# `_by_batch` builds a layer at each call, and that layer assigns to its moving statistics.
CASES = [case for case in ALL_CASES if case.function.__name__ != "_by_batch"]
CASES += [_case(name, call) for names, call in CALLS.items() for name in names.split()]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)


def test_no_op_is_left_out():
    called = {case.op for case in CASES}
    assert (set(ALL_NO_DERIVATIVE) | OPS_CHECKED_BY_FORMULA) - called == TAKE_NO_TENSOR


class Counted:
    """An op's results and then its gradients, and how many times Python has computed them."""

    def __init__(self, case):
        self.case, self.calls = case, []

    def __call__(self, *xs):
        self.calls.append(None)
        ys, pull_back = tf.vjp(lambda *xs: numeric(self.case.function(*xs)), *xs)
        if tf.get_backend() == "cython" or not ys:  # with no tape, some ops take another kernel
            return [*results(self.case.function(*xs)), *ys, *pull_back(ys)]
        return [*ys, *pull_back(ys)]


def numeric(ys):
    return [y for y in results(ys) if y.dtype != "string"]


def examples_of(case, numbers):
    return [[tf.tensor(x, dtype="float32") for x in case.other_inputs(n)] for n in numbers]


def one_by_one(f, examples):
    tf.set_seed(0)
    return [f(*example) for example in examples]


@pytest.fixture
def looped(monkeypatch):
    """The names of the primitives that `vmap` has run in a loop."""
    module, names = importlib.import_module("minitf.program.vmap"), set()
    apply_to_each = module._apply_to_each

    def spy(instruction, *others):
        names.add(instruction.op)
        return apply_to_each(instruction, *others)

    monkeypatch.setattr(module, "_apply_to_each", spy)
    return names


def assert_close(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if found.dtype == "string":
        assert found.array() == expected.array()
    else:
        np.testing.assert_allclose(found.numpy(), expected.numpy(), rtol=1e-4, atol=1e-4)


@every_case
@pytest.mark.filterwarnings("ignore:jit. .* runs op by op")
def test_jit_and_vmap_give_what_plain_calls_give(case, backend, looped):
    examples = examples_of(case, [0, 0, 0, 1])  # traces agree, even on what they should not hold
    expected = one_by_one(Counted(case), examples)

    f = Counted(case)
    for found, wanted in zip(one_by_one(tf.jit(f), examples), expected):
        for y, z in zip(found, wanted, strict=True):
            np.testing.assert_array_equal(y.numpy(), z.numpy(), strict=True)
    assert (len(f.calls) == 3) is (case.op not in RUN_IN_PYTHON)

    f, batch = Counted(case), [tf.stack(column) for column in zip(*examples)]
    if len({tuple(y.shape for y in ys) for ys in expected}) > 1:
        with pytest.raises(ValueError, match="one example gives"):
            tf.vmap(f)(*batch)
        return
    for y, column in zip(one_by_one(tf.vmap(f), [batch])[0], zip(*expected), strict=True):
        assert_close(y, tf.stack(column))
    assert (len(f.calls) == 2) is (case.op not in RUN_IN_PYTHON)
    assert looped <= NO_BATCHING_RULE | SHARED_FILTERS_ONLY


@pytest.mark.parametrize(
    "case",
    [case for case in CASES if len(case.inputs) > 1 and case.op not in RUN_IN_PYTHON],
    ids=lambda case: case.op,
)
def test_vmap_of_one_argument_while_the_others_are_shared(case, looped):
    shared, *examples = examples_of(case, [0, 1, 1, 2])
    for index in range(len(shared)):
        f, column = Counted(case), [example[index] for example in examples]

        def of_one(x, f=f, index=index):
            return f(*shared[:index], x, *shared[index + 1 :])

        (found,) = one_by_one(tf.vmap(of_one), [[tf.stack(column)]])
        assert len(f.calls) == 2
        for y, ys in zip(found, zip(*one_by_one(of_one, zip(column))), strict=True):
            assert_close(y, tf.stack(ys))
        assert looped <= NO_BATCHING_RULE | (SHARED_FILTERS_ONLY if index else set())


def _assign_narrowed(i):
    _INT32.assign(i)
    return _INT32 + 0


_INT32 = tf.variable([0], dtype="int32")
_WIDE, _ROW = tf.tensor([1], dtype="int64"), tf.tensor([5.0, 6.0])


@pytest.mark.parametrize(
    ("f", "good", "bad"),
    [
        (lambda i: tf.gather(_ROW, i), _WIDE, 2**32),  # which would wrap to 0
        (lambda i: _ROW[i], _WIDE, 2**32),
        (lambda i: tf.one_hot(i, 2), _WIDE, 2**32),
        (_assign_narrowed, _WIDE, 2**32),
        (lambda i: tf.gather_nd([[1, 2], [3, 4]], tf.concat([i * 0, i])), _WIDE, 2),
        (lambda i: tf.bincount(i, [], 2), _WIDE, -1),
        (lambda i: tf.in_top_k(_ROW[None], i), tf.ones([1]), 0.5),
        (lambda i: _WIDE // i, _WIDE, 0),
        (lambda i: _WIDE % i, _WIDE, 0),
        (lambda i: (_WIDE * 0) ** i, _WIDE, -1),
    ],
)
@pytest.mark.parametrize("is_used", [True, False])
def test_a_check_on_values_is_made_again_at_each_compiled_call(f, good, bad, is_used, backend):
    bad, calls = tf.tensor([bad], dtype=good.dtype), []
    with pytest.raises((ValueError, IndexError, ZeroDivisionError)) as plain:
        f(bad)
    fast = tf.jit(lambda i: (calls.append(None), f(i), i)[1 if is_used else 2])
    for _ in range(4):
        fast(good)
    assert len(calls) == 3
    with pytest.raises(plain.type, match=re.escape(str(plain.value))):
        fast(bad)
