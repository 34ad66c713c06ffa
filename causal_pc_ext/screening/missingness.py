"""Which columns a column's gaps follow."""

import numpy as np
from scipy import special

from ..numerics.ranks import mid_ranks
from ..numerics.sums import explained_shares
from ..table.limits import FEWEST_SHARED_ROWS
from ..table.table import Table

_CHANCE = 1e-4  # a p-value
_ENOUGH_ROWS = 10_000


def gaps_follow(table: Table) -> dict[int, dict[int, float]]:
    """For each column whose gaps are related to others: the share of them that each explains, the largest first."""
    rows = slice(None, None, -(-table.n_rows // _ENOUGH_ROWS))
    cells = np.array(table.numbers(rows).T, dtype=float, order="C")
    observed, n_rows, numeric = cells == cells, cells.shape[1], table.levels == 0
    n_cells = observed.sum(axis=1)
    gappy = np.flatnonzero(np.minimum(n_cells, n_rows - n_cells) >= FEWEST_SHARED_ROWS)
    indicators = _standardised(observed[gappy].astype(np.float32), np.ones((len(gappy), n_rows), dtype=bool))
    ranks = mid_ranks(np.where(observed, cells, 1e308)[numeric])  # NaN would slow the sort
    line = _standardised((ranks * observed[numeric]).astype(np.float32), observed[numeric])
    # Both ends of a scale can be the ones that are missing.
    bend, shares = _standardised(np.abs(line), observed[numeric]), np.zeros((len(gappy), len(table)))
    shares[:, numeric] = (indicators @ line.T / n_rows) ** 2 + (indicators @ bend.T / n_rows) ** 2
    for column in np.flatnonzero(table.levels):
        shares[:, column] = explained_shares(table.codes[column, rows], table.levels[column], indicators)
        # Columns that are missing together say nothing of each other's values.
        shares[:, column] -= (indicators @ observed[column]) ** 2 / max(n_cells[column], 1) / n_rows
    shares[np.arange(len(gappy)), gappy] = 0.0
    related = n_rows * shares > special.chdtri(np.where(table.levels > 0, table.levels - 1, 2), _CHANCE)
    return {
        int(column): {int(other): float(own[other]) for other in np.argsort(-own) if is_related[other]}
        for column, own, is_related in zip(gappy, shares, related, strict=True)
        if is_related.any()
    }


def _standardised(values: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """In place. Gaps are 0, and stay so."""
    values -= (
        observed * (values.sum(axis=1) / np.maximum(observed.sum(axis=1), 1)).astype(np.float32)[:, None]
    )
    values /= np.maximum(np.sqrt(np.vecdot(values, values) / values.shape[1]), 1e-3)[:, None]
    return values
