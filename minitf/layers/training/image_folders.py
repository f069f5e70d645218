"""A model remembers how its folder of images was read, and refuses one that is read otherwise."""

from __future__ import annotations

from typing import Any

from minitf.datasets.folders import ImageFolder


def fitted_on(metadata: dict[str, Any], data: Any) -> None:
    """Note a folder's classes and its way of reading, for `minitf predict`."""
    if isinstance(data, ImageFolder):
        _require_agreement(metadata, data, "fit")
        noted, known = data.metadata, metadata.get("labels")
        if isinstance(known, list) and known[: len(data.class_names)] == data.class_names:
            del noted["labels"]  # the folder may lack the last of them
        metadata |= noted


def as_held_out(metadata: dict[str, Any], data: Any, op: str) -> Any:
    """Data to evaluate or predict. A folder then goes in the order of its `file_paths`."""
    if not isinstance(data, ImageFolder):
        return data
    _require_agreement(metadata, data, op)
    return data.in_order()


def _require_agreement(metadata: dict[str, Any], folder: ImageFolder, op: str) -> None:
    stated = metadata.get("pixelRange")
    if isinstance(stated, list | tuple) and tuple(stated) != folder.pixel_range:
        raise ValueError(
            f"{op}: the model's metadata has the pixelRange {stated}, but the folder is read as "
            f"{list(folder.pixel_range)}. Give image_folder that pixel_range"
        )
    known = metadata.get("labels")
    if op != "predict" and isinstance(known, list):
        for label, name in enumerate(folder.class_names):
            if name in known and known.index(name) != label:
                raise ValueError(
                    f"{op}: {name!r} is class {known.index(name)} in the model's metadata, but "
                    f"{label} in the folder. Give image_folder class_names=model.metadata['labels']"
                )
