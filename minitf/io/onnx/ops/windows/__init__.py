"""Ops on images and volumes: convolution, pooling, resizing and boxes."""

from minitf.io.onnx.ops.windows import boxes, convolution, pooling, resizing, sampling

FAMILIES = {
    "Convolution": convolution.OPS,
    "Pooling": pooling.OPS,
    "Resizing and sampling": resizing.OPS | sampling.OPS,
    "Boxes": boxes.OPS,
}
