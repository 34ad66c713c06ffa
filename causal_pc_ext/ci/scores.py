"""Local scores for refinement: twice a penalised log-likelihood of one variable given its parents."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..data.counts import Coded, Tally, fill_table, new_tally
from ..data.linear import EXACT, residual_moments
from ..errors import DataError, listing
from ..jit import Dispatch, kernel, step
from .correlation import CorrelationTest
from .counts import CountTest
from .dummies import Dummies, DummyTest, choose, eliminate, gather
from .problem import Problem

MOST_PARENTS = 24
# One false collider can misdirect every edge below it, so a second parent must be a little surer than a first.
# Equivalent DAGs have the same in-degrees, so they still score alike.
_FIRST_PARENT_DISCOUNT = 2.0


def local_score(state: Any, child: int, parents: np.ndarray) -> float:
    """The score, or -inf for a set of parents that cannot be scored."""
    return float(scores.kernels[type(state)](state, child, parents))


scores = Dispatch(local_score)


class GaussianScore(NamedTuple):
    matrix: np.ndarray
    rows: float
    penalty: float
    scratch: np.ndarray


class DummyScore(NamedTuple):
    dummies: Dummies
    penalty: np.ndarray  # by the degrees of freedom of an edge


class TableScore(NamedTuple):
    data: Coded
    tally: Tally
    n_log_n: np.ndarray
    penalty: float


def score_of(problem: Problem, alpha: float) -> Any:
    """The score of the test's family. An edge must be significant at about alpha / p to pay for itself."""
    table, names = problem.screened.table, problem.table.names
    # Mixed and permutation tests are built on a closed-form test of their family.
    test, level = getattr(problem.test, "closed_form", problem.test), alpha / max(len(table), 1)
    if not isinstance(test, CorrelationTest | CountTest | DummyTest):
        raise ValueError(
            f"refine=True needs a correlation, categorical or mixed test, and {problem.test_name!r} has no score"
            f"{f' (chosen because {problem.reason})' if problem.reason else ''}. Leave refine out, or name "
            "another test, such as 'normal_scores'."
        )
    if table.missing.any():
        gappy = listing(name for name, count in zip(names, problem.table.missing, strict=True) if count)
        raise DataError(
            f"refine=True compares scores on the same rows, and there are missing cells in {gappy}. "
            "Drop those rows or columns, or leave refine out."
        )
    for members in problem.screened.relations:
        raise DataError(
            f"refine=True cannot score the exact linear relation among {listing(names[j] for j in members)}. "
            "Drop one of them, or leave refine out."
        )
    if isinstance(test, CorrelationTest):
        scratch = np.empty((MOST_PARENTS + 3, MOST_PARENTS + 3))
        return GaussianScore(
            test.matrix, test.rows / test.reference.spread**2, special.chdtri(1, level), scratch
        )
    if isinstance(test, CountTest):
        return TableScore(test.data, new_tally(test.data), test.n_log_n, 2 * math.log(len(table)))
    df = np.arange(np.diff(test.expanded.start).max() ** 2 + 1)
    return DummyScore(test.new_state(MOST_PARENTS + 1), special.chdtri(np.maximum(df, 1), level))  # type: ignore[arg-type]


@scores(GaussianScore)
@kernel
def _gaussian(state: GaussianScore, child: int, parents: np.ndarray) -> float:
    left = residual_moments(state.matrix, child, child, parents, state.scratch)[0]
    if not left > EXACT or 3 * len(parents) > state.rows:
        return -math.inf
    return (
        -state.rows * math.log(left)
        - state.penalty * len(parents)
        + _FIRST_PARENT_DISCOUNT * (len(parents) > 0)
    )


@scores(DummyScore)
@kernel
def _degenerate_gaussian(state: DummyScore, child: int, parents: np.ndarray) -> float:
    dummies, start = state.dummies, state.dummies.start
    width, block = start[child + 1] - start[child], dummies.block[0]
    size = choose(dummies, child, child, parents)
    if 3 * (size - width) > dummies.rows:
        return -math.inf
    gather(dummies, size)
    eliminate(block, 0, size, size)
    score = 0.0
    for i in range(size - width, size):
        score -= dummies.rows * math.log(max(block[i, i], EXACT))
    for parent in parents:
        score -= state.penalty[width * (start[parent + 1] - start[parent])]
    return score


@scores(TableScore)
@kernel
def _quotient_nml(state: TableScore, child: int, parents: np.ndarray) -> float:
    """qNML (Silander et al. 2018). Unlike BDeu, it gives no reward for extra parents of a determined child."""
    data, cells, n_levels = state.data, state.tally.cells, state.data.levels[child]
    first = parents[0] if len(parents) else child
    n_strata = fill_table(data, state.tally, first, child, parents[1:]) * data.levels[first]
    if n_strata == 0:
        return -math.inf
    if len(parents) == 0:  # the child's table against itself has its counts on the diagonal
        n_strata = 1
        for level in range(n_levels):
            cells[level] = cells[level * (n_levels + 1)]
    log_likelihood, n_rows = 0.0, data.codes.shape[1]
    for stratum in range(n_strata):
        size = 0
        for count in cells[stratum * n_levels : (stratum + 1) * n_levels]:
            log_likelihood += state.n_log_n[count]
            size += count
        log_likelihood -= state.n_log_n[size]
    regret = _regret(n_strata * n_levels, n_rows) - _regret(n_strata, n_rows)
    return 2 * (log_likelihood - regret) - state.penalty * len(parents)


@step
def _regret(n_cells: int, n_rows: int) -> float:
    """Of a multinomial, by Szpankowski and Weinberger's approximation."""
    ratio = n_cells / n_rows
    c = 0.5 + 0.5 * math.sqrt(1 + 4 / ratio)
    return (
        n_rows * (math.log(ratio) + (ratio + 2) * math.log(c) - 1 / c) - 0.5 * math.log(c + 2 / ratio)
        if n_cells > 1
        else 0.0
    )
