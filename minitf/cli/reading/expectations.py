"""What a model says of its data beyond the shapes: columns, categories and the pixel range."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from minitf.cli.models import is_from_onnx
from minitf.cli.reading.fields import Field
from minitf.cli.signature import TensorSpec, specs_of
from minitf.io.metadata import is_teachable_machine_image
from minitf.layers.base.symbolic import SymbolicTensor, in_order

TEACHABLE_MACHINE_RANGE = (-1.0, 255 / 127 - 1)  # it divides by 127, not by 127.5
ONNX_RANGES = {"nominalrange_0_255": (0, 255), "normalized_0_1": (0, 1), "normalized_1_1": (-1, 1)}
# When they predict, these move values about or pass them on, and compute nothing.
PASSIVE = ("Flatten", "Reshape", "Permute", "ZeroPadding2D", "Cropping2D", "Dropout", "Identity",
           "SpatialDropout2D", "GaussianNoise", "GaussianDropout", "Resizing", "CenterCrop",
           "RandomFlip", "RandomRotation", "RandomZoom", "RandomTranslation")  # fmt: skip


def column_names(model: Any, spec: TensorSpec) -> list[str]:
    """A model of several inputs has a list for each, or None for one that was given an array."""
    inputs, names = specs_of(model.inputs), model.metadata.get("columns", [])
    if len(inputs) > 1 and isinstance(names, list) and names:
        if len(names) != len(inputs) or not all(isinstance(n, list | None) for n in names):
            must = f"be {len(inputs)} lists of names, one for each input"
            raise ValueError(f'"columns" in the model\'s metadata must {must}')
        names = names[_place(model, spec)] or []
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError('"columns" in the model\'s metadata must be a list of names')
    # 0, 1, 2 are what pandas calls columns with no names, and a row of data may hold them too.
    return [] if names == [str(i) for i in range(len(names))] else names


def field_for(model: Any, spec: TensorSpec) -> Field:
    """An input of one value goes by its own name, unless it was fitted on a column of another."""
    names = column_names(model, spec) or [spec.name] * (spec.example_shape in ((), (1,)))
    first = _readers(model, spec) if spec.dtype == "string" else []
    lookups = [layer for layer in first if type(layer).__name__ == "StringLookup"]
    categories = [token for layer in lookups for token in layer.get_vocabulary(False)]
    return Field(spec, names, categories if len(lookups) == len(first) else [])


def pixel_range(model: Any, spec: TensorSpec) -> tuple[float, float] | None:
    """The values that the model takes for black and white, unless there is no telling."""
    match model.metadata.get("pixelRange"):
        case [int() | float() as low, int() | float() as high] if 0 < abs(high - low) < math.inf:
            return low, high
        case stated if stated is not None:
            raise ValueError('"pixelRange" in the model\'s metadata must be like [0, 255]')
    if is_teachable_machine_image(model):
        return TEACHABLE_MACHINE_RANGE
    if spec.dtype.startswith(("int", "uint")):
        return 0, 255
    if is_from_onnx(model):
        return ONNX_RANGES.get(str(model.metadata.get("Image.NominalPixelRange")).lower())
    first = _readers(model, spec)
    return (0, 255) if first and all(map(_takes_bytes, first)) else (0, 1)


def gives_probability(model: Any) -> bool:
    """Whether the first output comes from a sigmoid."""
    while isinstance(y := next(iter(getattr(model, "outputs", ())), None), SymbolicTensor):
        model = y._connection.layer
    return getattr(getattr(model, "activation", None), "__name__", None) == "sigmoid"


def _place(model: Any, spec: TensorSpec) -> int:
    return [x.name for x in specs_of(model.inputs)].index(spec.name)


def _readers(model: Any, spec: TensorSpec) -> list[Any]:
    x = model.inputs[_place(model, spec)]
    return list(_first_layers(model, x)) if isinstance(x, SymbolicTensor) else []


def _first_layers(model: Any, x: SymbolicTensor) -> Iterator[Any]:
    """The layers that are the first to compute with an input, here or in an inner model."""
    unchanged = {x}
    for call in in_order(model.outputs, model.inputs):
        for place in (i for i, source in enumerate(call.sources) if source in unchanged):
            if type(call.layer).__name__ in PASSIVE:
                unchanged.add(call.output)
            elif not (inputs := getattr(call.layer, "inputs", None)):
                yield call.layer
            elif inner := list(_first_layers(call.layer, inputs[place])):
                yield from inner
            else:
                unchanged.add(call.output)


def _takes_bytes(layer: Any) -> bool:
    """Whether a layer brings 0 to 255 near to 0, as x / 255 or x - 127.5 does, and 2x - 1 not."""
    if type(layer).__name__ == "Normalization":
        return not layer.invert and bool(layer.mean.numpy().max() > 2)
    if type(layer).__name__ != "Rescaling":
        return False
    scale, offset = np.abs(layer.scale), np.abs(layer.offset)
    return bool(np.all(scale < 1 / 32) or np.all(offset > 32 * scale))
