"""The effect of one column on another, adjusted for some more."""

import math
import warnings
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

from ..ci.problem import Problem
from ..errors import DataError
from ..numerics.ranks import normal_scores
from ..screening.missingness import gaps_follow
from ..table.limits import FEWEST_SHARED_ROWS
from ..table.table import CATEGORICAL
from .columns import has_labels, indicators, sound_cells, spline

_STEP = 1e-4  # of the exposure's SD: small enough for a derivative


class Estimate(NamedTuple):
    level: Hashable  # of a categorical exposure
    estimate: float
    low: float
    high: float
    rows: int


class Regression:
    """A linear model, or for a binary outcome a logistic one.

    An effect is the mean change in the prediction. For a binary outcome that is a change in probability, which,
    unlike an odds ratio, means the same whatever is adjusted for.
    """

    def __init__(self, problem: Problem, x: int, y: int, coverage: float) -> None:
        self._problem, self._x, self._y, self._coverage = problem, x, y, coverage
        table, exposure, outcome = problem.table, sound_cells(problem, x), sound_cells(problem, y)
        self._levels, self._outcomes = (np.unique(cells[~np.isnan(cells)]) for cells in (exposure, outcome))
        self.is_binary = len(self._outcomes) == 2
        if not self.is_binary and (has_labels(problem, y) or table.labels_of(y) is not None):
            raise DataError(
                f"The outcome {table.names[y]!r} has {len(self._outcomes)} categories, and effect takes a number or "
                f"two categories. Merge its levels into two or, if they are amounts, pass types={{{table.names[y]!r}: "
                "'continuous'} with the levels as numbers."
            )
        self.is_categorical = problem.treatment.types[x] in CATEGORICAL or len(self._levels) == 2
        self._exposure = exposure
        self._outcome = (
            np.where(np.isnan(outcome), np.nan, outcome == self._outcomes[-1]) if self.is_binary else outcome
        )

    @property
    def levels(self) -> list[Hashable]:
        """Of a categorical exposure, with the reference first."""
        return [self._label(self._x, level) for level in self._levels] if self.is_categorical else []

    @property
    def event(self) -> Hashable:
        """The level of a binary outcome whose probability is meant."""
        return self._label(self._y, self._outcomes[-1])

    def estimates(self, adjust_for: Sequence[int]) -> list[Estimate]:
        """One for each level but the first, or one for a unit. NaN where the rows cannot tell."""
        others = [sound_cells(self._problem, column) for column in adjust_for]
        complete: Any = ~np.isnan([self._exposure, self._outcome, *others]).any(axis=0)
        exposure, n_rows = self._exposure[complete], int(complete.sum())
        unknown = [
            Estimate(level, math.nan, math.nan, math.nan, n_rows) for level in self.levels[1:] or [None]
        ]
        if n_rows < FEWEST_SHARED_ROWS or np.ptp(self._outcome[complete]) == 0:
            return unknown
        own = (
            (exposure[:, None] == self._levels[1:]).astype(float)
            if self.is_categorical
            else exposure[:, None]
        )
        terms = [
            self._terms(column, cells[complete]) for column, cells in zip(adjust_for, others, strict=True)
        ]
        covariates = _orthogonal_basis(terms, n_rows)
        # Only what the covariates leave of the exposure's terms can be told from them.
        left = own - covariates @ (covariates.T @ own) / n_rows
        is_present = own.std(axis=0) > 0
        spread = np.linalg.svd(left[:, is_present] / own.std(axis=0)[is_present], compute_uv=False)
        if (
            spread.min(initial=math.inf) ** 2 < 1e-8 * n_rows
            or n_rows < covariates.shape[1] + own.shape[1] + 3
        ):
            return unknown
        if not is_present.any():
            return unknown
        weights = self._weights([self._x, self._y, *adjust_for], complete)
        fit = self._fit(np.hstack((own[:, is_present], covariates)), complete, weights)
        if fit is None:
            return unknown
        for number, position in enumerate(np.flatnonzero(is_present)):
            effect, margin = self._contrast(fit, number, int(is_present.sum()), weights)
            unknown[position] = unknown[position]._replace(
                estimate=effect, low=effect - margin, high=effect + margin
            )
        return unknown

    def _terms(self, column: int, cells: np.ndarray) -> np.ndarray:
        """A line through a skewed or curved confounder would leave some of its confounding."""
        treatment = self._problem.treatment
        if treatment.types[column] in CATEGORICAL:
            return indicators(cells)
        if treatment.by_scores[column] or self._problem.family.by_rank:
            return np.column_stack((cells, spline(normal_scores(cells))))
        if treatment.curved[column]:
            return spline((cells - cells.mean()) / (cells.std() or 1.0))
        return cells[:, None]

    def _weights(self, used: list[int], complete: np.ndarray) -> np.ndarray:
        """Where gaps follow the outcome or a column outside the model, a complete row stands for others like it."""
        import statsmodels.api as sm

        table = self._problem.table
        columns = np.union1d(used, np.flatnonzero(table.missing == 0))
        follows = gaps_follow(table.select(columns)) if table.missing[used].any() else {}
        drivers = {
            columns[other] for gappy, others in follows.items() if columns[gappy] in used for other in others
        }
        drivers = {column for column in drivers if not table.missing[column]}
        if drivers <= set(used) - {self._y}:
            return np.ones(complete.sum())
        design = _orthogonal_basis(
            [self._terms(column, table.column(column)) for column in sorted(drivers)], table.n_rows
        )
        with warnings.catch_warnings(action="ignore"):
            chances = (
                sm.GLM(complete.astype(float), design, sm.families.Binomial()).fit().fittedvalues[complete]
            )
        return 1 / chances / np.mean(1 / chances)

    def _fit(self, design: np.ndarray, complete: np.ndarray, weights: np.ndarray) -> Any:
        """With errors that allow for unequal variances, and for clusters. None if there is no finite estimate."""
        import statsmodels.api as sm

        outcome, groups = self._outcome[complete], self._problem.table.groups
        errors: dict[str, Any] = {"cov_type": "HC1"}
        if groups is not None:
            clusters = np.unique(groups[complete], return_inverse=True)[1]
            if clusters.max() == 0:
                return None
            errors = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}}
        if self.is_binary:
            with warnings.catch_warnings(action="ignore"):  # of a perfect fit, which is caught below
                logistic = sm.GLM(outcome, design, sm.families.Binomial(), var_weights=weights).fit()
            if np.allclose(logistic.fittedvalues, outcome, atol=1e-3):
                return None
            # Its last step is a weighted linear fit, whose errors stay finite where a probability is 0 or 1.
            chance = logistic.fittedvalues.clip(1e-9, 1 - 1e-9)
            variance = chance * (1 - chance)
            outcome, weights = design @ logistic.params + (outcome - chance) / variance, weights * variance
        return sm.WLS(outcome, design, weights).fit(use_t=True, **errors)

    def _contrast(self, fit: Any, term: int, n_own: int, weights: np.ndarray) -> tuple[float, float]:
        """The effect of one of the exposure's terms, and half its interval, by the delta method."""
        low, step = fit.model.exog.copy(), 1.0
        if self.is_categorical:
            low[:, :n_own] = 0.0
        else:
            step = _STEP * low[:, 0].std()
        high = low.copy()
        high[:, term] += step
        above, below = (
            special.expit(each @ fit.params) if self.is_binary else each @ fit.params for each in (high, low)
        )
        slopes = [weights * (each * (1 - each) if self.is_binary else 1.0) for each in (above, below)]
        changes, gradient = (above - below) / step, (slopes[0] @ high - slopes[1] @ low) / step / len(low)
        effect = float(np.mean(weights * changes))
        variance = gradient @ fit.cov_params() @ gradient + np.mean(
            (weights * (changes - effect)) ** 2
        ) / len(low)
        quantile = stats.t.ppf((1 + self._coverage) / 2, getattr(fit, "df_resid_inference", fit.df_resid))
        return effect, float(quantile * math.sqrt(variance))

    def _label(self, column: int, value: float) -> Hashable:
        labels = self._problem.table.labels_of(column)
        return (int(value) if value % 1 == 0 else float(value)) if labels is None else labels[int(value)]


def _orthogonal_basis(terms: list[np.ndarray], n_rows: int) -> np.ndarray:
    """Of a constant and these terms, which may repeat one another. Each column has a mean square of 1."""
    design = np.hstack((np.empty((n_rows, 0)), *terms))
    design = design[:, np.ptp(design, axis=0) > 0]
    directions, sizes, _ = np.linalg.svd(
        (design - design.mean(axis=0)) / design.std(axis=0), full_matrices=False
    )
    return np.column_stack((np.ones(n_rows), directions[:, sizes**2 > 1e-12 * n_rows] * math.sqrt(n_rows)))
