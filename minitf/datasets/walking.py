"""The images below a folder, without what operating systems and editors leave among them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

IMAGES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif",
    ".pgm", ".ppm",
)  # fmt: skip
UNREADABLE_IMAGES = (".heic", ".heif", ".jxl", ".jp2", ".dng", ".svg")
# Besides names that start with a dot. @eaDir holds a Synology drive's thumbnails.
_CLUTTER = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def first_of(paths: list[Path]) -> str:
    """One path that stands for them all, in a message."""
    return f"{paths[0]}" + f" and {len(paths) - 1} more" * (len(paths) > 1)


def walk(top: Path, warn: Callable[[str], None]) -> tuple[list[Path], list[Path]]:
    """The images and the folders below `top`, each in order of name."""
    files, folders = _contents(top, warn)
    if unread := sorted(file for file in files if file.suffix.lower() in UNREADABLE_IMAGES):
        warn(f"left out {first_of(unread)}: convert such images to JPEG or PNG")
    return sorted(file for file in files if file.suffix.lower() in IMAGES), sorted(folders)


def _contents(top: Path, warn: Callable[[str], None]) -> tuple[list[Path], list[Path]]:
    """Links are followed last, so that a folder is read once, by its own name if it has one."""
    files: list[Path] = []
    read: dict[Path, Path] = {}  # each folder, by its real path
    folders, links = [top], list[Path]()
    above = set(top.resolve().parents)
    while folders or links:
        folder = folders.pop() if folders else links.pop(0)
        real = folder.resolve()
        # A link back up would bring in everything beside the folder that it is in.
        leads_up = real in above or (folder != top and real in folder.parent.resolve().parents)
        if leads_up or real in read:
            continue
        read[real] = folder
        for path in sorted(folder.iterdir()):
            if path.name.startswith(".") or path.name in _CLUTTER:
                continue
            if path.is_dir():
                (links if path.is_symlink() else folders).append(path)
            elif path.exists() or path.suffix.lower() in IMAGES:
                files.append(path)
            else:
                warn(f"left out {path}: it is a link that leads nowhere")
    return files, [folder for folder in read.values() if folder != top]
