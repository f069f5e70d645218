"""Ops on images and volumes: convolution, pooling, resizing and boxes."""

from minitf.io.onnx.ops.windows import convolution, pooling

FAMILIES = {"Convolution": convolution.OPS, "Pooling": pooling.OPS}
