"""Reading a picture as one example. This is the only module that needs Pillow."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from minitf.cli.ports import Array, Port
from minitf.cli.reading import canvas
from minitf.cli.reading.canvas import Turn

# Pillow knows many more, and opens some of them by running other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}  # by the number of channels
JPEG_BLOCK = 8
TURNS = {  # by EXIF orientation
    2: Turn(columns=-1),
    3: Turn(rows=-1, columns=-1),
    4: Turn(rows=-1),
    5: Turn(swap=True),
    6: Turn(swap=True, columns=-1),
    7: Turn(swap=True, rows=-1, columns=-1),
    8: Turn(swap=True, rows=-1),
}


def read_resized(path: Path, port: Port, crop: bool) -> Array:
    """Values from 0 to 255, upright and in the port's shape, with white behind what is clear."""
    shape = port.example_shape or (None, None, 3)
    is_channels_first = len(shape) == 3 and shape[2] not in (None, *MODES) and shape[0] in MODES
    layout = (*shape[1:], shape[0]) if is_channels_first else (*shape, 1)[: max(len(shape), 3)]
    if port.example_shape == () or len(layout) != 3 or layout[2] not in (None, *MODES):
        raise ValueError(f"it is an image, which {port} does not take")
    height, width, channels = layout
    with _opened(path) as file:
        image = Image.fromarray(_upright(_decoded(file), _turn(file)))
    if image.mode == "RGBA" and channels != 4:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert(MODES[channels or 3])
    size, bilinear = (width or image.width, height or image.height), Image.Resampling.BILINEAR
    image = ImageOps.fit(image, size, bilinear) if crop else image.resize(size, bilinear)
    pixels = np.atleast_3d(np.asarray(image))
    if is_channels_first:
        return pixels.transpose(2, 0, 1)
    return pixels if len(shape) == 3 else pixels[..., 0]


def read_as_browser(path: Path, port: Port) -> Array:
    """Values from 0 to 255: the centre square, as Teachable Machine's library draws it."""
    side = port.shape[1] if port.shape and len(port.shape) == 4 else None
    if not side or port.example_shape not in ((side, side, 1), (side, side, 3)):
        raise ValueError(f"Teachable Machine's models take square images, unlike {port}")
    with _opened(path) as file:
        halvings = canvas.halvings(file.height, file.width, side)
        done = _shrink_while_decoding(file, halvings)
        pixels = _decoded(file)
        turn = Turn() if file.format == "WEBP" else _turn(file)  # Chromium does not turn a WebP
    if pixels.shape[2] == 4:
        pixels = canvas.premultiplied(pixels)
    drawn = canvas.covering_size(pixels.shape[0] << done, pixels.shape[1] << done, side)
    pixels = canvas.shrink(pixels, halvings - done)
    rgb = canvas.colours(canvas.centre_square(pixels, drawn, side, turn))
    return rgb if port.fits(rgb.shape) else (rgb @ canvas.LUMA)[..., None]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    with path.open("rb") as stream, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about odd metadata, or a large photo
        try:
            with Image.open(stream, formats=formats) as file:
                yield file
        except UnidentifiedImageError:
            raise ValueError(f"it is not an image in one of {', '.join(formats)}") from None
        except (OSError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
            raise ValueError(f"the image cannot be read: {error}") from None


def _shrink_while_decoding(file: Image.Image, halvings: int) -> int:
    """Have a JPEG's decoder do the halvings, where a browser would. Returns how many it did."""
    if file.format not in ("JPEG", "MPO"):
        return 0
    components = getattr(file, "layer", [])  # each with its sampling across and down
    across, down = (JPEG_BLOCK * max(part[axis] for part in components) for axis in (1, 2))
    if file.width % across or file.height % down or 1 << halvings > JPEG_BLOCK:
        return 0
    file.draft(None, (file.width >> halvings, file.height >> halvings))
    return halvings


def _decoded(file: Image.Image) -> Array:
    """The first frame as 8-bit sRGB, with a fourth channel if any of it can be clear."""
    image = file
    if file.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        image = Image.fromarray((np.asarray(file).clip(0, 65535) >> 8).astype(np.uint8))
        if (clear := file.info.get("transparency")) is not None:
            image.putalpha(Image.fromarray(np.asarray(file) != clear).convert("L"))
    elif file.mode == "F":
        raise ValueError("its pixels are floats, of no known range: save them as .npy")
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    if (profile := file.info.get("icc_profile")) and file.mode in ("RGB", "RGBA", "P"):
        image = _in_srgb(image, profile)
    return np.asarray(image)


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """Phones save wider colours than sRGB has, and say so in a profile."""
    from PIL import ImageCms

    try:
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), srgb) or image
    except ImageCms.PyCMSError:  # viewers also ignore a profile that is damaged
        return image


def _turn(file: Image.Image) -> Turn:
    """Ask after decoding: some formats turn themselves, and then drop the tag."""
    return TURNS.get(file.getexif().get(ExifTags.Base.Orientation, 1), Turn())


def _upright(pixels: Array, turn: Turn) -> Array:
    return (pixels.swapaxes(0, 1) if turn.swap else pixels)[:: turn.rows, :: turn.columns]
