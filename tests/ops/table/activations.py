import math

import numpy as np

import minitf as tf
from tests.ops.table import Case, normal, uniform

_x = normal(2, 3)


def _elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


def _leaky(x, alpha=0.2):
    return np.maximum(x, 0) + alpha * np.minimum(x, 0)


def _softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def _gelu(x):
    return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2


def _gelu_by_tanh(x):
    return x / (1 + np.exp(-math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))


CASES = [
    Case("relu", tf.relu, lambda x: x.clip(0), _x),
    Case("relu6", tf.relu6, lambda x: x.clip(0, 6), _x),
    Case("relu6", tf.relu6, lambda x: x.clip(0, 6), uniform(6.5, 9, 2)),
    Case("leaky_relu", tf.leaky_relu, _leaky, _x),
    Case("leaky_relu", lambda x: tf.leaky_relu(x, 1.7), lambda x: _leaky(x, 1.7), _x),
    Case("prelu", tf.prelu, _leaky, _x, normal(3)),
    Case("elu", tf.elu, _elu, _x),
    Case("selu", tf.selu, lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772), _x),
    Case("sigmoid", tf.sigmoid, lambda x: 1 / (1 + np.exp(-x)), _x),
    Case("silu", tf.silu, lambda x: x / (1 + np.exp(-x)), _x),
    Case("gelu", tf.gelu, _gelu, _x),
    Case("gelu", lambda x: tf.gelu(x, approximate=True), _gelu_by_tanh, _x),
    Case("softplus", tf.softplus, lambda x: np.log(1 + np.exp(x)), _x),
    Case("log_sigmoid", tf.log_sigmoid, lambda x: -np.log(1 + np.exp(-x)), _x),
    Case("step", lambda x: tf.step(x, 0.1), lambda x: np.where(x > 0, 1, 0.1), _x),
    Case("clip_by_value", lambda x: tf.clip_by_value(x, -0.1, 3), lambda x: x.clip(-0.1, 3), _x),
    Case("clip_by_value", lambda x: tf.clip_by_value(x, -3, 0.1), lambda x: x.clip(-3, 0.1), _x),
    Case("clip_by_value", lambda x: tf.clip_by_value(x, 0, None), lambda x: x.clip(0, None), _x),
    Case("softmax", tf.softmax, _softmax, _x),
    Case("softmax", lambda x: tf.softmax(x, 0), lambda x: _softmax(x, 0), _x),
    Case("log_softmax", tf.log_softmax, lambda x: np.log(_softmax(x)), _x),
    Case("log_softmax", lambda x: tf.log_softmax(x, 0), lambda x: np.log(_softmax(x, 0)), _x),
]
