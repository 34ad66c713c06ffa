"""Draw a graph with matplotlib alone. Data coordinates are points, at the picture's natural size."""

import textwrap
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from ..errors import DataError
from ..graph.marks import ARROW, CIRCLE, NO_EDGE, TAIL
from .layering import layered

MOST_NODES = 300
_FONT_SIZE, _PADDING, _MARGIN, _HEAD = 10.0, 6.0, 10.0, 7.0
_INK, _OPEN, _FAINT, _FILL = "#27364b", "#c0651a", "#8a8f98", "#eaf0f8"


def draw(
    labels: list[str],
    marks: np.ndarray,
    place: np.ndarray,
    confidence: np.ndarray,
    untestable: np.ndarray,
    confounded: np.ndarray,
    canvas: Any,
) -> Any:
    """`canvas` is an Axes to fit the picture into, a Figure to resize to it, or None for a new figure."""
    check_drawable(len(labels))
    labels = [textwrap.fill(label, 18) or " " for label in labels]
    sizes = np.array([_box_size(label) for label in labels])
    arcs = [(a, b) for a, b in np.argwhere((marks != NO_EDGE) & (place[:, None] < place)).tolist()]
    x, layer, routes = layered(sizes[:, 0], arcs, place)
    band = sizes[:, 1].max()
    y = -layer * (band + np.clip(np.ptp(x) / 25, 34, 60))
    is_open = (marks == TAIL) & (marks.T == TAIL)
    caption = (
        "Line width shows confidence, from 0 (a hairline) to 1."
        + " Orange lines have no known direction." * bool((is_open & ~untestable).any())
        + " Dashed lines could not be tested." * bool(marks[untestable].any())
        + " Dotted lines are possibly confounded." * bool(confounded.any())
        + " A circle is a tail or an arrowhead." * bool((marks == CIRCLE).any())
    )
    left, right = (
        -_MARGIN,
        max((x[: len(labels)] + sizes[:, 0] / 2).max(), x.max(), 4.3 * len(caption)) + _MARGIN,
    )
    bottom, top = y.min() - band / 2 - 3 * _MARGIN, band / 2 + _MARGIN
    ax, scale = _axes(canvas, right - left, top - bottom)
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    plain = {"parse_math": False, "usetex": False}
    ax.text(0, bottom + _MARGIN, caption if arcs else "", fontsize=8 * scale, color="0.4", **plain)

    ports = _ports(routes, x, sizes[:, 0])
    for route in routes:
        tail, head = route[0], route[-1]
        width = 0.5 + 1.7 * np.nan_to_num(confidence[tail, head], nan=0.3)
        tip = np.array([ports[head, route[-2]], y[head] + sizes[head, 1] / 2])
        start = np.array([ports[tail, route[1]], y[tail] - sizes[tail, 1] / 2])
        points = [(start[0], start[1] - _HEAD * (marks[tail, head] != TAIL))]
        for bend in route[1:-1]:
            # A line passes straight down between boxes, and takes the short way where there are none.
            clearance = (np.abs(x[: len(labels)] - x[bend]) - sizes[:, 0] / 2)[
                layer[: len(labels)] == layer[bend]
            ]
            sides = (1, -1) if clearance.min(initial=np.inf) < band else (0,)
            points += [(x[bend], y[bend] + side * band / 2) for side in sides]
        line = _smooth([*points, (tip[0], tip[1] + _HEAD * (marks[head, tail] != TAIL))])
        colour, style = (
            (_FAINT, "--")
            if untestable[tail, head]
            else (_OPEN if is_open[tail, head] else _INK, ":" if confounded[tail, head] else "-")
        )
        ax.add_patch(PathPatch(line, fill=False, linewidth=width * scale, color=colour, linestyle=style))
        for end, mark, away in ((start, marks[tail, head], -_HEAD), (tip, marks[head, tail], _HEAD)):
            if mark == ARROW:
                ax.add_patch(
                    Polygon(end + away * np.array([(0, 0), (-0.45, 1), (0.45, 1)]), color=colour, linewidth=0)
                )
            elif mark == CIRCLE:
                ax.add_patch(Circle((end[0], end[1] + away / 2), _HEAD / 2, fc="white", ec=colour, lw=scale))
    for node, (label, (width, height)) in enumerate(zip(labels, sizes, strict=True)):
        corner = (x[node] - width / 2, y[node] - height / 2)
        shape = "round,pad=0,rounding_size=4"
        ax.add_patch(
            FancyBboxPatch(corner, width, height, shape, fc=_FILL, ec=_INK, lw=0.8 * scale, zorder=2)
        )
        ax.text(
            x[node],
            y[node],
            label,
            ha="center",
            va="center",
            fontsize=_FONT_SIZE * scale,
            color="black",
            **plain,
        )
    return ax


def check_drawable(n_variables: int) -> None:
    if n_variables > MOST_NODES:
        raise DataError(
            f"A picture of {n_variables:,} variables would be unreadable; the limit is {MOST_NODES}. "
            "Save the graph as GraphML, and open it in a graph viewer."
        )


def _box_size(label: str) -> tuple[float, float]:
    font, lines = FontProperties(size=_FONT_SIZE), label.split("\n")
    width = max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines)
    return max(width, 24) + 2 * _PADDING, 1.2 * _FONT_SIZE * len(lines) + 1.4 * _PADDING


def _axes(canvas: Any, width: float, height: float) -> tuple[Any, float]:
    """The Axes, and the factor by which it scales the picture."""
    if canvas is None or isinstance(canvas, Figure):
        figure = canvas or plt.figure()
        figure.set_size_inches(width / 72, height / 72)
        return figure.add_axes((0, 0, 1, 1)), 1.0
    box = canvas.get_window_extent()
    return canvas, min(box.width / width, box.height / height) * 72 / canvas.figure.dpi


def _ports(routes: list[list[int]], x: np.ndarray, widths: np.ndarray) -> dict[tuple[int, int], float]:
    """Where each edge meets a node's top or bottom side, spread out so that arrowheads stay apart."""
    ports = {}
    for end, next_point in ((0, 1), (-1, -2)):
        for node in {route[end] for route in routes}:
            others = sorted(
                (route[next_point] for route in routes if route[end] == node), key=lambda point: x[point]
            )
            step = min(10.0, (widths[node] - 6) / len(others))
            for number, other in enumerate(others):
                ports[node, other] = x[node] + step * (number - (len(others) - 1) / 2)
    return ports


def _smooth(points: list[tuple[float, float]]) -> Path:
    """A curve through the points that never overshoots sideways, and is vertical at both ends."""
    steps = np.diff(points, axis=0)
    slopes = steps[:, 0] / steps[:, 1]
    gentler = np.where(np.abs(slopes[:-1]) < np.abs(slopes[1:]), slopes[:-1], slopes[1:])
    at_points = [0.0, *np.where(slopes[:-1] * slopes[1:] > 0, gentler, 0.0), 0.0]
    vertices = [points[0]]
    for ((x0, y0), (x1, y1)), (leaving, arriving) in zip(pairwise(points), pairwise(at_points), strict=True):
        reach = (y1 - y0) / 3
        vertices += [(x0 + leaving * reach, y0 + reach), (x1 - arriving * reach, y1 - reach), (x1, y1)]
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))
