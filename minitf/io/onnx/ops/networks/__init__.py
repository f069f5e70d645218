"""Products, activations, normalization, attention, recurrence and quantization."""

from minitf.io.onnx.ops.networks import (
    activations,
    attention,
    fused,
    losses,
    microsoft,
    normalization,
    packing,
    products,
    quantization,
    recurrent,
    signals,
    state_space,
)

FAMILIES = {
    "Products": products.OPS,
    "Activations": activations.OPS,
    "Normalization": normalization.OPS,
    "Recurrent": recurrent.OPS,
    "Attention": attention.OPS | state_space.OPS,
    "Losses": losses.OPS,
    "Signals": signals.OPS,
    "Quantization": quantization.OPS | packing.OPS,
    "Quantization by onnxruntime": microsoft.OPS,
    "Fusions by onnxruntime": fused.OPS,
}
