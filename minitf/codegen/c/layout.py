"""Put values where the loops of a C file want them."""

from __future__ import annotations

import collections

import numpy as np

from minitf.backends.interface import Window
from minitf.codegen.c.products import Product, as_product, is_padded, padding_after, product_in
from minitf.codegen.loops.code import is_literal
from minitf.codegen.loops.operations import LoopProgram, Operation, span_of
from minitf.program.lowering.plan import Buffer

MAX_PIECES = 3  # of a concat that stays one function
FEW_CHANNELS = 4


def prepare_images(program: LoopProgram) -> None:
    """Copy the input of a convolution, where its loops need that or gain by it."""
    operations = []
    for operation in program.operations:
        product = as_product(operation)
        if product and product.window and (copy := _image(program, product, product.window)):
            operations.append(copy)
            operation.inputs[0] = copy.output
        operations.append(operation)
    program.operations = operations


def _image(program: LoopProgram, product: Product, window: Window) -> Operation | None:
    x, convolution = product.x, product.operation
    batch, *_, channels = x.shape
    # With so few channels, to test each pixel for padding takes as long as to multiply it.
    if (
        channels <= FEW_CHANNELS < product.shape[-1]
        and is_padded(window)
        and min(window.before) >= 0
    ):
        inside = [range(n, n + length) for n, length in zip(window.before, window.input)]
        sizes = tuple(map(sum, zip(window.input, window.before, padding_after(window))))
        unpadded = window._replace(input=sizes, before=(0,) * len(sizes))
        convolution.attrs = convolution.attrs | {"window": unpadded}
        image = program.new_region("", (batch, *sizes, channels), "float32")
        attrs = {"ranges": (range(batch), *inside, range(channels)), "shape": image.shape}
        return Operation("embed", [x], attrs, image, convolution.label)
    if channels > 1 and x.strides[-1] != 1:  # a pixel's channels have to lie side by side
        image = program.new_region("", x.shape, "float32")
        return Operation("copy", [x], {}, image, convolution.label)
    return None


def paste_pieces_early(program: LoopProgram) -> None:
    """Copy each piece of a long concat to its place as soon as it is made.

    Then the steps of a recurrent layer are all alike, and none keeps its output for later.
    """
    after: dict[Operation, list[Operation]] = collections.defaultdict(list)
    makers: dict[Buffer, Operation] = {}  # the last operation to write to each
    for operation in program.operations:
        makers[operation.buffer] = operation
        if not _is_long_concat(operation):
            continue
        start, axis = 0, operation.attrs["axis"]
        for piece in operation.reads():
            ranges = [range(size) for size in piece.shape]
            ranges[axis] = range(start, start := start + piece.shape[axis])
            if piece.size:
                place = operation.output.sliced(tuple(ranges))
                paste = Operation("copy", [piece], {}, place, operation.label)
                after[makers.get(piece.buffer, operation)].append(paste)
    program.operations = [
        each
        for operation in program.operations
        for each in (operation, *after[operation])
        if not _is_long_concat(each)
    ]


def _is_long_concat(operation: Operation) -> bool:
    return operation.op == "concat" and len(operation.inputs) > MAX_PIECES


def pack_weights(program: LoopProgram) -> None:
    """Store weights a panel of columns at a time, which is the order in which tiles read them.

    Weights that are also read in some other way stay as they are, so that one copy serves.
    """
    uses = collections.Counter(x.buffer for each in program.operations for x in each.reads())
    readers: dict[Buffer, list[Product]] = collections.defaultdict(list)
    for product in filter(None, map(product_in, program.operations)):
        readers[product.weights.buffer].append(product)
    for buffer, products in readers.items():
        w, panels = products[0].weights, products[0].panels
        shape = w.shape if products[0].window else w.shape[-2:]
        if (
            buffer.constant is None
            or is_literal(w)
            or not np.prod(shape) == len(span_of(w)) == buffer.size  # a part of it, or repeats
            or (w.size != buffer.size and any(w.strides[: -len(shape)]))  # a batch of matrices
            or uses[buffer] != len(products)
            or any((each.weights, each.panels) != (w, panels) for each in products)
        ):
            continue
        axes = zip(np.indices(shape, sparse=True), w.strides[-len(shape) :])
        places = w.offset + sum(index * stride for index, stride in axes)
        matrix = buffer.constant[places].reshape(-1, shape[-1])
        packed = [matrix[:, start : start + run.step].ravel() for run in panels for start in run]
        buffer.constant = np.concatenate(packed)
        for product in products:
            product.operation.attrs = product.operation.attrs | {"is_packed": True}


def store_in_bytes(program: LoopProgram) -> None:
    """Keep as int8_t each array of floats that loses nothing by it, as quantized weights do not."""
    for buffer in program.names:
        if buffer.constant is not None and buffer.dtype == "float32" and buffer.size > 1:
            small = np.nan_to_num(buffer.constant).clip(-127, 127).astype(np.int8)
            if small.astype(np.float32).tobytes() == buffer.constant.tobytes():
                buffer.constant = small
