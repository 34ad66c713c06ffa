"""How strongly two columns are related given others, on one scale for every type."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ci.additive.test import AdditiveTest
from ..ci.correlation.test import CorrelationTest
from ..ci.problem import Problem
from ..graph.marks import ARROW
from ..numerics.elimination import EXACT, residual_moments
from ..numerics.ranks import normal_scores
from ..table.limits import FEWEST_SHARED_ROWS
from .columns import has_labels, indicators, sound_cells

_CLEAR_CURVE = 20.0  # the χ² that a curve must add to a line
_ENOUGH_ROWS = 50_000  # for an error of 0.005
_FLAT_BEYOND = 2.5  # SDs, so that a few cells cannot make a curve
_RIDGE, _NOTHING_LEFT = 1e-10, 1e-7


class Strength(NamedTuple):
    value: float
    signed: bool  # whether a positive value means that the two rise together


class Strengths:
    """A partial correlation, of normal scores unless the test takes the columns as they are.

    For labels and U-shapes, it is the largest that any scoring of the levels, or a cubic, gives.
    """

    def __init__(self, problem: Problem) -> None:
        table, treatment, nodes = problem.table, problem.treatment, problem.nodes
        self._problem, self._scores = problem, dict[int, np.ndarray]()
        self._rows = slice(None, None, -(-table.n_rows // _ENOUGH_ROWS))
        self._is_curved = treatment.curved | (problem.family.sees_any_shape or problem.family.may_ignore_data)
        is_changed = treatment.by_scores | treatment.curved | (table.levels > 0) | (table.missing > 0)
        is_changed[list(treatment.wild_cells)] = True
        is_correlated = (
            isinstance(problem.test, CorrelationTest | AdditiveTest) and len(treatment.wild_rows) == 0
        )
        is_plain = ~is_changed[nodes.column_of] & (is_correlated or table.source is None)
        self._is_plain = is_plain & (np.arange(len(nodes)) < nodes.n_searched)

    def __call__(self, x: int, y: int, given: Sequence[int]) -> Strength:
        """By node."""
        nodes, table = self._problem.nodes, self._problem.table
        if self._is_plain[[x, y, *given]].all():
            return _of_correlations(self._problem.searched.correlation, x, y, given)
        x, y, *given = nodes.column_of[[x, y, *given]].tolist()
        if table.source is None:
            return _of_correlations(table.correlation, x, y, given)
        return self._of_cells(x, y, given)

    def _of_cells(self, x: int, y: int, given: Sequence[int]) -> Strength:
        cells = np.array([self._cells(column) for column in (x, y, *given)])
        cells = cells.compress(~np.isnan(cells.sum(axis=0)), axis=1)
        if cells.shape[1] < min(FEWEST_SHARED_ROWS + len(given), self._problem.table.n_rows):
            return Strength(math.nan, False)
        first, second, *others = map(self._terms, (x, y, *given), cells, strict=True)
        moments = _residual_moments(np.vstack((first, second, *others)), len(first) + len(second))
        at_x, at_y = slice(len(first)), slice(len(first), None)
        main_x = at_x if has_labels(self._problem, x) else slice(1)
        main_y = at_y if has_labels(self._problem, y) else slice(len(first), len(first) + 1)
        line = _canonical(moments, main_x, main_y)
        if self._is_curved[x] or self._is_curved[y]:
            curve = max(_canonical(moments, at_x, main_y), _canonical(moments, main_x, at_y))
            if curve**2 > 2 * line**2 and cells.shape[1] * (curve**2 - line**2) > _CLEAR_CURVE:
                return Strength(curve, False)
        signed = self._has_order(x) and self._has_order(y) and not math.isnan(line)
        return Strength(math.copysign(line, moments[0, len(first)]) if signed else line, signed)

    def _cells(self, column: int) -> np.ndarray:
        if column not in self._scores:
            cells = sound_cells(self._problem, column)[self._rows]
            self._scores[column] = cells.copy() if has_labels(self._problem, column) else normal_scores(cells)
        return self._scores[column]

    def _terms(self, column: int, cells: np.ndarray) -> np.ndarray:
        """(terms, rows)"""
        if has_labels(self._problem, column):
            # The best scoring would otherwise single out two rows that happen to share two rare levels.
            return indicators(cells, fewest=min(max(len(cells) / 20, 1), FEWEST_SHARED_ROWS)).T
        if not self._is_curved[column]:
            return cells[None]
        bounded = cells.clip(-_FLAT_BEYOND, _FLAT_BEYOND)
        return np.array([cells, square := bounded * bounded, square * bounded])

    def _has_order(self, column: int) -> bool:
        """Two words, such as those for a sex, have only the alphabet's."""
        kind = self._problem.treatment.types[column]
        return kind != "nominal" and (kind != "binary" or self._problem.table.labels_of(column) is None)


def _of_correlations(matrix: np.ndarray, x: int, y: int, given: Sequence[int]) -> Strength:
    of_x, of_y, shared = residual_moments(
        matrix, x, y, np.array(given, dtype=int), np.empty((len(given) + 2,) * 2)
    )
    return (
        Strength(shared / math.sqrt(of_x * of_y), True)
        if min(of_x, of_y) > EXACT
        else Strength(math.nan, False)
    )


def _residual_moments(terms: np.ndarray, size: int) -> np.ndarray:
    """Of the first terms, given the others. A small ridge lets terms repeat one another."""
    terms -= terms.mean(axis=1, keepdims=True)
    moments = terms @ terms.T / terms.shape[1] + _RIDGE * np.eye(len(terms))
    return moments[:size, :size] - moments[:size, size:] @ np.linalg.solve(
        moments[size:, size:], moments[size:, :size]
    )


def _canonical(moments: np.ndarray, first: slice, second: slice) -> float:
    """The largest correlation between a combination of the first terms and one of the second."""
    left, right, shared = moments[first, first], moments[second, second], moments[first, second]
    if min(left.trace(), right.trace()) < _NOTHING_LEFT:
        return math.nan
    squares = np.linalg.solve(left, shared) @ np.linalg.solve(right, shared.T)
    largest = squares.trace() if 1 in shared.shape else np.linalg.eigvals(squares).real.max()
    return math.sqrt(min(max(largest, 0.0), 1.0))


class EdgeStrengths:
    """Of a graph's edges, by node. Each is given the other parents of its head, whatever DAG of the class is meant."""

    def __init__(self, problem: Problem, marks: np.ndarray) -> None:
        self._strengths, self._marks = Strengths(problem), marks
        self._known: dict[tuple[int, int], Strength] = {}

    def __call__(self, x: int, y: int) -> Strength:
        x, y = min(x, y), max(x, y)
        if (x, y) not in self._known:
            self._known[x, y] = self._strengths(x, y, self._given(x, y))
        return self._known[x, y]

    def _given(self, x: int, y: int) -> list[int]:
        """The parents of each end that may be the head, and the shared neighbours that may be parents of both."""
        marks = self._marks
        may_lead = {
            end: {v for v in np.flatnonzero(marks[end]).tolist() if marks[v, end] != ARROW} for end in (x, y)
        }
        given = may_lead[x] & may_lead[y]
        for end, other in ((x, y), (y, x)):
            if marks[end, other] == ARROW or marks[other, end] != ARROW:
                given |= {v for v in may_lead[end] if marks[end, v] == ARROW}
        return sorted(given - {x, y})
