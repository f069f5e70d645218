"""What a Teachable Machine model sees of a picture in a browser.

Its library draws the picture on a square canvas, so the browser does the resampling, and a model
can tell that from Pillow's. These rules were fitted to the pixels that Chromium produces.
"""

from __future__ import annotations

import math

import numpy as np

from minitf.cli.signature import Array
from minitf.datasets.decoding import Turn

SUBPIXELS = 16  # a canvas rounds each position down to a sixteenth of a pixel
LUMA = (0.2989, 0.587, 0.114)  # the shares of red, green and blue in grey
RUN = 127  # a row is drawn this many pixels at a time


def covering_size(height: int, width: int, side: int) -> tuple[int, int]:
    """The size at which a picture is drawn, to cover a square.

    The browser's rounding error is kept, since it moves every pixel:

    >>> covering_size(400, 500, 224)
    (225, 280)
    """
    scale = side / min(height, width)
    return math.ceil(height * scale), math.ceil(width * scale)


def halvings(height: int, width: int, side: int) -> int:
    """How often a picture can be halved, and still be as large as it is drawn."""
    drawn_height, drawn_width = covering_size(height, width, side)
    count = 0
    while _halved(height, count + 1) >= drawn_height and _halved(width, count + 1) >= drawn_width:
        count += 1
        if max(_halved(height, count), _halved(width, count)) == 1:
            break
    return count


def shrink(pixels: Array, count: int) -> Array:
    """A picture at 1 / 2**count of its size, rounded up."""
    height, width = (_halved(size, count) for size in pixels.shape[:2])
    while pixels.shape[0] >= 2 * height and pixels.shape[1] >= 2 * width:
        pixels = _halve(pixels)
    if pixels.shape[:2] == (height, width):
        return pixels
    rows = (np.arange(height) + 0.5) * (pixels.shape[0] / height) - 0.5
    columns = (np.arange(width) + 0.5) * (pixels.shape[1] / width) - 0.5
    return np.rint(_interpolate(pixels, rows, columns)).astype(np.uint8)


def centre_square(pixels: Array, drawn: tuple[int, int], side: int, turn: Turn) -> Array:
    """The middle of a picture that is stretched to the size `drawn`, and then turned upright."""
    if turn.swap:
        pixels, drawn = pixels.swapaxes(0, 1), (drawn[1], drawn[0])
    rows = _positions(pixels.shape[0], drawn[0], side, turn.rows, run=1)
    columns = _positions(pixels.shape[1], drawn[1], side, turn.columns, run=RUN)
    if turn.swap:  # a quarter turn is drawn with more care
        return np.rint(_interpolate(pixels, rows, columns)).astype(np.uint8)
    rows, columns = (np.floor(x * SUBPIXELS) / SUBPIXELS for x in (rows, columns))
    return _interpolate(pixels, rows, columns).astype(np.uint8)


def premultiplied(rgba: Array) -> Array:
    """A canvas stores each colour times its opacity, so a clear pixel loses its colour."""
    result = rgba.copy()
    result[..., :3] = (rgba[..., :3].astype(np.uint16) * rgba[..., 3:] + 127) // 255
    return result


def colours(pixels: Array) -> Array:
    """Red, green and blue, as a script reads them back from a canvas."""
    if pixels.shape[2] == 3:
        return pixels
    rgb: Array = np.rint(pixels[..., :3] * (255 / np.maximum(pixels[..., 3:], 1)))
    return rgb


def _halved(size: int, count: int) -> int:
    return math.ceil(size / (1 << count))


def _halve(pixels: Array) -> Array:
    """Average pairs of pixels, or threes as 1:2:1 along an axis of odd length."""
    total, weight = pixels, 1
    for _ in range(2):
        if len(total) % 2:
            total = total[:-2:2] + 2 * total[1::2].astype(np.uint16) + total[2::2]
            weight *= 4
        else:
            total = total[::2].astype(np.uint16) + total[1::2]
            weight *= 2
        total = total.swapaxes(0, 1)
    return (total // weight).astype(np.uint8)


def _positions(size: int, drawn: int, side: int, direction: int, run: int) -> Array:
    """Where each of the canvas's pixels falls in the picture, along one axis.

    Many fall exactly on a sixteenth, where float32 rounding decides. So it matters that the first
    of each run is computed afresh, and that the others are reached from it in steps.
    """
    step = np.float32(direction) / np.float32(drawn / size)
    cropped = (drawn - side) // 2
    start = np.float32(cropped if direction > 0 else cropped - drawn) * step
    steps = np.arange(side) % run
    firsts = (np.arange(side) - steps + 0.5).astype(np.float32) * step + start
    centres: Array = firsts + steps * float(step)
    return centres - 0.5


def _interpolate(pixels: Array, rows: Array, columns: Array) -> Array:
    """Bilinear samples on a grid of positions. Beyond an edge, the edge repeats."""
    for positions in (rows, columns):
        before = np.floor(positions).astype(np.intp)
        share = (positions - before).astype(np.float32)[:, None, None]
        first, second = (pixels[np.clip(i, 0, len(pixels) - 1)] for i in (before, before + 1))
        pixels = (first * (1 - share) + second * share).swapaxes(0, 1)
    return pixels
