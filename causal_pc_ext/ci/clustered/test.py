"""The base of the tests for rows that come in clusters."""

import math
from abc import abstractmethod
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import special

from ...errors import DataError
from ...numerics.glm import MULTINOMIAL, POISSON, fit
from ...numerics.least_squares import orthonormal, with_intercept
from ...numerics.splines import natural_spline
from ...numerics.tails import chi2_with_tail, log_chi2_tail
from ..additive.margins import codes_of_nines, with_plain_margins
from ..base import UNTESTABLE, Outcome
from ..family import Setup
from ..fitting import cached, is_published
from ..mixed.dummies import Expanded, expand
from ..mixed.symmetric import RegressionTest
from ..treatment import Treatment

FEWEST_CLUSTERS = 5
_MODELLED_TYPES = ("continuous", "binary", "count")  # the responses that have a model of their own
_TIE_BREAK = 1e-6
_CURVE_TERMS = 4


class Clusters(NamedTuple):
    """The rows are sorted by cluster."""

    start: np.ndarray
    size: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.start, axis=-1)

    def vary_within(self, values: np.ndarray) -> bool:
        return bool((values != self.spread(values[..., self.start])).any())

    def spread(self, per_cluster: np.ndarray) -> np.ndarray:
        return per_cluster.repeat(self.size, axis=-1)


class Model(NamedTuple):
    """One direction of one question. The first `n_null` rows of the design are the intercept and the given."""

    kind: str
    response: np.ndarray  # for labels, one row for each indicator
    design: np.ndarray
    n_null: int
    clusters: Clusters
    between: bool = False  # the response varies within clusters, and what is tested does not
    n_contrasts: int = 0  # the response is one of so many numbers that stand for labels or grades


