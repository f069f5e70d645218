"""Linear algebra, and Fourier transforms."""

from __future__ import annotations

import numpy as np

from minitf.core.convert import from_array
from minitf.core.tensor import Tensor
from minitf.io.tensorflow.attributes import DTYPE, FLAG, TEXT
from minitf.io.tensorflow.number_types import COMPLEX, widen
from minitf.io.tensorflow.op import Op, Settings, or_more
from minitf.ops.linalg import contraction, matrices, norms, products
from minitf.ops.math import comparison, complex_numbers
from minitf.ops.shape import creation, grids, joining, shapes, slicing
from minitf.ops.signal import spectral


def _batch_matmul(a: Tensor, b: Tensor, adj_x: bool, adj_y: bool) -> Tensor:
    def adjoint(x: Tensor) -> Tensor:
        return shapes.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2], conjugate=True)

    return products.matmul(adjoint(a) if adj_x else a, adjoint(b) if adj_y else b)


def _batch_matmul_v3(a: Tensor, b: Tensor, Tout: str | None, **adjoints: bool) -> Tensor:
    return _batch_matmul(widen(a, Tout), widen(b, Tout), **adjoints)


def _prepare_einsum(settings: Settings, input_count: int) -> Settings:
    labels = [label for label in settings["equation"].partition("->")[2] if label.isalpha()]
    if len(set(labels)) < len(labels):
        raise ValueError("an 'equation' that repeats a label in its result is not supported")
    return settings


def _qr(x: Tensor, full_matrices: bool) -> tuple[Tensor, Tensor]:
    """Householder's method, with TensorFlow's signs. Unlike `tf.linalg.qr`, it does not reflect
    a column that is already 0 below the diagonal, and it takes a pivot of 0 as positive.
    """
    r = matrices.band_part(x, -1, -1)  # which checks that x holds matrices
    rows, columns = x.shape[-2:]
    kept = rows if full_matrices else min(rows, columns)
    row, normals = from_array(np.arange(rows, dtype=np.int32).reshape(-1, 1)), []
    for j in range(min(rows, columns)):
        pivot, below = r[..., j : j + 1, j : j + 1], comparison.where(row > j, r[..., j : j + 1], 0)
        is_done = (below == 0).all(-2, keep_dims=True)
        length = norms.euclidean_norm(comparison.where(row == j, pivot, below), -2, keep_dims=True)
        shifted = comparison.where(is_done, 1, pivot + comparison.where(pivot < 0, -length, length))
        normal = comparison.where(row == j, shifted, below)
        normal = normal / norms.euclidean_norm(normal, -2, keep_dims=True)
        normals.append(comparison.where(is_done, 0, normal))
        r = r - 2 * normals[-1] * normals[-1].matmul(r, transpose_a=True)
    q = creation.eye(rows, kept, dtype=x.dtype).broadcast_to([*x.shape[:-1], kept])
    for normal in reversed(normals):
        q = q - 2 * normal * normal.matmul(q, transpose_a=True)
    return q, matrices.band_part(r[..., :kept, :], 0, -1)


_BATCH_MATMUL = Op(_batch_matmul, 2, adj_x=FLAG, adj_y=FLAG)

MATRICES = {
    "BatchMatMul": _BATCH_MATMUL,
    "BatchMatMulV2": _BATCH_MATMUL,
    "BatchMatMulV3": Op(
        _batch_matmul_v3, 2, gives=["Tout"], adj_x=FLAG, adj_y=FLAG, Tout=DTYPE.otherwise(None)
    ),
    "Diag": Op(grids.diag),
    "Einsum": Op(
        lambda *xs, equation: contraction.einsum(equation, *xs),
        or_more(1),
        prepare=_prepare_einsum,
        equation=TEXT,
    ),
    "MatMul": Op(products.matmul, 2, transpose_a=FLAG, transpose_b=FLAG),
    "MatrixBandPart": Op(matrices.band_part, 3),
    "Qr": Op(_qr, outputs=2, without=COMPLEX, full_matrices=FLAG),
    "Transpose": Op(lambda x, perm: shapes.transpose(x, perm.array()), 2),
}


def _irfft(spectrum: Tensor, fft_length: Tensor) -> Tensor:
    """Unlike `tf.irfft`, this is told the signal's length, which may be odd."""
    length = fft_length.item()
    half = spectrum[..., : length // 2 + 1]
    missing = creation.zeros([*half.shape[:-1], length // 2 + 1 - half.shape[-1]], half.dtype)
    half = joining.concat([half, missing], -1)
    mirrored = slicing.reverse(half[..., 1 : (length + 1) // 2], -1)
    conjugates = complex_numbers.complex(
        complex_numbers.real(mirrored), -complex_numbers.imag(mirrored)
    )
    return complex_numbers.real(spectral.ifft(joining.concat([half, conjugates], -1)))


SPECTRAL = {
    "FFT": Op(spectral.fft),
    "IFFT": Op(spectral.ifft),
    "IRFFT": Op(_irfft, 2),
    "RFFT": Op(lambda x, fft_length: spectral.rfft(x, fft_length.item()), 2),
}
