"""`minitf export` makes its example inputs from what a model declares."""

import runpy
from pathlib import Path

import pytest

from tests.cli.models import save_echo, save_graph, save_pair


def test_several_inputs(minitf):
    save_pair()
    assert "float32 (1, 2), float32 (1, 1)" in minitf("export m out.py")
    assert list(runpy.run_path("out.py")["predict"]([[1, 2]], [[3]])) == [[[1, 2, 3]], [[6]]]


@pytest.mark.parametrize(
    ("sizes", "options", "shape"),
    [
        ([-1, 3], "", (1, 3)),
        ([-1, 3], "--batch-size 4", (4, 3)),
        ([2, 3], "", (2, 3)),
        ([-1, -1, 3], "--shape 5,3", (1, 5, 3)),
        (None, "--shape x=5x3", (1, 5, 3)),
    ],
)
def test_shapes(minitf, sizes, options, shape):
    save_graph(sizes)
    assert f"takes float32 {shape}" in minitf(f"export m out.c {options}")


@pytest.mark.parametrize(
    ("sizes", "options", "cause"),
    [
        ([-1, -1, 3], "", "leaves sizes open"),
        ([-1, -1, 3], "--shape 5,4", "does not fit"),
        ([-1, -1, 3], "--shape z=5,3", "names ['x']"),
        ([-1, -1, 3], "--shape 0,3", "above 0"),
        ([2, 3], "--batch-size 4", "does not fit"),
    ],
)
def test_shapes_that_do_not_fit(minitf, sizes, options, cause):
    save_graph(sizes)
    assert cause in minitf.error(f"export m out.c {options}", 2)
    assert not Path("out.c").exists()


@pytest.mark.parametrize("model", ["onnx/m.onnx", "onnx"])
def test_a_model_is_not_exported_over_itself(minitf, model):
    save_echo(2)
    Path("onnx").mkdir()
    minitf("export m onnx/m.onnx")
    before = Path("onnx/m.onnx").stat().st_ino
    assert "the model itself" in minitf.error(f"export {model} ./onnx/m.onnx", 2)
    assert Path("onnx/m.onnx").stat().st_ino == before


def test_prefix(minitf):
    save_echo(2)
    minitf("export m out.c --prefix digits")
    assert "int digits_predict(" in Path("out.c").read_text()


@pytest.mark.parametrize("key", ["labels", "wordLabels"])
def test_the_labels_are_those_that_predict_shows(minitf, key):
    save_echo(2, **{key: ["yes", "no"]})
    minitf("export m out.py")
    assert runpy.run_path("out.py")["LABELS"] == ["yes", "no"]
