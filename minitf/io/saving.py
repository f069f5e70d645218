"""Saving a layers model in the form that TensorFlow.js opens."""

from __future__ import annotations

import json
from collections.abc import Container
from typing import Any

from minitf.core.arguments import as_flag
from minitf.core.scopes import pause_recording
from minitf.core.variable import Variable
from minitf.io.files.documents import blaming
from minitf.io.files.encoding import as_quantization, encode, narrowed
from minitf.io.files.sources import MODEL_FILE
from minitf.io.files.writing import write
from minitf.io.layered.assembling import Assembler
from minitf.io.layered.compile_config import serialize_training
from minitf.io.layered.ledger import (
    LEDGER_KEY,
    NUMBER_KEY,
    Placeholders,
    distinct_names,
    write_ledger,
)
from minitf.io.layered.portability import unportable_layers
from minitf.io.layered.serialize import LayerSerializer, require_json
from minitf.io.layered.training_state import STREAM_KEY, optimizer_state, random_state
from minitf.io.metadata import disowning
from minitf.layers.base.layer import Layer
from minitf.layers.models.model import Model
from minitf.layers.models.network import InputLayer
from minitf.layers.preprocessing.normalization import Normalization
from minitf.ops.random.sampling import side_stream
from minitf.runtime.paths import PathLike, as_path


class _NumberingSerializer(LayerSerializer):
    """Gives each layer the number by which the ledger knows it."""

    def __init__(self, unportable: Container[Layer]) -> None:
        super().__init__(unportable)
        self.numbers: dict[Layer, int] = {}

    def record(self, layer: Layer) -> dict[str, Any]:
        record = super().record(layer)
        if not isinstance(layer, InputLayer):  # each model has inputs of its own
            record[NUMBER_KEY] = self.numbers.setdefault(layer, len(self.numbers))
        return record


def save_model(
    model: Model, folder: PathLike, quantize: str | None = None, include_optimizer: bool = False
) -> None:
    """Write model.json and its shards. If this fails, a model saved there before is still whole."""
    path, quantize = as_path(folder, "folder", "save"), as_quantization(quantize, "save")
    include_optimizer = as_flag(include_optimizer, "include_optimizer", "save")
    path = path.parent if path.name == MODEL_FILE and not path.is_dir() else path
    with blaming(f"cannot save to {path}"), pause_recording():
        topology, ledger, keys = _described(model, include_optimizer)
        document: dict[str, Any] = {"format": "layers-model", "generatedBy": "minitf"}
        document |= {"modelTopology": topology, LEDGER_KEY: ledger}
        # The statistics of raw features span too many scales to be quantised.
        exact = {v for x in model._family() if isinstance(x, Normalization) for v in x.weights}
        weights = [
            encode(keys[v], narrowed(v), None if v in exact else quantize) for v in model.weights
        ]
        if include_optimizer:
            document["trainingConfig"] = serialize_training(model)
            document[STREAM_KEY] = random_state(model)
            for name, value in optimizer_state(model, keys):
                weights.append(encode(name, value))  # never quantised: it spans too many scales
                weights[-1].entry["group"] = "optimizer"
        if model.metadata:
            require_json(model.metadata, "model.metadata")
            document["userDefinedMetadata"] = model.metadata
        document |= disowning(path, [variable.shape for variable in model.weights])
        write(path, MODEL_FILE, document, weights)


def _described(
    model: Model, with_progress: bool
) -> tuple[dict[str, Any], list[dict[str, Any]], dict[Variable, str]]:
    """The topology, the ledger, and each variable's name in the file."""
    serializer = _NumberingSerializer(unportable_layers(model))
    with distinct_names(model) as names, side_stream():
        topology = serializer.record(model) | {"keras_version": "minitf", "backend": "minitf"}
        # Now is the time to learn that a get_config leaves something out, and not at loading.
        with blaming("it could not be loaded again"):
            placeholders = Placeholders({str(i): v for i, v in enumerate(model.weights)})
            assembler = Assembler(json.loads(json.dumps(topology)), placeholders, serializer.custom)
            assembler.model()
            layers, copies = list(serializer.numbers), assembler.numbered
            return topology, *write_ledger(layers, copies, names, with_progress)
