"""Correlations on the rows that some columns share: test-wise deletion, inside compiled tests."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import special

from ...jit import inline_step, kernel, numeric_kernel
from ...numerics.contingency import popcount
from ...numerics.least_squares import dot
from ...numerics.ranks import rank_kept_rows


class Correlated(IntEnum):
    """What is correlated. The sine transforms estimate the correlation of a Gaussian copula."""

    VALUES = 0
    RANKS = 1
    SINE_OF_SPEARMAN = 2
    NORMAL = 3
    SINE_OF_KENDALL = 4


_VALUES, _RANKS, _SINE_OF_SPEARMAN, _NORMAL, _SINE_OF_KENDALL = map(int, Correlated)


class Columns(NamedTuple):
    values: np.ndarray  # (columns, rows), with 0 for a missing cell; ranks unless scored by value
    observed: np.ndarray
    gappy: np.ndarray
    order: np.ndarray  # each column's rows, sorted
    scores: int
    quantiles: np.ndarray  # for normal scores: Φ⁻¹ on a fine grid, and its step


class Subtable(NamedTuple):
    """Scratch: the columns to correlate, and their matrix."""

    chosen: np.ndarray
    matrix: np.ndarray
    keep: np.ndarray
    scored: np.ndarray
    tallies: tuple[np.ndarray, ...]  # for Kendall's τ


def columns_of(values: np.ndarray, scores: Correlated) -> Columns:
    observed = ~np.isnan(values)
    order = np.argsort(values if scores != Correlated.VALUES else values[:, :0], axis=1).astype(np.uint32)
    if scores == Correlated.SINE_OF_KENDALL:  # ties get their lowest rank
        values = np.array(
            [column[rows].searchsorted(column) for column, rows in zip(values, order, strict=True)]
        )
    filled = np.ascontiguousarray(np.where(observed, values, 0.0))
    size = 8 * (values.shape[1] + 1) if scores == Correlated.NORMAL else 1
    z = special.ndtri((np.arange(size) + 0.5) / size)
    quantiles = np.column_stack((z, math.sqrt(2 * math.pi) * np.exp(z * z / 2) / size))
    return Columns(
        filled, np.ascontiguousarray(observed), ~observed.all(axis=1), order, int(scores), quantiles
    )


def new_subtable(columns: Columns, size: int) -> Subtable:
    n_rows = columns.values.shape[1]
    n_words = 1 << (n_rows >> 6).bit_length()
    return Subtable(
        np.arange(size),
        np.empty((size, size)),
        np.ones(n_rows),
        np.empty((size, n_rows)),
        tuple(np.empty(length, np.int64) for length in (n_words, 2 * n_words, n_rows, n_rows, n_rows)),
    )


@numeric_kernel
def correlate_shared(columns: Columns, part: Subtable, size: int) -> int:
    """Fill `part.matrix` for `part.chosen[:size]`, and return the number of shared rows.

    A column that is constant on those rows gets zeros, on the diagonal too.
    """
    keep, n_rows = part.keep, 0.0
    for row in range(len(keep)):
        keep[row] = 1.0
    for column in part.chosen[:size]:
        if columns.gappy[column]:
            observed = columns.observed[column]
            for row in range(len(keep)):
                keep[row] *= observed[row]
    for row in range(len(keep)):
        n_rows += keep[row]
    for i in range(size):
        _score(columns, part, part.chosen[i], part.scored[i], n_rows)
        for j in range(i + 1):
            if columns.scores == _SINE_OF_KENDALL and j < i:
                r = math.sin(math.pi / 2 * kendall_tau(columns, part, part.chosen[i], part.chosen[j]))
            else:
                r = dot(part.scored[i], part.scored[j])
            if columns.scores == _SINE_OF_SPEARMAN:
                r = 2 * math.sin(math.pi / 6 * r)
            part.matrix[i, j] = part.matrix[j, i] = r
    return int(n_rows)


@numeric_kernel
def _score(columns: Columns, part: Subtable, column: int, scored: np.ndarray, n_rows: float) -> None:
    """The column's scores on the kept rows, centred and of length 1, and 0 on the other rows."""
    values, keep = columns.values[column], part.keep
    if columns.scores not in (_VALUES, _SINE_OF_KENDALL):
        rank_kept_rows(values, columns.order[column], keep, 0.0, scored)
        values = scored
    if columns.scores == _NORMAL:
        for row in range(len(keep)):
            scored[row] = (
                _normal_quantile(columns.quantiles, scored[row] / (n_rows + 1)) if keep[row] else 0.0
            )
    mean, squares = dot(values, keep) / max(n_rows, 1.0), 0.0
    for row in range(len(keep)):
        scored[row] = (values[row] - mean) * keep[row]
        squares += scored[row] * scored[row]
    scale = 1.0 / math.sqrt(squares) if squares > 1e-24 * n_rows * mean * mean else 0.0
    for row in range(len(keep)):
        scored[row] *= scale


