"""Unshielded triples: x – z – y, with x and y not adjacent."""

import numpy as np

from ..jit import step
from .pdag import Pdag


def unshielded_triples(graph: Pdag) -> np.ndarray:
    """All rows (x, y, z) with x < y and z in the middle, sorted, so that a pair's triples are together."""
    start, neighbour, _ = graph.lists
    n_nodes = len(graph.arcs)
    owner = graph.lists.owners()
    first, second = _pairs_within_lists(list_end=start[owner + 1])
    x, y = np.minimum(neighbour[first], neighbour[second]), np.maximum(neighbour[first], neighbour[second])
    unshielded = ~(graph.arcs[x, y] | graph.arcs[y, x])
    # Sorting one number for each triple is much quicker than sorting rows.
    numbers = (x * n_nodes + y) * n_nodes + owner[first]
    pair, z = np.divmod(np.sort(numbers[unshielded]), n_nodes)
    return np.column_stack((*np.divmod(pair, n_nodes), z))


def _pairs_within_lists(list_end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each entry of the joined lists, paired with each later one before the end of its own list."""
    entry = np.arange(len(list_end))
    n_later = list_end - entry - 1
    first = np.repeat(entry, n_later)
    place_among_later = np.arange(len(first)) - np.repeat(np.cumsum(n_later) - n_later, n_later)
    return first, first + 1 + place_among_later


def are_colliders(arcs: np.ndarray, triples: np.ndarray) -> np.ndarray:
    """Which of the triples are x → z ← y."""
    x, y, z = triples.T
    return ~(arcs[z, x] | arcs[z, y])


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


@step
def has_triple(triples: np.ndarray, a: int, b: int, z: int) -> bool:
    if len(triples) == 0:
        return False
    row = find_triple(triples, a, b, z)
    return (triples[row, 0], triples[row, 1], triples[row, 2]) == (min(a, b), max(a, b), z)


def look_up(wanted: np.ndarray, triples: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value of each wanted row, from those of the sorted triples; NaN for a row that is not among them."""
    base = 1 + max(wanted.max(initial=0), triples.max(initial=0))
    keys, wanted_keys = (rows @ [base**2, base, 1] for rows in (triples, wanted))
    position = keys.searchsorted(wanted_keys)
    return np.where(np.append(keys, -1)[position] == wanted_keys, np.append(values, np.nan)[position], np.nan)
