"""A test for nonlinear dependence: the distance covariance of the ranks of spline residuals.

That covariance expands in the features cos(jπu) of the ranks u. Keeping four, and studentising their
products, gives a test in near-linear time with a null distribution in closed form.
"""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from ...jit import numeric_kernel
from ...numerics.elimination import EXACT
from ...numerics.least_squares import dot, orthonormal, project_out, weighted_gram
from ...numerics.ranks import mid_ranks, normal_scores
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

type Shape = tuple[int, int, bool]  # spline df, columns per factor of a pair, triple products


def distance(setup: Setup, variant: str = "calibrated", permutations: int | None = None) -> IndependenceTest:
    if is_published(variant):
        draws = monte_carlo(999 if permutations is None else permutations, setup)
        assert draws is not None
        return PublishedDistanceTest(setup.table, draws)
    if permutations is not None:
        raise ValueError("Only variant='published' of the distance test takes permutations. Leave them out.")
    return DistanceTest(setup.table)


class _Basis(NamedTuple):
    terms: np.ndarray  # orthonormal
    boost: np.ndarray  # makes up for the variance that the fit takes from each row

    @classmethod
    def of(cls, terms: np.ndarray) -> _Basis:
        return cls(terms, 1 / np.maximum(1 - np.einsum("ij,ij->j", terms, terms), 0.05))

    def features_of(self, errors: np.ndarray) -> np.ndarray | None:
        """None if nothing is left. Residuals of equal rows may differ by rounding error, and still tie."""
        if errors @ errors < EXACT * len(errors):
            return None
        ranks = mid_ranks(errors[None], tolerance=1e-12)[0]
        return project_out(self.terms, _cosines(ranks, _half_rank_cosines(len(errors))))


class _Residual(NamedTuple):
    features: np.ndarray | None
    wishes: list[tuple[float, int]]  # the best refinement of each given column


class DistanceTest(FittingTest):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        # Effects on a very skewed column are rarely additive. On its normal scores they are nearer to it.
        skewed = np.abs(np.nanmean(self.values * self.values**2, axis=1)) > _MOST_SKEWNESS
        for column in np.flatnonzero(skewed):
            self.values[column] = normal_scores(self.values[column])

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        if (shape := _basis_shape(self._n_shared(gaps), len(given))) is None:
            return UNTESTABLE
        first, second = self._residual(x, given, gaps, shape), self._residual(y, given, gaps, shape)
        basis, of_x, of_y = self._basis(given, gaps, shape), first.features, second.features
        if finer := self._finer_blocks(given, gaps, shape, first, second):
            basis = _Basis.of(orthonormal(np.concatenate((basis.terms, *finer)))[0])
            of_x, of_y = (
                basis.features_of(project_out(basis.terms, cells)) for cells in self.cells((x, y), gaps)
            )
        return UNTESTABLE if of_x is None or of_y is None else _judge(of_x, of_y, basis.boost)

    @cached(floats_per_row=0)
    def _n_shared(self, gaps: tuple[int, ...]) -> int:
        return self.values[0, self.rows(gaps)].size

    @cached(floats_per_row=_FEATURES)
    def _residual(
        self, column: int, given: tuple[int, ...], gaps: tuple[int, ...], shape: Shape
    ) -> _Residual:
        basis = self._basis(given, gaps, shape)
        errors = project_out(basis.terms, self.cells((column,), gaps)[0])
        df = len(errors) - len(basis.terms)
        wishes = [_best_refinement(errors, df, *self._splines(z, gaps, shape[0])[1:]) for z in given]
        return _Residual(basis.features_of(errors), wishes)

    def _finer_blocks(
        self, given: tuple[int, ...], gaps: tuple[int, ...], shape: Shape, first: _Residual, second: _Residual
    ) -> list[np.ndarray]:
        """The further spline columns that either residual calls for.

        Misfit that both residuals share looks like dependence, so take one level more than the best fit does.
        """
        blocks, terms = list[np.ndarray](), self._basis(given, gaps, shape).terms
        for z, (_, best) in zip(given, map(max, first.wishes, second.wishes, strict=True), strict=True):
            if best > 0:
                _, nested, ends = self._splines(z, gaps, shape[0])
                room = _room(terms.shape[1]) - len(terms) - sum(map(len, blocks))
                blocks += [nested[ends[0] : end] for end in ends[1 : best + 2] if end - ends[0] <= room][-1:]
        return blocks

    @cached(floats_per_row=30)
    def _splines(self, column: int, gaps: tuple[int, ...], df: int) -> Splines:
        cells = self.cells((column,), gaps)[0]
        return splines(cells, df, n_refinements=2, coarse_df=2 if len(cells) < 500 else 3)

    @cached(floats_per_row=60)
    def _basis(self, given: tuple[int, ...], gaps: tuple[int, ...], shape: Shape) -> _Basis:
        """An intercept, a spline of each given column, and products for their interactions."""
        df, width, triples = shape
        each = [self._splines(z, gaps, df) for z in given]
        n_rows = self._n_shared(gaps)
        blocks = [np.full((1, n_rows), n_rows**-0.5), *(spline.nested[: spline.ends[0]] for spline in each)]
        if len(given) <= 1:
            return _Basis.of(np.concatenate(blocks))
        for a, b in itertools.combinations(each, 2):
            blocks.append((a.coarse[:width, None] * b.coarse[:width]).reshape(-1, n_rows))
        if triples:
            lines = [spline.coarse[:1] for spline in each if len(spline.coarse)]
            blocks += [a * b * c for a, b, c in itertools.combinations(lines, 3)]
        return _Basis.of(orthonormal(np.concatenate(blocks))[0])


