"""Every op that a graph may use, by family. The docs' table is made from this."""

from minitf.io.tensorflow import (
    array_ops,
    box_ops,
    control_ops,
    data_ops,
    image_ops,
    list_ops,
    lookup_ops,
    math_ops,
    matrix_ops,
    network_ops,
    reduction_ops,
    source_ops,
    string_ops,
    window_ops,
)

FAMILIES = {
    "Graph": source_ops.GRAPH,
    "Creation": source_ops.CREATION,
    "Arithmetic": math_ops.ARITHMETIC,
    "Basic maths": math_ops.BASIC_MATHS,
    "Logic": math_ops.LOGIC,
    "Reductions": reduction_ops.REDUCTIONS,
    "Matrices": matrix_ops.MATRICES,
    "Spectral": matrix_ops.SPECTRAL,
    "Convolution and pooling": window_ops.CONVOLUTION,
    "Normalization": network_ops.NORMALIZATION,
    "Fused": network_ops.FUSED,
    "Slicing and joining": array_ops.SLICING,
    "Transformations": array_ops.TRANSFORMATIONS,
    "Images": image_ops.IMAGES,
    "Boxes": box_ops.BOXES,
    "Searching": data_ops.SEARCHING,
    "Sparse": data_ops.SPARSE,
    "Ragged": data_ops.RAGGED,
    "Strings": string_ops.STRINGS,
    "Control flow by functions": control_ops.CALLS,
    "Control flow by switches": control_ops.FRAMES,
    "Tensor lists": list_ops.LISTS,
    "Tensor arrays": list_ops.ARRAYS,
    "Hash tables": lookup_ops.TABLES,
}
OPS = {name: op for family in FAMILIES.values() for name, op in family.items()}

# A program has fixed shapes and no side effects. These print, or their results have shapes that
# follow the values, so that most compiled runs would get as far as them and have to start again.
NEVER_COMPILED = frozenset([
    "Print", "ListDiff", "Unique", "UniqueV2", "Where", "StringNGrams", "StringSplit",
    "SparseFillEmptyRows", "SparseSegmentMean", "SparseSegmentSum",
    *box_ops.BOXES, *data_ops.RAGGED, *lookup_ops.FILLERS,
])  # fmt: skip
