"""Completing a model's config with what Keras leaves to the rest of the file.

That is which records stand for one shared layer, and the vocabularies that were adapted.
"""

from __future__ import annotations

import collections
import json
from collections.abc import Callable
from typing import Any

from minitf.io.files.documents import expect, field
from minitf.io.keras.hdf5 import Group
from minitf.io.keras.trees import LAYER_LISTS, kind_of, names_by_kind
from minitf.io.layered.assembling import MODEL_CLASSES
from minitf.io.layered.ledger import NUMBER_KEY
from minitf.io.layered.preprocessing_config import WITH_VOCABULARY

_SHARED_KEY = "shared_object_id"


class Completer:
    """Numbers the records as our own files do: those of a shared layer all get one number."""

    def __init__(self, read_asset: Callable[[str], bytes | None]) -> None:
        self.read_asset = read_asset
        self.class_names: list[str] = []  # by number
        self._numbers: dict[str, int] = {}

    def complete(self, record: Any, group: Group | None, path: str, is_left_out: bool) -> bool:
        """Returns whether the layer is new, and not a shared one that was met before.

        `group` is its place in the tree of weights, if the file has such a tree. Two layers can
        have just the same settings, so only a mark or a gap in the tree shows that they are one.
        """
        if (kind := field(record, "class_name", str, "a layer")) == "InputLayer":
            return True
        identity = _identity(record)
        if identity in self._numbers and (is_left_out or (not group and _SHARED_KEY in record)):
            record[NUMBER_KEY] = self._numbers[identity]
            return False
        record[NUMBER_KEY] = self._numbers[identity] = len(self.class_names)
        self.class_names.append(kind)
        config = record.get("config")
        if kind in MODEL_CLASSES:
            records = (
                config if isinstance(config, list) else field(config, "layers", list, "a model")
            )
            self._complete_list(records, group, path)
        elif kind == "TimeDistributed":
            inner, its = field(config, "layer", dict, kind), group and group.groups.get("layer")
            self.complete(inner, its, f"{path}layer/", bool(group and not its))
        elif kind in WITH_VOCABULARY and group:
            self._add_vocabulary(kind, expect(config, dict, kind), group, path)
        return True

    def _complete_list(self, records: list[Any], group: Group | None, path: str) -> None:
        """A model's list has a member for each new layer, even for one with no weights."""
        name = next((name for name in LAYER_LISTS if group and name in group.groups), None)
        members = group.groups[name] if group and name else Group()
        saved = {kind: names[::-1] for kind, names in names_by_kind(members).items()}
        kinds = [kind_of(field(record, "class_name", str, "a layer")) for record in records]
        to_come = collections.Counter(kinds)
        for record, kind in zip(records, kinds):
            names = saved.get(kind, [])
            has_gap = group is not None and len(names) < to_come[kind]
            to_come[kind] -= 1
            member = names[-1] if names else ""
            if self.complete(
                record, members.groups.get(member), f"{path}{name}/{member}/", has_gap
            ):
                del names[-1:]

    def _add_vocabulary(self, kind: str, config: dict[str, Any], group: Group, path: str) -> None:
        data = self.read_asset(f"assets/{path}vocabulary.txt")
        if config.get("vocabulary") is not None or not data:
            return
        where, size = f"layer {config.get('name')!r}", config.get("vocabulary_size")
        try:
            tokens = data.decode().split("\n")
        except UnicodeError:
            raise ValueError(
                f"the vocabulary of {where} is not UTF-8. Save it again with PYTHONUTF8=1"
            ) from None
        if tokens[1:] and all(token.endswith("\r") for token in tokens[:-1]):  # from Windows
            tokens[:-1] = [token[:-1] for token in tokens[:-1]]
        if size not in (None, len(tokens)):  # Keras cannot tell a token's line break from its own
            raise ValueError(
                f"{where} has {size} tokens, but its vocabulary has {len(tokens)} lines"
            )
        config["vocabulary"] = [*map(int, tokens)] if kind == "IntegerLookup" else tokens
        if (idf := group.groups.get("vars", Group()).tensors.get("idf_weights")) is not None:
            config["idf_weights"] = idf.numpy().tolist()


def _identity(record: dict[str, Any]) -> str:
    """The class and the settings, without the marks that differ between records of one layer."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items() if key != _SHARED_KEY}
        return [*map(plain, value)] if isinstance(value, list) else value

    return json.dumps([record["class_name"], plain(record.get("config"))])