def _room(n_rows: int) -> int:
    return min(n_rows // 3, _MOST_COLUMNS)


@functools.lru_cache
def _basis_shape(n_rows: int, k: int) -> Shape | None:
    """The richest for which there is room."""
    df = min(round(1.6 * n_rows**0.25), _MOST_DF)
    shapes = [(df, width, True) for width in range(2 if n_rows < 500 else 3, 0, -1)]
    shapes += [(df, 1, False), *((fewer, 0, False) for fewer in range(df, 0, -1))]
    for df, width, triples in shapes:
        if 1 + k * df + math.comb(k, 2) * width**2 + triples * math.comb(k, 3) <= _room(n_rows):
            return df, width, triples
    return None


@numeric_kernel
def _best_refinement(errors: np.ndarray, df: int, nested: np.ndarray, ends: np.ndarray) -> tuple[float, int]:
    """The greatest penalised gain from a column's finer splines, and the level that gives it."""
    total, explained, best = dot(errors, errors) + 1e-300, 0.0, (0.0, 0)
    for level in range(1, len(ends)):
        for term in range(ends[level - 1], ends[level]):
            explained += dot(nested[term], errors) ** 2 / total
        gain = -df * math.log(max(1 - explained, EXACT)) - _PENALTY * (ends[level] - ends[0])
        if gain > best[0]:
            best = (gain, level)
    return best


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


def _judge(first: np.ndarray, second: np.ndarray, boost: np.ndarray) -> Outcome:
    """Match three moments of the statistic, a weighted sum of χ² variables, to a shifted χ²."""
    total, c1, c2, c3 = _moments(first, second, boost)
    if c1 < EXACT:
        return UNTESTABLE
    df = c2**3 / c3**2
    statistic = df + (total - c1) * math.sqrt(df / c2)
    return Outcome(log_chi2_tail(statistic, df), max(statistic, 0.0), df, len(boost))


@numeric_kernel
def _moments(first: np.ndarray, second: np.ndarray, boost: np.ndarray) -> tuple[float, float, float, float]:
    """The summed squared covariances of the features, and the traces of three powers of their covariance."""
    size, total = _FEATURES**2, 0.0
    products, covariance = np.empty((size, len(boost))), np.empty((size, size))
    for pair in range(size):
        a, b, product, together = first[pair // _FEATURES], second[pair % _FEATURES], products[pair], 0.0
        for row in range(len(boost)):
            product[row] = a[row] * b[row]
            together += product[row]
        total += together * together
    weighted_gram(products, boost, covariance)
    c1 = c2 = c3 = 0.0
    for i in range(size):
        c1 += covariance[i, i]
        for j in range(size):
            c2 += covariance[i, j] ** 2
            c3 += covariance[i, j] * dot(covariance[i], covariance[j])
    return total, c1, c2, c3
