"""The nonlinear functions between a network's layers."""

from __future__ import annotations

import math

from minitf.core import layout
from minitf.core.arguments import as_exact_number, as_flag, as_number
from minitf.core.convert import TensorLike, as_float, as_real
from minitf.core.dtypes import INTEGERS, limits
from minitf.core.errors import bad_argument
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.fusion import activation_rule
from minitf.ops.math.comparison import where
from minitf.ops.math.elementwise import elementwise
from minitf.ops.math.mixed import combine

__all__ = [
    "clip_by_value", "elu", "gelu", "leaky_relu", "log_sigmoid", "prelu", "relu", "relu6", "selu",
    "sigmoid", "silu", "softplus", "step",
]  # fmt: skip

# The constants that make zero mean and unit variance a fixed point (Klambauer et al., 2017).
SELU_SCALE = 1.0507009873554805
SELU_ALPHA = 1.6732632423543772

_relu = elementwise("relu", activation_rule("relu", lambda dy, y, x: where(y > 0, dy, 0)))


def relu(x: TensorLike) -> Tensor:
    """max(x, 0). The gradient at 0 is 0.

    >>> tf.relu([-1, 2])
    Tensor([0., 2.], dtype=float32)
    """
    return _relu(as_real(x, "x", "relu"))


def relu6(x: TensorLike) -> Tensor:
    """x, held between 0 and 6.

    >>> tf.relu6([-1, 2, 8])
    Tensor([0., 2., 6.], dtype=float32)
    """
    t = as_real(x, "x", "relu6")
    return _relu(t).minimum(as_real(6, "6", "relu6", t.dtype))


def leaky_relu(x: TensorLike, alpha: float = 0.2) -> Tensor:
    """x where it is positive, and alpha * x elsewhere.

    >>> tf.leaky_relu([-1, 2])
    Tensor([-0.2,  2. ], dtype=float32)
    """
    t = as_float(x, "x", "leaky_relu")
    return where(t > 0, t, t * as_number(alpha, "alpha", "leaky_relu"))


def prelu(x: TensorLike, alpha: TensorLike) -> Tensor:
    """`leaky_relu` with a tensor of slopes, which can be learned.

    >>> tf.prelu([-1, -1, 2], [0.1, 0.5, 0.5])
    Tensor([-0.1, -0.5,  2. ], dtype=float32)
    """
    return combine("prelu", _prelu, x, alpha, names=("x", "alpha"))


def _prelu(t: Tensor, slope: Tensor) -> Tensor:
    layout.broadcast_shapes("prelu", t.shape, slope.shape)
    return where(t > 0, t, t * slope)


def elu(x: TensorLike) -> Tensor:
    """x where it is positive, and exp(x) - 1 elsewhere.

    >>> tf.elu([-1, 2])
    Tensor([-0.6321,  2.    ], dtype=float32)
    """
    return _scaled_elu(as_float(x, "x", "elu"), 1)


def selu(x: TensorLike) -> Tensor:
    """`elu`, scaled so that a deep network keeps its activations normalised.

    >>> tf.selu([-1, 2])
    Tensor([-1.1113,  2.1014], dtype=float32)
    """
    return _scaled_elu(as_float(x, "x", "selu"), SELU_ALPHA) * SELU_SCALE


def _scaled_elu(x: Tensor, alpha: float) -> Tensor:
    below = x.minimum(0).expm1()  # clamped, so that the side that is not used cannot overflow
    return where(x > 0, x, below if alpha == 1 else below * alpha)


_sigmoid = elementwise("sigmoid", activation_rule("sigmoid", lambda dy, y, x: dy * y * (1 - y)))


def sigmoid(x: TensorLike) -> Tensor:
    """1 / (1 + exp(-x)).

    >>> tf.sigmoid([0, 2])
    Tensor([0.5   , 0.8808], dtype=float32)
    """
    return _sigmoid(as_float(x, "x", "sigmoid"))


def silu(x: TensorLike) -> Tensor:
    """x * sigmoid(x), which is also called swish.

    >>> tf.silu([-1, 2])
    Tensor([-0.2689,  1.7616], dtype=float32)
    """
    t = as_float(x, "x", "silu")
    return t * _sigmoid(t)


def gelu(x: TensorLike, approximate: bool = False) -> Tensor:
    """x times the chance that a standard normal value is below x.

    `approximate` finds that chance with a tanh, as GPT-2 does.

    >>> tf.gelu([-1, 2]), tf.gelu([-1, 2], approximate=True)
    (Tensor([-0.1587,  1.9545], dtype=float32), Tensor([-0.1588,  1.9546], dtype=float32))
    """
    t = as_float(x, "x", "gelu")
    if as_flag(approximate, "approximate", "gelu"):
        return t * ((math.sqrt(2 / math.pi) * (t + 0.044715 * t * t * t)).tanh() + 1) * 0.5
    return t * ((t / math.sqrt(2)).erf() + 1) * 0.5


_softplus = elementwise("softplus", lambda dy, y, x: dy * sigmoid(x))


def softplus(x: TensorLike) -> Tensor:
    """log(1 + exp(x)), a smooth `relu`.

    >>> tf.softplus([0, 100])
    Tensor([  0.6931, 100.    ], dtype=float32)
    """
    return _softplus(as_float(x, "x", "softplus"))


def log_sigmoid(x: TensorLike) -> Tensor:
    """log(sigmoid(x)), accurate even where the sigmoid rounds to 0.

    >>> tf.log_sigmoid([0, -200])
    Tensor([  -0.6931, -200.    ], dtype=float32)
    """
    return -_softplus(-as_float(x, "x", "log_sigmoid"))


def step(x: TensorLike, alpha: float = 0.0) -> Tensor:
    """1 where x is positive, and alpha elsewhere. NaN stays NaN.

    >>> tf.step([-1, 0, 2])
    Tensor([0., 0., 1.], dtype=float32)
    """
    t = stop_gradient(as_real(x, "x", "step"))
    low = as_number(alpha, "alpha", "step")
    return where(t > 0, t.ones_like(), where(t <= 0, _bound(low, t), t))


def clip_by_value(
    x: TensorLike, clip_value_min: float | None, clip_value_max: float | None
) -> Tensor:
    """x, held between two numbers. The gradient passes wherever x is within them, ends included.

    None is no bound.

    >>> tf.clip_by_value([-5, 1, 5], -2, 2)
    Tensor([-2.,  1.,  2.], dtype=float32)
    """
    t = as_real(x, "x", "clip_by_value")
    low, high = -math.inf, math.inf
    if clip_value_min is not None:
        low = as_exact_number(clip_value_min, "clip_value_min", "clip_by_value")
    if clip_value_max is not None:
        high = as_exact_number(clip_value_max, "clip_value_max", "clip_by_value")
    if not low <= high:
        raise bad_argument("clip_by_value", "clip_value_max", f"be at least {low}", high)
    return t.maximum(_bound(low, t)).minimum(_bound(high, t))


def _bound(value: float, x: Tensor) -> TensorLike:
    """A number that leaves an integer `x` in its dtype, unless it is a fraction."""
    if x.dtype in INTEGERS and (math.isinf(value) or value % 1 == 0):
        least, greatest = limits(x.dtype)
        return as_real(int(max(least, min(greatest, value))), "bound", "clip", x.dtype)
    return value
