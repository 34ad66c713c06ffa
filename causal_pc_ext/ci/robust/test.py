"""Tests that withstand outliers, on MM regression."""

import math

import numpy as np

from ...jit import numeric_kernel
from ...numerics.elimination import EXACT
from ...numerics.least_squares import residuals, with_intercept
from ...numerics.mm import SHARP, m_step, median, mm_regression, typical_rows, weigh
from ...numerics.tails import log_t_tail
from ...table.table import Table
from ..base import UNTESTABLE, IndependenceTest, Outcome
from ..correlation.test import STUDENT, judge
from ..family import Setup
from ..fitting import FittingTest, cached, is_published
from ..permutation import MonteCarlo, monte_carlo

# The bisquare still gives a residual of 4 SD a large score, so outliers that x and y share would look like
# dependence. This score is as efficient on Gaussian errors, and is 0 from here on.
_CUTOFF = 3.2
# Where many residuals lie beyond it, some outliers lie just within, so it is drawn closer.
_CLOSER_CUTOFF, _MANY = 2.6, 0.04
_FARTHEST = 1e6  # robust SDs; anything beyond has no more weight, and could overflow
_ROUGH, _FINE = 1e-2, 1e-4  # tolerances: the MM fit is only the start of the last one
_TRIM = 2.5
_TRIMMED_VARIANCE = 0.9113  # of a standard normal within ±_TRIM


def robust(setup: Setup, variant: str = "calibrated", permutations: int | None = None) -> IndependenceTest:
    kind = PublishedRobustTest if is_published(variant) else RobustTest
    return kind(setup.table, monte_carlo(permutations, setup))


class _OnMmRegression(FittingTest):
    def __init__(self, table: Table, draws: MonteCarlo | None) -> None:
        super().__init__(table)
        self.draws = draws
        # One wild cell would leave all other cells of a standardised column equal, so start from the raw values.
        for position, column in enumerate(self.values):
            column[:] = table.column(position) / 2
            column -= median(column[~np.isnan(column)])
            spread = median(np.abs(column[np.abs(column) > 0]))
            column[:] = np.clip(column, -_FARTHEST * spread, _FARTHEST * spread) / spread


class RobustTest(_OnMmRegression):
    """Whether the robust scores of x's and y's residuals covary, in the rows whose given columns are typical."""

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        first, second = self._scores(x, given, gaps), self._scores(y, given, gaps)
        if first is None or second is None:
            return UNTESTABLE
        products, m, k = first * second, len(first), len(given)
        total, squares = float(products.sum()), float(products @ products)
        if squares == 0:
            return UNTESTABLE
        t, df = abs(total) / math.sqrt(squares * m / (m - k - 1)), m - k - 2.0
        if self.draws is None:
            return Outcome(log_t_tail(t, df), t, df, m)
        r = total / math.sqrt((first @ first) * (second @ second))
        return Outcome(self.draws.correlation_log_p(first, second, r, (x, y, given)), t, df, m)

    @cached(floats_per_row=5)
    def _design(self, given: tuple[int, ...], gaps: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the typical rows in the whole table, and their design."""
        predictors = self.cells(given, gaps)
        typical = typical_rows(predictors)
        return np.arange(self.n_rows)[self.rows(gaps)][typical], with_intercept(
            predictors.compress(typical, axis=1)
        )

    @cached(floats_per_row=1)
    def _scores(self, column: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> np.ndarray | None:
        rows, design = self._design(given, gaps)
        response = self.values[column].take(rows)
        if len(response) < 2 * len(design) + 2:
            return None
        deviations = np.abs(response - median(response))
        errors, scale = mm_regression(
            design, response, [(deviations <= 4 * median(deviations)).astype(float)], _ROUGH
        )
        if scale == 0:
            # Mostly ties, as in a yes/no column: the rest are data and not outliers.
            errors = residuals(response[None], design[1:])[0]
            return errors if errors @ errors > EXACT * len(errors) else None
        return _sharp_scores(design, errors, scale)


@numeric_kernel
def _sharp_scores(design: np.ndarray, errors: np.ndarray, scale: float) -> np.ndarray:
    """Refit the residuals of an MM fit, in place, with a score that is 0 for outliers."""
    for _ in range(2):  # outliers inflate the S-scale, so take it again from the rows within reach
        n_within, squares = _within(errors, _TRIM * scale)
        scale = max(math.sqrt(squares / max(n_within - len(design), 1) / _TRIMMED_VARIANCE), 0.8 * scale)
    has_many = _within(errors, _CUTOFF * scale)[0] < (1 - _MANY) * len(errors)
    cutoff, scores = scale * (_CLOSER_CUTOFF if has_many else _CUTOFF), np.empty(len(errors))
    m_step(design, errors, cutoff, SHARP, _FINE)
    weigh(errors, cutoff, SHARP, scores)
    for row in range(len(errors)):
        scores[row] *= errors[row]
    return scores


@numeric_kernel
def _within(errors: np.ndarray, reach: float) -> tuple[float, float]:
    """The number of the errors that are smaller, and the sum of their squares."""
    count = squares = 0.0
    for row in range(len(errors)):
        is_within = 1.0 * (abs(errors[row]) < reach)
        count, squares = count + is_within, squares + is_within * errors[row] * errors[row]
    return count, squares


class PublishedRobustTest(_OnMmRegression):
    """Pearson's test on the MM residuals of x ~ y + given and y ~ x + given, outliers and all."""

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        cells = self.cells((x, y, *given), gaps)
        n_rows = cells.shape[1]
        if n_rows < 2 * len(cells) + 2 or np.var(residuals(cells[:2], cells[2:]), axis=1).min() < EXACT:
            return UNTESTABLE
        starts = [np.ones(n_rows), typical_rows(cells).astype(float)]
        first, second = (
            mm_regression(with_intercept(np.delete(cells, end, axis=0)), cells[end], starts).residuals
            for end in range(2)
        )
        moments = np.cov(first, second)
        outcome = judge((moments[0, 0], moments[1, 1], moments[0, 1]), n_rows, len(given), STUDENT, -math.inf)
        if self.draws is None or outcome.df < 0:
            return outcome
        return outcome._replace(
            log_p=self.draws.correlation_log_p(first, second, outcome.statistic, (x, y, given))
        )
