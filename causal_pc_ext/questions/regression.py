"""The effect of one column on another, adjusted for some more."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special
lazy import statsmodels.api as sm

from ..ci.problem import Problem
from ..errors import DataError
from ..table.table import CATEGORICAL
from .columns import has_labels, sound_cells
from .covariates import covariates, gap_weights, logistic_fit, with_interactions

_FEWEST_UNITS = 6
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
        self._exposure, self._outcome = exposure, outcome
        if self.is_binary:
            self._outcome = np.where(np.isnan(outcome), np.nan, outcome == self._outcomes[-1])
        self._units = np.arange(table.n_rows) if table.groups is None else table.groups
        if self.is_categorical:  # the reference is the first level that can serve
            first = np.argmax(self._sizes(~np.isnan(self._outcome)) > 0)
            self._levels = np.append(self._levels[first], np.delete(self._levels, first))
        self.is_weighted = False  # whether any estimate so far made up for gaps
        is_lost = np.isnan(exposure) | np.isnan(outcome)
        self.n_wild = int((is_lost & ~np.isnan(table.column(x)) & ~np.isnan(table.column(y))).sum())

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
        others = {column: sound_cells(self._problem, column) for column in adjust_for}
        complete = np.asarray(~np.isnan([self._exposure, self._outcome, *others.values()]).any(axis=0))
        sizes = self._sizes(complete)
        rows = (
            complete & np.isin(self._exposure, self._levels[sizes > 0]) if self.is_categorical else complete
        )
        n_rows = int(rows.sum())
        found = [Estimate(level, math.nan, math.nan, math.nan, n_rows) for level in self.levels[1:] or [None]]
        present = np.flatnonzero(sizes[1:])
        if not sizes[0] or len(present) == 0:
            return found
        own = self._exposure[rows, None]
        own = (own == self._levels[1 + present]).astype(float) if self.is_categorical else own - own.mean()
        others = {column: cells[rows] for column, cells in others.items()}
        basis = with_interactions(self._problem, others, covariates(self._problem, others, n_rows), own)
        weights = gap_weights(self._problem, self._y, [self._x, *adjust_for], complete)[rows]
        self.is_weighted |= bool(np.ptp(weights))
        weights /= weights.mean()
        fit = self._fit(np.hstack((own, basis)), rows, weights) if _can_be_told_apart(own, basis) else None
        if fit is None:
            return found
        for term, position in enumerate(present.tolist()):
            # The errors of a small group are themselves uncertain.
            df = min(
                getattr(fit, "df_resid_inference", fit.df_resid), 2 * (sizes[[0, 1 + position]].min() - 1)
            )
            effect, error = self._contrast(fit, term, len(present), weights)
            margin = float(special.stdtrit(df, (1 + self._coverage) / 2)) * error
            found[position] = Estimate(
                found[position].level, effect, effect - margin, effect + margin, n_rows
            )
        return found

    def _sizes(self, rows: np.ndarray) -> np.ndarray:
        """The rows, or clusters, of each level; twice over for a number. 0 where they are too few, or all alike."""
        parts = (
            [rows & (self._exposure == level) for level in self._levels]
            if self.is_categorical
            else [rows] * 2
        )
        sizes = np.array([len(np.unique(self._units[part])) for part in parts])
        varies = np.array(
            [not self.is_binary or 0 < self._outcome[part].sum() < part.sum() for part in parts]
        )
        return sizes * (varies & (sizes >= _FEWEST_UNITS))

    def _fit(self, design: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Any:
        """With errors that allow for unequal variances, and for clusters. None if there is no finite estimate.

        The clusters' errors are a jackknife's: the usual formula gives too small ones below about 40 clusters.
        """
        outcome, errors = self._outcome[rows], dict[str, Any](cov_type="HC1")
        if self._problem.table.groups is not None:
            errors = {"cov_type": "cluster-crv3", "cov_kwds": {"groups": self._units[rows]}}
        if self.is_binary:
            logistic = logistic_fit(outcome, design, weights)
            if np.allclose(logistic.fittedvalues, outcome, atol=1e-3):
                return None
            # Its last step is a weighted linear fit, whose errors stay finite where a probability is 0 or 1.
            chance = logistic.fittedvalues.clip(1e-9, 1 - 1e-9)
            variance = chance * (1 - chance)
            outcome, weights = design @ logistic.params + (outcome - chance) / variance, weights * variance
        return sm.WLS(outcome, design, weights).fit(use_t=True, **errors)

    def _contrast(self, fit: Any, term: int, n_own: int, weights: np.ndarray) -> tuple[float, float]:
        """The effect of one of the exposure's terms, and its standard error, by the delta method."""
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
        of_rows = np.mean((weights * (changes - effect)) ** 2) / len(low)  # the mean is over a sample too
        return effect, math.sqrt(max(gradient @ fit.cov_params() @ gradient, 0.0) + of_rows)

    def _label(self, column: int, value: float) -> Hashable:
        labels = self._problem.table.labels_of(column)
        return (int(value) if value % 1 == 0 else float(value)) if labels is None else labels[int(value)]


def _can_be_told_apart(own: np.ndarray, basis: np.ndarray) -> bool:
    """Whether the covariates leave something of each of the exposure's terms, and some rows for the errors."""
    if len(own) < own.shape[1] + basis.shape[1] + 3 or not own.std(axis=0).all():
        return False
    left = (own - basis @ (basis.T @ own) / len(own)) / own.std(axis=0)
    return bool(np.linalg.svd(left, compute_uv=False).min() ** 2 > 1e-8 * len(own))
