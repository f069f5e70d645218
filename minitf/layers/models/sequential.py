"""The simplest model: each layer feeds the next."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from minitf.core.errors import bad_argument, describe
from minitf.layers.base.layer import Layer
from minitf.layers.base.naming import settle_clashes
from minitf.layers.base.symbolic import SymbolicTensor, as_list, one_or_list
from minitf.layers.models.model import Model
from minitf.layers.models.network import InputLayer, Network, input


class Sequential(Model):
    """A stack of layers. Its weights exist once it knows its input's shape, or has been called."""

    _shape_was_guessed = False  # from the first data that it met, as none was declared

    def __init__(self, layers: Iterable[Layer | SymbolicTensor] = (), **common: Any) -> None:
        super().__init__(**common)
        if isinstance(layers, Layer) or not isinstance(layers, Iterable):
            raise bad_argument("sequential", "layers", "be a list", describe(layers), TypeError)
        for layer in layers:
            self.add(layer)
        if not self.trainable:
            self.trainable = False  # which freezes the layers too

    def add(self, layer: Layer | SymbolicTensor) -> None:
        """Put a layer on the end. The first can be a `tf.input`, to give the shape."""
        is_first = not self._layers and not self.inputs
        if is_first and isinstance(layer, InputLayer | SymbolicTensor):
            start = layer._start() if isinstance(layer, InputLayer) else layer
            self._set_graph([start], [start])
            return
        if not isinstance(layer, Layer) or isinstance(layer, InputLayer) or self in layer._family():
            raise bad_argument("add", "layer", "be another layer", describe(layer), TypeError)
        if self._named.get(layer.name, layer) is not layer:
            settle_clashes(list(dict.fromkeys([*self._layers, layer])))
            del self._named
        if is_first and (inputs := self._declared_input(layer)):
            y = _through(layer, one_or_list(inputs))  # first: a failure leaves the model empty
            self._set_graph(inputs, [y])
        elif self.inputs:  # extend the graph: to work it out anew each time would be quadratic
            self.outputs, self._plan = [_through(layer, self.outputs[0])], None
            self._calls.append(self.outputs[0]._connection)
        self._layers.append(layer)
        self._named[layer.name] = layer

    @functools.cached_property
    def _named(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self._layers}

    def pop(self) -> Layer:
        """Take the last layer off, and return it."""
        if not self._layers:
            raise ValueError("pop: the model has no layers")
        if self.inputs:
            self._set_graph(self.inputs, self._calls[-1].sources)
        vars(self).pop("_named", None)
        return self._layers.pop()

    def _declared_input(self, first: Layer) -> list[SymbolicTensor]:
        if isinstance(first, Network) and first.inputs:
            return inputs_like(first, f"{self.name}_input")
        shape = first.batch_input_shape or self.batch_input_shape
        return [self._new_input(shape, first.dtype)] if shape else []

    def _new_input(self, shape: Any, dtype: str) -> SymbolicTensor:
        return InputLayer(batch_input_shape=shape, dtype=dtype, name=f"{self.name}_input")._start()

    def build(self, input_shape: Any) -> None:
        """Make the weights for inputs of this shape, which starts with the batch."""
        if not self._layers:
            raise ValueError(f"{self.name} has no layers")
        x = start = self._new_input(input_shape, self._layers[0].dtype)
        for layer in self._layers:
            x = _through(layer, x)
        self._set_graph([start], [x])
        self._shape_was_guessed = True

    def _require_fit(self, shape: Any, declared: SymbolicTensor) -> None:
        if not self._shape_was_guessed:  # else a longer sequence may be fine; the layers will say
            super()._require_fit(shape, declared)


def inputs_like(model: Network, default_name: str) -> list[SymbolicTensor]:
    """New inputs for a model that starts with this one. Data goes by their names, so those stay."""
    is_named = len(model.inputs) > 1 or not model.inputs[0]._connection.layer._was_named_here
    is_named = is_named and model.inputs[0].name != f"{model.name}_input"
    return [
        input(batch_shape=x.shape, dtype=x.dtype, name=x.name if is_named else default_name)
        for x in model.inputs
    ]


def _through(layer: Layer, x: Any) -> SymbolicTensor:
    outputs = as_list(layer(x))
    if len(outputs) != 1:
        must = "have one output (use tf.model for more)"
        raise bad_argument("sequential", "layer", must, f"{len(outputs)} from {layer.name!r}")
    return outputs[0]  # type: ignore[no-any-return]


def sequential(
    layers: Iterable[Layer | SymbolicTensor] = (), name: str | None = None
) -> Sequential:
    """A model in which each layer feeds the next.

    >>> model = tf.sequential([
    ...     tf.layers.dense(units=8, activation="relu", input_shape=[4]),
    ...     tf.layers.dense(units=2),
    ... ])
    >>> model(tf.ones([5, 4])).shape, model.count_params()
    ((5, 2), 58)
    """
    return Sequential(layers, name=name)
