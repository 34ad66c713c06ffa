"""A correlation matrix as input."""

from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from ..errors import DataError, listing
from .cells import column_names
from .limits import check_size
from .table import Table

_SLACK = 1e-6
_ROUNDING = 0.011  # between the two triangles of a printed matrix


class Correlation:
    """A correlation or covariance matrix and the number of rows behind it, to stand in for a table.

    Parameters
    ----------
    matrix : DataFrame or array of shape (p, p)
        Symmetric and positive semi-definite. A DataFrame brings its names.
    n_samples : int

    Examples
    --------
    >>> data = cpx.simulate(4, 1000, 2, random_state=1).data
    >>> cpx.discover(cpx.Correlation(data.cov(), 1000)).explain("X1", "X3").separating_set
    ('X2',)
    """

    def __init__(self, matrix: Any, n_samples: int) -> None:
        if not isinstance(n_samples, Integral):
            raise DataError(f"n_samples is the number of rows, a whole number; got {n_samples!r}.")
        shape = np.shape(matrix)
        if len(shape) != 2 or shape[0] != shape[1]:
            raise DataError(f"A correlation matrix is square, and this has shape {shape}. Try frame.corr().")
        check_size(n_samples, shape[0])
        self.n_samples: int = int(n_samples)
        self.names: tuple[Hashable, ...] | None = None
        if isinstance(matrix, pd.DataFrame):
            self.names = column_names(list(matrix.columns), shape[0])
            if set(matrix.index) == set(matrix.columns):
                matrix = matrix.loc[matrix.columns]
        self.matrix: np.ndarray = _checked(np.array(matrix, dtype=float), column_names(self.names, shape[0]))

    def to_frame(self) -> pd.DataFrame:
        names = list(column_names(self.names, len(self.matrix)))
        return pd.DataFrame(self.matrix, names, names, copy=True)

    def __repr__(self) -> str:
        return f"Correlation({len(self.matrix)} variables, n_samples={self.n_samples})"

    def to_table(self, node_names: Sequence[Hashable] | None) -> Table:
        size = len(self.matrix)
        names = self.names if node_names is None else node_names
        table = Table(
            names=column_names(names, size),
            named=names is not None,
            types=np.full(size, "continuous"),
            n_rows=self.n_samples,
            source=None,
            columns=np.arange(size),
            low=np.zeros(size),
            high=np.ones(size),
            missing=np.zeros(size, dtype=np.int64),
            levels=np.zeros(size, dtype=np.int64),
            maybe_ordered=np.zeros(size, dtype=bool),
            codes=np.empty((size, 0), dtype=np.uint8),
        )
        vars(table)["correlation"] = self.matrix
        return table


def is_covariance(values: np.ndarray) -> bool:
    """Whether an array is a covariance matrix, rather than a table that happens to be square."""
    if values.shape[0] != values.shape[1] or not (np.diag(values) > 0).all():
        return False
    spread = np.sqrt(np.diag(values))
    scaled = values / np.outer(spread, spread)
    return np.allclose(scaled, scaled.T, atol=_ROUNDING, equal_nan=True) and bool(
        np.nanmax(np.abs(scaled)) < 1.001
    )


def _checked(matrix: np.ndarray, names: tuple[Hashable, ...]) -> np.ndarray:
    def refuse(wrong: np.ndarray, fault: str, remedy: str) -> None:
        if wrong.any():
            per_column = wrong.sum(axis=0)
            columns = listing(names[j] for j in np.flatnonzero(per_column == per_column.max()))
            raise DataError(f"The correlation matrix {fault} at {columns}. {remedy}")

    refuse(~np.isfinite(matrix), "has missing or infinite entries", "Drop constant and empty columns first.")
    refuse(np.diag(np.diag(matrix) <= 0), "has no positive variance", "Drop constant columns first.")
    spread = np.sqrt(np.diag(matrix))
    matrix /= np.outer(spread, spread)
    refuse(np.abs(matrix - matrix.T) > _SLACK, "is not symmetric", "Fill both triangles alike.")
    refuse(np.abs(matrix) > 1 + _SLACK, "has correlations beyond ±1", "Correct them.")
    matrix = (matrix + matrix.T) / 2
    np.fill_diagonal(matrix, 1 + _SLACK)
    failed_at = lapack.dpotrf(matrix)[1]
    if failed_at:
        raise DataError(
            f"The correlation matrix is not positive semi-definite, from {names[failed_at - 1]!r} on: no "
            "data have these correlations. Pass the table itself, or repair the matrix with "
            "statsmodels.stats.correlation_tools.corr_nearest."
        )
    np.fill_diagonal(matrix, 1.0)
    return np.ascontiguousarray(matrix)
