"""Wild cells and rows: those far from the bulk, where the other columns give no reason to believe them.

They are read as missing. Leaving out rows by a variable's own value makes no independent pair dependent, so
to mistake a true cell for a wild one costs only a little power.
"""

from collections.abc import Callable

import numpy as np

from .fences import Fences
from .partners import CONVINCING, shares, support
from .scaled import Scaled

_MOST_ROWS = 0.25
_DRAWN_IN = 3.0  # SDs: where far cells are put to judge them, so that their size does not decide
_NAMED_GROUP = 0.3  # the squared correlation from which a category is taken to mark a group of rows


def wild_rows(
    fences: dict[int, Fences], scaled: Scaled, cells_of: Callable[[int], np.ndarray], is_category: np.ndarray
) -> np.ndarray:
    """The rows that stand apart in many columns at once, unless a category or a mostly-zero column marks them."""
    n_rows = scaled.values.shape[1]
    apart = _stand_apart([each.outlying for each in fences.values()], n_rows)
    apart |= _stand_apart([each.far for each in fences.values()], n_rows)
    if apart.any():
        marker = ((apart - apart.mean()) / apart.std()).astype(np.float32)
        piles = (cells_of(column) == each.pile for column, each in fences.items() if each.pile is not None)
        by_piles = [(marker @ pile / n_rows) ** 2 / max(pile.var(), 1 / n_rows) for pile in piles]
        if max([*shares(marker[None], scaled)[0, is_category], *by_piles], default=0) > _NAMED_GROUP:
            apart[:] = False
    return np.flatnonzero(apart)


def _stand_apart(rows_by_column: list[np.ndarray], n_rows: int) -> np.ndarray:
    """The rows that are listed so often that they form a group of their own.

    Long tails and correlation also bring outlying cells together, but then each larger number is rarer.
    """
    if sum(map(len, rows_by_column)) < 2:
        return np.zeros(n_rows, dtype=bool)
    times = np.bincount(np.concatenate(rows_by_column), minlength=n_rows)
    at_least = np.bincount(times)[::-1].cumsum()[::-1]
    cuts = 2 + np.flatnonzero(at_least[2:] < _MOST_ROWS * n_rows)
    just_below = (at_least[(cuts + 1) // 2] - at_least[cuts] + 1) / (at_least[cuts] + 1)
    return times >= (cuts[just_below.argmin()] if (just_below <= 0.5).any() else np.inf)


def remove_wild_cells(
    fences: dict[int, Fences], scaled: Scaled, cells_of: Callable[[int], np.ndarray]
) -> dict[int, np.ndarray]:
    """Make gaps of the far cells, and return their rows by column.

    A column keeps those cells if its partners explain it better with them, but never a code such as 999.
    """
    far = {column: each.far for column, each in fences.items() if len(each.far)}
    if not far:
        return far
    doubted = np.array(list(far))
    drawn_in = Scaled.blank(scaled.n_labels[doubted], scaled.values.shape[1])
    for position, (column, rows) in enumerate(far.items()):
        cells = cells_of(column)
        sides, cells[rows] = np.where(cells[rows] > fences[column].median, 1, -1), np.nan
        scaled.put(column, cells)
        cells = np.where(np.isnan(cells), np.nan, scaled.values[column].astype(float))
        cells[rows] = _DRAWN_IN * sides
        drawn_in.put(position, cells)
    gain = support(drawn_in.values, doubted, scaled) - support(scaled.values[doubted], doubted, scaled)
    for column in doubted[gain > CONVINCING].tolist():
        cells, far[column] = cells_of(column), fences[column].nines
        cells[far[column]] = np.nan
        scaled.put(column, cells)
    return {column: rows for column, rows in far.items() if len(rows)}
