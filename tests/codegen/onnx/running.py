"""Checking exported ONNX files, and running them in onnxruntime."""

import numpy as np
import onnx
import onnxruntime

import minitf as tf
from tests.codegen.running import arrays_of, assert_close


def session_of(path):
    onnx.checker.check_model(str(path), full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(str(path), options)


def run(session, inputs):
    names = [x.name for x in session.get_inputs()]
    return session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def assert_same(found, expected):
    assert [(y.dtype, y.shape) for y in found] == [(y.dtype, y.shape) for y in expected]
    assert_close(found, expected)


def assert_exports(f, inputs, path, examples=None):
    """The file, traced on `examples` or else on ones, agrees with `f` on `inputs`."""
    tf.export(f, tuple(examples or map(np.ones_like, inputs)), path)
    assert_same(run(session_of(path), inputs), arrays_of(f(*map(tf.tensor, inputs))))


def ops_in(path):
    return [node.op_type for node in onnx.load(path).graph.node]
