"""The base of the symmetric tests, which regress each variable of a pair on the other."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from ...jit import numeric_kernel
from ...table.table import Table
from ..base import UNTESTABLE, Outcome
from ..fitting import FittingTest, cached
from .dummies import Expanded


class RegressionTest(FittingTest):
    def __init__(self, table: Table, expanded: Expanded) -> None:
        super().__init__(table)
        self.expanded, self.types = expanded, table.types.tolist()
        for column, kind in enumerate(self.types):
            if kind != "continuous":  # responses are counts and level codes, not standardised numbers
                cells = table.column(column) if kind == "count" else table.codes[column]
                self.values[column] = np.where(np.isnan(self.values[column]), np.nan, cells)

    @abstractmethod
    def direction(
        self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...], second: bool
    ) -> Outcome:
        """One of the two regressions, of which the first is the cheaper. Untestable if there is no such one."""

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        first = self._first(x, y, given, gaps)
        return combine(first, self.direction(x, y, given, gaps, second=True))

    def is_below(self, x: int, y: int, given: tuple[int, ...], floor: float) -> bool:
        """The combined p is at most twice that of either direction."""
        if floor == -math.inf or (gaps := self.gaps_in(x, y, given)) is None:
            return False
        first = self._first(x, y, given, gaps)
        return first.df > 0 and first.log_p + math.log(2) < floor

    @cached(floats_per_row=0)
    def _first(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        return self.direction(x, y, given, gaps, second=False)

    def predictors(self, columns: Sequence[int], gaps: tuple[int, ...]) -> np.ndarray:
        values, start = self.expanded
        chosen = values.take(
            [row for column in columns for row in range(start[column], start[column + 1])], axis=0
        )
        return chosen.compress(self.rows(gaps), axis=1) if gaps else chosen


def combine(*directions: Outcome) -> Outcome:
    """p = min(2 min(p₁, p₂), max(p₁, p₂)) (Tsagris et al. 2018), or the one p that could be computed."""
    computed = [outcome for outcome in directions if outcome.df >= 0 and not math.isnan(outcome.log_p)]
    if not computed:
        return UNTESTABLE
    strongest, weakest = min(computed), max(computed)
    return strongest._replace(log_p=min(math.log(2) + strongest.log_p, weakest.log_p))


@numeric_kernel
def overdispersion(counts: np.ndarray, mean: np.ndarray, n_parameters: float) -> float:
    """Pearson's estimate where it is clearly above 1, and otherwise 1.

    Most real counts vary more than Poisson's law allows, and its plain likelihood ratio then finds
    dependence everywhere.
    """
    df = max(len(counts) - n_parameters, 1)
    estimate = 0.0
    for row in range(len(counts)):
        estimate += (counts[row] - mean[row]) ** 2 / (max(mean[row], 1e-8) * df)
    return estimate if estimate > 1 + 2.5 * math.sqrt(2 / df) else 1.0
