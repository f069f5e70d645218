"""How a model was compiled: its optimizer, losses and metrics, as a file states them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from minitf.io.files.documents import expect
from minitf.io.layered.loss_config import Reader, serialize_function
from minitf.io.layered.optimizer_config import saved_optimizer, serialize_optimizer
from minitf.layers.base.symbolic import as_list
from minitf.layers.models.model import Model
from minitf.layers.training.choices import LOSSES

_LOSS_WEIGHTS = "minitf_loss_weights"  # TensorFlow.js refuses a file that has "loss_weights"


def serialize_training(model: Model) -> dict[str, Any]:
    if model.optimizer is None:
        raise ValueError("include_optimizer needs a model that has been compiled")
    config = {
        "optimizer_config": serialize_optimizer(model.optimizer),
        "loss": _nested(
            model.loss,
            lambda loss: serialize_function(
                LOSSES.get(loss, loss) if isinstance(loss, str) else loss
            ),
        ),
        "metrics": _nested(model.metrics, serialize_function) or [],
    }
    if model.loss_weights is not None:
        config[_LOSS_WEIGHTS] = _nested(model.loss_weights, float)
    return config


def _nested(value: Any, function: Any) -> Any:
    """`function` applied throughout the lists and dicts that `compile` takes."""
    if isinstance(value, list | tuple):
        return [_nested(item, function) for item in value]
    if isinstance(value, Mapping) and "class_name" not in value:
        return {key: _nested(item, function) for key, item in value.items()}
    return None if value is None else function(value)


def saved_compile_arguments(
    document: dict[str, Any], custom: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The arguments for `compile`, or None if the file has none. Raises if we cannot use them."""
    topology = document["modelTopology"]
    config = (
        document.get("trainingConfig")
        or topology.get("training_config")
        or topology.get("model_config", topology).get("compile_config")
    )
    if not config:
        return None
    expect(config, dict, "the training config")
    if config.get("weighted_metrics"):
        raise ValueError("weighted metrics are not supported")
    reader = Reader(document, custom)
    optimizer = saved_optimizer(config.get("optimizer_config") or config.get("optimizer"), reader)
    loss = _nested(config.get("loss"), reader.loss)
    metrics = _nested(config.get("metrics"), reader.metric)
    if reader.is_keras3 and isinstance(metrics, list) and _has_several_outputs(topology):
        metrics = [as_list(entry) for entry in metrics]  # one for each output, and not all for all
    weights = config.get(_LOSS_WEIGHTS) or config.get("loss_weights")
    return {
        "optimizer": optimizer,
        "loss": loss,
        "metrics": metrics or None,
        "loss_weights": weights,
    }


def _has_several_outputs(topology: dict[str, Any]) -> bool:
    config = topology.get("model_config", topology).get("config")
    outputs = config.get("output_layers", []) if isinstance(config, dict) else []
    return len(outputs) > 1 and not (isinstance(outputs, list) and isinstance(outputs[0], str))
