"""A model's topology, in the Keras 2 form that TensorFlow.js reads."""

from __future__ import annotations

import collections
import inspect
import json
from collections.abc import Container
from typing import Any

from minitf.io.layered.deserialize import NULL_IS_A_VALUE, TRUE_DTYPE_KEY, built_in_layers
from minitf.io.layered.keras_config import OURS_ALONE, UNSAID
from minitf.io.layered.keras_layers import Lambda
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import Connection, SymbolicTensor, as_list
from minitf.layers.catalog.recurrent import OwnCell
from minitf.layers.catalog.wrappers import Bidirectional
from minitf.layers.models.network import InputLayer, Network
from minitf.layers.models.sequential import Sequential
from minitf.layers.operations.layer import Operation
from minitf.layers.settings import activations
from minitf.layers.settings.configs import Configurable, as_plain
from minitf.layers.settings.initializers import VarianceScaling
from minitf.layers.settings.regularizers import L1L2
from minitf.support import dispatch

USERS_OWN = "custom>"  # before the name of a user's class, if a layer of ours has that name too


class LayerSerializer:
    """Gathers in `custom` the user's classes and functions that the topology names.

    The layers in `unportable` are given a class name that TensorFlow.js refuses.
    """

    def __init__(self, unportable: Container[Layer] = ()) -> None:
        self.unportable = unportable
        self.custom: dict[str, Any] = {}
        self.built_in = built_in_layers()
        self.classes: dict[str, type] = {}  # of every layer so far

    def record(self, layer: Layer) -> dict[str, Any]:
        if isinstance(layer, Network):
            return self._model(layer)
        cls = type(layer)
        is_ours = cls is self.built_in.get(cls.__name__)
        if self.classes.setdefault(cls.__name__, cls) is not cls or not is_ours:
            self._add_custom(cls, self.classes[cls.__name__] is not cls, layer)
        config: dict[str, Any] = {"name": layer.name} | layer.get_config()
        if isinstance(layer, Lambda):
            if self.custom.setdefault(layer.key, layer.function) is not layer.function:
                raise ValueError(
                    f"two Lambda layers were given different functions as {layer.key!r}"
                )
            require_json(config, f"the arguments of layer {layer.name!r}")
        if cls in (Operation, Lambda):
            return {"class_name": cls.__name__, "config": config}
        if isinstance(layer, InputLayer) and layer.trainable:
            config.pop("trainable", None)
        if is_ours and config.get("dtype") == "int64":  # which TensorFlow.js does not have
            config |= {"dtype": "int32", TRUE_DTYPE_KEY: "int64"}
        attributes = vars(layer.cell) | vars(layer) if isinstance(layer, OwnCell) else vars(layer)
        for key, plain in list(config.items()):
            held = attributes.get(key)
            if isinstance(layer, Bidirectional) and key == "layer":
                config[key] = self.record(layer.forward_layer)
                config[key]["config"]["name"] = plain["config"]["name"]
            elif key.endswith("initializer") and is_ours and not _is_ours(held):
                del config[key]  # it has done its work, and need not be found again
            elif is_ours and key not in NULL_IS_A_VALUE and plain in (None, UNSAID.get(key)):
                del config[key]
            elif any(map(callable, as_list(held))) and (is_ours or plain == as_plain(held)):
                config[key] = self._setting(held, layer)  # unless the user has a form of their own
        for key, value in config.items():
            require_json(value, f"the setting {key!r} of layer {layer.name!r}")
        prefix = OURS_ALONE if layer in self.unportable else ""
        if not is_ours and cls.__name__ in self.built_in:
            prefix = USERS_OWN
        return {"class_name": prefix + cls.__name__, "config": config}

    def _setting(self, value: Any, layer: Layer) -> Any:
        if isinstance(value, list | tuple):
            return [self._setting(item, layer) for item in value]
        if isinstance(value, Layer):
            return self.record(value)
        if _is_ours(value) and isinstance(value, L1L2):
            return {"class_name": "L1L2", "config": {"l1": value.l1, "l2": value.l2}}
        if _is_ours(value) and isinstance(value, VarianceScaling):
            spread = "uniform" if value.distribution == "uniform" else "normal"
            config = {"scale": value.scale, "mode": value.mode, "distribution": spread}
            return {"class_name": "VarianceScaling", "config": config | {"seed": value.seed}}
        if isinstance(value, Configurable) or hasattr(value, "get_config"):
            if not _is_ours(value):
                self._add_custom(type(value), False, layer)
            return {"class_name": type(value).__name__, "config": value.get_config()}
        if not inspect.isfunction(value) or not value.__name__.isidentifier():
            raise ValueError(
                f"layer {layer.name!r} uses {getattr(value, '__name__', value)!r}, which has no "
                "name to be saved by. Define it with def, and load with custom_objects"
            )
        if dispatch.unwrapped(value) not in activations.FUNCTIONS:
            is_taken = any(
                function.__name__ == value.__name__ for function in activations.FUNCTIONS
            )
            self._add_custom(value, is_taken, layer)
        return value.__name__

    def _add_custom(self, thing: Any, is_taken: bool, layer: Layer) -> None:
        if is_taken or self.custom.setdefault(thing.__name__, thing) is not thing:
            raise ValueError(
                f"layer {layer.name!r} uses a {thing.__name__!r} that would be loaded as something "
                "else of that name. Rename it"
            )

    def _model(self, model: Network) -> dict[str, Any]:
        if type(model).call is not Network.call:
            raise ValueError(
                f"{model.name!r} defines its own `call`, which is code. Save its weights with "
                "model.save_weights(path), or make it with tf.model or tf.sequential"
            )
        if not model.inputs:
            raise ValueError(
                f"{model.name!r} has no weights yet. Give it an input shape, or call it"
            )
        connections = model._all_connections()
        if isinstance(model, Sequential):
            config: dict[str, Any] = {"name": model.name}
            config["layers"] = [self.record(c.layer) for c in connections]
            if model._shape_was_guessed:
                config["build_input_shape"] = list(model.inputs[0].shape)
            return {"class_name": "Sequential", "config": config}
        return self._functional(model, connections)

    def _functional(self, model: Network, connections: list[Connection]) -> dict[str, Any]:
        calls: dict[Layer, list[Connection]] = collections.defaultdict(list)
        number: dict[Connection, int] = {}
        for connection in connections:
            first = 1 if isinstance(connection.layer, Network) else 0  # its call 0 is its own graph
            number[connection] = first + len(calls[connection.layer])
            calls[connection.layer].append(connection)

        def link(x: Any) -> Any:
            if isinstance(x, list | tuple):
                return [link(item) for item in x]
            return [x.name, number[x._connection], x._index] if isinstance(x, SymbolicTensor) else x

        def node(connection: Connection) -> list[Any]:
            keywords = {k: link(v) for k, v in connection.keywords.items() if v is not None}
            require_json(keywords, f"an argument of layer {connection.layer.name!r}")
            return [[*link(x), keywords] for x in as_list(connection.inputs)]

        layers = [
            self.record(layer)
            | {"name": layer.name, "inbound_nodes": [node(c) for c in calls[layer] if c.sources]}
            for layer in model._layers
        ]
        ends = {"input_layers": link(model.inputs), "output_layers": link(model.outputs)}
        return {"class_name": "Model", "config": {"name": model.name, "layers": layers} | ends}


def _is_ours(value: Any) -> bool:
    return type(value).__module__.startswith("minitf.")


def require_json(value: Any, what: str) -> None:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} cannot be saved as JSON: {error}") from None
