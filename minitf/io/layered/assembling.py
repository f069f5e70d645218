"""A layers model from its saved topology and weights."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from typing import Any

from minitf.io.files import limits
from minitf.io.files.decoding import Weights
from minitf.io.files.documents import expect, field, listed
from minitf.io.layered import joining, keras_config, masks, wiring
from minitf.io.layered.conforming import conform
from minitf.io.layered.deserialize import LayerDeserializer
from minitf.io.layered.erased_masks import may_erase_masks, with_masks_erased
from minitf.io.layered.keras_ops import KerasOp, read_op
from minitf.io.layered.ledger import LEDGER_KEY, NUMBER_KEY, Placeholders, apply_ledger
from minitf.io.layered.matching import SavedWeights
from minitf.io.layered.training_state import restore_training
from minitf.io.layered.wiring import SavedCall
from minitf.layers.base.context import weights_from
from minitf.layers.base.layer import Layer
from minitf.layers.models.model import Model

MODEL_CLASSES = ("Sequential", "Model", "Functional")
# In a file of format 1, a class of one of these names is the user's own, and not ours.
_AFTER_FORMAT_1 = (
    "Attention", "CategoryEncoding", "CenterCrop", "ConvLSTM2D", "ConvLSTM2DCell", "EinsumDense",
    "GroupNormalization", "Identity", "IntegerLookup", "MultiHeadAttention", "Normalization",
    "Operation", "RandomFlip", "RandomRotation", "RandomTranslation", "RandomZoom", "Resizing",
    "RMSNormalization", "SeparableConv1D", "StringLookup", "TextVectorization",
)  # fmt: skip


def layers_model(document: dict[str, Any], weights: Weights, custom: Mapping[str, Any]) -> Model:
    topology = document["modelTopology"]
    if LEDGER_KEY in document:
        assembler = Assembler(topology, Placeholders(weights.model), custom)
        model = assembler.model()
        owners = apply_ledger(document[LEDGER_KEY], assembler.numbered, weights.model)
    else:
        saved = SavedWeights(weights.model)
        assembler = Assembler(topology, saved, custom)
        model = assembler.model()
        for layer in assembler.users_layers:
            saved.settle(layer.weights)
        saved.require_all_taken(model)
        owners = saved.owners(model.weights)
    restore_training(model, document, weights.optimizer, owners, custom)
    return model


class Assembler:
    """Once a problem is found, it stops joining layers, and only looks for more problems."""

    def __init__(
        self,
        topology: dict[str, Any],
        weights: SavedWeights | Placeholders,
        custom: Mapping[str, Any],
    ) -> None:
        self.record = topology.get("model_config", topology)
        self.writer = keras_config.writer_of(topology)
        self.erases_masks = may_erase_masks(self.record, self.writer, custom)
        self.weights = weights
        self.deserializer = LayerDeserializer(custom, self.writer, self._layer, weights.models)
        if self.writer.library == "minitf" and isinstance(weights, SavedWeights):  # format 1
            for kind in _AFTER_FORMAT_1:
                del self.deserializer.built_in[kind]
        self.problems = self.deserializer.problems
        self.made: dict[str, Layer | None] = {}
        self.numbered: dict[int, Layer] = {}  # each after the layers within it
        self.users_layers: list[Layer] = []
        self.layers_read = 0

    def model(self) -> Model:
        if (kind := field(self.record, "class_name", str, "the topology")) not in MODEL_CLASSES:
            raise ValueError(f"the model's class is {kind!r}, not one of {listed(MODEL_CLASSES)}")
        with weights_from(self.weights.take):
            model = self._layer(self.record)
        if self.problems:
            raise ValueError(
                "the model needs what minitf does not support (give your own layers and "
                "functions in custom_objects):\n- " + "\n- ".join(dict.fromkeys(self.problems))
            )
        assert isinstance(model, Model)
        if not model.inputs:
            raise ValueError("the model does not give the shape of its input")
        conform(model, self.record, self.writer)
        family = set(model._family())  # which leaves out a layer that a wrapper only copied
        self.numbered = {n: layer for n, layer in self.numbered.items() if layer in family}
        return model

    def _layer(self, record: Any) -> Layer | None:
        self.layers_read += 1
        _require_few_calls(self.layers_read)
        kind = field(record, "class_name", str, "a layer")
        number = record.get(NUMBER_KEY)
        if number is not None and expect(number, int, repr(NUMBER_KEY)) in self.numbered:
            return self.numbered[number]
        layer = self._model(kind, record) if kind in MODEL_CLASSES else self._plain(kind, record)
        if layer and number is not None:
            self.numbered[number] = layer
        return layer

    def _plain(self, kind: str, record: dict[str, Any]) -> Layer | None:
        config = field(record, "config", dict, f"a layer of class {kind!r}")
        if isinstance(self.weights, Placeholders):
            return self.deserializer.layer(kind, config)
        # A layer that two nested models share is written out in each, with its weights saved once.
        identity, name = json.dumps([kind, config]), config.get("name")
        if identity in self.made and name and not self.weights.has_namesakes(name):
            return self.made[identity]
        layer = self.deserializer.layer(kind, config)
        if layer and self.weights.has_layer(layer.name):
            self.made[identity] = layer
        if layer and self.deserializer.users(kind):
            self.users_layers.append(layer)
        return layer

    def _model(self, kind: str, record: dict[str, Any]) -> Model | None:
        config: Any = record.get("config")
        if kind == "Sequential" and isinstance(config, list):
            config = {"layers": config}
        records = field(config, "layers", list, "a model")
        self.weights.models.append(str(config.get("name")))
        if kind == "Sequential":
            built = expect(record.get("build_config") or {}, dict, "'build_config'")
            model: Model | None = self._sequential(config, records, built.get("input_shape"))
        else:
            model = self._functional(config, records)
        self.weights.models.pop()
        if model:
            _require_few_calls(_count_calls(model, {}))
            if config.get("trainable") is False:
                model.trainable = False
        return model

    def _sequential(self, config: dict[str, Any], records: list[Any], shape: Any) -> Model | None:
        layers = [layer for layer in map(self._layer, records) if layer]
        if self.problems:
            return None
        if not layers:
            raise ValueError("a Sequential model has no layers")
        shape = config.get("build_input_shape") or shape
        return joining.stacked(layers, config.get("name"), shape, "build_input_shape" in config)

    def _functional(self, config: dict[str, Any], listing: list[Any]) -> Model | None:
        records: dict[str, Any] = {}
        for record in listing:
            field(record, "class_name", str, "a layer")
            name = field(
                record if "name" in record else record.get("config"), "name", str, "a layer"
            )
            if records.setdefault(name, record) is not record:
                raise ValueError(f"two layers are named {name!r}")
        calls = {name: self._calls(record, name) for name, record in records.items()}
        _require_few_calls(sum(map(len, calls.values())))
        inputs, outputs = (wiring.read_ends(config, f"{end}_layers") for end in ("input", "output"))
        if not self.erases_masks:  # or else the masks that are spelled out outlive the others
            for name in masks.drop_spelled_out_masks(records, calls, outputs):
                del records[name], calls[name]
        made = {name: self._op(each, name) or self._layer(each) for name, each in records.items()}
        layers = {name: layer for name, layer in made.items() if layer}
        for name, layer in layers.items():
            if isinstance(layer, Layer):
                calls[name] = [self._by_keyword(layer, call) for call in calls[name]]
        if self.problems:
            return None

        kinds = {name: record["class_name"] for name, record in records.items()}
        nested = {name: kind for name, kind in kinds.items() if kind in MODEL_CLASSES}
        from_one, outputs = wiring.numbering(nested, calls, outputs, self.writer.is_keras3)
        if self.erases_masks:
            layers, calls = with_masks_erased(layers, calls, outputs)
        return joining.connected(layers, calls, inputs, outputs, from_one, config.get("name"))

    def _op(self, record: dict[str, Any], name: str) -> KerasOp | None:
        if self.deserializer.users(record["class_name"]) and ".ops" not in str(
            record.get("module")
        ):
            return None
        op = read_op(record, name, self.deserializer.built_in)
        if op and not op.function:
            self.problems.append(f"layer {name!r} is the op {op.kind!r}")
        return op

    def _calls(self, record: dict[str, Any], name: str) -> list[SavedCall]:
        kind, op = record["class_name"], read_op(record, name, self.deserializer.built_in)
        is_known = (
            kind in MODEL_CLASSES
            or kind in self.deserializer.built_in
            or self.deserializer.users(kind)
            or (op and op.function)
        )
        try:
            return wiring.read_calls(record, name)
        except ValueError:
            if is_known:
                raise
            return []  # its class is the thing to report

    def _by_keyword(self, layer: Layer, call: SavedCall) -> SavedCall:
        """The call with just one positional argument, as `Layer.__call__` takes it."""
        _, *parameters = inspect.signature(layer.call).parameters.values()
        names = [parameter.name for parameter in parameters]
        others = [name for name in names if name not in ("training", "mask")]
        extra = [argument for argument in call.arguments[1:] if argument is not None]
        keywords = dict(zip(others, call.arguments[1:])) | call.keywords
        if len(extra) > len(others):
            self.problems.append(f"layer {layer.name!r} is given {len(extra) + 1} arguments")
        takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
        if not takes_any and (unknown := keywords.keys() - {"training", "mask", *names}):
            self.problems.append(f"layer {layer.name!r} is called with {listed(sorted(unknown))}")
        return SavedCall(call.arguments[:1], keywords)


def _count_calls(layer: Any, known: dict[Layer, int]) -> int:
    """Models that each call the one within twice would make a short file take for ever."""
    if layer not in known:
        within = [c.layer for c in getattr(layer, "_calls", ())]
        within = within or [part for part in layer._parts() if isinstance(part, Layer)]
        known[layer] = 1 + sum(_count_calls(part, known) for part in within)
    return known[layer]


def _require_few_calls(count: int) -> None:
    if count > limits.MAX_LAYER_CALLS:
        raise ValueError(f"the model calls layers over {limits.MAX_LAYER_CALLS} times, the limit")
