"""One level of the skeleton search: the conditioning sets of one size, tried on a queue of pairs."""

from typing import Any, NamedTuple

import numpy as np

from ..ci.base import evaluate
from ..data.relations import Determinism, is_determined
from ..jit import inline_step, kernel
from .runner import NEXT, PAUSED, STOP, TESTS
from .subsets import Walk, next_subset, start_walk

NOT_SEPARATED = -1
NOTHING_BARRED = np.zeros((0, 0), dtype=bool)


class Findings(NamedTuple):
    """What the tests so far say of each pair. Its best set is the one with the largest p."""

    log_p: np.ndarray  # the largest, or -inf if no test could be computed
    strength: np.ndarray  # statistic / df, at that log p: it orders level 0's ties
    best_size: np.ndarray
    sets: np.ndarray  # (pairs, at least the largest size)
    set_size: np.ndarray  # `best_size` if the best set separates the pair, or else NOT_SEPARATED
    untested: np.ndarray  # the number of tests that could not be computed

    @classmethod
    def none(cls, n_pairs: int, depth: int = 4) -> "Findings":
        best_size, untested = np.zeros((2, n_pairs), dtype=np.int64)
        sets, set_size = np.zeros((n_pairs, depth), dtype=np.int32), np.full(n_pairs, NOT_SEPARATED)
        return cls(np.full(n_pairs, -np.inf), np.zeros(n_pairs), best_size, sets, set_size, untested)


class Level(NamedTuple):
    size: int
    n_drawn: int  # this many members of a set come from the walk, and the rest are the pair's best set
    log_alpha: float
    queue: np.ndarray  # the rows to test, in order
    pairs: np.ndarray
    found: Findings
    required: np.ndarray
    block: np.ndarray
    adjacent: np.ndarray
    barred: np.ndarray  # [v, w]: whether the pairs that begin with v may not be conditioned on w
    determinism: Determinism


@kernel
def sweep(test: Any, walk: Walk, level: Level, cursor: np.ndarray, batch: int) -> None:
    found, given, n_drawn = level.found, walk.subset, level.n_drawn
    while cursor[NEXT] < cursor[STOP]:
        row = level.queue[cursor[NEXT]]
        first, second = level.pairs[row, 0], level.pairs[row, 1]
        x, y = min(first, second), max(first, second)
        if not cursor[PAUSED]:
            walk.pair_block[0] = level.block[row]
            start_walk(walk, x, y, n_drawn)
            for i in range(n_drawn, level.size):
                given[i] = found.sets[row, i - n_drawn]
        cursor[PAUSED] = True
        while found.set_size[row] == NOT_SEPARATED:
            if cursor[TESTS] >= batch:
                return
            if not next_subset(walk, x, y, n_drawn):
                break
            if _is_kept_already(given, n_drawn) or _is_barred(level, first, given):
                continue
            cursor[TESTS] += 1
            outcome = evaluate(test, x, y, given, found.log_p[row])
            if outcome.df >= 0 and outcome.log_p < found.log_p[row]:
                continue
            if outcome.df < 0 or is_determined(level.determinism, x, y, given, walk.scratch):
                found.untested[row] += 1
                continue
            found.log_p[row], found.strength[row] = outcome.log_p, outcome.statistic / max(outcome.df, 1.0)
            found.best_size[row] = level.size
            for i in range(level.size):
                found.sets[row, i] = given[i]
            if outcome.log_p > level.log_alpha:
                found.set_size[row] = level.size
                level.adjacent[x, y] &= level.required[row]
                level.adjacent[y, x] &= level.required[row]
        cursor[PAUSED] = False
        cursor[NEXT] += 1


@inline_step
def _is_kept_already(given: np.ndarray, n_drawn: int) -> bool:
    repeated = False
    for i in range(n_drawn, len(given)):
        repeated |= given[i] == given[0]
    return repeated


@inline_step
def _is_barred(level: Level, node: int, given: np.ndarray) -> bool:
    barred = False
    for i in range(len(given) if len(level.barred) else 0):
        barred |= level.barred[node, given[i]]
    return barred
