"""A layers model from its saved topology and weights."""

from __future__ import annotations

import graphlib
import inspect
import json
import math
from collections.abc import Mapping
from typing import Any

from minitf.core.tensor import Tensor
from minitf.io import dialects, limits, nodes
from minitf.io.decoding import read_weights
from minitf.io.documents import expect, field, listed
from minitf.io.matching import SavedWeights
from minitf.io.nodes import Call, Link
from minitf.io.remaking import Remaker
from minitf.io.sources import Source
from minitf.io.training_state import restore_training
from minitf.layers.base.context import weights_from
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import SymbolicTensor, as_list
from minitf.layers.models.model import Model
from minitf.layers.models.network import InputLayer, distinctly_named
from minitf.layers.models.sequential import Sequential

MODEL_CLASSES = ("Sequential", "Model", "Functional")


def layers_model(source: Source, document: dict[str, Any], custom: Mapping[str, Any]) -> Model:
    weights = read_weights(source, document)
    assembler = Assembler(document["modelTopology"], weights.model, custom)
    model = assembler.model()
    restore_training(model, document, weights.optimizer, assembler.weights.taken, custom)
    return model


class Assembler:
    """Once a problem is noted, it stops joining layers, and only looks for more problems."""

    def __init__(
        self, topology: dict[str, Any], weights: dict[str, Tensor], custom: Mapping[str, Any]
    ) -> None:
        self.record = topology.get("model_config", topology)
        self.keras3 = dialects.is_keras3(topology)
        self.weights = SavedWeights(weights)
        self.remaker = Remaker(custom, self.keras3, self._layer)
        self.problems = self.remaker.problems
        self.made: dict[str, Layer | None] = {}
        self.users_layers: list[Layer] = []
        self.records = 0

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
        for layer in self.users_layers:
            self.weights.settle(layer.weights)
        self.weights.require_all_taken()
        return model

    def _layer(self, record: Any) -> Layer | None:
        self.records += 1
        _require_few_calls(self.records)
        kind = field(record, "class_name", str, "a layer")
        if kind in MODEL_CLASSES:
            return self._model(kind, record)
        config = field(record, "config", dict, f"a layer of class {kind!r}")
        # A layer that two nested models share is written out in each, with its weights saved once.
        identity, name = json.dumps([kind, config]), config.get("name")
        if identity in self.made and name and not self.weights.has_namesakes(name):
            return self.made[identity]
        layer = self.remaker.layer(kind, config)
        if layer and self.weights.has_layer(layer.name):
            self.made[identity] = layer
        if layer and self.remaker.users(kind):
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
        name, first = config.get("name"), layers[0]
        if isinstance(first, InputLayer):
            start = layers.pop(0)._start()  # type: ignore[attr-defined]
        else:
            declared = first.inputs[0] if isinstance(first, Model) and first.inputs else None
            shape = config.get("build_input_shape") or shape
            shape = declared.shape if declared else first.batch_input_shape or shape
            if not shape:
                return Sequential(layers, name=name)  # the model around it will supply the shape
            dtype = (declared or first).dtype
            start = InputLayer(
                batch_input_shape=shape, dtype=dtype, name=f"{first.name}_input"
            )._start()
        x = _modest(start)
        for layer in layers:
            x, *more = _connect(layer, x, {})
            if more:
                raise ValueError(f"layer {layer.name!r} of a Sequential has several outputs")
        # All at once, since `add` traces the whole graph again for each layer.
        model = Sequential(name=name)
        distinctly_named(layers)
        model._set_graph([start], [x])
        model._layers, model._shape_was_guessed = layers, "build_input_shape" in config
        return model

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
        inputs, outputs = (nodes.read_ends(config, f"{end}_layers") for end in ("input", "output"))
        for name in nodes.drop_spelled_out_masks(records, calls) - {end.layer for end in outputs}:
            del records[name], calls[name]
        made = {name: self._layer(record) for name, record in records.items()}
        layers = {name: layer for name, layer in made.items() if layer}
        for name, layer in layers.items():
            calls[name] = [self._by_keyword(layer, call) for call in calls[name]]
        if self.problems:
            return None

        # A nested model's call 0 is its own graph, so its calls here may be counted from 1.
        links = [link for each in calls.values() for call in each for link in call.links]
        from_one = {name for name in records if records[name]["class_name"] in MODEL_CLASSES}
        if self.keras3:  # which does so only for a functional model, and only among the outputs
            from_one = {name for name in from_one if records[name]["class_name"] != "Sequential"}
            outputs = [
                _earlier(end) if end.layer in from_one and end.call else end for end in outputs
            ]
            from_one = set()
        from_one -= {link.layer for link in links + outputs if link.call == 0}

        def call_of(link: Link) -> tuple[str, int]:
            return link.layer, link.call - (link.layer in from_one)

        results = {
            (name, 0): [_modest(layer._start())]
            for name, layer in layers.items()
            if isinstance(layer, InputLayer)
        }

        def tensor(link: Link) -> SymbolicTensor:
            if not 0 <= link.output < len(results.get(call_of(link), ())):
                what = f"output {link.output} of call {link.call} of layer {link.layer!r}"
                raise ValueError(f"the model uses {what}, which does not exist")
            return results[call_of(link)][link.output]

        pending = {(name, i): call for name in calls for i, call in enumerate(calls[name])}
        for key in _in_order({key: [*map(call_of, call.links)] for key, call in pending.items()}):
            if call := pending.get(key):
                keywords = {k: nodes.replaced(v, tensor) for k, v in call.keywords.items()}
                x = nodes.replaced(call.arguments[0], tensor)
                results[key] = _connect(layers[key[0]], x, keywords)
        model = Model([*map(tensor, inputs)], [*map(tensor, outputs)], name=config.get("name"))
        place = {layer: i for i, layer in enumerate(layers.values())}
        model._layers.sort(key=place.__getitem__)  # so that `get_layer(index=)` agrees with Keras
        return model

    def _calls(self, record: dict[str, Any], name: str) -> list[Call]:
        kind = record["class_name"]
        is_known = (
            kind in MODEL_CLASSES or kind in self.remaker.built_in or self.remaker.users(kind)
        )
        try:
            return nodes.read_calls(record, name)
        except ValueError:
            if is_known:
                raise
            return []  # its class is the thing to report

    def _by_keyword(self, layer: Layer, call: Call) -> Call:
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
        return Call(call.arguments[:1], keywords)


