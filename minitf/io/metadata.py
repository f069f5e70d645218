"""What a model's files say about it, beyond how to compute it."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from minitf.backends.interface import Shape
from minitf.io.files.documents import blaming, parse
from minitf.io.files.sources import MODEL_FILE, FileSource, Folder

METADATA_FILE = "metadata.json"
TEACHABLE_MACHINE_IMAGE = "@teachablemachine/image"  # as the "packageName"
_NUMBERED_NAME = re.compile(r"""[{ ](\d+): ('[^']*'|"[^"]*")""")
_STALE_KEY = "minitfStaleMetadata"  # the digest of a metadata.json that is about an earlier model


def metadata_beside(source: FileSource, document: dict[str, Any]) -> dict[str, Any]:
    """Teachable Machine keeps the labels of the outputs here."""
    with blaming(f"{source.label}: {METADATA_FILE}"):
        metadata = source.read_json(METADATA_FILE) if source.find(METADATA_FILE) else {}
    return {} if _is_disowned(metadata, document) else metadata


def disowning(folder: Path, shapes: Sequence[Shape]) -> dict[str, str]:
    """What a new model.json must say, so as not to inherit the metadata of the one it replaces.

    A file that the user wrote stays in force while the weights keep their `shapes`, as they do
    from one checkpoint to the next. Teachable Machine's is about one training, and does not.
    """
    source = Folder(folder, MODEL_FILE)
    try:
        metadata = source.read_json(METADATA_FILE)
    except (ValueError, OSError):
        return {}
    try:
        old = source.read_json(MODEL_FILE)
        entries = [entry for group in old["weightsManifest"] for entry in group["weights"]]
        old_shapes = [tuple(x["shape"]) for x in entries if x.get("group") != "optimizer"]
        is_alike = sorted(old_shapes) == sorted(shapes) and not _is_disowned(metadata, old)
    except FileNotFoundError:
        return {}  # nothing is replaced, so it was put there for this model
    except (ValueError, OSError, LookupError, TypeError, AttributeError):
        is_alike = False
    is_exported = "tmVersion" in metadata or "teachablemachine" in str(metadata.get("packageName"))
    return {} if is_alike and not is_exported else {_STALE_KEY: _digest(metadata)}


def _is_disowned(metadata: dict[str, Any], document: dict[str, Any]) -> bool:
    return _STALE_KEY in document and document[_STALE_KEY] == _digest(metadata)


def _digest(metadata: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(metadata, sort_keys=True).encode()).hexdigest()


def labels_of(model: Any) -> list[str]:
    """The names of the classes, if there are any.

    A model of sounds calls them wordLabels. Ultralytics's ONNX files have "names", a printed dict.
    """
    metadata = getattr(model, "metadata", None)
    if not isinstance(metadata, dict):
        return []
    labels = metadata.get("labels", metadata.get("wordLabels"))
    if isinstance(labels, str):  # ONNX's metadata is all text
        with contextlib.suppress(ValueError):
            labels = parse(b'{"labels": %s}' % labels.encode())["labels"]
    if labels is None and isinstance(names := metadata.get("names"), str):
        entries = _NUMBERED_NAME.findall(names)
        if [number for number, _ in entries] == [*map(str, range(len(entries)))]:
            labels = [quoted[1:-1] for _, quoted in entries]
    return [str(label) for label in labels] if isinstance(labels, list) else []


def is_teachable_machine_image(model: Any) -> bool:
    default = TEACHABLE_MACHINE_IMAGE if "tmVersion" in model.metadata else None
    return bool(model.metadata.get("packageName", default) == TEACHABLE_MACHINE_IMAGE)
