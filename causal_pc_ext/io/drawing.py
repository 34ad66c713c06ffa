"""Draw a graph with matplotlib. Data coordinates are points, at the picture's natural size."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import matplotlib.pyplot as plt
lazy from matplotlib.figure import Figure
lazy from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
lazy from matplotlib.path import Path

from ..errors import DataError
from ..graph.marks import ARROW, CIRCLE, TAIL
from .lettering import FONT_SIZE, LINE_SPACING, Label, label_of
from .placement import Route, place

MOST_NODES = 300
_PADDING, _MARGIN, _SAMPLE, _KEY_ROW, _KEY_SIZE = 6.0, 8.0, 24.0, 13.0, 0.8
_INK, _FILL, _HIGHLIGHT, _HALO = "#1d2b3f", "#f1f4f9", "#ffd98a", "#e3cdf0"
# A colour and a pattern each, so that the kinds also differ in greyscale.
_STYLES: dict[str, tuple[str, list[float] | None]] = {
    "positive": ("#1d3f72", None),
    "negative": ("#c2410c", [5.0, 2.5]),
    "no sign": ("#8d939c", None),
    "untestable": ("#8d939c", [1.0, 2.5]),
}
_PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "va": "center"}


class Stroke(NamedTuple):
    """An edge, which is drawn downwards if it can be."""

    upper: int
    lower: int
    marks: tuple[int, int]
    weight: float  # from 0 to 1
    kind: str  # one of the styles
    is_confounded: bool = False

    @property
    def width(self) -> float:
        return 0.2 + 4.2 * self.weight

    @property
    def mark_size(self) -> float:
        return 4.5 + 1.2 * self.width


class Scene(NamedTuple):
    texts: Sequence[str]
    highlighted: Collection[int]
    tiers: Sequence[list[int]]
    strokes: Sequence[Stroke]
    widths: Mapping[str, float]  # for the key: texts and their weights


def draw(scene: Scene, canvas: Any) -> Any:
    """`canvas` is an Axes to fit the picture into, a Figure to resize to it, or None for a new figure."""
    check_drawable(len(scene.texts))
    labels = [label_of(text, node in scene.highlighted) for node, text in enumerate(scene.texts)]
    sizes = np.array(
        [(max(label.width, 20) + 2 * _PADDING, label.height + 1.5 * _PADDING) for label in labels]
    )
    edges = np.array([stroke[:2] for stroke in scene.strokes], dtype=int).reshape(-1, 2)
    room = np.array([[each.mark_size * (mark != TAIL) for mark in each.marks] for each in scene.strokes])
    centres, routes = place(
        sizes, edges, room, np.array([each.weight for each in scene.strokes]), scene.tiers
    )

    points = np.concatenate(
        [centres - sizes / 2, centres + sizes / 2, *(_along(route.curve) for route in routes)]
    )
    (left, bottom), (right, top) = points.min(axis=0), points.max(axis=0)
    key = _key(scene, max(right - left, 260.0))
    reach = max([right - left, *(x + _SAMPLE + 4 + _KEY_SIZE * label.width for x, _, _, label in key)])
    left, depth = (left + right - reach) / 2, max([0.0, *(y + _KEY_ROW / 2 for _, y, _, _ in key)])
    pen = _Pen(*_axes(canvas, reach + 2 * _MARGIN, top - bottom + depth + 2 * _MARGIN))
    pen.ax.set(
        xlim=(left - _MARGIN, left + reach + _MARGIN),
        ylim=(bottom - depth - _MARGIN, top + _MARGIN),
        aspect="equal",
    )
    pen.ax.set_axis_off()

    for stroke, route in sorted(zip(scene.strokes, routes, strict=True), key=lambda pair: pair[0].weight):
        pen.edge(stroke, route, "edge")
    for node, (label, centre, size) in enumerate(zip(labels, centres, sizes, strict=True)):
        pen.box(label, centre, size, node in scene.highlighted)
    for x, y, sample, label in key:
        pen.key_entry(sample, label, np.array([left + x, bottom - y]))
    return pen.ax


def check_drawable(n_variables: int) -> None:
    if n_variables > MOST_NODES:
        raise DataError(
            f"A picture of {n_variables:,} variables would be unreadable; the limit is {MOST_NODES}. "
            "Draw the neighbourhood of a few with around=, or save the graph as GraphML for a graph viewer."
        )


def _key(scene: Scene, width: float) -> list[tuple[float, float, Stroke, Label]]:
    """Samples of what the picture has, each with its distance from the left and below the graph."""
    kinds = {stroke.kind for stroke in scene.strokes}
    plain = Stroke(
        0, 0, (TAIL, TAIL), 0.25, next((kind for kind in ("positive", "no sign") if kind in kinds), "no sign")
    )
    samples = {kind: plain._replace(kind=kind) for kind in _STYLES if kind in kinds and kinds != {"no sign"}}
    if scene.strokes:
        samples |= {text: plain._replace(weight=weight) for text, weight in scene.widths.items()}
    if any(stroke.is_confounded for stroke in scene.strokes):
        samples["possibly confounded"] = plain._replace(is_confounded=True)
    marks = {stroke.marks for stroke in scene.strokes}
    if (ARROW, ARROW) in marks:
        samples["hidden cause"] = plain._replace(marks=(ARROW, ARROW), weight=0.1)
    if any(CIRCLE in pair for pair in marks):
        samples["tail or arrowhead"] = plain._replace(marks=(TAIL, CIRCLE), weight=0.1)
    entries, x, y = [], 0.0, 1.5 * _KEY_ROW
    for text, sample in samples.items():
        label = label_of(text.replace(" ", "\N{NO-BREAK SPACE}"), is_bold=False)
        length = _SAMPLE + 4 + _KEY_SIZE * label.width
        if x and (x + length > width or text == next(iter(scene.widths))):
            x, y = 0.0, y + _KEY_ROW
        entries.append((x, y, sample, label))
        x += length + 12
    return entries


def _along(curve: np.ndarray) -> np.ndarray:
    """The ends and the middles of the Béziers. The other control points can lie far outside the picture."""
    return np.concatenate((curve[::3], (curve[:-1:3] + 3 * curve[1::3] + 3 * curve[2::3] + curve[3::3]) / 8))


def _axes(canvas: Any, width: float, height: float) -> tuple[Any, float]:
    """The Axes, and the factor by which it scales the picture."""
    if canvas is None or isinstance(canvas, Figure):
        figure = canvas or plt.figure()
        figure.set_size_inches(width / 72, height / 72)
        return figure.add_axes((0, 0, 1, 1)), 1.0
    box = canvas.get_window_extent()
    return canvas, min(box.width / width, box.height / height) * 72 / canvas.figure.dpi


class _Pen(NamedTuple):
    ax: Any
    scale: float

    def edge(self, stroke: Stroke, route: Route, role: str) -> None:
        path, width = (
            Path(route.curve, [Path.MOVETO] + [Path.CURVE4] * (len(route.curve) - 1)),
            stroke.width * self.scale,
        )
        colour, dashes = _STYLES[stroke.kind]
        # matplotlib multiplies a pattern by the line's width.
        pattern: Any = "-" if dashes is None else (0, [length / stroke.width for length in dashes])
        if stroke.is_confounded:
            self._add(
                PathPatch(path, fill=False, lw=width + 6 * self.scale, color=_HALO, zorder=0.5),
                f"{role} halo",
            )
        self._add(
            PathPatch(path, fill=False, lw=width, color=colour, linestyle=pattern, capstyle="butt"), role
        )
        for mark, base, tip in zip(stroke.marks, route.curve[[0, -1]], (route.start, route.end), strict=True):
            along = tip - base
            if mark == ARROW:
                across, base = 0.42 * np.array([-along[1], along[0]]), base - 0.05 * along
                self._add(
                    Polygon([tip, base + across, base - across], color=colour, linewidth=0), f"{role} mark"
                )
            elif mark == CIRCLE:
                ring = Circle(
                    tuple(base + 0.45 * along), 0.45 * np.hypot(*along), fc="white", ec=colour, lw=self.scale
                )
                self._add(ring, f"{role} mark")

    def box(self, label: Label, centre: np.ndarray, size: np.ndarray, is_highlighted: bool) -> None:
        fill, border = (_HIGHLIGHT, 1.8) if is_highlighted else (_FILL, 0.8)
        corner, shape = tuple(centre - size / 2), "round,pad=0,rounding_size=3"
        self._add(
            FancyBboxPatch(
                corner, size[0], size[1], shape, fc=fill, ec=_INK, lw=border * self.scale, zorder=2
            ),
            "box",
        )
        self._write(label, centre, 1.0, "center")

    def key_entry(self, sample: Stroke, label: Label, start: np.ndarray) -> None:
        end, room = (
            start + np.array([_SAMPLE, 0]),
            [[sample.mark_size * (mark != TAIL), 0] for mark in sample.marks],
        )
        self.edge(sample, Route(np.linspace(start + room[0], end - room[1], 4), start, end), "key")
        self._write(label, end + np.array([4, 0]), _KEY_SIZE, "left")

    def _write(self, label: Label, at: np.ndarray, size: float, align: str) -> None:
        fontsize = FONT_SIZE * size * self.scale
        self.ax.text(
            *at,
            label.text,
            ha=align,
            fontproperties=label.font,
            fontsize=fontsize,
            linespacing=LINE_SPACING,
            color="black",
            **_PLAIN_TEXT,
        )

    def _add(self, patch: Any, role: str) -> None:
        """The role is its label, so that a user can find and restyle it. The limits are already set."""
        patch.set_label(f"_{role}")
        self.ax.add_artist(patch)