@inline_step
def _normal_quantile(quantiles: np.ndarray, share: float) -> float:
    """A Taylor step from the nearest tabulated value. SciPy's own cannot be called from a cached kernel."""
    scaled = share * len(quantiles)
    nearest = int(scaled)
    z = quantiles[nearest, 0]
    t = (scaled - nearest - 0.5) * quantiles[nearest, 1]
    return z + t * (1 + t * (z / 2 + t * (1 + 2 * z * z) / 6))


@kernel
def kendall_tau(columns: Columns, part: Subtable, x: int, y: int) -> float:
    """Kendall's τ of the kept rows in O(n log n): take them by x, and count the lower y so far in a tree.

    Ties scale it as they scale its null SD. The usual τ-b scales it further, which overstates the
    correlations of rounded data and leaves false partial correlations.
    """
    bits, tree, equal, x_ranks, y_ranks = part.tallies
    n_kept = 0
    for row in columns.order[x]:
        x_ranks[n_kept], y_ranks[n_kept] = columns.values[x, row], columns.values[y, row]
        n_kept += int(part.keep[row])
    for slot in range(len(equal)):
        equal[slot] = 0
    for slot in range(len(bits)):
        bits[slot] = tree[2 * slot] = tree[2 * slot + 1] = 0
    seen = concordance = 0
    cubes_x = cubes_y = 0.0
    for position in range(n_kept):
        concordance += 2 * _count_below(bits, tree, y_ranks[position]) + equal[y_ranks[position]] - seen
        if position + 1 == n_kept or x_ranks[position + 1] != x_ranks[position]:
            cubes_x += float(position + 1 - seen) ** 3
            while seen <= position:
                rank = y_ranks[seen]
                cubes_y += 3.0 * equal[rank] * (equal[rank] + 1) + 1
                _count_in(bits, tree, rank + equal[rank])
                equal[rank] += 1
                seen += 1
    untied = math.sqrt((float(seen) ** 3 - cubes_x) * (float(seen) ** 3 - cubes_y))
    return min(max(2.0 * (seen + 1) * concordance / untied, -1.0), 1.0) if untied > 0 else 0.0


@inline_step
def _count_below(bits: np.ndarray, tree: np.ndarray, slot: int) -> int:
    """The slots in use below this one. Each is a bit, and a binary tree counts them word by word."""
    count, node = popcount(np.uint64(bits[slot >> 6] & ~(-1 << (slot & 63)))), len(bits) + (slot >> 6)
    while node > 1:  # always as many steps, and no branch on the data
        count += tree[node]
        node >>= 1
    return count


@inline_step
def _count_in(bits: np.ndarray, tree: np.ndarray, slot: int) -> None:
    """An odd node holds the count under the node to its left, and an even one stays 0."""
    bits[slot >> 6] |= 1 << (slot & 63)
    node = len(bits) + (slot >> 6)
    while node > 1:
        tree[node | 1] += ~node & 1
        node >>= 1
