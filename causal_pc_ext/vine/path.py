"""The shortest path through all variables, which is a D-vine's order."""

import numpy as np

from ..jit import numeric_kernel

EXACT_UP_TO = 16
_STARTS = 20


def shortest_path(cost: np.ndarray) -> np.ndarray:
    """Exact for few variables. Otherwise the best of several nearest-neighbour paths, each improved by 2-opt."""
    if len(cost) <= EXACT_UP_TO:
        return _held_karp(cost)
    starts = np.unique(np.linspace(0, len(cost) - 1, _STARTS).astype(int))
    paths = [_two_opt(cost, _nearest_neighbours(cost, start)) for start in starts]
    return min(paths, key=lambda path: cost[path[:-1], path[1:]].sum())


@numeric_kernel
def _held_karp(cost: np.ndarray) -> np.ndarray:
    """`length[subset, last]` is the shortest path that visits the subset and ends at `last`."""
    size = len(cost)
    length, before = np.full((1 << size, size), np.inf), np.zeros((1 << size, size), dtype=np.int64)
    for last in range(size):
        length[1 << last, last] = 0.0
    for subset in range(1 << size):
        for last in range(size):
            for following in range(size):
                longer, total = subset | 1 << following, length[subset, last] + cost[last, following]
                if longer != subset and total < length[longer, following]:
                    length[longer, following], before[longer, following] = total, last
    path, subset = np.empty(size, dtype=np.int64), (1 << size) - 1
    last = int(np.argmin(length[subset]))
    for position in range(size):
        path[position] = last
        subset, last = subset ^ 1 << last, before[subset, last]
    return path


def _nearest_neighbours(cost: np.ndarray, start: int) -> np.ndarray:
    path, visited = [start], np.zeros(len(cost))
    for _ in range(len(cost) - 1):
        visited[path[-1]] = np.inf
        path.append(int(np.argmin(cost[path[-1]] + visited)))
    return np.array(path)


def _two_opt(cost: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Reverse the stretch that saves most, until none does. A free extra node closes the path to a tour."""
    padded, tour = np.pad(cost, (0, 1)), np.concatenate(([len(cost)], path, [len(cost)]))
    while True:
        a, b = tour[:-1], tour[1:]
        saving = np.triu(
            padded[a, b][:, None] + padded[a, b] - padded[np.ix_(a, a)] - padded[np.ix_(b, b)], 2
        )
        first, last = divmod(int(saving.argmax()), len(a))
        if saving[first, last] < 1e-12:
            return tour[1:-1]
        tour[first + 1 : last + 1] = tour[last:first:-1].copy()
