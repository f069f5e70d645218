"""Branches, loops and functions, against onnxruntime."""

import pickle

import numpy as np
import pytest

import minitf as tf
from minitf.io.files import limits
from tests.io.onnx.building import assert_agrees, in_onnxruntime, loaded, parsed

X = np.array([[1, -2], [3, 0.5], [-1, 2]], "float32")

BRANCH = """g (float[3, 2] x, int64 n) => (float[3, 2] y) <int64 two = {2}> {
    is_few = Less(n, two)
    y = If(is_few) <
        then_branch = a () => (float[3, 2] t) <float[2] w = {2, 3}> { t = Mul(x, w) },
        else_branch = b () => (float[3, 2] t) <float[2] w = {5, 7}> { t = Add(x, w) }>
}"""
COUNTED = """g (float[3, 2] x, int64 n) => (float[3, 2] y, float[?, 3, 2] rows) {
    y, rows = Loop(n, "", x) <body = b (int64 i, bool c, float[3, 2] s)
        => (bool c2, float[3, 2] s2, float[3, 2] row) <float[2] w = {0.5, 2}> {
        c2 = Identity(c)  step = Cast<to = 1>(i)  t = Mul(s, w)  s2 = Add(t, step)  row = Mul(s2, x)
    }>
}"""
NESTED = """g (float[3, 2] x, int64 n) => (float[3, 2] y) <bool yes = {1}, int64 one = {1}> {
    y, left = Loop("", yes, x, n) <body = b (int64 i, bool c, float[3, 2] s, int64 k)
        => (bool c2, float[3, 2] s2, int64 k2) {
        k2 = Sub(k, one)  c2 = Greater(k2, i)
        s2 = Loop(i, c, s) <body = d (int64 j, bool e, float[3, 2] u) => (bool e2, float[3, 2] u2) {
            e2 = Identity(e)  u2 = Add(u, x)
        }>
    }>
}"""
SCAN = """g (float[3, 2] x, int64 n) => (float[3] y, float[3, 2] rows) <float[3] s0 = {1, 2, 3}> {
    y, rows = Scan(s0, x, x) <num_scan_inputs = 2, scan_input_axes = [1, -1],
        scan_input_directions = [0, 1], scan_output_axes = [-1], scan_output_directions = [1],
        body = b (float[3] s, float[3] p, float[3] q) => (float[3] s2, float[3] row) {
            t = Mul(s, p)  s2 = Add(t, q)  row = Identity(s2)
        }>
}"""
FUNCTIONS = """g (float[3, 2] x, int64 n) => (float[3, 2] y) {
    t = local.Twice<slope = 0.5>(x)
    y = local.Leaky(t)
}
<domain: "local", opset_import: ["": 21, "local": 1]>
Twice <slope> (x) => (y) {
    t = local.Leaky<a: float = @slope>(x)  y = local.Leaky<a: float = @slope>(t)
}
<domain: "local", opset_import: ["": 21]>
Leaky <a: float = 0.1> (x) => (y) { y = LeakyRelu<alpha: float = @a>(x) }
"""
GRAPHS = {"if": BRANCH, "for": COUNTED, "while": NESTED, "scan": SCAN, "functions": FUNCTIONS}


@pytest.mark.parametrize("label", GRAPHS)
def test_it_agrees_as_the_path_changes(label):
    model = parsed(GRAPHS[label])
    ours = pickle.loads(pickle.dumps(loaded(model)))
    for n in [5, 5, 5, 5, 1, 7, 1, 1, 1, 5, 0]:
        feed = {"x": X, "n": np.array(n, "int64")}
        found, wanted = ours.predict(feed), in_onnxruntime(model, feed)
        for y, want in zip(found if wanted[1:] else [found], wanted, strict=True):
            np.testing.assert_allclose(y, want, 1e-6, strict=True)


@pytest.mark.parametrize("label", GRAPHS)
def test_gradients(label):
    model = loaded(parsed(GRAPHS[label]))
    assert tf.gradcheck(lambda x: model.execute([x, 4], "y"), X)


def test_a_weight_within_a_branch_is_fine_tuned():
    model = loaded(parsed(BRANCH))
    for _ in range(4):  # so that there is a program, which must then be forgotten
        model.predict([X, 0])
    first, second = model.make_trainable("w*")
    optimizer = tf.train.sgd(0.1)
    for _ in range(60):
        optimizer.minimize(lambda: tf.mean((model([X, 0]) + X) ** 2))
        y = model.predict([X, 0])
    np.testing.assert_allclose(y, -X, atol=1e-4)
    assert sorted([first.array(), second.array()])[1] == [5, 7]
    assert [v.name for v in model.trainable_variables] == [first.name, second.name]


def test_a_loop_that_never_ends_meets_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOOP_PASSES", 500)
    model = loaded(parsed(NESTED))
    with pytest.raises(ValueError, match=r"gone round 500 times.*MAX_LOOP_PASSES"):
        model.predict([X, 10**15])
    assert_agrees(parsed(NESTED), {"x": X, "n": np.array(30, "int64")})


@pytest.mark.parametrize("through_a_sequence", [False, True])
def test_what_comes_before_an_op_that_cannot_compile_is_compiled(through_a_sequence, monkeypatch):
    joined = "s = SequenceConstruct(h) t = SequenceInsert(s, u) y = ConcatFromSequence<axis=0>(t)"
    last = joined if through_a_sequence else "y = Concat<axis = 0>(h, u)"
    model = parsed(f"g (float[3] x) => (float[?] y) {{ h = Sin(x)  u = Unique(h)  {last} }}")
    ours, sines = loaded(model), []
    node = ours._graph.producers["h"]
    monkeypatch.setattr(node, "run", lambda x, run=node.run: sines.append(x) or run(x))
    for seed in range(12):
        feed = {"x": np.random.default_rng(seed).integers(0, 3, 3).astype("float32")}
        np.testing.assert_allclose(ours.predict(feed), in_onnxruntime(model, feed)[0], 1e-6)
    assert through_a_sequence or len(sines) == 2
