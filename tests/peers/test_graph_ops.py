"""Each op of graph models gives what real TensorFlow gives."""

import importlib.util
import sys

import numpy as np
import pytest

import minitf as tf
from minitf.io.tensorflow.table import OPS
from tests.io.graph_building import STRUCTURAL
from tests.peers.graph_arrays import from_json, to_json
from tests.peers.graph_cases import CASES
from tests.peers.running import require, run_peer

ONLY_IN_JAVASCRIPT = {
    "Conv1D", "DepthwiseConv2d", "FusedDepthwiseConv2dNative", "Ones", "Prelu", "Zeros",
}  # fmt: skip
RANDOM = {
    "Multinomial", "RandomStandardNormal", "RandomUniform", "RandomUniformInt", "TruncatedNormal",
}  # fmt: skip
COMPARED = sorted(set(OPS) - ONLY_IN_JAVASCRIPT - RANDOM - STRUCTURAL)
REFUSED = {
    "complex64": """Acos Acosh Asin Asinh Atan Atanh ClipByValue Cos Cosh Expm1 Log Log1p Qr Rsqrt
        Sigmoid Sign Sin Sinh Sqrt SquaredDifference Tan Tanh""",
    "float16": "FloorDiv TruncateDiv",
    "int8": "EuclideanNorm",
    "uint8": "Dilation2D EuclideanNorm",
    "string": "Add ScatterNd",
}
STAND_INS = {
    "float16": "float32", "int8": "int32", "uint8": "int32", "int16": "int32", "uint16": "int32",
    "uint32": "int64", "object": "string",
}  # fmt: skip
TOLERANCES = {"float16": 2e-3, "float32": 1e-5, "complex64": 1e-5, "float64": 1e-7}


def ask_tensorflow(folder):
    cases = [{**case._asdict(), "inputs": list(map(to_json, case.inputs))} for case in CASES]
    command = [sys.executable, "-m", "tests.peers.graph_side"]
    # oneDNN's kernels stand in for TensorFlow's own on some processors only.
    return run_peer(command, folder, cases, TF_ENABLE_ONEDNN_OPTS="0", CUDA_VISIBLE_DEVICES="")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    require(importlib.util.find_spec("tensorflow"), "The package tensorflow")
    return ask_tensorflow(tmp_path_factory.mktemp("tensorflow"))


def dtype_of(array):
    return (
        "string" if array.dtype.kind == "U" else STAND_INS.get(str(array.dtype), array.dtype.name)
    )


def predict(case, attr, count):
    weights = {f"x{i}": tf.tensor(x, dtype=dtype_of(x)) for i, x in enumerate(case.inputs)}
    nodes = [{"name": name, "op": "Const"} for name in weights]
    nodes.append({"name": "y", "op": case.op, "input": list(weights), "attr": attr})
    model = tf.GraphModel({"modelTopology": {"node": nodes}}, weights)
    return model.execute({}, [f"y:{i}" for i in range(count)])


def is_refused(case):
    dtypes = [x.dtype.name if x.dtype.kind != "U" else "string" for x in case.inputs]
    listed = any(case.op in REFUSED.get(dtype, "").split() for dtype in dtypes)
    return listed or case.attributes.get("equation") == "ij->iij"


def check(case, answer):
    expected = [from_json(entry) for entry in answer["outputs"]]
    if case.op.startswith("FusedBatchNorm"):
        del expected[3:]  # the rest are scratch space for the gradient
    if is_refused(case):
        with pytest.raises(ValueError, match=r"(?s)cannot be loaded.*not supported"):
            predict(case, answer["attr"], len(expected))
        return
    for ours, theirs in zip(predict(case, answer["attr"], len(expected)), expected, strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, dtype_of(theirs))
        if tolerance := TOLERANCES.get(theirs.dtype.name):
            np.testing.assert_allclose(
                ours.numpy(), theirs.astype(ours.dtype), tolerance, tolerance
            )
        else:
            np.testing.assert_array_equal(ours.numpy(), theirs)


@pytest.mark.parametrize("op", COMPARED)
def test_op(answers, op):
    answered = [pair for pair in zip(CASES, answers) if pair[0].op == op and "error" not in pair[1]]
    assert answered
    for case, answer in answered:
        try:
            check(case, answer)
        except Exception as error:
            error.add_note(repr(case))
            raise
