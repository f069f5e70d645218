"""Every op that an ONNX graph may use, by family. The docs' table is made from this."""

from minitf.io.onnx.ops import arrays, control_flow, networks, windows

OPSETS = range(7, 30)
FAMILIES = {
    **arrays.FAMILIES,
    **windows.FAMILIES,
    **networks.FAMILIES,
    "Control flow": control_flow.OPS,
}
OPS = {name: op for family in FAMILIES.values() for name, op in family.items()}
