"""A layer's saved settings, as any version of Keras or TensorFlow.js spells them, made ours."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from minitf.io.files.documents import expect, field
from minitf.io.layered.preprocessing_config import modernized_preprocessing

# Settings that a layer of ours may not take, and the value at which each does nothing.
HARMLESS = {
    "autocast": True, "data_format": "channels_last", "dilation_rate": 1, "groups": 1,
    "keepdims": False, "optional": False, "ragged": False, "renorm": False, "rms_scaling": False,
    "sparse": False, "synchronized": False, "time_major": False, "zero_output_for_mask": False,
    "num_constants": 0, "enable_caching_device": False, "lora_rank": 0, "causal": False,
}  # fmt: skip

# Settings that choose among ways to compute the same thing, or belong to an option that is off.
_IRRELEVANT = {
    "implementation", "unroll", "fused", "use_cudnn", "renorm_momentum", "renorm_clipping",
    "robust_masking", "softmax_robust_masking", "bounding_box_format", "rng_type",
}  # fmt: skip
# Keras 2 saves these for a depthwise or separable convolution, which has no plain kernel.
_KERNEL_SETTINGS = {"kernel_initializer", "kernel_regularizer", "kernel_constraint"}
# Keras 2 saves these for attention, and the model's graph gives them again.
_SHAPES_OF_CALL = {"query_shape", "key_shape", "value_shape"}
_OF_EVERY_LAYER = {"name", "trainable", "dtype", "batch_input_shape"}

# These are computed in the nearest dtype that both we and TensorFlow.js have.
_NEAREST_DTYPE = dict.fromkeys(
    ["float16", "bfloat16", "mixed_float16", "mixed_bfloat16"], "float32"
) | dict.fromkeys(["int8", "int16", "int64", "uint8", "uint16", "uint32", "uint64"], "int32")


# Settings that no other library has, at the values that our files leave unsaid.
UNSAID = {
    "ignore_mask": False, "keep_mask": True, "mask_mode": "all", "step_by_step": False,
    "unbiased": False, "zero_leading_output": False, "as_tensorflow_js": False,
    "round_integers": False, "zero_masked_rows": True,
}  # fmt: skip
# Before a class's name, this has TensorFlow.js refuse a layer that it would get wrong.
OURS_ALONE = "minitf>"

_MERGES = ("Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate")
_RECURRENT = ("RNN", "SimpleRNN", "LSTM", "GRU", "ConvLSTM2D")


@dataclasses.dataclass(frozen=True)
class Writer:
    """The library that wrote a file, and so the one whose results the model has to give."""

    library: str | None  # "minitf", "tfjs" or "keras", unless the file does not tell
    version: tuple[int, int] = (0, 0)  # of Keras
    backend: Any = None
    keeps_int64: bool = False  # or else it is narrowed, for TensorFlow.js's sake

    @property
    def is_keras3(self) -> bool:
        return self.version >= (3, 0)

    @property
    def repeats_first_state(self) -> bool:
        """Whether a masked step gives the first state, where others give the last output."""
        return self.library != "keras" or self.backend in ("jax", "numpy")


def writer_of(topology: dict[str, Any]) -> Writer:
    """By the version that the file states, or else by what only Keras 3 writes."""
    inner = topology.get("model_config")
    stated = (inner if isinstance(inner, dict) else {}) | topology
    label, backend = str(stated.get("keras_version")), stated.get("backend")
    has_ids = any(part.get("class_name") == "IntegerLookup" for part in objects_in(topology))
    if version := re.match(r"(\d{1,4})\.(\d{0,4})", label):
        return Writer("keras", (int(version[1]), int(version[2] or 0)), backend, has_ids)
    if library := re.match("minitf|tfjs", label):
        return Writer(library[0], keeps_int64=library[0] == "minitf")
    if any("batch_shape" in part or "keras_history" in part for part in objects_in(topology)):
        return Writer("keras", (3, 16), backend, has_ids)  # the latest that we were compared with
    return Writer(None)


def objects_in(document: Any) -> Iterator[dict[str, Any]]:
    pending = [document]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
            pending += value.values()
        elif isinstance(value, list):
            pending += value


def modernized(kind: str, config: dict[str, Any], writer: Writer) -> dict[str, Any]:
    """The config with our keys and names. Whether we can honour it is not yet asked."""
    config = dict(modernized_preprocessing(kind, config))
    renamed = {"batch_shape": "batch_input_shape"}
    if kind == "LeakyReLU":
        renamed["negative_slope"] = "alpha"
    for theirs, ours in renamed.items():
        if theirs in config:
            config[ours] = config.pop(theirs)
    if isinstance(dtype := config.get("dtype"), dict):
        dtype = field(dtype.get("config"), "name", str, "a dtype policy")
    if isinstance(dtype, str) and not (dtype == "int64" and writer.keeps_int64):
        config["dtype"] = _NEAREST_DTYPE.get(dtype, dtype)
    for key, value in config.items():
        if isinstance(value, dict) and value.get("class_name") == "function":
            config[key] = value = expect(value.get("config"), str, f"the function for {key!r}")
        if writer.is_keras3 and key.endswith("activation") and value == "hard_sigmoid":
            config[key] = "hard_sigmoid_keras3"
    if kind == "RNN" and "cell" in config:  # TensorFlow.js repeats the cell's settings outside it
        repeated = field(config["cell"], "config", dict, "a cell").keys() - _OF_EVERY_LAYER
        config = {key: value for key, value in config.items() if key not in repeated}
    return config


def behaviour(kind: str, config: dict[str, Any], writer: Writer) -> dict[str, Any]:
    """The settings with which our layer does what the writer's layer of that name did."""
    if writer.library == "keras":
        return _as_in_keras(kind, config, writer)
    if writer.library == "tfjs":
        return _as_in_tensorflow_js(kind)
    if writer.library is None and kind == "GlobalAveragePooling1D" and "data_format" not in config:
        return {"ignore_mask": config.get("ignore_mask", True)}  # Keras states the format
    return {}


