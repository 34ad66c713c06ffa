"""Wild cells and rows: those far from the bulk, where the other columns give no reason to believe them.

They are read as missing. Leaving out rows by a variable's own value makes no independent pair dependent, so
to mistake a true cell for a wild one costs only a little power.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .partners import CONVINCING, shares, support
from .scaled import Scaled

_QUARTILES, _NORMAL_QUARTILE = np.array([0.25, 0.5, 0.75]), 0.6745
_CHANCE_CELLS = 0.01  # the number of a normal column's cells that lie beyond its fences
_SKEW_DOUBT = 8.0  # over √n, this is 2.5 standard errors of the skewness that quartiles show
_MOST_SKEW = 3.0
_PILE = 0.25  # a column with this share of its cells at one value, such as 0, is partly discrete
_NAMED_GROUP = 0.3  # the share of a group of rows' variance that a category explains if it marks that group


class Fences(NamedTuple):
    """The range that the bulk of a column accounts for, with a tail as long as its skew suggests."""

    low: float = -math.inf
    high: float = math.inf
    outlying: np.ndarray = np.empty(0, dtype=np.int64)  # the rows that a symmetric bulk would not account for
    piled_up: bool = True


def fences_of(cells: np.ndarray) -> Fences:
    """Fit the bulk by its quartiles, as a shifted log-normal (Tukey's g distribution).

    It starts symmetric and then grows, so that far cells cannot make room for themselves.
    """
    values, counts = np.unique(cells[cells == cells], return_counts=True)
    if len(values) < 3:
        return Fences()
    median = float(values[counts.cumsum().searchsorted(counts.sum() / 2)])
    piled_up = bool(counts.max() > _PILE * counts.sum())
    # A pile of zeros or sentinels says nothing of the spread, so it counts no more than the next value.
    counts[counts.argmax()] = np.partition(counts, -2)[-2]
    reached = counts.cumsum()
    n, middles = int(reached[-1]), reached - counts / 2
    reach = -float(special.stdtrit(n / 2, _CHANCE_CELLS / n / 2))
    first, last, ranges = 0, len(values) - 1, []
    for most_skew in (0.0, _MOST_SKEW, _MOST_SKEW):
        below = reached[first] - counts[first]
        low, centre, high = np.interp(below + (reached[last] - below) * _QUARTILES, middles, values).tolist()
        if not low < centre < high:
            return Fences()
        skew = (math.log(high - centre) - math.log(centre - low)) / _NORMAL_QUARTILE
        growth = min(max(abs(skew) - _SKEW_DOUBT / math.sqrt(n), 0.0), most_skew)
        short = reach * (high - low) / (2 * _NORMAL_QUARTILE)
        long = short * float(special.exprel(growth * reach))
        low, high = (centre - short, centre + long) if skew > 0 else (centre - long, centre + short)
        first, last = values.searchsorted([low, high]) - [0, 1]
        ranges.append((min(low, median), max(high, median)))  # a pile that holds most cells is never far
    return Fences(*ranges[-1], np.flatnonzero((cells < ranges[0][0]) | (cells > ranges[0][1])), piled_up)


def wild_rows(fences: dict[int, Fences], scaled: Scaled, is_category: np.ndarray) -> np.ndarray:
    """The rows that stand apart by being outlying in many columns at once, unless a category marks them.

    Long tails and correlation also bring outlying cells together, but then each larger number is rarer.
    """
    n_rows, none = scaled.values.shape[1], np.empty(0, dtype=np.int64)
    n_outlying = np.bincount(
        np.concatenate([none, *(each.outlying for each in fences.values())]), minlength=n_rows
    )
    at_least = np.bincount(n_outlying)[::-1].cumsum()[::-1]
    cuts = np.flatnonzero(at_least < n_rows / 4)
    cuts = cuts[cuts >= 2]
    nearly = (at_least[(cuts + 1) // 2] - at_least[cuts] + 1) / (at_least[cuts] + 1)
    if not (nearly <= 0.5).any():
        return none
    apart = n_outlying >= cuts[nearly.argmin()]
    marker = ((apart - apart.mean()) / apart.std()).astype(np.float32)
    return (
        none if (shares(marker[None], scaled)[0, is_category] > _NAMED_GROUP).any() else np.flatnonzero(apart)
    )


def remove_wild_cells(
    fences: dict[int, Fences], scaled: Scaled, cells_of: Callable[[int], np.ndarray]
) -> dict[int, np.ndarray]:
    """Make gaps of the cells beyond the fences, and return their rows by column.

    A column keeps those cells if its partners explain it better with them.
    """
    far = {}
    for column, (low, high, outlying, _) in fences.items():
        if len(outlying):
            cells = cells_of(column)
            beyond = (cells < low) | (cells > high)
            if beyond.any():
                far[column] = np.flatnonzero(beyond)
                scaled.put(column, np.where(beyond, np.nan, cells))
    if not far:
        return far
    doubted = np.array(list(far))
    drawn_in = Scaled.blank(scaled.n_labels[doubted], scaled.values.shape[1])
    for position, column in enumerate(far):
        drawn_in.put(position, np.clip(cells_of(column), fences[column].low, fences[column].high))
    gain = support(drawn_in.values, doubted, scaled) - support(scaled.values[doubted], doubted, scaled)
    for column in doubted[gain > CONVINCING].tolist():
        scaled.put(column, cells_of(column))
        del far[column]
    return far
