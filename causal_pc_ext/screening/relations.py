"""Exact linear relations among continuous columns, such as a total and its parts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..jit import kernel
from ..numerics.elimination import EXACT, residual_moments
from ..table.table import Table

_RIDGE = 1e-10  # lets the factorisation go on past a relation
_FLAT, _MOST_DIRECTIONS, _MOST_SUSPECTS = 0.1, 30, 10
_SURELY_EXACT = 1e-7
_MOST_ROUNDING = 2e-3  # the largest share of a total's variance that is put down to rounding


class Determinism(NamedTuple):
    """A column is determined by a set that leaves less of its variance than its tolerance."""

    correlation: np.ndarray
    tolerance: np.ndarray  # 0 for a column that is in no relation

    def select(self, columns: np.ndarray) -> Determinism:
        among = np.ix_(columns, columns) if self.tolerance.any() else ...
        return Determinism(self.correlation[among], self.tolerance[columns])


@kernel
def is_determined(known: Determinism, x: int, y: int, given: np.ndarray, scratch: np.ndarray) -> bool:
    """Whether `given` determines x or y."""
    if known.tolerance[x] == 0 and known.tolerance[y] == 0:
        return False
    variance_x, variance_y, _ = residual_moments(known.correlation, x, y, given, scratch)
    return variance_x < known.tolerance[x] or variance_y < known.tolerance[y]


def determines(known: Determinism, x: int, y: int, given: tuple[int, ...]) -> bool:
    """`is_determined`, for Python."""
    if not given or not (known.tolerance[x] or known.tolerance[y]):
        return False
    return is_determined(known, x, y, np.array(given), np.empty((len(given) + 2, len(given) + 2)))


def find_relations(table: Table) -> tuple[list[np.ndarray], Determinism]:
    """The columns of each relation, and what the search needs to avoid conditioning on one."""
    tolerance, blocks, relations = np.zeros(len(table)), [], {}
    for columns, part in _complete_parts(table):
        if len(columns) >= part.n_rows - 1:
            # With so few rows every column is a function of the rest: only small sets can be checked.
            tolerance[columns] = EXACT
            blocks.append((columns, part.correlation))
            continue
        found = _relations(part) if len(columns) > 2 else []
        for members in found:
            block = part.correlation[np.ix_(members, members)] + _RIDGE * np.eye(len(members))
            left_over = np.minimum(4 / np.diag(np.linalg.inv(block)), 0.05)
            tolerance[columns[members]] = np.maximum(tolerance[columns[members]], left_over)
            relations[frozenset(columns[members].tolist())] = columns[members]
        if found:
            involved = np.unique(np.concatenate(found))
            blocks.append((columns[involved], part.correlation[np.ix_(involved, involved)]))
    return list(relations.values()), Determinism(_embedded(blocks, len(table)), tolerance)


def _complete_parts(table: Table) -> Iterator[tuple[np.ndarray, Table]]:
    """Sets of numeric columns that may hold a relation, each with the rows in which all are observed."""
    # Beside numbers, yes/no columns enter regressions as numbers, and a full set of dummies is a relation.
    columns = np.flatnonzero(table.levels <= (0 if table.levels.all() else 2))
    numeric = table.select(columns)
    if not numeric.missing.any():
        yield columns, numeric
        return
    observed = numeric.observed()
    suspects = [np.arange(len(columns))]
    if observed.all(axis=0).sum() <= 2 * len(columns) + 10:
        # Pairwise correlations are too noisy to prove a relation, but their flattest directions point to it.
        variances, directions = np.linalg.eigh(numeric.correlation)
        flattest = directions.T[variances < _FLAT][:_MOST_DIRECTIONS]
        suspects = [np.sort(np.argsort(-np.abs(direction))[:_MOST_SUSPECTS]) for direction in flattest]
        suspects.append(np.flatnonzero(numeric.missing == 0))
    for chosen in suspects:
        rows, part = np.flatnonzero(observed[chosen].all(axis=0)), numeric.select(chosen)
        if len(chosen) > 2 and len(rows) > 2 * len(chosen) + 10:
            yield columns[chosen], part.with_numbers(part.numbers(rows))


def _embedded(blocks: list[tuple[np.ndarray, np.ndarray]], size: int) -> np.ndarray:
    if blocks and len(blocks[0][0]) == size:
        return blocks[0][1]
    whole = np.eye(size if blocks else 1)
    for columns, block in blocks:
        whole[np.ix_(columns, columns)] = block
    return whole


def _relations(table: Table) -> list[np.ndarray]:
    """A Cholesky pivot is what the earlier columns leave of a column's variance."""
    ridged = table.correlation.copy()
    ridged.flat[:: len(table) + 1] += _RIDGE
    try:
        # NumPy's LAPACK, because SciPy's has threads of its own that would fight those that just ran.
        factor = np.linalg.cholesky(ridged.T)
    except np.linalg.LinAlgError:
        return []  # a given matrix, rounded to just past singular
    pivots = np.diag(factor) ** 2
    suspects = np.flatnonzero(pivots < _MOST_ROUNDING)
    if len(suspects):
        suspects = suspects[pivots[suspects] < _SURELY_EXACT + _rounding_bound(table)]
    relations = []
    for total in suspects:
        weights = linalg.solve_triangular(
            factor[:total, :total], factor[total, :total], lower=True, trans="T"
        )
        members = np.append(np.flatnonzero(weights**2 > max(pivots[total] / 4, 1e-7)), total)
        if len(members) > 1 and (table.source is None or _holds_on_rows(table.select(members))):
            relations.append(members)
    return relations


def _rounding_bound(table: Table) -> float:
    """A generous bound on the variance that rounding can leave in a relation, from a few rows."""
    if table.source is None:
        return 0.0
    head = table.with_numbers(table.numbers(slice(128)))
    return float(4 * np.max(_steps(head.standardised())) ** 2)


def _steps(values: np.ndarray) -> np.ndarray:
    """The smallest difference between two values of each of the (columns, rows)."""
    gaps = np.diff(np.sort(values, axis=1), axis=1)
    return np.where(gaps > 1e-12, gaps, 1.0).min(axis=1)


def _holds_on_rows(table: Table) -> bool:
    """Whether the last column is linear in the others, up to rounding. A wild row cannot fake this."""
    values = table.standardised()
    weights = np.linalg.lstsq(values[:-1].T, values[-1])[0]
    error = np.std(values[-1] - weights @ values[:-1])
    steps = _steps(values) * np.append(np.abs(weights), 1.0)
    rounding = max(steps[-1], steps.min() * np.sqrt(len(steps))) / np.sqrt(12)
    typical = np.abs(values[-1] - np.median(values[-1]))
    return bool(error <= 1.2 * rounding + 1e-5 * np.median(typical[typical > 0]))
