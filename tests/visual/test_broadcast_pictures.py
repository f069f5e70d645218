"""What `explain_broadcast` shows agrees with NumPy's broadcasting and with `tf.grads`."""

import re

import numpy as np
import pytest

import minitf as tf
from tests.visual.cell_helpers import AWKWARD, Listener, boxes, counting

PAIRS = [
    ((3, 1), (4,)),
    ((2, 3, 4), (3, 1)),
    ((), (3,)),
    ((), ()),
    ((2, 2), (2, 2)),
    ((1, 3), (3,)),
    ((2, 1, 3, 1), (2, 1, 2)),
    ((2, 1), (0,)),
]


@pytest.mark.parametrize("shapes", PAIRS, ids=str)
def test_values_and_ghosts_are_numpys(shapes):
    a, b = (counting(*shape) for shape in shapes)
    target = np.broadcast_shapes(*shapes)
    expected = []
    for x in (a, b):
        values = np.broadcast_to(x.numpy(), target).ravel().tolist()
        expected += [(f"{v:g}", v in values[:n]) for n, v in enumerate(values)]
    picture = tf.explain_broadcast(a, b)
    drawn = [box for box in boxes(picture)[3 * len(target) :] if "Σ" not in box.text]
    assert [(box.text, box.style == "ghost") for box in drawn] == expected
    assert str(picture).splitlines()[0].endswith(str(list(target)))
    assert len(re.findall(r"\(\d+\)", str(picture))) == sum(ghost for _, ghost in expected)


@pytest.mark.parametrize("shapes", PAIRS, ids=str)
def test_the_sums_shown_are_the_gradients(shapes):
    a, b = (counting(*shape) for shape in shapes)
    g = tf.tensor(np.random.default_rng(0).normal(size=(a + b).shape), dtype="float32")
    gradients = tf.grads(lambda a, b: ((a + b) * g).sum())([a, b])
    picture = tf.explain_broadcast(a, b)
    in_cells = []
    for name, x, gradient in zip("ab", (a, b), gradients):
        shown = eval(re.search(f"d_{name} = (.*)", str(picture))[1], {"g": g})
        np.testing.assert_allclose(shown.numpy(), gradient.numpy(), atol=1e-5, strict=True)
        in_cells += gradient.numpy().ravel().tolist() * (x.shape != g.shape)
    parts = [box.text[2:] for box in boxes(picture) if "Σ" in box.text]
    sums = [eval(part, {"g": g.numpy()}).sum() for part in parts]
    np.testing.assert_allclose(sums, in_cells, atol=1e-5)


def test_a_view_keeps_its_strides_and_offset():
    picture = tf.explain_broadcast(counting(6)[::-2], [[0], [0]])
    assert "strides [-2] → [0, -2]" in str(picture)
    first, repeat, summed = (boxes(picture)[n : n + 3] for n in (6, 9, 12))
    assert [box.text for box in repeat] == ["5", "3", "1"]
    assert all(a.colour == b.colour == c.colour for a, b, c in zip(first, repeat, summed))


def test_a_huge_result_is_never_made():
    picture = tf.explain_broadcast(tf.ones([10**6, 1]), tf.ones([10**6]))
    assert "of 1,000,000,000,000 values" in str(picture) and "1,000,000 times" in str(picture)
    assert len(boxes(picture)) < 100


def test_strings_stay_text_and_nothing_is_recorded():
    variable = tf.variable([1.0, 2.0])
    with Listener() as listener:
        picture = tf.explain_broadcast([AWKWARD], variable)
    assert listener.heard == []
    assert "Strings have no gradient" in str(picture)
    assert boxes(picture)[3].text.startswith("'</svg><b>&")


def test_bad_input():
    with pytest.raises(ValueError, match=r"shapes \(2,\) and \(3,\) do not broadcast"):
        tf.explain_broadcast([1, 2], [1, 2, 3])
    with pytest.raises((TypeError, ValueError), match="'b' passed to 'explainBroadcast'"):
        tf.explain_broadcast(1, None)
