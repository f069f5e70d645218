"""Which class each image of a folder is in: that of the subfolder which holds it, however deep."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from minitf.core.errors import bad_argument, describe
from minitf.datasets.walking import first_of, walk

_OP = "image_folder"
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


def images_by_class(
    top: Path, class_names: Sequence[str] | None, warn: Callable[[str], None]
) -> dict[str, list[Path]]:
    """The images of each class, in the order of `class_names`, or else in order of name."""
    images, folders = walk(top, warn)
    homes = {composed(folder.name): folder for folder in folders if folder.parent == top}
    found: dict[str, list[Path]] = {name: [] for name in sorted(homes)}
    for path in images:
        if path.parent != top:
            found[composed(path.relative_to(top).parts[0])].append(path)
    if not any(found.values()):
        raise ValueError(f"{_OP}: {top} must hold a folder of images for each class, but has none")
    if loose := [path for path in images if path.parent == top]:
        warn(f"left out {first_of(loose)}: an image must be in the folder of its class")
    if class_names is not None:
        return _chosen(found, class_names, top)
    if empty := [homes[name] for name, paths in found.items() if not paths]:
        advice = "remove it, or list the classes in class_names"
        raise ValueError(f"{_OP}: there are no images in {first_of(empty)}: {advice}")
    if len(found) == 1 or {name.lower() for name in found} <= _SPLITS:
        raise ValueError(
            f"{_OP}: the classes in {top} would be {list(found)}. Give the folder that has "
            "a subfolder for each class, or confirm these as class_names"
        )
    return found


def composed(name: str) -> str:
    """macOS can store é as e and an accent, which would sort and compare as another name."""
    return unicodedata.normalize("NFC", name)


def _chosen(found: dict[str, list[Path]], given: Sequence[str], top: Path) -> dict[str, list[Path]]:
    """A class may have no folder, or a folder no class. Both at once is probably a misspelling."""
    if not isinstance(given, list | tuple) or not all(isinstance(name, str) for name in given):
        raise bad_argument(_OP, "class_names", "be a list of names", describe(given), TypeError)
    chosen = {name: found.get(name, []) for name in map(composed, given)}
    if len(chosen) < len(given):
        raise bad_argument(_OP, "class_names", "name each class once", list(given))
    is_misspelt = chosen.keys() - found.keys() and any(found[x] for x in found.keys() - chosen)
    if is_misspelt or not any(chosen.values()):
        must = f"name folders of images in {top}, which has {list(found)}"
        raise bad_argument(_OP, "class_names", must, list(given))
    return chosen
