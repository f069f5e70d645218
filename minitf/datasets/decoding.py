"""From an image file to pixels, for `image_folder` and `minitf predict` alike. It needs Pillow."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from minitf.backends.interface import Array

try:
    from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
except ImportError as error:
    raise ImportError(
        f"reading images needs Pillow ({error}): "
        'run pip install ".[images]" in the folder of minitf, or pip install pillow'
    ) from None

Levels = Sequence[float] | None  # what black and white are in a deep grey file
Tag = ExifTags.Base


class Turn(NamedTuple):
    """How to set a picture upright: whether to swap its axes, and then the direction of each."""

    swap: bool = False
    rows: int = 1
    columns: int = 1


# Pillow knows many more, and opens some of them by running other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # by the number of channels
MOST_PIXELS = 1 << 28  # a phone's largest photos have 200 million
MANY_PIXELS = 1 << 26  # a larger picture is shrunk as it is decoded, to spare memory
MARGIN = 4  # but only to this many times the size that is wanted, which hardly shows
MP_ENTRIES = 0xB002  # the tag that lists the pictures in a JPEG file
THUMBNAIL_OR_MASK = 0b101  # of a TIFF page's NewSubfileType
TURNS = {  # by EXIF orientation
    2: Turn(columns=-1),
    3: Turn(rows=-1, columns=-1),
    4: Turn(rows=-1),
    5: Turn(swap=True),
    6: Turn(swap=True, columns=-1),
    7: Turn(swap=True, rows=-1, columns=-1),
    8: Turn(swap=True, rows=-1),
}


def pages_of(path: Path) -> list[int]:
    """The pages or frames that are pictures in their own right, unlike a preview or a depth map."""
    with path.open("rb") as stream, guarded():
        file = _open(stream)
        return [i for i in range(getattr(file, "n_frames", 1)) if i == 0 or _is_picture(file, i)]


def _is_picture(file: Image.Image, page: int) -> bool:
    if file.format == "TIFF":
        file.seek(page)
        return not _tag(file, Tag.NewSubfileType, 0) & THUMBNAIL_OR_MASK
    entries = getattr(file, "mpinfo", {}).get(MP_ENTRIES)
    return not entries or entries[page]["Attribute"]["MPType"].startswith("Multi-Frame")


def opened_at(path: Path, pages: list[int]) -> Iterator[Image.Image]:
    with path.open("rb") as stream:
        with guarded():
            file = _open(stream)
        for page in pages:
            with guarded():
                file.seek(page)
            yield file


def resized(file: Image.Image, shape: Sequence[int | None], crop: bool, levels: Levels) -> Array:
    """Values from 0 to 255, upright, with white behind what is clear.

    `shape` is (height, width, channels). None leaves a size as it is, and means 3 channels.
    """
    height, width, channels = shape
    with guarded():
        side = max(height, width) if height and width else max(file.size)
        factor = min(file.size) // (MARGIN * side) if is_large(file) else 1
        if factor > 1:
            file.draft(None, (file.width // factor, file.height // factor))  # only a JPEG can
            factor = min(file.size) // (MARGIN * side)
        image = Image.fromarray(_upright(decoded(file, levels, factor), turn_of(file)))
    if image.mode == "RGBA" and channels != 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    if image.mode != "F" or channels == 4:
        image = image.convert(MODES[channels or 3])
    size, bilinear = (width or image.width, height or image.height), Image.Resampling.BILINEAR
    image = ImageOps.fit(image, size, bilinear) if crop else image.resize(size, bilinear)
    return np.broadcast_to(np.atleast_3d(np.asarray(image)), (size[1], size[0], channels or 3))


def in_range(pixels: Array, black: float, white: float) -> Array:
    """Values from 0 to 255, moved to another range."""
    return pixels * ((white - black) / 255) + black


def _open(stream: BinaryIO) -> Image.Image:
    Image.init()
    return Image.open(stream, formats=[name for name in FORMATS if name in Image.OPEN])


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Pillow with our limit on size, and our words for its errors."""
    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MOST_PIXELS // 2  # it allows twice that
    try:
        with warnings.catch_warnings(action="ignore"):  # about odd metadata, or a large photo
            yield
    except UnidentifiedImageError:
        formats = ", ".join(name for name in FORMATS if name in Image.OPEN)
        advice = "save 64-bit pixels or colour floats as .npy"
        raise ValueError(f"it is not an image that can be read as {formats} ({advice})") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it has over {MOST_PIXELS:,} pixels: scale it down") from None
    except (OSError, SyntaxError, EOFError) as error:
        raise ValueError(f"the image cannot be read: {error}") from None
    finally:
        Image.MAX_IMAGE_PIXELS = usual


def is_large(file: Image.Image) -> bool:
    return file.width * file.height > MANY_PIXELS


def _tag(file: Image.Image, tag: int, default: Any) -> Any:
    return getattr(file, "tag_v2", {}).get(tag, default)


def decoded(file: Image.Image, levels: Levels, factor: int = 1) -> Array:
    """8-bit sRGB, with a fourth channel if any of it can be clear; or deep grey as floats."""
    image = _deep_grey(file, levels) if file.mode.startswith(("I", "F")) else file
    mode = "RGBA" if image.has_transparency_data else "F" if image.mode == "F" else "RGB"
    if image.mode != mode:
        image = image.convert(mode)
    if factor > 1:
        image = image.reduce(factor)
    if (profile := file.info.get("icc_profile")) and file.mode in ("RGB", "RGBA", "P"):
        image = _in_srgb(image, profile)
    return np.asarray(image)


def _deep_grey(file: Image.Image, levels: Levels) -> Image.Image:
    """Grey of over 8 bits, from 0 to 255. Pillow's `convert` would clip it, and not scale it."""
    values, bits = np.asarray(file), _tag(file, Tag.BitsPerSample, [16])[0]
    is_signed = _tag(file, Tag.SampleFormat, [1])[0] == 2
    if file.mode == "I" and not is_signed:
        values = values.view(np.uint32)  # Pillow holds them all as signed
    advice = "give the values of black and white as --file-range, or image_folder's file_range"
    least, most = values.min(), values.max()
    if not np.isfinite([least, most]).all():
        raise ValueError("some of its pixels are NaN or infinite")
    if levels is None:
        # Floats run to 1 by custom, but wide integers are counts, which fill no usual range.
        is_known = least >= 0 and most <= 1 if file.mode == "F" else bits <= 16 and not is_signed
        if not is_known:
            raise ValueError(f"its {bits}-bit pixels run from {least} to {most}: {advice}")
        levels = [0, 1 if file.mode == "F" else 2**bits - 1]
        if _tag(file, Tag.PhotometricInterpretation, 1) == 0:  # white is zero
            levels.reverse()
    black, white = levels
    grey = ((values - np.float64(black)) * (255 / (white - black))).clip(0, 255)
    image = Image.fromarray(grey.astype(np.float32))
    if (clear := file.info.get("transparency")) is not None:
        image = image.convert("L")
        image.putalpha(Image.fromarray(values != clear).convert("L"))
    return image


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Phones save wider colours than sRGB has, and say so in a profile."""
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb) or image
    except ImageCms.PyCMSError:  # viewers also ignore a profile that is damaged
        return image


def turn_of(file: Image.Image) -> Turn:
    """Ask after decoding: some formats turn themselves, and then drop the tag."""
    return TURNS.get(file.getexif().get(Tag.Orientation, 1), Turn())


def _upright(pixels: Array, turn: Turn) -> Array:
    return (pixels.swapaxes(0, 1) if turn.swap else pixels)[:: turn.rows, :: turn.columns]
