"""Each page of an image file as an example, prepared as the model's own images were."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from minitf.cli.arguments import UsageError
from minitf.cli.models import is_from_onnx
from minitf.cli.reading import canvas, expectations
from minitf.cli.signature import Array, TensorSpec
from minitf.datasets import decoding
from minitf.datasets.decoding import MODES, Levels, Turn
from minitf.datasets.decoding import pages_of as pages_of
from minitf.io.metadata import is_teachable_machine_image

if TYPE_CHECKING:
    from PIL import Image

JPEG_BLOCK = 8


def examples(
    path: Path, pages: list[int], spec: TensorSpec, model: Any, options: argparse.Namespace
) -> Iterator[Array]:
    """An option goes before what `fit` noted in the metadata, and that before any default."""
    resize, levels, shape = _noted(model.metadata)
    resize, levels = options.resize or resize, options.file_range or levels
    black, white = _pixel_range(model, spec, options)
    is_bgr = options.bgr or str(model.metadata.get("Image.BitmapPixelFormat")).lower()[:3] == "bgr"
    if is_from_onnx(model) and spec.example_shape in (None, (None, None, None)):
        raise UsageError(
            f"{spec} does not show where its channels go: add an option such as "
            "--shape 3,224,224 or --shape 224,224,3"
        )
    for page in decoding.opened_at(path, pages):
        if is_teachable_machine_image(model) and not resize:
            pixels = read_as_browser(page, spec, levels)
        else:
            pixels = read_resized(page, spec, resize == "crop", levels, shape)
        pixels = np.rint(pixels) if spec.dtype.startswith("int") else pixels
        pixels = _standardized(decoding.in_range(pixels, black, white), options)
        if is_bgr and pixels.ndim == 3 and pixels.shape[2] >= 3:
            pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
        yield spec.cast(pixels.transpose(2, 0, 1) if _is_channels_first(spec) else pixels)


def _pixel_range(model: Any, spec: TensorSpec, options: argparse.Namespace) -> tuple[float, float]:
    known = options.pixel_range or expectations.pixel_range(model, spec)
    if not known and not (options.mean or options.std):
        raise UsageError(
            "this ONNX model does not say how its images were scaled. Add --pixel-range, such as "
            "0 1, -1 1 or 0 255; or, for most of torchvision's and timm's, "
            "--mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"
        )
    black, white = known or (0, 1)
    if any(not min(black, white) <= mean <= max(black, white) for mean in options.mean or ()):
        raise UsageError(f"--mean is outside {black:g} to {white:g}, so give a --pixel-range too")
    return black, white


def _standardized(pixels: Array, options: argparse.Namespace) -> Array:
    if not (options.mean or options.std):
        return pixels
    mean, std = options.mean or [0], options.std or [1]
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if {len(mean), len(std)} - {1, channels}:
        raise UsageError(
            f"--mean and --std need one number, or one for each of {channels} channels"
        )
    return np.asarray((pixels - np.array(mean)) / np.array(std))


def _is_channels_first(spec: TensorSpec) -> bool:
    shape = spec.example_shape or ()
    return len(shape) == 3 and shape[0] in MODES and shape[2] not in MODES


def _noted(metadata: dict[str, Any]) -> tuple[str | None, Levels, list[Any]]:
    """How `image_folder` read the images that the model was fitted on."""
    if (noted := metadata.get("imageReading")) is None:
        return None, None, [None] * 3
    match noted:
        case {"resize": "stretch" | "crop", "shape": [int(height), int(width), 1 | 3 | 4]}:
            is_modest = min(height, width) > 0 and height * width <= decoding.MOST_PIXELS
            if is_modest and _are_levels(levels := noted.get("fileRange")):
                return noted["resize"], levels, noted["shape"]
    example = '{"resize": "crop", "shape": [64, 64, 3], "fileRange": [0, 4095]}'
    raise ValueError(f'"imageReading" in the model\'s metadata must be like {example}')


def _are_levels(value: Any) -> bool:
    match value:
        case [int() | float() as black, int() | float() as white]:
            return 0 < abs(white - black) < math.inf
    return value is None


def read_resized(
    file: Image.Image, spec: TensorSpec, crop: bool, levels: Levels, usual: list[Any]
) -> Array:
    """Values from 0 to 255 with the channels last. Sizes left open are the `usual` ones."""
    shape = spec.example_shape or (None, None, 3)
    layout = (
        (*shape[1:], shape[0]) if _is_channels_first(spec) else (*shape, 1)[: max(len(shape), 3)]
    )
    if spec.example_shape == () or len(layout) != 3 or layout[2] not in (None, *MODES):
        raise ValueError(f"it is an image, which {spec} does not take")
    pixels = decoding.resized(file, [a or b for a, b in zip(layout, usual)], crop, levels)
    return pixels if len(shape) == 3 else pixels[..., 0]


def read_as_browser(file: Image.Image, spec: TensorSpec, levels: Levels) -> Array:
    """Values from 0 to 255: the centre square, as Teachable Machine's library draws it."""
    side = spec.shape[1] if spec.shape and len(spec.shape) == 4 else None
    if not side or spec.example_shape not in ((side, side, 1), (side, side, 3)):
        raise ValueError(f"Teachable Machine's models take square images, unlike {spec}")
    with decoding.guarded():
        height, width = file.height, file.width
        halvings = canvas.halvings(height, width, side)
        done = _shrink_while_decoding(file, halvings)
        pixels = decoding.decoded(file, levels)
        turn = (
            Turn() if file.format == "WEBP" else decoding.turn_of(file)
        )  # Chromium does not turn a WebP
    if pixels.ndim == 2:
        pixels = np.rint(pixels).astype(np.uint8)[..., None].repeat(3, axis=2)
    if pixels.shape[2] == 4:
        pixels = canvas.premultiplied(pixels)
    if not done:  # a TIFF turns itself as it is decoded
        height, width = pixels.shape[:2]
    drawn = canvas.covering_size(height, width, side)
    pixels = canvas.shrink(pixels, halvings - done)
    rgb = canvas.colours(canvas.centre_square(pixels, drawn, side, turn))
    return rgb if spec.fits(rgb.shape) else (rgb @ canvas.LUMA)[..., None]


def _shrink_while_decoding(file: Image.Image, halvings: int) -> int:
    """Have a JPEG's decoder do the halvings, where a browser would. Returns how many it did."""
    if file.format not in ("JPEG", "MPO"):
        return 0
    components = getattr(file, "layer", [])  # each with its sampling across and down
    across, down = (JPEG_BLOCK * max(part[axis] for part in components) for axis in (1, 2))
    if decoding.is_large(file):
        halvings = min(halvings, JPEG_BLOCK.bit_length() - 1)
    elif file.width % across or file.height % down or 1 << halvings > JPEG_BLOCK:
        return 0
    file.draft(None, (file.width >> halvings, file.height >> halvings))
    return halvings
