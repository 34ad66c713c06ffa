"""A second opinion on one question, from the rows, for where the additive model does not fit.

What the model misses of the given columns' effects stays in x and in y. If both keep the same interaction or the
same sharp step, they look dependent. If their spreads rise together, the test rejects too often.
"""

import math
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from scipy import special

from ...numerics.elimination import EXACT
from ...numerics.least_squares import orthonormal, project_out
from ..base import Opinion, Outcome, Question
from .regression import Blocks, log_p_of_correlations
from .scaled import MISSING
from .terms import Terms, cells_of, some_rows

_ROWS_PER_TERM, _MOST_CELLS = 12, 2**22  # of one product, or of one column's steps
_MOST_PRODUCTS = 32
_FAR = 3.0  # SDs
_FEWEST_ROWS, _MOST_ROWS = 500, 100_000
_VISIBLE = 150  # a χ²: on this many rows over r, a term that explains a share r of the variance stands out
_MAIN_CAUSE = 1 / 3  # of the partial correlation, which missing terms must account for
_ACTS = 0.05  # a p-value, which both ends must reach
_UNEVEN = 1.1  # a statistic that is this much too large raises a level of 1% to 1.4%
_BEYOND_DOUBT = 1e-6

type Extra = tuple[int, ...]  # two given columns for their products, or one for its steps


def second_opinion(
    terms: Terms, blocks: Blocks, question: Question, others: Sequence[int], first: Outcome
) -> Opinion | None:
    """With missing terms and uneven spread allowed for, or None if neither could explain the `first` answer.

    That is judged on a few rows, since most edges are real. One of the `others` joins the given columns if it
    interacts with them.
    """
    if first.df <= 0:
        return None
    correlation = math.sqrt(first.statistic / first.rows) + EXACT
    enough = min(max(_VISIBLE / correlation, _FEWEST_ROWS), _MOST_ROWS) * terms.codes.shape[1] / first.rows
    glance = _Fit(terms, blocks, question, int(enough))
    if not all(map(len, glance.mains)):
        return None
    shared = glance.shared_extras(others, _MAIN_CAUSE * correlation)
    least_inflation = max(_UNEVEN, first.statistic / special.chdtri(first.df, _BEYOND_DOUBT))
    if not shared and glance.inflation() < least_inflation:
        return None
    x, y, given = question
    given = tuple(sorted(set(given).union(*shared)))
    return Opinion(given, _Fit(terms, blocks, (x, y, given), _MOST_ROWS, shared).log_p())


