"""Ops on images and volumes: convolution, pooling, resizing and boxes."""

from minitf.io.onnx.op import Op

FAMILIES: dict[str, dict[str, Op]] = {}
