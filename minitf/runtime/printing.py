"""TensorFlow.js's `print`. Python's own works on tensors too."""

from __future__ import annotations

import builtins

from minitf.core.convert import TensorLike, as_tensor
from minitf.core.tensor import Tensor

__all__ = ["print"]


def print(x: TensorLike, verbose: bool = False) -> None:
    """Print a tensor, and if `verbose` how it is laid out.

    >>> tf.tensor([[1, 2]]).print(verbose=True)
    Tensor([[1., 2.]], dtype=float32)
    rank: 2, shape: (1, 2), strides: (2, 1), offset: 0
    """
    t = x if isinstance(x, Tensor) else as_tensor(x, "x", "print")
    builtins.print(repr(t))
    if verbose:
        builtins.print(
            f"rank: {t.rank}, shape: {t.shape}, strides: {t.strides}, offset: {t.offset}"
        )