def _as_in_keras(kind: str, config: dict[str, Any], keras: Writer) -> dict[str, Any]:
    if kind == "UpSampling2D" and config.get("interpolation") == "bilinear":
        return {"interpolation": "bilinear_half_pixel"}
    if kind == "GlobalAveragePooling2D":
        return {"ignore_mask": True}
    if kind in ("Rescaling", "Normalization", "Identity"):
        return {"keep_mask": keras.is_keras3}
    if kind == "Resizing":
        return {"round_integers": keras.is_keras3}
    if kind == "RMSNormalization":
        return {"keep_mask": False}
    if kind == "Softmax":
        return {"zero_output_for_mask": keras.version >= (3, 10)}
    if kind in _MERGES:
        return {"mask_mode": "any" if keras.version >= (3, 4) else "all"}
    keeps_mask = keras.version < (3, 16)
    if kind in _RECURRENT:
        return {"keep_mask": keeps_mask, "zero_leading_output": not keras.repeats_first_state}
    if kind == "StackedRNNCells":
        return {"reverse_state_order": config.get("reverse_state_order", False)}
    if kind == "TimeDistributed":
        return {"keep_mask": keeps_mask}
    if kind == "Bidirectional":
        held = {key: config[key] for key in ("layer", "backward_layer") if config.get(key)}
        return {key: _zeroing_its_sequence(record) for key, record in held.items()}
    return {}


def _zeroing_its_sequence(record: Any) -> Any:
    config = field(record, "config", dict, "the layer of a Bidirectional")
    return record | {"config": config | {"zero_output_for_mask": config.get("return_sequences")}}


def _as_in_tensorflow_js(kind: str) -> dict[str, Any]:
    if kind in ("BatchNormalization", "GlobalAveragePooling1D", "GlobalAveragePooling2D"):
        return {"ignore_mask": True}
    if kind == "CenterCrop":
        return {"as_tensorflow_js": True}
    if kind == "DepthwiseConv2D":
        return {"dilation_rate": 1}  # it saves the rate that it was given, and never uses it
    return {}


def does_nothing(kind: str, key: str, value: Any) -> bool:
    """Whether a layer that lacks this setting computes just what one that had it would."""
    if value is None or key in _IRRELEVANT:
        return True
    if key in _SHAPES_OF_CALL:
        return kind == "MultiHeadAttention"
    if key in _KERNEL_SETTINGS:
        return kind.startswith(("Depthwise", "Separable"))
    values = value if isinstance(value, list) else [value]
    return key in HARMLESS and all(item == HARMLESS[key] for item in values)
