"""How strongly two columns are related given others, on one scale for every type."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ci.problem import Problem
from ..graph.marks import ARROW, NO_EDGE
from ..numerics.elimination import residual_moments
from ..numerics.ranks import normal_scores
from ..table.limits import FEWEST_SHARED_ROWS
from .columns import bends, has_labels, indicators, sound_cells

_CLEAR_CURVE = 20.0  # the χ² that a curve must add to a line
_DEPENDENT = 1e-9


class Strength(NamedTuple):
    value: float
    signed: bool  # whether a positive value means that the two rise together


class Strengths:
    """The partial correlation of the normal scores. For labels and U-shapes, the largest that any scoring gives."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._scores: dict[int, np.ndarray] = {}

    def __call__(self, x: int, y: int, given: Sequence[int]) -> Strength:
        """By column."""
        table = self._problem.table
        if table.source is None:
            scratch = np.empty((len(given) + 2,) * 2)
            of_x, of_y, shared = residual_moments(
                table.correlation, x, y, np.array(given, dtype=int), scratch
            )
            return Strength(shared / math.sqrt(of_x * of_y) if of_x * of_y > 0 else math.nan, True)
        cells = np.array([self._cells(column) for column in (x, y, *given)])
        cells = cells[:, ~np.isnan(cells).any(axis=0)]
        if cells.shape[1] < min(FEWEST_SHARED_ROWS + len(given), table.n_rows):
            return Strength(math.nan, False)
        first, second = (self._terms(end, own, curved=True) for end, own in zip((x, y), cells, strict=False))
        curved = self._problem.treatment.curved
        others = [
            self._terms(column, own, curved[column]) for column, own in zip(given, cells[2:], strict=True)
        ]
        moments = _residual_moments(np.hstack((first, second)), others)
        at_x, at_y = np.split(np.arange(len(moments)), [first.shape[1]])
        main_x, main_y = (
            at if has_labels(self._problem, end) else at[:1] for end, at in ((x, at_x), (y, at_y))
        )
        line = _canonical(moments, main_x, main_y)
        curve = max(_canonical(moments, at_x, main_y), _canonical(moments, main_x, at_y))
        if curve**2 > 2 * line**2 and cells.shape[1] * (curve**2 - line**2) > _CLEAR_CURVE:
            return Strength(curve, False)
        signed = self._has_order(x) and self._has_order(y) and not math.isnan(line)
        return Strength(math.copysign(line, moments[0, at_y[0]]) if signed else line, signed)

    def _cells(self, column: int) -> np.ndarray:
        if column not in self._scores:
            cells = sound_cells(self._problem, column)
            self._scores[column] = cells if has_labels(self._problem, column) else normal_scores(cells)
        return self._scores[column]

    def _terms(self, column: int, cells: np.ndarray, curved: bool) -> np.ndarray:
        if has_labels(self._problem, column):
            # The best scoring would otherwise single out two rows that happen to share two rare levels.
            return indicators(cells, fewest=np.clip(len(cells) / 20, 1, FEWEST_SHARED_ROWS))
        return np.column_stack((cells, bends(cells))) if curved else cells[:, None]

    def _has_order(self, column: int) -> bool:
        """Two words, such as those for a sex, have only the alphabet's."""
        kind = self._problem.treatment.types[column]
        return kind != "nominal" and (kind != "binary" or self._problem.table.labels_of(column) is None)


def _residual_moments(terms: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    design, size = np.hstack((terms, *others)), terms.shape[1]
    design -= design.mean(axis=0)
    moments = design.T @ design / len(design)
    explained = _whitening(moments[size:, size:]).T @ moments[size:, :size]
    return moments[:size, :size] - explained.T @ explained


def _canonical(moments: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    """The largest correlation between a combination of the first terms and one of the second."""
    left, right = (_whitening(moments[terms[:, None], terms]) for terms in (first, second))
    shared = left.T @ moments[first[:, None], second] @ right
    return min(float(np.linalg.svd(shared, compute_uv=False)[0]), 1.0) if shared.size else math.nan


def _whitening(moments: np.ndarray) -> np.ndarray:
    variances, directions = np.linalg.eigh(moments)
    kept = variances > _DEPENDENT
    return directions[:, kept] / np.sqrt(variances[kept])


class EdgeStrengths:
    """Of a graph's edges, by node. Each is given the other parents of its head, whatever DAG of the class is meant."""

    def __init__(self, problem: Problem, marks: np.ndarray) -> None:
        self._strengths, self._column_of, self._marks = Strengths(problem), problem.nodes.column_of, marks
        self._known: dict[tuple[int, int], Strength] = {}

    def __call__(self, x: int, y: int) -> Strength:
        x, y = min(x, y), max(x, y)
        if (x, y) not in self._known:
            self._known[x, y] = self._strengths(
                self._column_of[x], self._column_of[y], self._column_of[self._given(x, y)].tolist()
            )
        return self._known[x, y]

    def _given(self, x: int, y: int) -> np.ndarray:
        """The parents of each end that may be the head, and the shared neighbours that may be parents of both."""
        marks = self._marks
        may_lead = {end: (marks[:, end] != NO_EDGE) & (marks[:, end] != ARROW) for end in (x, y)}
        is_given = may_lead[x] & may_lead[y]
        for end, other in ((x, y), (y, x)):
            if marks[end, other] == ARROW or marks[other, end] != ARROW:
                is_given |= may_lead[end] & (marks[end] == ARROW)
        is_given[[x, y]] = False
        return np.flatnonzero(is_given)
