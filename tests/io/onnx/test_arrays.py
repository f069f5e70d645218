"""ONNX's elementwise ops, reductions, ops that move elements, random ops and sequences."""

import numpy as np
import pytest
from onnx import TensorProto as Type

import minitf as tf
from minitf.io.onnx.ops.arrays import FAMILIES
from tests.io.onnx.array_cases import CASES, FAULTS, Case, X, floats
from tests.io.onnx.building import assert_agrees, loaded, parsed


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values(case):
    assert_agrees(*case.built(), wanted=case.wanted)


def _is_smooth(case):
    given = [x for x in case.inputs if x is not None and x.dtype == np.float32]
    return given and all(x.size and np.isfinite(x).all() for x in given)


@pytest.mark.parametrize("case", [case for case in CASES if _is_smooth(case)], ids=str)
def test_gradients(case):
    model, feed = case.built()
    ours = loaded(model)
    names = [name for name, x in feed.items() if x.dtype == np.float32]
    names = names[:1] if case.op == "Range" else names

    def first_output(*xs):
        return ours.execute(feed | dict(zip(names, xs)), "y0").cast("float64")

    assert tf.gradcheck(first_output, *[feed[name] for name in names], order=1)


@pytest.mark.parametrize(("case", "words"), FAULTS, ids=str)
def test_faults_are_named(case, words):
    model, feed = case.built()
    with pytest.raises((ValueError, IndexError, TypeError), match=words):
        loaded(model).predict(feed)


def test_a_cast_to_float16_rounds_as_numpy_does():
    """At each float16, midway between each two, and on either side of all those."""
    bits = np.arange(0, 2**32, 2**12, np.int64)
    exponents = bits >> 23 & 255
    bits = bits[(exponents > 100) & (exponents < 145)]
    x = np.concatenate([bits - 1, bits, bits + 1]).astype(np.uint32).view(np.float32)
    with np.errstate(over="ignore"):
        wanted = [x.astype(np.float16)]
    assert_agrees(*Case("Cast", x, to=Type.FLOAT16).built(), tolerance=0, wanted=wanted)


def test_a_compiled_graph_follows_its_indices_and_settings():
    ours = loaded(
        parsed("""g (float[2, 3] x, int64[1] i, int64[1] end, float c) => (float[] y) {
            start = Constant <value_ints = [0]> ()
            pads = Constant <value_ints = [0, 0, 0, 1]> ()
            rows = Slice(x, start, end)
            column = Gather <axis = 1> (rows, i)
            y = Pad(column, pads, c)
        }""")
    )
    for i, end, c in [(0, 2, 0)] * 3 + [(-1, 2, 0), (1, 1, 0), (0, 2, 5)]:
        assert ours.predict([X, [i], [end], c]).array() == [[x, c] for x in X[:end, i].tolist()]
    with pytest.raises(IndexError, match="below 3"):
        ours.predict([X, [3], [2], 0])


_MANY = np.zeros((100, 40), np.float32)
# Each with its dtype, mean and standard deviation.
DRAWS = [
    (Case("RandomNormal", shape=_MANY.shape, mean=3.0, scale=2.0), "float32", 3, 2),
    (Case("RandomNormalLike", _MANY, dtype=Type.DOUBLE), "float64", 0, 1),
    (Case("RandomUniform", shape=_MANY.shape, low=2.0, high=8.0), "float32", 5, 3**0.5),
    (Case("RandomUniformLike", _MANY), "float32", 0.5, 12**-0.5),
    (Case("Bernoulli", _MANY + 0.2, dtype=Type.INT64), "int64", 0.2, 0.4),
    (
        Case("Multinomial", np.log(_MANY[:, :2] + np.float32([1, 4])), sample_size=40),
        "int32",
        0.8,
        0.4,
    ),
]


@pytest.mark.parametrize(("case", "dtype", "mean", "deviation"), DRAWS, ids=str)
def test_draws(case, dtype, mean, deviation):
    tf.set_seed(0)
    model, feed = case.built()
    ours = loaded(model)
    draws = [ours.predict(feed).numpy() for _ in range(5)]
    assert len({y.tobytes() for y in draws}) == len(draws)
    assert (draws[-1].shape, draws[-1].dtype) == (_MANY.shape, dtype)
    assert np.mean(draws) == pytest.approx(mean, abs=deviation / 20)
    assert np.std(draws) == pytest.approx(deviation, rel=0.05)
    seeded = Case(case.op, *case.inputs, seed=1.5, **case.options).built()[0]
    assert loaded(seeded).predict(feed).array() == loaded(seeded).predict(feed).array()


# Each is the nodes from x, of shape (3, 2), to y.
SEQUENCES = [
    """s = SplitToSequence <keepdims = 0> (x)
    y = ConcatFromSequence <axis = -1, new_axis = 1> (s)""",
    """s = SplitToSequence(x, two)
    y = SequenceAt(s, last)""",
    """sizes = Constant <value_ints = [1, 2]> ()
    s = SplitToSequence(x, sizes)
    t = SequenceInsert(s, x, last)
    zero = Constant <value_int = 0> ()
    u = SequenceErase(t, zero)
    v = SequenceErase(u)
    y = ConcatFromSequence <axis = 0> (v)""",
    """s = SequenceEmpty()
    t = SequenceInsert(s, x)
    n = SequenceLength(t)
    scale = CastLike(n, x)
    y = Add(x, scale)""",
    """minus = Neg(x)
    s = SequenceConstruct(x, minus)
    t = SequenceMap(s, x) <body = f (float[3, 2] a, float[3, 2] b) => (float[3, 2] c) {
        c = Mul(a, b)
    }>
    y = ConcatFromSequence <axis = 1> (t)""",
    """full = Optional(x)
    empty = Optional <type = float[3, 2]> ()
    yes = OptionalHasElement(full)
    no = OptionalHasElement(empty)
    just_one = Xor(yes, no)
    element = OptionalGetElement(full)
    minus = Neg(x)
    y = Where(just_one, element, minus)""",
]


def _sequence_model(nodes):
    constants = "<int64 two = {2}, int64 last = {-1}>"
    return parsed(f"g (float[3, 2] x) => (float[?, ?] y) {constants} {{{nodes}}}")


@pytest.mark.parametrize("nodes", SEQUENCES, ids=range(len(SEQUENCES)))
def test_sequences_and_optionals(nodes):
    model, x = _sequence_model(nodes), floats(3, 2)
    assert_agrees(model, {"x": x})
    assert tf.gradcheck(loaded(model), x, order=1)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ("s = SequenceConstruct(x, x) y = SequenceAt(s, two)", "2 tensors has no position 2"),
        ("s = SequenceEmpty() t = SequenceErase(s) y = SequenceAt(t, two)", "0 tensors"),
        ("o = Optional <type = float[1]> () y = OptionalGetElement(o)", "is empty"),
    ],
)
def test_what_is_not_there_is_named(nodes, words):
    with pytest.raises(ValueError, match=words):
        loaded(_sequence_model(nodes)).predict(floats(3, 2))


def test_every_op_has_a_case():
    tested = {case.op for case in CASES} | {case.op for case, *_ in DRAWS}
    tested |= {node.op_type for nodes in SEQUENCES for node in _sequence_model(nodes).graph.node}
    assert tested - {"Constant"} == {name for family in FAMILIES.values() for name in family}
