"""Partial correlation tests. They differ only in how they get their correlation matrix."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ...graph.pdag import Pdag
from ...jit import inline_step, inner_kernel
from ...numerics.elimination import EXACT, residual_moments
from ...numerics.tails import log_normal_tail, log_t_tail
from ...table.limits import FEWEST_SHARED_ROWS
from ...table.table import Table
from ..base import UNTESTABLE, CompiledTest, Outcome, evaluates
from ..family import Setup
from ..score import with_ridge
from .score import GaussianScore, gaussian_score
from .shared_rows import Columns, Correlated, Subtable, columns_of, correlate_shared, new_subtable

_LARGEST_R = 1.0 - 1e-15


class Reference(NamedTuple):
    """The null distribution of atanh(r) √(n − k − 3)."""

    spread: float = 1.0
    student: bool = True


STUDENT = Reference()


class Correlations(NamedTuple):
    matrix: np.ndarray
    rows: int
    reference: Reference
    scratch: np.ndarray


class GappyCorrelations(NamedTuple):
    complete: Correlations
    columns: Columns
    part: Subtable
    positions: np.ndarray  # 0, 1, 2, …


class CorrelationTest(CompiledTest):
    """Fisher's z of a partial correlation. The statistic that it reports is |r|."""

    batch = 500_000
    matrix_to_score: Callable[[], np.ndarray] | None = None  # where its own may not be positive definite

    def __init__(self, matrix: np.ndarray, rows: int, reference: Reference = STUDENT) -> None:
        self.matrix, self.rows, self.reference = matrix, rows, reference

    def new_state(self, depth: int) -> Any:
        return Correlations(self.matrix, self.rows, self.reference, np.empty((depth + 2, depth + 2)))

    def candidates(self, n_columns: int, alpha: float) -> np.ndarray:
        critical = _below_critical(alpha, self.rows)
        return (self.matrix > critical) | (self.matrix < -critical)

    def score(self, graph: Pdag, related: np.ndarray) -> GaussianScore:
        matrix = self.matrix if self.matrix_to_score is None else self.matrix_to_score()
        return gaussian_score(with_ridge(matrix, related), self.rows - 2.0)


class GappyCorrelationTest(CorrelationTest):
    """`matrix` serves the complete columns. A test of others computes its own, from the rows they share."""

    def __init__(self, matrix: np.ndarray, columns: Columns, reference: Reference) -> None:
        super().__init__(matrix, columns.values.shape[1], reference)
        self.columns, self.batch = columns, max(1, 200_000 // self.rows)

    def new_state(self, depth: int) -> GappyCorrelations:
        part = new_subtable(self.columns, depth + 2)
        return GappyCorrelations(super().new_state(depth), self.columns, part, np.arange(depth + 2))

    def candidates(self, n_columns: int, alpha: float) -> np.ndarray:
        gappy = self.columns.gappy[:, None] | self.columns.gappy
        if self.columns.scores != Correlated.VALUES:
            return super().candidates(n_columns, alpha) | gappy
        # Pairwise Pearson correlations are those of the marginal tests, or 0 if there is none.
        observed = self.columns.observed.astype(np.float32)
        shared = np.maximum(observed @ observed.T, 4).astype(float)
        untestable = (shared < FEWEST_SHARED_ROWS) | (self.matrix == 0)
        return untestable | (np.abs(self.matrix) > _below_critical(alpha, shared))


def _below_critical(alpha: float, rows: Any) -> Any:
    # The normal quantile is below Student's, so this bound on r serves both.
    return np.tanh(-special.ndtri(alpha / 2) / np.sqrt(rows - 3)) * (1 - 1e-9)


def correlation_test(
    table: Table, matrix: np.ndarray, scores: Correlated, reference: Reference
) -> CorrelationTest:
    if not table.missing.any():
        return CorrelationTest(matrix, table.n_rows, reference)
    values = table.standardised() if scores == Correlated.VALUES else table.numbers().T
    return GappyCorrelationTest(matrix, columns_of(values, scores), reference)


def fisherz(setup: Setup) -> CorrelationTest:
    return correlation_test(setup.table, setup.table.correlation, Correlated.VALUES, Reference(student=False))


@evaluates(Correlations)
@inner_kernel
def test_correlation(state: Correlations, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    moments = residual_moments(state.matrix, x, y, given, state.scratch)
    return judge(moments, state.rows, len(given), state.reference, floor)


@evaluates(GappyCorrelations)
@inner_kernel
def _test_with_gaps(state: GappyCorrelations, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    matrix, rows, part, size = state.complete.matrix, state.complete.rows, state.part, len(given) + 2
    part.chosen[0], part.chosen[1] = x, y
    gappy = state.columns.gappy[x] | state.columns.gappy[y]
    for i in range(len(given)):
        part.chosen[i + 2] = given[i]
        gappy |= state.columns.gappy[given[i]]
    if gappy:
        rows = correlate_shared(state.columns, part, size)
        if rows < FEWEST_SHARED_ROWS or part.matrix[0, 0] == 0 or part.matrix[1, 1] == 0:
            return UNTESTABLE
        matrix, x, y, given = part.matrix, 0, 1, state.positions[2:size]
    moments = residual_moments(matrix, x, y, given, state.complete.scratch)
    return judge(moments, rows, len(given), state.complete.reference, floor)


@inline_step
def judge(
    moments: tuple[float, float, float], rows: int, k: int, reference: Reference, floor: float
) -> Outcome:
    """Test the partial correlation that the residual moments of x and y imply."""
    variance_x, variance_y, covariance = moments
    df = rows - k - 3.0
    if df < 1 or not (variance_x > EXACT and variance_y > EXACT):
        return UNTESTABLE
    r = min(abs(covariance) / math.sqrt(variance_x * variance_y), _LARGEST_R)
    # Most tests of a search end here, on a bound for log p that needs no logarithm.
    below = (3.0 * r / ((3.0 - r * r) * reference.spread)) ** 2
    if -(df - 1.0) * below < floor * (2.0 + below):
        return Outcome(-math.inf, r, df, rows)
    z = 0.5 * math.log1p(2.0 * r / (1.0 - r)) * math.sqrt(df) / reference.spread
    return Outcome(log_t_tail(z, df) if reference.student else log_normal_tail(z), r, df, rows)
