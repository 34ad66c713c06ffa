"""Signs that the rows are not independent observations: an order in time, or repetition.

One serially dependent column is harmless. It takes two for a test to find dependence where there is none.
"""

import math
from collections.abc import Hashable

import numpy as np
import pandas as pd

from ..errors import DataError, is_silent, listing, warn
from ..numerics.ranks import mid_ranks
from ..table.cells import TIME_KINDS
from ..table.table import Table

_N_RUNS, _RUN_ROWS = 4, 64  # of consecutive rows: enough to clear a table
_MOST_ROWS = 5000
_CLEAR = 4.0  # standard errors
_HARMFUL, _STRONG = 0.25, 0.4  # autocorrelations; two of 0.25 already raise a level of 1% by half
_NEAR_LAG = 6  # sorting makes rows this far apart as alike as neighbours are, and time does not
_LONGEST_LAG, _MOST_OF = 3, 0.7


def check_rows_are_independent(table: Table, index: pd.Index | None) -> None:
    """Refuse a time series that says it is one, and warn of other signs."""
    if index is not None and (serial := _serial_in_time(table, index)):
        raise DataError(
            f"The rows are a time series: {listing(serial)} each depend on their own past, so the tests would find "
            "false edges. Add each column's previous value as a column of its own, in an earlier tier of the "
            "knowledge (see 'Rows in time' in the manual). To search the table as it is, drop its index with "
            "reset_index(drop=True)."
        )
    if is_silent():  # as in a resample
        return
    if serial := _serial_in_order(table):
        warn(
            f"Neighbouring rows are alike in {listing(serial)}, beyond what sorting explains. The tests take rows as "
            "independent, so expect false edges. If the rows come in clusters, pass groups=. If they are a time "
            "series, add each column's previous value (see 'Rows in time' in the manual). If they were "
            "only arranged so, shuffle them to silence this."
        )
    elif _mostly_repeated(table):
        warn(
            "Most rows occur more than once, as after a join or oversampling. Repeats count as new evidence, so "
            "expect false edges. Remove them with drop_duplicates()."
        )


def _serial_in_time(table: Table, index: pd.Index) -> list[Hashable]:
    """The columns that are autocorrelated in the index's time, in either direction. A trend counts."""
    levels = [index.get_level_values(number) for number in range(index.nlevels)]
    times = [pd.factorize(level, sort=True)[0] for level in levels if level.inferred_type in TIME_KINDS]
    if not times:
        return []
    series = [pd.factorize(level)[0] for level in levels if level.inferred_type not in TIME_KINDS]
    per_time = np.bincount(times[0] + 1)[1:]
    if not series and len(per_time) > _NEAR_LAG and np.ptp(per_time) == 0:
        series = [pd.Series(times[0]).groupby(times[0]).cumcount()]  # the same units, at each time
    rng = np.random.default_rng(0)
    order = np.lexsort([rng.permutation(len(index)), *times[::-1], *series])[_middle(table)]
    ranks, advances = _ranks(table, order), np.diff(np.array(times)[:, order]).any(axis=0)
    near, far = _steps(table, ranks, 1), _steps(table, rng.permutation(ranks), 1)
    likeness, error = _likeness(near[advances], far[advances])
    return _without_lags(
        table, order, np.flatnonzero(np.abs(likeness) > np.maximum(_HARMFUL, _CLEAR * error))
    )


def _serial_in_order(table: Table) -> list[Hashable]:
    """The columns in which a row is much more like the next one than like one a little further on."""
    suspects = _changing_slowly(table, _N_RUNS)
    rows, part = _middle(table), table.select(suspects)
    if len(suspects) < 2 or len(_changing_slowly(part, 4 * _N_RUNS)) < 2:
        return []
    is_key, block = _sort_keys(table.numbers(rows))
    lag = _NEAR_LAG if is_key.any() else _far_lag(table)
    ranks, within = _ranks(part, rows), block[lag:] == block[:-lag]
    if is_key.any():
        # Within a small block, what follows a further key changes as slowly as the key does.
        keys = np.nan_to_num(_ranks(table.select(np.flatnonzero(is_key)), rows))
        slopes = np.linalg.lstsq(np.diff(keys, axis=0), np.nan_to_num(np.diff(ranks, axis=0)))[0]
        ranks = ranks - keys @ slopes * (part.types != "nominal")
    near, far = _steps(part, ranks, 1)[: len(within)], _steps(part, ranks, lag)
    likeness, error = _likeness(near[within], far[within])
    serial = ~is_key[suspects] & (likeness > np.maximum(_STRONG, _CLEAR * error))
    return _without_lags(table, np.arange(table.n_rows)[rows], suspects[serial])


