"""The layers that TensorFlow.js 4.22 would load and then get wrong, without saying so."""

from __future__ import annotations

from typing import Any

from minitf import layers
from minitf.io.layered.mask_flow import Arrival, arrivals, recurrent_in
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import as_list
from minitf.layers.catalog.spatial import Spatial
from minitf.layers.models.network import Network
from minitf.layers.settings import activations
from minitf.layers.settings.configs import squashed

# Settings that it passes over, and the value that it takes each to have.
_ASSUMED: dict[str, Any] = {
    "keepdims": False, "groups": 1, "output_padding": None, "negative_slope": 0, "threshold": 0,
}  # fmt: skip
_NEVER_DILATED = (layers.DepthwiseConv2D, layers.Conv2DTranspose, layers.Conv3DTranspose)
_VOLUMES = (layers.Conv3D, layers.Conv3DTranspose, layers.MaxPooling3D, layers.AveragePooling3D)
_AVERAGES = (layers.GlobalAveragePooling1D, layers.GlobalAveragePooling2D)
_SKIP_PADDING = (layers.Multiply, layers.Maximum, layers.Minimum)

# It would run its own layer or function in the place of a user's that has one of these names.
ITS_OWN_LAYERS = {
    "CategoryEncoding", "CenterCrop", "ConvLSTM2D", "ConvLSTM2DCell", "RandomWidth", "Resizing",
}  # fmt: skip
_ITS_OWN_FUNCTIONS = {squashed(function.__name__) for function in activations.FUNCTIONS}


def unportable_layers(model: Network) -> set[Layer]:
    """Those to save in a form that it refuses."""
    found: set[Any] = {layer for layer in model._family() if _has_setting_it_misreads(layer)}
    for call in arrivals(model):
        if gets_another_mask(call) or _is_call_it_misreads(call):
            found |= {call.layer, *call.layer._family()}  # a model's name takes no prefix
    # A user's other layers are unknown to it, until the user registers JavaScript for them.
    return {x for x in found if _is_ours(x) or type(x).__name__ in ITS_OWN_LAYERS}


def _is_ours(thing: Any) -> bool:
    return type(thing).__module__.startswith("minitf.")


def _has_setting_it_misreads(layer: Any) -> bool:
    if not _is_ours(layer):
        return type(layer).__name__ in ITS_OWN_LAYERS
    if isinstance(layer, layers.CenterCrop):
        return True  # its own reads other pixels
    if isinstance(layer, layers.CategoryEncoding):
        return True  # its own takes the shape of its output for that of its input
    if isinstance(layer, layers.Identity):
        return True  # there it is the name of an initializer
    if any(getattr(layer, name, value) != value for name, value in _ASSUMED.items()):
        return True
    for holder in (layer, getattr(layer, "cell", None)):
        for name in ("activation", "recurrent_activation"):
            if _has_borrowed_name(getattr(holder, name, None)):
                return True
    if miscomputes(layer) or (isinstance(layer, _NEVER_DILATED) and max(layer.dilation_rate) > 1):
        return True
    if isinstance(layer, layers.Bidirectional):
        return "backward_layer" in layer.get_config()
    return isinstance(layer, Spatial) and layer._rank == 1 and layer.data_format != "channels_last"


def miscomputes(layer: Any) -> str | None:
    """What it gets wrong in a layer whose settings it does read."""
    if isinstance(layer, layers.Resizing):
        return "cannot run this layer in a model"
    if isinstance(layer, layers.SeparableConv2D):
        is_wrong = layer.data_format == "channels_first" and layer.use_bias
        return "adds the bias along the wrong axis" if is_wrong else None
    if isinstance(layer, _VOLUMES) and layer.padding == "same":
        window = getattr(layer, "pool_size", None) or vars(layer)["kernel_size"]
        if any(stride > size for stride, size in zip(layer.strides, window)):
            return "shifts a 3-D window that is shorter than its stride"
    return None


def _has_borrowed_name(activation: Any) -> bool:
    name = getattr(activation, "__name__", type(activation).__name__)
    return activation not in activations.FUNCTIONS and squashed(name) in _ITS_OWN_FUNCTIONS


def gets_another_mask(call: Arrival) -> bool:
    """Whether the layer heeds one mask here and another there, or heeds one in just one library."""
    layer, shape = call.layer, call.inputs[0].shape
    if recurrent := recurrent_in(layer):
        return (None if recurrent.ignore_mask else call.here) != call.there
    if isinstance(layer, layers.Softmax):
        axes = [axis % len(shape) for axis in as_list(layer.axis)]
        here = call.here if call.here and min(axes) < len(call.here.shape) else None
        # It lines a mask up with the last axis, and raises if the sizes differ.
        if call.there and len({call.there.shape[-1], shape[-1]} - {None, 1}) < 2:
            return here != call.there or len(call.there.shape) != len(shape)
        return here is not None
    return False


def _is_call_it_misreads(call: Arrival) -> bool:
    layer, rank = call.layer, len(call.inputs[0].shape)
    if any(value is not None and value is not False for value in call.keywords.values()):
        return True  # it gives a layer none of the keywords in the file
    if isinstance(layer, layers.BatchNormalization):
        return layer.axis not in (-1, rank - 1)
    if isinstance(layer, _AVERAGES):
        return bool(call.here and len(call.here.shape) == rank - 1 and not layer.ignore_mask)
    if isinstance(layer, _SKIP_PADDING):
        return layer.mask_mode == "any" and any(x.here for x in call.inputs)
    if recurrent := recurrent_in(layer):
        if call.there and isinstance(recurrent, layers.ConvLSTM2D):
            return True  # it lines the mask up with the images' last axes
        has_states = len(call.inputs) > 1
        has_its_order = getattr(recurrent.cell, "reverse_state_order", True)
        if not has_its_order and (has_states or recurrent.return_state):
            return True
        if recurrent.stateful and recurrent.return_state:
            return True  # it runs the layer again for each output, from the states last left
        leads_with_zeros = recurrent.zero_leading_output and (has_states or recurrent.stateful)
        return bool(call.there and (recurrent.zero_output_for_mask or leads_with_zeros))
    return False
