"""Ops on symbolic tensors, as Keras 3 and Keras 2 save them, give what they give there."""

import functools
import importlib.util
import json
import sys

import numpy as np
import pytest

import minitf as tf
from minitf.io.layered import keras2_ops, keras3_ops
from tests.peers.recipes import as_list
from tests.peers.running import require, run_peer

X = np.random.default_rng(0).uniform(-3, 3, (2, 4, 3)).round(1)


def each(template, names):
    return [template.format(name) for name in names.split()]


OPERATORS = [
    "x + x", "2 * x - 1", "1 - x / 2", "3 / (x * x + 1)", "x // 2", "x % 2", "x ** 2", "2.0 ** x",
    "-abs(x)", "x + table", "x @ table.T", "x[:, 0]", "x[..., 1:3]", "x[:, None, ::-2]", "x[1:, :]",
    "(x > 0) & (x <= 1) | ~(x >= -1) ^ (x < 2)",
]  # fmt: skip
KERAS3 = [
    *OPERATORS,
    *each(
        "ops.{}(x / 4)",
        "abs absolute arccos arcsin arcsinh arctan arctanh ceil copy cos cosh erf exp expm1 floor "
        "isfinite isinf isnan log1p log_sigmoid relu relu6 selu sigmoid sign silu sin sinh "
        "softplus square stop_gradient tan tanh logical_not ones_like zeros_like ravel softmax "
        "log_softmax gelu leaky_relu elu softsign hard_sigmoid hard_silu normalize tril triu "
        "transpose flip argmax argmin sort argsort cumsum cumprod",
    ),
    *each("ops.{}(x * x + 1)", "arccosh log reciprocal rsqrt sqrt lgamma"),
    *each(
        "ops.{}(x, ops.floor(x[:, :1]))",
        "equal not_equal maximum minimum arctan2 divide_no_nan logical_and logical_or logical_xor",
    ),
    *each("ops.{}(x)", "all any max min mean sum std var logsumexp"),
    *each("ops.{}(x, axis=(1, 2), keepdims=True)", "all any amax amin mean sum std var"),
    *each("ops.{}(x, axis=1)", "prod argmax sort argsort cumsum softmax log_softmax flip unstack"),
    "ops.true_divide(ops.cast(x, 'int32'), 2)", "ops.argmin(x, axis=1, keepdims=True)",
    "ops.argmax(x, keepdims=True)", "ops.softmax(ops.where(x > -2, x, float('-inf')))",
    "ops.clip(x, -1, 2)", "ops.round(x / 3, 1)", "ops.round(x)", "ops.convert_to_tensor(x)",
    "ops.einsum('bij,bkj->bik', x, x)", "ops.top_k(x, 2)[0]",
    "ops.take(x, np.array([2, -1]), axis=1)",
    "ops.take(table, ops.argmax(x, axis=1), axis=0)", "ops.take(x, np.array([5]))",
    "ops.take_along_axis(x, ops.argsort(x, axis=1), axis=1)", "ops.reshape(x, (-1, 12))",
    "ops.expand_dims(x, (1, -1))", "ops.squeeze(x[:, :1], 1)", "ops.transpose(x, (0, 2, 1))",
    "ops.swapaxes(x, 1, -1)", "ops.moveaxis(x, 0, -1)", "ops.broadcast_to(ops.sum(x), (2, 2))",
    "ops.concatenate([x, x * 2], axis=-1)", "ops.stack([x, -x], axis=1)", "ops.split(x, 2, axis=1)",
    "ops.split(x, [1, 3], axis=-2)", "ops.tile(x, 2)", "ops.tile(x, [1, 2, 1])",
    "ops.pad(x, [(0, 0), (1, 2), (0, 0)], constant_values=3.0)",
    "ops.pad(x, [(0, 0), (1, 2), (0, 0)], 'reflect')", "ops.roll(x, 1, axis=1)", "ops.triu(x, 1)",
    "ops.gelu(x, approximate=False)", "ops.elu(x, 0.5)", "ops.leaky_relu(x, 0.1)",
    "ops.one_hot(ops.argmax(x, axis=1), 4, axis=1)", "ops.normalize(x, axis=1, order=1)",
    "layers.GlobalAveragePooling1D()(layers.Masking()(x * ops.relu(x[..., :1])) + 1)",
    "x + np.arange(3.0)", "ops.divide(x, 3)",
]  # fmt: skip
KERAS2 = [
    *OPERATORS,
    *each(
        "tf.math.{}(x / 4)",
        "acos asin atan ceil cos cosh erf exp expm1 floor is_finite is_inf is_nan log1p "
        "log_sigmoid round sigmoid sign sin sinh softplus square tan tanh l2_normalize argmax",
    ),
    *each("tf.math.{}(x * x + 1)", "log reciprocal rsqrt sqrt"),
    *each("tf.nn.{}(x)", "elu gelu leaky_relu log_softmax relu relu6 selu silu softmax softsign"),
    *each("tf.{}(x)", "identity stop_gradient ones_like zeros_like transpose norm"),
    *each(
        "tf.math.{}(x, tf.floor(x[:, :1]) + 0.5)",
        "add divide divide_no_nan equal not_equal floordiv maximum minimum squared_difference",
    ),
    *each("tf.math.reduce_{}(x, 1, True)", "logsumexp max mean min prod std sum variance"),
    "tf.reduce_all(x > -2, 1)", "tf.reduce_any(x > 2)", "tf.cast(x, 'int32')", "tf.argmin(x, 2)",
    "tf.concat([x, -x], -1)", "tf.stack([x, -x], 1)", "tf.unstack(x, axis=1)", "tf.reverse(x, [1])",
    "tf.split(x, [1, 3], 1)", "tf.expand_dims(x, 1)", "tf.squeeze(x[:, :1], 1)",
    "tf.where(x > 0, x, 0.5)", "tf.clip_by_value(x, -1, 2)", "tf.gather(x, [2, 0], axis=1)",
    "tf.matmul(x, x, transpose_b=True)", "tf.nn.bias_add(x, [1.0, 2, 3])", "tf.tile(x, [1, 2, 1])",
    "tf.pad(x, [[0, 0], [1, 2], [0, 0]], 'SYMMETRIC')", "tf.reshape(x, [-1, 12])",
    "tf.transpose(x, [0, 2, 1])", "tf.norm(x, 1, 2, True)", "tf.nn.softmax(x, axis=1)",
    "tf.math.logical_xor(x > 0, x < 2)",
]  # fmt: skip
REFUSED = {"ops.average(x, axis=1)": "the op 'Average'", "ops.cast(x, 'uint8')": "uint8"}
EXPRESSIONS = {"keras": [*KERAS3, *REFUSED], "tf_keras": KERAS2}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    @functools.cache
    def run(package):
        require(importlib.util.find_spec(package), f"The package {package}")
        folder = tmp_path_factory.mktemp(package)
        cases = {
            str(number): {"expression": expression, "inputs": [X.tolist()]}
            for number, expression in enumerate(EXPRESSIONS[package])
        }
        command = [sys.executable, "-m", "tests.peers.op_side", package]
        settings = {"KERAS_BACKEND": "tensorflow", "KERAS_HOME": str(folder)}
        return folder, run_peer(command, folder, cases, **settings)

    return run


