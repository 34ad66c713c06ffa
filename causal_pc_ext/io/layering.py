"""A layered layout (Sugiyama): layers by depth, few crossings, then straight lines. Lengths are in points."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

_GAP, _LINE_GAP = 14.0, 9.0
_SWEEPS = 24
_LONG_ROW = 10


class Layout(NamedTuple):
    x: np.ndarray  # the nodes, and then the bends of edges that pass through a layer
    layer: np.ndarray
    routes: list[list[int]]  # for each arc, its points from tail to head


def layered(widths: np.ndarray, arcs: list[tuple[int, int]], place: np.ndarray) -> Layout:
    """`arcs` form a DAG, in which each node has this `place`."""
    layer, routes = _layers(len(widths), arcs, place), []
    for tail, head in arcs:
        passed = range(layer[tail] + 1, layer[head])
        routes.append([tail, *range(len(layer), len(layer) + len(passed)), head])
        layer += passed
    linked = {point for route in routes for point in route}
    above: list[list[int]] = [[] for _ in layer]
    below: list[list[int]] = [[] for _ in layer]
    for upper, lower in (step for route in routes for step in pairwise(route)):
        below[upper].append(lower)
        above[lower].append(upper)
    rows: list[list[int]] = [[] for _ in range(max((layer[point] for point in linked), default=-1) + 1)]
    for point in _depth_first(sorted(linked), above, below):
        rows[layer[point]].append(point)
    room = np.append(widths + _GAP, np.full(len(layer) - len(widths), _LINE_GAP))
    x = _spread(_untangled(rows, above, below), room, above, below)

    # Nodes without edges go in rows of their own at the bottom.
    span = max([x[row[-1]] + room[row[-1]] / 2 for row in rows] + [3 * room.mean() * len(widths) ** 0.25])
    used, level = 0.0, len(rows)
    for node in sorted(set(range(len(widths))) - linked):
        if used and used + room[node] > span:
            used, level = 0.0, level + 1
        x[node], layer[node], used = used + room[node] / 2, level, used + room[node]
    return Layout(x, np.array(layer), routes)


def _layers(n_nodes: int, arcs: list[tuple[int, int]], place: np.ndarray) -> list[int]:
    """Below all parents; then lower, if that shortens more edges than it lengthens."""
    parents, children = (
        [[arc[end] for arc in arcs if arc[1 - end] == v] for v in range(n_nodes)] for end in (0, 1)
    )
    layer, order = [0] * n_nodes, np.argsort(place).tolist()
    for node in order:
        layer[node] = max((layer[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        if children[node] and len(children[node]) >= len(parents[node]):
            layer[node] = min(layer[child] for child in children[node]) - 1
    # A hub's many children would make one very wide row, so every other one steps down.
    for level in sorted(set(layer), reverse=True):
        row = [node for node in order if layer[node] == level and (parents[node] or children[node])]
        if len(row) > _LONG_ROW:
            for node in [node for node in row if not children[node]][::2]:
                layer[node] += 1
    return layer


def _depth_first(points: list[int], above: list[list[int]], below: list[list[int]]) -> list[int]:
    """An order that keeps each connected part together."""
    seen: dict[int, None] = {}
    stack = points[::-1]
    while stack:
        point = stack.pop()
        if point not in seen:
            seen[point] = None
            stack += above[point] + below[point]
    return list(seen)


def _untangled(rows: list[list[int]], above: list[list[int]], below: list[list[int]]) -> list[list[int]]:
    """Sort each row by its neighbours' mean position, down and up in turn, and keep the fewest crossings."""
    position = np.zeros(len(above))

    def number(row: list[int]) -> None:
        position[row] = (np.arange(len(row)) + 0.5) / max(len(row), 1)

    def crossings() -> int:
        total = 0
        for row in rows:
            top, bottom = position[
                np.array([(a, b) for a in row for b in below[a]], dtype=int).reshape(-1, 2).T
            ]
            total += int(np.count_nonzero((top[:, None] < top) & (bottom[:, None] > bottom)))
        return total

    for row in rows:
        number(row)
    best = (crossings(), [list(row) for row in rows])
    for sweep in range(_SWEEPS):
        others = below if sweep % 2 else above
        for row in rows[:: -1 if sweep % 2 else 1]:
            row.sort(key=lambda point: position[others[point] or [point]].mean())
            number(row)
        best = min(best, (crossings(), [list(row) for row in rows]))
    return best[1]


def _spread(
    rows: list[list[int]], room: np.ndarray, above: list[list[int]], below: list[list[int]]
) -> np.ndarray:
    """Pull each point towards its neighbours. Keeping the order and the gaps is an isotonic regression."""
    x = np.zeros(len(room))
    for sweep in range(_SWEEPS):
        for row in filter(None, rows[:: -1 if sweep % 2 else 1]):
            packed = np.cumsum(room[row]) - room[row] / 2
            wanted = np.array([x[above[point] + below[point]].mean() for point in row])
            x[row] = (
                isotonic_regression(wanted - packed, weights=np.where(room[row] == _LINE_GAP, 3.0, 1.0)).x
                + packed
            )
    return x - min((x[row[0]] - room[row[0]] / 2 for row in rows if row), default=0.0)
