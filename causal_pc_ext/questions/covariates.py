"""How a regression takes in the columns that it adjusts for, and makes up for the rows that it loses."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special
lazy import statsmodels.api as sm

from ..ci.problem import Problem
from ..numerics.ranks import normal_scores
from ..screening.missingness import gaps_follow
from ..table.table import CATEGORICAL
from .columns import indicators

_ROWS_PER_PRODUCT = 20
_BEARS_ON = 0.01  # a p-value


def covariates(problem: Problem, cells: Mapping[int, np.ndarray], n_rows: int) -> np.ndarray:
    """An orthogonal basis of a constant and of these columns' terms, which may repeat one another."""
    design = np.hstack(
        (np.empty((n_rows, 0)), *(_terms(problem, column, own) for column, own in cells.items()))
    )
    design = design[:, np.ptp(design, axis=0) > 0]
    return np.column_stack((np.ones(n_rows), _orthogonal(design - design.mean(axis=0), design.std(axis=0))))


def with_interactions(
    problem: Problem, cells: Mapping[int, np.ndarray], basis: np.ndarray, exposure: np.ndarray
) -> np.ndarray:
    """The basis, and the products of two columns that bear on the exposure's terms: they may confound it too."""
    n_rows, lines = len(basis), [_lines(problem, column, own) for column, own in cells.items()]

    def beyond(terms: np.ndarray) -> np.ndarray:
        return _orthogonal(terms - basis @ (basis.T @ terms) / n_rows, terms.std(axis=0))

    left = beyond(exposure)
    for first, second in combinations(lines, 2):
        if 0 < first.shape[1] * second.shape[1] <= (n_rows - basis.shape[1]) / _ROWS_PER_PRODUCT:
            products = beyond((first[:, :, None] * second[:, None]).reshape(n_rows, -1))
            df = products.shape[1] * left.shape[1]
            if df and np.square(products.T @ left).sum() / n_rows > special.chdtri(df, _BEARS_ON):
                basis = np.hstack((basis, products))
                left = beyond(exposure)
    return basis


def _orthogonal(centred: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """With a mean square of 1, and without what is only rounding error, by the terms' first `spread`."""
    directions, sizes, _ = np.linalg.svd(centred[:, spread > 0] / spread[spread > 0], full_matrices=False)
    return directions[:, sizes**2 > 1e-12 * len(centred)] * np.sqrt(len(centred))


def _lines(problem: Problem, column: int, cells: np.ndarray) -> np.ndarray:
    if problem.treatment.is_nominal[column]:
        return indicators(cells, fewest=_ROWS_PER_PRODUCT)
    return (normal_scores(cells) if problem.treatment.by_scores[column] else cells - cells.mean())[:, None]


def _terms(problem: Problem, column: int, cells: np.ndarray) -> np.ndarray:
    """A line through a skewed or curved confounder would leave some of its confounding."""
    treatment = problem.treatment
    if treatment.types[column] in CATEGORICAL:
        return indicators(cells)
    if treatment.by_scores[column] or problem.family.by_rank:
        return np.column_stack((cells, _spline(normal_scores(cells))))
    return (
        _spline((cells - cells.mean()) / (cells.std() or 1.0)) if treatment.curved[column] else cells[:, None]
    )


def _spline(scores: np.ndarray) -> np.ndarray:
    """A cubic one, with more knots for more rows: what it leaves of a curve must stay below the sampling error."""
    knots = np.quantile(scores, np.linspace(0, 1, 2 + int(len(scores) ** 0.25 / 2))[1:-1])
    return np.column_stack((scores, scores**2, scores**3, np.maximum(scores[:, None] - knots, 0) ** 3))


def gap_weights(problem: Problem, outcome: int, predictors: list[int], complete: np.ndarray) -> np.ndarray:
    """For all rows. Where gaps follow a column that is no predictor, a complete row stands for others like it."""
    table, used = problem.table, [outcome, *predictors]
    columns = np.union1d(used, np.flatnonzero(table.missing == 0))
    follows = gaps_follow(table.select(columns)) if table.missing[used].any() else {}
    followed = {
        int(columns[other]) for gappy, others in follows.items() if columns[gappy] in used for other in others
    }
    drivers = sorted(column for column in followed if not table.missing[column])
    if set(drivers) <= set(predictors):
        return np.ones(table.n_rows)
    design = covariates(problem, {column: table.column(column) for column in drivers}, table.n_rows)
    return 1 / logistic_fit(complete.astype(float), design).fittedvalues.clip(1e-9)


def logistic_fit(outcome: np.ndarray, design: np.ndarray, weights: np.ndarray | None = None) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of a perfect fit, which its callers allow for
        return sm.GLM(outcome, design, sm.families.Binomial(), var_weights=weights).fit()
