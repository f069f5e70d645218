"""ONNX models for tests, made with the `onnx` package, and run here and in onnxruntime."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper

import minitf as tf

IR_VERSION = 10  # which onnxruntime reads


def one_node(op, inputs, outputs=1, opset=21, constants=(), **attributes):
    """The model, and its feed. None is an input left out. Those in `constants` become weights."""
    arrays = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [f"x{i}" if x is not None else "" for i, x in enumerate(inputs)]
    weights = [onnx.numpy_helper.from_array(arrays.pop(f"x{i}"), f"x{i}") for i in constants]
    results = [f"y{i}" for i in range(outputs)]
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    node = helper.make_node(op, names, results, **attributes)
    ends = [*map(helper.make_empty_tensor_value_info, results)]
    graph = helper.make_graph([node], op, declared, ends, weights)
    imports = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION), arrays


def parsed(text, opset=21):
    """A model from a graph in ONNX's text form. Its functions are in the domain "local"."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "local": 1]>'
    return onnx.parser.parse_model(header + text)


def loaded(model):
    """From a model, or from its bytes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return tf.load_model(path)


def in_onnxruntime(model, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def assert_agrees(model, feed, tolerance=1e-5, wanted=None):
    """With onnxruntime, or with what is `wanted`: op by op, while traced, and compiled."""
    ours, wanted = loaded(model), wanted or in_onnxruntime(model, feed)
    for _ in range(3):
        found = ours.predict(feed)
        for y, want in zip(found if len(wanted) > 1 else [found], wanted, strict=True):
            assert y.shape == want.shape
            if want.dtype.kind == "f":
                np.testing.assert_allclose(y.numpy(), want, tolerance, tolerance)
            else:
                np.testing.assert_array_equal(y.numpy(), want)
                assert y.numpy().dtype.kind == want.dtype.kind.replace("u", "i")
