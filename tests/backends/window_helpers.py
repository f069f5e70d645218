"""Random window geometry, and operands that fit it."""

from typing import NamedTuple

from minitf.backends.interface import Window
from tests.backends.kernel_helpers import random_view


class Case(NamedTuple):
    batch: int
    window: Window
    c: int
    m: int


def window_over(lengths, size, stride=1, dilation=1, pad=0):
    """The same size, stride, dilation and padding along every axis."""
    outputs = tuple((n + 2 * pad - (size - 1) * dilation - 1) // stride + 1 for n in lengths)
    fields = [(value,) * len(lengths) for value in (size, stride, dilation, pad)]
    return Window(lengths, *fields, outputs)


def random_case(rng):
    """Small, and with no relation between its lengths: windows may miss the input altogether."""
    rank = int(rng.integers(1, 4))
    longest = {1: 40, 2: 9, 3: 4}[rank]

    def draw(low, high, count=rank):
        return tuple(int(n) * (rng.random() > 0.01) for n in rng.integers(low, high + 1, count))

    strides, dilations = (tuple(rng.choice([1, 1, 2, 3, 4], rank).tolist()) for _ in range(2))
    size = tuple(rng.integers(1, 5, rank).tolist())
    window = Window(draw(1, longest), size, strides, dilations, draw(0, 3), draw(1, longest))
    batch, c, m = draw(1, 3, 3)
    return Case(batch, window, int(rng.choice([c, c, c, 7, 10, 63])), m)


# Each has enough work for threads.
LARGE_CASES = [
    Case(5, window_over((28, 27), 3, pad=1), 1, 17),  # several tiles and chunks
    Case(1, window_over((61, 23), 3, stride=2, pad=1), 35, 2),  # slabs of one image
    Case(1, window_over((2999,), 5, stride=2, dilation=3, pad=7), 3, 5),  # long runs, and slabs
    Case(2, window_over((19, 6, 7), 2, pad=1), 10, 1),
    Case(2, window_over((7, 6), 3, dilation=2, pad=2), 3, 131),  # two bands of filters
    Case(3, window_over((13, 11), 1), 37, 9),  # a plain matrix product
    Case(3, window_over((23, 21), 1, stride=2), 37, 9),
    Case(1, window_over((19, 20), 17, pad=1), 10, 1),  # taps in groups
]


def random_operands(rng, case, depthwise, dtype):
    """x, filters and dy, with any strides."""
    batch, window, c, m = case
    dy = (batch, *window.output, c * m if depthwise else m)
    shapes = (batch, *window.input, c), (*window.size, c, m), dy
    return [random_view(rng, shape, dtype) for shape in shapes]
