"""A second opinion on one question, from the rows, for where the additive model does not fit.

What the model misses of the given columns' effects stays in x and in y. If both keep the same interaction or the
same sharp step, they look dependent. If their spreads rise together, the test rejects too often.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import special

from ...numerics.elimination import EXACT
from ...numerics.least_squares import orthonormal
from ..base import Outcome
from .regression import Blocks, log_p_of_correlations
from .scaled import MISSING
from .terms import Terms, cells_of, some_rows

_ROWS_PER_TERM, _MOST_TERMS = 10, 32  # of one product, or of one column's steps
_FEWEST_ROWS, _MOST_ROWS = 500, 100_000
_VISIBLE = 100  # a χ²: on this many rows over r, a term that explains a share r of the variance stands out
_MAIN_CAUSE = 1 / 3  # of the partial correlation, which missing terms must account for
_ACTS = 0.05  # a p-value, which both ends must reach
_UNEVEN = 1.1  # a statistic that is this much too large raises a level of 1% to 1.4%
_BEYOND_DOUBT = 1e-6

type Extra = tuple[int, ...]  # two given columns for their products, or one for its steps


def second_opinion(
    terms: Terms, blocks: Blocks, x: int, y: int, given: Sequence[int], first: Outcome
) -> float:
    """The log p with missing terms and uneven spread allowed for, or -inf if neither could explain the `first`.

    That is judged on a few rows, since most edges are real.
    """
    if first.df <= 0:
        return -math.inf
    correlation = math.sqrt(first.statistic / first.rows) + EXACT
    enough = np.clip(_VISIBLE / correlation, _FEWEST_ROWS, _MOST_ROWS) * terms.codes.shape[1] / first.rows
    glance = _Fit(terms, blocks, x, y, given, int(enough))
    if not all(map(len, glance.mains)):
        return -math.inf
    shared, inflation = glance.shared_correlations(), glance.inflation()
    is_uneven = _UNEVEN < inflation > first.statistic / special.chdtri(first.df, _BEYOND_DOUBT)
    if not is_uneven and sum(shared.values()) < _MAIN_CAUSE * correlation:
        return -math.inf
    return _Fit(terms, blocks, x, y, given, _MOST_ROWS, list(shared)).log_p()


class _Fit:
    """What the given columns, and some extra terms of theirs, leave of x and of y."""

    def __init__(
        self,
        terms: Terms,
        blocks: Blocks,
        x: int,
        y: int,
        given: Sequence[int],
        n_rows: int,
        extras: Sequence[Extra] = (),
    ) -> None:
        self._terms, self._blocks, self._ends, self._given = terms, blocks, [x, y], given
        rows = some_rows(terms, n_rows)
        self._rows = rows[(terms.codes[np.ix_([x, y, *given], rows)] != MISSING).all(axis=0)]
        self._room = min(len(self._rows) // _ROWS_PER_TERM, _MOST_TERMS)
        constant = [len(terms.column_of) - 1]
        usual = cells_of(terms, np.concatenate((constant, *map(terms.of, given))), self._rows)
        self._basis = orthonormal(np.concatenate((usual, *map(self._extra, extras))))[0]
        self.mains = [_beyond(self._basis, self._cells(end)) for end in self._ends]

    def shared_correlations(self) -> dict[Extra, float]:
        """The extras that act on each end given the other, and the correlation that each could make.

        One that acts on one end alone makes no false edge, and regressing it out could hide a true one.
        """
        of_x, of_y = self.mains
        parts = [of_x, of_y, _beyond(of_y, of_x), _beyond(of_x, of_y)]
        responses, part_of = np.concatenate(parts), np.repeat(np.arange(4), list(map(len, parts)))
        steps = [(z,) for z in self._given if not self._blocks.is_nominal[z]]
        found = {}
        for extra in (*combinations(self._given, 2), *steps):
            cells = self._extra(extra)
            sizes = np.einsum("ij,ij->i", cells, cells) + EXACT
            chi2 = len(self._rows) * np.bincount(part_of, np.square(responses @ cells.T) @ (1 / sizes), 4)
            df = len(cells) * np.bincount(part_of, minlength=4)
            if df.all() and (chi2[2:] > special.chdtri(df[2:], _ACTS)).all():
                found[extra] = math.sqrt(np.maximum(chi2 - df, 0)[:2].prod()) / len(self._rows)
        return found

    def inflation(self) -> float:
        """The mean product of the two variances, as the basis predicts them, over the product of their means.

        The squares themselves would do for independent ends, but would weaken a true edge between rare events.
        """
        fit_x, fit_y = (self._basis @ np.square(main).mean(axis=0) for main in self.mains)
        return max(float(fit_x @ fit_y) * len(self._rows), 1.0)

    def log_p(self) -> float:
        if not all(map(len, self.mains)):
            return -math.inf
        of_x, of_y = (_beyond(self._basis, self._cells(end, with_bends=True)) for end in self._ends)
        explained = [
            np.square(cells @ self._basis[1:].T).sum() / cells.var(axis=1).sum() / len(self._rows)
            for cells in map(self._cells, self._ends)
        ]
        n_main, df = tuple(map(len, self.mains)), (len(self._rows) - len(self._basis)) / self.inflation()
        kurtosis = self._blocks.kurtosis[self._ends]
        return log_p_of_correlations(of_x @ of_y.T, n_main, int(df), kurtosis, math.prod(explained))

    def _cells(self, column: int, with_bends: bool = False) -> np.ndarray:
        counts = self._blocks.n_tested if with_bends else self._blocks.n_main
        return cells_of(self._terms, self._terms.of(column)[: counts[column]], self._rows)

    def _extra(self, columns: Extra) -> np.ndarray:
        """Its terms. Products that the rows have no room for are left out, and steps are of equal frequency."""
        if len(columns) == 1:
            codes = self._terms.codes[columns[0], self._rows]
            counts = np.bincount(codes)
            step_of = (counts.cumsum() - counts) * self._room // len(codes)
            return (step_of[codes] == np.unique(step_of)[:, None]).astype(float)
        if self._blocks.n_main[list(columns)].prod() > self._room:
            return np.empty((0, len(self._rows)))
        first, second = map(self._cells, columns)
        return (first[:, None] * second).reshape(-1, len(self._rows))


def _beyond(basis: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """What some terms add to an orthonormal basis, in the same form."""
    left = cells - (cells @ basis.T) @ basis
    return orthonormal(left[np.einsum("ij,ij->i", left, left) > EXACT * left.shape[1]])[0]
