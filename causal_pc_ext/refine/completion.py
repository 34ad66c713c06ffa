"""Gaps. Scores must be on the same rows, so each stage gets a table that is completed under the graph so far."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from ..ci.problem import Problem
from ..ci.score import USUAL_PRIOR, parameter_price
from ..ci.treatment import Treatment
from ..search.imputation import Imputer
from ..table.table import Table

_PASSES = 2  # over the columns, for one table
_MOST_PREDICTORS = 24


def table_with_gaps(problem: Problem) -> Table | None:
    """The searched columns without their wild rows, and with wild cells as gaps; None if there are no gaps."""
    table, treatment = problem.searched, problem.test.treatment or Treatment.plain(problem.searched)
    if problem.family.may_ignore_data or not (table.missing.any() or treatment.wild_cells):
        return None
    values, codes = np.array(table.numbers(), dtype=float), table.codes.copy()
    for column, rows in treatment.wild_cells.items():
        values[rows, column] = np.nan
        if table.levels[column]:
            codes[column, rows] = table.levels[column]
    sound = np.delete(np.arange(table.n_rows), treatment.wild_rows)
    table = replace(
        table.with_numbers(values[sound]),
        codes=np.ascontiguousarray(codes[:, sound]) if table.levels.any() else codes,
    )
    return table.with_fixed_types(treatment.types)


def completed_tables(table: Table, dag: np.ndarray, seed: int) -> Iterator[Table]:
    """`dag` changes between the draws."""
    imputer = Imputer(table, _blankets(table, dag), dag | dag.T, seed)
    while True:
        imputer.predictors, imputer.interacting = _blankets(table, dag), dag | dag.T
        for _ in range(_PASSES):
            completed = imputer.completed(imputer.predictors)
        yield completed


def _blankets(table: Table, dag: np.ndarray) -> dict[int, list[int]]:
    """For each column with gaps: its parents, its children, and their other parents."""
    blankets = {}
    for node in np.flatnonzero(table.missing).tolist():
        members = chain(*map(np.flatnonzero, (dag[:, node], dag[node], dag[:, dag[node]].any(axis=1))))
        distinct = [other for other in dict.fromkeys(map(int, members)) if other != node]
        blankets[node] = distinct[:_MOST_PREDICTORS]
    return blankets


def gap_surcharge(table: Table) -> np.ndarray:
    """Filled cells repeat whatever the graph already holds. So an edge costs more, the fewer rows its ends share."""
    observed = table.observed().astype(np.float32)
    sizes = np.where(table.types == "nominal", np.maximum(table.levels - 1, 1), 1)
    price = parameter_price(np.outer(sizes, sizes), table.n_rows, len(table)) + USUAL_PRIOR
    shared = np.maximum(observed @ observed.T, 1) / table.n_rows
    return price * (1 - shared) ** 2 / shared
