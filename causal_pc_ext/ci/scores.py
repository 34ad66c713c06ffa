"""Local scores for refinement: twice a penalised log-likelihood of one variable given its parents."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ..data.counts import Coded, Tally, fill_table, new_tally
from ..data.linear import EXACT, eliminate, gather, residual_moments
from ..errors import DataError, listing
from ..jit import Dispatch, kernel, step
from .additive.test import AdditiveTest
from .correlation import CorrelationTest
from .counts import CountTest
from .dummies import DummyTest
from .problem import Problem

MOST_PARENTS = 24
# One false collider can misdirect every edge below it, so a second parent must be a little surer than a first.
# Equivalent DAGs have the same in-degrees, so they still score alike.
_FIRST_PARENT_DISCOUNT = 2.0
_CLEAR_CURVE = 40.0  # a χ² that ten bends reach by chance once in 50,000
_LARGE_CURVE = 0.06  # a share of variance


def local_score(state: Any, child: int, parents: np.ndarray) -> float:
    """The score, or -inf for a set of parents that cannot be scored."""
    return float(scores.kernels[type(state)](state, child, parents))


scores = Dispatch(local_score)


class GaussianScore(NamedTuple):
    matrix: np.ndarray
    rows: float
    penalty: float
    scratch: np.ndarray


class BlockScore(NamedTuple):
    """Variable v has the terms `terms[start[v]:start[v + 1]]`. As a child, only its first `n_main` count."""

    matrix: np.ndarray
    rows: int
    terms: np.ndarray
    start: np.ndarray
    n_main: np.ndarray
    penalty: np.ndarray  # by the degrees of freedom of an edge
    chosen: np.ndarray  # scratch
    block: np.ndarray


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
    if not isinstance(test, CorrelationTest | CountTest | DummyTest | AdditiveTest):
        raise ValueError(
            "refine=True needs an additive, correlation, categorical or mixed test. "
            f"{problem.test_name!r} has no score"
            f"{f' (chosen because {problem.reason})' if problem.reason else ''}. Leave refine out, or name "
            "another test, such as 'additive'."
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
    if isinstance(test, DummyTest):
        n_main = np.diff(test.expanded.start)
        return _block_score(test.matrix, test.rows, np.arange(len(test.matrix)), n_main, n_main, level)
    blocks = [_terms_as_parent(test, column) for column in range(len(table))]
    widths = np.array([len(block) for block in blocks])
    return _block_score(test.matrix, test.rows, np.concatenate(blocks), widths, test.blocks.n_main, level)


def _terms_as_parent(test: AdditiveTest, column: int) -> np.ndarray:
    """A column's bends count only if they explain some column far better than its line does.

    With skewed noise, a straight effect looks a little curved backwards, and bends would reward turning it.
    """
    terms = test.terms.of(column)
    if not test.treatment.curved[column]:
        return terms
    line, *bends = test.matrix[terms, : len(test.family)] ** 2
    least = max(_LARGE_CURVE, _CLEAR_CURVE / test.rows)
    return terms if (sum(bends) > 2 * line + least).any() else terms[:1]


def _block_score(
    matrix: np.ndarray, rows: int, terms: np.ndarray, widths: np.ndarray, n_main: np.ndarray, level: float
) -> BlockScore:
    start, size = np.append(0, np.cumsum(widths)), int(np.sort(widths)[-MOST_PARENTS - 3 :].sum())
    penalty = special.chdtri(np.maximum(np.arange(widths.max() * n_main.max() + 1), 1), level)
    return BlockScore(
        matrix, rows, terms, start, n_main, penalty, np.empty(size, np.int64), np.empty((size, size))
    )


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


@scores(BlockScore)
@kernel
def _degenerate_gaussian(state: BlockScore, child: int, parents: np.ndarray) -> float:
    start, width, size, score = state.start, state.n_main[child], 0, 0.0
    for parent in parents:
        score -= state.penalty[width * (start[parent + 1] - start[parent])]
        for term in state.terms[start[parent] : start[parent + 1]]:
            state.chosen[size] = term
            size += 1
    if 3 * size > state.rows:
        return -math.inf
    for term in state.terms[start[child] : start[child] + width]:
        state.chosen[size] = term
        size += 1
    gather(state.matrix, state.chosen, size, state.block)
    eliminate(state.block, 0, size, size, size)
    for i in range(size - width, size):
        score -= state.rows * math.log(max(state.block[i, i], EXACT))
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
