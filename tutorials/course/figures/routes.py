"""The routes by which a gradient reaches an input."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

import minitf as tf
from course.plotting import BLUE, GREEN, GREY, ORANGE, plt

Point = tuple[float, float]


def _graph(
    panel: Axes, boxes: Mapping[str, Point], arrows: list[tuple[str, str, str, float]]
) -> None:
    """Each arrow is (the box that it leaves, the box that it reaches, its colour, its bend)."""
    frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": GREY}
    drawn = {
        text: panel.text(*at, text, ha="center", va="center", bbox=frame)
        for text, at in boxes.items()
    }
    for start, end, colour, bend in arrows:
        style = {
            "arrowstyle": "-|>",
            "color": colour,
            "linewidth": 1.8,
            "connectionstyle": f"arc3,rad={bend}",
            "patchA": drawn[start].get_bbox_patch(),
            "patchB": drawn[end].get_bbox_patch(),
        }
        panel.annotate("", boxes[end], boxes[start], arrowprops=style)
    panel.axis("off")


def draw_batch_norm_routes() -> None:
    """The three ways from x to y."""
    x, mean, c, v = "x", "m = mean(x)", "c = x - m", "v = mean(c²)"
    sigma, y = r"$\sigma = \sqrt{v + \varepsilon}$", r"y = c / $\sigma$"
    _, panel = plt.subplots(figsize=(8, 2.2))
    boxes = {x: (0, 1), mean: (1, 0), c: (2, 1), v: (2.9, 0), sigma: (4.4, 0), y: (5.3, 1)}
    arrows = [(x, c, BLUE), (c, y, BLUE), (x, mean, GREEN), (mean, c, GREEN)]
    arrows += [(c, v, ORANGE), (v, sigma, ORANGE), (sigma, y, ORANGE)]
    _graph(panel, boxes, [(*arrow, 0) for arrow in arrows])
    panel.text(3.65, 1.1, "direct", color=BLUE, ha="center")
    panel.text(1, -0.45, "through the mean", color=GREEN, ha="center")
    panel.text(3.65, -0.45, "through the variance", color=ORANGE, ha="center")
    panel.set(xlim=(-0.3, 5.9), ylim=(-0.55, 1.35))
    plt.show()


def draw_slope_tables(tables: Mapping[str, tf.Tensor]) -> None:
    """Square tables of dy[i] / dx[j], on one scale of colour."""
    largest = max(np.abs(table.numpy()).max() for table in tables.values())
    _, panels = plt.subplots(1, len(tables), sharey=True, figsize=(9, 2.7))
    for panel, (title, table) in zip(panels, tables.items()):
        panel.imshow(table.numpy(), cmap="RdBu_r", vmin=-1.8 * largest, vmax=1.8 * largest)
        for (i, j), slope in np.ndenumerate(table.numpy()):
            panel.text(j, i, f"{slope:z.2f}", ha="center", va="center", fontsize=9)
        places = range(table.shape[0])
        panel.set_xticks(places, [f"x[{j}]" for j in places])
        panel.set_yticks(places, [f"y[{i}]" for i in places])
        panel.set(title=title)
    plt.show()


def draw_alias() -> None:
    """x + y when y is x itself, and when y is an alias of x."""
    _, (same, apart) = plt.subplots(1, 2, figsize=(8, 2.2))
    both, total, alias = "x, and also y", "x + y", "y, an alias"
    arrows = [(both, total, ORANGE, 0.3), (both, total, ORANGE, -0.3)]
    _graph(same, {both: (0, 0.5), total: (2, 0.5)}, arrows)
    same.set(title="One tensor: two routes from y")
    arrows = [("x", total, GREY, 0), ("x", alias, GREY, 0), (alias, total, ORANGE, 0)]
    _graph(apart, {"x": (0, 0.9), alias: (1, 0.1), total: (2, 0.9)}, arrows)
    apart.set(title="With an alias: one route from y")
    for panel in (same, apart):
        panel.set(xlim=(-0.6, 2.6), ylim=(-0.2, 1.2))
    plt.show()