def _earlier(link: Link) -> Link:
    return Link(link.layer, link.call - 1, link.output)


def _in_order(sources: dict[tuple[str, int], list[tuple[str, int]]]) -> list[tuple[str, int]]:
    try:
        return list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        names = dict.fromkeys(name for name, _ in error.args[1])
        raise ValueError(f"the layers {listed(names)} form a cycle") from None


def _connect(layer: Layer, x: Any, keywords: dict[str, Any]) -> list[SymbolicTensor]:
    if isinstance(layer, InputLayer):
        raise ValueError(f"the input {layer.name!r} cannot come after another layer")
    if not x or not all(isinstance(item, SymbolicTensor) for item in as_list(x)):
        raise ValueError(f"layer {layer.name!r} must be given only the outputs of layers")
    return [*map(_modest, as_list(layer(x, **keywords)))]


def _modest(x: SymbolicTensor) -> SymbolicTensor:
    if (
        len(x.shape) > limits.MAX_RANK
        or math.prod(n or 1 for n in x.shape) > limits.MAX_EXAMPLE_SIZE
    ):
        raise ValueError(
            f"layer {x.name!r} gives shape {x.shape}, which is over the limit of "
            f"{limits.MAX_EXAMPLE_SIZE} numbers or {limits.MAX_RANK} axes"
        )
    return x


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
