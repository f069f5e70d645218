"""Products of matrices."""

from __future__ import annotations

from minitf.core.dtypes import INTEGERS
from minitf.core.tensor import Tensor
from minitf.io.onnx.op import Op
from minitf.ops.checks import of_rank, require_shape, stretches_to
from minitf.ops.indexing.gathering import check_indices
from minitf.ops.linalg.contraction import einsum
from minitf.ops.linalg.determinants import det
from minitf.ops.linalg.products import matmul


def fitting(x: Tensor, shape: tuple[int, ...], name: str) -> Tensor:
    """`x`, which must broadcast to `shape` and no further."""
    if not stretches_to(x.shape, shape):
        raise ValueError(f"{name!r} must broadcast to the shape {shape}, but has {x.shape}")
    return x


def _gemm(
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: int = 0,
    transB: int = 0,
) -> Tensor:
    y = times(matmul(a, of_rank(2, b, "B", "Gemm"), bool(transA), bool(transB)), alpha)
    return y if c is None or not beta else y + times(fitting(c, y.shape, "C"), beta)


def times(x: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return x
    if x.dtype in INTEGERS:  # float32 would round the large ones
        return x * int(factor) if factor % 1 == 0 else x.cast("float64") * factor
    return x * factor


def _einsum(*tensors: Tensor, equation: str) -> Tensor:
    return einsum(equation, *tensors)


def _grouped_matmul(
    x: Tensor, weights: Tensor, groups: Tensor, bias: Tensor | None = None, *, transB: int = 0
) -> Tensor:
    """A mixture of experts: y[m, i] = x[m] @ weights[groups[m, i]] + bias[groups[m, i]]."""
    op = "GroupedMatMul"
    count, rows = of_rank(3, weights, "weights", op).shape[0], of_rank(2, x, "input", op).shape[0]
    require_shape((rows, of_rank(2, groups, "group_indices", op).shape[1]), groups, "groups", op)
    check_indices(groups, count, op, "group_indices")
    # Every expert sees every row, so that no shape follows the choice, and no weight is copied.
    y = matmul(x, weights, False, bool(transB)).transpose([1, 0, 2])
    if bias is not None:
        y = y + fitting(bias, y.shape[1:], "bias")
    return y.gather(groups, 1, 1)


OPS = {
    "Det": Op(lambda x: det(x)),
    "Einsum": Op(_einsum, wraps=True),
    "Gemm": Op(_gemm, wraps=True),
    "GroupedMatMul": Op(_grouped_matmul),
    "MatMul": Op(lambda a, b: matmul(a, b), wraps=True),
}
