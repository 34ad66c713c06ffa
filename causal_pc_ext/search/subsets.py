"""The conditioning sets of a pair: subsets of either end's neighbours, the strongest first.

Each end's subsets come in colexicographic order over its neighbour list, which is sorted by strength. The
two streams are merged by each subset's weakest edge. All state is in arrays, so a walk can be paused.
"""

from typing import NamedTuple

import numpy as np

from ..graph.pdag import NeighbourLists
from ..jit import inline_step

ANY_BLOCK = -1
_EXHAUSTED = 2**62


class Walk(NamedTuple):
    lists: NeighbourLists
    visible: np.ndarray  # [v, w]: whether to use v's neighbour w; the lists also hold edges since removed
    block: np.ndarray  # per list entry: the only block whose pairs may use it, or ANY_BLOCK
    pair_block: np.ndarray  # (1,): the block of the current pair
    slots: np.ndarray  # (2, size): each end's next subset, as positions in the lists
    rank: np.ndarray  # (2,): the rank of the weakest edge of each
    subset: np.ndarray  # (size,): the current subset
    scratch: np.ndarray  # for checking that subset


def new_walk(lists: NeighbourLists, visible: np.ndarray, depth: int, block: np.ndarray | None = None) -> Walk:
    """A walk over subsets of up to `depth` nodes."""
    slots, rank, subset = np.empty((2, depth), np.int64), np.empty(2, np.int64), np.empty(depth, np.int64)
    if block is None:
        block = np.full(len(lists.node), ANY_BLOCK)
    return Walk(
        lists, visible, block, np.full(1, ANY_BLOCK), slots, rank, subset, np.empty((depth + 2, depth + 2))
    )


def fork_walk(walk: Walk) -> Walk:
    """A walk over the same graph, for another worker."""
    return new_walk(walk.lists, walk.visible, len(walk.subset), walk.block)


@inline_step
def start_walk(walk: Walk, x: int, y: int, size: int) -> None:
    for end in range(2):
        node, partner = (x, y) if end == 0 else (y, x)
        _rewind(walk, end, node, partner, size, size)


@inline_step
def next_subset(walk: Walk, x: int, y: int, size: int) -> bool:
    """Put the next subset into `walk.subset[:size]`, if there is one."""
    while True:
        end = 0 if walk.rank[0] <= walk.rank[1] else 1
        if walk.rank[end] == _EXHAUSTED:
            return False
        also_at_x = end == 1
        for i in range(size):
            walk.subset[i] = walk.lists.node[walk.slots[end, i]]
            also_at_x = also_at_x and walk.visible[x, walk.subset[i]]
        node, partner = (x, y) if end == 0 else (y, x)
        _advance(walk, end, node, partner, size)
        if not also_at_x:
            return True


@inline_step
def _advance(walk: Walk, end: int, node: int, partner: int, size: int) -> None:
    """Move up the first slot that has room, and rewind those before it."""
    for i in range(size):
        position = _next_visible(walk, node, partner, walk.slots[end, i] + 1)
        if position < (walk.slots[end, i + 1] if i + 1 < size else walk.lists.start[node + 1]):
            walk.slots[end, i] = position
            _rewind(walk, end, node, partner, i, size)
            return
    walk.rank[end] = _EXHAUSTED


@inline_step
def _rewind(walk: Walk, end: int, node: int, partner: int, count: int, size: int) -> None:
    """Point the first `count` slots at the strongest neighbours."""
    position, rank = walk.lists.start[node] - 1, 0
    for i in range(size):
        if i < count:
            position = _next_visible(walk, node, partner, position + 1)
            if position == walk.lists.start[node + 1]:
                rank = _EXHAUSTED
                break
            walk.slots[end, i] = position
        rank = walk.lists.edge[walk.slots[end, i]]
    walk.rank[end] = rank


@inline_step
def _next_visible(walk: Walk, node: int, partner: int, position: int) -> int:
    while position < walk.lists.start[node + 1]:
        other = walk.lists.node[position]
        block, wanted = walk.block[position], walk.pair_block[0]
        on_a_path = (block == wanted) | (min(block, wanted) == ANY_BLOCK)
        if other != partner and on_a_path and walk.visible[node, other]:
            break
        position += 1
    return position
