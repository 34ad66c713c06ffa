"""Mid-ranks. SciPy's need a stable sort, which takes several times as long."""

import numpy as np
from scipy import special

from ..jit import kernel


def mid_ranks(columns: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """Of each of the (columns, rows), with NaN left as it is. Values within `tolerance` are tied."""
    ranks, every_row = np.empty(columns.shape), np.ones(columns.shape[1])
    for values, ranked in zip(columns, ranks, strict=True):
        rank_kept_rows(values, np.argsort(values), every_row, tolerance, ranked)
    return ranks


@kernel
def rank_kept_rows(
    values: np.ndarray, order: np.ndarray, keep: np.ndarray, tolerance: float, ranks: np.ndarray
) -> None:
    """Rank the rows whose `keep` is 1 among themselves, given the order of all rows."""
    start, below = 0, 0.0
    while start < len(order):
        lowest, end, tied = values[order[start]], start + 1, keep[order[start]]
        while end < len(order) and values[order[end]] - lowest <= tolerance:
            tied += keep[order[end]]
            end += 1
        for position in range(start, end):
            ranks[order[position]] = below + (tied + 1) / 2 if lowest == lowest else lowest
        start, below = end, below + tied


def normal_scores(cells: np.ndarray) -> np.ndarray:
    """Of one column, with NaN left as it is."""
    return normal_scores_by_place(np.unique(cells, return_inverse=True)[1], ~np.isnan(cells))


def normal_scores_by_place(places: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """From each cell's place among the distinct values, which spares a coded column the sorting."""
    places = places.astype(np.intp, copy=False)
    counts = np.bincount(places, observed)
    scores = special.ndtri((counts.cumsum() - (counts - 1) / 2) / (counts.sum() + 1))
    return np.where(observed, scores[places], np.nan)
