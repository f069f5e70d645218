"""An op among the layers of a Keras model, such as `x + y`. It may take several of ours."""

from __future__ import annotations

import dataclasses
from collections.abc import Container
from typing import Any

from minitf.backends.interface import NUMPY_DTYPES
from minitf.core.convert import as_tensor
from minitf.io.files.documents import expect, field
from minitf.io.layered import keras2_ops, keras3_ops
from minitf.layers.base.symbolic import SymbolicTensor, as_list

_KERAS2_CLASSES = ("TFOpLambda", "SlicingOpLambda")


@dataclasses.dataclass(eq=False)
class KerasOp:
    name: str
    kind: str  # the class in Keras 3, or the function in Keras 2
    function: keras3_ops.Function | None  # None if we lack it
    settings: dict[str, Any]

    def apply(self, arguments: list[Any], keywords: dict[str, Any]) -> list[SymbolicTensor]:
        """Its outputs. The layer that gives the first takes its name."""
        assert self.function is not None
        try:
            given = {key: _decoded(value) for key, value in (self.settings | keywords).items()}
            given.pop("name", None)
            outputs = as_list(self.function(*map(_decoded, arguments), **given))
        except (AttributeError, TypeError, ValueError, IndexError, ArithmeticError) as error:
            raise ValueError(f"the op {self.name!r} ({self.kind}): {error}") from None
        if any(outputs[0] is argument for argument in arguments):  # it had nothing to do
            outputs[0] = outputs[0].clone()
        layer = outputs[0]._connection.layer
        layer.name, layer._was_named_here = self.name, False
        layer.keep_mask = False  # in Keras, every op drops it
        return outputs


def read_op(record: dict[str, Any], name: str, layer_classes: Container[str]) -> KerasOp | None:
    """The op that a model lists among its layers, or None if this is a layer."""
    kind, config = record["class_name"], record.get("config")
    if kind in _KERAS2_CLASSES:
        function = field(config, "function", str, f"the op {name!r}")
        return KerasOp(name, function, keras2_ops.OPS.get(function), {})
    if not _is_keras3_op(record, layer_classes):
        return None
    settings = expect(config, dict, f"the config of the op {name!r}")
    settings = {key: value for key, value in settings.items() if value is not None}
    if isinstance(settings.get("dtype"), dict):  # a policy, which ops have no use for
        del settings["dtype"]
    return KerasOp(name, kind, keras3_ops.OPS.get(kind), settings)


def _is_keras3_op(record: dict[str, Any], layer_classes: Container[str]) -> bool:
    """Some converters leave the module out. The layer `Add` takes one list, and the op two."""
    if module := record.get("module"):
        return str(module).startswith("keras.src.ops")
    match record:
        case {"config": {"trainable": _}}:
            return False
        case {"class_name": kind, "inbound_nodes": [{"args": [_, *others]}]}:
            return kind in keras3_ops.OPS and (kind not in layer_classes or bool(others))
    return False


def _decoded(value: Any) -> Any:
    match value:
        case list():
            return [*map(_decoded, value)]
        case {"class_name": "__tensor__" | "__numpy__", "config": {"value": data, "dtype": dtype}}:
            if dtype in ("float16", "bfloat16", "float64"):
                return data  # plain numbers, which take on the precision of the other operand
            return as_tensor(data, "value", "load", dtype if dtype in NUMPY_DTYPES else "int64")
        case {"class_name": "__tuple__", "config": {"value": list(items)} | list(items)}:
            return _decoded(items)
        case {"class_name": "__ellipsis__"}:
            return ...
        case {"class_name": "__slice__", "config": ends}:
            return _decoded(ends)
        case {"start": start, "stop": stop, "step": step}:
            return slice(start, stop, step)
    return value
