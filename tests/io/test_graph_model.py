"""Loading, checking and running whole graphs."""

import contextlib
import copy
import pickle
import random
import tracemalloc
import weakref

import numpy as np
import pytest

import minitf as tf
from minitf.program.compiling import CompiledProgram
from minitf.program.passes import optimize
from tests.io.graph_building import graph, node, shape, signature, tensor
from tests.io.graph_cases import CASES

W = np.array([[1.0, -2], [3, 4]])
X = np.array([[1.0, 0], [1, 1]])
START = node("x", "Placeholder", dtype="DT_FLOAT", shape=shape(-1, 2))
DENSE = [node("y", "Relu", "h:0"), node("h", "MatMul", "x", "w"), node("w", "Const"), START]


def difference(**document):
    nodes = [node(name, "Placeholder", dtype="DT_FLOAT") for name in "ab"]
    return graph([*nodes, node("sub", "Sub", "a", "b"), node("neg", "Neg", "a")], **document)


@pytest.mark.parametrize(
    "x", [X, X.astype(int), X.tolist(), [X], [tensor(X)], {"x": X}, {"x:0": X}]
)
def test_forms_of_one_input(x):
    y = graph(DENSE, {"w": W})(x)
    assert (y.array(), y.dtype) == ([[1, 0], [4, 2]], "float32")


def test_without_a_signature_the_loose_ends_are_the_outputs():
    assert [y.item() for y in difference().predict([5, 3])] == [2, -5]


def test_the_signature_gives_names_and_order_and_metadata_overrides_it():
    inputs = {"second": {"name": "b:0"}, "first": {"name": "a:0"}, "frozen": {"name": "unknown:0"}}
    chosen = {"inputs": inputs, **signature(minus="neg:0", gap="sub:0")}
    model = difference(signature=signature(a="a"), userDefinedMetadata={"signature": chosen})
    assert [info.name for info in model.inputs + model.outputs] == [
        "second",
        "first",
        "minus",
        "gap",
    ]
    for x in ([3, 5], {"first": 5, "b": 3}):
        assert [y.item() for y in model.predict(x)] == [-5, 2]
    assert model.execute({"first": 5}, "minus").item() == -5


def test_execute_reads_and_feeds_inner_nodes():
    model = graph(DENSE, {"w": W})
    assert [y.array() for y in model.execute(X, ["h", "w"])] == [(X @ W).tolist(), W.tolist()]
    assert model.execute({"h": [-1.0, 2]}, "y").array() == [0, 2]
    model.execute(X, "w").dispose()
    assert model.weights["w"].array() == W.tolist()


def test_ordering_inputs_run_first_and_defaults_can_be_replaced(capsys):
    nodes = [START, node("say", "Print", "x", message="hi"), node("wait", "NoOp", "^say")]
    model = graph([*nodes, node("y", "PlaceholderWithDefault", "x", "^wait")])
    assert model(X).array() == X.tolist() and capsys.readouterr().err == "'hi'\n"
    assert model({"y": 4.0}).item() == 4


def test_strings_may_be_lists_of_bytes():
    model = graph([START, node("y", "Einsum", "x", equation={"s": list(b"ij->ji")})])
    assert model(X).array() == X.T.tolist()


def test_gradients_flow():
    model = graph(DENSE, {"w": W})
    assert tf.grad(lambda x: model(x).sum())(tensor(X)).array() == ((X @ W > 0) @ W.T).tolist()


def test_a_deep_graph_needs_neither_recursion_nor_memory_for_every_node():
    chain = [node(f"n{i + 1}", "Neg", f"n{i}") for i in range(1500)]
    model, x = graph([node("n0", "Placeholder"), *chain[::-1]]), tf.ones([2000])
    tracemalloc.start()
    try:
        assert model(x).sum().item() == 2000
        assert tracemalloc.get_traced_memory()[1] < 1e6  # all the results would take 12 MB
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_is_the_same_model(duplicate):
    nodes = [*copy.deepcopy(DENSE), node("z", "Softsign", "y")]
    model = graph(nodes, {"w": W}, signature=signature(soft="z"))
    model.metadata["labels"] = ["a", "b"]
    nodes[0]["op"] = "Neg"  # too late to matter
    twin = duplicate(model)
    assert twin(X).array() == model(X).array() and twin.outputs == model.outputs
    assert twin.metadata == model.metadata and twin.metadata is not model.metadata


