"""A test for nonlinear dependence: the distance covariance of the ranks of spline residuals.

That covariance expands in the features cos(jπu) of the ranks u. Keeping four, and studentising their
products, gives a test in near-linear time with a null distribution in closed form.
"""

import functools
import itertools
import math

import numpy as np
from scipy import special

from ...jit import numeric_kernel
from ...numerics.elimination import EXACT
from ...numerics.least_squares import orthonormal
from ...numerics.ranks import mid_ranks
from ...numerics.splines import Splines, splines
from ...numerics.tails import log_chi2_tail
from ...table.table import Table
from ..base import UNTESTABLE, IndependenceTest, Outcome
from ..family import Setup
from ..fitting import FittingTest, cached, is_published
from ..permutation import monte_carlo
from .energy import PublishedDistanceTest

_FEATURES = 4
_MOST_DF = 14
_MOST_COLUMNS = 160
_MOST_SKEWNESS = 2.5
_PENALTY = 2.5  # per added column, on n log RSS


def distance(setup: Setup, variant: str = "calibrated", permutations: int | None = None) -> IndependenceTest:
    if is_published(variant):
        draws = monte_carlo(999 if permutations is None else permutations, setup)
        assert draws is not None
        return PublishedDistanceTest(setup.table, draws)
    if permutations is not None:
        raise ValueError("Only variant='published' of the distance test takes permutations. Leave them out.")
    return DistanceTest(setup.table)


class DistanceTest(FittingTest):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        # Effects on a very skewed column are rarely additive. On its normal scores they are nearer to it.
        skewed = np.abs(np.nanmean(self.values * self.values**2, axis=1)) > _MOST_SKEWNESS
        observed = (table.n_rows - table.missing)[skewed, None]
        self.values[skewed] = special.ndtri(mid_ranks(self.values[skewed]) / (observed + 1))

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        if not given:
            first, second = self._marginal_features(x, gaps), self._marginal_features(y, gaps)
            return _judge(first, second, np.full(first.shape[1], 1 / first.shape[1]))
        pair = self.cells((x, y), gaps)
        shape = _basis_shape(pair.shape[1], len(given))
        if shape is None:
            return UNTESTABLE
        basis = self._basis(given, gaps, shape)
        errors = pair - (pair @ basis.T) @ basis
        finer = _finer_blocks(errors, len(basis), [self._splines(z, gaps, shape[0]) for z in given])
        if finer:
            basis = orthonormal(np.concatenate((basis, *finer)))[0]
            errors = pair - (pair @ basis.T) @ basis
        if np.einsum("ij,ij->i", errors, errors).min() < EXACT * pair.shape[1]:
            return UNTESTABLE
        features = np.concatenate([_rank_features(column) for column in errors])
        features -= (features @ basis.T) @ basis
        return _judge(features[:_FEATURES], features[_FEATURES:], np.einsum("ij,ij->j", basis, basis))

    @cached(floats_per_row=_FEATURES)
    def _marginal_features(self, column: int, gaps: tuple[int, ...]) -> np.ndarray:
        features = _rank_features(self.cells((column,), gaps)[0])
        return features - features.mean(axis=1, keepdims=True)

    @cached(floats_per_row=30)
    def _splines(self, column: int, gaps: tuple[int, ...], df: int) -> Splines:
        cells = self.cells((column,), gaps)[0]
        return splines(cells, df, n_refinements=2, coarse_df=2 if len(cells) < 500 else 3)

    @cached(floats_per_row=60)
    def _basis(
        self, given: tuple[int, ...], gaps: tuple[int, ...], shape: tuple[int, int, bool]
    ) -> np.ndarray:
        """An intercept, a spline of each given column, and products for their interactions."""
        df, width, triples = shape
        each = [self._splines(z, gaps, df) for z in given]
        n_rows = each[0].nested.shape[1]
        blocks = [np.full((1, n_rows), n_rows**-0.5), *(spline.nested[: spline.ends[0]] for spline in each)]
        if len(given) == 1:
            return np.concatenate(blocks)
        for a, b in itertools.combinations(each, 2):
            blocks.append((a.coarse[:width, None] * b.coarse[:width]).reshape(-1, n_rows))
        if triples:
            lines = [spline.coarse[:1] for spline in each if len(spline.coarse)]
            blocks += [a * b * c for a, b, c in itertools.combinations(lines, 3)]
        return orthonormal(np.concatenate(blocks))[0]


