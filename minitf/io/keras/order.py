"""The order in which Keras lists layers and weights, which is often all that a file goes by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from minitf.core.variable import Variable
from minitf.layers.base.layer import Layer
from minitf.layers.base.symbolic import Connection
from minitf.layers.base.weights import Weighted
from minitf.layers.models.network import Network


def layers_of(layer: Weighted) -> list[Layer]:
    """Those directly within. Keras puts first what is furthest from a graph's outputs."""
    layers = list(dict.fromkeys(part for part in layer._parts() if isinstance(part, Layer)))
    if not isinstance(layer, Network) or not layer._calls or layer._is_in_keras_order:
        return layers
    depths: dict[Connection | Layer, int] = {}
    for call in reversed(layer._calls):
        depth = depths[call.layer] = max(depths.get(call, 0), depths.get(call.layer, 0))
        for x in call.sources:
            depths[x._connection] = max(depths.get(x._connection, 0), depth + 1)
    met: dict[Layer, int] = {}  # of equals, the first that a search from the outputs meets
    pending, seen = [y._connection for y in reversed(layer.outputs)], set()
    while pending:
        if (call := pending.pop()) not in seen:
            seen.add(call)
            met.setdefault(call.layer, len(met))
            pending += [x._connection for x in reversed(call.sources)]
    return sorted(layers, key=lambda x: (-depths.get(x, 0), met.get(x, 0)))


def own_variables(layer: Weighted) -> list[Variable]:
    """Those that no layer within holds, with the likes of running averages last."""
    layer._weight_records()  # which finds those that were made without `add_weight`
    inner = {v for part in layer._parts() if isinstance(part, Weighted) for v in part.weights}
    records = [x for x in layer._own_weights.values() if x.variable not in inner]
    return [x.variable for x in sorted(records, key=lambda x: not x.learned)]


def variables_of(layer: Weighted, is_keras3: bool) -> list[Variable]:
    """All within. In Keras 2, a model's own come after those of its layers."""
    inner = [v for part in layers_of(layer) for v in variables_of(part, is_keras3)]
    own = own_variables(layer)
    is_own_last = isinstance(layer, Network) and not is_keras3
    return list(dict.fromkeys(inner + own if is_own_last else own + inner))


def leaves_of(layer: Layer) -> Iterator[Layer]:
    """The layers with weights, past any models that they are nested in."""
    if isinstance(layer, Network) and not own_variables(layer):
        for part in layers_of(layer):
            yield from leaves_of(part)
    elif layer.weights:
        yield layer


def lined_up(layers: Sequence[Layer], saved_names: Sequence[str | None]) -> list[Layer]:
    """`layers` in the order of the saved names, if those are just theirs. Otherwise as they are."""
    named: dict[str | None, Layer] = {layer.name: layer for layer in layers}
    is_alike = len(named) == len(layers) == len(saved_names) and named.keys() == set(saved_names)
    return [named[name] for name in saved_names] if is_alike else list(layers)
