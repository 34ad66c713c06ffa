"""Pairwise association, and the canonical order of the columns that follows from it.

The order breaks every tie and seeds every random step, which is why no result depends on the caller's
column order. It does not depend on names, units, row order or the labels of levels either, unless two
columns have exactly the same associations.
"""

import numpy as np
import pandas as pd

from ..jit import kernel, numeric_kernel
from ..numerics.contingency import CodeIndex, Tally, fill_table, margins, mean_square_contingency, new_tally
from ..numerics.ranks import mid_ranks
from ..numerics.sums import explained_shares
from ..table.table import Table

_BLOCK_CELLS = 2**22
_BY_CHANCE = 20.0  # a χ²


def association(table: Table) -> np.ndarray:
    """A matrix whose squares are r², the correlation ratio η², or φ², by the types of the pair."""
    categorical, numeric = np.flatnonzero(table.levels), np.flatnonzero(table.levels == 0)
    if len(categorical) == 0:
        return table.correlation
    matrix = table.correlation.copy() if len(numeric) else np.eye(len(table))
    tally, totals = new_tally(table.coded), np.empty((2, 256), dtype=np.int64)
    for x in categorical.tolist():
        _contingencies(table.coded, tally, x, categorical, totals, matrix)
    width = max(1, _BLOCK_CELLS // table.n_rows)
    for first in range(0, len(numeric), width):
        part = numeric[first : first + width]
        values = np.nan_to_num(table.select(part).standardised(), copy=False)
        for x in categorical.tolist():
            matrix[x, part] = matrix[part, x] = np.sqrt(
                explained_shares(table.codes[x], table.levels[x], values)
            )
    return matrix


@kernel
def _contingencies(
    data: CodeIndex, tally: Tally, x: int, others: np.ndarray, totals: np.ndarray, matrix: np.ndarray
) -> None:
    for y in others:
        if y < x:
            fill_table(data, tally, x, y, others[:0])
            shape = (data.levels[x], data.levels[y], data.width[y])
            margins(tally.cells, *shape, totals)
            matrix[x, y] = matrix[y, x] = np.sqrt(mean_square_contingency(tally.cells, *shape, totals))


def canonical_order(table: Table, associations: np.ndarray) -> np.ndarray:
    """The columns, from the least associated with the others to the most.

    Associations that chance could give only break ties, so that unrelated columns leave the order alone.
    """
    # Single precision hides the rounding errors that differ with the order of rows and columns.
    totals = np.empty((len(table), 2), dtype=np.float32)
    _sum_squares(np.ascontiguousarray(associations), _BY_CHANCE / table.n_rows, totals)
    total = totals.view(np.uint32).astype(np.int64) @ [2**32, 1]
    order = np.argsort(total, kind="stable")
    repeats = np.flatnonzero(np.diff(total[order]) == 0)
    for tied_total in np.unique(total[order[repeats]]):
        tied = total[order] == tied_total
        order[tied] = sorted(order[tied], key=lambda column: _tie_breaker(table, associations, column))
    return order


@numeric_kernel
def _sum_squares(matrix: np.ndarray, floor: float, totals: np.ndarray) -> None:
    """For each row, the sum of what its squares have above `floor`, and the sum of them all."""
    for i in range(len(matrix)):
        above = whole = 0.0
        for j in range(len(matrix)):
            square = matrix[i, j] * matrix[i, j]
            above += square - floor if square > floor else 0.0
            whole += square
        totals[i, 0], totals[i, 1] = above, whole


def _tie_breaker(table: Table, associations: np.ndarray, column: int) -> tuple[object, ...]:
    profile = np.sort(associations[column] ** 2).round(9).tolist()
    if table.source is None:
        frequencies, pattern = [], b""
    else:
        cells = table.column(column)
        frequencies = np.sort(np.unique(cells, return_counts=True)[1]).tolist()
        ranks = pd.factorize(cells)[0] if table.levels[column] else mid_ranks(np.nan_to_num(cells)[None])[0]
        pattern = min(ranks.tobytes(), (ranks.max() + ranks.min() - ranks).tobytes())
    return profile, frequencies, pattern, preference(table, column)


def preference(table: Table, column: int) -> tuple[int, str]:
    """Decides between columns that the data cannot tell apart. Derived columns tend to have longer names."""
    name = str(table.names[column])
    return (len(name), name) if table.named else (int(column), "")
