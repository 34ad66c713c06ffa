"""One level of the skeleton search: the conditioning sets of one size, tried on a queue of pairs."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..ci.base import evaluate
from ..jit import inline_step, kernel
from ..screening.relations import Determinism, is_determined
from .plan import Plan
from .runner import NEXT, PAUSED, STOP, TESTS
from .subsets import ANY_BLOCK, Walk, next_subset, start_walk

NOT_SEPARATED = -1
_PLAIN_LOG_P = -30.0  # a third of so strong a correlation is still significant
NOTHING_BARRED = np.zeros((0, 0), dtype=bool)


class Findings(NamedTuple):
    """What the tests so far say of each pair. Its best set is the one with the largest p."""

    log_p: np.ndarray  # the largest, or -inf if no test could be computed
    strength: np.ndarray  # statistic / df, at that log p: it orders level 0's ties
    best_size: np.ndarray
    sets: np.ndarray  # (pairs, at least the largest size)
    set_size: np.ndarray  # `best_size` if the best set separates the pair, or else NOT_SEPARATED
    untested: np.ndarray  # the number of tests that could not be computed
    rows: np.ndarray  # of its marginal test; 0 lets a test on however few rows separate it

    @classmethod
    def none(cls, n_pairs: int, depth: int = 4) -> Findings:
        best_size, untested, rows = np.zeros((3, n_pairs), dtype=np.int64)
        sets, set_size = np.zeros((n_pairs, depth), dtype=np.int32), np.full(n_pairs, NOT_SEPARATED)
        return cls(np.full(n_pairs, -np.inf), np.zeros(n_pairs), best_size, sets, set_size, untested, rows)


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

    @classmethod
    def fixed(
        cls,
        pairs: np.ndarray,
        found: Findings,
        adjacent: np.ndarray,
        plan: Plan,
    ) -> Level:
        """Level 0 of a search that removes no edge from `adjacent`."""
        return cls(
            size=0,
            n_drawn=0,
            log_alpha=math.log(plan.alpha),
            queue=np.arange(len(pairs)),
            pairs=pairs,
            found=found,
            required=np.ones(len(pairs), dtype=bool),
            block=np.full(len(pairs), ANY_BLOCK),
            adjacent=adjacent,
            barred=NOTHING_BARRED,
            determinism=plan.determinism,
        )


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
            if _is_kept_already(given, n_drawn) or any_of(level.barred, first, given):
                continue
            cursor[TESTS] += 1
            outcome = evaluate(test, x, y, given, found.log_p[row])
            if outcome.df >= 0 and outcome.log_p < found.log_p[row]:
                continue
            is_blind = outcome.df < 0 or _is_underpowered(outcome.rows, found.rows[row], found.log_p[row])
            # In a second look, a set that determines an end counts only if it has an edge to the other.
            is_blind |= outcome.df == 0 and len(level.barred) > 0 and not any_of(level.adjacent, first, given)
            if is_blind or is_determined(level.determinism, x, y, given, walk.scratch):
                found.untested[row] += 1
                continue
            found.log_p[row], found.strength[row] = outcome.log_p, outcome.statistic / max(outcome.df, 1.0)
            found.best_size[row] = level.size
            if level.size == 0:
                found.rows[row] = outcome.rows
            for i in range(level.size):
                found.sets[row, i] = given[i]
            if outcome.log_p > level.log_alpha:
                found.set_size[row] = level.size
                level.adjacent[x, y] &= level.required[row]
                level.adjacent[y, x] &= level.required[row]
        cursor[PAUSED] = False
        cursor[NEXT] += 1


@inline_step
def has_few_rows(rows: int, usual_rows: int) -> bool:
    """Whether a column that is seldom observed takes most of a pair's rows away."""
    return 0 < 4 * rows < usual_rows


@inline_step
def _is_underpowered(rows: int, usual_rows: int, log_p: float) -> bool:
    """Whether the dependence found so far would fade on these rows, whatever is given. A p of 0 does not say."""
    return has_few_rows(rows, usual_rows) and not -np.inf < log_p * rows / usual_rows <= _PLAIN_LOG_P


@inline_step
def _is_kept_already(given: np.ndarray, n_drawn: int) -> bool:
    repeated = False
    for i in range(n_drawn, len(given)):
        repeated |= given[i] == given[0]
    return repeated


@inline_step
def any_of(marked: np.ndarray, node: int, given: np.ndarray) -> bool:
    found = False
    for i in range(len(given) if len(marked) else 0):
        found |= marked[node, given[i]]
    return found
