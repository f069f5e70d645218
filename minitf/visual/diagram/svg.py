"""The tape as an SVG picture."""

from __future__ import annotations

import functools
import html
import importlib.resources
import itertools
import math
from collections.abc import Sequence

from minitf.core.errors import bad_argument, describe
from minitf.support.text import clipped
from minitf.visual.diagram import cards
from minitf.visual.diagram.graph import Box, Graph
from minitf.visual.diagram.placement import LEAST_GAP, PADDING, Placement, Size
from minitf.visual.diagram.rows import arrange
from minitf.visual.recording import Recording

WIDEST_SIDEWAYS = 1150  # pixels; a longer graph runs down the page, where there is room to scroll
NARROWEST_BOX = 100
ARROW = 6

Unfold = bool | str | Sequence[str] | None


class Diagram:
    """A graph with everything in its place."""

    def __init__(self, recording: Recording, unfold: Unfold = None) -> None:
        self.name = clipped(recording.name, 60)
        self.graph = graph = Graph(recording)
        self.opened = _groups_to_open(graph, unfold)
        self.wires = arrange(graph)
        self.cards = cards.Cards(graph)
        drawn = {box: self.cards.draw(box) for box in graph.boxes}
        self._texts = {box: text for box, (text, _) in drawn.items()}
        self.sizes = {box: size for box, (_, size) in drawn.items()}
        self.is_sideways = not graph.groups and self._place_sideways()
        if not self.is_sideways:
            self.placement = Placement(graph.root, self.sizes, self.opened)

    def _place_sideways(self) -> bool:
        """Try left to right, which suits a slide. That is top to bottom with x and y exchanged."""
        if len(self.graph.root.rows) * NARROWEST_BOX > WIDEST_SIDEWAYS:
            return False
        turned = {box: Size(size.height, size.width) for box, size in self.sizes.items()}
        self.placement = Placement(self.graph.root, turned, (), LEAST_GAP + ARROW)
        return self.placement.size.height <= WIDEST_SIDEWAYS

    def svg(self, for_page: bool = False) -> str:
        """A page also needs the boxes that are folded away, and shows the notices itself."""
        _, _, width, height = self._rect(self.graph.root)
        notices: list[str] = []
        for notice in [] if for_page else self.graph.notices:
            notices.append(cards.text(notice, PADDING, -len(notices) * cards.LINE, "mt-label"))
            width = max(width, math.ceil(len(notice) * cards.COLUMN) + 2 * PADDING)
        top = len(notices) * cards.LINE + 4 * bool(notices)
        height += top
        showing = [box for box in self.graph.boxes if for_page or box in self.placement.rects]
        frames = [self._frame(b) for b in showing if b.group and (for_page or b in self.opened)]
        boxes = [self._box(box) for box in showing if for_page or box not in self.opened]
        paths = [self._path(self.placement.route(wire)) for wire in self.wires.values()]
        if not for_page:  # wires to a folded box coincide, and those inside it are empty
            paths = list(dict.fromkeys(filter(None, paths)))
        wires = [f'<path d="{path}"/>' for path in paths]
        # The colours here are for programs that ignore the style sheet, as slide editors may.
        return "\n".join([
            f'<svg xmlns="http://www.w3.org/2000/svg" class="minitf-tape mt-picture" '
            f'width="{width}" height="{height}" viewBox="0 {-top} {width} {height}" '
            f'font-family="monospace" font-size="12" role="group" '
            f'aria-label="The computation graph of {html.escape(self.name)}">',
            f"<style>{asset('svg.css')}</style>",
            *notices,
            *frames,
            '<g class="mt-wires" fill="none" stroke="#8591a0">', *wires, "</g>",
            *boxes,
            "</svg>\n",
        ])  # fmt: skip

    def _rect(self, box: Box) -> tuple[int, int, int, int]:
        x, y, width, height = self.placement.rects.get(box, (0, 0, 0, 0))
        return (y, x, height, width) if self.is_sideways else (x, y, width, height)

    def _start(self, box: Box, style: str, is_open: bool) -> str:
        x, y, _, _ = self._rect(box)
        shows = box in self.placement.rects and (box in self.opened) == is_open
        hidden = "" if shows else ' display="none"'
        return f'<g class="{style}" transform="translate({x},{y})"{hidden}>'

    def _frame(self, box: Box) -> str:
        _, _, width, height = self._rect(box)
        return (
            self._start(box, "mt-frame", is_open=True)
            + f'<rect width="{width}" height="{height}" rx="8" fill="none" stroke="#8591a0"/>'
            + cards.text(f"- {cards.title(box)}", cards.MARGIN, cards.LINE, "mt-title")
            + "</g>"
        )

    def _box(self, box: Box) -> str:
        width, height, _ = self.sizes[box]
        kind = box.node.kind if box.node else "folded"
        return (
            self._start(box, f"mt-box mt-{kind}", is_open=False)
            + f'<rect width="{width}" height="{height}" rx="6" fill="#fff" stroke="#8591a0"/>'
            + f"{self._texts[box]}</g>"
        )

    def _path(self, points: list[tuple[int, int]]) -> str:
        """Curves through the points, and an arrowhead. A marker would need a global id."""
        if not points:
            return ""

        def at(x: int, y: int) -> str:
            return f"{y},{x}" if self.is_sideways else f"{x},{y}"

        path = f"M{at(*points[0])}"
        for (last_x, last_y), (x, y) in itertools.pairwise(points):
            if x != last_x:
                middle = (last_y + y - ARROW) // 2
                path += f"C{at(last_x, middle)} {at(x, middle)} {at(x, y - ARROW)}"
            path += f"L{at(x, y)}"
        return f"{path}M{at(x - 4, y - ARROW)}L{at(x, y)}L{at(x + 4, y - ARROW)}"


def _groups_to_open(graph: Graph, unfold: Unfold) -> set[Box]:
    if unfold is None:
        return graph.open_at_first()
    if isinstance(unfold, bool):
        return set(graph.groups if unfold else ())
    names = [unfold] if isinstance(unfold, str) else unfold
    if not isinstance(names, list | tuple | set) or not all(isinstance(n, str) for n in names):
        must = "be True, False, or the names of the boxes to open"
        raise bad_argument("to_svg", "unfold", must, describe(unfold), TypeError)
    labels = {box: box.group.label for box in graph.groups if box.group}
    if unknown := [name for name in names if name not in labels.values()]:
        must = f"name boxes among {clipped(repr(sorted(set(labels.values()))))}"
        raise bad_argument("to_svg", "unfold", must, clipped(repr(unknown[0])))
    named = [box for box, label in labels.items() if label in names]
    return graph.open_at_first().union(*(box.lineage()[1:] for box in named))


@functools.cache
def asset(name: str) -> str:
    """A style sheet or script that is kept beside this file."""
    return importlib.resources.files("minitf.visual.diagram").joinpath(name).read_text("utf-8")