@pytest.mark.parametrize(
    ("package", "expression"), [(name, x) for name in EXPRESSIONS for x in EXPRESSIONS[name]]
)
def test_it_predicts_the_same(saved, package, expression, tmp_path):
    folder, results = saved(package)
    number = str(EXPRESSIONS[package].index(expression))
    assert "error" not in results[number], results[number]["error"]
    if expression in REFUSED:
        with pytest.raises(ValueError, match=REFUSED[expression]):
            tf.load_model(folder / number)
        return
    model = tf.load_model(folder / number)
    model.save(tmp_path)
    for each_model in (model, tf.load_model(tmp_path)):
        outputs = as_list(each_model(X.astype("float32")))
        for y, want in zip(outputs, results[number]["outputs"], strict=True):
            np.testing.assert_allclose(y.numpy().astype(float), want, 1e-5, 1e-5, strict=True)


@pytest.mark.parametrize(("package", "table"), [("keras", keras3_ops), ("tf_keras", keras2_ops)])
def test_every_op_was_compared(saved, package, table):
    documents = [json.loads(path.read_text()) for path in saved(package)[0].glob("*/model.json")]
    records = [x for d in documents for x in d["modelTopology"]["model_config"]["config"]["layers"]]
    met = {table.OPS.get(x["config"].get("function", x["class_name"])) for x in records}
    missed = {name for name, function in table.OPS.items() if function not in met}
    assert missed <= {"Abs", "Amax", "Amin", "math.divide"}  # which now go by other names
