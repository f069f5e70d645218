"""Products, activations, normalization, attention, recurrence and quantization."""

from minitf.io.onnx.ops.networks import activations, normalization, products, recurrent

FAMILIES = {
    "Products": products.OPS,
    "Activations": activations.OPS,
    "Normalization": normalization.OPS,
    "Recurrent": recurrent.OPS,
}
