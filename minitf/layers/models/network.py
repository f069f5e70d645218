"""Layers joined into a graph, which is itself a layer."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from minitf.core.dtypes import FLOATS
from minitf.core.errors import bad_argument, describe
from minitf.core.tensor import Tensor
from minitf.layers.base.layer import Layer
from minitf.layers.base.naming import settle_clashes
from minitf.layers.base.shapes import sizes_agree
from minitf.layers.base.symbolic import (
    Connection,
    PartialShape,
    SymbolicTensor,
    TensorType,
    as_list,
    in_order,
    one_or_list,
    stand_in,
    substituted,
)
from minitf.layers.models.plan import LayerPlan


class InputLayer(Layer):
    """Where a model's data comes in. `tf.input` makes one."""

    def __init__(self, **common: Any) -> None:
        super().__init__(**common)
        if self.batch_input_shape is None:
            raise bad_argument("input", "shape", "be given", None, TypeError)
        self.built = True

    def _start(self) -> SymbolicTensor:
        """A symbolic tensor that comes from nowhere."""
        assert self.batch_input_shape is not None
        start = Connection(self, [], {}, TensorType(self.batch_input_shape, self.dtype))
        return self._remember(start)  # type: ignore[no-any-return]

    def call(self, x: Tensor) -> Tensor:
        return x

    def _announce_settings(self) -> None:
        """It has none that matter, once `_start` has copied its shape and dtype."""


def input(
    shape: Sequence[int | None] | None = None,
    batch_shape: Sequence[int | None] | None = None,
    name: str | None = None,
    dtype: str | None = None,
) -> SymbolicTensor:
    """A stand-in for a model's input. `shape` leaves out the batch, and None is any size.

    >>> tf.input([28, 28, 1], name="image")
    SymbolicTensor(shape=(None, 28, 28, 1), from layer 'image')
    """
    if shape is not None and batch_shape is not None:
        raise bad_argument("input", "batch_shape", "be left out if shape is given", batch_shape)
    layer = InputLayer(input_shape=shape, batch_input_shape=batch_shape, name=name, dtype=dtype)
    return layer._start()


