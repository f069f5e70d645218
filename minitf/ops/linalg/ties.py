"""The derivatives of `eigh` and `svd` divide by the gaps between values, and a gap may be zero.

Vector j turns toward vector i at a rate of 1 / gap, and a function f of the vectors changes with
that turn by `ahead - behind`. At a tie, the quotient of the two depends on what f is:

- If it uses the values alone, or leaves the tied vectors out, there is no such term.
- If it uses the space that they span, and no values, it never changes with the turn: 0 again.
- If it does change, it depends on LAPACK's choice of a basis, and has no derivative: NaN.
- If it weights the vectors by their values, as a matrix square root does, the limit is a second
  derivative of f, which no rule is given: NaN.

Forward mode runs before f does, so there the tangent of a tied vector is always NaN.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from minitf.core.convert import from_array
from minitf.core.gradients import stop_gradient
from minitf.core.tensor import Tensor
from minitf.ops.linalg.lapack import DOUBLE_EPSILON
from minitf.ops.linalg.norms import euclidean_norm
from minitf.ops.math.comparison import where

ROUNDINGS = 16  # a difference of up to so many rounding errors is taken for none

# From a number for each value, one for each gap.
Spread: TypeAlias = Callable[[Tensor], Tensor]


def of_pairs(x: Tensor) -> Tensor:
    return x[..., :, None] + x[..., None, :]


def of_columns(x: Tensor) -> Tensor:
    return x[..., None, :]


def differences(values: Tensor) -> Tensor:
    """values[j] - values[i], in row i and column j."""
    return values[..., None, :] - values[..., :, None]


def identity_like(matrices: Tensor) -> Tensor:
    return from_array(np.eye(matrices.shape[-1], dtype=bool))


def column_norms(gradient: Tensor) -> Tensor:
    return euclidean_norm(stop_gradient(gradient), -2)


class Ties:
    """`pulls` is the size of the gradient for each value's vectors. For `uses_`, see parts.py."""

    def __init__(
        self,
        values: Tensor,
        d_values: Tensor,
        pulls: Tensor,
        uses_values: Tensor,
        uses_vectors: Tensor,
    ) -> None:
        self.d_values, self.pulls = d_values, pulls
        self.uses_values, self.uses_vectors = uses_values, uses_vectors
        self.noise = ROUNDINGS * float(np.finfo(values.dtype).eps)
        self.sizes = stop_gradient(values).abs()
        self.largest = self.sizes.max(-1, True)[..., None]

    def is_zero(self, gaps: Tensor, spread: Spread = of_pairs) -> Tensor:
        """To within the rounding of the values, and LAPACK's own error in float64."""
        error = self.largest * (ROUNDINGS * DOUBLE_EPSILON)
        return gaps.abs() <= spread(self.sizes) * (self.noise / 2) + error

    def shared(self, gaps: Tensor) -> Tensor:
        """The values' gradient, as a row. Like ties in `max`, tied values share theirs evenly."""
        is_tied, own = self.is_zero(gaps), of_columns(self.d_values)
        total = where(is_tied, own.mT, 0).sum(-2, True)
        return where(self.uses_vectors, own, total / is_tied.cast(own.dtype).sum(-2, True))

    def quotient(
        self,
        ahead: Tensor,
        behind: Tensor,
        gaps: Tensor,
        absent: Tensor | bool = False,
        spread: Spread = of_pairs,
    ) -> Tensor:
        """(ahead - behind) / gaps, or 0 for the terms that are `absent`."""
        change, pulls = ahead - behind, spread(self.pulls)
        is_close = gaps.abs() <= self.largest * self.noise
        is_flat = self.uses_vectors & is_close & (change.abs() <= pulls * self.noise)
        # A weight of exactly 0, as in the logarithm of the identity, hides that vectors are used.
        # The signs of it are a gradient for their values, or no gradient for anything.
        weights = self.d_values.abs()
        is_silent = (weights + self.pulls).sum(-1, True)[..., None] == 0
        may_hide = (gaps == 0) & (pulls == 0) & ((spread(weights) > 0) | is_silent)
        is_weighted = self.uses_values & ((ahead.abs() > pulls * self.noise) | may_hide)
        vanishes = (self.uses_values & ~self.uses_vectors) | (is_flat & ~is_weighted) | absent
        is_unknown = is_flat | self.is_zero(gaps, spread)
        divisors = where(vanishes, 1, where(is_unknown, math.nan, gaps))
        return where(vanishes, 0, change) / divisors
