"""Loops, branches and functions in TensorFlow's graphs. tests/peers has the converter's own."""

import concurrent.futures
import contextlib
import copy
import pickle
import random

import numpy as np
import pytest

import minitf as tf
from minitf.io.graph.schedule import Schedule
from tests.io.graph_building import func, function, graph, node, signature, tensor
from tests.io.test_graph_model import places

X, N = node("x", "Placeholder", dtype="DT_FLOAT"), node("n", "Placeholder", dtype="DT_INT32")
FLOATS = ["DT_FLOAT"]
W = np.array([1.5, -0.5])


def constants(*names):
    return [node(name, "Const") for name in names]


def power_by_functions(op="While"):
    """x * w ** n, with w inside the body."""
    test = function("test", ["i", "y"], [*constants("test/zero")], ["more:z:0"])
    test["nodeDef"].append(node("more", "Greater", "i", "test/zero:output:0"))
    steps = [
        *constants("step/one", "step/w"),
        node("fewer", "Sub", "i", "step/one:output:0"),
        node("times", "Mul", "y", "step/w:output:0"),
    ]
    return {
        "nodes": [X, N, node("loop", op, "n", "x", cond=func("test"), body=func("step"))],
        "weights": {"test/zero": 0, "step/one": 1, "step/w": W},
        "functions": [test, function("step", ["i", "y"], steps, ["fewer:z:0", "times:z:0"])],
        "signature": signature(y="loop:1"),
    }


def power_by_frames():
    nodes = [X, N, *constants("step/w"), node("zero", "Const", "^i"), node("one", "Const", "^on")]
    for name, start, following in (("i", "n", "fewer"), ("y", "x", "times")):
        nodes += [
            node(f"{name}_in", "Enter", start, frame_name="f"),
            node(name, "Merge", f"{name}_in", f"{name}_next"),
            node(f"{name}_way", "Switch", name, "goes"),
            node(f"{name}_next", "NextIteration", following),
        ]
    nodes += [
        node("w_in", "Enter", "step/w", frame_name="f", is_constant=True),
        node("ConstantFolding/step/w_enter", "Const", "^w_in"),
        node("more", "Greater", "i", "zero"),
        node("goes", "LoopCond", "more"),
        node("on", "Identity", "i_way:1"),
        node("fewer", "Sub", "on", "one"),
        node("times", "Mul", "y_way:1", "ConstantFolding/step/w_enter"),
        node("out", "Exit", "y_way"),
    ]
    weights = {"zero": 0, "one": 1, "step/w": W, "ConstantFolding/step/w_enter": W}
    return {"nodes": nodes, "weights": weights, "signature": signature(y="out")}


POWERS = {
    "While": power_by_functions,
    "StatelessWhile": lambda: power_by_functions("StatelessWhile"),
    "frames": power_by_frames,
}
each_power = pytest.mark.parametrize("parts", POWERS.values(), ids=POWERS)


@each_power
def test_a_loop_follows_its_count_though_it_is_warm(parts):
    model = graph(**parts())
    for each in (model, pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        for n in (3, 3, 3, 3, 0, 5, 3, 1):
            np.testing.assert_allclose(each([[2, 1], n]).numpy(), [2, 1] * W**n)


@each_power
def test_a_steady_loop_runs_compiled(parts, monkeypatch):
    model = graph(**parts())
    for _ in range(3):
        model([[2, 1], 3])
    monkeypatch.delattr(Schedule, "run")
    np.testing.assert_allclose(model([[4, 3], 3]).numpy(), [4, 3] * W**3)


@each_power
def test_derivatives_reach_the_input_and_a_weight_in_the_body(parts):
    model, x = graph(**parts()), tensor([2.0, 1.0])
    np.testing.assert_allclose(tf.grad(lambda x: model([x, 3]).sum())(x).numpy(), W**3)
    np.testing.assert_allclose(tf.vmap(lambda x: model([x, 2]))(tf.ones([3, 2]))[1].numpy(), W**2)
    (w,) = model.make_trainable()
    assert w is model.weights["step/w"]
    tf.train.sgd(1.0).minimize(lambda: model([x, 3]).sum())
    np.testing.assert_allclose(w.numpy(), W - [2, 1] * (3 * W**2))
    np.testing.assert_allclose(model([x, 1]).numpy(), [2, 1] * w.numpy())


@each_power
def test_threads_can_share_a_model(parts):
    model, counts = graph(**parts()), [n % 7 for n in range(40)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: model([[1, 1], n]).numpy(), counts))
    np.testing.assert_allclose(results, [W**n for n in counts])


