"""ONNX files as people have them, and as they get damaged."""

import contextlib
import random
import tracemalloc

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

import minitf as tf
from minitf.io.files import limits
from tests.io.onnx import test_control_flow
from tests.io.onnx.building import loaded, one_node, parsed

AFFINE = """g (float[N, 2] x, float[N, 1] shift) => (float[N, 2] y, float[N, 2] h)
    <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {10, 20}, float tiny = {0.5}> {
    t = MatMul(x, w)  h = Add(t, b)  u = Mul(h, tiny)  y = Add(u, shift)
}"""
ROUNDS = 200
TYPES = [
    "float32", "float64", "float16", ml_dtypes.bfloat16, "int8", "uint8", "int16", "uint16",
    "int32", "uint32", "int64", "uint64", "bool", ml_dtypes.int4, ml_dtypes.uint4,
]  # fmt: skip


def holding(tensor):
    model = parsed("g () => (float y) { y = Identity(w) }")
    model.graph.initializer.append(tensor)
    return model


def test_inputs_by_name_or_in_order_with_open_sizes():
    model = loaded(parsed(AFFINE))
    assert [(x.name, x.shape, x.dtype) for x in model.inputs] == [
        ("x", (None, 2), "float32"),
        ("shift", (None, 1), "float32"),
    ]
    assert [y.array() for y in model.predict([[[1, 0]], [[1]]])] == [[[6.5, 12]], [[11, 22]]]
    assert model.predict({"shift": np.zeros((5, 1)), "x": np.ones((5, 2))})[0].shape == (5, 2)
    assert model.execute({"x": [[1, 0]]}, "t").array() == [[1, 2]]
    with pytest.raises(ValueError, match=r"not given: \['shift'"):
        model.predict({"x": [[1, 0]]})
    with pytest.raises(ValueError, match=r"have shape \(None, 2\)"):
        model.predict([[[1, 0, 0]], [[1]]])


def test_an_input_with_an_initializer_is_optional():
    model = loaded(parsed("g (float x, float w) => (float y) <float w = {2}> { y = Mul(x, w) }"))
    assert [x.name for x in model.inputs] == ["x"]
    assert (model.predict(3).item(), model.predict({"x": 3, "w": 5}).item()) == (6, 15)


def test_fractions_are_not_cut_off_for_an_input_of_integers():
    model = loaded(one_node("Identity", [np.zeros(2, "uint8")])[0])
    assert model.predict(np.array([3.0, 255.0])).array() == [3, 255]
    with pytest.raises(ValueError, match="whole numbers"):
        model.predict(np.array([0.3, 1.0]))


def test_choosing_weights_to_train():
    model = loaded(parsed(AFFINE))
    assert model.trainable_variables == []
    assert [v.name for v in model.make_trainable(lambda name: name != "w")] == ["b"]
    assert [v.name for v in model.make_trainable()] == ["w", "b"]
    assert [v.name for v in model.make_trainable(["tiny"])] == ["tiny"]
    with pytest.raises(ValueError, match="match some of the weights 'w', 'b'"):
        model.make_trainable("head.*")


@pytest.mark.parametrize("is_raw", [True, False])
@pytest.mark.parametrize("dtype", TYPES, ids=lambda dtype: np.dtype(dtype).name)
def test_weights_of_every_type(dtype, is_raw):
    signed = np.dtype(dtype).name[0] != "u"
    values = np.array([[-7 if signed else 15, 0, 1.5]]).astype(dtype)
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    typed = helper.make_tensor("w", kind, values.shape, values)
    y = loaded(holding(numpy_helper.from_array(values, "w") if is_raw else typed)).predict([])
    np.testing.assert_array_equal(y.numpy().astype(float), values.astype(float), strict=True)


def test_nodes_out_of_order_and_metadata():
    model = parsed(AFFINE)
    model.graph.node.reverse()
    helper.set_model_props(model, {"stride": "32", "minitf": '{"labels": ["猫", "b"]}'})
    assert loaded(model).predict([[[1, 0]], [[1]]])[1].array() == [[11, 22]]
    assert loaded(model).metadata == {"stride": "32", "labels": ["猫", "b"]}


