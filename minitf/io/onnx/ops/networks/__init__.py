"""Products, activations, normalization, attention, recurrence and quantization."""

from minitf.io.onnx.op import Op

FAMILIES: dict[str, dict[str, Op]] = {}
