"""What a layer's writer did that shows only in the whole model: in its shapes and its masks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from minitf import layers
from minitf.core.dtypes import FLOATS
from minitf.io.layered.keras_config import Writer, objects_in
from minitf.io.layered.mask_flow import Arrival, arrivals, recurrent_in
from minitf.io.layered.portability import gets_another_mask, miscomputes
from minitf.layers.catalog.attention import Attending
from minitf.layers.catalog.recurrent import Recurrent
from minitf.layers.models.network import Network


def conform(model: Network, record: dict[str, Any], writer: Writer) -> None:
    """Finish the settings of a model that was made from `record`, or refuse it."""
    if writer.library not in ("keras", "tfjs"):
        return
    spelled_out = set(_layers_given_masks(record))

    def is_given_mask(call: Arrival) -> bool:
        return "mask" in call.keywords or (call.model.name, call.layer.name) in spelled_out

    for call in arrivals(model):
        _finish_settings(call, writer, is_given_mask(call))
    for call in arrivals(model):  # again, since those settings steer the masks
        if reason := _difference(call, writer, is_given_mask(call)):
            raise ValueError(
                f"layer {call.layer.name!r} would not give the results that it was trained to "
                f"give, since {reason}"
            )


def _finish_settings(call: Arrival, writer: Writer, is_given_mask: bool) -> None:
    layer, rank = call.layer, len(call.inputs[0].shape)
    is_keras2 = writer.library == "keras" and not writer.is_keras3
    if isinstance(layer, layers.BatchNormalization) and is_keras2:
        has_fused_kernel = rank in (4, 5) and layer.axis in (1, -1, rank - 1)
        layer.ignore_mask = layer.unbiased = has_fused_kernel
    if isinstance(layer, layers.TimeDistributed) and not is_keras2:
        layer.step_by_step = any(isinstance(x, layers.BatchNormalization) for x in layer._family())
        if writer.is_keras3 and not call.here:
            layer.keep_mask = False  # a mask that is made within it stays there
    if writer.library == "keras" and not isinstance(layer, Network):
        for part in layer._family():  # a user's block may hold some
            if isinstance(part, Attending):
                part.zero_masked_rows = _zeroes_masked_rows(part, call, writer)
    if _misses_its_mask(call, writer, is_given_mask):
        for part in layer._family():
            if isinstance(part, Recurrent):
                part.ignore_mask = True


def _zeroes_masked_rows(layer: Attending, call: Arrival, keras: Writer) -> bool:
    """Whether Keras gave no weights to a query that sees no key. Otherwise it gave equal ones."""
    if isinstance(layer, layers.Attention):
        return keras.version >= (3, 16)
    is_of_grid = layer is call.layer and len(call.inputs[0].shape) > 3
    has_own_softmax = layer.dropout or is_of_grid or call.keywords.get("return_attention_scores")
    return keras.version >= (3, 10) and bool(has_own_softmax)


def _attention_difference(
    layer: layers.MultiHeadAttention, call: Arrival, keras: Writer
) -> str | None:
    rank, axes = len(call.inputs[0].shape), list(layer.attention_axes or [])
    if axes != sorted(axes) or any(axis < 0 for axis in axes):
        return "Keras counts those attention_axes in another way"
    is_padded = bool(call.here or any(x.here for x in call.beside))
    if is_padded and rank > 3 and axes != [rank - 2]:
        return "Keras lines its mask up with the last axis of steps alone"
    may_see_nothing = is_padded or layer.sliding_window or "attention_mask" in call.keywords
    if may_see_nothing and layer.zero_masked_rows != _zeroes_masked_rows(layer, call, keras):
        return "Keras treats a query that sees no key in one way here, and in another elsewhere"
    return None


def _misses_its_mask(call: Arrival, writer: Writer, is_given_mask: bool) -> bool:
    """Whether the writer ran a recurrent layer without the mask that reaches it here."""
    if not (recurrent_in(call.layer) and call.here):
        return False
    if writer.library == "tfjs":
        return not call.there
    # Keras 3 finds the mask by itself only if the layer is given no first states.
    return writer.is_keras3 and len(call.inputs) > 1 and not is_given_mask


def _difference(call: Arrival, writer: Writer, is_given_mask: bool) -> str | None:
    layer: Any = call.layer
    if isinstance(layer, layers.TimeDistributed) and getattr(layer.layer, "stateful", False):
        return "its writer carries the states from each step to the next"
    if writer.library == "tfjs":
        if gets_another_mask(call):
            return "TensorFlow.js gives it another mask than that of its input"
        return (fault := miscomputes(layer)) and f"TensorFlow.js {fault}"
    if isinstance(layer, layers.Resizing) and layer.interpolation.startswith(
        ("bicubic", "lanczos")
    ):
        if call.inputs[0].dtype not in FLOATS and writer.is_keras3:
            return "Keras 3 clips what it makes of integers to the range of their type"
        if (writer.backend, layer.interpolation, layer.antialias) == ("torch", "bicubic", False):
            return "Keras on torch has another bicubic filter"
    if is_given_mask and not call.here and not any(x.here for x in call.inputs):
        return "it is given a mask that its input does not have"
    if isinstance(layer, layers.MultiHeadAttention):
        return _attention_difference(layer, call, writer)
    if isinstance(layer, layers.RMSNormalization):
        shape = call.inputs[0].shape
        if (axes := layer._axes(shape))[0] + len(axes) < len(shape):
            return "Keras lines its scale up with the last axes, and not with its own"
    if not call.here:
        return None
    if isinstance(layer, layers.GroupNormalization) and not writer.is_keras3:
        return "Keras 2 lines its mask up with the last axes, and not with the steps"
    if isinstance(recurrent_in(layer), layers.ConvLSTM2D) and writer.backend in ("jax", "numpy"):
        return f"Keras on {writer.backend} lines its mask up with the images' last axes"
    is_of_steps = len(call.here.shape) < len(call.inputs[0].shape)
    if isinstance(layer, layers.Softmax) and is_of_steps and writer.version >= (2, 4):
        return "Keras lines its mask up with the last axes, and not with the steps"
    ignores_mask = getattr(recurrent_in(layer), "ignore_mask", False)
    if ignores_mask and not _misses_its_mask(call, writer, is_given_mask):
        return "Keras 3 gives it a mask in only some of its calls"
    is_stack = isinstance(getattr(layer, "cell", None), layers.StackedRNNCells)
    if is_stack and writer.repeats_first_state and not layer.zero_output_for_mask:
        return f"Keras on {writer.backend} gives the first cell's state at a masked step"
    return None


def _layers_given_masks(record: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The model's name and the layer's, wherever Keras 3 spelled out a mask."""
    for config in objects_in(record):
        if "output_layers" in config and isinstance(config.get("layers"), list):
            for layer in config["layers"]:
                calls = objects_in(layer.get("inbound_nodes") if isinstance(layer, dict) else None)
                if any("keras_history" in x for c in calls for x in objects_in(c.get("mask"))):
                    yield str(config.get("name")), str(layer.get("name"))
