"""Gaps. Scores must be on the same rows, so each stage gets a table that is completed under the graph so far."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from ..ci.score import USUAL_PRIOR, parameter_price
from ..search.imputation import Imputer, first_predictors
from ..table.table import Table

_PASSES = 2  # over the columns, for one table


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
        blankets[node] = first_predictors(node, map(int, members))
    return blankets


def gap_surcharge(table: Table) -> np.ndarray:
    """Filled cells repeat whatever the graph already holds. So an edge costs more, the fewer rows its ends share."""
    observed = table.observed().astype(np.float32)
    sizes = np.where(table.types == "nominal", np.maximum(table.levels - 1, 1), 1)
    price = parameter_price(np.outer(sizes, sizes), table.n_rows, len(table)) + USUAL_PRIOR
    shared = np.maximum(observed @ observed.T, 1) / table.n_rows
    return price * (1 - shared) ** 2 / shared
