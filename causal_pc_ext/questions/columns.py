"""A table's columns as the terms of a regression."""

import numpy as np

from ..ci.problem import Problem

_FLAT_BEYOND = 2.5  # SDs, so that a few cells cannot make a curve


def sound_cells(problem: Problem, column: int) -> np.ndarray:
    """With NaN also where the test takes a cell, or its whole row, for wild."""
    cells, treatment = problem.table.column(column), problem.treatment
    cells[treatment.wild_cells.get(column, [])] = np.nan
    if not treatment.is_nominal[column]:
        cells[treatment.wild_rows] = np.nan
    return cells


def has_labels(problem: Problem, column: int) -> bool:
    """Whether it has several levels, and no order among them."""
    return bool(problem.treatment.types[column] == "nominal")


def bends(scores: np.ndarray) -> np.ndarray:
    """The terms that a curve adds to a line."""
    bounded = scores.clip(-_FLAT_BEYOND, _FLAT_BEYOND)
    square = bounded * bounded
    return np.column_stack((square, square * bounded))


def indicators(cells: np.ndarray) -> np.ndarray:
    """Of each value but the lowest."""
    return (cells[:, None] == np.unique(cells)[1:]).astype(float)


def spline(scores: np.ndarray) -> np.ndarray:
    """A cubic one, with more knots for more rows: what it leaves of a curve must stay below the sampling error."""
    knots = np.quantile(scores, np.linspace(0, 1, 2 + int(len(scores) ** 0.25 / 2))[1:-1])
    return np.column_stack((scores, scores**2, scores**3, np.maximum(scores[:, None] - knots, 0) ** 3))
