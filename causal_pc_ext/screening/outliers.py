"""A guard against wild cells, for tests that have no robust form."""

import numpy as np

from ..errors import listing, warn
from ..table.table import Table

_WILD_SHARE, _WILD_SDS = 0.3, 5.0


def wild_columns(table: Table) -> np.ndarray:
    """The continuous columns in which one cell holds much of the variance."""
    continuous = np.flatnonzero(table.types == "continuous")
    squares = np.fmax.reduce(table.select(continuous).standardised() ** 2, axis=1)
    observed = table.n_rows - table.missing[continuous]
    return continuous[squares > np.maximum(_WILD_SHARE * observed, _WILD_SDS**2)]


def without_wild_cells(table: Table) -> Table:
    """Draw in the extremes of the `wild_columns`. Left alone, such a cell erases the column's edges."""
    wild = wild_columns(table)
    if len(wild) == 0:
        return table
    values = np.array(table.numbers(), dtype=float)
    for column in wild:
        centre = np.nanmedian(values[:, column])
        distances = np.abs(values[:, column] - centre)
        reach = _WILD_SDS * np.median(distances[distances > 0]) / 0.6745
        values[:, column] = np.clip(values[:, column], centre - reach, centre + reach)
    warn(
        f"One cell holds much of the variance of {listing(sorted((table.names[j] for j in wild), key=str))}, so "
        f"values beyond {_WILD_SDS:g} robust SDs were drawn in. Correct the cell, or transform the column."
    )
    return table.with_numbers(values)
