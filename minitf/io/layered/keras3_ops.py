"""The classes of `keras.ops`, each as a function of our symbolic tensors.

A file gives an op's tensors by position, and its settings by NumPy's names for them.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from minitf.layers.operations.layer import apply_op

Function: TypeAlias = Callable[..., Any]


def ours(name: str) -> Function:
    return lambda *args, **keywords: apply_op(name, args, keywords)


def _unary(name: str) -> Function:
    return lambda x: ours(name)(x)


def _binary(function: Function) -> Function:
    return lambda x, y: function(x, y)


def _truth(x: Any) -> Any:
    return x if getattr(x, "dtype", None) == "bool" else x != 0


def _reduction(name: str) -> Function:
    def reduce(x: Any, axis: Any = None, keepdims: Any = False) -> Any:
        return ours(name)(_truth(x) if name in ("all", "any") else x, axis, bool(keepdims))

    return reduce


def _along_axis(name: str) -> Function:
    def along(x: Any, *more: Any, axis: int | None = None) -> Any:
        """With no axis, it works on the elements in one row."""
        return ours(name)(x.flatten() if axis is None else x, *more, axis or 0)

    return along


def _position(name: str) -> Function:
    def position(x: Any, axis: int | None = None, keepdims: bool = False) -> Any:
        y = _along_axis(name)(x, axis=axis)
        return _expanded(y, list(range(x.rank)) if axis is None else axis) if keepdims else y

    return position


def _subscript(x: Any, key: Any) -> Any:
    return x[tuple(key) if isinstance(key, list) else key]  # the file has a list for a tuple


def _take(x: Any, indices: Any, axis: int | None = None) -> Any:
    if axis is None:
        x, axis = ours("reshape")(x, [-1]) if len(x.shape) > 1 else x, 0
    return ours("Tensor.__getitem__")(x, (*[slice(None)] * (axis % len(x.shape)), indices))


def _split(x: Any, indices_or_sections: Any, axis: int = 0) -> Any:
    if isinstance(indices_or_sections, int):
        return x.split(indices_or_sections, axis)
    spans = itertools.pairwise([None, *indices_or_sections, None])
    return [_take(x, slice(*span), axis) for span in spans]


def _moved(x: Any, source: int, destination: int) -> Any:
    order = list(range(x.rank))
    order.insert(destination % x.rank, order.pop(source))
    return x.transpose(order)


def _expanded(x: Any, axis: int | list[int]) -> Any:
    axes = axis if isinstance(axis, list) else [axis]
    for place in sorted(each % (x.rank + len(axes)) for each in axes):
        x = x.expand_dims(place)
    return x


def _tiled(x: Any, repeats: int | list[int]) -> Any:
    counts = repeats if isinstance(repeats, list) else [repeats]
    x = _expanded(x, list(range(len(counts) - x.rank)))
    return x.tile([1] * (x.rank - len(counts)) + counts)


def _padded(x: Any, pad_width: Any, mode: str = "constant", constant_values: Any = None) -> Any:
    if mode.lower() == "constant":
        return x.pad(pad_width, constant_values or 0)
    return x.mirror_pad(pad_width, mode.lower())


def _cast(x: Any, dtype: str | None = None) -> Any:
    """Half precision is computed in single. A narrow integer would wrap, and is refused."""
    return x.cast("float32" if dtype in ("float16", "bfloat16") else dtype or x.dtype)


def _clipped(x: Any, x_min: Any, x_max: Any) -> Any:
    if isinstance(x_min, int | float) and isinstance(x_max, int | float):
        return x.clip_by_value(x_min, x_max)
    return x.maximum(x_min).minimum(x_max)


def _one_hot(x: Any, num_classes: int, axis: int = -1, dtype: Any = None, sparse: Any = 0) -> Any:
    return _moved(_cast(x.cast("int32").one_hot(num_classes), dtype or "float32"), -1, axis)


def _normalized(x: Any, axis: int = -1, order: int = 2, epsilon: float | None = None) -> Any:
    return x / x.norm(order, axis, True).maximum(1e-7 if epsilon is None else epsilon)


def _hard_sigmoid(x: Any) -> Any:
    return (x / 6 + 0.5).clip_by_value(0, 1)


_UNARY = {
    "Abs": "abs", "Absolute": "abs", "Arccos": "acos", "Arccosh": "acosh", "Arcsin": "asin",
    "Arcsinh": "asinh", "Arctan": "atan", "Arctanh": "atanh", "Ceil": "ceil", "Copy": "clone",
    "Cos": "cos", "Cosh": "cosh", "Erf": "erf", "Exp": "exp", "Expm1": "expm1", "Floor": "floor",
    "Isfinite": "is_finite", "Isinf": "is_inf", "Isnan": "is_nan", "Lgamma": "lgamma",
    "Log": "log", "Log1p": "log1p", "LogSigmoid": "log_sigmoid", "Negative": "neg",
    "Reciprocal": "reciprocal", "Relu": "relu", "Relu6": "relu6", "Rsqrt": "rsqrt", "Selu": "selu",
    "Sigmoid": "sigmoid", "Sign": "sign", "Silu": "silu", "Sin": "sin", "Sinh": "sinh",
    "Softplus": "softplus", "Sqrt": "sqrt", "Square": "square", "StopGradient": "stop_gradient",
    "Tan": "tan", "Tanh": "tanh",
}  # fmt: skip
_BINARY: dict[str, Function] = {
    "Add": operator.add, "Subtract": operator.sub, "Multiply": operator.mul,
    "Divide": operator.truediv, "TrueDivide": operator.truediv, "FloorDivide": operator.floordiv,
    "Mod": operator.mod, "Power": operator.pow, "Matmul": operator.matmul,
    "Greater": operator.gt, "GreaterEqual": operator.ge, "Less": operator.lt,
    "LessEqual": operator.le, "Equal": ours("equal"), "NotEqual": ours("not_equal"),
    "Maximum": ours("maximum"), "Minimum": ours("minimum"), "Arctan2": ours("atan2"),
    "DivideNoNan": ours("div_no_nan"),
}  # fmt: skip
_REDUCTIONS = {
    "All": "all", "Amax": "max", "Amin": "min", "Any": "any", "Logsumexp": "logsumexp",
    "Max": "max", "Mean": "mean", "Min": "min", "Prod": "prod", "Std": "std", "Sum": "sum",
    "Var": "var",
}  # fmt: skip

OPS: dict[str, Function] = {
    **{kind: _unary(name) for kind, name in _UNARY.items()},
    **{kind: _binary(function) for kind, function in _BINARY.items()},
    **{kind: _reduction(name) for kind, name in _REDUCTIONS.items()},
    "LogicalAnd": lambda x, y: _truth(x) & _truth(y),
    "LogicalOr": lambda x, y: _truth(x) | _truth(y),
    "LogicalXor": lambda x, y: _truth(x) ^ _truth(y),
    "LogicalNot": lambda x: ~_truth(x),
    "Where": lambda condition, x, y: ours("where")(_truth(condition), x, y),
    "Clip": _clipped,
    "Round": lambda x, decimals=0: round(x, decimals),
    "Cast": _cast,
    "ConvertToTensor": lambda x, dtype=None: _cast(x, dtype),
    "OnesLike": lambda x, dtype=None: _cast(x.ones_like(), dtype),
    "ZerosLike": lambda x, dtype=None: _cast(x.zeros_like(), dtype),
    "Einsum": lambda *operands, subscripts: ours("einsum")(subscripts, *operands),
    # Along an axis
    "Argmax": _position("argmax"),
    "Argmin": _position("argmin"),
    "Argsort": _along_axis("argsort"),
    "Sort": _along_axis("sort"),
    "Cumsum": _along_axis("cumsum"),
    "Cumprod": _along_axis("cumprod"),
    "TopK": lambda x, k, sorted=True, is_stable=True: x.topk(k),
    # Moving elements
    "GetItem": _subscript,
    "Take": _take,
    "TakeAlongAxis": _along_axis("take_along_axis"),
    "Reshape": lambda x, newshape: x.reshape(newshape),
    "Ravel": lambda x: x.flatten(),
    "ExpandDims": _expanded,
    "Squeeze": lambda x, axis=None: x.squeeze(axis),
    "Transpose": lambda x, axes=None: x.transpose(axes),
    "Swapaxes": lambda x, axis1, axis2: x.swap_axes(axis1, axis2),
    "Moveaxis": _moved,
    "BroadcastTo": lambda x, shape: x.broadcast_to(shape),
    "Concatenate": lambda tensors, axis=0: ours("concat")(tensors, axis),
    "Stack": lambda tensors, axis=0: ours("stack")(tensors, axis),
    "Split": _split,
    "Unstack": lambda x, num=None, axis=0: x.unstack(axis),
    "Tile": _tiled,
    "Pad": _padded,
    "Flip": lambda x, axis=None: x.reverse(axis),
    "Roll": lambda x, shift, axis=None: ours("roll")(x, shift, axis),
    "Tril": lambda x, k=0: ours("tril")(x, k),
    "Triu": lambda x, k=0: ours("triu")(x, k),
    # Networks
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "LogSoftmax": lambda x, axis=-1: x.log_softmax(axis),
    "Gelu": lambda x, approximate=True: ours("gelu")(x, approximate),
    "LeakyRelu": lambda x, negative_slope=0.2: x.leaky_relu(negative_slope),
    "Elu": lambda x, alpha=1: x.elu() if alpha == 1 else x.where(x > 0, x.elu() * alpha),
    "Softsign": lambda x: x / (abs(x) + 1),
    "HardSigmoid": _hard_sigmoid,
    "HardSilu": lambda x: x * _hard_sigmoid(x),
    "OneHot": _one_hot,
    "Normalize": _normalized,
}
