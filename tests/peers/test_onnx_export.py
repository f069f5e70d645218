"""Every case of the op table, and its gradient, as an ONNX file: in onnxruntime, and read back."""

import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import minitf as tf
from tests.codegen.onnx.running import assert_exports, assert_same, ops_in, run, session_of
from tests.codegen.running import arrays_of
from tests.codegen.test_ops import EXPORTED, export_case, value_and_gradients

# onnxruntime has these for float32 alone.
SINGLE_ONLY = """Acos Acosh Asin Asinh Atan Atanh AveragePool Conv ConvTranspose Cosh Erf Sinh
    Softplus Tan""".split()  # noqa: SIM905

pytestmark = pytest.mark.parametrize("case", EXPORTED, ids=lambda case: case.op)


def test_float32(case, tmp_path):
    inputs, expected = export_case(case, path := tmp_path / "f.onnx")
    assert_same(run(session_of(path), inputs), expected)
    assert_same(arrays_of(tf.load_model(path).predict([*map(tf.tensor, inputs)])), expected)


def test_float64(case, tmp_path):
    try:
        assert_exports(value_and_gradients(case), case.inputs, tmp_path / "f.onnx", case.inputs)
    except NoKernel:
        assert set(ops_in(tmp_path / "f.onnx")) & set(SINGLE_ONLY)
