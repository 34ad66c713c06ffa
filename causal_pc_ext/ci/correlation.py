"""Partial correlation tests. They differ only in how they get their correlation matrix."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..data.linear import EXACT, residual_moments
from ..data.table import Table
from ..jit import inline_step, kernel
from .base import UNTESTABLE, CompiledTest, Outcome, evaluates
from .tails import log_normal_tail, log_t_tail

_LARGEST_R = 1.0 - 1e-15


class Reference(NamedTuple):
    """The null distribution of atanh(r) √(n − k − 3)."""

    spread: float = 1.0
    student: bool = True


class Correlations(NamedTuple):
    matrix: np.ndarray
    rows: int
    reference: Reference
    scratch: np.ndarray


class CorrelationTest(CompiledTest):
    """Fisher's z of a partial correlation. The statistic that it reports is |r|."""

    batch = 500_000

    def __init__(self, matrix: np.ndarray, rows: int, reference: Reference = Reference()) -> None:  # noqa: B008
        self.matrix, self.rows, self.reference = matrix, rows, reference

    def new_state(self, depth: int) -> Correlations:
        return Correlations(self.matrix, self.rows, self.reference, np.empty((depth + 2, depth + 2)))

    def candidates(self, n_columns: int, alpha: float) -> np.ndarray:
        # The normal quantile is below Student's, so this bound serves both.
        critical = math.tanh(-special.ndtri(alpha / 2) / math.sqrt(self.rows - 3)) * (1 - 1e-9)
        return (self.matrix > critical) | (self.matrix < -critical)


def pearson(table: Table) -> CorrelationTest:
    return CorrelationTest(table.correlation, table.n_rows)


def fisherz(table: Table) -> CorrelationTest:
    return CorrelationTest(table.correlation, table.n_rows, Reference(student=False))


@evaluates(Correlations)
@kernel
def _test(state: Correlations, x: int, y: int, given: np.ndarray, floor: float) -> Outcome:
    moments = residual_moments(state.matrix, x, y, given, state.scratch)
    return judge(moments, state.rows, len(given), state.reference, floor)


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
