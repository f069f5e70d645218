"""Pictures of every kind, for any model and for Teachable Machine's."""

import base64
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

import minitf as tf
from minitf.cli import reading
from minitf.cli.ports import Port
from minitf.cli.reading import images
from tests.cli.models import save_echo
from tests.visual.test_page import browser  # noqa: F401

TEACHABLE_MACHINE = {"packageName": "@teachablemachine/image"}


def noise(width, height, channels=3):
    """The hardest picture to resample alike, since every pixel differs from the next."""
    rng = np.random.default_rng(0)
    return Image.fromarray(rng.integers(0, 256, [height, width, channels], dtype=np.uint8))


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return {"exif": exif}


def swapped_red_and_green():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"????").replace(b"gXYZ", b"rXYZ").replace(b"????", b"gXYZ")


@pytest.mark.parametrize(
    ("mode", "colour", "saving", "usual", "in_browser"),
    [
        ("RGB", (255, 51, 0), {}, [255, 51, 0], [255, 51, 0]),
        ("L", 51, {}, [51] * 3, [51] * 3),
        ("1", 1, {}, [255] * 3, [255] * 3),
        ("P", (255, 51, 0), {}, [255, 51, 0], [255, 51, 0]),
        ("I;16", 51 * 257, {}, [51] * 3, [51] * 3),
        ("RGBA", (9, 9, 9, 0), {}, [255] * 3, [0] * 3),
        ("RGBA", (255, 0, 0, 51), {}, [255, 204, 204], [255, 0, 0]),
        ("RGB", (255, 0, 0), {"icc_profile": swapped_red_and_green()}, [0, 255, 0], [0, 255, 0]),
        ("RGB", (255, 0, 0), {"icc_profile": b"damaged"}, [255, 0, 0], [255, 0, 0]),
    ],
)
def test_colours(minitf, mode, colour, saving, usual, in_browser):
    Image.new(mode, (5, 3), colour).save("x.png", **saving)
    save_echo(1, 1, 3)
    np.testing.assert_allclose(np.ravel(minitf.values("m x.png")) * 255, usual, atol=1e-3)
    save_echo(1, 1, 3, **TEACHABLE_MACHINE)
    values = np.ravel(minitf.values("m x.png"))
    np.testing.assert_allclose((values + 1) * 127, in_browser, atol=1e-3)


@pytest.mark.parametrize("metadata", [{}, TEACHABLE_MACHINE])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_are_turned_upright(minitf, orientation, metadata):
    save_echo(4, 4, 3, **metadata)
    noise(4, 6).save("x.jpg", **turned(orientation))
    with Image.open("x.jpg") as image:
        ImageOps.exif_transpose(image).save("upright.png")
    photo, upright = minitf.values("m x.jpg upright.png")
    assert photo == upright


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ([1, 3], "", [[0, 0.2, 1]]),
        ([None, None, 1], "--pixel-range -1 1", [[[-1], [-0.6], [1]]]),
        ([1, 3], "--pixel-range 1 0", [[1, 0.8, 0]]),
        ([1, 1], "--resize crop", [[0.2]]),
    ],
)
def test_options(minitf, shape, options, expected):
    save_echo(*shape)
    Image.fromarray(np.uint8([[0, 51, 255]])).save("x.png")
    np.testing.assert_allclose(minitf.values(f"m x.png {options}"), [expected], atol=1e-6)


def test_channels_first_for_a_model_that_rescales(minitf):
    tf.sequential([tf.layers.rescaling(scale=2, input_shape=[3, 2, 5])]).save("m")
    noise(5, 2).save("x.png")
    expected = np.asarray(noise(5, 2), float).transpose(2, 0, 1) * 2
    assert minitf.values("m x.png") == [expected.tolist()]


def test_a_folder_for_a_grey_model(minitf):
    save_echo(1, 1, 1, labels=["bright"], **TEACHABLE_MACHINE)
    Path("f/inner").mkdir(parents=True)
    for name in ("b.PNG", "inner/a.png", ".hidden.png"):
        Image.new("RGB", (3, 3), (0, 127, 0)).save(f"f/{name}")
    Path("f/notes.txt").write_text("no image")
    records = minitf.records("m f")
    assert [Path(record["file"]).name for record in records] == ["b.PNG", "a.png"]
    assert records[0]["scores"] == {"bright": pytest.approx(0.587 - 1)}


def test_a_folder_names_the_photos_that_it_leaves_out(minitf):
    save_echo(1, 1, 3)
    Path("f").mkdir()
    noise(4, 4).save("f/a.jfif", "JPEG")
    for name in ("b.HEIC", "c.heic"):
        Path("f", name).touch()
    warning, records = minitf.warning("m f")
    assert "b.HEIC and 1 more" in warning
    assert [Path(record["file"]).name for record in records] == ["a.jfif"]


def test_faults_are_named(minitf):
    noise(40, 40).save("x.png")
    save_echo(5)
    assert "x.png: it is an image" in minitf.error("predict m x.png")
    save_echo(2, 2, 3)
    os.truncate("x.png", 2000)
    assert "x.png: the image cannot be read" in minitf.error("predict m x.png")
    os.truncate("x.png", 0)
    assert "x.png: it is not an image" in minitf.error("predict m x.png")


def test_without_pillow(minitf, monkeypatch):
    save_echo(2, 2, 3)
    noise(2, 2).save("x.png")
    monkeypatch.delattr(reading, "images")
    monkeypatch.delitem(sys.modules, "minitf.cli.reading.images")
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert 'pip install ".[images]"' in minitf.error("predict m x.png")


DRAW = """async ([data, box]) => {
  const image = Object.assign(new Image(), { src: "data:image/png;base64," + data });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 224, height: 224 });
  const context = canvas.getContext("2d");
  context.drawImage(image, ...box);
  return context.getImageData(0, 0, 224, 224).data.join();
}"""


# Each box is where @teachablemachine/image 0.8.5 was seen to draw a picture of that size.
@pytest.mark.parametrize(
    ("name", "size", "saving", "box"),
    [
        ("small.png", (100, 75), {}, [-37, 0, 299, 224]),
        ("tall.png", (333, 517), {}, [0, -62, 225, 348]),
        ("clear.png", (500, 400, 4), {}, [-28, 0, 280, 225]),
        ("odd.png", (1001, 777), {}, [-32, 0, 289, 224]),
        ("large.png", (1500, 1500), {"compress_level": 0}, [0, 0, 225, 225]),
        ("blocks.jpg", (1280, 720), {}, [-87, 0, 399, 224]),
        ("turned.jpg", (801, 600), turned(6), [0, -38, 224, 300]),
    ],
)
def test_the_pixels_are_a_browser_s(browser, tmp_path, name, size, saving, box):  # noqa: F811
    path = tmp_path / name
    noise(*size).save(path, **saving)
    with browser.new_page() as page:
        text = page.evaluate(DRAW, [base64.b64encode(path.read_bytes()).decode(), box])
    theirs = np.array(text.split(","), float).reshape(224, 224, 4)[..., :3]
    ours = images.read_as_browser(path, Port("x", (None, 224, 224, 3), "float32"))
    assert np.abs(ours - theirs).mean() < 0.1  # of 255
