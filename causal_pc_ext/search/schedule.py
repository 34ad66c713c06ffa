"""Which conditioning sets the skeleton search tries next, and at which variables.

PC tries every subset of a variable's neighbours, which takes exponential time where they stay many. The
default search does so only while a variable has few subsets of a size. At a crowded one it grows each pair's
best set instead, one neighbour at a time, and comes back for the subsets if the crowd thins.
"""

import math
from typing import NamedTuple

import numpy as np

from ..graph.blocks import edge_blocks
from ..graph.pdag import NeighbourLists
from .subsets import ANY_BLOCK

_MOST_SUBSETS = 1000  # of one size, at one end of a pair
LARGEST_GROWN = 12
GROWN_FROM = 32  # strongest neighbours
_HUB_NEIGHBOURS, _HUB_BRANCHES = 11, 6

# By size, the most neighbours to choose from. It never rises again, or sets could grow without bound.
_ROOM = np.array(
    [
        next(n for n in range(size, _MOST_SUBSETS + 1) if math.comb(n + 1, size) > _MOST_SUBSETS)
        for size in range(1, 7)
    ]
)


def has_room(choices: np.ndarray | int, size: np.ndarray | int) -> np.ndarray:
    """Whether so many neighbours have few enough subsets of this size to try them all."""
    return choices <= _ROOM.take(size - 1, mode="clip")


class Step(NamedTuple):
    size: int
    nodes: np.ndarray  # Booleans: whose neighbours make the sets
    growing: bool


class Schedule:
    def __init__(self, n_nodes: int, max_k: int | None, bounded: bool) -> None:
        self.max_k, self.bounded = n_nodes if max_k is None else max_k, bounded
        self.next_size = np.ones(n_nodes, dtype=np.int64)  # each node's smaller subsets have all been tried
        self.grown = 0
        self.crowded = np.zeros(n_nodes, dtype=bool)

    @property
    def confines_hubs(self) -> bool:
        return self.bounded and bool(self.next_size.max(initial=1) > 1)

    def next_step(self, choices: np.ndarray) -> Step | None:
        """The smallest sets that are due, when each node has this many neighbours to choose from."""
        due = self.next_size <= np.minimum(choices, self.max_k)
        if self.bounded:
            self.crowded = due & ~has_room(choices, self.next_size)
            due ^= self.crowded
        size = int(self.next_size[due].min(initial=self.max_k + 1))
        if self.crowded.any():
            to_grow = max(self.grown + 1, int(self.next_size[self.crowded].min()))
            if to_grow <= min(size, LARGEST_GROWN, self.max_k):
                self.grown = to_grow
                return Step(to_grow, self.crowded & (self.next_size <= to_grow), growing=True)
        if size > self.max_k:
            return None
        due &= self.next_size == size
        self.next_size[due] += 1
        return Step(size, due, growing=False)


def confine_hubs(lists: NeighbourLists, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Each edge's block, and the block to which each entry of a hub's list is confined. None without hubs.

    A neighbour on no path between two variables is never needed to separate them. Where many branches
    meet only at one hub, trying all their subsets would take exponential time, and lose true edges to chance.
    """
    n_nodes, degree = len(lists.start) - 1, np.diff(lists.start)
    if degree.max(initial=0) < _HUB_NEIGHBOURS:
        return None
    blocks = edge_blocks(lists, edges)
    owner, block = lists.owners(), blocks[lists.edge]
    memberships = np.sort(owner * n_nodes + block)
    branches = np.bincount(memberships[np.diff(memberships, prepend=-1) > 0] // n_nodes, minlength=n_nodes)
    is_hub = (branches >= _HUB_BRANCHES) & (degree >= _HUB_NEIGHBOURS)
    return (blocks, np.where(is_hub[owner], block, ANY_BLOCK)) if is_hub.any() else None
