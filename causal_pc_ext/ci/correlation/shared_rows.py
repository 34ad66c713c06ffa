"""Correlations on the rows that some columns share: test-wise deletion, inside compiled tests."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import special

from ...jit import inline_step, kernel, numeric_kernel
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
    values: np.ndarray  # (columns, rows), with 0 for a missing cell; mid-ranks unless scored by value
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
    tallies: np.ndarray


def columns_of(values: np.ndarray, scores: Correlated) -> Columns:
    observed = ~np.isnan(values)
    order = np.argsort(values if scores != Correlated.VALUES else values[:, :0], axis=1).astype(np.uint32)
    filled = np.ascontiguousarray(np.where(observed, values, 0.0))
    size = 8 * (values.shape[1] + 1) if scores == Correlated.NORMAL else 1
    z = special.ndtri((np.arange(size) + 0.5) / size)
    quantiles = np.column_stack((z, math.sqrt(2 * math.pi) * np.exp(z * z / 2) / size))
    return Columns(
        filled, np.ascontiguousarray(observed), ~observed.all(axis=1), order, int(scores), quantiles
    )


def new_subtable(columns: Columns, size: int) -> Subtable:
    n_rows = columns.values.shape[1]
    return Subtable(
        np.arange(size),
        np.empty((size, size)),
        np.ones(n_rows),
        np.empty((size, n_rows)),
        np.empty((2, n_rows + 1)),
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
    """Kendall's τ of the kept rows in O(n log n): take them by x, and count the y so far in a Fenwick tree.

    Ties scale it as they scale its null SD. The usual τ-b scales it further, which overstates the
    correlations of rounded data and leaves false partial correlations.
    """
    order, x_ranks, y_ranks = columns.order[x], columns.values[x], columns.values[y]
    tree, equal = part.tallies[0], part.tallies[1]
    for slot in range(len(tree)):
        tree[slot] = equal[slot] = 0.0
    start, seen, concordance, cubes_x, cubes_y = 0, 0.0, 0.0, 0.0, 0.0
    while start < len(order):
        end = start
        while end < len(order) and x_ranks[order[end]] == x_ranks[order[start]]:
            if part.keep[order[end]]:
                rank = int(y_ranks[order[end]])
                slot, lower = rank - 1, 0.0
                while slot > 0:
                    lower += tree[slot]
                    slot &= slot - 1
                concordance += 2 * lower + equal[rank] - seen
            end += 1
        before = seen
        for row in order[start:end]:
            if part.keep[row]:
                slot = int(y_ranks[row])
                cubes_y += 3 * equal[slot] * (equal[slot] + 1) + 1
                equal[slot] += 1
                seen += 1
                while slot < len(tree):
                    tree[slot] += 1
                    slot += slot & -slot
        start, cubes_x = end, cubes_x + (seen - before) ** 3
    untied = math.sqrt((seen**3 - cubes_x) * (seen**3 - cubes_y))
    return min(max(2 * (seen + 1) * concordance / untied, -1.0), 1.0) if untied > 0 else 0.0
