"""Tables that look like real ones: columns of several sorts, with straight or curved effects."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .models import Drawn, cut, standardised

WEIGHTS = (0.25, 0.8)
_WILD_SHARE, _WILD_SDS = 0.03, 8.0

# From a variable's standardised sum of effects and noise: its cells, and the value that its children see.
Sort = Callable[[np.ndarray, np.random.Generator], tuple[Any, np.ndarray]]


def _normal(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    return total, total


def _log_normal(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    return np.exp(rng.uniform(0.6, 1.2) * total), total


def _yes_no(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    level = cut(total, 2, rng)
    return np.array(["no", "yes"], dtype=object)[level], level


def _grade(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    grade = 1 + np.searchsorted(np.array([-1.3, -0.45, 0.45, 1.3]) + rng.uniform(-0.5, 0.5), total)
    return grade, grade


def _graded_opinion(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    return _grade(total, rng)[0], total


def _count(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    count = rng.poisson(np.exp(rng.uniform(0.5, 1.5) + 0.7 * np.minimum(total, 5)))
    return count, np.log1p(count)


def _cost(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    cost = np.where(total > rng.uniform(-0.5, 0.5), 100 * np.exp(total), 0.0)
    return cost, np.log1p(cost)


def _label(total: np.ndarray, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    level = cut(total, 4, rng)
    return rng.permutation(np.array(list("ABCD"), dtype=object))[level], rng.permutation(4)[level]


_CURVES: list[Callable[[np.ndarray], np.ndarray]] = [
    lambda z: z,
    lambda z: np.tanh(1.5 * z),
    lambda z: np.maximum(z, 0),
    np.abs,
    lambda z: 1.0 * (z > 0.3),
    lambda z: z + 0.5 * np.minimum(z * z, 9),
]


class Recipe(NamedTuple):
    """Each column is of one of the `sorts`, at random. Parents are standardised, and the noise is N(0, 1)."""

    sorts: tuple[Sort, ...]
    curved: bool = False
    products: bool = False
    wild_rows: bool = False

    def __call__(self, weights: np.ndarray, n_rows: int, rng: np.random.Generator) -> Drawn:
        seen, columns = np.empty((len(weights), n_rows)), {}
        for child in range(len(weights)):
            parents = np.flatnonzero(weights[:, child])
            total = rng.standard_normal(n_rows)
            for parent in parents:
                total += weights[parent, child] * self._effect(seen[parent], rng)
            if self.products and len(parents) > 1:
                first, second = seen[rng.choice(parents, 2, replace=False)]
                total += rng.choice([-1, 1]) * rng.uniform(*WEIGHTS) * standardised(first * second)
            columns[child], value = self.sorts[rng.integers(len(self.sorts))](standardised(total), rng)
            seen[child] = standardised(value)
        if self.wild_rows:
            _spoil_rows([cells for cells in columns.values() if cells.dtype == float], n_rows, rng)
        return Drawn(columns)

    def _effect(self, parent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self.curved:
            return parent
        effect = _CURVES[rng.integers(len(_CURVES))](parent)
        # A curve can be flat on a parent's few values, and its edge would then be no edge.
        return standardised(effect) if effect.std() > 0.1 else parent


def _spoil_rows(columns: list[np.ndarray], n_rows: int, rng: np.random.Generator) -> None:
    rows = rng.choice(n_rows, round(_WILD_SHARE * n_rows), replace=False)
    for cells in columns:
        cells[rows] += rng.choice([-1, 1]) * rng.normal(_WILD_SDS, 1, len(rows))


_CLINIC = (_normal, _log_normal, _yes_no, _grade, _count, _cost, _label)
FAMILIES = {
    "normal": Recipe((_normal,)),
    "skewed": Recipe((_log_normal, _log_normal, _yes_no, _normal)),
    "clinic": Recipe(_CLINIC),
    "curved": Recipe((_normal,), curved=True),
    "curved_clinic": Recipe(_CLINIC, curved=True),
    "interactions": Recipe((_normal, _normal, _yes_no), products=True),
    "survey": Recipe((_graded_opinion,)),
    "outliers": Recipe((_normal, _normal, _yes_no, _grade), wild_rows=True),
}
