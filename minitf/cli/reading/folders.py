"""The images below a folder."""

from __future__ import annotations

from pathlib import Path

from minitf.cli.streams import warn
from minitf.datasets.walking import IMAGES as IMAGES
from minitf.datasets.walking import walk


def images_under(folder: Path) -> list[Path]:
    images, _ = walk(folder, warn)
    if not images:
        raise ValueError("this folder holds no images that can be read")
    return images
