"""Reading a picture back from its SVG."""

from collections import namedtuple
from xml.etree import ElementTree

import numpy as np

import minitf as tf
from minitf.core.recorders import Recorder

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = "</svg><b>&\0\ud800<!--"
Box = namedtuple("Box", "text note colour style x y width")


def boxes(picture):
    """Every box in the order drawn. They must lie inside the picture and apart from each other."""
    root = ElementTree.fromstring(picture.to_svg().encode())
    found = []
    for group in root.iter(SVG + "g"):
        rect, text, *note = group
        place = (float(rect.get(name)) for name in ("x", "y", "width"))
        note = note[0].text if note else ""
        found.append(Box(text.text, note, rect.get("fill"), group.get("class"), *place))
    for n, a in enumerate(found):
        assert 0 <= a.x < float(root.get("width")) - a.width
        assert 0 <= a.y < float(root.get("height")) - 40
        for b in found[:n]:
            assert abs(a.y - b.y) >= 40 or a.x >= b.x + b.width or b.x >= a.x + a.width
    return found


def counting(*shape):
    """A tensor in which each value is its own position in storage."""
    return tf.tensor(np.arange(np.prod(shape, dtype=int), dtype="float32").reshape(shape))


class Listener(Recorder):
    def __init__(self):
        super().__init__()
        self.heard = []

    def tracks(self, tensor):
        return True

    def record(self, call):
        self.heard.append(call)

    def record_read(self, tensor):
        self.heard.append(tensor)
