"""A quick, generous screen for the columns that are related to a few, in time that grows only with the table."""

import numpy as np
from scipy import special

from ...numerics.ranks import normal_scores
from ...numerics.sums import explained_shares
from ...table.table import Table
from .scaled import Scaled
from .shapes import parabolas_of
from .treatment import NOT_NORMAL

_SLACK = 1.25  # on alpha, since the test reads a column a little otherwise
_OF_CURVES = 0.1  # the share of alpha that the additive test gives a curve


class Sieve:
    """It correlates lines, parabolas and the indicators of labels, on normal scores where a column is not normal."""

    def __init__(self, table: Table) -> None:
        scaled = Scaled.blank(np.zeros(len(table), dtype=np.int64), table.n_rows)
        for column in np.flatnonzero(table.low < table.high).tolist():
            if (
                not scaled.put(column, cells := table.column(column)) <= NOT_NORMAL
                and table.levels[column] != 2
            ):
                scaled.put(column, normal_scores(cells))
        self._table, self._lines, self._curves = (
            table,
            scaled.values,
            parabolas_of(scaled, np.arange(len(table))),
        )
        self._labelled = np.flatnonzero((table.types == "nominal") & (table.levels > 0))
        self._observed = np.maximum(1 - table.missing / table.n_rows, 1 / table.n_rows)

    def p_values(self, columns: np.ndarray) -> np.ndarray:
        """For each column of the table, the least of its rough p-values with these."""
        lines, curves, least = self._lines, self._curves, np.ones(len(self._table))
        for own, others, weight in (
            (lines, lines, 1),
            (curves, lines, _OF_CURVES),
            (lines, curves, _OF_CURVES),
        ):
            shares = np.square(others @ own[columns].T / self._table.n_rows) / self._observed[columns]
            least = np.minimum(least, self._tail(shares.max(axis=1), 1) / weight)
        for column in columns.tolist() if len(self._labelled) else ():
            least = np.minimum(least, self._by_labels(column))
        return least / _SLACK

    def _by_labels(self, column: int) -> np.ndarray:
        codes, levels = self._table.codes, self._table.levels
        shares, df, terms = np.zeros(len(codes)), np.ones(len(codes)), self._lines[[column]]
        if column in self._labelled:
            shares = explained_shares(codes[column], levels[column], self._lines)
            df, terms = df * (levels[column] - 1), _indicators(codes[column], levels[column])
        shares[self._labelled] = [
            explained_shares(codes[other], levels[other], terms).sum() for other in self._labelled
        ]
        df[self._labelled] *= levels[self._labelled] - 1
        return self._tail(shares / self._observed[column], df)

    def _tail(self, shares: np.ndarray, df: np.ndarray | int) -> np.ndarray:
        return special.chdtrc(df, self._table.n_rows * shares / self._observed)


def _indicators(codes: np.ndarray, n_levels: int) -> np.ndarray:
    """Centred, and scaled so that their explained shares add up to Pearson's φ²."""
    is_level = codes == np.arange(n_levels)[:, None]
    frequency = is_level.mean(axis=1, keepdims=True)
    return ((is_level - frequency / frequency.sum() * is_level.any(axis=0)) / np.sqrt(frequency)).astype(
        np.float32
    )