def test_everything_unsupported_is_listed_at_once():
    text = """g (float[2] x) => (float[2] y) {
        a = ai.onnx.ml.Scaler(x)  b = Unheard(a)  c = Unheard(b)  d = Add<broadcast = 1>(c, x)
        e = Cast<to = 17>(d)  f = Add(e)  y = Add(f, nowhere)
    }"""
    with pytest.raises(ValueError, match=r"model\.onnx") as caught:
        loaded(parsed(text))
    causes = ["'ai.onnx.ml.Scaler'", "'Unheard' (node 'b' and 1 more)", "'broadcast'", "float8"]
    assert [
        x for x in [*causes, "input 1 is missing", "'nowhere'"] if x not in str(caught.value)
    ] == []


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (parsed(AFFINE, opset=6), "version 6 of ONNX's ops"),
        (parsed(AFFINE, opset=99), "version 99"),
        (parsed("g (float x) => (float y) { a = Add(x, y)  y = Add(a, x) }"), "cycle"),
        (parsed("g (float x) => (float y) { y = Neg(x)  y = Abs(x) }"), "two values are named"),
        (parsed("g (seq(float) x) => (float y) { y = Identity(x) }"), "sequence"),
        (holding(onnx.TensorProto(name="w", data_type=1, dims=[2**40], raw_data=b"1")), "1 bytes"),
        (holding(onnx.TensorProto(name="w", data_type=1, dims=[2**40])), "holds 0"),
        (holding(onnx.TensorProto(name="w", data_type=1, dims=[-1, -1], float_data=[1])), "shape"),
        (holding(numpy_helper.from_array(np.array(2**63, "uint64"), "w")), "uint64"),
        (onnx.ModelProto(ir_version=8), "no ONNX graph"),
        (parsed(AFFINE).SerializeToString()[:-20], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        loaded(model)


@pytest.mark.parametrize(("last", "message"), [("Neg(x)", "nodes"), ("local.F0(x)", "nest")])
def test_functions_that_multiply_or_recurse_meet_a_limit(monkeypatch, last, message):
    monkeypatch.setattr(limits, "MAX_GRAPH_NODES", 1000)
    header = '<domain: "local", opset_import: ["": 21, "local": 1]>'
    text = "g (float x) => (float y) { y = local.F0(x) }"
    for i in range(25):
        text += f"{header} F{i} (x) => (y) {{ t = local.F{i + 1}(x)  y = local.F{i + 1}(t) }}"
    with pytest.raises(ValueError, match=f"{message}.*the limit"):
        loaded(parsed(f"{text} {header} F25 (x) => (y) {{ y = {last} }}"))


def with_external_data(folder, location="weights/data.bin"):
    (folder / "weights").mkdir(parents=True)
    (folder / "weights/data.bin").write_bytes(b"pad" + np.array([1, 2], "<f4").tobytes())
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[2], data_location=1)
    for key, value in {"location": location, "offset": "3", "length": "8"}.items():
        tensor.external_data.add(key=key, value=value)
    (folder / "model.onnx").write_bytes(holding(tensor).SerializeToString())
    return folder / "model.onnx"


def test_external_data(tmp_path):
    path = with_external_data(tmp_path)
    assert tf.load_model(path).predict([]).array() == [1, 2]
    (tmp_path / "weights/data.bin").write_bytes(b"short")
    with pytest.raises(ValueError, match=r"data\.bin' is too short"):
        tf.load_model(path)
    (tmp_path / "weights/data.bin").unlink()
    with pytest.raises(FileNotFoundError, match=r"data\.bin' is missing"):
        tf.load_model(path)


@pytest.mark.parametrize("way", ["../other.bin", "absolute", "link"])
def test_external_data_must_be_in_the_folder(tmp_path, way):
    (other := tmp_path / "other.bin").write_bytes(bytes(11))
    path = with_external_data(tmp_path / "model", str(other) if way == "absolute" else way)
    (tmp_path / "model/link").symlink_to(other)
    with pytest.raises(ValueError, match="the model's folder"):
        tf.load_model(path)


def test_loading_holds_the_weights_once(tmp_path):
    onnx.save(holding(numpy_helper.from_array(np.ones(2**22, "float32"), "w")), tmp_path / "m.onnx")
    loaded(parsed(AFFINE))  # which imports the reader
    tracemalloc.start()
    tf.load_model(tmp_path / "m.onnx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * 2**24


@pytest.mark.parametrize("label", test_control_flow.GRAPHS)
def test_a_damaged_file_is_refused_or_runs(label, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LOOP_PASSES", 20)
    clean, rng = parsed(test_control_flow.GRAPHS[label]).SerializeToString(), random.Random(0)
    refused = 0
    for _ in range(ROUNDS):
        data = bytearray(clean)
        for _ in range(rng.randint(1, 2)):
            place = rng.randrange(len(data))
            data[place] = rng.choice([rng.randrange(256), rng.choice(clean), data[place] ^ 1])
        (tmp_path / "m.onnx").write_bytes(data)
        try:
            model = tf.load_model(tmp_path / "m.onnx")
        except ValueError:
            refused += 1
            continue
        with contextlib.suppress(TypeError, ValueError, IndexError):
            model.predict([test_control_flow.X, 3])
    assert 0 < refused < ROUNDS