class _Fit:
    """What the given columns, and some extra terms of theirs, leave of x and of y."""

    def __init__(
        self, terms: Terms, blocks: Blocks, question: Question, n_rows: int, extras: Sequence[Extra] = ()
    ) -> None:
        x, y, given = question
        self._terms, self._blocks, self._ends, self._given = terms, blocks, [x, y], given
        columns, rows = [x, y, *given], some_rows(terms, n_rows)
        codes = terms.codes[np.array(columns)[:, None], rows]
        complete = (codes != MISSING).all(axis=0)
        self._codes = dict(zip(columns, codes.compress(complete, axis=1), strict=True))
        self._rows, self._cells = rows[complete], dict[int, np.ndarray]()
        self._n_rows = len(self._rows)
        self._room = min(self._n_rows // _ROWS_PER_TERM, _MOST_CELLS // max(self._n_rows, 1))
        # Steps come before the curves that they all but determine, which keeps the basis accurate.
        design = (np.ones((1, self._n_rows)), *map(self._extra_terms, extras), *map(self._all_terms, given))
        self._basis = orthonormal(np.concatenate(design))[0]
        self.mains = [_beyond(self._basis, self._main(end)) for end in self._ends]

    def shared_extras(self, others: Sequence[int], least: float) -> list[Extra]:
        """Those that act on both ends, if together they could make a correlation of `least`.

        Each must act on an end given the other. One that acts through x alone makes no false edge, and regressing it
        out could hide a true one.
        """
        steps = [(z,) for z in self._given if not self._blocks.is_nominal[z]]
        made = {}
        for extra in (*combinations(self._given, 2), *product(self._given, others), *steps):
            chi2, df = self._explained(extra, *self.mains)
            made[extra] = math.sqrt(np.maximum(chi2 - df, 0).prod()) / self._n_rows
        if sum(made.values()) >= least:
            own = _beyond(*self.mains[::-1]), _beyond(*self.mains)
            for extra in list(made):
                chi2, df = self._explained(extra, *own)
                if not (df.all() and (chi2 > special.chdtri(df, _ACTS)).all()):
                    del made[extra]
        return list(made) if sum(made.values()) >= least else []

    def inflation(self) -> float:
        """The mean product of the two variances, as the basis predicts them, over the product of their means.

        The squares themselves would do for independent ends, but would weaken a true edge between rare events.
        """
        fit_x, fit_y = (self._basis @ np.einsum("ij,ij->j", main, main) / len(main) for main in self.mains)
        return max(float(fit_x @ fit_y) * self._n_rows, 1.0)

    def log_p(self) -> float:
        if not all(map(len, self.mains)):
            return -math.inf
        of_x, of_y = (
            _beyond(self._basis, self._all_terms(end)[: self._blocks.n_tested[end]]) for end in self._ends
        )
        explained = [
            np.square(cells @ self._basis[1:].T).sum() / cells.var(axis=1).sum() / self._n_rows
            for cells in map(self._main, self._ends)
        ]
        n_main, df = tuple(map(len, self.mains)), (self._n_rows - len(self._basis)) / self.inflation()
        kurtosis = self._blocks.kurtosis[self._ends]
        return log_p_of_correlations(of_x @ of_y.T, n_main, int(df), kurtosis, math.prod(explained))

    def _explained(self, extra: Extra, *ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each end's orthonormal terms, roughly: a χ², and its degrees of freedom."""
        if len(extra) == 1:
            steps = self._steps(*extra)
            sizes = np.bincount(steps)
            sums = [np.array([np.bincount(steps, term) for term in end]) for end in ends]
        else:
            products = self._products(*map(self._main, extra))
            sizes, sums = np.einsum("ij,ij->i", products, products), [end @ products.T for end in ends]
        shares = np.array([(each * each / (sizes + EXACT)).sum() if len(each) else 0.0 for each in sums])
        return self._n_rows * shares, np.count_nonzero(sizes) * np.array(list(map(len, ends)))

    def _extra_terms(self, extra: Extra) -> np.ndarray:
        if len(extra) == 1:
            steps = self._steps(*extra)
            return (steps == np.unique(steps)[:, None]).astype(float)
        # On the scale of normal scores, a product of two lines is curved in both.
        first, second = map(self._with_powers, extra)
        curved = self._products(first, second)
        return (
            np.concatenate((first, second, curved))
            if len(curved)
            else self._products(*map(self._main, extra))
        )

    def _steps(self, column: int) -> np.ndarray:
        """Each row's number, with about as many rows on each step."""
        counts = np.bincount(self._codes[column])
        return ((counts.cumsum() - counts) * self._room // self._n_rows)[self._codes[column]]

    def _products(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """None, if the rows have no room for them."""
        has_room = len(first) * len(second) <= min(self._room, _MOST_PRODUCTS)
        return (first[:, None] * second).reshape(-1, self._n_rows) if has_room else first[:0]

    def _all_terms(self, column: int) -> np.ndarray:
        if column not in self._cells:
            self._cells[column] = cells_of(self._terms, self._terms.of(column), self._rows)
        return self._cells[column]

    def _main(self, column: int) -> np.ndarray:
        return self._all_terms(column)[: self._blocks.n_main[column]]

    def _with_powers(self, column: int) -> np.ndarray:
        main = self._main(column)
        near = main.clip(-_FAR, _FAR)
        return main if self._blocks.is_nominal[column] else np.concatenate((main, near**2, near**3))


def _beyond(basis: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """What some terms add to an orthonormal basis, in the same form."""
    left = project_out(basis, cells)
    return orthonormal(left[np.einsum("ij,ij->i", left, left) > EXACT * left.shape[1]])[0]
