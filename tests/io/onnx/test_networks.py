"""ONNX's ops of networks, against onnxruntime, or ONNX's reference for what is newer."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import minitf as tf
from minitf.io.onnx.ops.networks import FAMILIES
from tests.io.onnx.building import assert_agrees, in_onnxruntime, loaded, one_node
from tests.io.onnx.network_cases import CASES, FLOAT_CASES, Draw, drawn

SEEDS = {"Attention": 12, "DFT": 12, "GRU": 6, "LSTM": 6, "QLinearConv": 8}
NEWEST_IN_ONNXRUNTIME = 24
INT4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)


def ones(*shape):
    return np.ones(shape, np.float32)


def node(op, inputs, softmax_opset=None, **attributes):
    domain, _, name = op.rpartition(".")
    while inputs[-1] is None:  # such a gap can crash onnxruntime
        inputs = inputs[:-1]
    model, feed = one_node(name, inputs, domain=domain, **attributes)
    if domain:
        model.opset_import.append(helper.make_opsetid(domain, 1))
    if softmax_opset:
        model.graph.node[0].attribute.append(helper.make_attribute("opset", softmax_opset))
    return model, feed


def run(op, inputs, **attributes):
    model, feed = node(op, inputs, **attributes)
    return loaded(model).predict(feed)


def as_function(op, seed):
    """From the float inputs, which come with it, to a list of the outputs."""
    inputs, attributes = drawn(op, seed)
    given = {i: np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    constants = [i for i, x in given.items() if x.dtype.kind != "f" or (i and not x.ndim)]
    model, feed = node(op, inputs, constants=constants, **attributes)
    ours = loaded(model)
    return lambda *xs: ours.execute(list(xs), [y.name for y in ours.outputs]), list(feed.values())


def test_every_op_has_a_case():
    assert set(CASES) == {op for family in FAMILIES.values() for op in family}


@pytest.mark.parametrize("op", CASES)
def test_random_nodes(op):
    for seed in range(SEEDS.get(op, 4)):
        inputs, attributes = drawn(op, seed)
        model, feed = node(op, inputs, **attributes)
        is_new = attributes.get("opset", 0) > NEWEST_IN_ONNXRUNTIME or "preview" in op
        # onnxruntime departs from the reference, and NumPy, when it inverts a cut spectrum.
        wanted = ReferenceEvaluator(model).run(None, feed) if is_new or op == "DFT" else None
        assert_agrees(model, feed, 1e-4, wanted)


@pytest.mark.parametrize("op", FLOAT_CASES)
def test_gradients(op):
    """In both modes, along a random direction, since the inputs are too large to try each."""
    for seed in (1, 2):
        f, xs = as_function(op, seed)
        directions = [tf.tensor(Draw(99).floats(*x.shape), dtype="float64") for x in xs]

        def along(t, f=f, xs=xs, directions=directions):
            ys = f(*(t * direction + np.float64(x) for x, direction in zip(xs, directions)))
            ys = [tf.where(y.is_finite(), y, 0) for y in ys if y.dtype != "bool"]
            return sum((y * np.float64(Draw(0).floats(*y.shape))).sum() for y in ys)

        assert tf.gradcheck(along, tf.scalar(0.0, "float64"), order=1)


@pytest.mark.parametrize("op", FLOAT_CASES)
def test_vmap(op):
    f, (x, *others) = as_function(op, 1)
    found = tf.vmap(lambda x: f(x, *others)[0])(np.stack([x, -x]))
    np.testing.assert_allclose(found, [f(x, *others)[0], f(-x, *others)[0]], 1e-4, 1e-5)


@pytest.mark.parametrize("op", ["RNN", "GRU", "LSTM"])
def test_batch_first(op):
    """onnxruntime lacks this layout, so it runs the same node with the steps first."""
    for seed in range(4):
        inputs, attributes = drawn(op, seed)
        attributes["opset"] = 14
        y, *states = in_onnxruntime(*node(op, inputs, **attributes))
        for i in {0, 5, 6} & {i for i, x in enumerate(inputs) if x is not None}:
            inputs[i] = inputs[i].swapaxes(0, 1)
        wanted = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
        assert_agrees(*node(op, inputs, layout=1, **attributes), 1e-4, wanted)


@pytest.mark.parametrize(
    ("op", "a", "b"),
    [
        ("MatMulInteger", (2, 3001), (3001, 2)),
        ("ConvInteger", (1, 333, 3, 3), (2, 333, 3, 3)),
        ("ConvInteger", (1, 3, 1001), (2, 3, 1001)),
    ],
)
def test_sums_that_float32_cannot_hold_are_exact(op, a, b):
    model, feed = node(op, [np.full(shape, 255, np.uint8) for shape in (a, b)])
    ours, wanted = loaded(model), int(np.prod(a[1:])) * 255**2
    assert int(np.float32(wanted)) != wanted
    for _ in range(3):
        assert set(ours.predict(feed).data().tolist()) == {wanted}


def test_raw_scores_come_before_the_cap():
    """As the specification and onnxruntime have it. The reference caps them."""
    x = Draw(0).floats(1, 2, 3, 4)
    assert_agrees(*node("Attention", [x, x, x], softcap=0.5, outputs=4, opset=23))


def test_a_mask_of_one_column_broadcasts_in_opset_23():
    x = Draw(0).floats(1, 2, 3, 4)
    masked = run("Attention", [x, x, x, np.ones((3, 1), bool)], opset=23)
    np.testing.assert_allclose(masked, run("Attention", [x, x, x], opset=23), 1e-6)


def test_quantizing_rounds_to_even_and_saturates():
    x = np.float32([0.5, 1.5, -2.5, 99, -np.inf, np.nan])
    y = run("QuantizeLinear", [x, np.float32(1), np.array(1).astype(INT4)], constants=[2])
    assert y.data().tolist() == [1, 3, -1, 7, -8, -8]


def test_dropout_in_training_draws_anew_when_compiled():
    model, feed = node("Dropout", [ones(999), np.float32(0.75), True], outputs=2)
    ours, masks = loaded(model), set()
    for _ in range(5):
        y, mask = (each.numpy() for each in ours.predict(feed))
        np.testing.assert_array_equal(y, mask * 4)
        assert 0.15 < mask.mean() < 0.35
        masks.add(mask.tobytes())
    assert len(masks) == 5


def test_a_float64_spectrum_keeps_its_precision():
    x = np.random.default_rng(0).normal(size=(1, 7, 1))
    np.testing.assert_allclose(run("DFT", [x]).numpy() @ [1, 1j], np.fft.fft(x[..., 0]), 1e-13)


def test_statistics_and_scales_are_not_learned():
    model, _ = node("BatchNormalization", [ones(1, 2), *[ones(2)] * 4], constants=[1, 2, 3, 4])
    assert [w.name for w in loaded(model).make_trainable()] == ["x1", "x2"]


BYTES, CELL, HEADS = np.ones((2, 3), np.uint8), [ones(1, 8, 3), ones(1, 8, 2)], ones(1, 2, 3, 4)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shape"),
    [
        ("MatMul", [ones(2, 0), ones(0, 3)], {}, (2, 3)),
        ("MatMulInteger", [BYTES[:, :0], BYTES[:0]], {}, (2, 3)),
        ("Softmax", [ones(0, 2, 3)], {"opset": 11}, (0, 2, 3)),
        ("Hardmax", [ones(2, 0)], {}, (2, 0)),
        ("BatchNormalization", [ones(0, 2, 3), *[ones(2)] * 4], {}, (0, 2, 3)),
        ("GroupNormalization", [ones(0, 2, 3), ones(2), ones(2)], {"num_groups": 2}, (0, 2, 3)),
        ("LayerNormalization", [ones(0, 2), ones(2)], {}, (0, 2)),
        ("LSTM", [ones(0, 2, 3), *CELL], {}, (0, 1, 2, 2)),
        ("LSTM", [ones(2, 0, 3), *CELL], {}, (2, 1, 0, 2)),
        ("Attention", [HEADS, HEADS[:, :, :0], HEADS[:, :, :0]], {"is_causal": 1}, HEADS.shape),
        ("Attention", [HEADS[:0]] * 3, {}, (0, 2, 3, 4)),
        ("DFT", [ones(0, 4, 1)], {}, (0, 4, 2)),
        ("DynamicQuantizeLinear", [ones(0, 2)], {}, (0, 2)),
        ("NegativeLogLikelihoodLoss", [ones(0, 2), np.int64([])], {"reduction": "none"}, (0,)),
    ],
)
def test_empty_tensors(op, inputs, attributes, shape):
    y = run(op, inputs, **attributes)
    assert y.shape == shape
    assert not y.numpy().any()


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "cause"),
    [
        ("Gelu", [ones(2)], {"approximate": "fast"}, "cannot be loaded.*\n.*'approximate'"),
        ("LSTM", [ones(1, 1, 3), *CELL], {"activations": ["Tanh"]}, "loaded.*\n.*3 activations"),
        ("RNN", [ones(1, 1, 3), *CELL], {"activations": ["Gelu"]}, "loaded.*\n.*'Gelu'"),
        ("BatchNormalization", [ones(1, 2), *[ones(2)] * 4], {"outputs": 3}, "'training_mode'"),
        ("QuantizeLinear", [ones(2), ones()], {"output_dtype": 17}, "loaded.*\n.*float8"),
        ("Pack", [BYTES], {"radix": 3, "group_size": 2**40}, "loaded.*\n.*within int64"),
        ("Gemm", [ones(1, 2), ones(2, 2), ones(3, 2)], {}, "'C' must broadcast"),
        ("PRelu", [ones(2), ones(2, 2)], {}, "'slope' must broadcast"),
        ("BatchNormalization", [ones(1, 2), *[ones(1)] * 4], {}, r"must have the shape \(2,\)"),
        ("GroupNormalization", [ones(1, 3), ones(3), ones(3)], {"num_groups": 2}, "equal groups"),
        ("LSTM", [ones(1, 1, 4), *CELL], {}, "'W'"),
        ("LSTM", [ones(1, 1, 3), *CELL, None, np.int32([2])], {}, "'sequence_lens'"),
        ("Attention", [HEADS, ones(1, 3, 3, 4), HEADS], {}, "cannot share"),
        ("Attention", [HEADS, HEADS, HEADS, None, HEADS], {}, "go together"),
        ("RotaryEmbedding", [HEADS, ones(1, 3, 1), ones(1, 3, 1)], {}, "cannot turn"),
        ("SoftmaxCrossEntropyLoss", [ones(1, 2), np.int64([-1])], {}, "'labels'"),
        ("DequantizeLinear", [BYTES, ones(2)], {}, r"of shape \(3,\)"),
        ("Unpack", [BYTES, np.int64(2**50)], {"bits": 4}, "words, not 3"),
        ("DFT", [ones(1, 4, 2)], {"onesided": 1}, "real signal"),
        ("DFT", [ones(1, 4, 2), np.int64(2**50)], {}, "memory|large|elements"),
        ("HannWindow", [np.int64(2**50)], {}, "memory|large|elements"),
    ],
)
def test_refusals(op, inputs, attributes, cause):
    with pytest.raises((ValueError, IndexError, MemoryError), match=cause):
        run(op, inputs, **attributes)
