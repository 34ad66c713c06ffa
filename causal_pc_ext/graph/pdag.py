"""Partially directed graphs.

A graph is a Boolean matrix of arcs: `[a, b]` alone is a → b, and both ways is a – b. Kernels get the
neighbour lists beside it, so that their work follows the edges and not the p² pairs.
"""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from ..jit import inline_step, kernel, pasted_step, step


class NeighbourLists(NamedTuple):
    """The neighbours of v are `node[start[v]:start[v + 1]]`; `edge` has the number of each one's edge."""

    start: np.ndarray
    node: np.ndarray
    edge: np.ndarray

    def owners(self) -> np.ndarray:
        """For each entry, the node whose list it is in."""
        return np.repeat(np.arange(len(self.start) - 1), np.diff(self.start))

    def as_lists(self) -> list[list[int]]:
        return [each.tolist() for each in np.split(self.node, self.start[1:-1])]


class Pdag(NamedTuple):
    arcs: np.ndarray
    edges: np.ndarray  # (m, 2), in the order in which rules visit them
    lists: NeighbourLists
    stack: np.ndarray  # scratch for path searches
    seen: np.ndarray


def true_pairs(matrix: np.ndarray) -> np.ndarray:
    """The (row, column) of each true entry above the diagonal, as an (m, 2) array."""
    rows, columns = np.divmod(np.flatnonzero(matrix), matrix.shape[1])
    above = rows < columns
    return np.column_stack((rows[above], columns[above]))


def undirected(n_nodes: int, edges: np.ndarray) -> np.ndarray:
    """The arcs of the undirected graph with these edges."""
    arcs = np.zeros((n_nodes, n_nodes), dtype=bool)
    arcs[edges[:, 0], edges[:, 1]] = arcs[edges[:, 1], edges[:, 0]] = True
    return arcs


def neighbour_lists(n_nodes: int, edges: np.ndarray) -> NeighbourLists:
    """List each node's neighbours, in the order of `edges`."""
    start = np.zeros(n_nodes + 1, dtype=np.int64)
    np.cumsum(np.bincount(edges.ravel(), minlength=n_nodes), out=start[1:])
    lists = NeighbourLists(start, np.empty(edges.size, np.int64), np.empty(edges.size, np.int64))
    _fill_lists(lists, edges, start.copy())
    return lists


@kernel
def _fill_lists(lists: NeighbourLists, edges: np.ndarray, free: np.ndarray) -> None:
    for edge in range(len(edges)):
        for end in range(2):
            node = edges[edge, end]
            lists.node[free[node]] = edges[edge, 1 - end]
            lists.edge[free[node]] = edge
            free[node] += 1


def pdag(arcs: np.ndarray, edges: np.ndarray | None = None) -> Pdag:
    """Wrap `arcs`, without copying it."""
    if edges is None:
        edges = true_pairs(arcs | arcs.T)
    n_nodes = len(arcs)
    return Pdag(
        arcs, edges, neighbour_lists(n_nodes, edges), np.empty(n_nodes, np.int64), np.zeros(n_nodes, bool)
    )


def undirected_pdag(n_nodes: int, edges: np.ndarray) -> Pdag:
    return pdag(undirected(n_nodes, edges), edges)


def both_ways(edges: np.ndarray) -> np.ndarray:
    """Each edge, and then its reverse."""
    return np.hstack((edges, edges[:, ::-1])).reshape(-1, 2)


@pasted_step
def neighbours(lists: NeighbourLists, node: int) -> np.ndarray:
    return lists.node[lists.start[node] : lists.start[node + 1]]


@inline_step
def is_adjacent(arcs: np.ndarray, a: int, b: int) -> bool:
    return arcs[a, b] | arcs[b, a]


@inline_step
def is_arrow(arcs: np.ndarray, a: int, b: int) -> bool:
    return arcs[a, b] > arcs[b, a]


@inline_step
def is_undirected(arcs: np.ndarray, a: int, b: int) -> bool:
    return arcs[a, b] & arcs[b, a]


@step
def closes_cycle(graph: Pdag, a: int, b: int) -> bool:
    """Whether a → b would close a directed cycle, that is, whether arrows lead from b to a."""
    graph.stack[0] = b
    graph.seen[b] = True
    visited, found = 0, 1
    while visited < found and not graph.seen[a]:
        node = graph.stack[visited]
        visited += 1
        for child in neighbours(graph.lists, node):
            if not graph.seen[child] and is_arrow(graph.arcs, node, child):
                graph.seen[child] = True
                graph.stack[found] = child
                found += 1
    reached = graph.seen[a]
    for position in range(found):
        graph.seen[graph.stack[position]] = False
    return reached


@kernel
def orient_unless_cyclic(graph: Pdag, arrows: np.ndarray, legal: np.ndarray) -> None:
    """Orient the (tail, head) rows of `arrows` in turn. `legal` tells which closed no cycle."""
    for row in range(len(arrows)):
        tail, head = arrows[row, 0], arrows[row, 1]
        legal[row] = not closes_cycle(graph, tail, head)
        if legal[row]:
            graph.arcs[head, tail] = False


def arrows_of(arcs: np.ndarray) -> np.ndarray:
    """The (tail, head) rows of the directed edges."""
    tail, head = np.divmod(np.flatnonzero(arcs), len(arcs))
    return np.column_stack((tail, head))[~arcs[head, tail]]


def topological_order(arcs: np.ndarray) -> list[int]:
    """The nodes, with the tail of each arrow before its head. Raises `graphlib.CycleError` on a cycle."""
    return list(TopologicalSorter(parents_of(arcs)).static_order())


def parents_of(arcs: np.ndarray) -> dict[int, list[int]]:
    parents: dict[int, list[int]] = {node: [] for node in range(len(arcs))}
    for tail, head in arrows_of(arcs).tolist():
        parents[head].append(tail)
    return parents


def ancestry(arcs: np.ndarray) -> np.ndarray:
    """`[b, a]` is true when arrows lead from a to b, or a is b."""
    above, parents = np.eye(len(arcs), dtype=bool), parents_of(arcs)
    for node in topological_order(arcs):
        for parent in parents[node]:
            above[node] |= above[parent]
    return above


def is_dag(arcs: np.ndarray) -> bool:
    try:
        topological_order(arcs)
    except CycleError:
        return False
    return not (arcs & arcs.T).any()