@each_power
def test_a_loop_that_never_ends_meets_the_limit(parts, monkeypatch):
    monkeypatch.setattr(tf.io.limits, "MAX_LOOP_PASSES", 20)
    model = graph(**parts())
    assert model([[0, 0], 20]).array() == [0, 0]
    with pytest.raises(ValueError, match=r"gone round 20 times.*MAX_LOOP_PASSES"):
        model([[0, 0], 21])


def unary(name, op):
    return function(name, ["a"], [node("b", op, "a")], ["b:y:0"])


WAYS = [unary("neg", "Neg"), unary("square", "Square")]


@pytest.mark.parametrize("op", ["If", "StatelessIf"])
@pytest.mark.parametrize(("test", "y"), [(1, -3), (0, 9), (-2, -3), ([0], -3), ([], 9)])
def test_if(op, test, y):
    choose = node(
        "y", op, "n", "x", then_branch=func("neg"), else_branch=func("square"), Tout=FLOATS
    )
    assert graph([X, N, choose], functions=WAYS)({"x": 3, "n": test}).item() == y


@pytest.mark.parametrize("op", ["Case", "StatelessCase"])
def test_the_last_case_is_the_default(op):
    choose = node("y", op, "n", "x", branches=[func("neg"), func("square")], Tout=FLOATS)
    model = graph([X, N, choose], functions=WAYS)
    assert [model([3, n]).item() for n in (0, 0, 0, 0, 1, 2, -1)] == [-3] * 4 + [9] * 3


def call(name, function_name, *inputs, op="PartitionedCall"):
    return node(name, op, *inputs, f=func(function_name), Tout=FLOATS)


def test_a_function_names_its_outputs_and_runs_its_effects():
    inside = [
        *constants("f/k"),
        node("k_best", "TopKV2", "a", "f/k:output:0", "^k"),  # the converter leaves "^k" as it is
        node("some", "Max", "f/k_best:values:0", "f/k_axis:z:0"),  # and renames these two
        node("k_axis", "Sub", "f/k:output:0", "f/k:output:0"),
        node("check", "Assert", "some:output:0", "a"),
    ]
    functions = [function("f", ["a"], inside, ["k_best:indices:0"], ["check"])]
    model = graph([X, call("y", "f", "x", op="StatefulPartitionedCall")], {"f/k": 1}, functions)
    for _ in range(4):
        assert model([1, 5, 2]).array() == [1]
    with pytest.raises(ValueError, match=r"node 'y'.*'check'.*failed: \[\[-1.0, 0.0, -2.0\]\]"):
        model([-1, 0, -2])


def test_only_the_side_that_is_taken_runs():
    nodes = [X, node("p", "Placeholder", dtype="DT_BOOL"), node("way", "Switch", "x", "p")]
    nodes += [node("checked", "CheckNumerics", "way:1"), node("no", "Identity", "way")]
    nodes += [node("wait", "NoOp", "^no"), node("seven", "Const", "^wait")]
    nodes += [node("y", "Merge", "seven", "checked", "^way")]
    model = graph(nodes, {"seven": 7.0}, signature=signature(y="y", which="y:1"))
    for x, p, expected in [(2, True, [2, 1])] * 4 + [(np.nan, False, [7, 0])] * 4:
        assert [y.item() for y in model([x, p])] == expected
    with pytest.raises(ValueError, match=r"'checked'.*NaN"):
        model([np.nan, True])
    with pytest.raises(ValueError, match="'checked' has no value, since its branch was not taken"):
        model.execute([2, False], "checked")


def test_a_constant_that_waits_for_an_assertion_has_it_checked():
    nodes = [X, node("check", "Assert", "x"), node("two", "Const", "^check")]
    with pytest.raises(ValueError, match="assertion failed"):
        graph([*nodes, node("y", "Mul", "x", "two")], {"two": 2.0})(0)


def chain(length, calls_each):
    def link(i):
        calls = [call(f"c{j}", f"f{i + 1}", "a") for j in range(calls_each)]
        return function(f"f{i}", ["a"], calls, ["c0:output:0"])

    return [*map(link, range(length)), unary(f"f{length}", "Neg")]


def nested_frames(depth):
    return [node(f"e{i + 1}", "Enter", f"e{i}" if i else "x", frame_name="f") for i in range(depth)]


