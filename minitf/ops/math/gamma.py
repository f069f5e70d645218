"""The logarithm of the gamma function. Its derivatives are the polygamma functions.

Every backend computes them here, in float64, and rounds once.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.core.convert import TensorLike, as_float
from minitf.core.primitive import Kind, Primitive, Rule
from minitf.core.tensor import Tensor, from_storage

__all__ = ["lgamma"]

_BERNOULLI = {
    2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6,
    16: -3617 / 510,
}  # fmt: skip
_TERMS_ADDED = 10  # after which those are enough for the rest of the sum, to float64's precision
_TAYLOR_TERMS = 28  # each is at most a quarter of the one before
_OVERFLOWS = 2.55e305  # lgamma of much more than this is not a float64


def _polygamma_of_positive(x: Array, order: int) -> Array:
    """(-1)^(order + 1) order! times the sum of 1 / (x + k)^(order + 1), over k = 0, 1, 2...

    The first terms are added up. The Euler-Maclaurin formula gives the rest as an integral, with
    corrections. At order 0 the sum diverges, and this is its finite part.
    """
    power, far = order + 1, x + _TERMS_ADDED
    weights = [b * math.comb(order + n - 1, order) / n for n, b in _BERNOULLI.items()]
    total: Array = (1 / far) ** order / order if order else -np.log(far)
    total += (0.5 + np.polyval(weights[::-1], 1 / (far * far)) / far) * (1 / far) ** power
    for k in reversed(range(_TERMS_ADDED)):
        total += (1 / (x + k)) ** power
    return total * float((-1) ** power * math.factorial(order))


def _polygamma_values(x: Array, order: int) -> Array:
    psi = functools.partial(_polygamma_of_positive, order=order)
    y, negative = psi(np.abs(x)), x[x < 0]
    # psi(x) - (-1)^order psi(1 - x) has period 1, so its value between 0 and 1 serves.
    sign, above, below = (-1) ** order, negative - np.floor(negative), np.ceil(negative) - negative
    y[x < 0] = (psi(above) - sign * psi(below)) + sign * psi(1 - negative)
    return y


@functools.cache
def _taylor_series_at_2() -> list[float]:
    """The coefficients for lgamma(2 + z) / z, from the highest power down."""
    orders, two = reversed(range(_TAYLOR_TERMS)), np.array([2.0])
    return [_polygamma_of_positive(two, n).item() / math.factorial(n + 1) for n in orders]


def _lgamma_values(x: Array) -> Array:
    is_infinite = ((x <= 0) & (x == np.floor(x))) | (x > _OVERFLOWS)  # where Python would raise
    y = np.fromiter(map(math.lgamma, np.where(is_infinite, np.inf, x).data), np.float64, x.size)
    # Python's result has few correct digits near the zeros at 1 and 2.
    near = (x > 0.5) & (x < 2.5)
    nearest = np.rint(x[near])
    z = x[near] - nearest
    # gamma(2 + z) = (1 + z) gamma(1 + z)
    y[near] = z * np.polyval(_taylor_series_at_2(), z) - np.where(nearest == 1, np.log1p(z), 0)
    return y


def _in_float64(name: str, values: Callable[..., Array], rule: Rule) -> Primitive:
    def forward(x: Tensor, **attrs: int) -> Tensor:
        with np.errstate(all="ignore"):
            y = values(as_array(x).astype(np.float64).ravel(), **attrs)
            return from_storage(y.astype(x.storage.dtype), x.shape)

    return Primitive(name, forward, rule, kind=Kind.ELEMENTWISE)


_lgamma = _in_float64("lgamma", _lgamma_values, lambda dy, y, x: dy * polygamma(x, order=0))
polygamma: Primitive = _in_float64(
    "polygamma", _polygamma_values, lambda dy, y, x, order: dy * polygamma(x, order=order + 1)
)


def lgamma(x: TensorLike) -> Tensor:
    """log|gamma(x)|, so that `lgamma(n + 1)` is the log of n factorial. At 0, -1, -2... it is inf.

    >>> tf.lgamma([1, 4, -0.5])
    Tensor([0.    , 1.7918, 1.2655], dtype=float32)
    """
    return _lgamma(as_float(x, "x", "lgamma"))