@pytest.fixture
def programs(monkeypatch):
    """Each program that is compiled."""
    found = []

    def spy(program, strides):
        found.append(program)
        return CompiledProgram(program, strides)

    monkeypatch.setattr("minitf.program.jit.CompiledProgram", spy)
    return found


def test_a_warm_model_runs_compiled_on_its_own_weights(programs):
    model = graph(DENSE, {"w": W})
    for n in range(5):
        assert model(X + n).array() == np.maximum((X + n) @ W, 0).tolist()
        assert model.execute(X + n, "h").array() == ((X + n) @ W).tolist()
        assert model.execute({"h": X - n}, "y").array() == np.maximum(X - n, 0).tolist()
    assert len(programs) == 3
    (constant,) = optimize(programs[0], is_compiled=False).constants.values()
    assert constant.storage is model.weights["w"].storage
    assert tf.grad(lambda x: model(x).sum())(X).array() == [[1, 3], [-1, 7]]
    assert pickle.loads(pickle.dumps(model))(X).array() == model(X).array()


def test_a_callers_program_follows_weights_that_became_trainable():
    model = graph(DENSE, {"w": W})
    fast = tf.jit(lambda x: model(x))
    for _ in range(10):
        fast(tensor(X))
    (w,) = model.make_trainable()
    w.assign(2 * w)
    assert fast(tensor(X)).array() == np.maximum(X @ (2 * W), 0).tolist()


def test_a_shallow_copy_trains_apart():
    model = graph(DENSE, {"w": W})
    copy.copy(model).make_trainable()
    assert model.trainable_variables == []


def test_arithmetic_on_shapes_leaves_nothing_to_run(programs):
    nodes = [node("x", "Placeholder"), *(node(name, "Const") for name in ("zero", "two", "rest"))]
    nodes += [node("sizes", "Shape", "x"), node("batch", "GatherV2", "sizes", "zero", "zero")]
    nodes += [node("rows", "Mul", "batch", "two"), node("shape", "Pack", "rows", "rest")]
    model = graph([*nodes, node("y", "Reshape", "x", "shape")], {"zero": 0, "two": 2, "rest": -1})
    for batch in [1, 3] * 3:
        assert model(tf.ones([batch, 6])).shape == (2 * batch, 3)
    left = [[i.op for i in optimize(program, False).instructions] for program in programs]
    assert left == [["reshape"], ["reshape"]]


def test_shapes_that_never_settle_are_seldom_compiled(programs):
    model = graph(DENSE, {"w": W})
    for batch in range(1, 200):
        for _ in range(3):
            assert model(tf.ones([batch, 2])).array() == [[4, 2]] * batch
    assert 0 < len(programs) < 40


def test_a_warm_model_is_freed_without_the_collector(no_cycle_collector):
    model = graph(DENSE, {"w": W})
    for _ in range(4):
        model(X)
    storage = weakref.ref(model.weights["w"].storage)
    del model
    assert storage() is None


def test_weights_stored_in_32_bits_run_in_the_64_that_the_graph_declares():
    nodes = [node("x", "Placeholder", dtype="DT_INT64"), node("w", "Const", dtype="DT_INT64")]
    model = graph([*nodes, node("y", "Mul", "x", "w", T="DT_INT64")], {"w": 3})
    assert model([2**60 + 1]).array() == [3 * 2**60 + 3]
    assert model.weights["w"].dtype == model.inputs[0].dtype == "int64"


def test_summary(capsys):
    graph(DENSE, {"w": W}).summary()
    text = capsys.readouterr().out
    assert "Input 'x': float32 (None, 2)" in text and "MatMul x 1" in text and "4 values" in text


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda m: m(np.ones((2, 3))), ValueError, r"have shape \(None, 2\)"),
        (lambda m: m([X, X]), ValueError, "hold the 1 inputs"),
        (lambda m: m({}), ValueError, r"not given: \['x'\]"),
        (lambda m: m({"z": X}), ValueError, "'z', which is not in the graph"),
        (lambda m: m({"x": X, "x:0": X}), ValueError, "once each"),
        (lambda m: m.execute(X, "h:1"), ValueError, "'h:1', which is not in"),
        (lambda m: m.execute(X, 3), TypeError, "list of names"),
        (lambda m: m({"x": X, "w": np.ones((3, 3))}), ValueError, r"node 'h' \(MatMul\)"),
    ],
)
def test_bad_calls(call, kind, message):
    with pytest.raises(kind, match=message):
        call(graph(DENSE, {"w": W}))


