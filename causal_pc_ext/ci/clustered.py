"""The base of the tests for rows that come in clusters."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from ..data.outliers import without_wild_cells
from ..data.table import Table
from ..errors import DataError, listing
from .base import UNTESTABLE, Outcome
from .dummies import expand
from .fitting import cached, orthonormal, with_intercept
from .glm import MULTINOMIAL, POISSON, fit
from .regression import RegressionTest, combine

FEWEST_CLUSTERS = 5
_RESPONSE_TYPES = ("continuous", "binary", "count")


class Clusters(NamedTuple):
    """The rows are sorted by cluster."""

    start: np.ndarray
    size: np.ndarray

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.start, axis=-1)

    def spread(self, per_cluster: np.ndarray) -> np.ndarray:
        return per_cluster.repeat(self.size, axis=-1)


class Model(NamedTuple):
    """One direction of one question. The first `n_null` rows of the design are the intercept and the given."""

    kind: str
    response: np.ndarray
    design: np.ndarray
    n_null: int
    clusters: Clusters


class ClusteredTest(RegressionTest):
    releases_gil = False

    def __init__(self, table: Table) -> None:
        if table.groups is None:
            raise DataError("This test needs groups=: a column's name, or one cluster label for each row.")
        if table.groups.max() + 1 < FEWEST_CLUSTERS:
            raise DataError(
                f"groups has {table.groups.max() + 1} clusters, and at least {FEWEST_CLUSTERS} are needed (20 "
                "for a reliable level). Leave groups out, and keep the label as a nominal column."
            )
        others = [
            name for name, kind in zip(table.names, table.types, strict=True) if kind not in _RESPONSE_TYPES
        ]
        if len(others) > 1:
            raise DataError(
                f"With groups, one variable of each pair must be continuous, binary or a count, so "
                f"{listing(sorted(others, key=str))} cannot be tested against each other. For all but one of "
                "them: declare it with types={name: 'continuous'} if it is a score, merge it to two levels, "
                "or drop it."
            )
        table = without_wild_cells(table)
        super().__init__(table, expand(table))
        assert table.groups is not None
        order = np.argsort(table.groups, kind="stable")
        self.groups, self.values = table.groups[order], self.values.take(order, axis=1)
        self.expanded = self.expanded._replace(values=self.expanded.values.take(order, axis=1))

    @abstractmethod
    def test_model(self, model: Model) -> Outcome:
        """Test the rows of the design beyond `n_null`."""

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        null, clusters = self._null_design(given, gaps), self._clusters(gaps)
        added = {column: self._added_design(column, null, gaps) for column in (x, y)}
        if min(map(len, added.values())) == 0 or len(clusters.size) < FEWEST_CLUSTERS:
            return UNTESTABLE
        models = [
            Model(
                self.types[a],
                self.cells((a,), gaps)[0],
                np.concatenate((null, added[b])),
                len(null),
                clusters,
            )
            for a, b in ((x, y), (y, x))
            if self.types[a] in _RESPONSE_TYPES
        ]
        # A response that is constant within clusters, such as a parent's height, has one row per cluster.
        models = [model for model in models if _varies_within(model)] or [
            _per_cluster(model) for model in models
        ]
        with np.errstate(all="ignore"):
            outcome = combine(*map(self._attempt, models))
        return outcome._replace(rows=null.shape[1]) if outcome.df >= 0 else outcome

    def _attempt(self, model: Model) -> Outcome:
        if len(model.design) == model.n_null or len(model.response) < len(model.design) + 3:
            return UNTESTABLE
        try:
            return self.test_model(model)
        except np.linalg.LinAlgError:
            return UNTESTABLE

    @cached(floats_per_row=8)
    def _null_design(self, given: tuple[int, ...], gaps: tuple[int, ...]) -> np.ndarray:
        """The intercept and the given columns, as orthogonal predictors with a mean square of 1."""
        basis = orthonormal(with_intercept(self.predictors(given, gaps)))[0]
        return basis * math.sqrt(basis.shape[1])

    def _added_design(self, column: int, null: np.ndarray, gaps: tuple[int, ...]) -> np.ndarray:
        """What the column adds to `null`, in the same form."""
        basis = orthonormal(np.concatenate((null, self.predictors((column,), gaps))))[0]
        return basis[len(null) :] * math.sqrt(basis.shape[1])

    @cached(floats_per_row=2)
    def _clusters(self, gaps: tuple[int, ...]) -> Clusters:
        return Clusters(*np.unique(self.groups[self.rows(gaps)], return_index=True, return_counts=True)[1:])


def _varies_within(model: Model) -> bool:
    return bool((model.response != model.clusters.spread(model.response[model.clusters.start])).any())


def _per_cluster(model: Model) -> Model:
    start, size = model.clusters
    basis, kept = orthonormal(model.clusters.sums(model.design) / size)
    singles = Clusters(np.arange(len(size)), np.ones_like(size))
    return Model(
        model.kind, model.response[start], basis * len(size) ** 0.5, int(kept[: model.n_null].sum()), singles
    )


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
