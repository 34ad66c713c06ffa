"""Test-wise deletion, by taking the rows that a question drops out of the products over all rows.

Rows with the same gaps leave together, so the products of each common pattern of gaps are summed once. Only
rows with a rare pattern are visited again.
"""

from typing import NamedTuple

import numpy as np

from ...jit import numeric_kernel
from .scaled import MISSING
from .terms import Terms, look_up, products

CHUNK = 256  # rows
_COMMON_ROWS, _MOST_PATTERNS, _MOST_CELLS = 64, 256, 2**24


class Gaps(NamedTuple):
    gappy: np.ndarray  # by column
    patterns: np.ndarray  # (patterns, columns): which cells are missing
    products: np.ndarray  # (patterns, terms, terms)
    start: np.ndarray  # column c is also missing in `rows[start[c]:start[c + 1]]`
    rows: np.ndarray


def gaps_of(terms: Terms, gappy: np.ndarray) -> Gaps:
    missing, n_terms = terms.codes[gappy] == MISSING, len(terms.column_of)
    common = _common_patterns(missing, min(_MOST_PATTERNS, _MOST_CELLS // n_terms**2))
    patterns, sums = (
        np.empty((len(common), len(gappy)), dtype=bool),
        np.empty((len(common), n_terms, n_terms)),
    )
    for number, rows in enumerate(common):
        patterns[number], sums[number] = terms.codes[:, rows[0]] == MISSING, products(terms, rows)
        missing[:, rows] = False
    sizes = np.zeros(len(gappy), dtype=np.int64)
    sizes[gappy] = missing.sum(axis=1)
    rare = (np.flatnonzero(missing) % missing.shape[1]).astype(np.uint32)
    return Gaps(gappy, patterns, sums, np.append(0, np.cumsum(sizes)), rare)


def _common_patterns(missing: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of each."""
    rows = np.flatnonzero(missing.any(axis=0)).astype(np.uint32)
    if len(rows) < _COMMON_ROWS:
        return []
    keys = np.ascontiguousarray(np.packbits(missing[:, rows], axis=0).T)
    _, pattern, counts = np.unique(
        keys.view(f"V{keys.shape[1]}")[:, 0], return_inverse=True, return_counts=True
    )
    return [
        rows[pattern == number] for number in np.argsort(-counts)[:most] if counts[number] >= _COMMON_ROWS
    ]


@numeric_kernel
def drop_rows(
    terms: Terms,
    gaps: Gaps,
    columns: np.ndarray,
    chosen: np.ndarray,
    block: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Take the rows in which any of the columns is missing out of `block`, the `chosen` terms' products."""
    size = len(chosen)
    for pattern in range(len(gaps.patterns)):
        dropped = False
        for column in columns:
            dropped |= gaps.patterns[pattern, column]
        for i in range(size if dropped else 0):
            for j in range(i, size):
                block[i, j] -= gaps.products[pattern, chosen[i], chosen[j]]
    count = 0
    for position in range(len(columns)):
        for entry in range(gaps.start[columns[position]], gaps.start[columns[position] + 1]):
            rows[count], is_new = gaps.rows[entry], True
            for earlier in range(position):
                is_new &= terms.codes[columns[earlier], rows[count]] != MISSING
            count += is_new
    for top in range(0, count, CHUNK):
        part = rows[top : min(top + CHUNK, count)]
        look_up(terms, chosen, part, cells)
        for i in range(size):
            for j in range(i, size):
                total = 0.0
                for row in range(len(part)):
                    total += cells[i, row] * cells[j, row]
                block[i, j] -= total / terms.codes.shape[1]
