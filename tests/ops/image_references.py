"""The image ops one pixel at a time, in plain Python, for the tests to compare with."""

import itertools
import math
from fractions import Fraction

import numpy as np


def pixel(image, row, column, mode, fill):
    """A pixel of the endless image that a fill mode makes, which is how np.pad goes on too."""
    reach = max(abs(row), abs(column))
    style = {"reflect": "symmetric", "nearest": "edge"}.get(mode, mode)
    rows, columns = (np.pad(np.arange(1, n + 1), reach, style) - 1 for n in image.shape[:2])
    i, j = rows[row + reach], columns[column + reach]
    return image[i, j] if min(i, j) >= 0 else np.full(image.shape[2], fill)


def sample(image, y, x, method, mode="nearest", fill=0.0):
    if method == "nearest":
        half = Fraction(1, 2)
        return pixel(image, math.floor(y + half), math.floor(x + half), mode, fill)
    around = itertools.product(*[(math.floor(p), math.floor(p) + 1) for p in (y, x)])
    return sum(
        float((1 - abs(y - i)) * (1 - abs(x - j))) * pixel(image, i, j, mode, fill)
        for i, j in around
    )


def resize(images, size, method, corners=False, centres=False):
    if images.ndim == 4:
        return np.stack([resize(image, size, method, corners, centres) for image in images])

    def source(i, old, new):
        if corners:
            return Fraction(i * (old - 1), max(new - 1, 1))
        if centres:
            return Fraction((2 * i + 1) * old - new, 2 * new)
        return i * old // new if method == "nearest" else Fraction(i * old, new)

    ys, xs = ([source(i, old, new) for i in range(new)] for old, new in zip(images.shape, size))
    return np.array([[sample(images, y, x, method) for x in xs] for y in ys])


def crop(images, boxes, which, size, method="bilinear", fill=0.0):
    _, height, width, channels = images.shape
    result = np.full((len(boxes), *size, channels), float(fill))
    for n, i, j in np.ndindex(result.shape[:3]):
        y1, x1, y2, x2 = boxes[n]
        y = (y1 + (y2 - y1) * (i / (size[0] - 1) if size[0] > 1 else 0.5)) * (height - 1)
        x = (x1 + (x2 - x1) * (j / (size[1] - 1) if size[1] > 1 else 0.5)) * (width - 1)
        if 0 <= y <= height - 1 and 0 <= x <= width - 1:
            result[n, i, j] = sample(images[which[n]], y, x, method)
    return result


def transform(images, transforms, method="nearest", mode="constant", fill=0.0, size=None):
    result = np.empty((len(images), *(size or images.shape[1:3]), images.shape[3]))
    for n, i, j in np.ndindex(result.shape[:3]):
        x, y, k = np.append(transforms[n % len(transforms)], 1).reshape(3, 3) @ [j, i, 1]
        result[n, i, j] = sample(images[n], y / k, x / k, method, mode, fill)
    return result


def rotate(images, radians, fill=0.0, center=(0.5, 0.5)):
    """Points are complex numbers here, so that a turn is a multiplication."""
    pivot = complex(center[0] * images.shape[2], center[1] * images.shape[1])
    result = np.empty(images.shape)
    for n, i, j in np.ndindex(result.shape[:3]):
        source = (complex(j, i) - pivot) * np.exp(1j * radians) + pivot
        result[n, i, j] = sample(images[n], source.imag, source.real, "nearest", "constant", fill)
    return result


def overlap(a, b):
    sides = [[sorted(box[axis::2]) for axis in (0, 1)] for box in (a, b)]
    shared = math.prod(max(0, min(p[1], q[1]) - max(p[0], q[0])) for p, q in zip(*sides))
    areas = sum(math.prod(high - low for low, high in box) for box in sides)
    return shared / (areas - shared) if shared else 0


def suppress(boxes, scores, limit, iou=0.5, floor=-math.inf, sigma=0):
    """The score of each box kept, by index, in order."""
    waiting, kept = dict(enumerate(scores)), {}
    while (waiting := {i: s for i, s in waiting.items() if s > floor}) and len(kept) < limit:
        best = max(waiting, key=waiting.get)
        kept[best] = waiting.pop(best)
        for i in list(waiting):
            shared = overlap(boxes[best], boxes[i])
            waiting[i] *= math.exp(-0.5 * shared**2 / sigma) if sigma else 1
            if shared >= iou:
                del waiting[i]
    return kept
