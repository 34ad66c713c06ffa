"""The additive test's choice of grades, scales and curves, for other regressions."""

from dataclasses import replace

import numpy as np

from ...table.table import Table
from ..correlation.coefficients import to_normal_scores
from ..treatment import Treatment
from .fences import fences_of
from .treatment import treat

_FAR = 3.0  # SDs


def with_plain_margins(table: Table) -> tuple[Table, Treatment]:
    """No cell is dropped, since a far one may be a whole cluster's. Its column is read as normal scores."""
    chosen = treat(table).treatment
    by_scores = chosen.by_scores.copy()
    if len(chosen.wild_rows):
        by_scores |= (np.abs(table.standardised()[:, chosen.wild_rows]) > _FAR).any(axis=1)
    by_scores[list(chosen.wild_cells)] = True
    by_scores &= table.types == "continuous"
    table = replace(table, types=chosen.types)
    if by_scores.any():
        values = np.array(table.numbers(), dtype=float)
        values[:, by_scores] = to_normal_scores(table.select(np.flatnonzero(by_scores)).ranked()).numbers()
        table = table.with_numbers(values)
    return table, replace(
        Treatment.plain(table), by_scores=by_scores, curved=chosen.curved & (table.levels == 0)
    )


def codes_of_nines(table: Table) -> dict[int, np.ndarray]:
    """The rows of such cells, in each column of numbers that has any."""
    columns = np.flatnonzero((table.types == "continuous") | table.maybe_ordered).tolist()
    return {column: rows for column in columns if len(rows := fences_of(table.column(column)).nines)}