class ClusteredTest(RegressionTest):
    releases_gil = False
    treatment: Treatment

    def __init__(self, setup: Setup, variant: str = "calibrated") -> None:
        table = setup.table
        if table.groups is None:
            raise DataError("This test needs groups=: a column's name, or one cluster label for each row.")
        if table.groups.max() + 1 < FEWEST_CLUSTERS:
            raise DataError(
                f"groups has {table.groups.max() + 1} clusters, and at least {FEWEST_CLUSTERS} are needed (20 "
                "for a reliable level). Leave groups out, and keep the label as a nominal column."
            )
        order = np.argsort(table.groups, kind="stable")
        self.groups, self.treatment = table.groups[order], Treatment.plain(table)
        if not is_published(variant):
            nines = codes_of_nines(table)
            table, treatment = with_plain_margins(table.with_gaps(nines) if nines else table)
            # A few clusters often lie on a curve by chance, and cannot spare the degrees of freedom.
            curved = treatment.curved & table.varies_within_groups()
            self.treatment = replace(treatment, curved=curved, wild_cells=nines)
        super().__init__(table, _with_curves(expand(table), self.treatment.curved))
        self.values = self.values.take(order, axis=1)
        self.expanded = self.expanded._replace(values=self.expanded.values.take(order, axis=1))

    @abstractmethod
    def test_model(self, model: Model) -> Outcome:
        """Test the rows of the design beyond `n_null`, for a continuous, binary or count response."""

    def direction(
        self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...], second: bool
    ) -> Outcome:
        null, clusters = self._null_design(given, gaps), self._clusters(gaps)
        if len(clusters.size) < FEWEST_CLUSTERS:
            return UNTESTABLE
        added = {column: self._added(column, given, gaps) for column in (x, y)}
        for column in (x, y):
            if len(added[column]) == 0:  # it is constant here, or the given columns determine it
                is_category = self.treatment.is_nominal[column] and np.ptp(self.cells((column,), gaps)) > 0
                return Outcome(0.0, 0.0, 0.0, null.shape[1]) if is_category else UNTESTABLE
        varies = {column: self._varies(column, gaps) for column in (x, y)}
        models = [
            Model(
                self.types[a],
                self._response(a, gaps),
                np.concatenate((null, added[b])),
                len(null),
                clusters,
                between=not varies[b],
            )
            for a, b in ((x, y), (y, x))
        ]
        # A response that is constant within clusters, such as a parent's height, has one row per cluster.
        models = list(compress(models, varies.values())) or list(map(_per_cluster, models))
        if any(len(model.design) == model.n_null for model in models):
            return UNTESTABLE  # as a cluster's mean is, given what it is the mean of
        models = [model for model in models if model.kind in _MODELLED_TYPES] or models
        if second and len(models) == 1:
            return UNTESTABLE
        models.sort(key=lambda model: model.kind != "continuous")
        with np.errstate(all="ignore"):
            outcome = self._attempt(models[second])
        return outcome._replace(rows=null.shape[1]) if outcome.df >= 0 else outcome

    def _response(self, column: int, gaps: tuple[int, ...]) -> np.ndarray:
        if self.types[column] == "nominal":
            return self.predictors((column,), gaps)
        return self.cells((column,), gaps)[0]

    def _attempt(self, model: Model) -> Outcome:
        parts = [model] if model.kind in _MODELLED_TYPES else _as_numbers(model)
        if model.design.shape[1] < len(model.design) + len(parts) + 2:
            return UNTESTABLE
        try:
            return _summed([self.test_model(part) for part in parts])
        except np.linalg.LinAlgError:
            return UNTESTABLE

    @cached(floats_per_row=8)
    def _null_design(self, given: tuple[int, ...], gaps: tuple[int, ...]) -> np.ndarray:
        """The intercept and the given columns, as orthogonal predictors with a mean square of 1."""
        basis = orthonormal(with_intercept(self.predictors(given, gaps)))[0]
        return basis * math.sqrt(basis.shape[1])

    @cached(floats_per_row=2)
    def _added(self, column: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> np.ndarray:
        return _beyond(self._null_design(given, gaps), self.predictors((column,), gaps))

    @cached(floats_per_row=0)
    def _varies(self, column: int, gaps: tuple[int, ...]) -> bool:
        return self._clusters(gaps).vary_within(self.cells((column,), gaps))

    @cached(floats_per_row=2)
    def _clusters(self, gaps: tuple[int, ...]) -> Clusters:
        return Clusters(*np.unique(self.groups[self.rows(gaps)], return_index=True, return_counts=True)[1:])


def _with_curves(expanded: Expanded, curved: np.ndarray) -> Expanded:
    """As a predictor, a curved column is a natural spline."""
    blocks = np.split(expanded.values, expanded.start[1:-1])
    for column in np.flatnonzero(curved).tolist():
        [cells] = blocks[column]
        observed = ~np.isnan(cells)
        spline = natural_spline(cells[observed], _CURVE_TERMS)
        blocks[column] = np.full((len(spline), len(cells)), np.nan)
        blocks[column][:, observed] = spline * math.sqrt(observed.sum())
    return Expanded(np.concatenate(blocks), np.cumsum([0, *map(len, blocks)]))


def _beyond(null: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """What some columns add to the null design, in the same form."""
    basis = orthonormal(np.concatenate((null, columns)))[0]
    return basis[len(null) :] * math.sqrt(basis.shape[1])


def _per_cluster(model: Model) -> Model:
    start, size = model.clusters
    basis, kept = orthonormal(model.clusters.sums(model.design) / size)
    singles = Clusters(np.arange(len(size)), np.ones_like(size))
    design, n_null = basis * len(size) ** 0.5, int(kept[: model.n_null].sum())
    return Model(model.kind, model.response[..., start], design, n_null, singles)


def _as_numbers(model: Model) -> list[Model]:
    """A grade as its number, or labels as contrasts that are unrelated both within and between clusters.

    Each contrast then has a model of its own, with its own correlation in a cluster, and their tests add up.
    """
    contrasts = _beyond(model.design[: model.n_null], np.atleast_2d(model.response))
    between = model.clusters.sums(contrasts) / np.sqrt(model.clusters.size)
    # A balanced design leaves the directions open. The predictor settles them, so that labels do not.
    tested = contrasts @ model.design[model.n_null :].T / math.sqrt(contrasts.shape[1])
    directions = np.linalg.eigh(between @ between.T + _TIE_BREAK * tested @ tested.T)[1]
    return [
        model._replace(kind="continuous", response=each, n_contrasts=len(contrasts))
        for each in directions.T @ contrasts
    ]


def _summed(parts: list[Outcome]) -> Outcome:
    """Independent tests as one, by adding the χ² that have their p-values."""
    if len(parts) == 1:
        return parts[0]
    log_p, df = np.array([(part.log_p, part.df) for part in parts]).reshape(-1, 2).T
    if len(parts) == 0 or df.min() < 0:
        return UNTESTABLE
    statistic = float(chi2_with_tail(log_p, df).sum())
    return Outcome(log_chi2_tail(statistic, df.sum()), statistic, df.sum())


def mean_and_variance(kind: str, linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Under the canonical link. The variance is also the mean's derivative."""
    if kind == "continuous":
        return linear, np.ones_like(linear)
    if kind == "count":
        mean = np.exp(np.clip(linear, -30, 40))
        return mean, mean
    mean = special.expit(np.clip(linear, -30, 30))
    return mean, mean * (1 - mean)


def independence_fit(model: Model, size: int) -> np.ndarray:
    """The coefficients of the first `size` predictors when clusters are ignored: a start for other fits."""
    design = model.design[:size]
    if model.kind == "continuous":
        return design @ model.response / len(model.response)
    kind, n_levels = (POISSON, 0) if model.kind == "count" else (MULTINOMIAL, 2)
    return fit(kind, design, model.response, n_levels)[0]
