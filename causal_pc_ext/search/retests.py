"""A second search for the separating sets of a few pairs, in a skeleton that stays as it is."""

import numpy as np

from ..graph.pdag import marks_of, neighbour_lists
from .levels import NOT_SEPARATED, NOTHING_BARRED, Findings, Level, sweep
from .runner import Runner
from .schedule import has_room
from .skeleton import Rules
from .subsets import ANY_BLOCK, new_walk


def retest(
    runner: Runner,
    rules: Rules,
    edges: np.ndarray,
    pairs: np.ndarray,
    log_alpha: float,
    barred: np.ndarray = NOTHING_BARRED,
) -> tuple[Findings, np.ndarray]:
    """Try the subsets of each pair's neighbours. Also says for which pairs they were too many to try all."""
    n_nodes, m = len(rules.determinism.tolerance), len(pairs)
    lists, usable = neighbour_lists(n_nodes, edges), marks_of(n_nodes, edges)
    degree = np.diff(lists.start)
    if rules.no_parent is not None:
        usable &= ~rules.no_parent
        degree = usable.sum(axis=1)
    depth = int(degree[pairs].max()) if rules.max_k is None else min(int(degree[pairs].max()), rules.max_k)
    found = Findings.none(m, depth)
    abridged, stays, block = np.zeros(m, dtype=bool), np.ones(m, dtype=bool), np.full(m, ANY_BLOCK)
    choices = degree[pairs]
    for size in range(depth + 1):
        due = (choices >= size) & (found.set_size == NOT_SEPARATED)[:, None]
        if size and (crowded := due & ~has_room(choices, size)).any():
            usable[pairs[crowded]], choices[crowded] = False, 0
            abridged |= crowded.any(axis=1)
            due ^= crowded
        queue = np.flatnonzero(due[:, 0] | due[:, 1])
        if len(queue) == 0:
            break
        level = Level(
            size, size, log_alpha, queue, pairs, found, stays, block, usable, barred, rules.determinism
        )
        for _ in runner.run(
            sweep, new_walk(lists, usable, size), level, len(queue), "Second look", sequential=False
        ):
            pass
    return found, abridged
