"""What a model's files say about it, beyond how to compute it."""

from __future__ import annotations

from typing import Any

from minitf.io.documents import blaming
from minitf.io.sources import Source

METADATA_FILE = "metadata.json"


def metadata_beside(source: Source) -> dict[str, Any]:
    """Teachable Machine keeps the labels of the outputs here."""
    with blaming(f"{source.label}: {METADATA_FILE}"):
        return source.read_json(METADATA_FILE) if source.find(METADATA_FILE) else {}


def labels_of(model: Any) -> list[str]:
    """The names of the classes, if there are any. A model of sounds calls them wordLabels."""
    metadata = getattr(model, "metadata", None)
    if not isinstance(metadata, dict):
        return []
    labels = metadata.get("labels", metadata.get("wordLabels"))
    return [str(label) for label in labels] if isinstance(labels, list) else []


def is_teachable_machine_image(model: Any) -> bool:
    default = "@teachablemachine/image" if "tmVersion" in model.metadata else None
    return bool(model.metadata.get("packageName", default) == "@teachablemachine/image")
