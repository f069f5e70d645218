"""The wiring of a functional model, from the form of either Keras 2 or Keras 3."""

from __future__ import annotations

import dataclasses
import reprlib
from collections.abc import Callable
from typing import Any, NamedTuple

from minitf.io.files.documents import expect, field

_LINK = [str, int, int]


@dataclasses.dataclass(frozen=True)
class SavedLink:
    """One output of one call of a layer."""

    layer: str
    call: int
    output: int


class SavedCall(NamedTuple):
    """The arguments of one call of a layer, with a `SavedLink` for each tensor."""

    arguments: list[Any]
    keywords: dict[str, Any]

    @property
    def links(self) -> list[SavedLink]:
        return links_in([*self.arguments, *self.keywords.values()])


def links_in(value: Any) -> list[SavedLink]:
    if isinstance(value, list):
        return [link for item in value for link in links_in(item)]
    return [value] if isinstance(value, SavedLink) else []


def replaced(value: Any, replace: Callable[[SavedLink], Any]) -> Any:
    if isinstance(value, list):
        return [replaced(item, replace) for item in value]
    return replace(value) if isinstance(value, SavedLink) else value


def _is_link(value: Any) -> bool:
    return _is_constant(value) or (isinstance(value, list) and [*map(type, value[:3])] == _LINK)


def _is_constant(value: Any) -> bool:
    """Keras 2 writes a constant first argument of an op as if it were a link."""
    return isinstance(value, list) and value[:2] == ["_CONSTANT_VALUE", -1] and len(value) > 2


def _with_links(value: Any) -> Any:
    if _is_link(value):
        return value[2] if _is_constant(value) else SavedLink(*value[:3])
    if isinstance(value, list):
        return [_with_links(item) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("class_name") == "__keras_tensor__":
        return _with_links(field(value.get("config"), "keras_history", list, "a tensor"))
    if value.get("class_name") == "__tuple__":
        items = value.get("config")
        return _with_links(items.get("value") if isinstance(items, dict) else items)
    by_key = [_with_links(value[key]) for key in sorted(value)]  # the order that Keras gives them
    return by_key if links_in(by_key) else value


def read_ends(config: dict[str, Any], key: str) -> list[SavedLink]:
    """A model's "input_layers" or "output_layers": one link, or a list or dict of them."""

    def flat(value: Any) -> list[Any]:
        return [x for item in value for x in flat(item)] if isinstance(value, list) else [value]

    ends = flat(_with_links(config.get(key)))
    if not ends or not all(isinstance(end, SavedLink) for end in ends):
        raise ValueError(f"{key!r} must name layers, but is {reprlib.repr(config.get(key))}")
    return ends


def read_calls(record: dict[str, Any], name: str) -> list[SavedCall]:
    owner = f"a call of layer {name!r}"
    nodes = expect(record.get("inbound_nodes", []), list, f"the calls of layer {name!r}")
    calls = []
    for node in nodes:
        if isinstance(node, dict) and "args" in node:
            arguments = [*map(_with_links, field(node, "args", list, owner))]
            keywords = expect(node.get("kwargs", {}), dict, owner)
            # Keras 3 writes down this default, and then overrides it whenever the model is run.
            keywords = {k: v for k, v in keywords.items() if k != "training" or v is not False}
        else:
            sources = [node[key] for key in sorted(node)] if isinstance(node, dict) else node
            sources = [sources] if _is_link(sources) else expect(sources, list, owner)
            if not sources or not all(map(_is_link, sources)):
                raise ValueError(f"{owner} must name its inputs, but is {reprlib.repr(node)}")
            links = _with_links(sources)
            arguments = [links if links[1:] else links[0]]
            keywords = expect((sources[0][3:] or [None])[0] or {}, dict, owner)
        keywords = {key: _with_links(value) for key, value in keywords.items() if value is not None}
        if not arguments and keywords:  # the input was passed by name
            arguments = [keywords.pop("query" if "query" in keywords else next(iter(keywords)))]
        calls.append(SavedCall(arguments, keywords))
        if not calls[-1].links:
            raise ValueError(f"{owner} has no input")
    return calls


def numbering(
    nested: dict[str, str],
    calls: dict[str, list[SavedCall]],
    outputs: list[SavedLink],
    keras3: bool,
) -> tuple[set[str], list[SavedLink]]:
    """The layers whose calls are counted from 1, and the outputs as links that agree with that.

    A nested model's call 0 is its own graph, which some writers count. `nested` has their classes.
    """
    if keras3:  # which counts it only for a functional model, and only among the outputs
        counted = {name for name, kind in nested.items() if kind != "Sequential"}
        return set(), [
            SavedLink(end.layer, end.call - 1, end.output)
            if end.layer in counted and end.call
            else end
            for end in outputs
        ]
    links = [link for each in calls.values() for call in each for link in call.links]
    return set(nested) - {link.layer for link in links + outputs if link.call == 0}, outputs
