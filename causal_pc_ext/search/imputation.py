"""Multiple imputation by chained regressions, and the test that pools the completed tables."""

import math
import zlib
from collections.abc import Iterable
from itertools import chain, combinations, islice, product
from typing import NamedTuple

import numpy as np
from scipy import special

from ..ci.additive.bends import contrasts
from ..ci.additive.margins import with_plain_margins
from ..ci.problem import Problem
from ..ci.treatment import Treatment
from ..numerics.glm import MULTINOMIAL, fit
from ..numerics.sums import N_CODES
from ..numerics.tails import chi2_with_tail, log_f_tail
from ..table.table import Table

_MOST_ROWS = 10_000  # in a fit; more would only make the errors of its model significant
_MOST_LOST = 10.0
_MOST_PREDICTORS = 24
_MOST_TERMS, _ROWS_PER_TERM, _CASES_PER_TERM = 60, 10, 4
_ENOUGH_ROWS = 1500  # on each side of a logistic fit


class _Scale(NamedTuple):
    """On which a column is drawn. A draw becomes the nearest of its observed values."""

    values: np.ndarray
    rows: np.ndarray  # one for each distinct value, in order
    midpoints: np.ndarray  # between those


class Imputer:
    """Fills each gap with the cell of some other row of its column.

    `predictors` lists those of each column with gaps, the most needed first. Two categories that are
    `interacting` with it and with each other also enter as a product.
    """

    def __init__(
        self, table: Table, predictors: dict[int, list[int]], interacting: np.ndarray, seed: int
    ) -> None:
        self.table, self.predictors, self.interacting = table, predictors, interacting
        self.terms, self.observed = _terms(table), table.observed()
        self.donors = np.tile(np.arange(table.n_rows, dtype=np.int32), (len(table), 1))
        self.per_cluster = (
            np.zeros(len(table), bool) if table.groups is None else ~table.varies_within_groups()
        )
        self.scales = {column: _scale(table, column, self.terms[column][0]) for column in predictors}
        # A generator for each column, so that unrelated columns do not change its draws.
        self.rngs = {
            c: np.random.default_rng([seed, zlib.crc32(self.scales[c].rows.tobytes())]) for c in predictors
        }
        for column, rng in self.rngs.items():
            known = np.flatnonzero(self.observed[column])
            self.donors[column, ~self.observed[column]] = rng.choice(known, table.missing[column])
        for column in predictors:  # so that no later draw rests on cells that were filled at random
            self._draw(column, self.rngs[column])

    def completed(self, columns: Iterable[int]) -> Table:
        """The table with no gaps. Those of these columns are drawn afresh."""
        for column in sorted(self.predictors.keys() & columns):
            self._draw(column, self.rngs[column])
        return self.table.with_cells_of(self.donors)

    def _draw(self, column: int, rng: np.random.Generator) -> None:
        known, wanted = np.flatnonzero(self.observed[column]), np.flatnonzero(~self.observed[column])
        # Each fit is to a resample, so that the draws differ as much as the fit is uncertain.
        resample = rng.choice(known, min(len(known), _MOST_ROWS))
        room = min(_MOST_TERMS, len(resample) // _ROWS_PER_TERM)
        fitted, new = self._design(column, resample, room), self._design(column, wanted, room)
        draw, scale = _draw_levels if self.table.levels[column] else _draw_numbers, self.scales[column]
        donors, groups = self.donors[column], self.table.groups
        donors[wanted] = scale.rows[
            scale.midpoints.searchsorted(draw(fitted, scale.values[resample], new, rng))
        ]
        if groups is not None and self.per_cluster[column]:
            shared = np.empty(groups.max() + 1, dtype=np.int64)
            shared[groups[wanted]] = donors[wanted]
            shared[groups[known]] = known
            donors[:] = shared[groups]

    def _design(self, column: int, rows: np.ndarray, room: int) -> np.ndarray:
        blocks = {
            other: self.terms[other].take(self.donors[other, rows], axis=1)
            for other in self.predictors[column]
        }
        categories = [
            other for other in blocks if self.table.levels[other] and self.interacting[column, other]
        ]
        products = (
            first * second
            for a, b in combinations(categories, 2)
            if self.interacting[a, b]
            for first, second in product(blocks[a], blocks[b])
        )
        return np.array([np.ones(len(rows)), *islice(chain(*blocks.values(), products), room)])


def table_with_gaps(problem: Problem) -> Table | None:
    """The searched columns without their wild rows, and with wild cells as gaps; None if there are no gaps."""
    table, treatment = problem.searched, problem.test.treatment or Treatment.plain(problem.searched)
    if problem.family.may_ignore_data or not (table.missing.any() or treatment.wild_cells):
        return None
    sound = np.delete(np.arange(table.n_rows), treatment.wild_rows)
    return table.with_gaps(treatment.wild_cells, sound).with_fixed_types(treatment.types)


def first_predictors(column: int, candidates: Iterable[int]) -> list[int]:
    return [other for other in dict.fromkeys(candidates) if other != column][:_MOST_PREDICTORS]


def _terms(table: Table) -> list[np.ndarray]:
    """Each column as (terms, rows): a number on a scale that suits a regression, a grade also as its square."""
    plain, treatment = with_plain_margins(table)
    terms = []
    for column, values in enumerate(plain.standardised()):
        if treatment.types[column] == "nominal":
            codes = table.codes[column]
            terms.append(
                contrasts(np.bincount(codes[codes < table.levels[column]], minlength=N_CODES))[:, codes]
            )
        else:
            terms.append(np.array([values, values**2 - 1] if table.levels[column] > 2 else [values]))
    return terms


def _draw_numbers(
    design: np.ndarray, response: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    coefficients = np.linalg.solve(design @ design.T + 1e-6 * np.eye(len(design)), design @ response)
    residuals = (response - coefficients @ design) / math.sqrt(1 - len(design) / len(response))
    return coefficients @ wanted + rng.choice(residuals, wanted.shape[1])


def _draw_levels(
    design: np.ndarray, response: np.ndarray, wanted: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Level by level, each against the later ones: that takes far less time than one multinomial fit."""
    *earlier, last = np.unique(response)
    drawn = np.full(wanted.shape[1], last)
    for level in earlier:
        # Thinning the two sides only shifts the log odds. A rare level is fitted on the first few terms.
        cases, controls = np.flatnonzero(response == level), np.flatnonzero(response > level)
        shift = math.log(max(len(cases), _ENOUGH_ROWS) / max(len(controls), _ENOUGH_ROWS))
        rows = np.append(cases[:_ENOUGH_ROWS], controls[:_ENOUGH_ROWS])
        width = 1 + min(len(cases), len(controls)) // _CASES_PER_TERM
        is_case = (response[rows] == level).astype(float)
        coefficients = fit(MULTINOMIAL, design[:width].take(rows, axis=1), is_case, 2)[0]
        chance = special.expit(coefficients @ wanted[:width] + shift)
        drawn[(drawn == last) & (rng.random(len(drawn)) < chance)] = level
    return drawn


def _scale(table: Table, column: int, first_term: np.ndarray) -> _Scale:
    values = table.codes[column].astype(float) if table.levels[column] else first_term
    known = np.flatnonzero(~np.isnan(table.column(column)))
    distinct, first = np.unique(values[known], return_index=True)
    return _Scale(values, known[first], (distinct[1:] + distinct[:-1]) / 2)


def pooled_log_p(log_p: np.ndarray, df: float) -> float:
    """The D2 rule of Li, Meng, Raghunathan and Rubin (1991), for tests that are like a χ² with `df` degrees."""
    m, chi2 = len(log_p), chi2_with_tail(log_p, df)
    lost = (1 + 1 / m) * np.sqrt(chi2).var(ddof=1) + 1e-9  # the variance that the gaps add, as a ratio
    if lost > _MOST_LOST:
        return math.nan  # the observed cells say next to nothing, and no evidence is not independence
    f = max(chi2.mean() / df - lost * (m + 1) / (m - 1), 0.0) / (1 + lost)
    return log_f_tail(f, df, min(df ** (-3 / m) * (m - 1) * (1 + 1 / lost) ** 2, 1e6))
