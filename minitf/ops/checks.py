"""The checks on tensor arguments that several families of ops share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minitf.backends.dtype_names import bool_
from minitf.backends.interface import Shape
from minitf.core.convert import as_numeric
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor


def as_summand(value: Any, name: str, op: str, numbers_as: str | None = None) -> Tensor:
    """A real or complex tensor. Bools count as 0 and 1."""
    x = as_numeric(value, name, op, numbers_as)
    return x.cast("int32") if x.dtype is bool_ else x


def of_rank(rank: int, x: Tensor, name: str, op: str) -> Tensor:
    """`x`, which must have that many axes."""
    if x.rank != rank:
        raise bad_argument(op, name, f"have rank {rank}", describe(x))
    return x


def with_an_axis(x: Tensor, name: str, op: str) -> Tensor:
    """`x`, which must not be a scalar."""
    if x.rank == 0:
        raise bad_argument(op, name, "have at least one axis", describe(x))
    return x


def require_shape(shape: Shape, x: Tensor, name: str, op: str) -> None:
    if x.shape != shape:
        raise bad_argument(op, name, f"have shape {shape}", f"shape {x.shape}")


def require_same_shape(a: Tensor, b: Tensor, names: Iterable[str], op: str) -> None:
    if a.shape != b.shape:
        first, second = names
        raise bad_argument(op, second, f"have the shape of {first}, {a.shape}", b.shape)


def stretches_to(shape: Shape, target: Shape) -> bool:
    """Whether broadcasting can turn `shape` into `target`.

    >>> stretches_to((3, 1), (2, 3, 4)), stretches_to((3, 4), (3, 1))
    (True, False)
    """
    pairs = zip(shape[::-1], target[::-1])
    return len(shape) <= len(target) and all(size in (1, full) for size, full in pairs)
