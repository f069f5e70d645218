"""Products of vectors and matrices."""

from __future__ import annotations

from minitf import backends
from minitf.backends.interface import Shape, Strided, View
from minitf.core import layout
from minitf.core.arguments import as_flag
from minitf.core.convert import TensorLike, as_pair
from minitf.core.errors import bad_argument
from minitf.core.primitive import Kind, Primitive
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.batching import Batched, aligned, batches
from minitf.ops.checks import as_summand
from minitf.ops.shape.shapes import move_axis

__all__ = ["dot", "matmul", "outer_product"]


def flipped(matrix: Tensor) -> View:
    """The transpose of a matrix, as a kernel's operand."""
    return View(matrix.storage, matrix.shape[::-1], matrix.strides[::-1], matrix.offset)


def _matrices(x: Tensor, batch: Shape, transposed: bool) -> Strided:
    """`x` broadcast over `batch`. A transpose only swaps the last two strides."""
    if not batch:
        return flipped(x) if transposed else x
    order = -1 if transposed else 1
    strides = layout.broadcast_strides(x.shape[:-2], x.strides[:-2], batch)
    return View(
        x.storage, batch + x.shape[-2:][::order], strides + x.strides[-2:][::order], x.offset
    )


def _run_matmul(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    batch = layout.broadcast_shapes("matmul", a.shape[:-2], b.shape[:-2])
    left, right = _matrices(a, batch, transpose_a), _matrices(b, batch, transpose_b)
    shape = left.shape[:-1] + right.shape[-1:]
    layout.checked_size(shape, "matmul")
    return from_storage(backends.for_dtype[a.dtype].matmul(left, right), shape)


def _product(a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool) -> Tensor:
    """Within a rule the shapes are known to fit, though an int32 input is not yet a float."""
    if a.dtype is not b.dtype:
        return matmul(a, b, transpose_a, transpose_b)
    return _matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


# For y = a b, da = dy b^T and db = a^T dy. An input that was transposed gets the transpose of that.
def _by_a(
    dy: Tensor, y: Tensor, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    if transpose_a:
        return _product(b, dy, transpose_b, True)
    return _product(dy, b, False, not transpose_b)


def _by_b(
    dy: Tensor, y: Tensor, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    if transpose_b:
        return _product(dy, a, True, transpose_a)
    return _product(a, dy, not transpose_a, False)


_matmul = Primitive("matmul", _run_matmul, _by_a, _by_b, kind=Kind.BILINEAR)


@batches(_matmul)
def _batch_matmul(
    _: Primitive, batched: Batched, a: Tensor, b: Tensor, transpose_a: bool, transpose_b: bool
) -> Tensor:
    a, b = aligned(batched, (a, b))
    a, b = _transposed(a) if transpose_a else a, _transposed(b) if transpose_b else b
    if a.shape[-1] == 1:  # a column times a row has nothing to add up
        return a * b
    if a.rank == 2:  # `matmul` makes one tall product when the shared matrix is on the right
        return _transposed(matmul(_transposed(b), a, False, True))
    return matmul(a, b)


def _transposed(matrices: Tensor) -> Tensor:
    return move_axis(matrices, -1, -2)


def matmul(
    a: TensorLike, b: TensorLike, transpose_a: bool = False, transpose_b: bool = False
) -> Tensor:
    """The matrix product over the last two axes. Leading axes broadcast, as a batch.

    A vector counts as a row on the left and as a column on the right, as with NumPy's @.

    >>> tf.matmul([[1, 2], [3, 4]], [[1], [10]])
    Tensor([[21.],
            [43.]], dtype=float32)
    """
    x, y = as_pair("matmul", a, b, as_summand)
    flip_a = as_flag(transpose_a, "transpose_a", "matmul")
    flip_b = as_flag(transpose_b, "transpose_b", "matmul")
    if not x.shape or not y.shape:
        raise bad_argument("matmul", "b" if x.shape else "a", "have at least one axis", "a scalar")
    columns = x.shape[-2 if flip_a and len(x.shape) > 1 else -1]
    if columns != y.shape[-1 if flip_b or len(y.shape) == 1 else -2]:
        inner = "columns" if flip_b and len(y.shape) > 1 else "rows"
        must = f"have {columns} {inner}, to match a of shape {x.shape}"
        raise bad_argument("matmul", "b", must, f"shape {y.shape}")
    if len(y.shape) == 1:
        return matmul(x, y.expand_dims(1), flip_a).squeeze(-1)
    if len(x.shape) == 1:
        return matmul(x.expand_dims(0), y, False, flip_b).squeeze(-2)
    if len(x.shape) > 2 and len(y.shape) == 2 and not flip_a and x.size:
        # One tall product is quicker than many, and b's gradient then needs no sum over the batch.
        rows = matmul(x.reshape([-1, x.shape[-1]]), y, False, flip_b)
        return rows.reshape(x.shape[:-1] + rows.shape[-1:])
    return _matmul(x, y, transpose_a=flip_a, transpose_b=flip_b)


def dot(t1: TensorLike, t2: TensorLike) -> Tensor:
    """The product of vectors or matrices, over the last axis of t1 and the first of t2.

    >>> tf.dot([1, 2], [3, 4])
    Tensor(11., dtype=float32)
    """
    x, y = as_pair("dot", t1, t2, as_summand, ("t1", "t2"))
    for name, factor in (("t1", x), ("t2", y)):
        if factor.rank not in (1, 2):
            raise bad_argument("dot", name, "be a vector or a matrix", f"shape {factor.shape}")
    if x.shape[-1] != y.shape[0]:
        raise bad_argument("dot", "t2", f"have {x.shape[-1]} rows", f"shape {y.shape}")
    return matmul(x, y)


def outer_product(v1: TensorLike, v2: TensorLike) -> Tensor:
    """The matrix of every product of an element of one vector with an element of another.

    >>> tf.outer_product([1, 2], [10, 20, 30])
    Tensor([[10., 20., 30.],
            [20., 40., 60.]], dtype=float32)
    """
    x, y = as_pair("outer_product", v1, v2, as_summand, ("v1", "v2"))
    for name, factor in (("v1", x), ("v2", y)):
        if factor.rank != 1:
            raise bad_argument("outer_product", name, "be a vector", f"shape {factor.shape}")
    return x.expand_dims(1) * y
