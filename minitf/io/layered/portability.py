"""Settings that TensorFlow.js accepts in a file and then gets wrong, without saying so."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

from minitf.layers.models.network import Network

_SLIDES_WITHOUT_DILATION = ("DepthwiseConv2D", "Conv2DTranspose", "Conv3DTranspose")


def warn_of_differences(model: Network) -> None:
    layers: list[Any] = [layer for layer in model._family() if _is_built_in(layer)]
    has_mask = any(getattr(x, "mask_zero", False) or hasattr(x, "mask_value") for x in layers)
    found = [f"{what} in {x.name!r}" for x in layers for what in _mishandled(x, has_mask)]
    if found:
        warnings.warn(
            f"TensorFlow.js 4.22 mishandles {', '.join(found)}, so it will predict differently "
            "from this model. minitf loads the saved model as it is.",
            stacklevel=4,  # the user's call of Model.save
        )


def _is_built_in(layer: object) -> bool:
    return type(layer).__module__.startswith("minitf.")


def _mishandled(layer: Any, has_mask: bool) -> Iterator[str]:
    kind = type(layer).__name__
    plain: dict[str, Any] = {"keepdims": False, "groups": 1, "output_padding": None}
    if kind == "ReLU":
        plain |= {"negative_slope": 0, "threshold": 0}
    if kind == "Conv1D":
        plain["data_format"] = "channels_last"
    if not layer.name.startswith(("forward_", "backward_")):  # Bidirectional sets it for itself
        plain["zero_output_for_mask"] = False
    yield from (name for name, value in plain.items() if getattr(layer, name, value) != value)
    if kind in _SLIDES_WITHOUT_DILATION and max(layer.dilation_rate) > 1:
        yield "dilation_rate"
    if kind == "BatchNormalization" and layer.axis not in (-1, len(layer.output_shape) - 1):
        yield "axis"
    if kind == "GlobalAveragePooling1D" and has_mask and not layer.ignore_mask:
        yield "a mask"
