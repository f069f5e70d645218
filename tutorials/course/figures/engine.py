"""Drawing the route that an op takes through the engine, and the calls on a tape."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import FancyBboxPatch

from course.plotting import BLUE, GREY, ORANGE, plt
from minitf import Tensor
from minitf.core.tape import Tape

Point = tuple[float, float]


def draw_route() -> None:
    """The five stops of `tf.sin(x)`."""
    _, panel = plt.subplots(figsize=(8.5, 3))
    _box(panel, (0, 1), "1. the function", "tf.sin(x)\nchecks its argument", BLUE)
    _box(panel, (1, 1), "2. the primitive", "_sin\nhas a forward and a rule", BLUE)
    _box(panel, (2, 1), "3. the kernel", "loops over storage\nand knows no calculus", BLUE)
    _box(panel, (1, 0), "4. the tape", "writes the call down:\nop, inputs, output", BLUE)
    _box(panel, (0, 0), "5. the rule", "dy * cos(x)\nruns on the way back", ORANGE)
    _arrow(panel, (0.38, 1), (0.62, 1), BLUE)
    _arrow(panel, (1.38, 1.08), (1.62, 1.08), BLUE)
    _arrow(panel, (1.62, 0.92), (1.38, 0.92), BLUE)
    _arrow(panel, (1, 0.68), (1, 0.32), BLUE)
    _arrow(panel, (0.62, 0), (0.38, 0), ORANGE)
    _arrow(panel, (0, 0.32), (0, 0.68), ORANGE)
    panel.text(1.03, 0.5, "if one is recording", va="center", size=9, color=GREY)
    panel.text(0.03, 0.5, "is made of ops too", va="center", size=9, color=GREY)
    panel.text(0.5, 0.06, "later", ha="center", size=9, color=GREY)
    panel.set(xlim=(-0.42, 2.42), ylim=(-0.36, 1.36))
    panel.axis("off")
    plt.show()


def draw_tape(tape: Tape, **tensors: Tensor) -> None:
    """A box for each call. `tensors` gives names, and a tensor without one is shown by value."""
    names = {tensor: name for name, tensor in tensors.items()}
    last = len(tape.calls) - 1
    _, panel = plt.subplots(figsize=(2.5 * len(tape.calls), 2))
    for i, call in enumerate(tape.calls):
        inputs = ", ".join(_name(x, names) for x in call.inputs)
        detail = f"in: {inputs}\nout: {_name(call.output, names)}"
        _box(panel, (i, 0), f"calls[{i}]: {call.primitive.name}", detail, GREY)
    _arrow(panel, (-0.38, 0.42), (last + 0.38, 0.42), BLUE)
    _arrow(panel, (last + 0.38, -0.42), (-0.38, -0.42), ORANGE)
    panel.text(last / 2, 0.48, "record appends", ha="center", color=BLUE)
    panel.text(last / 2, -0.48, "backward pops", ha="center", va="top", color=ORANGE)
    panel.set(xlim=(-0.42, last + 0.42), ylim=(-0.65, 0.65))
    panel.axis("off")
    plt.show()


def _name(tensor: Tensor, names: Mapping[Tensor, str]) -> str:
    return names.get(tensor) or np.array2string(tensor.numpy(), precision=2)


def _box(panel: Axes, centre: Point, title: str, detail: str, colour: str) -> None:
    x, y = centre
    corner, fill = (x - 0.36, y - 0.29), to_rgba(colour, 0.1)
    panel.add_patch(FancyBboxPatch(corner, 0.72, 0.58, "round,pad=0.02", fc=fill, ec=colour))
    panel.text(x, y + 0.16, title, ha="center", va="center", weight="bold")
    panel.text(x, y - 0.1, detail, ha="center", va="center", size=9)


def _arrow(panel: Axes, start: Point, end: Point, colour: str) -> None:
    panel.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": colour})
