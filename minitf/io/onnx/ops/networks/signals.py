"""Spectra and windows. A last axis of 2 holds a complex number's parts, and one of 1 a real."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from minitf.backends.interface import Array
from minitf.backends.numpy_arrays import as_array
from minitf.core.arguments import as_axis, as_int
from minitf.core.convert import from_array
from minitf.core.primitive import Kind, Primitive
from minitf.core.tensor import Tensor
from minitf.io.onnx.element_types import numbered
from minitf.io.onnx.op import Op, named
from minitf.ops.allocation import allocating
from minitf.ops.batching import batch_along_axes, batches
from minitf.ops.checks import of_rank, require_shape
from minitf.ops.shape.joining import concat
from minitf.ops.shape.shapes import move_axis
from minitf.ops.signal.frames import frame


def _run_dft(x: Tensor) -> Tensor:
    """For x of (..., samples, 2). `tf.fft` would round a float64 signal to complex64."""
    parts = np.array(as_array(x), np.float64, order="C")
    with np.errstate(all="ignore"):
        if x.size:
            spectrum = np.fft.fft(parts.view(np.complex128)[..., 0])
            parts = np.stack([spectrum.real, spectrum.imag], -1)
        return from_array(parts.astype(x.dtype))


def _transposed_dft(x: Tensor) -> Tensor:
    """The transform with its turns the other way, as it is when the parts change places."""
    return _dft(x.reverse(-1)).reverse(-1)


_dft: Primitive = Primitive("dft", _run_dft, lambda dy, y, x: _transposed_dft(dy), kind=Kind.LINEAR)
batches(_dft)(batch_along_axes)


def _resized(x: Tensor, length: int) -> Tensor:
    """Complex samples, cut or padded with zeros to that length."""
    if x.rank < 2 or x.shape[-1] not in (1, 2):
        raise ValueError(f"a signal's last axis must have size 1 or 2, but its shape is {x.shape}")
    x = x[..., :length, :]
    return x.pad([[0, 0]] * (x.rank - 2) + [[0, length - x.shape[-2]], [0, 2 - x.shape[-1]]])


def _spectrum(x: Tensor, length: int, onesided: int) -> Tensor:
    if onesided and x.shape[-1] == 2:
        raise ValueError("a one-sided spectrum needs a real signal")
    y = _dft(_resized(x, length))
    return y[..., : length // 2 + 1, :] if onesided else y


def _signal(y: Tensor, length: int, onesided: int) -> Tensor:
    if not onesided:
        return _transposed_dft(_resized(y, length)) / length
    # A term of the missing side is the conjugate of one here, and adds the same real part.
    half = _resized(y, length // 2 + 1)
    first, paired, last = half.split([1, (length - 1) // 2, 1 - length % 2], -2)
    return _signal(concat([first, 2 * paired, last], -2), length, 0)[..., :1]


def _fourier_transform(
    x: Tensor,
    dft_length: Tensor | None = None,
    given_axis: Tensor | None = None,
    *,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
    opset: int,
) -> Tensor:
    if opset >= 20:
        axis = -2 if given_axis is None else given_axis.item()
    if (axis := as_axis(axis, x.rank, "DFT")) == x.rank - 1:
        raise ValueError("'axis' cannot be the last, which holds the parts of a complex number")
    whole = 2 * (x.shape[axis] - 1) if inverse and onesided else x.shape[axis]
    length = as_int(whole if dft_length is None else dft_length.item(), "dft_length", "DFT", 1)
    y = (_signal if inverse else _spectrum)(move_axis(x, axis, -2), length, onesided)
    return move_axis(y, -2, axis)


def _stft(
    x: Tensor,
    step: Tensor,
    window: Tensor | None = None,
    frame_length: Tensor | None = None,
    *,
    onesided: int = 1,
) -> Tensor:
    x = x.expand_dims(2) if x.rank == 2 else of_rank(3, x, "signal", "STFT")  # PyTorch's has 2
    length = x.shape[1] if window is None else window.size
    length = length if frame_length is None else frame_length.item()
    frames = move_axis(frame(x.swap_axes(1, 2), length, step.item()), 1, -1)
    if window is not None:
        require_shape((length,), window, "window", "STFT")
        frames = frames * window.expand_dims(1)
    return _spectrum(frames, length, onesided)


def _in_type(values: Array, number: int) -> Tensor:
    return from_array(values.astype(numbered(number).dtype))


def _window(
    terms: Sequence[float], size: Tensor, *, output_datatype: int = 1, periodic: int = 1
) -> Tensor:
    """The sum of terms[k] cos(k t), over one period of t."""
    length = as_int(size.item(), "size", "a window", 0)
    with allocating((length,), "a window"):
        angles = 2 * np.pi * np.arange(length) / max(length if periodic else length - 1, 1)
        waves = [term * np.cos(k * angles) for k, term in enumerate(terms)]
        return _in_type(np.sum(waves, 0), output_datatype)


def _cosine_window(*terms: float) -> Op:
    return Op(functools.partial(_window, terms), named("output_datatype"))


def _hamming_window(
    size: Tensor,
    *,
    alpha: float = 0.54,
    beta: float = 0.46,
    output_datatype: int = 1,
    periodic: int = 1,
    opset: int,
) -> Tensor:
    terms = (alpha, -beta) if opset >= 29 else (25 / 46, -21 / 46)
    return _window(terms, size, output_datatype=output_datatype, periodic=periodic)


def _mel_weights(
    band_count: Tensor,
    dft_length: Tensor,
    sample_rate: Tensor,
    lowest: Tensor,
    highest: Tensor,
    *,
    output_datatype: int = 1,
) -> Tensor:
    """A triangle for each band, with corners evenly spaced in pitch, but on whole bins."""
    op = "MelWeightMatrix"
    bands = as_int(band_count.item(), "num_mel_bins", op, 0)
    length = as_int(dft_length.item(), "dft_length", op, 1)
    rate = as_int(sample_rate.item(), "sample_rate", op, 1)
    if not 0 <= lowest.item() <= highest.item() <= rate / 2:
        raise ValueError(f"its edges must be in order, from 0 to half the sample rate, {rate / 2}")
    with allocating((length // 2 + 1, bands), op):
        low, high = np.log1p(np.array([lowest.item(), highest.item()]) / 700)
        hertz = 700 * np.expm1(np.linspace(low, high, bands + 2, endpoint=False))
        corners = np.floor(hertz * (length + 1) / rate)
        peaks, widths = corners[1:-1], np.maximum(np.diff(corners), 1)
        distance = np.arange(length // 2 + 1)[:, None] - peaks
        heights = 1 - np.abs(distance) / np.where(distance < 0, widths[:-1], widths[1:])
        return _in_type(np.maximum(heights, 0), output_datatype)


OPS = {
    "BlackmanWindow": _cosine_window(0.42, -0.5, 0.08),
    "DFT": Op(_fourier_transform),
    "HammingWindow": Op(_hamming_window, named("output_datatype")),
    "HannWindow": _cosine_window(0.5, -0.5),
    "MelWeightMatrix": Op(_mel_weights, named("output_datatype")),
    "STFT": Op(_stft, not_learned=(2,)),
}
