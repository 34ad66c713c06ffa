"""Columns that repeat another: the same quantity in other units, even rounded, or a relabelled category."""

import numpy as np
from scipy import special

from ..graph.pdag import true_pairs
from ..numerics.ranks import mid_ranks
from ..table.table import Table
from .association import preference

# Below this many rows, two columns can be in the same order by chance.
_CONVINCING_ROWS = 20
# Labels, or so few values, are bands and no rounding. They can have effects of their own, as an age group has.
_MOST_BANDS = 20
# A quantity and its rounding have ranks this close, unless most of it is rounded to one value.
_CLOSE_RANKS = 0.97
_FEWEST_ARRANGEMENTS = 10_000
_LINEAR = 1.0 - 1e-9


def find_copies(table: Table, associations: np.ndarray, order: np.ndarray) -> dict[int, int]:
    """Map each copy to the column that is searched in its place."""
    partners: dict[int, set[int]] = {}
    for a, b in _suspects(table, associations).tolist():
        partners.setdefault(a, set()).add(b)
        partners.setdefault(b, set()).add(a)
    place = np.argsort(order)
    total = {column: np.float32(associations[column] @ associations[column]) for column in partners}

    def merit(column: int) -> tuple[object, ...]:
        distinct = 0 if table.source is None else len(np.unique(table.column(column)))
        tenths_missing = 10 * table.missing[column] // table.n_rows
        return (
            tenths_missing,
            -distinct,
            table.missing[column],
            -total[column],
            preference(table, column),
            place[column],
        )

    copies: dict[int, int] = {}
    for column in sorted(partners, key=merit):
        for other in partners[column]:
            partners[other].discard(column)
            if (
                column not in copies
                and other not in copies
                and _are_copies(table, associations, column, other)
            ):
                copies[other] = column
    return copies


def _suspects(table: Table, associations: np.ndarray) -> np.ndarray:
    """A short list of pairs that holds all the copies."""
    if table.source is None:
        return true_pairs(np.abs(associations) > _LINEAR)
    # Even an exponential transform leaves this much correlation.
    pairs = true_pairs((associations > 0.3) | (associations < -0.3))
    a, b = pairs.T
    both_coded = (table.levels[a] > 0) & (table.levels[b] > 0)
    relabelled = (table.levels[a] == table.levels[b]) & (associations[a, b] ** 2 > table.levels[a] - 1 - 1e-9)
    # Copies never move in opposite ways from one row to another: compare 64 such moves at once.
    sample = table.numbers(np.linspace(0, table.n_rows - 1, 65).astype(int))
    up, down = (
        np.ascontiguousarray(np.packbits(moves.T, axis=1)).view(np.uint64).ravel()
        for moves in (sample[1:] > sample[:-1], sample[1:] < sample[:-1])
    )
    monotone = (((up[a] & down[b]) | (down[a] & up[b])) == 0) | (((up[a] & up[b]) | (down[a] & down[b])) == 0)
    one_coded = (table.levels[a] > 0) != (table.levels[b] > 0)
    monotone = np.where(one_coded, associations[a, b] > 0.8, monotone)  # codes have no order of their own
    return pairs[np.where(both_coded, relabelled, monotone | (np.abs(associations[a, b]) > _LINEAR))]


def _are_copies(table: Table, associations: np.ndarray, a: int, b: int) -> bool:
    if table.source is None:
        return True
    x, y = table.column(a), table.column(b)
    shared = ~(np.isnan(x) | np.isnan(y))
    convincing = shared.sum() >= _CONVINCING_ROWS
    if not convincing and not shared.all():
        return False
    if _could_coincide(x[shared]) or _could_coincide(y[shared]):
        return False
    if table.levels[a] and table.levels[b]:
        return True
    fewer, more = sorted(len(np.unique(cells[shared])) for cells in (x, y))
    if fewer < more and (fewer <= _MOST_BANDS or fewer in table.levels[[a, b]]):
        return False
    x, y = (y[shared], x[shared]) if table.levels[a] else (x[shared], y[shared])
    x = mid_ranks(x[None])[0]
    if table.levels[a] or table.levels[b]:
        level = np.unique(y, return_inverse=True)[1]
        y = (np.bincount(level, x) / np.bincount(level))[level]
    y = mid_ranks(y[None])[0]
    agreement = np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else 0.0
    if abs(agreement) < _CLOSE_RANKS:
        return False
    y *= np.sign(agreement)
    never_disagree = bool(np.all(np.diff(y[np.lexsort((y, x))]) >= 0))
    # One wild row can make any correlation 1, but not that of the ranks.
    linear = abs(associations[a, b]) > _LINEAR and abs(agreement) > 0.999
    return bool(linear or (convincing and never_disagree))


def _could_coincide(cells: np.ndarray) -> bool:
    """Whether so many cells are equal, as when most are 0, that another column could match them by chance."""
    counts = np.unique(cells, return_counts=True)[1]
    log_arrangements = special.gammaln(len(cells) + 1) - special.gammaln(counts + 1).sum()
    return bool(2 * counts.max() > len(cells) and log_arrangements < np.log(_FEWEST_ARRANGEMENTS))
