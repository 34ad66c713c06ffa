"""Connected components, and blocks. Every path between the two ends of an edge stays within that edge's block."""

import numpy as np

from ..jit import kernel
from .pdag import NeighbourLists, neighbour_lists


def edge_blocks(lists: NeighbourLists, edges: np.ndarray) -> np.ndarray:
    """A label for each edge's block."""
    (found, _, _, _, block), (a, b) = _depth_first(lists), edges.T
    return block[np.where(found[a] > found[b], a, b)]


def components(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """A label for each node, which it shares with those that it is connected to."""
    found, _, parent, visited, _ = _depth_first(neighbour_lists(n_nodes, edges))
    return np.cumsum(parent[visited] < 0)[found]


def _depth_first(lists: NeighbourLists) -> np.ndarray:
    """Hopcroft and Tarjan's search."""
    arrays = np.full((5, len(lists.start) - 1), -1)
    _label_tree_edges(lists, lists.start.copy(), *arrays)
    return arrays


@kernel
def _label_tree_edges(
    lists: NeighbourLists,
    position: np.ndarray,
    found: np.ndarray,
    low: np.ndarray,
    parent: np.ndarray,
    visited: np.ndarray,
    block: np.ndarray,
) -> None:
    """`block[v]` labels the edge from v to its parent in the search tree."""
    clock = 0
    for root in range(len(found)):
        node = root if found[root] < 0 else -1
        while node >= 0:
            if found[node] < 0:
                found[node] = low[node] = clock
                visited[clock] = node
                clock += 1
            if position[node] == lists.start[node + 1]:
                child, node = node, parent[node]
                if node >= 0:
                    low[node] = min(low[node], low[child])
                continue
            other = lists.node[position[node]]
            position[node] += 1
            if found[other] < 0:
                parent[other], node = node, other
            else:
                low[node] = min(low[node], found[other])
    for node in visited:
        if parent[node] >= 0:
            block[node] = node if low[node] >= found[parent[node]] else block[parent[node]]
