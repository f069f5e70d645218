"""Layers into a model, by calling each on symbolic tensors as the file says."""

from __future__ import annotations

import graphlib
import itertools
import math
from typing import Any

from minitf.io.files import limits
from minitf.io.files.documents import listed
from minitf.io.layered.keras_ops import KerasOp
from minitf.io.layered.wiring import SavedCall, SavedLink, replaced
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import SymbolicTensor, as_list, one_or_list
from minitf.layers.models.model import Model
from minitf.layers.models.network import InputLayer, distinctly_named, input
from minitf.layers.models.sequential import Sequential, inputs_like


def stacked(layers: list[Layer], name: str | None, shape: Any, is_guessed: bool) -> Sequential:
    """Each layer after the last. `shape` is that of the input, if the first layer does not say."""
    first = layers[0]
    if leading := [*itertools.takewhile(lambda layer: isinstance(layer, InputLayer), layers)]:
        starts, layers = [layer._start() for layer in leading], layers[len(leading) :]  # type: ignore[attr-defined]
    elif isinstance(first, Model) and first.inputs:
        starts = inputs_like(first, f"{first.name}_input")
    elif shape := first.batch_input_shape or shape:
        starts = [input(batch_shape=shape, dtype=first.dtype, name=f"{first.name}_input")]
    else:
        return Sequential(layers, name=name)  # the model around it will supply the shape
    x = one_or_list([*map(_modest, starts)])
    for layer in layers:
        x, *more = _connect(layer, x, {})
        if more:
            raise ValueError(f"layer {layer.name!r} of a Sequential has several outputs")
    # All at once, since `add` traces the whole graph again for each layer.
    model = Sequential(name=name)
    distinctly_named(layers)
    model._set_graph(starts, as_list(x))
    model._layers, model._shape_was_guessed = layers, is_guessed
    return model


def connected(
    layers: dict[str, Layer | KerasOp],
    calls: dict[str, list[SavedCall]],
    inputs: list[SavedLink],
    outputs: list[SavedLink],
    from_one: set[str],
    model_name: str | None,
) -> Model:
    """A functional model. Links count the calls of the layers in `from_one` from 1, not from 0."""

    def call_of(link: SavedLink) -> tuple[str, int]:
        return link.layer, link.call - (link.layer in from_one)

    results = {
        (name, 0): [_modest(layer._start())]
        for name, layer in layers.items()
        if isinstance(layer, InputLayer)
    }

    def tensor(link: SavedLink) -> SymbolicTensor:
        if not 0 <= link.output < len(results.get(call_of(link), ())):
            what = f"output {link.output} of call {link.call} of layer {link.layer!r}"
            raise ValueError(f"the model uses {what}, which does not exist")
        return results[call_of(link)][link.output]

    pending = {(name, i): call for name in calls for i, call in enumerate(calls[name])}
    for key in _in_order({key: [*map(call_of, call.links)] for key, call in pending.items()}):
        if call := pending.get(key):
            keywords = {k: replaced(v, tensor) for k, v in call.keywords.items()}
            arguments, layer = replaced(call.arguments, tensor), layers[key[0]]
            if isinstance(layer, KerasOp):
                results[key] = [*map(_modest, layer.apply(arguments, keywords))]
            else:
                results[key] = _connect(layer, arguments[0], keywords)
    model = Model([*map(tensor, inputs)], [*map(tensor, outputs)], name=model_name)
    # In the file's order, for `get_layer(index=)`. The parts of an op go just before it.
    listed_at = {name: i for i, name in enumerate(layers)}
    place = {y._connection.layer: listed_at[key[0]] for key, ys in results.items() for y in ys}
    for connection in reversed(model._calls):
        for x in connection.sources:
            place.setdefault(x._connection.layer, place[connection.layer])
    model._layers.sort(key=place.__getitem__)
    return model


def _in_order(sources: dict[tuple[str, int], list[tuple[str, int]]]) -> list[tuple[str, int]]:
    try:
        return list(graphlib.TopologicalSorter(sources).static_order())
    except graphlib.CycleError as error:
        names = dict.fromkeys(name for name, _ in error.args[1])
        raise ValueError(f"the layers {listed(names)} form a cycle") from None


def _connect(layer: Layer, x: Any, keywords: dict[str, Any]) -> list[SymbolicTensor]:
    if isinstance(layer, InputLayer):
        raise ValueError(f"the input {layer.name!r} cannot come after another layer")
    if not as_list(x) or not all(isinstance(item, SymbolicTensor) for item in as_list(x)):
        raise ValueError(f"layer {layer.name!r} must be given only the outputs of layers")
    return [*map(_modest, as_list(layer(x, **keywords)))]


def _modest(x: SymbolicTensor) -> SymbolicTensor:
    """`x`, unless it is larger than the limits allow."""
    if (
        len(x.shape) > limits.MAX_RANK
        or math.prod(n or 1 for n in x.shape) > limits.MAX_EXAMPLE_SIZE
    ):
        raise ValueError(
            f"layer {x.name!r} gives shape {x.shape}, which is over the limit of "
            f"{limits.MAX_EXAMPLE_SIZE} numbers or {limits.MAX_RANK} axes"
        )
    return x
