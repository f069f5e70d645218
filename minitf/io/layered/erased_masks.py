"""Since Keras 3.8, `MultiHeadAttention` erases the masks of the tensors that it is given.

In `x + attention(x, x)`, the sum therefore finds `x` unmasked, and so does all that follows. Our
layers leave their inputs alone. So that a model gives the results that it was trained to give,
each later reader of such a tensor gets it through a layer that drops the mask.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, TypeAlias

from minitf.io.layered.keras_config import Writer, objects_in
from minitf.io.layered.wiring import SavedCall, SavedLink, links_in, replaced
from minitf.layers import Identity, Layer, MultiHeadAttention
from minitf.layers.base.symbolic import as_list
from minitf.layers.models.network import Network

_Key: TypeAlias = tuple[str, int]  # a layer's name, and the number of one of its calls


def may_erase_masks(record: Any, writer: Writer, custom: Mapping[str, Any]) -> bool:
    """Whether the model has such attention, and anything that could make a mask."""
    if writer.version < (3, 8):
        return False
    parts = list(objects_in(record))
    makes_masks = any(x.get("mask_zero") or x.get("mask") or "mask_value" in x for x in parts)
    attends = any(x.get("class_name") == "MultiHeadAttention" for x in parts)
    return attends and (makes_masks or bool(custom))


def with_masks_erased(
    layers: dict[str, Any], calls: dict[str, list[SavedCall]], outputs: list[SavedLink]
) -> tuple[dict[str, Any], dict[str, list[SavedCall]]]:
    """The layers and their calls, with those that drop the masks added."""
    pending = {(name, i): call for name in calls for i, call in enumerate(calls[name])}
    calls = {name: list(each) for name, each in calls.items()}
    erased: set[SavedLink] = set()
    unmasked: dict[SavedLink, SavedLink] = {}
    added_before: dict[str, list[str]] = {name: [] for name in layers}

    def as_read(link: SavedLink, reader: str) -> SavedLink:
        if link in erased and link not in unmasked:
            name = f"{link.layer}_unmasked"
            while name in calls:
                name += "_"
            calls[name], unmasked[link] = [SavedCall([link], {})], SavedLink(name, 0, 0)
            added_before[reader].append(name)
        return unmasked.get(link, link)

    for name, i in _in_its_order(pending, outputs):
        layer, (arguments, keywords) = layers[name], pending[name, i]
        if not isinstance(layer, Layer):  # an op, which heeds no mask
            continue
        if isinstance(layer, MultiHeadAttention):  # Keras takes it from the query, whatever it says
            keywords = {key: value for key, value in keywords.items() if key != "query_mask"}
        read = functools.partial(as_read, reader=name)
        given = {key: replaced(value, read) for key, value in keywords.items()}
        calls[name][i] = SavedCall(replaced(arguments, read), given)
        erased.update(_erased_by(layer, links_in(arguments), keywords))

    in_order: dict[str, Any] = {}
    for name, layer in layers.items():
        in_order |= {new: Identity(keep_mask=False, name=new) for new in added_before[name]}
        in_order[name] = layer
    return in_order, calls


def _erased_by(layer: Layer, inputs: list[Any], keywords: dict[str, Any]) -> list[Any]:
    """Those of a call's tensors that lose their masks."""
    if isinstance(layer, MultiHeadAttention):
        others = [x for name in ("value", "key") for x in as_list(keywords.get(name, []))]
        return inputs + others
    if not isinstance(layer, Network):
        return []
    within = [x for c in layer._calls for x in _erased_by(c.layer, as_list(c.inputs), c.keywords)]
    return [x for x, start in zip(inputs, layer.inputs) if start in within]


def _in_its_order(calls: dict[_Key, SavedCall], outputs: list[SavedLink]) -> list[_Key]:
    """As Keras runs them: the furthest from the outputs first, and then as met on the way back."""

    def keys(links: list[SavedLink]) -> list[_Key]:
        return [(link.layer, link.call) for link in links if (link.layer, link.call) in calls]

    finished: dict[_Key, None] = {}  # each after those that it reads from
    opened: set[_Key] = set()
    stack = keys(outputs)[::-1]
    while stack:
        if stack[-1] in opened:
            finished[stack.pop()] = None
        else:
            opened.add(stack[-1])
            stack += [key for key in keys(calls[stack[-1]].links) if key not in opened][::-1]

    distance: dict[_Key, int] = {}
    of_layer: dict[str, int] = {}  # a shared layer is as far as the furthest of its later calls
    for key in reversed(finished):
        far = distance[key] = of_layer[key[0]] = max(distance.get(key, 0), of_layer.get(key[0], 0))
        for source in keys(calls[key].links):
            distance[source] = max(distance.get(source, 0), far + 1)
    return sorted(distance, key=lambda key: -distance[key])
