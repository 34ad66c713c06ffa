"""What one column says of its own cells: which are far from its bulk."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

_QUARTILES, _NORMAL_QUARTILE = np.array([0.25, 0.5, 0.75]), 0.6745
_CHANCE_CELLS = 0.01  # the number of a normal column's cells that lie beyond its fences
_SKEW_DOUBT = 8.0  # over √n, this is 2.5 standard errors of the skewness that quartiles show
_MOST_SKEW = 3.0
PILE = 0.25  # a column with this share of its cells at one value, such as 0, is partly discrete
_MOST_CODES, _CELLS_PER_CODE = 3, 3  # at one end of a column, such as 8 for "don't know" and 9 for "refused"
_CODE_GAP = 1.5  # so that skipping one value of a scale sets a code apart
_NINES = [10**digits - 1 for digits in range(1, 10)]
_FEWEST_VALUES, _NINES_GAP = 4, 3.0  # beside the code, and times their span: doses of 10, 33 and 99 are real
_NO_ROWS = np.empty(0, dtype=np.int64)


class Fences(NamedTuple):
    median: float
    far: np.ndarray  # the rows beyond the fences
    outlying: np.ndarray  # the rows that would be, were the column symmetric
    pile: float | None  # a value that many of the cells have
    nines: np.ndarray = _NO_ROWS  # those of the far rows that are no measurement, whatever other columns say


def fences_of(cells: np.ndarray) -> Fences:
    """The range that the bulk of a column accounts for, less any codes at its ends."""
    values, counts = np.unique(cells[cells == cells], return_counts=True)
    if (code := _nines(values)) is not None:
        nines = np.flatnonzero(cells == code)
        rest = fences_of(np.where(cells == code, np.nan, cells))
        far, outlying, nines = (np.union1d(rows, nines) for rows in (rest.far, rest.outlying, rest.nines))
        return rest._replace(far=far, outlying=outlying, nines=nines)
    pile = float(values[counts.argmax()]) if len(values) and counts.max() > PILE * counts.sum() else None
    if len(values) < 3:
        return Fences(math.nan, _NO_ROWS, _NO_ROWS, pile)
    median = values[counts.cumsum().searchsorted(counts.sum() / 2)]
    least, most = _lowest_measurement(values, counts), -_lowest_measurement(-values[::-1], counts[::-1])
    # A pile that holds most of the cells is never far.
    symmetric, skewed = (
        (min(max(low, least), median), max(min(high, most), median))
        for low, high in _bulk_ranges(values, counts)
    )
    far, outlying = (np.flatnonzero((cells < low) | (cells > high)) for low, high in (skewed, symmetric))
    return Fences(median, far, outlying, pile)


def _nines(values: np.ndarray) -> float | None:
    """A customary code for "no answer", if it is the only negative value, or far beyond the others."""
    if len(values) <= _FEWEST_VALUES:
        return None
    lowest, second, next_to_last, highest = values[[0, 1, -2, -1]].tolist()
    if -lowest in _NINES and (second >= 0 or second - lowest > _NINES_GAP * (highest - second)):
        return lowest
    is_far = highest - next_to_last > _NINES_GAP * (next_to_last - lowest)
    return highest if highest in _NINES[1:] and is_far else None


def _lowest_measurement(values: np.ndarray, counts: np.ndarray) -> float:
    """Codes, such as −99, are repeated values. The gap after them is wider than as many further cells span."""
    reached = counts.cumsum()
    for n_codes in range(1, min(_MOST_CODES, len(values) - 2) + 1):
        n_cells, lowest = reached[n_codes - 1], float(values[n_codes])
        further = min(max(int(reached.searchsorted(2 * n_cells)), n_codes + 1), len(values) - 1)
        gap, span = lowest - float(values[n_codes - 1]), float(values[further]) - lowest
        if n_cells >= _CELLS_PER_CODE * n_codes and gap > _CODE_GAP * span:
            return lowest
    return -math.inf


def _bulk_ranges(values: np.ndarray, counts: np.ndarray) -> list[tuple[float, float]]:
    """Fit the bulk by its quartiles, as a normal and as a shifted log-normal (Tukey's g distribution).

    The second fit grows from the first, so that far cells cannot make room for themselves.
    """
    # A pile of zeros or sentinels says nothing of the spread, so it counts no more than the next value.
    counts = np.minimum(counts, np.partition(counts, -2)[-2])
    reached = counts.cumsum()
    n, middles = int(reached[-1]), reached - counts / 2
    reach = -float(special.stdtrit(n / 2, _CHANCE_CELLS / n / 2))
    first, last, ranges = 0, len(values) - 1, []
    for most_skew in (0.0, _MOST_SKEW, _MOST_SKEW):
        below = reached[first] - counts[first]
        low, centre, high = np.interp(below + (reached[last] - below) * _QUARTILES, middles, values).tolist()
        if not low < centre < high:
            return [(-math.inf, math.inf)] * 2
        skew = (math.log(high - centre) - math.log(centre - low)) / _NORMAL_QUARTILE
        growth = min(max(abs(skew) - _SKEW_DOUBT / math.sqrt(n), 0.0), most_skew)
        short = reach * (high - low) / (2 * _NORMAL_QUARTILE)
        long = short * float(special.exprel(growth * reach))
        ranges.append((centre - short, centre + long) if skew > 0 else (centre - long, centre + short))
        first, last = values.searchsorted(ranges[-1]) - [0, 1]
    return [ranges[0], ranges[-1]]
