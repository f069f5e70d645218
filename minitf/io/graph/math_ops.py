"""Ops on numbers: arithmetic, functions of one element, logic, reductions, matrices and spectra."""

from __future__ import annotations

from collections.abc import Callable

import minitf as tf
from minitf.core.tensor import Tensor
from minitf.io.graph.attributes import FLAG, FLOAT, TEXT, choice
from minitf.io.graph.op import Op, or_more


def _real_div(a: Tensor, b: Tensor) -> Tensor:
    return tf.div(a.cast("float32") if a.dtype == "int32" else a, b)


def _truncate_mod(a: Tensor, b: Tensor) -> Tensor:
    """C's remainder, with the sign of a. `tf.mod` takes the divisor's sign, so give it that of a."""
    return tf.mod(a, tf.where((a < 0) == (b < 0), b, -b))


def _truncate_div(a: Tensor, b: Tensor) -> Tensor:
    quotient = (a - _truncate_mod(a, b)) / b
    return quotient if quotient.dtype == "int32" else tf.round(quotient)


def _div(a: Tensor, b: Tensor) -> Tensor:
    return _truncate_div(a, b) if a.dtype == b.dtype == "int32" else tf.div(a, b)


def per_channel(values: Tensor, x: Tensor, data_format: str) -> Tensor:
    """A vector, shaped to broadcast along the channels of x."""
    if data_format.startswith("NC") and values.rank == 1:
        return values.reshape([values.size] + [1] * (x.rank - 2))
    return values


def bias_add(x: Tensor, bias: Tensor, data_format: str) -> Tensor:
    return tf.add(x, per_channel(bias, x, data_format))


ARITHMETIC = {
    "Add": Op(tf.add, 2),
    "AddN": Op(lambda *terms: tf.add_n(terms), or_more(1)),
    "AddV2": Op(tf.add, 2),
    "BiasAdd": Op(bias_add, 2, data_format=choice("NHWC", "NCHW")),
    "Div": Op(_div, 2),
    "DivNoNan": Op(tf.div_no_nan, 2),
    "FloorDiv": Op(tf.floor_div, 2),
    "FloorMod": Op(tf.mod, 2),
    "Maximum": Op(tf.maximum, 2),
    "Minimum": Op(tf.minimum, 2),
    "Mod": Op(_truncate_mod, 2),
    "Mul": Op(tf.mul, 2),
    "Pow": Op(tf.pow, 2),
    "RealDiv": Op(_real_div, 2),
    "SquaredDifference": Op(tf.squared_difference, 2),
    "Sub": Op(tf.sub, 2),
    "TruncateDiv": Op(_truncate_div, 2),
    "TruncateMod": Op(_truncate_mod, 2),
}

BASIC_MATHS = {
    "Abs": Op(tf.abs),
    "Acos": Op(tf.acos),
    "Acosh": Op(tf.acosh),
    "Asin": Op(tf.asin),
    "Asinh": Op(tf.asinh),
    "Atan": Op(tf.atan),
    "Atan2": Op(tf.atan2, 2),
    "Atanh": Op(tf.atanh),
    "Ceil": Op(tf.ceil),
    "ClipByValue": Op(lambda x, low, high: tf.maximum(tf.minimum(x, high), low), 3),
    "Complex": Op(tf.complex, 2),
    "ComplexAbs": Op(tf.abs),
    "Cos": Op(tf.cos),
    "Cosh": Op(tf.cosh),
    "Elu": Op(tf.elu),
    "Erf": Op(tf.erf),
    "Exp": Op(tf.exp),
    "Expm1": Op(tf.expm1),
    "Floor": Op(tf.floor),
    "Imag": Op(tf.imag),
    "Inv": Op(tf.reciprocal),
    "IsFinite": Op(tf.is_finite),
    "IsInf": Op(tf.is_inf),
    "IsNan": Op(tf.is_nan),
    "LeakyRelu": Op(tf.leaky_relu, alpha=FLOAT.otherwise(0.2)),
    "Log": Op(tf.log),
    "Log1p": Op(tf.log1p),
    "Neg": Op(tf.neg),
    "Prelu": Op(tf.prelu, 2),
    "Real": Op(tf.real),
    "Reciprocal": Op(tf.reciprocal),
    "Relu": Op(tf.relu),
    "Relu6": Op(tf.relu6),
    "Rint": Op(tf.round),
    "Round": Op(tf.round),
    "Rsqrt": Op(tf.rsqrt),
    "Selu": Op(tf.selu),
    "Sigmoid": Op(tf.sigmoid),
    "Sign": Op(tf.sign),
    "Sin": Op(tf.sin),
    "Sinh": Op(tf.sinh),
    "Softplus": Op(tf.softplus),
    "Softsign": Op(lambda x: x / (1 + tf.abs(x))),
    "Sqrt": Op(tf.sqrt),
    "Square": Op(tf.square),
    "Tan": Op(tf.tan),
    "Tanh": Op(tf.tanh),
}


