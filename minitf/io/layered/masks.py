"""Keras 3 can spell out, as ops, the masks that our layers hand on by themselves."""

from __future__ import annotations

from typing import Any

from minitf.io.layered.wiring import SavedCall, SavedLink, links_in

_MASK_OPS = {
    "NotEqual", "Any", "All", "LogicalAnd", "LogicalOr", "ExpandDims", "Squeeze", "BroadcastTo",
    "Concatenate", "Cast", "OnesLike", "ZerosLike",
}  # fmt: skip


def drop_spelled_out_masks(
    records: dict[str, Any], calls: dict[str, list[SavedCall]], outputs: list[SavedLink]
) -> set[str]:
    """Remove those masks from `calls`, and return the names of the ops that served only them."""
    ops = {
        name
        for name, record in records.items()
        if record["class_name"] in _MASK_OPS
        and (".ops" in str(record.get("module")) or record["class_name"] != "Concatenate")
    }
    # A comparison is the usual mask only if a layer makes the same one from the same tensor.
    usual = [
        [call.arguments[0], _masked_value(records[name])]
        for name in calls
        for call in calls[name]
        if _masked_value(records[name]) is not None
    ]
    implied: set[str] = set()

    def is_implied(kind: str, call: SavedCall) -> bool:
        if kind == "NotEqual":
            return call.arguments in usual
        return kind.endswith("Like") or all(link.layer in implied for link in call.links)

    for name, record in records.items():  # Keras lists an op after those that it reads
        if name in ops and all(is_implied(record["class_name"], call) for call in calls[name]):
            implied.add(name)
    real = [call for name in calls if name not in implied for call in calls[name]]
    for call in real:
        masks = links_in(call.keywords.get("mask"))
        if all(link.layer in implied for link in masks):
            # One that is made from a tensor which the input does not depend on is borrowed.
            made_from = _upstream(masks, calls) - implied
            if not masks or made_from <= _upstream(links_in(call.arguments), calls):
                call.keywords.pop("mask", None)
    return implied - _upstream([*outputs, *(link for call in real for link in call.links)], calls)


def _upstream(links: list[SavedLink], calls: dict[str, list[SavedCall]]) -> set[str]:
    """The names of the layers that `links` come from, however indirectly."""
    found: set[str] = set()
    pending = [link.layer for link in links]
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += [x.layer for call in calls.get(name, ()) for x in links_in(call.arguments)]
    return found


def _masked_value(record: Any) -> Any:
    """The value that this layer, or the first such layer within it, treats as padding."""
    config = record.get("config") if isinstance(record, dict) else None
    if not isinstance(config, dict):
        return None
    if isinstance(config.get("layers"), list):
        return next((v for v in map(_masked_value, config["layers"]) if v is not None), None)
    return 0 if config.get("mask_zero") else config.get("mask_value")
