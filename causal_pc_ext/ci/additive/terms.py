"""The terms of all columns, and the sums of their products."""

from typing import NamedTuple

import numpy as np

from ...errors import DataError, listing
from ...jit import kernel
from ...numerics.sums import N_CODES, sums_by_code
from ...table.limits import MOST_VARIABLES
from .bends import Histograms, bends, contrasts
from .treatment import Treated

_WIDE = 16  # terms; from here on it is quicker to count a column's levels than to multiply its terms
_BLOCK_CELLS = 2**21
_ENOUGH_ROWS = 20_000


class Terms(NamedTuple):
    """Term c is the first of column c. Its further ones are `further[c]:further[c + 1]`, and the last is 1.

    A number's first term is its values. Every other term is a table, looked up by the column's codes.
    """

    values: np.ndarray
    codes: np.ndarray
    further: np.ndarray
    column_of: np.ndarray
    table_of: np.ndarray  # -1 for a number's first term
    tables: np.ndarray

    def of(self, column: int | np.integer) -> np.ndarray:
        return np.append(column, np.arange(self.further[column], self.further[column + 1]))


def terms_of(treated: Treated, histograms: Histograms, names: tuple[object, ...]) -> Terms:
    values, codes, n_labels = treated.scaled
    n_columns = len(values)
    room = MOST_VARIABLES - int(np.maximum(n_labels - 1, 1).sum())
    if room < 0:
        raise DataError(
            f"The categories expand to {MOST_VARIABLES - room:,} columns, and the limit is {MOST_VARIABLES:,}. "
            f"Merge levels, above all in {listing((names[j] for j in np.argsort(-n_labels)), most=3)}."
        )
    curved = np.flatnonzero(treated.treatment.curved)
    counts, means = histograms
    first, further = [], {c: bends(counts[c], means[c], most=room // len(curved)) for c in curved.tolist()}
    for column in np.flatnonzero(n_labels).tolist():
        table = contrasts(counts[column])
        first.append(table[:1])
        further[column] = table[1:]
    own, n_further = np.arange(n_columns), np.zeros(n_columns, dtype=np.int64)
    n_further[list(further)] = [len(table) for table in further.values()]
    all_tables = np.concatenate([*first, *(further[c] for c in sorted(further)), np.ones((1, N_CODES))])
    first_table = np.where(n_labels > 0, np.cumsum(n_labels > 0) - 1, -1)
    return Terms(
        values,
        codes,
        further=n_columns + np.append(0, np.cumsum(n_further)),
        column_of=np.concatenate((own, np.repeat(own, n_further), [0])),
        table_of=np.append(first_table, np.arange(len(first), len(all_tables))),
        tables=all_tables,
    )


@kernel
def look_up(terms: Terms, chosen: np.ndarray, rows: np.ndarray, cells: np.ndarray) -> None:
    """Put the term `chosen[i]` of the row `rows[j]` in `cells[i, j]`."""
    for i in range(len(chosen)):
        column, table = terms.column_of[chosen[i]], terms.table_of[chosen[i]]
        if table < 0:
            for j in range(len(rows)):
                cells[i, j] = terms.values[column, rows[j]]
        else:
            for j in range(len(rows)):
                cells[i, j] = terms.tables[table, terms.codes[column, rows[j]]]


def cells_of(terms: Terms, chosen: np.ndarray, rows: np.ndarray) -> np.ndarray:
    cells = np.empty((len(chosen), len(rows)))
    look_up(terms, chosen, rows, cells)
    return cells


def some_rows(terms: Terms, most: int = _ENOUGH_ROWS) -> np.ndarray:
    """Evenly spaced. By default, enough of them to judge a shape by."""
    n_rows = terms.codes.shape[1]
    return np.arange(0, n_rows, -(-n_rows // most), dtype=np.uint32)


def products(terms: Terms, rows: np.ndarray, known: np.ndarray | None = None) -> np.ndarray:
    """The products of all terms, summed over `rows` and divided by the number of all rows.

    Those among the first terms of the `known` columns are left at 0, for the caller to fill in.
    """
    n_terms, n_rows = len(terms.column_of), terms.codes.shape[1]
    is_wide = (np.diff(terms.further) >= _WIDE) & (terms.table_of[: len(terms.codes)] >= 0)
    is_narrow, is_known = np.append(~is_wide[terms.column_of[:-1]], True), np.zeros(n_terms, dtype=bool)
    if known is not None:
        is_known[: len(known)] = known
    fresh, wide = np.flatnonzero(is_narrow & ~is_known), np.flatnonzero(is_wide)
    narrow = np.append(fresh, np.flatnonzero(is_known))
    dense, by_level = np.zeros((len(fresh), len(narrow))), np.zeros((len(wide), len(narrow), N_CODES))
    height = max(512, _BLOCK_CELLS // len(narrow))
    for top in range(0, len(rows), height):
        part = rows[top : top + height]
        cells = cells_of(terms, narrow, part)
        dense += cells[: len(fresh)] @ cells.T
        if len(wide):
            by_level += sums_by_code(
                terms.codes[wide[:, None], part], cells, np.indices(by_level.shape[:2])[1]
            )

    matrix = np.zeros((n_terms, n_terms))

    def put(first: np.ndarray, second: np.ndarray, sums: np.ndarray) -> None:
        matrix[first[:, None], second], matrix[second[:, None], first] = sums / n_rows, sums.T / n_rows

    put(fresh, narrow, dense)
    codes, tables = (
        terms.codes[wide[:, None], rows],
        [terms.tables[terms.table_of[terms.of(c)]] for c in wide],
    )
    for i, column in enumerate(wide):
        put(terms.of(column), narrow, tables[i] @ by_level[i].T)
        for j in range(i + 1):
            counts = np.bincount(codes[i].astype(np.uint16) * N_CODES + codes[j], minlength=N_CODES**2)
            put(terms.of(column), terms.of(wide[j]), tables[i] @ counts.reshape(N_CODES, -1) @ tables[j].T)
    return matrix
