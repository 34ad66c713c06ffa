"""Unshielded triples: x – z – y, with x and y not adjacent."""

import numpy as np

from ..jit import step
from .pdag import Pdag


def unshielded_triples(graph: Pdag) -> np.ndarray:
    """All rows (x, y, z) with x < y and z in the middle, sorted, so that a pair's triples are together."""
    start, node, _ = graph.lists
    n_nodes = len(graph.marks)
    middle = np.repeat(np.arange(n_nodes), np.diff(start))
    # Pair each entry of a neighbour list with the entries that follow it in the same list.
    entry = np.arange(len(node))
    followers = start[middle + 1] - entry - 1
    first = np.repeat(entry, followers)
    second = np.arange(len(first)) - np.repeat(np.cumsum(followers) - followers - entry - 1, followers)
    x, y = np.minimum(node[first], node[second]), np.maximum(node[first], node[second])
    unshielded = ~(graph.marks[x, y] | graph.marks[y, x])
    pair, z = np.divmod(np.sort(((x * n_nodes + y) * n_nodes + middle[first])[unshielded]), n_nodes)
    return np.column_stack((*np.divmod(pair, n_nodes), z))


def are_colliders(marks: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Which of the triples are x → z ← y."""
    x, y, z = triples.T
    return ~(marks[z, x] | marks[z, y])


@step
def find_triple(triples: np.ndarray, a: int, b: int, z: int) -> int:
    """The row of the unshielded triple a – z – b."""
    wanted = (min(a, b), max(a, b), z)
    low, high = 0, len(triples) - 1
    while low < high:
        row = (low + high) // 2
        if (triples[row, 0], triples[row, 1], triples[row, 2]) < wanted:
            low = row + 1
        else:
            high = row
    return low
