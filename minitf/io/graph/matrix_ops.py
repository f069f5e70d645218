"""Linear algebra, and Fourier transforms."""

from __future__ import annotations

from minitf.core.tensor import Tensor
from minitf.io.graph.attributes import FLAG, TEXT
from minitf.io.graph.op import Op, or_more
from minitf.ops import (
    complex_numbers,
    contraction,
    creation,
    grids,
    joining,
    linalg,
    products,
    shapes,
    slicing,
    spectral,
)


def _batch_matmul(a: Tensor, b: Tensor, adj_x: bool, adj_y: bool) -> Tensor:
    def adjoint(x: Tensor) -> Tensor:
        return shapes.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2], conjugate=True)

    return products.matmul(adjoint(a) if adj_x else a, adjoint(b) if adj_y else b)


_BATCH_MATMUL = Op(_batch_matmul, 2, adj_x=FLAG, adj_y=FLAG)

MATRICES = {
    "BatchMatMul": _BATCH_MATMUL,
    "BatchMatMulV2": _BATCH_MATMUL,
    "BatchMatMulV3": _BATCH_MATMUL,
    "Diag": Op(grids.diag),
    "Einsum": Op(
        lambda *xs, equation: contraction.einsum(equation, *xs), or_more(1), equation=TEXT
    ),
    "MatMul": Op(products.matmul, 2, transpose_a=FLAG, transpose_b=FLAG),
    "MatrixBandPart": Op(linalg.band_part, 3),
    "Qr": Op(linalg.qr, outputs=2, full_matrices=FLAG),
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