def _equality(compare: Callable[[Tensor, Tensor], Tensor], if_incompatible: bool) -> Op:
    def run(a: Tensor, b: Tensor, incompatible_shape_error: bool) -> Tensor:
        sizes = zip(a.shape[::-1], b.shape[::-1])
        if incompatible_shape_error or all(m == n or 1 in (m, n) for m, n in sizes):
            return compare(a, b)
        return tf.scalar(if_incompatible, "bool")

    return Op(run, 2, incompatible_shape_error=FLAG.otherwise(True))


def _select(condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    """Here a vector of conditions picks whole rows, where broadcasting would pick columns."""
    if condition.rank == 1:
        condition = condition.reshape([condition.size] + [1] * (a.rank - 1))
    return tf.where(condition, a, b)


LOGIC = {
    "BitwiseAnd": Op(tf.bitwise_and, 2),
    "Equal": _equality(tf.equal, False),
    "Greater": Op(tf.greater, 2),
    "GreaterEqual": Op(tf.greater_equal, 2),
    "Less": Op(tf.less, 2),
    "LessEqual": Op(tf.less_equal, 2),
    "LogicalAnd": Op(tf.logical_and, 2),
    "LogicalNot": Op(tf.logical_not),
    "LogicalOr": Op(tf.logical_or, 2),
    "NotEqual": _equality(tf.not_equal, True),
    "Select": Op(_select, 3),
    "SelectV2": Op(tf.where, 3),
}


def _reduction(reduce: Callable[..., Tensor]) -> Op:
    def run(x: Tensor, axes: Tensor, keep_dims: bool) -> Tensor:
        # Even the mean of integers is an integer. An empty list of axes reduces nothing.
        y = reduce(x, axes.data().tolist(), keep_dims)
        return y.cast("int32") if x.dtype == "int32" else y

    return Op(run, 2, keep_dims=FLAG)


def _mean(x: Tensor, axes: list[int], keep_dims: bool) -> Tensor:
    return tf.mean(x.cast("float64") if x.dtype == "int32" else x, axes, keep_dims)


REDUCTIONS = {
    "All": _reduction(tf.all),
    "Any": _reduction(tf.any),
    "ArgMax": Op(lambda x, axis: tf.argmax(x, axis.item()), 2),
    "ArgMin": Op(lambda x, axis: tf.argmin(x, axis.item()), 2),
    "Bincount": Op(lambda x, size, weights: tf.bincount(x, weights, size.item()), 3),
    "Cumprod": Op(tf.cumprod, 2, exclusive=FLAG, reverse=FLAG),
    "Cumsum": Op(tf.cumsum, 2, exclusive=FLAG, reverse=FLAG),
    "DenseBincount": Op(
        lambda x, size, weights, **options: tf.dense_bincount(x, weights, size.item(), **options),
        3,
        binary_output=FLAG,
    ),
    "EuclideanNorm": _reduction(tf.euclidean_norm),
    "Max": _reduction(tf.max),
    "Mean": _reduction(_mean),
    "Min": _reduction(tf.min),
    "Prod": _reduction(tf.prod),
    "Sum": _reduction(tf.sum),
    "UnsortedSegmentSum": Op(tf.unsorted_segment_sum, 3),
}


def _batch_matmul(a: Tensor, b: Tensor, adj_x: bool, adj_y: bool) -> Tensor:
    def adjoint(x: Tensor) -> Tensor:
        return tf.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2], conjugate=True)

    return tf.matmul(adjoint(a) if adj_x else a, adjoint(b) if adj_y else b)


_BATCH_MATMUL = Op(_batch_matmul, 2, adj_x=FLAG, adj_y=FLAG)

MATRICES = {
    "BatchMatMul": _BATCH_MATMUL,
    "BatchMatMulV2": _BATCH_MATMUL,
    "BatchMatMulV3": _BATCH_MATMUL,
    "Diag": Op(tf.diag),
    "Einsum": Op(lambda *xs, equation: tf.einsum(equation, *xs), or_more(1), equation=TEXT),
    "MatMul": Op(tf.matmul, 2, transpose_a=FLAG, transpose_b=FLAG),
    "MatrixBandPart": Op(tf.linalg.band_part, 3),
    "Qr": Op(tf.linalg.qr, outputs=2, full_matrices=FLAG),
    "Transpose": Op(lambda x, perm: tf.transpose(x, perm.array()), 2),
}


def _irfft(spectrum: Tensor, fft_length: Tensor) -> Tensor:
    """Unlike `tf.irfft`, this is told the signal's length, which may be odd."""
    length = fft_length.item()
    half = spectrum[..., : length // 2 + 1]
    missing = tf.zeros([*half.shape[:-1], length // 2 + 1 - half.shape[-1]], half.dtype)
    half = tf.concat([half, missing], -1)
    mirrored = tf.reverse(half[..., 1 : (length + 1) // 2], -1)
    conjugates = tf.complex(tf.real(mirrored), -tf.imag(mirrored))
    return tf.real(tf.ifft(tf.concat([half, conjugates], -1)))


SPECTRAL = {
    "FFT": Op(tf.fft),
    "IFFT": Op(tf.ifft),
    "IRFFT": Op(_irfft, 2),
    "RFFT": Op(lambda x, fft_length: tf.rfft(x, fft_length.item()), 2),
}
