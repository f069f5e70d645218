"""A whole model from a Keras file, or its weights into a model that is already built."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from minitf.io.files.documents import blaming
from minitf.io.files.sources import FileSource
from minitf.io.keras.lists import placed_from_lists, require_sure_order
from minitf.io.keras.optimizer_state import optimizer_record, restore_optimizer
from minitf.io.keras.order import variables_of
from minitf.io.keras.reading import KerasFile, read_keras
from minitf.io.keras.records import Completer
from minitf.io.keras.trees import placed_from_tree
from minitf.io.layered.assembling import MODEL_CLASSES, Assembler
from minitf.io.layered.ledger import Placeholders
from minitf.io.layered.matching import fitted
from minitf.io.layered.training_state import restore_training
from minitf.io.metadata import TEACHABLE_MACHINE_IMAGE
from minitf.layers.base.layer import Layer
from minitf.layers.models.model import Model
from minitf.layers.models.network import Network

_BUILD_IT = "Build the model in minitf, and give this file to model.load_weights"
# Teachable Machine's export says nothing of itself, but its layers were named in the browser.
_TEACHABLE_MACHINE_LAYERS = re.compile(
    r".* out_relu global_average_pooling2d_GlobalAveragePooling2D\d+ "
    r"sequential_\d+ dense_Dense\d+ dense_Dense\d+"
)


def keras_model(source: FileSource, custom: Mapping[str, Any]) -> Model:
    file = read_keras(source)
    if (record := file.topology.get("model_config")) is None:
        if not file.has_lists and "vars" not in file.weights.groups:
            raise ValueError("it is an HDF5 file, but holds no Keras model")
        raise ValueError(f"it holds only a model's weights. {_BUILD_IT}")
    if isinstance(kind := record.get("class_name"), str) and kind not in MODEL_CLASSES:
        raise ValueError(
            f"the model is of the class {kind!r}, whose code no file holds. {_BUILD_IT}"
        )
    completer = Completer(lambda name: source.read_text(name) if source.find(name) else None)
    completer.complete(record, None if file.has_lists else file.weights, "", False)
    assembler = Assembler(file.topology, Placeholders(file.weights.flat()), custom)
    model = assembler.model()
    for layer in assembler.numbered.values():
        if isinstance(layer, Network):
            layer._is_in_keras_order = True
    _assign(model, file, {x: completer.class_names[n] for n, x in assembler.numbered.items()})
    _compile(model, file, custom)
    names = [x.name for x in model._family() if isinstance(x, Layer)]
    if _TEACHABLE_MACHINE_LAYERS.fullmatch(" ".join(names[-6:])):
        model.metadata["packageName"] = TEACHABLE_MACHINE_IMAGE
    return model


def load_keras_weights(model: Network, source: FileSource) -> None:
    with blaming(source.label):
        file = read_keras(source)
    with blaming(f"{source.label} does not fit {model.name!r}, which is unchanged"):
        _assign(model, file, {})


def _assign(model: Network, file: KerasFile, class_names: Mapping[Layer, str]) -> None:
    if file.has_lists:
        placed = placed_from_lists(model, file.weights, file.is_keras3)
        if not class_names:  # the file did not make this model, so other layers may be frozen
            require_sure_order(model, placed)
    else:
        placed = placed_from_tree(model, file.weights, class_names)
    model.set_weights([fitted(*placed[v], v.shape, v.dtype) for v in model.weights])


def _compile(model: Model, file: KerasFile, custom: Mapping[str, Any]) -> None:
    topology = file.topology
    config = topology.get("training_config") or topology["model_config"].get("compile_config")
    if isinstance(config, dict) and "optimizer" in config:
        config["optimizer"] = optimizer_record(config["optimizer"])

    def restore(optimizer: Any) -> None:
        settings = (config.get("optimizer_config") or config["optimizer"])["config"]
        variables = [v for v in variables_of(model, file.is_keras3) if v.trainable]
        is_legacy = "use_ema" not in settings  # which came with the optimizers of Keras 2.11
        restore_optimizer(optimizer, variables, file.optimizer_state, file.is_keras3, is_legacy)

    restore_training(model, {"modelTopology": topology}, [], {}, custom, restore)
