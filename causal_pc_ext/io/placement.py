"""Where the boxes and lines of a picture go, by Graphviz. All lengths are in points."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy import pygraphviz

_INCH, _GRAPHVIZ_ARROW = 72.0, 10.0
_FEW_EDGES, _MANY_EDGES = 40, 250
_LAYERS = {"nodesep": 0.22, "ranksep": 0.5, "newrank": True, "mclimit": 8}
_HASTY = {"nslimit": 1, "mclimit": 0.2}  # or else dot takes minutes
_WEB = {
    "mode": "sgd",
    "model": "shortpath",
    "start": 1,
    "overlap": "vpsc",
    "sep": "+16",
    "esep": "+5",
    "splines": True,
}


class Route(NamedTuple):
    curve: np.ndarray  # the control points of cubic Béziers
    start: np.ndarray  # on the two boxes. The curve stops short of them, to leave room for marks
    end: np.ndarray


class Placement(NamedTuple):
    centres: np.ndarray
    routes: list[Route]


def place(
    sizes: np.ndarray, edges: np.ndarray, room: np.ndarray, weights: np.ndarray, rows: Sequence[list[int]]
) -> Placement:
    """Each edge goes down the page if it can, with `room` at its two ends. Each of the `rows` is level, in turn.

    A dense graph with no rows would need dozens of layers. It is laid out as a web instead.
    """
    # Graphviz sees only numbers, so no name can be taken for markup.
    graph = pygraphviz.AGraph(directed=True, strict=False)
    is_web = len(rows) < 2 and max(_FEW_EDGES, 2 * len(sizes)) < len(edges) <= _MANY_EDGES
    graph.graph_attr.update(_WEB if is_web else _LAYERS | (_HASTY if len(edges) > _MANY_EDGES else {}))
    row_of = {node: number for number, row in enumerate(rows) for node in row}
    for node, (width, height) in enumerate(sizes / _INCH):
        graph.add_node(node, label="", shape="box", fixedsize=True, width=width, height=height)
    for number, ((tail, head), lengths, weight) in enumerate(zip(edges.tolist(), room, weights, strict=True)):
        at_tail, at_head = ("normal" if length else "none" for length in lengths)
        size, is_level = lengths.max() / _GRAPHVIZ_ARROW or 1.0, row_of.get(tail, -1) == row_of.get(head)
        ends = {"dir": "both", "arrowtail": at_tail, "arrowhead": at_head, "arrowsize": size}
        # Strong edges are kept short and straight, and a level one gets room for its marks.
        pull = {
            "weight": 1 + round(3 * weight),
            "minlen": 1 + is_level,
            "len": 0.85 + 4.0 * math.exp(-7 * weight),
        }
        graph.add_edge(tail, head, key=number, **ends, **pull)
    for row in rows:
        graph.add_subgraph(row, rank="same")
    for upper, lower in pairwise(rows):
        graph.add_edge(upper[0], lower[0], key=-1, style="invis", weight=0)
    graph.layout("neato" if is_web else "dot", args="-q")
    centres = np.array([_point(graph.get_node(node).attr["pos"]) for node in range(len(sizes))])
    return Placement(
        centres,
        [_route(graph.get_edge(*edge, key=number).attr["pos"]) for number, edge in enumerate(edges.tolist())],
    )


def _route(text: str) -> Route:
    words = text.split()
    tips = {word[0]: _point(word[2:]) for word in words if word[0] in "se"}
    curve = np.array([_point(word) for word in words if word[0] not in "se"])
    return Route(curve, tips.get("s", curve[0]), tips.get("e", curve[-1]))


def _point(text: str) -> np.ndarray:
    return np.array(text.split(","), dtype=float)
