"""A matmul and a convolution as one kind of sum, and how its result is cut into tiles.

Each element of the result is the sum of an input times a weight. The last axis of the result is
its columns, or channels. Every other axis counts as rows: in a convolution, each pixel is one.
"""

from __future__ import annotations

import dataclasses
import math

from minitf.backends.interface import Shape, Window
from minitf.codegen.loops.code import is_literal
from minitf.codegen.loops.kernels import ELEMENTWISE, matrices, operands
from minitf.codegen.loops.operations import Operation
from minitf.program.lowering.plan import Region

VECTORS = 8  # of sums in a tile. They hide an addition's delay, and leave half the registers free
MAX_LANES = 8  # floats in a vector
MAX_ROWS = 4  # in a tile


@dataclasses.dataclass
class Product:
    operation: Operation
    x: Region  # [..., rows, terms], or for a convolution [batch, *pixels, channels]
    weights: Region  # [..., terms, columns], or for a convolution [*taps, terms, columns]
    window: Window | None = None
    is_depthwise: bool = False  # then each column reads its own channel, and `terms` is 1
    pool: Operation | None = None  # a max pool that follows, each of whose windows is a tile

    @property
    def shape(self) -> Shape:
        return self.operation.output.shape

    @property
    def pooled_shape(self) -> Shape:
        if self.pool is None:
            return self.shape
        return (self.shape[0], *self.pool.attrs["window"].output, self.shape[-1])

    @property
    def tile(self) -> Shape:
        """How far one reaches along each axis of rows."""
        if self.pool:
            return (1, *self.pool.attrs["window"].size)
        sizes = self.shape[:-1]
        # A tile's rows share their weights, which those of two matrices in a batch may not.
        axes = range(len(sizes))
        axes = axes if self.window or not any(self.weights.strides[:-2]) else axes[-1:]
        axis = max(axes, key=lambda axis: (min(sizes[axis], MAX_ROWS), axis))
        size = sizes[axis]
        rows = min(size, min(MAX_ROWS, MAX_ROWS - 1, key=lambda rows: -size % rows))
        return tuple(rows if each == axis else 1 for each in range(len(sizes)))

    @property
    def panels(self) -> list[range]:
        """The columns, as runs of panels, which each `range` steps through.

        A panel is as wide as a tile of the widest vectors. Narrower ones take what is left over.
        """
        runs, start, columns = [], 0, self.shape[-1]
        full = VECTORS // math.prod(self.tile) * MAX_LANES
        for width in (full, columns % full // MAX_LANES * MAX_LANES, columns % MAX_LANES):
            if width and (stop := start + (columns - start) // width * width) > start:
                runs.append(range(start, stop, width))
                start = stop
        return runs


def padding_after(window: Window) -> Shape:
    """How far the last window reaches past the end of each axis."""
    return tuple(
        max(0, (count - 1) * stride - before + (size - 1) * dilation + 1 - length)
        for length, size, stride, dilation, before, count in zip(*window)
    )


def is_padded(window: Window) -> bool:
    return max(*window.before, *padding_after(window)) > 0


def as_product(operation: Operation) -> Product | None:
    """None if it is something else, or is left to the plain loops."""
    if operation.op not in ("matmul", "convolve") or operation.buffer.dtype != "float32":
        return None
    (a, b), attrs, shape = operation.reads(), operation.attrs, operation.output.shape
    if not a.size or not b.size or not operation.output.size or is_literal(a):
        return None
    if operation.op == "matmul":
        a, b = matrices(a, shape, attrs["transpose_a"]), matrices(b, shape, attrs["transpose_b"])
        return Product(operation, a, b)
    if a.buffer.constant is not None or (attrs["depthwise"] and b.shape[-1] > 1):
        return None
    if attrs["depthwise"]:
        *taps, channels, multiplier = range(len(b.shape))
        b = b.transposed((*taps, multiplier, channels))
    return Product(operation, a, b, attrs["window"], attrs["depthwise"])


def product_in(operation: Operation) -> Product | None:
    """The product that is fused into it, or that it is."""
    product = next(filter(None, map(as_product, operation.parts())), None)
    if product:
        product.pool = next((part for part in operation.parts() if part.op == "max_pool"), None)
    return product


def fits_in_tiles(operation: Operation) -> bool:
    """Whether all that is fused into it can be done on one tile of a product at a time."""
    others = [part.op for part in operation.parts() if part.op not in ELEMENTWISE]
    product = product_in(operation)
    if not product or others not in (["matmul"], ["convolve"], ["convolve", "max_pool"]):
        return False
    if product.pool and not _pools_whole_tiles(product, product.pool.attrs["window"]):
        return False
    before_pool = product.pool.parts() if product.pool else []
    return operation.output.reshaped(product.pooled_shape) is not None and all(
        x.reshaped(product.shape if part in before_pool else product.pooled_shape)
        for part in operation.parts()
        if part.op in ELEMENTWISE
        for _, x in operands(part)
    )


def _pools_whole_tiles(product: Product, window: Window) -> bool:
    """The windows are small, lie side by side, and never reach the padding."""
    assert product.pool is not None
    (pooled,) = product.pool.inputs
    return (
        isinstance(pooled, Operation)
        and product.operation in pooled.parts()
        and pooled.buffer.dtype == "float32"
        and product.pool.output.shape[-1] == product.shape[-1]
        and window.input == product.shape[1:-1]
        and window.size == window.strides
        and math.prod(window.size) <= MAX_ROWS
        and set(window.dilations) == {1}
        and not any((*window.before, *padding_after(window)))
    )
