"""The checked table that every test reads."""

import copy
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..numerics.contingency import CodeIndex, index_codes
from ..numerics.moments import correlation_matrix, pairwise_correlation, to_unit_range
from ..numerics.ranks import mid_ranks

TYPES = ("continuous", "binary", "ordinal", "nominal", "count")
CATEGORICAL = ("binary", "ordinal", "nominal")


@dataclass(frozen=True, eq=False)
class Table:
    """Columns as numbers, with their names and types. Text is coded 0, 1, …, and a missing cell is NaN.

    `source` may be the caller's own array: nothing writes to it, and `select` does not copy it.
    """

    names: tuple[Hashable, ...]
    named: bool  # false when the names only number the columns
    types: np.ndarray
    n_rows: int
    source: np.ndarray | None  # (rows, any number of columns); None for a given correlation matrix
    columns: np.ndarray  # where this table's columns are in `source`
    low: np.ndarray
    high: np.ndarray
    missing: np.ndarray  # cells per column
    levels: np.ndarray  # 0 for a column that is read as a number
    maybe_ordered: np.ndarray  # whole numbers that are nominal only because no type was declared
    codes: np.ndarray  # (columns, rows) bytes; a missing cell is coded as the number of levels
    groups: np.ndarray | None = None  # cluster codes, one per row
    labels: Mapping[int, list[Hashable]] = field(
        default_factory=dict
    )  # of the coded text, by column of `source`
    owner: Any = (
        None  # the DataFrame that `source` is a view of. While it lives, pandas copies before it writes
    )

    def __len__(self) -> int:
        return len(self.names)

    def select(self, columns: np.ndarray) -> Table:
        """The table of these columns, in this order."""
        if np.array_equal(columns, np.arange(len(self))):
            return self
        selected = replace(
            self,
            names=tuple([self.names[column] for column in columns.tolist()]),
            types=self.types[columns],
            columns=self.columns[columns],
            low=self.low[columns],
            high=self.high[columns],
            missing=self.missing[columns],
            levels=self.levels[columns],
            maybe_ordered=self.maybe_ordered[columns],
            codes=self.codes[columns],
        )
        if "correlation" in vars(self):
            vars(selected)["correlation"] = self.correlation.take(columns, axis=0).take(columns, axis=1)
        if "coded" in vars(self):
            vars(selected)["coded"] = self.coded._replace(
                codes=selected.codes,
                levels=selected.levels,
                width=self.coded.width[columns],
                first_bitset=self.coded.first_bitset[columns],
            )
        return selected

    def with_numbers(self, numbers: np.ndarray) -> Table:
        """The same numeric columns with other values, such as their ranks or some of their rows."""
        return replace(
            self,
            n_rows=len(numbers),
            source=numbers,
            labels={},
            owner=None,
            columns=np.arange(len(self)),
            low=np.fmin.reduce(numbers).astype(float),
            high=np.fmax.reduce(numbers).astype(float),
            missing=np.isnan(numbers).sum(axis=0),
        )

    def with_gaps(
        self, rows_by_column: Mapping[int, np.ndarray], kept: np.ndarray | slice = slice(None)
    ) -> Table:
        """With these cells missing too, and only the `kept` rows."""
        values, codes = np.array(self.numbers(), dtype=float), self.codes.copy()
        for column, rows in rows_by_column.items():
            values[rows, column] = np.nan
            if self.levels[column]:
                codes[column, rows] = self.levels[column]
        codes = np.ascontiguousarray(codes[:, kept]) if self.levels.any() else codes
        return replace(self.with_numbers(values[kept]), codes=codes)

    def with_cells_of(self, rows: np.ndarray) -> Table:
        """Each column from its own choice of rows, which are (columns, rows)."""
        assert self.source is not None
        own = np.arange(len(self))[:, None]
        codes = self.codes[own, rows] if self.levels.any() else self.codes
        return replace(self.with_numbers(self.source[rows, self.columns[own]].T), codes=codes)

    def with_fixed_types(self, types: np.ndarray) -> Table:
        """As they were chosen, so that every completed table gets the same test."""
        return replace(self, types=types, maybe_ordered=np.zeros(len(self), dtype=bool))

    def with_maybe_ordered(self, maybe_ordered: np.ndarray) -> Table:
        changed = copy.copy(self)  # unlike `replace`, this keeps what is cached
        vars(changed)["maybe_ordered"] = maybe_ordered
        return changed

    def numbers(self, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The (rows, columns) values, not to be written to."""
        assert self.source is not None
        if np.array_equal(self.columns, np.arange(self.source.shape[1])):
            return self.source[rows]
        return self.source[rows if isinstance(rows, slice) else rows[:, None], self.columns]

    def column(self, column: int) -> np.ndarray:
        assert self.source is not None
        return self.source[:, self.columns[column]].astype(float)

    def labels_of(self, column: int) -> list[Hashable] | None:
        return self.labels.get(int(self.columns[column]))

    def standardised(self) -> np.ndarray:
        """A new (columns, rows) array with mean 0 and variance 1 over each column's observed cells."""
        values = np.ascontiguousarray(to_unit_range(self.numbers(), self.low, self.high).T)
        observed = np.maximum(self.n_rows - self.missing, 1)[:, None]
        total: Any = np.nansum if self.missing.any() else np.sum
        values -= total(values, axis=1, keepdims=True) / observed
        spread = np.sqrt(total(values**2, axis=1, keepdims=True) / observed)
        values /= np.where(spread > 0, spread, 1.0)
        return values

    def ranked(self) -> Table:
        """The table of mid-ranks."""
        return self.with_numbers(mid_ranks(np.ascontiguousarray(self.numbers().T, dtype=float)).T)

    def observed(self) -> np.ndarray:
        """(columns, rows) Booleans: which cells are not missing."""
        assert self.source is not None
        return ~np.isnan(self.source).T[self.columns]

    def varies_within_groups(self) -> np.ndarray:
        """For each column, whether some cluster has two values of it."""
        return (pd.DataFrame(self.numbers()).groupby(self.groups).nunique() > 1).any().to_numpy()

    @cached_property
    def correlation(self) -> np.ndarray:
        """Pearson's correlations, each from the rows that its two columns share."""
        if self.missing.any():
            return pairwise_correlation(self.numbers(), self.low, self.high)
        return correlation_matrix(self.numbers(), self.low, self.high)

    @cached_property
    def coded(self) -> CodeIndex:
        return index_codes(self.codes, self.levels, (self.missing > 0) & (self.levels > 0))