class Network(Layer):
    """The calls that lead from `inputs` to `outputs`. A subclass can define `call` instead."""

    _prefixes_weights = False
    _is_in_keras_order = False  # whether `layers` is as a Keras file listed them

    def __init__(self, inputs: Any = None, outputs: Any = None, **common: Any) -> None:
        super().__init__(**common)
        self.inputs: list[SymbolicTensor] = []  #: Empty until the graph is known.
        self.outputs: list[SymbolicTensor] = []
        self._calls: list[Connection] = []  # in the order in which they run
        self._layers: list[Layer] = []
        self._plan: LayerPlan | None = None  # made at the first call, since a `sequential` grows
        if inputs is not None or outputs is not None:
            self._set_graph(_as_symbolic(inputs, "inputs"), _as_symbolic(outputs, "outputs"))
            self._layers = list(dict.fromkeys(c.layer for c in self._all_connections()))
            settle_clashes(self._layers)
            if not self.trainable:
                self.trainable = False  # which freezes the layers too

    def _set_graph(self, inputs: list[SymbolicTensor], outputs: list[SymbolicTensor]) -> None:
        are_starts = all(isinstance(x._connection.layer, InputLayer) for x in inputs)
        if not are_starts or len(set(inputs)) < len(inputs):
            raise bad_argument("model", "inputs", "each be a different tf.input", repr(inputs))
        connections = in_order(outputs, inputs)
        if missing := [c.layer.name for c in connections if not c.sources]:
            must = f"include {missing}, which the outputs depend on"
            raise bad_argument("model", "inputs", must, [x.name for x in inputs])
        self._plan = None
        self.inputs, self.outputs, self._calls, self.built = inputs, outputs, connections, True

    def _all_connections(self) -> list[Connection]:
        return [x._connection for x in self.inputs] + self._calls

    @property
    def layers(self) -> list[Layer]:
        """The layers directly within."""
        return list(dict.fromkeys(part for part in self._parts() if isinstance(part, Layer)))

    def get_layer(self, name: str | int | None = None, index: int | None = None) -> Layer:
        """One of `layers`, by name or by position."""
        layers, key = self.layers, index if name is None else name
        if isinstance(key, int) and -len(layers) <= key < len(layers):
            return layers[key]
        for layer in layers:
            if layer.name == key:
                return layer
        raise bad_argument("get_layer", "name", f"be among {[x.name for x in layers]}", repr(key))

    @property
    def input(self) -> Any:
        return one_or_list(self.inputs) if self.inputs else super().input

    @property
    def output(self) -> Any:
        return one_or_list(self.outputs) if self.outputs else super().output

    def _as_input(self, x: Any) -> Any:
        if not self.inputs:  # the first layer of a `sequential` knows best what it takes
            return self._layers[0]._as_input(x) if self._layers else super()._as_input(x)
        if type(x) is Tensor and len(self.inputs) == 1:
            return self._as_declared(x, self.inputs[0])
        names = [declared.name for declared in self.inputs]
        if isinstance(x, Mapping):
            if set(x) != set(names):
                raise bad_argument(self.name, "x", f"have the keys {names}", list(x))
            given = [x[name] for name in names]
        elif len(names) == 1:
            given = as_list(self.inputs[0]._connection.layer._as_input(x))
        else:
            given = as_list(x)
        if len(given) != len(names):
            raise bad_argument(self.name, "x", f"be {len(names)} inputs, for {names}", len(given))
        return one_or_list([self._as_declared(*pair) for pair in zip(given, self.inputs)])

    def _as_declared(self, value: Any, declared: SymbolicTensor) -> Tensor:
        x = declared._connection.layer._as_input(value)
        x = x[0].stack(x[1:]) if isinstance(x, list) else x
        self._require_fit(x.shape, declared)
        # Floats keep their precision, and whole-number indices stay exact.
        will_do = declared.dtype in FLOATS and x.dtype in (*FLOATS, "int32", "int64")
        if x.dtype != declared.dtype and not will_do:
            x = x.cast(declared.dtype)
        return x  # type: ignore[no-any-return]

    def _require_fit(self, shape: PartialShape, declared: SymbolicTensor) -> None:
        if shape[1:] == declared.shape[1:] and len(shape) == len(declared.shape):
            return  # the usual case, and the quickest to test
        if len(shape) != len(declared.shape) or not sizes_agree(shape[1:], declared.shape[1:]):
            must = f"have shape {declared.shape}, with the batch first"
            raise bad_argument(self.name, declared.name, must, f"shape {tuple(shape)}")

    def call(self, x: Any) -> Any:
        if not self.inputs:
            return super().call(x)
        if self._plan is None:
            self._plan = LayerPlan(self.inputs, self._calls, self.outputs)
        return one_or_list(self._plan.run(as_list(x)))

    def _inferred_type(self, x: Any, keywords: dict[str, Any]) -> Any:
        if not self.inputs:
            return super()._inferred_type(x, keywords)
        if len(given := as_list(x)) != len(self.inputs):
            raise bad_argument(self.name, "x", f"be {len(self.inputs)} inputs", len(given))
        for each, declared in zip(given, self.inputs):
            self._require_fit(each.shape, declared)
        if [each.shape for each in given] == [declared.shape for declared in self.inputs]:
            return one_or_list([y._type for y in self.outputs])
        # Go through the graph again, with the sizes that are now known.
        types = [TensorType(each.shape, start.dtype) for each, start in zip(given, self.inputs)]
        known = dict(zip(self.inputs, stand_in(self, types)))
        for call in self._calls:
            more = {name: substituted(value, known.get) for name, value in call.keywords.items()}
            found = call.layer._output_type(substituted(call.inputs, known.get), more)
            known.update(zip(as_list(call.output), stand_in(call.layer, as_list(found))))
        return one_or_list([known[y]._type for y in self.outputs])

    def __getstate__(self) -> dict[str, Any]:
        # With the calls first and in order, pickle never has to follow a long chain of them.
        return {"_calls": self._calls} | super().__getstate__() | {"_plan": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for connection in self._all_connections():
            connection.layer._remember(connection)


def _as_symbolic(value: Any, name: str) -> list[SymbolicTensor]:
    tensors = list(value.values()) if isinstance(value, Mapping) else as_list(value)
    if not tensors or not all(isinstance(x, SymbolicTensor) for x in tensors):
        must = "come from tf.input, or from layers that were called on one"
        raise bad_argument("model", name, must, describe(value), TypeError)
    for key, x in value.items() if isinstance(value, Mapping) else ():  # data will go by the keys
        layer = x._connection.layer
        if not isinstance(key, str) or (key != x.name and not layer._was_named_here):
            raise bad_argument("model", name, f"have {x.name!r} under that name", repr(key))
        layer.name, layer._was_named_here = key, False
    return tensors


def distinctly_named(layers: list[Layer]) -> list[Layer]:
    """Each layer once. Saved weights find their layer by its name, so no two may share one."""
    distinct = list(dict.fromkeys(layers))
    for name, count in collections.Counter(layer.name for layer in distinct).items():
        if count > 1:
            raise ValueError(f"model: {count} layers are named {name!r}, and names must differ")
    return distinct
