"""Local search among the DAGs on a fixed skeleton, for the one whose colliders have the most support."""

from typing import NamedTuple

import numpy as np

from ..jit import kernel, pasted_step, step
from .pdag import NeighbourLists, Pdag, is_adjacent, is_arrow, neighbours
from .triples import find_triple

_LEAST_GAIN = 1e-6


class Order(NamedTuple):
    """Every edge points from the lower `place` to the higher."""

    place: np.ndarray
    support: np.ndarray  # for each triple, what it adds to the score as a collider
    triples: np.ndarray
    sorted_neighbours: np.ndarray  # scratch


def improve_order(fixed: Pdag, place: np.ndarray, triples: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Move one node at a time to its best place until none gains. The arrows of `fixed` stay."""
    moved = True
    while moved:
        place = renumbered(place)
        moved = _move_each(fixed, Order(place, support, triples, np.empty(len(place), np.int64)))
    return place


@kernel
def _move_each(fixed: Pdag, order: Order) -> bool:
    place, moved = order.place, False
    for node in range(len(place)):
        around = order.sorted_neighbours[: sort_by_place(fixed.lists, place, node, order.sorted_neighbours)]
        # Start with the node before all its neighbours, and let it pass them one by one.
        score, current, best, best_cut = 0.0, 0.0, 0.0, 0
        for cut in range(1, len(around) + 1):
            other = around[cut - 1]
            if is_arrow(fixed.arcs, node, other):
                break
            score += _gain_of_passing(fixed, order, node, other, around[: cut - 1])
            if place[other] < place[node]:
                current = score
            if is_arrow(fixed.arcs, other, node):
                best = -np.inf
            if score > best + _LEAST_GAIN and (
                cut == len(around) or place[other] < place[around[cut]] - 1e-9
            ):
                best, best_cut = score, cut
        if best > current + _LEAST_GAIN:
            place[node], moved = place_at_cut(place, around, best_cut, 0.5), True
    return moved


@step
def sort_by_place(lists: NeighbourLists, place: np.ndarray, node: int, result: np.ndarray) -> int:
    """Put the node's neighbours into `result`, in order, and return their number."""
    count = 0
    for other in neighbours(lists, node):
        slot = count
        while slot > 0 and place[result[slot - 1]] > place[other]:
            result[slot] = result[slot - 1]
            slot -= 1
        result[slot] = other
        count += 1
    return count


@step
def place_at_cut(place: np.ndarray, around: np.ndarray, cut: int, share: float) -> float:
    """A place after the first `cut` of the sorted nodes, and this share of the way to the next."""
    low = place[around[cut - 1]] if cut > 0 else place[around[0]] - 1
    high = place[around[cut]] if cut < len(around) else low + 1
    return low + share * (high - low)


def renumbered(place: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(place, kind="stable")).astype(float)


@pasted_step
def _gain_of_passing(graph: Pdag, order: Order, node: int, other: int, parents: np.ndarray) -> float:
    """Turning node → other around makes colliders at `node`, and breaks those at `other`."""
    gain = 0.0
    for parent in parents:
        if not is_adjacent(graph.arcs, parent, other):
            gain += order.support[find_triple(order.triples, parent, other, node)]
    for parent in neighbours(graph.lists, other):
        if (
            parent != node
            and order.place[parent] < order.place[other]
            and not is_adjacent(graph.arcs, parent, node)
        ):
            gain -= order.support[find_triple(order.triples, parent, node, other)]
    return gain
