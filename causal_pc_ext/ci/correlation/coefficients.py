"""Pearson's test, and the tests that correlate ranks or normal scores instead of values."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from ...errors import DataError
from ...graph.pdag import Pdag
from ...jit import kernel
from ...numerics.least_squares import residuals
from ...table.table import Table
from ..base import IndependenceTest, Outcome
from ..family import Setup
from ..fitting import FittingTest, is_published
from ..permutation import MonteCarlo, monte_carlo
from .shared_rows import Columns, Correlated, Subtable, columns_of, kendall_tau, new_subtable
from .test import STUDENT, CorrelationTest, Reference, correlation_test

# Fieller's factor: atanh of a rank correlation has 1.06 times the variance of Pearson's.
_RANK_REFERENCE = Reference(spread=1.029563)


def pearson(setup: Setup, permutations: int | None = None) -> IndependenceTest:
    table, draws = setup.table, monte_carlo(permutations, setup)
    test = correlation_test(table, table.correlation, Correlated.VALUES, STUDENT)
    return test if draws is None else PermutedCorrelation(table, test, draws, sine=False)


def spearman(setup: Setup, variant: str = "calibrated", permutations: int | None = None) -> IndependenceTest:
    ranks, draws, sine = setup.table, monte_carlo(permutations, setup), not is_published(variant)
    matrix = _unit_diagonal(2 * np.sin(np.pi / 6 * ranks.correlation)) if sine else ranks.correlation
    test = _rank_test(ranks, matrix, Correlated.SINE_OF_SPEARMAN if sine else Correlated.RANKS)
    return test if draws is None else PermutedCorrelation(ranks, test, draws, sine)


def kendall(setup: Setup) -> IndependenceTest:
    ranks = setup.table
    columns, tau = (
        columns_of(ranks.numbers().T, Correlated.SINE_OF_KENDALL),
        np.zeros((len(ranks), len(ranks))),
    )
    part, complete = new_subtable(columns, 0), np.flatnonzero(ranks.missing == 0)
    for x in complete.tolist():
        _fill_taus(columns, part, x, complete[complete < x], tau[x])
    matrix = _unit_diagonal(np.sin(np.pi / 2 * (tau + tau.T)))
    return _rank_test(ranks, matrix, Correlated.SINE_OF_KENDALL)


def _rank_test(ranks: Table, matrix: np.ndarray, correlated: Correlated) -> CorrelationTest:
    test = correlation_test(ranks, matrix, correlated, _RANK_REFERENCE)
    test.matrix_to_score = partial(_of_normal_scores, ranks)
    return test


def _of_normal_scores(ranks: Table) -> np.ndarray:
    return to_normal_scores(ranks).correlation


@kernel
def _fill_taus(columns: Columns, part: Subtable, x: int, others: np.ndarray, taus: np.ndarray) -> None:
    for y in others:
        taus[y] = kendall_tau(columns, part, x, y)


def normal_scores(setup: Setup) -> IndependenceTest:
    return correlation_test(setup.table, _of_normal_scores(setup.table), Correlated.NORMAL, STUDENT)


def to_normal_scores(ranks: Table) -> Table:
    if ranks.missing.any():
        return ranks.with_numbers(special.ndtri(ranks.numbers() / (ranks.n_rows - ranks.missing + 1)))
    # Mid-ranks are whole or half, so one short table serves every column.
    quantiles = special.ndtri(np.arange(2 * ranks.n_rows + 1) / (2 * ranks.n_rows + 2))
    return ranks.with_numbers(quantiles[(2 * ranks.numbers()).astype(np.intp)])


def _unit_diagonal(matrix: np.ndarray) -> np.ndarray:
    np.fill_diagonal(matrix, 1.0)
    return matrix


class PermutedCorrelation(FittingTest):
    """A partial correlation, against the correlations of the permuted residuals."""

    def __init__(self, table: Table, test: CorrelationTest, draws: MonteCarlo, sine: bool) -> None:
        if table.source is None:
            raise DataError("permutations need the rows. Pass the table instead of its Correlation.")
        super().__init__(table)
        self.closed_form, self.draws, self.sine = test, draws, sine

    def score(self, graph: Pdag, related: np.ndarray) -> Any:
        return self.closed_form.score(graph, related)

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        plain = self.closed_form(x, y, given)
        if plain.df < 0:
            return plain
        first, second = residuals(self.cells((x, y), gaps), self.cells(given, gaps))
        # The residuals are of ranks, so bring Rank PC's correlation back to their scale.
        r = 6 / math.pi * math.asin(plain.statistic / 2) if self.sine else plain.statistic
        return plain._replace(log_p=self.draws.correlation_log_p(first, second, r, (x, y, given)))
