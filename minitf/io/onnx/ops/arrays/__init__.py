"""Elementwise ops, reductions, and ops that make or move elements."""

from minitf.io.onnx.op import Op

FAMILIES: dict[str, dict[str, Op]] = {}