def _middle(table: Table) -> slice:
    start = max(table.n_rows - _MOST_ROWS, 0) // 2
    return slice(start, start + _MOST_ROWS)


def _far_lag(table: Table) -> int:
    """Beyond a cluster, and yet near enough for an order by some column that is not in the table."""
    return max(_NEAR_LAG, min(table.n_rows, _MOST_ROWS) // 16)


def _changing_slowly(table: Table, n_runs: int) -> np.ndarray:
    """A quick, generous screen on a few runs of rows, without ranks."""
    lag, change = _far_lag(table), np.zeros((2, len(table)))
    length = min(_RUN_ROWS, table.n_rows - lag)
    if length <= 0:
        return np.empty(0, dtype=np.int64)
    values, last = table.source, table.n_rows - lag - length
    assert values is not None
    with np.errstate(all="ignore"):
        for start in range(0, last + 1, max(last // (n_runs - 1), length)):
            for total, shift in zip(change, (1, lag), strict=True):
                steps = np.subtract(values[start + shift :][:length], values[start:][:length], dtype=float)
                total += np.fmax(np.abs(steps, out=steps), 0.0, out=steps).sum(axis=0)[table.columns]
    return np.flatnonzero(change[0] < (1 - _STRONG / 3) * change[1])


def _ranks(table: Table, rows: np.ndarray | slice) -> np.ndarray:
    return mid_ranks(np.array(table.numbers(rows).T, dtype=float, order="C")).T


def _steps(table: Table, ranks: np.ndarray, lag: int) -> np.ndarray:
    """How much each row differs from a later one: the squared distance or, for labels, 0 or 1."""
    squares = (ranks[lag:] - ranks[:-lag]) ** 2
    return np.where(table.types == "nominal", np.sign(squares), squares)


def _likeness(near: np.ndarray, far: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's autocorrelation, if the `far` steps are those of independent rows, and its standard error."""
    with np.errstate(all="ignore"):
        mean_near, mean_far = (np.nansum(steps, axis=0) / (steps >= 0).sum(axis=0) for steps in (near, far))
        return 1 - mean_near / mean_far, math.sqrt(2) / np.sqrt((far > 0).sum(axis=0))


def _sort_keys(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that the rows are sorted by, and the number of each row's block of equal, coarse keys."""
    is_key, tied = np.zeros(values.shape[1], dtype=bool), np.ones(len(values) - 1, dtype=bool)
    same_block, rises, falls = tied.copy(), values[1:] > values[:-1], values[1:] < values[:-1]
    varies = (rises | falls).any(axis=0)
    while True:
        found = varies & ~is_key & ~(rises[tied].any(axis=0) & falls[tied].any(axis=0))
        if tied.mean() < 1 / _NEAR_LAG or not found.any():
            return is_key, np.append(0, np.cumsum(~same_block))
        is_key |= found
        tied &= ~(rises | falls)[:, found].any(axis=1)
        if tied.mean() > 0.5:
            same_block = tied.copy()


def _without_lags(table: Table, rows: np.ndarray, serial: np.ndarray) -> list[Hashable]:
    """The names of the serial columns whose past is not in the table too, if they are two or more."""
    part, lagged = table.select(serial), np.zeros(len(serial), dtype=bool)
    values = part.numbers(rows)
    for lag in range(1, _LONGEST_LAG + 1):
        for column in range(len(serial)):
            changed = np.flatnonzero(np.abs(values[lag:, column] - values[:-lag, column]) > 0)
            changed = changed[:: 1 + len(changed) // (_N_RUNS * _RUN_ROWS)]
            # Not in every row, since a lag starts afresh with each series, and after each gap.
            matches = values[changed + lag] == values[changed, column, None]
            holds_past = matches.sum(axis=0) > _MOST_OF * len(changed)
            lagged |= holds_past
            lagged[column] |= holds_past.any()
    names = [table.names[column] for column in serial[~lagged]]
    return names if len(names) > 1 else []


def _mostly_repeated(table: Table) -> bool:
    """Whether most rows have a twin, in continuous columns whose values would seldom all match by chance."""
    continuous = np.flatnonzero(table.types == "continuous")
    if len(continuous) < 2:
        return False
    # Nearly every table is cleared by the sums of a few columns.
    sums = np.sort(
        np.nansum([table.column(c) / (table.high[c] - table.low[c] or 1) for c in continuous[:4]], axis=0)
    )
    if 4 * np.count_nonzero(sums[1:] == sums[:-1]) < table.n_rows:
        return False
    frame = pd.DataFrame(table.numbers())
    if frame.duplicated(keep=False).mean() <= 0.5:
        return False
    by_chance = pd.DataFrame(np.random.default_rng(0).permuted(frame.to_numpy(), axis=0))
    return bool(by_chance.duplicated(keep=False).mean() < 0.1)
