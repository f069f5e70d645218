"""Losses and metrics in a file: a name, or a record of a name and settings.

One name can mean different sums in different libraries, so reading depends on who wrote the file.
"""

from __future__ import annotations

import functools
import inspect
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from minitf.io.files.documents import expect, field
from minitf.io.layered.keras_config import writer_of
from minitf.io.layered.serialize import require_json
from minitf.layers.settings import foreign
from minitf.layers.settings.configs import squashed
from minitf.layers.settings.crossentropies import Crossentropy
from minitf.layers.settings.metric_objects import AUC, METRIC_CLASSES, RootMeanSquaredError
from minitf.layers.settings.metrics import POOLED
from minitf.layers.training.choices import LOSSES, METRICS, shorthand, taken_apart
from minitf.ops.nn import losses

USERS_OWN = "user>"  # before a name that is also one of ours, and must not be read as ours
_QUALIFIED = {f"losses.{name}": getattr(losses, name) for name in losses.__all__} | foreign.BY_NAME
_OURS = {squashed(name): function for name, function in METRICS.items()}
_CLASSES = {cls.function: cls for cls in Crossentropy.__subclasses__()}
_KERAS_NAMES = {"logcosherror": "logcosh", "cosinesimilarity": "cosine"}
# Settings of Keras that we lack, and the values at which they do nothing.
_HARMLESS: dict[str, tuple[Any, ...]] = {
    "axis": (-1,), "reduction": ("auto", "sum_over_batch_size", "mean"), "num_regressors": (0,),
    "class_aggregation": ("uniform_average",), "from_sorted_ids": (False,),
    "summation_method": ("interpolation",), "multi_label": (False,),
}  # fmt: skip


def serialize_function(given: Any) -> Any:
    """TensorFlow.js refuses a record, where it would read a bare name and miss the settings."""
    if isinstance(given, str):
        return given
    if type(given) in METRIC_CLASSES.values():
        return {"class_name": type(given).__name__, "config": given.get_config()}
    function, settings = taken_apart(given)
    if not settings:
        return _name_of(function)
    require_json(settings, f"the settings of {_name_of(function)}")
    return {"class_name": _name_of(function), "config": dict(settings)}


def _name_of(given: Any) -> str:
    name = getattr(given, "__name__", "")
    if not name.isidentifier():
        raise ValueError(
            f"the loss or metric {given!r} has no name to be saved by. Define it with def"
        )
    if METRICS.get(name) is given:
        return name
    if qualified := [key for key, function in _QUALIFIED.items() if function is given]:
        return qualified[0]
    return USERS_OWN + name if squashed(name) in _OURS or shorthand(name) else name