def enter(name, frame):
    return node(name, "Enter", "x", frame_name=frame)


CALL = [call("y", "f0", "x")]


@pytest.mark.parametrize(
    ("nodes", "functions", "message"),
    [
        (CALL, [], "no function 'f0'"),
        (CALL, [function("f0", ["a"], [call("b", "f0", "a")], ["b:output:0"])], "calls itself"),
        (CALL, chain(2000, 1), "nest over 32 deep"),
        (CALL, chain(30, 2), "over 200000 nodes"),
        (CALL, [function("f0", ["a", "b"], [], ["a"])], "of 1 inputs .* but 'f0' has 2"),
        (CALL, [function("f0", ["a"], [], ["a", "a"])], "but 'f0' has 1 and 2"),
        (CALL, [function("f0", ["a"], [], ["b:y:0"])], "in the function 'f0', a result names"),
        (CALL, [function("f0", ["a"], [node("b", "Neg", "b:y:0")], ["a"])], "cycle"),
        (CALL, [function("f0", ["a"], [node("b", "Qr", "a")], ["b:s:0"])], "output 's' of Qr"),
        (CALL, [function("f0", ["x"], [enter("e", "f"), node("b", "Neg", "e")], ["b"])], "inside"),
        (CALL, [function("f0", ["a"], constants("y"), ["y"])], "both named 'y'"),
        ([*CALL, node("z", "Svd")], [unary("f0", "Lu")], "(?s)'Svd'.*'Lu'"),
        ([node("y", "Case", "x", branches=[], Tout=FLOATS)], [], "'branches' is empty"),
        ([node("y", "_SwitchN", "x", "x", num_outs=10**9)], [], "over the limit"),
        ([node("y", "Exit", "x")], [], "is in no loop"),
        ([enter("a", "f"), enter("b", "g"), node("y", "Add", "a", "b")], [], "different loops"),
        ([enter("a", "f"), node("y", "Neg", "a")], [], "output 'y' is inside a loop"),
        ([enter("a", "f"), node("b", "NextIteration", "a"), node("y", "Neg", "b")], [], "a Merge"),
        ([enter("a", "f"), node("b", "NextIteration", "a"), node("y", "Merge", "x", "b")], [],
         "outside the loop"),
        (nested_frames(40), [], "nest over 32 deep"),
        ([node("y:0", "Neg", "x")], [], "end like an output's"),
    ],
)  # fmt: skip
def test_refused_at_load(nodes, functions, message):
    with pytest.raises(ValueError, match=message):
        graph([X, *nodes], {"y": 1.0}, functions)


def test_a_function_that_nothing_calls_is_not_read():
    assert graph([X, *CALL], {}, [*chain(3, 1), unary("unused", "Svd")])(2).item() == -2


@each_power
def test_damage_gives_only_clear_errors(parts, monkeypatch):
    monkeypatch.setattr(tf.io.limits, "MAX_LOOP_PASSES", 10)
    rng, refused = random.Random(0), 0
    words = [x for parent, key in places(parts()["nodes"]) if isinstance(x := parent[key], str)]
    for _ in range(150):
        damaged = copy.deepcopy(parts())
        parent, key = rng.choice(list(places([damaged["nodes"], damaged.get("functions", [])]))[1:])
        parent[key] = rng.choice([None, 1, [], {}, "", *rng.sample(words, 8)])
        try:
            model = graph(**damaged)
        except ValueError:
            refused += 1
        else:
            with contextlib.suppress(TypeError, ValueError, IndexError):
                model([[1, 2], 2])
    assert 50 < refused < 150


def test_statistics_that_are_arguments_do_not_learn():
    names = ["scale", "offset", "mean", "variance"]
    norm = node("norm", "FusedBatchNormV3", *"abcde", is_training=False)
    call = node("call", "PartitionedCall", *"vwxyz", f=func("inner"), Tout=FLOATS)
    functions = [
        function("inner", [*"abcde"], [norm], ["norm:y:0"]),
        function("outer", [*"vwxyz"], [call], ["call:output:0"]),
    ]
    branches = {"then_branch": func("outer"), "else_branch": func("outer")}
    nodes = [X, N, *constants(*names), node("y", "If", "n", "x", *names, Tout=FLOATS, **branches)]
    model = graph(nodes, dict.fromkeys(names, W), functions)
    assert [variable.name for variable in model.make_trainable()] == ["scale", "offset"]
