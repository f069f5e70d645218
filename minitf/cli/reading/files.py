"""The examples in the files that `predict` is given, read a few at a time."""

from __future__ import annotations

import argparse
import math
import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from minitf.cli.ports import Array, Port
from minitf.cli.reading.spreadsheets import Sheet
from minitf.cli.streams import warn
from minitf.io.documents import blaming
from minitf.io.metadata import is_teachable_machine_image
from minitf.support.text import clipped

SHEETS = (".csv", ".tsv", ".tab", ".txt")
IMAGES = (
    ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif",
    ".pgm", ".ppm",
)  # fmt: skip
UNREADABLE_IMAGES = (".heic", ".heif", ".jxl", ".jp2", ".dng", ".svg")
WINDOW_BYTES = 1 << 22  # how much of a .npy file is mapped in at once
TEACHABLE_MACHINE_RANGE = (-1.0, 255 / 127 - 1)  # it divides by 127, not by 127.5


class InputFile(NamedTuple):
    path: Path
    size: int  # the number of examples
    read: Callable[[], Iterator[Array]]
    columns: tuple[str, ...] = ()  # their names, in a CSV file with a header

    @property
    def is_image(self) -> bool:
        return self.path.suffix.lower() in IMAGES

    def examples(self) -> Iterator[Array]:
        with blaming(str(self.path)):
            yield from self.read()


def files_at(path: Path, port: Port, model: Any, options: argparse.Namespace) -> list[InputFile]:
    """One for a file, and one for each image in a folder."""
    mode, suffix = path.stat().st_mode, path.suffix.lower()
    with blaming(str(path)):
        if stat.S_ISDIR(mode):
            return [_image(file, port, model, options) for file in _images_under(path)]
        if not stat.S_ISREG(mode):
            raise ValueError("it is a pipe or a device: save its contents to a file first")
        if suffix == ".npy":
            return [_array(path, port)]
        if suffix in SHEETS:
            mark = {"point": ".", "comma": ","}.get(options.decimal)
            sheet = Sheet(path, port, options.columns, mark, options.skip_rows)
            return [InputFile(path, sheet.count, sheet.examples, sheet.names())]
        if suffix in IMAGES:
            return [_image(path, port, model, options)]
        kinds = ", ".join([".npy", *SHEETS, *IMAGES])
        raise ValueError(f"an input's name must end in one of {kinds}")


def refuse_reordered_columns(files: list[InputFile]) -> None:
    """A model knows its inputs only by their order, so it can suit only one of two such files."""
    first_with: dict[tuple[str, ...], tuple[InputFile, list[str]]] = {}
    for file in files:
        names = [name.casefold() for name in file.columns]
        first, order = first_with.setdefault(tuple(sorted(names)), (file, names))
        if names != order:
            cause = f"{file.path} has the columns of {first.path} in another order"
            option = '--columns "' + clipped(",".join(first.columns)) + '"'
            raise ValueError(f"{cause}: name them in the model's order, as in {option}")


def _mapped(path: Path) -> Array:
    try:  # unlike np.load, this can never unpickle
        array: Array = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise ValueError(f"it is not a whole .npy file of numbers ({error})") from None
    return array


def _array(path: Path, port: Port) -> InputFile:
    whole = _mapped(path)
    if not whole.size:
        raise ValueError(f"it is empty, with shape {whole.shape}")
    as_batch = port.arrange(whole.shape[1:]) if whole.ndim else None
    # A shape that fits as it stands goes before one that has to be rearranged.
    is_batch = as_batch is not None and (port.fits(whole.shape[1:]) or not port.fits(whole.shape))
    shape = as_batch if is_batch else port.arrange(whole.shape or (1,))
    if shape is None:
        raise ValueError(f"its shape {whole.shape} does not fit {port}")
    count = len(whole) if is_batch else 1
    step = max(1, WINDOW_BYTES // (math.prod(shape) * whole.itemsize or 1))

    def read() -> Iterator[Array]:
        for start in range(0, count, step):
            # Pages stay in memory for as long as their map does, so each window has its own.
            window = _mapped(path)[start : start + step] if is_batch else _mapped(path)
            yield from port.cast(window).reshape(-1, *shape)

    return InputFile(path, count, read)


def _images_under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error  # a folder that cannot be read must not be passed over in silence

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    if unread := sorted(f for f in files if f.suffix.lower() in UNREADABLE_IMAGES):
        others = f" and {len(unread) - 1} more" * (len(unread) > 1)
        warn(f"left out {unread[0]}{others}: convert such images to JPEG or PNG")
    if images := sorted(f for f in files if f.suffix.lower() in IMAGES):
        return images
    raise ValueError("this folder holds no images that can be read")


def _image(path: Path, port: Port, model: Any, options: argparse.Namespace) -> InputFile:
    try:
        from minitf.cli.reading import images
    except ImportError as error:
        advice = 'run pip install ".[images]" in the folder of minitf, or pip install pillow'
        raise ImportError(f"reading images needs Pillow ({error}): {advice}") from None

    def read() -> Iterator[Array]:
        if is_teachable_machine_image(model) and not options.resize:
            pixels = images.read_as_browser(path, port)
        else:
            pixels = images.read_resized(path, port, crop=options.resize == "crop")
        low, high = options.pixel_range or _usual_range(model, port)
        yield port.cast(pixels * ((high - low) / 255) + low)

    return InputFile(path, 1, read)


def _usual_range(model: Any, port: Port) -> tuple[float, float]:
    if is_teachable_machine_image(model):
        return TEACHABLE_MACHINE_RANGE
    return (0, 255) if port.dtype == "int32" or _rescales(model) else (0, 1)


def _rescales(layer: Any) -> bool:
    """Whether a model, or one inside it, scales its pixels for itself."""
    inner = getattr(layer, "layers", [])
    return type(layer).__name__ == "Rescaling" or any(map(_rescales, inner))
