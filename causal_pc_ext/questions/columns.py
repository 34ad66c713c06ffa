"""A table's columns as the terms of a regression."""

import numpy as np

from ..ci.problem import Problem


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


def indicators(cells: np.ndarray, fewest: float = 1) -> np.ndarray:
    """Of each value but the commonest. Those with too few rows count as that one."""
    values, counts = np.unique(cells, return_counts=True)
    counts[counts.argmax()] = 0
    return (cells[:, None] == values[counts >= fewest]).astype(float)