def _room(n_rows: int) -> int:
    return min(n_rows // 3, _MOST_COLUMNS)


def _basis_shape(n_rows: int, k: int) -> tuple[int, int, bool] | None:
    """The richest (spline df, columns per factor of a pair, triple products) for which there is room."""
    df = min(round(1.6 * n_rows**0.25), _MOST_DF)
    shapes = [(df, width, True) for width in range(2 if n_rows < 500 else 3, 0, -1)]
    shapes += [(df, 1, False), *((fewer, 0, False) for fewer in range(df, 0, -1))]
    for df, width, triples in shapes:
        if 1 + k * df + math.comb(k, 2) * width**2 + triples * math.comb(k, 3) <= _room(n_rows):
            return df, width, triples
    return None


def _finer_blocks(errors: np.ndarray, n_columns: int, each: list[Splines]) -> list[np.ndarray]:
    """The further spline columns that either residual calls for.

    Misfit that both residuals share looks like dependence, so take one level more than the best fit does.
    """
    n_rows, blocks = errors.shape[1], []
    totals = np.einsum("ij,ij->i", errors, errors) + 1e-300
    for spline in each:
        start, added = spline.ends[0], spline.ends - spline.ends[0]
        explained = np.zeros((added[-1] + 1, 2))
        np.cumsum((spline.nested[start:] @ errors.T) ** 2 / totals, axis=0, out=explained[1:])
        gain = (
            -(n_rows - n_columns) * np.log(np.maximum(1 - explained[added].max(axis=1), EXACT))
            - _PENALTY * added
        )
        best = int(gain.argmax())
        fitting = [count for count in added[1 : best + 2] if n_columns + count <= _room(n_rows)]
        if best > 0 and fitting:
            blocks.append(spline.nested[start : start + fitting[-1]])
            n_columns += fitting[-1]
    return blocks


def _rank_features(column: np.ndarray) -> np.ndarray:
    # Residuals of equal rows may differ by rounding error.
    return _cosines(mid_ranks(column[None], tolerance=1e-12)[0], _half_rank_cosines(len(column)))


@functools.lru_cache(maxsize=2)
def _half_rank_cosines(n_rows: int) -> np.ndarray:
    return np.cos(np.pi * np.arange(2 * n_rows) / (2 * n_rows))


@numeric_kernel
def _cosines(ranks: np.ndarray, cosine_of: np.ndarray) -> np.ndarray:
    """cos(jπu) / √j, for u = (mid-rank − ½) / n, by Chebyshev's recurrence."""
    features = np.empty((_FEATURES, len(ranks)))
    for row in range(len(ranks)):
        first = current = features[0, row] = cosine_of[int(2 * ranks[row]) - 1]
        previous = 1.0
        for j in range(1, _FEATURES):
            previous, current = current, 2 * first * current - previous
            features[j, row] = current * (j + 1) ** -0.5
    return features


def _judge(first: np.ndarray, second: np.ndarray, leverage: np.ndarray) -> Outcome:
    """Match three moments of the statistic, a weighted sum of χ² variables, to a shifted χ²."""
    products = (first[:, None] * second).reshape(_FEATURES**2, -1)
    sums = products.sum(axis=1)
    covariance = (products / np.maximum(1 - leverage, 0.05)) @ products.T
    square = covariance @ covariance
    c1, c2, c3 = float(covariance.trace()), float(square.trace()), float(np.vdot(square, covariance))
    if c1 < EXACT:
        return UNTESTABLE
    df = c2**3 / c3**2
    statistic = df + (float(sums @ sums) - c1) * math.sqrt(df / c2)
    return Outcome(log_chi2_tail(statistic, df), max(statistic, 0.0), df, len(leverage))