def _records(value: Any) -> Iterator[dict[str, Any]]:
    """Every dict inside `value`."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            yield value
            pending += value.values()
        elif isinstance(value, list):
            pending += value


class Reader:
    """Reads the losses and metrics of one file. Losses come first, as metrics depend on them."""

    def __init__(self, document: dict[str, Any], custom: Mapping[str, Any]) -> None:
        topology = document["modelTopology"]
        stated = str(topology.get("keras_version"))
        version = tuple(map(int, re.findall(r"\d+", stated)[:2])) if stated[:1].isdigit() else ()
        self.custom, self.version = custom, version
        self.is_keras = bool(version) or not document.get("trainingConfig")
        self.is_keras3 = self.is_keras and writer_of(topology).is_keras3
        self.is_tfjs = not self.is_keras and stated != "minitf"
        # Before TensorFlow 2.2, Keras chose its accuracy by the loss, as TensorFlow.js does.
        is_early = () < version < (2, 4) and stated != "2.3.0-tf"
        self._goes_by_shape = self.is_keras and not is_early
        self._keeps_logits = self._goes_by_shape and topology.get("backend") in (None, "tensorflow")
        self._losses: list[Any] = []
        self._has_raw_scores = False  # whether a loss takes them, and not probabilities

        records = list(_records(topology.get("model_config", topology)))
        kinds = {str(record.get("class_name")) for record in records}
        self._activations = {str(record.get("activation")) for record in records}
        if "Softmax" in kinds:
            self._activations.add("softmax")
        has_mask = "Masking" in kinds or any(record.get("mask_zero") for record in records)
        drops_steps = any(record.get("return_sequences") is False for record in records) or any(
            "Pooling" in kind or kind == "Flatten" for kind in kinds
        )
        self._has_masked_output = has_mask and not drops_steps

    def loss(self, saved: Any) -> Any:
        if self.is_tfjs and self._has_masked_output:
            raise ValueError("TensorFlow.js counts masked steps in the loss, and we do not")
        name, settings, _ = self._parts(saved)
        function = self._known(name)
        self._losses.append(function)
        is_hinge = function in (LOSSES["hinge"], LOSSES["squared_hinge"])
        self._has_raw_scores |= is_hinge or bool(settings.get("from_logits"))
        if self.is_tfjs and is_hinge:
            function = foreign.BY_NAME[f"tfjs.{function.__name__}"]
        return self._configured(name, function, settings)

    def metric(self, saved: Any) -> Any:
        name, settings, is_class = self._parts(saved)
        if isinstance(saved, dict) and name in METRIC_CLASSES and not self.is_keras:
            return METRIC_CLASSES[name](**settings)
        function = self._known(name)
        if name in self.custom or not (self.is_keras or self.is_tfjs):
            return self._configured(name, function, settings)
        if squashed(name) in ("accuracy", "acc"):
            return foreign.equality if is_class else self._accuracy(name)
        if self.is_tfjs and function in POOLED:
            return foreign.precision if name == "precision" else self._refuse(name)
        if function in POOLED:
            if not (is_class or name[0].isupper() or (self.is_keras3 and name == saved)):
                self._refuse(name)  # a function of the user's own, since Keras has only classes
            if self.is_keras3 and self._has_masked_output:
                raise ValueError(f"Keras 3 counts masked steps in {name!r}, and we do not")
            if function in (AUC.function, RootMeanSquaredError.function):
                label = saved["config"].get("name") if is_class else None
                return _keras_object(name, function, settings, label)
        elif function is METRICS["binary_accuracy"]:
            function = foreign.binary_accuracy
        elif self.is_keras and function is LOSSES["cosine"]:
            function = foreign.cosine_similarity
        # With its settings spelt out, a metric takes the output as it is, whatever the loss.
        return self._configured(name, function, settings, spelt_out=self._has_raw_scores)

    def _accuracy(self, name: str) -> Any:
        if self._goes_by_shape:
            agrees = all(
                loss in _CLASSES and "categorical" in loss.__name__ for loss in self._losses
            )
        else:
            agrees = not self._has_raw_scores
        return name if agrees else foreign.accuracy

    def _refuse(self, name: str) -> Any:
        raise ValueError(f"the loss or metric {name!r} is unknown. Pass it in custom_objects")

    def _parts(self, saved: Any) -> tuple[str, dict[str, Any], bool]:
        """The name, the settings, and whether the name is that of a class."""
        if not isinstance(saved, dict):
            return expect(saved, str, "a loss or metric"), {}, False
        kind = field(saved, "class_name", str, "a loss or metric")
        if kind == "function":
            return field(saved, "config", str, "a function"), {}, False
        settings = dict(field(saved, "config", dict, kind))
        if not self.is_keras:
            return kind, settings, False
        inner = settings.get("fn")
        settings = {k: v for k, v in settings.items() if k not in ("name", "dtype", "fn")}
        if kind == "MeanMetricWrapper":
            name = self._parts(inner)[0]
            return name, settings, name == "accuracy"
        return kind, settings, True

    def _known(self, name: str) -> Any:
        """The function of that name. None is left for `compile` to resolve or refuse."""
        if name.startswith(USERS_OWN):
            name = name.removeprefix(USERS_OWN)
            return self.custom.get(name) or self._refuse(name)
        if name in self.custom or name in _QUALIFIED:
            return self.custom.get(name) or _QUALIFIED[name]
        if shorthand(name) and (self.is_keras or self.is_tfjs):  # there, it was the user's own
            self._refuse(name)
        if not self.is_keras:
            return _OURS.get(squashed(name))
        is_only_ours = name in losses.__all__ and name not in ("mean_squared_error", "huber_loss")
        if is_only_ours or name in ("cosine", "cosine_proximity"):  # whose sign changed in Keras 2
            self._refuse(name)
        return _OURS.get(_KERAS_NAMES.get(squashed(name), squashed(name)))

    def _configured(
        self, name: str, function: Any, settings: dict[str, Any], spelt_out: bool = False
    ) -> Any:
        if function is None:
            return self._refuse(name) if settings else name
        if isinstance(function, type):
            return function(**settings)
        if self.is_keras:
            settings = _keras_settings(name, function, settings)
        if spelt_out:
            parameters = inspect.signature(function).parameters
            usual = {
                k: p.default for k, p in parameters.items() if k in ("threshold", "from_logits")
            }
            settings = usual | settings
        is_crossentropy = any(function is known for known in _CLASSES)
        if is_crossentropy and self._keeps_logits:
            own = "sigmoid" if function is LOSSES["binary_crossentropy"] else "softmax"
            unexpected = {"sigmoid", "softmax"} - (set() if settings.get("from_logits") else {own})
            if unexpected & self._activations:
                function, is_crossentropy = foreign.BY_NAME[f"keras.{function.__name__}"], False
        if settings and is_crossentropy:
            return _CLASSES[function](**settings)
        if settings:
            return functools.partial(function, **settings)
        is_named_so = name not in self.custom and _OURS.get(squashed(name)) is function
        return name if is_named_so else function


def _keras_object(name: str, function: Any, saved: dict[str, Any], label: Any) -> Any:
    if function is RootMeanSquaredError.function:
        return RootMeanSquaredError(label)
    usual: dict[str, Any] = {"num_thresholds": 200, "from_logits": False}
    spaced = {key: value for key, value in saved.items() if key != "thresholds"}
    if (levels := saved.get("thresholds")) is not None:  # even ones are num_thresholds
        even = [(i + 1) / (len(levels) + 1) for i in range(len(expect(levels, list, "thresholds")))]
        if not all(map(math.isclose, levels, even)):
            raise ValueError(f"the setting 'thresholds' of {name!r} is not supported")
    return AUC(name=label, **usual | _keras_settings(name, function, spaced))


def _keras_settings(name: str, function: Any, saved: dict[str, Any]) -> dict[str, Any]:
    """Those that differ from our defaults. Raises for one that we lack."""
    parameters = inspect.signature(function).parameters
    settings = {}
    for key, value in saved.items():
        ours = "threshold" if key == "thresholds" and isinstance(value, int | float) else key
        if value is None or value in _HARMLESS.get(key, ()):
            continue
        if ours not in parameters or key == "reduction":
            raise ValueError(f"the setting {key!r} of {name!r} is not supported")
        if value != parameters[ours].default:
            settings[ours] = value
    return settings
