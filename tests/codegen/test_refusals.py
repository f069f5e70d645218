"""What cannot be exported is refused with its cause, and text stays text."""

import ast
import contextlib
import inspect
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minitf as tf
from minitf.core import recorders
from tests.codegen.running import assert_close, run_c

X = tf.tensor([1.0, 2.0])
OWN_EXP = tf.primitive("exp", np.sin, lambda dy, y, x: dy)
OWN_FILTER = tf.primitive("positives", lambda x: x[x > 0], lambda dy, y, x: dy)
BOXES = tf.tensor([[0, 0, 1, 1], [2, 2, 3, 3]])


def branches(x):
    return x if x.sum() > 0 else -x


def branches_on_a_variable(x):
    return x * tf.variable(x)


def draws(x):
    return tf.dropout(x, 0.5)


def transforms(x):
    return tf.real(tf.rfft(x))


def uses_its_own_op(x):
    return OWN_EXP(x)


def counts(x):
    return counts.so_far.assign(counts.so_far + 1) or x


def counts_boxes(x):
    return x * tf.image.non_max_suppression_padded(BOXES, x, 2, 0.5, 1.5).valid_outputs


def finds_no_boxes(x):
    return tf.image.non_max_suppression(BOXES, x, 2, 0.5, 9).sum()


def sizes_by_its_own_op(x):
    return x * len(OWN_FILTER(x))


def fills_a_buffer(x):
    return tf.buffer([2]).set(x[0], 0) or x


REFUSED = {
    counts_boxes: "no export for the op 'non_max_suppression'",
    finds_no_boxes: "no export for the op 'non_max_suppression'",
    sizes_by_its_own_op: "no export for the op 'positives' in",
    fills_a_buffer: "takes values that depend on the input",
    branches: r"takes values that depend on the input[^\n]*\n +return x if x.sum",
    branches_on_a_variable: "takes values that depend on the input",
    draws: "no export for the op 'random', which dropout uses",
    transforms: "no export for .*, which rfft uses",
    uses_its_own_op: "no export for the op 'exp'",
    counts: "changes 'counter'",
}


@pytest.mark.parametrize("f", REFUSED)
@pytest.mark.parametrize("name", ["f.c", "f.py"])
def test_the_cause_and_the_line_are_named_and_nothing_is_lost(f, name, tmp_path):
    counts.so_far = tf.variable(0.0, name="counter")  # not at import: see `dispose_variables`
    (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=REFUSED[f]) as caught:
        tf.export(f, X, tmp_path / name)
    assert f"line {inspect.getsourcelines(f)[1] + 1} of {__file__}" in str(caught.value)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    assert counts.so_far.item() == 0


def test_a_stateful_layer_is_refused_and_keeps_its_state(tmp_path):
    layer = tf.layers.gru(2, stateful=True, batch_input_shape=[1, 3, 2], name="memory")
    with pytest.raises(ValueError, match="changes 'the states of memory'"):
        tf.export(tf.sequential([layer]), tf.ones([1, 3, 2]), tmp_path / "m.c")
    assert layer.states is None


def test_another_thread_may_work_on_constants_but_not_on_the_input(tmp_path):
    def cube(x):
        return x * x * x

    with ThreadPoolExecutor(1) as pool:
        line = inspect.getsourcelines(cube)[1] + 1
        with pytest.raises(ValueError, match=f"line {line} of .* in another thread"):
            tf.export(lambda x: x + pool.submit(cube, x + 1).result(), X, tmp_path / "f.py")
        assert not list(tmp_path.iterdir()) and not recorders.everywhere
        tf.export(lambda x: x + pool.submit(cube, X).result(), X, tmp_path / "f.py")
    assert runpy.run_path(str(tmp_path / "f.py"))["predict"]([3, 4]) == [4, 12]


def test_branching_on_a_constant_is_fine(tmp_path):
    tf.export(lambda x: x * 2 if X.sum() > 0 and x.shape[0] == 2 else x, X, tmp_path / "f.py")
    assert runpy.run_path(str(tmp_path / "f.py"))["predict"]([3, 4]) == [6, 8]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((3, X, "f.c"), {}, "'model_or_function'"),
        ((tf.exp, X, "f.cpp"), {}, "end in .c, .py or .onnx"),
        ((tf.exp, "text", "f.c"), {}, "'example_inputs'"),
        ((tf.real, tf.complex(X, X), "f.c"), {}, "complex64"),
        ((lambda x: [], X, "f.c"), {}, "no tensors"),
        ((lambda x: None, X, "f.c"), {}, "result"),
        ((tf.exp, X, "f.c"), {"prefix": "9 lives"}, "be a C name"),
        ((tf.exp, X, "f.py"), {"prefix": "a"}, "except for a C file"),
    ],
)
def test_bad_arguments(arguments, options, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        tf.export(*arguments[:2], tmp_path / arguments[2], **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("given", [[1], [[1, 2], [3]], [[1], [2]], 5, "ab"])
def test_the_python_file_checks_its_input(given, tmp_path):
    tf.export(tf.exp, X, tmp_path / "f.py")
    with pytest.raises(ValueError, match=r"input_0 must have the shape \[2\]"):
        runpy.run_path(str(tmp_path / "f.py"))["predict"](given)


def test_trees_go_in_flat_and_come_out_whole(tmp_path):
    def f(weights, x):
        return {"sum": weights["w"] * x + weights["b"], '"\n': (x > 1, x.argmax())}

    tf.export(f, ({"w": X, "b": X}, X), tmp_path / "f.py")
    found = runpy.run_path(str(tmp_path / "f.py"))["predict"]([2, 3], [10, 20], np.array([1, 2]))
    assert found == {"sum": [12, 26], '"\n': [[False, True], 1]}


NAMES = [
    "*/ int broken; /*", "a\nimport broken", '""" + broken + """', "ends in \\", "why??/",
    "coding: rot13", "\u202ereversed", "变量", "int", "\ud800", "$relu", "a\rb\x00", "/*/",
]  # fmt: skip


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_names_stay_text(name, tmp_path):
    x = tf.input([2], name=f"in {name}")
    model = tf.model(x, tf.layers.dense(2, activation="relu", name=name)(x), name=name)
    model.metadata = {"labels": [name, "plain"]}
    example = np.float32([[1, -2]])
    expected = [model.predict(example).numpy()]
    for suffix in ("c", "py"):
        tf.export(model, example, tmp_path / f"m.{suffix}")
    assert_close(run_c(tmp_path / "m.c", [example], expected), expected)
    names = runpy.run_path(str(tmp_path / "m.py"))
    assert_close([names["predict"](example.tolist())], expected)
    assert names["LABELS"] == [name, "plain"]
    tree = ast.parse((tmp_path / "m.py").read_bytes())
    assert "broken" not in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


@pytest.mark.parametrize("refused", [branches, counts])
def test_catching_the_refusal_does_not_hide_it(refused, tmp_path):
    def f(x):
        with contextlib.suppress(ValueError):
            return refused(x)
        return x

    with pytest.raises(ValueError, match=REFUSED[refused]):
        tf.export(f, X, tmp_path / "f.c")


def test_a_graphs_op_is_named(tmp_path):
    nodes = [{"name": "x", "op": "Placeholder"}, {"name": "y", "op": "Unique", "input": ["x"]}]
    with pytest.raises(ValueError, match="Unique"):
        tf.export(tf.GraphModel({"modelTopology": {"node": nodes}}, {}), X, tmp_path / "f.c")
