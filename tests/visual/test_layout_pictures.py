"""The positions that `explain_layout` shows are the ones NumPy finds."""

import re

import numpy as np
import pytest

import minitf as tf
from tests.visual.cell_helpers import AWKWARD, Listener, boxes, counting

VIEWS = {  # each applies to a tensor and to an array, with a remark that it should earn
    "plain": (lambda x: x, "Contiguous"),
    "transposed": (lambda x: x.T, "(transposed)"),
    "sliced": (lambda x: x[:, 1:, ::2], "step over"),
    "reversed": (lambda x: x[1, ::-1], "Axis 0 has a negative stride"),
    "column": (lambda x: x[0, :, 2], "step over"),
    "scalar": (lambda x: x[1, 2, 1], "position 21"),
    "high rank": (lambda x: x.reshape([2, 1, 3, 1, 2, 1, 2]), "i6"),
}


@pytest.mark.parametrize(("view", "remark"), VIEWS.values(), ids=VIEWS)
def test_positions_are_numpys(view, remark):
    expected = np.asarray(view(np.arange(24).reshape(2, 3, 4)))
    flat = expected.ravel().tolist()
    picture = tf.explain_layout(view(counting(2, 3, 4)))
    assert remark in str(picture) and repr(picture) == str(picture)
    assert re.findall(r"(\d+) @(\d+)", str(picture)) == [(str(p), str(p)) for p in flat]
    drawn = boxes(picture)
    grid, strip = drawn[:-24], drawn[-24:]
    assert [(box.text, box.note) for box in grid] == [(str(p), f"@{p}") for p in flat]
    assert [box.colour for box in grid] == [strip[p].colour for p in flat]
    assert len({box.colour for box in grid}) == len(flat)
    assert [p for p, box in enumerate(strip) if box.style != "unused"] == sorted(flat)
    if expected.ndim:
        (letters, formula), (_, worked) = re.findall(r"t\[(.*)\] is at position (.*)", str(picture))
        assert eval(worked.replace("=", "=="))
        for index in np.ndindex(expected.shape):
            assert eval(formula, dict(zip(letters.split(", "), index))) == expected[index]


def test_storage_says_who_reads_it():
    assert [b.note for b in boxes(tf.explain_layout(counting(2, 2).T))[4:]] == [
        *("[0,0]", "[1,0]", "[0,1]", "[1,1]")
    ]
    picture = tf.explain_layout(tf.broadcast_to(counting(2), [3, 2]))
    assert [box.note for box in boxes(picture)] == ["@0", "@1"] * 3 + ["3 uses"] * 2
    assert "Axis 0 has stride 0" in str(picture)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 10**6, 10**6)])
def test_empty(shape):
    picture = tf.explain_layout(tf.zeros(shape))
    assert "no elements" in str(picture) and boxes(picture) == []


@pytest.mark.parametrize("shape", [(2000, 1000), (2,) * 20, (1,) * 63 + (99,)])
def test_large_tensors_are_shortened(shape):
    picture = tf.explain_layout(counting(*shape).T)
    grid = [box for box in boxes(picture) if box.note]
    assert f"Shortened: {len(grid)} of {np.prod(shape):,} values" in str(picture)
    assert all(box.text == f"{int(box.note[1:]):.4g}" for box in grid)
    assert len(picture.to_svg()) < 50_000


def test_names_and_strings_stay_text_and_nothing_is_recorded():
    variable = tf.variable([AWKWARD], name=AWKWARD)
    with Listener() as listener:
        picture = tf.explain_layout(variable)
    assert listener.heard == []
    assert str(picture).startswith(r"Variable '</svg><b>&\x00\ud800<!--' of string")
    assert boxes(picture)[0].text.startswith("'</svg><b>&")


def test_save_and_display(tmp_path):
    picture = tf.explain_layout([1, 2])
    for name, form in [("a.svg", picture.toSvg()), ("a.html", "<svg"), ("a.txt", str(picture))]:
        picture.save(tmp_path / name)
        assert form in (tmp_path / name).read_text(encoding="utf-8")
    assert picture.to_svg() in picture._repr_html_()
    with pytest.raises(ValueError, match=r"end in \.svg"):
        picture.save(tmp_path / "a.png")
    with pytest.raises(TypeError, match="be a path"):
        picture.save(1)


def test_bad_input():
    x = tf.ones([2])
    x.dispose()
    for bad in (x, None):
        with pytest.raises((TypeError, ValueError), match="'t' passed to 'explainLayout'"):
            tf.explain_layout(bad)
