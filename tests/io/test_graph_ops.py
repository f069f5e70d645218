"""Each op in the table, as a graph of one node."""

import numpy as np
import pytest

import minitf as tf
from minitf.io.tensorflow.table import OPS
from tests.io.graph_building import STRUCTURAL, graph, node, signature, tensor
from tests.io.graph_cases import CASES, Int64

# For each: its inputs after the shape, its attributes, and the mean and deviation of its draws.
RANDOM = {
    "RandomStandardNormal": ([], {}, 0, 1),
    "RandomUniform": ([], {"minval": 1.0, "maxval": 3.0}, 2, 0.577),
    "RandomUniformInt": ([2, 5], {}, 3, 0.816),
    "TruncatedNormal": ([], {"means": 1.0}, 1, 0.88),
}


def run(op, inputs, attributes, output_count=1):
    weights = {f"x{i}": value for i, value in enumerate(inputs)}
    nodes = [node(name, "Const") for name in weights] + [node("y", op, *weights, **attributes)]
    outputs = signature(**{f"y{i}": f"y:{i}" for i in range(output_count)})
    result = graph(nodes, weights, signature=outputs).predict([])
    return result if output_count > 1 else [result]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_value(case):
    results = run(case.op, case.inputs, case.attributes, len(case.expected))
    for result, values in zip(results, case.expected, strict=True):
        is_long = isinstance(values, Int64)
        expected = tf.tensor(np.asarray(values.values, np.int64)) if is_long else tensor(values)
        assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
        if result.dtype in ("float32", "complex64"):
            np.testing.assert_allclose(result.numpy(), expected.numpy(), rtol=1e-4, atol=1e-5)
        else:
            assert result.array() == expected.array()


def others(values, random):
    """Other values of the same shape and kind. The op may well refuse some of them."""
    array = np.asarray(values)
    shuffled = random.permutation(array.flatten()).reshape(array.shape)
    if array.dtype.kind in "fc":
        return [shuffled, array * 0.5, random.normal(size=array.shape).astype(array.dtype)]
    if array.dtype.kind == "i":
        return [shuffled, array + 1, array - 1, array * 0]
    return [shuffled, ~array if array.dtype.kind == "b" else np.char.add(array, " a,b")]


def outcome(model, x):
    try:
        results = model.execute(x, [info.name for info in model.outputs])
    except (TypeError, ValueError, IndexError) as error:
        return repr(error)
    return [(y.shape, y.dtype, y.numpy()) for y in results]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_a_warm_model_does_what_op_by_op_does(case):
    """Each input in turn is fed, and the rest are weights. A trace must freeze nothing of it."""
    names, random = [f"x{i}" for i in range(len(case.inputs))], np.random.default_rng(0)
    results = [f"y:{i}" for i in range(len(case.expected))]
    sizes = [node(f"shape{i}", "Shape", result) for i, result in enumerate(results)]
    for fed, values in zip(names, case.inputs):
        nodes = [node(name, "Placeholder" if name == fed else "Const") for name in names]
        nodes += [node("y", case.op, *names, **case.attributes), *sizes]
        for outputs in (results, [size["name"] for size in sizes]):  # with shapes alone, y is dead
            wanted = signature(**{name: name for name in outputs})
            model = graph(nodes, dict(zip(names, case.inputs)), signature=wanted)
            for x in map(tensor, [values, values, *others(values, random)]):
                with tf.GradientTape():  # which has to hear every op
                    expected = outcome(model, x)
                np.testing.assert_equal(outcome(model, x), expected, f"{fed} = {x}")


@pytest.mark.parametrize("op", RANDOM)
def test_a_warm_model_draws_what_op_by_op_draws(op):
    limits, attributes, *_ = RANDOM[op]
    weights = {f"x{i}": value for i, value in enumerate([[9], *limits])}
    nodes = [*(node(name, "Const") for name in weights), node("y", op, *weights, **attributes)]
    tf.set_seed(1)
    expected = [graph(nodes, weights).predict([]).array() for _ in range(5)]
    model = graph(nodes, weights)
    tf.set_seed(1)
    assert [model.predict([]).array() for _ in range(5)] == expected
    assert expected[3] != expected[4]


@pytest.mark.parametrize("op", RANDOM)
def test_random_ops_follow_their_distribution_and_seeds(op):
    limits, attributes, mean, deviation = RANDOM[op]
    first, again, other = (
        run(op, [[2000], *limits], {**attributes, "seed": 1, "seed2": seed})[0].numpy()
        for seed in (2, 2, 3)
    )
    np.testing.assert_allclose([first.mean(), first.std()], [mean, deviation], atol=0.07)
    assert (first == again).all() and (first != other).any()


def test_print_spells_out_control_codes(capsys):
    run("Print", [1.0, [1, 2, 3]], {"message": "\x1b[2J", "summarize": 2})
    assert capsys.readouterr().err == "'\\x1b[2J' [1, 2]\n"


def test_print_goes_on_printing(capsys):
    model = graph([node("x", "Placeholder"), node("y", "Print", "x", message="hi", first_n=5)])
    for _ in range(7):
        model(1.0)
    assert capsys.readouterr().err == "'hi'\n" * 5


def test_fake_quantization_passes_gradients_within_its_range():
    model = graph([node("x", "Placeholder"), node("y", "FakeQuantWithMinMaxArgs", "x")])
    assert tf.grad(lambda x: model(x).sum())(tf.tensor([-9, 0.3, 9])).array() == [0, 1, 0]


@pytest.mark.parametrize(
    "pattern",
    [r"\p{Greek}", "[[:vowel:]]", r"(a)\1", "(?=a)", "(?<!a)", "a++", "(a|)+", "(a", "a)", "[a",
     "*", "\\", r"\C", "[b-a]", r"\x{110000}"],
)  # fmt: skip
def test_a_pattern_that_could_be_misread_is_refused_at_load(pattern):
    replace = node("y", "StaticRegexReplace", "x", pattern=pattern, rewrite="")
    with pytest.raises(ValueError, match=r"(?s)cannot be loaded.*pattern"):
        graph([node("x", "Placeholder"), replace])


def test_a_cast_to_half_rounds_as_numpy_does():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = np.append((halves[1:] + halves[:-1]) / 2, np.float32([65520, np.inf, np.nan]))
    x = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)])
    with np.errstate(over="ignore"):
        expected = x.astype(np.float16)
    np.testing.assert_array_equal(run("Cast", [x], {"DstT": "DT_HALF"})[0].numpy(), expected)


def test_every_op_has_a_case():
    assert {case.op for case in CASES} | set(RANDOM) | STRUCTURAL == set(OPS)
