"""Elementwise ops, reductions, and ops that make or move elements."""

from minitf.io.onnx.op import Op
from minitf.io.onnx.ops.arrays import (
    arithmetic,
    casts,
    creation,
    drawing,
    gathering,
    logic,
    pieces,
    reductions,
    scattering,
    sequences,
    shapes,
)

FAMILIES: dict[str, dict[str, Op]] = {
    "Arithmetic": arithmetic.OPS,
    "Comparison and logic": logic.OPS,
    "Casts": casts.OPS,
    "Reductions": reductions.OPS,
    "Shapes": shapes.OPS,
    "Cutting, joining and padding": pieces.OPS,
    "Gathering": gathering.OPS,
    "Scattering": scattering.OPS,
    "Creation": creation.OPS,
    "Random": drawing.OPS,
    "Sequences and optionals": sequences.OPS,
}
