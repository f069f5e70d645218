"""The functions of TensorFlow that Keras 2 names in a `TFOpLambda`, as those of Keras 3 are.

A file gives the first argument by position, and the others by TensorFlow's names for them.
"""

from __future__ import annotations

from typing import Any

from minitf.io.layered import keras3_ops
from minitf.io.layered.keras3_ops import Function, ours
from minitf.support.dispatch import holds_symbolic

# Those that take the same arguments as a class of Keras 3.
_ALIKE = {
    "__operators__.add": "Add", "compat.v1.floor_div": "FloorDivide", "identity": "Copy",
    "math.floordiv": "FloorDivide", "math.floormod": "Mod", "math.pow": "Power",
    "math.truediv": "TrueDivide", "math.reduce_variance": "Var", "math.acos": "Arccos",
    "math.asin": "Arcsin", "math.atan": "Arctan", "reverse": "Flip",
}  # fmt: skip
# And those whose name is that of the class too, as "math.reduce_max" is "Max".
_NAMESAKES = """
    cast concat expand_dims math.abs math.add math.ceil math.cos math.cosh math.divide
    math.divide_no_nan math.equal math.erf math.exp math.expm1 math.floor math.greater
    math.greater_equal math.is_finite math.is_inf math.is_nan math.less math.less_equal math.log
    math.log1p math.log_sigmoid math.logical_and math.logical_not math.logical_or
    math.maximum math.minimum math.multiply math.negative math.not_equal math.reciprocal
    math.reduce_all math.reduce_any math.reduce_logsumexp math.reduce_max math.reduce_mean
    math.reduce_min math.reduce_prod math.reduce_std math.reduce_sum math.round math.rsqrt
    math.sigmoid math.sign math.sin math.sinh math.softplus math.sqrt math.square math.subtract
    math.tan math.tanh nn.elu nn.log_softmax nn.relu nn.relu6 nn.selu nn.silu nn.softmax
    nn.softsign ones_like squeeze stack stop_gradient unstack where zeros_like
"""
_CLASSES = {kind.lower(): function for kind, function in keras3_ops.OPS.items()}
_CLASSES["concat"] = _CLASSES["concatenate"]


def _bias_add(x: Any, bias: Any, data_format: str = "NHWC") -> Any:
    if not data_format.endswith("C"):
        raise ValueError(f"the data format {data_format!r} is not supported")
    return x + bias


def _namesake(name: str) -> Function:
    return _CLASSES[name.rpartition(".")[2].removeprefix("reduce_").replace("_", "")]


def _subscript(x: Any, slice_spec: Any = None) -> Any:
    if holds_symbolic(slice_spec):
        raise ValueError("a subscript that is computed from a tensor is not supported")
    return keras3_ops.OPS["GetItem"](x, slice_spec)


def _unit_length(x: Any, axis: Any = None, epsilon: float = 1e-12) -> Any:
    return x * x.square().sum(axis, True).maximum(epsilon).rsqrt()


def _padded(x: Any, paddings: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    return keras3_ops.OPS["Pad"](x, paddings, mode, constant_values)


OPS: dict[str, Function] = {
    **{name: keras3_ops.OPS[kind] for name, kind in _ALIKE.items()},
    **{name: _namesake(name) for name in _NAMESAKES.split()},
    "__operators__.getitem": _subscript,
    "clip_by_value": lambda x, clip_value_min, clip_value_max: keras3_ops.OPS["Clip"](
        x, clip_value_min, clip_value_max
    ),
    "gather": lambda x, indices, axis=0, batch_dims=0: ours("gather")(x, indices, axis, batch_dims),
    "linalg.matmul": lambda x, b, **transposes: ours("matmul")(x, b, **transposes),
    "math.argmax": lambda x, axis=0, output_type="int64": x.argmax(axis).cast(output_type),
    "math.argmin": lambda x, axis=0, output_type="int64": x.argmin(axis).cast(output_type),
    "math.l2_normalize": _unit_length,
    "math.squared_difference": lambda x, y: ours("squared_difference")(x, y),
    "nn.bias_add": _bias_add,
    "nn.gelu": lambda x, approximate=False: ours("gelu")(x, approximate),
    "nn.leaky_relu": lambda x, alpha=0.2: x.leaky_relu(alpha),
    "norm": lambda x, ord="euclidean", axis=None, keepdims=False: x.norm(ord, axis, keepdims),
    "pad": _padded,
    "reshape": lambda x, shape: x.reshape(shape),
    "split": lambda x, num_or_size_splits, axis=0, num=None: x.split(num_or_size_splits, axis),
    "tile": lambda x, multiples: x.tile(multiples),
    "transpose": lambda x, perm=None, conjugate=False: x.transpose(perm, conjugate=conjugate),
}
OPS |= {
    f"compat.v1.{name}": OPS[name] for name in ("gather", "norm", "pad", "squeeze", "transpose")
}