def pool(**changes):
    usual = {"ksize": [1, 2, 2, 1], "strides": [1, 1, 1, 1], "padding": "SAME"}
    return node("y", "MaxPool", "x", **{**usual, **changes})


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (node("y", "Neg", "y"), "cycle"),
        (node("y", "Neg", "x", "^y"), "cycle"),
        (node("y", "Neg", "z"), "'z', which is not in the graph"),
        (node("y", "Neg", "x", "^z"), "waits for 'z'"),
        (node("y", "Neg", "x:1"), "output 1 of 'x', which has 1"),
        (node("y", "Neg", "x", "x"), "has 2 inputs, but takes 1"),
        (node("x", "Neg", "x"), "two nodes have one name"),
        (node("y", "Const"), "no weight"),
        (node("w", "Const", value={"tensor": {"tensorShape": shape(4)["shape"]}}), r"shape \(4,\)"),
        (node("y", "Neg", "x", T="DT_VARIANT"), "DT_VARIANT"),
        (node("y", "Neg", "x", T="DT_UINT64"), "DT_UINT64"),
        (node("y", "Cast", "x", DstT="DT_HALF", Truncate=True), "'Truncate' is not supported"),
        (node("y", "AddN", "x", N=2), "'N' is 2"),
        (node("y", "Split", "x", "x"), "'num_split' is missing"),
        (node("y", "_FusedMatMul", "x", "x", fused_ops=["BiasAdd"]), "take 1 more"),
        (pool(ksize=[1, 1, 1, 2]), "'ksize' must have"),
        (pool(strides=[1, 0, 1, 1]), "positive"),
        (pool(padding="EXPLICIT"), "'explicit_paddings' must have"),
        (pool(explicit_paddings=[1] * 8), "but the padding is SAME"),
        (7, "must be an object"),
    ],
)
def test_bad_nodes(bad, message):
    with pytest.raises(ValueError, match=message):
        graph([START, bad], {"w": W})


def test_all_that_is_unsupported_is_listed_at_once():
    nodes = [node("a", "Svd"), node("b", "Svd"), node("c", "VarHandleOp")]
    nodes += [pool(data_format="NCHW_VECT_C", novel=1)]
    nodes += [node("d", "_FusedMatMul", "x", "x", fused_ops=["Mish"])]
    listed = "(?s)Svd.*'a' and 1 more.*VarHandleOp.*NCHW_VECT_C.*novel.*Mish"
    with pytest.raises(ValueError, match=listed):
        graph([START, *nodes])


def places(tree):
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def test_damage_gives_only_clear_errors():
    rng, refused = random.Random(0), 0
    junk = [
        None,
        -1,
        0,
        2.5,
        float("inf"),
        10**400,
        "",
        "y",
        "9",
        "x0:9",
        True,
        [],
        [[]],
        {},
        {"i": {}},
    ]
    for case in CASES * 6:
        weights = {f"x{i}": tensor(value) for i, value in enumerate(case.inputs)}
        nodes = [node(name, "Const") for name in weights]
        nodes.append(node("y", case.op, *weights, **case.attributes))
        document = copy.deepcopy({"modelTopology": {"node": nodes}, "signature": signature(y="y")})
        parent, key = rng.choice(list(places(document)))
        if rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(junk)
        try:
            model = tf.GraphModel(document, weights)
        except ValueError:
            refused += 1
        else:
            with contextlib.suppress(TypeError, ValueError, IndexError):
                model.predict([])
    assert refused > len(CASES) * 3


def test_it_has_the_manners_of_a_layers_model():
    nodes = [{"name": "x", "op": "Placeholder"}, {"name": "y", "op": "Neg", "input": ["x"]}]
    model, lines = tf.GraphModel({"modelTopology": {"node": nodes}}, {}), []
    model.summary(print_fn=lines.append)
    assert lines[2] == "Ops: Placeholder x 1, Neg x 1"
    assert model.executeAsync(2.0, "y").item() == -2
    assert model.metadata == {}
