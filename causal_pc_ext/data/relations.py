"""Exact linear relations among continuous columns, such as a total and its parts."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..jit import kernel
from .linear import EXACT, residual_moments
from .table import Table

_RIDGE = 1e-10  # lets the factorisation go on past a relation
_SURELY_EXACT = 1e-7
_MOST_ROUNDING = 2e-3  # the largest share of a total's variance that is put down to rounding


class Determinism(NamedTuple):
    """A column is determined by a set that leaves less of its variance than its tolerance."""

    correlation: np.ndarray
    tolerance: np.ndarray  # 0 for a column that is in no relation


@kernel
def is_determined(known: Determinism, x: int, y: int, given: np.ndarray, scratch: np.ndarray) -> bool:
    """Whether `given` determines x or y."""
    if known.tolerance[x] == 0 and known.tolerance[y] == 0:
        return False
    variance_x, variance_y, _ = residual_moments(known.correlation, x, y, given, scratch)
    return variance_x < known.tolerance[x] or variance_y < known.tolerance[y]


def find_relations(table: Table) -> tuple[list[np.ndarray], Determinism]:
    """The columns of each relation, and what the search needs to avoid conditioning on one."""
    tolerance = np.zeros(len(table))
    columns, complete = _complete_part(table)
    if len(columns) >= complete.n_rows - 1:
        # With so few rows every column is a function of the rest: only small sets can be checked.
        tolerance[columns] = EXACT
        return [], Determinism(_embedded(complete.correlation, columns, len(table)), tolerance)
    relations = _relations(complete) if len(columns) > 2 else []
    if not relations:
        return [], Determinism(np.ones((1, 1)), tolerance)
    for members in relations:
        block = complete.correlation[np.ix_(members, members)] + _RIDGE * np.eye(len(members))
        left_over = np.minimum(4 / np.diag(np.linalg.inv(block)), 0.05)
        tolerance[columns[members]] = np.maximum(tolerance[columns[members]], left_over)
    known = Determinism(_embedded(complete.correlation, columns, len(table)), tolerance)
    return [columns[members] for members in relations], known


def _complete_part(table: Table) -> tuple[np.ndarray, Table]:
    """The numeric columns on their complete rows or, if those are few, the columns with no gaps."""
    columns = np.flatnonzero(table.levels == 0)
    numeric = table.select(columns)
    if not numeric.missing.any():
        return columns, numeric
    rows = np.flatnonzero(numeric.observed().all(axis=0))
    if len(rows) > 2 * len(columns) + 10:
        return columns, numeric.with_numbers(numeric.numbers(rows))
    return columns[numeric.missing == 0], numeric.select(np.flatnonzero(numeric.missing == 0))


def _embedded(matrix: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    if len(columns) == size:
        return matrix
    whole = np.eye(size)
    whole[np.ix_(columns, columns)] = matrix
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
    weights = np.linalg.lstsq(values[:-1].T, values[-1], rcond=None)[0]
    error = np.std(values[-1] - weights @ values[:-1])
    steps = _steps(values) * np.append(np.abs(weights), 1.0)
    rounding = max(steps[-1], steps.min() * np.sqrt(len(steps))) / np.sqrt(12)
    typical = np.abs(values[-1] - np.median(values[-1]))
    return bool(error <= 1.2 * rounding + 1e-5 * np.median(typical[typical > 0]))
