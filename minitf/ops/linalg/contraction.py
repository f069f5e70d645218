"""Einstein summation: label the axes, multiply, and sum over the labels that the result lacks.

Operands are combined two at a time, and each such step is one batched matmul.
"""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from minitf.core.convert import TensorLike, as_alike, from_array
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.ops.allocation import allocating
from minitf.ops.checks import as_summand
from minitf.ops.indexing.gathering import take

__all__ = ["einsum"]

# A letter, or for an axis that "..." stands for, its number from the right, as broadcasting counts.
Label: TypeAlias = str | int

_TERM = r"[a-zA-Z]*(?:\.\.\.[a-zA-Z]*)?"
_EQUATION = rf"({_TERM}(?:,{_TERM})*)(?:->({_TERM}))?"


class _Operand(NamedTuple):
    tensor: Tensor
    labels: list[Label]  # one for each axis

    def sizes(self, labels: Sequence[Label]) -> list[int]:
        return [self.tensor.shape[self.labels.index(label)] for label in labels]

    def grouped(self, *groups: Sequence[Label]) -> Tensor:
        """The tensor with one axis for each group of labels."""
        order = [self.labels.index(label) for group in groups for label in group]
        return self.tensor.transpose(order).reshape([math.prod(self.sizes(g)) for g in groups])


def spelled_out(term: str, unnamed: int) -> list[Label]:
    """A label for each axis, where "..." stands for so many `unnamed` ones."""
    before, dots, after = term.partition("...")
    return [*before, *range(-unnamed if dots else 0, 0), *after]


def _parse(equation: str, tensors: list[Tensor]) -> tuple[list[_Operand], list[Label]]:
    """The labelled operands, and the labels of the result."""
    if not isinstance(equation, str):
        raise bad_argument("einsum", "equation", "be a string", describe(equation), TypeError)
    if not (match := re.fullmatch(_EQUATION, "".join(equation.split()))):
        raise bad_argument("einsum", "equation", "look like '...ij,jk->...ik'", repr(equation))
    terms, result = match[1].split(","), match[2]
    if len(terms) != len(tensors):
        raise bad_argument("einsum", "tensors", f"number {len(terms)}, one a term", len(tensors))
    operands, most_unnamed = [], 0
    for i, (term, x) in enumerate(zip(terms, tensors)):
        unnamed = x.rank - len(term.replace("...", ""))
        if unnamed < 0 or (unnamed and "..." not in term):
            must = f"have the axes {term!r}"
            raise bad_argument("einsum", f"tensors[{i}]", must, f"shape {x.shape}")
        operands.append(_Operand(x, spelled_out(term, unnamed)))
        most_unnamed = max(most_unnamed, unnamed)
    uses = collections.Counter(filter(str.isalpha, match[1]))
    if result is None:
        result = "..." + "".join(sorted(letter for letter in uses if uses[letter] == 1))
    if any(c not in uses or result.count(c) > 1 for c in result.replace("...", "")):
        must = "label the result with distinct letters from its operands"
        raise bad_argument("einsum", "equation", must, repr(equation))
    return operands, spelled_out(result, most_unnamed)


def _label_sizes(operands: list[_Operand]) -> dict[Label, int]:
    """Axes with the same letter must match. Only those under "..." broadcast."""
    sizes: dict[Label, int] = {}
    for i, (x, labels) in enumerate(operands):
        for label, size in zip(labels, x.shape):
            known = sizes.setdefault(label, size)
            if isinstance(label, int) and 1 in (known, size):
                sizes[label] = known * size
            elif size != known:
                must = f"have size {known} along {label if isinstance(label, str) else '...'!r}"
                raise bad_argument("einsum", f"tensors[{i}]", must, f"shape {x.shape}")
    return sizes


def _simplified(operand: _Operand, sizes: dict[Label, int]) -> _Operand:
    """Drop the axes that broadcast, and take the diagonal wherever a label repeats."""
    x, labels = operand
    labels = [label for label, size in zip(labels, x.shape) if size == sizes[label]]
    x = x.reshape([sizes[label] for label in labels])
    while repeated := [label for label in labels if labels.count(label) > 1]:
        label, size = repeated[0], sizes[repeated[0]]
        pair = [axis for axis, each in enumerate(labels) if each == label][:2]
        others = [axis for axis in range(x.rank) if axis not in pair]
        # In a flattened square, the diagonal is every (size + 1)th element.
        flat = x.transpose(others + pair).reshape([*(x.shape[a] for a in others), size * size])
        x = take(flat, from_array(np.arange(size, dtype=np.int32) * (size + 1)), axis=len(others))
        labels = [*(labels[axis] for axis in others), label]
    return _Operand(x, labels)


def _summed(operand: _Operand, needed: Collection[Label]) -> _Operand:
    """Sum over every label that is not needed."""
    x, labels = operand
    axes = [axis for axis, label in enumerate(labels) if label not in needed]
    return _Operand(x.sum(axes), [k for k in labels if k in needed]) if axes else operand


def _product(a: _Operand, b: _Operand, needed: set[Label]) -> _Operand:
    """[batch, rows, inner] @ [batch, inner, columns], where each is a group of labels."""
    a, b = _summed(a, needed.union(b.labels)), _summed(b, needed.union(a.labels))
    batch = [label for label in a.labels if label in b.labels and label in needed]
    inner = [label for label in a.labels if label in b.labels and label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    shape = (*a.sizes(batch + rows), *b.sizes(columns))
    with allocating(shape, "einsum"):
        left, right = a.grouped(batch, rows, inner), b.grouped(batch, inner, columns)
        product = left @ right if inner else left * right
    return _Operand(product.reshape(shape), batch + rows + columns)


def _next_step(
    operands: list[_Operand], result: list[Label], sizes: dict[Label, int]
) -> tuple[int, int, set[Label]]:
    """The pair with the smallest product, and the labels that will be needed after it."""
    steps = []
    for i, j in itertools.combinations(range(len(operands)), 2):
        needed = set(result).union(*(x.labels for k, x in enumerate(operands) if k not in (i, j)))
        kept = needed.intersection(operands[i].labels + operands[j].labels)
        steps.append((math.prod(sizes[label] for label in kept), i, j, needed))
    return min(steps)[1:]


def einsum(equation: str, *tensors: TensorLike) -> Tensor:
    """Sums of products, written with a letter for each axis: "ij,jk->ik" is a matrix product.

    A letter that the result lacks is summed over, and one repeated within an operand takes a
    diagonal. "..." stands for any other axes, which broadcast. With no "->", the result has those
    axes and then, in alphabetical order, the letters that appear once.

    >>> tf.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10])
    Tensor([21., 43.], dtype=float32)
    >>> tf.einsum("ii", [[1, 2], [3, 4]])
    Tensor(5., dtype=float32)
    """
    if not tensors:
        raise bad_argument("einsum", "tensors", "be one or more tensors", "none")
    factors = as_alike("einsum", as_summand, **{f"tensors[{i}]": x for i, x in enumerate(tensors)})
    operands, result = _parse(equation, factors)
    sizes = _label_sizes(operands)
    operands = [_simplified(operand, sizes) for operand in operands]
    while len(operands) > 1:
        i, j, needed = _next_step(operands, result, sizes)
        second = operands.pop(j)
        operands[i] = _product(operands[i], second, needed)
    return _summed(operands[0], result).grouped(*[[label] for label in result])
