"""The lower and the upper triangle of a matrix."""

from __future__ import annotations

import numpy as np

from minitf.core.arguments import as_int
from minitf.core.convert import TensorLike, as_tensor, from_array
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.checks import with_an_axis
from minitf.ops.math.comparison import where
from minitf.ops.shape.creation import blank_storage

__all__ = ["tril", "triu"]


def tril(x: TensorLike, k: int = 0) -> Tensor:
    """Each matrix with zeros above diagonal k. The main diagonal is 0, and 1 is the next one up.

    As in NumPy, a vector stands for every row of a square matrix.

    >>> tf.tril([[1, 2, 3], [4, 5, 6]])
    Tensor([[1., 0., 0.],
            [4., 5., 0.]], dtype=float32)
    """
    return _triangle("tril", x, k)


def triu(x: TensorLike, k: int = 0) -> Tensor:
    """Each matrix with zeros below diagonal k, which is counted as in `tril`.

    >>> tf.triu([[1, 2, 3], [4, 5, 6]], 1)
    Tensor([[0., 2., 3.],
            [0., 0., 6.]], dtype=float32)
    """
    return _triangle("triu", x, k)


def _triangle(op: str, x: TensorLike, k: int) -> Tensor:
    t = with_an_axis(as_tensor(x, "x", op), "x", op)
    rows, columns = t.shape[-2:] if t.rank > 1 else t.shape * 2
    k = max(-rows, min(as_int(k, "k", op), columns))
    shape = (*t.shape[:-2], rows, columns)
    if not t.size:
        return t.reshape(shape)
    with allocating(shape, op):
        kept = np.tri(rows, columns, k, bool) if op == "tril" else np.tri(columns, rows, -k, bool).T
        # Choose, and do not multiply by the mask: 0 times NaN or infinity is not 0.
        return where(from_array(kept), t, from_array(blank_storage(1, t.dtype).reshape(())))
