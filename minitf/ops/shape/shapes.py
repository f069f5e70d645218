"""The same elements, arranged another way. These make views, and copy only when they must."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minitf import backends
from minitf.backends.interface import Shape
from minitf.core import layout
from minitf.core.arguments import Axes, as_axes, as_axis, as_flag, as_int, as_ints, as_shape
from minitf.core.convert import TensorLike, as_tensor
from minitf.core.errors import bad_argument
from minitf.core.primitive import Kind, Primitive, identity
from minitf.core.tensor import Tensor, from_storage
from minitf.ops.allocation import allocating
from minitf.ops.batching import Batched, batches, with_example_rank
from minitf.ops.checks import of_rank, stretches_to
from minitf.ops.math import complex_numbers

__all__ = [
    "broadcast_args", "broadcast_to", "ensure_shape", "expand_dims", "reshape", "squeeze",
    "swap_axes", "tile", "transpose",
]  # fmt: skip


def run_reshape(x: Tensor, shape: Shape) -> Tensor:
    strides = layout.reshaped_strides(x.shape, x.strides, shape)
    if strides is None:
        return from_storage(backends.for_dtype[x.dtype].cast(x, x.dtype), shape)
    return from_storage(x.storage, shape, strides, x.offset)


def around_axis(x: Tensor, axis: int) -> Tensor:
    """`x` as [everything before, the axis, everything after], the form that many kernels take."""
    shape = x.shape
    return run_reshape(x, (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])))


_reshape: Primitive = Primitive(
    "reshape", run_reshape, lambda dy, y, x, shape: _reshape(dy, shape=x.shape), kind=Kind.LINEAR
)


@batches(_reshape)
def _batch_reshape(primitive: Primitive, _: Batched, x: Tensor, shape: Shape) -> Tensor:
    return primitive(x, shape=(len(x), *shape))


def reshape(x: TensorLike, shape: Sequence[int]) -> Tensor:
    """The same elements, in the same order, in a new shape. One size can be -1, for the rest.

    >>> tf.reshape([1, 2, 3, 4], [2, -1])
    Tensor([[1., 2.],
            [3., 4.]], dtype=float32)
    """
    t = as_tensor(x, "x", "reshape")
    asked = sizes = as_ints(shape, "shape", "reshape", minimum=-1)
    if sizes.count(-1) == 1 and 0 not in sizes:
        rest = t.size // -math.prod(sizes)
        sizes = tuple(rest if size == -1 else size for size in sizes)
    if -1 in sizes or layout.checked_size(sizes, "reshape") != t.size:
        raise bad_argument("reshape", "shape", f"hold the {t.size} elements of {t.shape}", asked)
    return _reshape(t, shape=sizes)


def expand_dims(x: TensorLike, axis: int = 0) -> Tensor:
    """Insert an axis of size 1.

    >>> tf.expand_dims([1, 2], 1).shape
    (2, 1)
    """
    t = as_tensor(x, "x", "expand_dims")
    axis = as_axis(axis, t.rank + 1, "expand_dims")
    return reshape(t, t.shape[:axis] + (1,) + t.shape[axis:])


def squeeze(x: TensorLike, axis: Axes = None) -> Tensor:
    """Remove axes of size 1: those given, or else all of them.

    >>> tf.squeeze(tf.ones([1, 3, 1])).shape
    (3,)
    """
    t = as_tensor(x, "x", "squeeze")
    ones = [index for index, size in enumerate(t.shape) if size == 1]
    axes = as_axes(() if axis is None else axis, t.rank, "squeeze") or ones
    if not set(axes) <= set(ones):
        raise bad_argument("squeeze", "axis", f"name axes of size 1 in shape {t.shape}", axis)
    return _reshape(t, shape=tuple(n for index, n in enumerate(t.shape) if index not in axes))


def _run_transpose(x: Tensor, perm: Shape) -> Tensor:
    shape, strides = tuple([x.shape[a] for a in perm]), tuple([x.strides[a] for a in perm])
    return from_storage(x.storage, shape, strides, x.offset)


_transpose: Primitive = Primitive(
    "transpose",
    _run_transpose,
    lambda dy, y, x, perm: _transpose(dy, perm=tuple(map(perm.index, range(len(perm))))),
    kind=Kind.LINEAR,
)


@batches(_transpose)
def _batch_transpose(primitive: Primitive, _: Batched, x: Tensor, perm: Shape) -> Tensor:
    return primitive(x, perm=(0, *[axis + 1 for axis in perm]))


def transpose(x: TensorLike, perm: Sequence[int] | None = None, conjugate: bool = False) -> Tensor:
    """Reorder the axes: axis i of the result is axis `perm[i]` of x. By default, reverse them.

    >>> tf.transpose([[1, 2], [3, 4]])
    Tensor([[1., 3.],
            [2., 4.]], dtype=float32)
    """
    t = as_tensor(x, "x", "transpose")
    given = range(t.rank)[::-1] if perm is None else as_ints(perm, "perm", "transpose")
    order = tuple([as_axis(axis, t.rank, "transpose", "perm") for axis in given])
    if sorted(order) != list(range(t.rank)):
        raise bad_argument("transpose", "perm", f"name each axis of shape {t.shape} once", perm)
    if as_flag(conjugate, "conjugate", "transpose"):
        t = complex_numbers.conjugate(t)
    return _transpose(t, perm=order)


def swap_axes(x: TensorLike, axis1: int, axis2: int) -> Tensor:
    """Exchange two axes. `x.mT` does so with the last two, which transposes each matrix.

    >>> tf.swap_axes(tf.ones([2, 3, 4]), 0, -1).shape
    (4, 3, 2)
    """
    op = "swap_axes"
    t = as_tensor(x, "x", op)
    a, b = as_axis(axis1, t.rank, op, "axis1"), as_axis(axis2, t.rank, op, "axis2")
    return _transpose(t, perm=tuple([{a: b, b: a}.get(axis, axis) for axis in range(t.rank)]))


def move_axis(x: Tensor, source: int, destination: int) -> Tensor:
    """`x` with one axis moved, and the others in the order they had."""
    order = list(range(x.rank))
    order.insert(destination % x.rank, order.pop(source))
    return x if order == sorted(order) else _transpose(x, perm=tuple(order))


def _run_broadcast(x: Tensor, shape: Shape) -> Tensor:
    strides = layout.broadcast_strides(x.shape, x.strides, shape)
    return from_storage(x.storage, shape, strides, x.offset)


# The engine sums every gradient back to its input's shape, which leaves this rule nothing to do.
_broadcast = Primitive("broadcast_to", _run_broadcast, lambda dy, y, x, shape: dy, kind=Kind.LINEAR)


@batches(_broadcast)
def batch_broadcast(primitive: Primitive, _: Batched, x: Tensor, shape: Shape) -> Tensor:
    return primitive(with_example_rank(x, len(shape)), shape=(len(x), *shape))


def broadcast_to(x: TensorLike, shape: Sequence[int]) -> Tensor:
    """Repeat x along new leading axes and along its axes of size 1, without copying.

    >>> tf.broadcast_to([1, 2], [3, 2]).strides
    (0, 1)
    """
    t = as_tensor(x, "x", "broadcast_to")
    target = as_shape(shape, "broadcast_to")
    if not stretches_to(t.shape, target):
        raise bad_argument("broadcast_to", "shape", f"be one that {t.shape} stretches to", target)
    return _broadcast(t, shape=target)


def broadcast_args(s0: TensorLike, s1: TensorLike) -> Tensor:
    """The shape that two shapes broadcast to.

    >>> tf.broadcast_args([2, 1], [3])
    Tensor([2, 3], dtype=int32)
    """
    op, shapes = "broadcast_args", []
    for name, value in (("s0", s0), ("s1", s1)):
        sizes = of_rank(1, as_tensor(value, name, op, None, "int32"), name, op)
        shapes.append(as_ints(sizes, name, op, minimum=0))
    return as_tensor(layout.broadcast_shapes(op, *shapes), "s0", op, "int32")


def ensure_shape(x: TensorLike, shape: Sequence[int | None]) -> Tensor:
    """x, after a check that it has this shape. A size of None matches any.

    >>> tf.ensure_shape([[1, 2]], [None, 2])
    Tensor([[1., 2.]], dtype=float32)
    """
    op = "ensure_shape"
    t = as_tensor(x, "x", op)
    given = shape if isinstance(shape, list | tuple) else as_ints(shape, "shape", op)
    sizes = tuple(None if n is None else as_int(n, "shape", op, minimum=0) for n in given)
    if len(sizes) != t.rank or any(n not in (None, size) for n, size in zip(sizes, t.shape)):
        raise bad_argument(op, "x", f"have shape {sizes}", f"shape {t.shape}")
    return identity(t)


def tile(x: TensorLike, reps: Sequence[int]) -> Tensor:
    """Repeat the whole of x, `reps[i]` times along axis i.

    >>> tf.tile([1, 2], [2])
    Tensor([1., 2., 1., 2.], dtype=float32)
    """
    t = as_tensor(x, "x", "tile")
    counts = as_ints(reps, "reps", "tile", minimum=0)
    if len(counts) != t.rank:
        raise bad_argument("tile", "reps", f"have a count for each axis of {t.shape}", counts)
    shape = as_shape([count * size for count, size in zip(counts, t.shape)], "tile", "reps")
    # Put a new axis before each old one, stretch it, and merge the pairs.
    spaced = [n for size in t.shape for n in (1, size)]
    stretched = [n for pair in zip(counts, t.shape) for n in pair]
    kept = [axis for axis, n in enumerate(stretched) if n != 1]  # or the rank would double
    view = reshape(t, [spaced[axis] for axis in kept])
    with allocating(shape, "tile"):
        return reshape(broadcast_to(view, [stretched[axis] for axis in kept]), shape)
