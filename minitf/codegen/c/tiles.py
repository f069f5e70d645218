"""Matmul and convolution in C, a tile of the result at a time.

A tile's sums stay in registers while all their terms are added, so each input and weight that is
loaded serves several sums. The innermost loop is one vector long, which a compiler turns into one
instruction for each line. Bias, activation and pooling follow before the tile is stored.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator

from minitf.backends.interface import Shape, Window
from minitf.codegen.c.code import CCode, stored_type
from minitf.codegen.c.products import MAX_LANES, Product, is_padded
from minitf.codegen.loops.code import Index, bare, is_literal, linear
from minitf.codegen.loops.kernels import LONG_PRODUCT, LONG_SUM, element
from minitf.codegen.loops.operations import Operation
from minitf.core.layout import contiguous_strides


def write_product(code: CCode, operation: Operation, product: Product) -> None:
    if product.window and is_padded(product.window):
        code.write(f"static const float padding[{product.x.shape[-1]}] = {{0}};", "padding")
    for columns in product.panels:
        _Tiles(code, product, columns).write(operation)


def _plus(*terms: str) -> str:
    """Their sum, fit to be multiplied."""
    kept = [term for term in terms if term != "0"]
    return f"({' + '.join(kept)})" if len(kept) > 1 else kept[0] if kept else "0"


class _Tiles:
    """The loops for one run of panels."""

    def __init__(self, code: CCode, product: Product, columns: range) -> None:
        self.code, self.product, self.columns = code, product, columns
        self.rows = list(itertools.product(*map(range, product.tile)))  # from the tile's corner
        vectors = columns.step // MAX_LANES
        self.lanes = code.lanes() if vectors else str(columns.step)

        def times_lanes(count: int) -> str:
            return {0: "0", 1: self.lanes}.get(count, f"{count} * {self.lanes}")

        self.vectors = [times_lanes(i) for i in range(vectors or 1)]  # where each one starts
        self.width = times_lanes(vectors or 1)

    def write(self, operation: Operation) -> None:
        code, product, columns = self.code, self.product, self.columns
        counts = [-(-size // rows) for size, rows in zip(product.shape, product.tile)]
        heading = f"for (int col = {columns.start}; col < {columns.stop}; col += {self.width}) {{"
        with (
            code.block(heading),
            code.loops("npqr", product.pooled_shape[:-1] if product.pool else (*counts,)) as tile,
        ):
            corner = [self._start(axis, number) for axis, number in enumerate(tile)]
            self._new_sums("sum")
            if product.window:
                self._convolve(corner, product.window)
            else:
                self._multiply(corner)
            self._store(operation, tile, corner)

    def _start(self, axis: int, number: str) -> str:
        """The first row of that tile. The last tile steps back to fit, and repeats a few rows."""
        size, rows = self.product.shape[axis], self.product.tile[axis]
        start = linear([(number, rows)])
        if size % rows and not self.product.pool:
            return self.code.let(
                "row", "index", f"{start} < {size - rows} ? {start} : {size - rows}"
            )
        return start

    def _new_sums(self, name: str) -> None:
        self.code.write(f"float {name}[{len(self.rows)}][{self.width}] = {{{{0}}}};")

    def _multiply(self, corner: Index) -> None:
        code, x = self.code, self.product.x
        with self._terms(x.shape[-1]) as (k, sums):
            rows = [code.at(x, *corner, k, shift=_dot(row, x.strides)) for row in self.rows]
            inputs = [code.let(f"input{r}", "float32", value) for r, value in enumerate(rows)]
            self._add_products(sums, [[value] * len(self.vectors) for value in inputs], corner, k)

    @contextlib.contextmanager
    def _terms(self, count: int) -> Iterator[tuple[str, str]]:
        """A loop over the terms, and the sums to add them to. A long one goes in groups."""
        code = self.code
        if count <= LONG_PRODUCT:
            with code.loops("k", (count,)) as (k,):
                yield k, "sum"
            return
        with code.block(f"for (int first = 0; first < {count}; first += {LONG_SUM}) {{"):
            self._new_sums("group")
            code.let("end", "index", f"first + {LONG_SUM} < {count} ? first + {LONG_SUM} : {count}")
            with code.block("for (int k = first; k < end; k++) {"):
                yield "k", "group"
            with code.loops("s", (len(self.rows),)) as (s,), self._each_column():
                code.add_to(f"sum[{s}][j]", f"group[{s}][j]", "float32")

    def _convolve(self, corner: Index, window: Window) -> None:
        code, product = self.code, self.product
        stride = product.x.strides[-1]
        with self._taps(window) as tap:
            pixel = [
                code.let(name, "index", linear([(start, step), (t, dilation)], -before))
                for name, start, t, step, dilation, before in zip(
                    "zyx"[-len(tap) :], corner[1:], tap, *window[2:5]
                )
            ]
            for r, row in enumerate(self.rows):
                code.write(f"const float *pixel{r} = {self._pixel(corner[0], pixel, row, window)};")
            with code.loops("k", product.weights.shape[-2:-1]) as (k,):
                channels = [
                    _plus("col", v, "j") if product.is_depthwise else k for v in self.vectors
                ]
                places = [linear([(channel, stride)]) for channel in channels]
                inputs = [[f"pixel{r}[{bare(at)}]" for at in places] for r in range(len(self.rows))]
                self._add_products("sum", inputs, tap, k)

    @contextlib.contextmanager
    def _taps(self, window: Window) -> Iterator[Index]:
        """With padding, each row has a pointer. One loop for all axes leaves registers for them."""
        code, sizes = self.code, window.size
        if self.product.is_depthwise or not is_padded(window) or len(sizes) == 1 or 1 in sizes:
            with code.loops("uvw", sizes) as tap:
                yield tap
            return
        with code.block(code.loop_heading("tap", math.prod(sizes))):
            yield [
                code.let(name, "index", f"tap / {stride} % {size}".replace(" / 1 ", " "))
                for name, size, stride in zip("uvw", sizes, contiguous_strides(sizes))
            ]

    def _pixel(self, batch: str, pixel: Index, row: Shape, window: Window) -> str:
        """The channels that one row of the tile reads at this tap, or zeros if that is padding."""
        x, inside = self.product.x, []
        shifts = [offset * stride for offset, stride in zip(row[1:], window.strides)]
        for axis, (name, shift) in enumerate(zip(pixel, shifts)):
            length, size, stride, dilation, before, count = (field[axis] for field in window)
            last_corner = (count - self.product.tile[axis + 1]) * stride - before
            if shift < before:
                inside.append(f"{name} >= {-shift}")
            if last_corner + shift + (size - 1) * dilation >= length:
                inside.append(f"{name} < {length - shift}")
        shift = _dot((row[0], *shifts), x.strides)
        address = "&" + self.code.stored(x, batch, *pixel, "0", shift=shift)
        return f"{' && '.join(inside)} ? {address} : padding" if inside else address

    def _add_products(self, sums: str, inputs: list[list[str]], outer: Index, k: str) -> None:
        """One term for each sum. `inputs` has one for each row and vector."""
        code, weights = self.code, self._weights(outer[: len(self.product.weights.shape) - 2], k)
        with code.block(f"for (int j = 0; j < {self.lanes}; j++) {{"):
            for r, values in enumerate(inputs):
                for vector, value, weight in zip(self.vectors, values, weights):
                    target = f"{sums}[{r}][{bare(_plus(vector, 'j'))}]"
                    code.add_to(target, f"{value} * {weight}", "float32")

    def _weights(self, outer: Index, k: str) -> list[str]:
        """Those of one term, for each vector."""
        code, w, columns = self.code, self.product.weights, self.columns
        if is_literal(w):
            return [code.at(w)] * len(self.vectors)
        first, stride = code.stored(w, *outer, k, "col"), w.strides[-1]
        if self.product.operation.attrs.get("is_packed"):  # see layout.py
            height, width = w.buffer.size // w.shape[-1], columns.step
            shape = w.shape[:-1] if self.product.window else w.shape[-2:-1]
            terms = list(zip([*outer, k][-len(shape) :], contiguous_strides((*shape, width))))
            if len(columns) > 1:
                panel = [(f"col / {width}", height * width), (f"col % {width}", 1)]
                position = linear([*panel, *terms])
            else:
                position = linear([*terms, ("col", 1)], columns.start * (height - 1))
            first, stride = f"{code.parameter(w)}[{position}]", 1
        # A compiler converts bytes to floats by vectors only in a loop over 16 or more of them.
        if stored_type(w.buffer) == "int8_t" and len(self.vectors) >= 4:
            code.write(f"const int8_t *bytes = &{first};")
            code.write(f"float weights[{self.width}];")
            with self._each_column():
                code.set("weights[j]", f"bytes[{linear([('j', stride)])}]")
            stride = 1
        else:
            code.write(f"const {stored_type(w.buffer)} *weights = &{first};")
        places = [linear([(_plus(vector, "j"), stride)]) for vector in self.vectors]
        return [f"weights[{bare(at)}]" for at in places]

    def _each_column(self) -> contextlib.AbstractContextManager[None]:
        return self.code.block(f"for (int j = 0; j < {self.width}; j++) {{")

    def _store(self, operation: Operation, tile: Index, corner: Index) -> None:
        """Do what is fused after the product, and write the tile out."""
        code, product, column = self.code, self.product, "(col + j)"
        out = operation.output.reshaped(product.pooled_shape)
        before_pool = product.pool.inputs[0] if product.pool else operation
        assert out and isinstance(before_pool, Operation)
        with self._each_column():
            values = []
            for r, row in enumerate(self.rows):
                index = [*map(_plus, corner, map(str, row)), column]
                value = element(code, before_pool, product.shape, index, f"sum[{r}][j]")
                if product.pool:
                    values.append(code.let(f"value{r}", "float32", value))
                else:
                    code.set(code.at(out, *index), value)
            if product.pool:
                best = functools.reduce(functools.partial(code.apply, "maximum", "float32"), values)
                value = element(code, operation, out.shape, [*tile, column], best)
                code.set(code.at(out, *tile, column), value)


def _dot(row: Shape, strides: Shape) -> int:
    return sum(map(math.prod, zip(row, strides)))
