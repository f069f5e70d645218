"""The command on Keras and ONNX files."""

from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("h5py")
pytest.importorskip("onnxruntime")
Image = pytest.importorskip("PIL.Image")

from tests.io.keras import writing  # noqa: E402
from tests.io.onnx.building import parsed  # noqa: E402

COLOUR = np.array([255, 127, 0])


@pytest.fixture(autouse=True)
def photo(minitf):
    Image.new("RGB", (6, 5), tuple(COLOUR.tolist())).save("a.png")


def save_onnx(text, **metadata):
    model = parsed(text, opset=17)
    for key, value in metadata.items():
        model.metadata_props.add(key=key, value=value)
    Path("m.onnx").write_bytes(model.SerializeToString())


def save_mean_colour(shape="N, 3, 6, 6", type="float", **metadata):
    body = "f = Cast<to=1>(x) y = ReduceMean<axes=[2, 3], keepdims=0>(f)"
    save_onnx(f"g ({type}[{shape}] x) => (float[N, 3] y) {{ {body} }}", **metadata)


def test_teachable_machine(minitf):
    data = writing.teachable_machine(Path("keras_model.h5")).read_bytes()
    Path("labels.txt").write_text("0 Red\n1 Green\n")
    writing.write_zip("tm.zip", {"keras_model.h5": data, "labels.txt": "0 Red\n1 Green\n"})
    for model in ("keras_model.h5", ".", "tm.zip"):
        (record,) = minitf.records(f"{model} a.png")
        assert record["scores"] == pytest.approx({"Red": 255 / 127 - 1, "Green": 0}, abs=1e-6)
        assert "Labels: Red, Green" in minitf(f"summary {model}")
    assert "being read" in minitf.error("predict keras_model.h5 a.png -o labels.txt", 2)


def test_custom_objects(minitf):
    layers = [writing.record("Lambda", "lambda", function=["", None, None])]
    layers += [writing.record("Twice", "t")]
    writing.write_h5("m.h5", writing.stack(*layers), {})
    np.save("x.npy", writing.X)
    assert "--custom-objects" in minitf.error("summary m.h5")
    Path("own.py").write_text(
        "import minitf as tf\n"
        "class Twice(tf.layers.Layer):\n"
        "    def call(self, x): return 2 * x\n"
        "custom_objects = {'lambda': lambda x: x + 1}\n"
        "assert __name__ != '__main__'\n"
    )
    assert minitf.values("m.h5 x.npy --custom-objects own.py") == [[4, -2]]
    assert "(None, 2)" in minitf("export m.h5 m.onnx --custom-objects own.py")
    assert minitf.values("m.onnx x.npy") == [[4, -2]]
    Path("own.py").write_text("import no_such_module")
    assert "own.py: running it raised" in minitf.error("summary m.h5 --custom-objects own.py")


@pytest.mark.parametrize(
    ("model", "options", "wanted"),
    [
        ({}, "--pixel-range -1 1", COLOUR / 127.5 - 1),
        ({}, "--mean 0.1,0.2,0.3 --std 0.5", (COLOUR / 255 - [0.1, 0.2, 0.3]) * 2),
        ({}, "--pixel-range 0 255 --mean 1,2,3 --bgr", (COLOUR - [1, 2, 3])[::-1]),
        ({"type": "uint8"}, "", COLOUR),
        ({"shape": "N, 3, H, W"}, "--pixel-range 0 255", COLOUR),
        ({"shape": "N, C, H, W"}, "--pixel-range 0 255 --shape 3,6,6", COLOUR),
        (
            {"Image.NominalPixelRange": "NominalRange_0_255", "Image.BitmapPixelFormat": "Bgr8"},
            "",
            COLOUR[::-1],
        ),
    ],
)
def test_an_onnx_image_model(minitf, model, options, wanted):
    save_mean_colour(**model)
    np.testing.assert_allclose(minitf.values(f"m.onnx a.png {options}"), [wanted], atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "options", "asked"),
    [
        ("N, 3, 6, 6", "", "--pixel-range"),
        ("N, 3, 6, 6", "--mean 120", "--pixel-range"),
        ("N, 3, 6, 6", "--mean 0.1,0.2", "each of 3 channels"),
        ("N, 3, 6, 6", "--std 0", "above 0"),
        ("N, C, H, W", "--pixel-range 0 1", "--shape"),
    ],
)
def test_nothing_is_guessed(minitf, shape, options, asked):
    save_mean_colour(shape)
    assert asked in minitf.error(f"predict m.onnx a.png {options}", 2)


@pytest.mark.parametrize(
    "metadata", [{"labels": '["it\'s", "g", "b"]'}, {"names": "{0: \"it's\", 1: 'g', 2: 'b'}"}]
)
def test_labels_in_the_metadata(minitf, metadata):
    save_mean_colour(type="uint8", **metadata)
    assert minitf.records("m.onnx a.png")[0]["label"] == "it's"


def test_the_labels_of_another_model(minitf):
    save_mean_colour(type="uint8")
    Path("labels.txt").write_text("cat\ndog")
    assert "2 labels are ignored" in minitf.warning("m.onnx a.png")[0]


def test_a_first_axis_of_steps(minitf):
    save_onnx("g (float[T, 1] x) => (float[T, 1] y) <int64 a = {0}> { y = CumSum(x, a) }")
    np.save("x.npy", np.ones([200, 1]))
    assert "--whole" in minitf.error("predict m.onnx x.npy")
    assert minitf.values("m.onnx x.npy --whole") == [[[n] for n in range(1, 201)]]


def test_inputs_with_no_batch_in_common(minitf):
    save_onnx("g (int64[N, 1] x, int64[2, N, 1] h) => (int64[2, N, 1] y) { y = Add(x, h) }")
    np.save("x.npy", [[1]]), np.save("h.npy", [[[10]], [[20]]])
    assert minitf.values("m.onnx h=h.npy x=x.npy") == [[[[11]], [[21]]]]
