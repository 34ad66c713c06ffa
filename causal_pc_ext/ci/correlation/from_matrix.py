"""Partial correlation tests on a matrix from elsewhere: a fitted vine, or the caller."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import DataError, listing
from ...table.matrix import Correlation
from ...vine.correlation import ELLIPTICAL, fit_vine
from ...vine.implied import implied_matrix
from ..family import Setup
from .test import CorrelationTest


def vine(
    setup: Setup,
    structure: str,
    truncate: bool | int = False,
    families: Sequence[Any] = ELLIPTICAL,
    pretest: float | None = 0.05,
) -> CorrelationTest:
    ranks = setup.table
    if len(ranks) == 1:
        return CorrelationTest(np.eye(1), ranks.n_rows)
    fitted = fit_vine(
        ranks, np.arange(1, len(ranks) + 1), structure, truncate, families, pretest, setup.n_jobs
    )
    return CorrelationTest(implied_matrix(fitted), ranks.n_rows)


def given_matrix(setup: Setup, matrix: Any = None) -> CorrelationTest:
    """The number of rows is that of a `Correlation`, or else the table's."""
    table, whole, searched = setup.table, setup.whole, setup.columns
    if matrix is None:
        raise ValueError("The test 'correlation' needs matrix=: a Correlation, or a square array.")
    given = matrix if isinstance(matrix, Correlation) else Correlation(matrix, table.n_rows)
    if len(given.matrix) != len(whole):
        raise DataError(
            f"matrix has {len(given.matrix)} variables and the data {len(whole)}. They must match."
        )
    if whole.named and given.names is not None:
        unmatched = set(whole.names) ^ set(given.names)
        if unmatched:
            raise DataError(
                f"Only one of matrix and the data has {listing(sorted(unmatched, key=str))}. Rename them."
            )
        searched = np.array([given.names.index(name) for name in table.names])
    return CorrelationTest(np.ascontiguousarray(given.matrix[np.ix_(searched, searched)]), given.n_samples)
