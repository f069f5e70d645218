"""Folders of images as people have them, and the same pixels from `minitf predict`."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import minitf as tf
from minitf.cli import main

image_folder = tf.datasets.image_folder
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names):
    """Files under f/. The nth is grey of level n, whatever its name says."""
    for level, name in enumerate(names):
        Path("f", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (3, 2), level).save(Path("f", name), "PNG")


def pets(cats=6, dogs=4):
    make(*[f"cat/{i:02}.png" for i in range(cats)], *[f"dog/{i:02}.png" for i in range(dogs)])


def levels(photos):
    return [int(level) for images, _ in photos for level in images[:, 0, 0, 0].array()]


def names(photos):
    return [path.relative_to(photos.folder).as_posix() for path in photos.file_paths]


def test_batches():
    pets()
    photos = image_folder("f", [4, 5], 4)
    assert (len(photos), photos.class_names, photos.labels) == (
        3,
        ["cat", "dog"],
        [0] * 6 + [1] * 4,
    )
    batches = list(photos)
    assert [x.shape for x, _ in batches] == [(4, 4, 5, 3), (4, 4, 5, 3), (2, 4, 5, 3)]
    for images, labels in batches:
        assert (images.dtype, labels.dtype) == ("float32", "int32")
        assert (images[:, 0, 0, 0] >= 6).cast("int32").array() == labels.array()
    assert levels(photos.in_order()) == list(range(10))


@pytest.mark.parametrize(
    ("mode", "labels"), [("categorical", [[1, 0], [0, 1]]), ("binary", [[0], [1]])]
)
def test_label_modes(mode, labels):
    pets(1, 1)
    [(_, found)] = image_folder("f", 1, shuffle=False, label_mode=mode)
    assert found.array() == labels


@pytest.mark.parametrize("seed", [None, 3])
def test_each_epoch_has_a_new_order_that_a_seed_repeats(seed):
    pets()
    runs = []
    for attempt in range(2):
        tf.set_seed(0 if seed is None else attempt)
        photos = image_folder("f", 1, 3, seed=seed)
        runs.append([levels(photos), levels(photos)])
    assert runs[0] == runs[1] and runs[0][0] != runs[0][1]
    assert sorted(runs[0][0]) == sorted(runs[0][1]) == list(range(10))


def test_a_split_takes_its_share_of_each_class_and_is_always_the_same():
    pets(20, 10)
    training, validation = image_folder("f", 1, seed=1).split(0.2)
    assert validation.labels == [0] * 4 + [1] * 2
    assert sorted(levels(training) + levels(validation)) == list(range(30))
    assert levels(validation) == sorted(levels(validation)) != [0, 1, 2, 3, 20, 21]
    os.rename("f", "moved")
    assert names(image_folder("moved", 1, seed=2).split(0.2)[1]) == names(validation)
    assert image_folder("moved", 1).split(0.999)[0].labels == [0, 1]
    with pytest.raises(ValueError, match="on each side"):
        image_folder("moved", 1).split(0.01)


def test_clutter_is_passed_over():
    wanted = ["Zebra/1.JPG", "cafe\u0301/2024/may/1.Png", "猫/写真 1.jpeg"]
    clutter = [
        ".DS_Store",
        "Zebra/Thumbs.db",
        "Zebra/._1.JPG",
        "__MACOSX/Zebra/._1.JPG",
        "notes.txt",
    ]
    clutter += [".ipynb_checkpoints/1.png", "猫/.ipynb_checkpoints/1.png", "猫/@eaDir/1/small.jpg"]
    make(*wanted, *clutter)
    photos = image_folder("f", 1, shuffle=False)
    assert (photos.class_names, levels(photos)) == (["Zebra", "café", "猫"], [0, 1, 2])


@pytest.mark.parametrize("name", ["loose.png", "cat/phone.HEIC"])
def test_an_image_that_is_left_out_is_named(name):
    make("cat/1.png", "dog/1.png", name)
    with pytest.warns(UserWarning, match=f"left out .*{Path(name).name}"):
        assert names(image_folder("f", 1)) == ["cat/1.png", "dog/1.png"]


@needs_links
def test_links():
    make("cat/1.png", "cat/2.png", "../store/dog/1.png", "../store/private/1.png")
    links = {"f/dog": "store/dog", "f/self": "f", "f/up": ".", "f/cat/loop": "f/cat"}
    links |= {"f/cat/friend": "f/dog", "store/dog/up": "store", "f/cat/3.png": "f/cat/1.png"}
    for link, target in links.items():
        Path(link).symlink_to(Path(target).absolute())
    photos = image_folder("f", 1)
    assert names(photos) == ["cat/1.png", "cat/2.png", "cat/3.png", "dog/1.png"]
    training, validation = photos.split(0.5)
    assert not set(levels(training)) & set(levels(validation))
    Path("f/cat/4.png").symlink_to("4.png")
    with pytest.raises(ValueError, match=r"4\.png is a link that leads nowhere"):
        image_folder("f", 1)


def test_class_names_choose_and_order_the_classes():
    make("cat/1.png", "dog/1.png", "other/1.png")
    assert levels(image_folder("f", 1, class_names=["dog", "cat"], shuffle=False)) == [1, 0]
    assert image_folder("f", 1, class_names=["ant", "other", "dog", "cat"]).labels == [1, 2, 3]


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        (["1.png"], {}, "a folder of images for each class"),
        (["cat/1.png", "dog/1.png", "New folder/.DS_Store"], {}, "no images in .*New folder"),
        (["pets/cat/1.png", "pets/dog/1.png"], {}, r"would be \['pets'\]"),
        (["train/cat/1.png", "test/cat/1.png"], {}, r"would be \['test', 'train'\]"),
        (["cat/1.png", "dog/1.png"], {"class_names": ["cat", "dgo"]}, "dgo"),
        (["cat/1.png", "dog/1.png"], {"class_names": ["cat", "cat"]}, "each class once"),
        (["a/1.png", "b/1.png", "c/1.png"], {"label_mode": "binary"}, "3 classes"),
        (["cat/1.png", "dog/1.png"], {"pixel_range": [1, 1]}, "pixel_range"),
        (["cat/1.png", "dog/1.png"], {"color_mode": "grey"}, "color_mode"),
    ],
)
def test_mistakes_are_named(files, settings, words):
    make(*files)
    with pytest.raises(ValueError, match=words):
        image_folder("f", 1, **settings)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "gif", "bmp", "tif"])
def test_a_truncated_file_is_named_when_its_batch_is_read(suffix):
    pets(1, 1)
    path = Path(f"f/dog/cut.{suffix}")
    noise(3).save(path)
    for share in (0.6, 0.1, 0):
        os.truncate(path, int(path.stat().st_size * share))
        batches = iter(image_folder("f", 1, 2, shuffle=False))
        next(batches)
        with pytest.raises(ValueError, match=rf"cut\.{suffix}: "):
            next(batches)


def test_without_pillow(monkeypatch):
    monkeypatch.delitem(sys.modules, "minitf.datasets.decoding", raising=False)
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(ImportError, match="pip install pillow"):
        image_folder("f", 1)


def noise(channels):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (23, 37, channels), np.uint8))


def classifier(shape=(1, 1, 3), classes=2):
    L = tf.layers
    layers = [L.random_flip(), L.global_average_pooling2d(), L.dense(classes, "softmax")]
    model = tf.sequential([tf.input(shape), *layers])
    model.compile(tf.train.sgd(0.001), "sparse_categorical_crossentropy")
    return model


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ([4, 6, 3], {}),
        ([4, 6, 1], {"color_mode": "grayscale", "pixel_range": [-1, 1], "file_range": [0, 4095]}),
        ([None, None, None], {"color_mode": "rgba", "crop_to_aspect_ratio": True}),
    ],
)
def test_the_command_gives_a_fitted_model_the_same_pixels(capsys, shape, settings):
    make("a/plain.png", "b/plain.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    noise(3).save("f/a/turned.jpg", exif=exif)
    noise(4).save("f/a/clear.png")
    noise(3).convert("CMYK").save("f/a/print.jpg")
    noise(3).convert("L").save("f/b/grey.jpg")
    noise(3).convert("P").save("f/b/palette.gif")
    Image.fromarray(np.asarray(noise(3))[..., 0] * np.uint16(99)).save("f/b/deep.png")
    photos = image_folder("f", [4, 6], 3, **settings)
    model = classifier(photos.image_shape)
    model.fit(photos, verbose=0)
    echo = tf.sequential([tf.input(shape), tf.layers.activation("linear")])
    echo.metadata |= model.metadata
    echo.save("echo")
    assert main(["predict", "echo", "f", "-f", "json"]) == 0
    seen = [next(iter(x["outputs"].values())) for x in json.loads(capsys.readouterr().out)]
    np.testing.assert_array_equal(np.float32(seen), echo.predict(photos).numpy())
    model.save("model")
    assert main(["predict", "model", "f/a/plain.png"]) == 0
    assert capsys.readouterr().out.split()[:4] == ["file", "label", "a", "b"]


def test_a_model_refuses_a_folder_that_means_something_else():
    make("ant/1.png", "cat/1.png", "dog/1.png")
    model = classifier(classes=3)
    model.fit(image_folder("f", 1), verbose=0)
    model.fit(image_folder("f", 1, class_names=["ant", "cat"]), verbose=0)
    assert model.metadata["labels"] == ["ant", "cat", "dog"]
    lacking = image_folder("f", 1, class_names=["cat", "dog"])
    for attempt in (model.fit, model.evaluate):
        with pytest.raises(ValueError, match="'cat' is class 1"):
            attempt(lacking)
    with pytest.raises(ValueError, match="'cat' is class 1"):
        model.fit(image_folder("f", 1), validation_data=lacking)
    with pytest.raises(ValueError, match="pixelRange"):
        model.predict(image_folder("f", 1, pixel_range=[0, 1]))


def test_training_resumes_exactly():
    pets()
    tf.set_seed(0)
    model = classifier()
    model.fit(image_folder("f", 1, 3), verbose=0)
    model.save("model", include_optimizer=True)
    more = {"epochs": 3, "initial_epoch": 1, "verbose": 0}
    expected = model.fit(image_folder("f", 1, 3), **more).history
    assert tf.load_model("model").fit(image_folder("f", 1, 3), **more).history == expected
