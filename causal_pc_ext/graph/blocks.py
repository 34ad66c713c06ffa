"""Connected components, and blocks. Every path between the two ends of an edge stays within that edge's block."""

import numpy as np
from scipy.sparse import coo_array, csgraph

from ..jit import kernel
from .pdag import NeighbourLists


def edge_blocks(lists: NeighbourLists, edges: np.ndarray) -> np.ndarray:
    """A label for each edge's block, by Hopcroft and Tarjan's depth-first search."""
    found, low, parent, visited, block = np.full((5, len(lists.start) - 1), -1)
    _label_tree_edges(lists, lists.start.copy(), found, low, parent, visited, block)
    a, b = edges.T
    return block[np.where(found[a] > found[b], a, b)]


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


def components(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """A label for each node, which it shares with those that it is connected to."""
    links = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(n_nodes, n_nodes))
    return csgraph.connected_components(links, directed=False)[1]
