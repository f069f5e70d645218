"""Names that TensorFlow.js has deprecated. They work, and warn."""

from __future__ import annotations

import sys
import warnings

from minitf.core.convert import TensorLike
from minitf.core.tensor import Tensor
from minitf.ops.nn import normalization
from minitf.support.origin import is_operator

__all__ = [
    "batch_normalization", "batch_normalization2d", "batch_normalization3d",
    "batch_normalization4d",
]  # fmt: skip


def _warn(suffix: str) -> None:
    advice = f"use batch_norm{suffix}, whose last arguments are offset, scale, variance_epsilon"
    message = f"batch_normalization{suffix} is deprecated: {advice}"
    is_wrapped = is_operator(sys._getframe(2))  # as the function is, and the method may not be
    warnings.warn(message, DeprecationWarning, stacklevel=3 + is_wrapped)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    variance_epsilon: float | None = 0.001,
    scale: TensorLike | None = None,
    offset: TensorLike | None = None,
) -> Tensor:
    """Deprecated: `batch_norm`, with its last three arguments in the opposite order.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore"):
    ...     tf.batch_normalization(tf.ones([2]), [0, 1], [4, 4], 0)
    Tensor([0.5, 0. ], dtype=float32)
    """
    _warn("")
    return normalization.batch_norm(x, mean, variance, offset, scale, variance_epsilon)


def batch_normalization2d(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    variance_epsilon: float | None = 0.001,
    scale: TensorLike | None = None,
    offset: TensorLike | None = None,
) -> Tensor:
    """Deprecated: `batch_norm2d`, with its last three arguments in the opposite order.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore"):
    ...     tf.batch_normalization2d(tf.ones([1, 2]), [0, 1], [4, 4], 0)
    Tensor([[0.5, 0. ]], dtype=float32)
    """
    _warn("2d")
    return normalization.batch_norm2d(x, mean, variance, offset, scale, variance_epsilon)


def batch_normalization3d(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    variance_epsilon: float | None = 0.001,
    scale: TensorLike | None = None,
    offset: TensorLike | None = None,
) -> Tensor:
    """Deprecated: `batch_norm3d`, with its last three arguments in the opposite order.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore"):
    ...     tf.batch_normalization3d(tf.ones([1, 1, 2]), [0, 1], [4, 4], 0)
    Tensor([[[0.5, 0. ]]], dtype=float32)
    """
    _warn("3d")
    return normalization.batch_norm3d(x, mean, variance, offset, scale, variance_epsilon)


def batch_normalization4d(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    variance_epsilon: float | None = 0.001,
    scale: TensorLike | None = None,
    offset: TensorLike | None = None,
) -> Tensor:
    """Deprecated: `batch_norm4d`, with its last three arguments in the opposite order.

    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore"):
    ...     tf.batch_normalization4d(tf.ones([1, 1, 1, 2]), [0, 1], [4, 4], 0)
    Tensor([[[[0.5, 0. ]]]], dtype=float32)
    """
    _warn("4d")
    return normalization.batch_norm4d(x, mean, variance, offset, scale, variance_epsilon)
