"""How well the other columns explain a column. This is the evidence for every choice of how to read it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...data.sums import explained_shares, sums_by_code
from .bends import Histograms, bends
from .scaled import Scaled

# The χ² by which partners must prefer a less cautious form of a column. Chance gives it once in 10,000.
CONVINCING = 15.0
_N_PARTNERS = 3
_SCREENED_BENDS = 4
_BLOCK_CELLS = 2**22


def shares(vectors: np.ndarray, scaled: Scaled) -> np.ndarray:
    """(vectors, columns): the share of each standardised vector's variance that each column explains."""
    explained = vectors @ scaled.values.T
    explained *= 1 / vectors.shape[1]
    return _with_labels(np.square(explained, out=explained), vectors, scaled)


def shares_within(scaled: Scaled, correlation: np.ndarray, changed: np.ndarray) -> np.ndarray:
    """`shares` of the columns themselves, given correlations that hold for all but the `changed` ones."""
    explained = np.square(correlation, dtype=np.float32)
    explained[changed] = np.square(scaled.values[changed] @ scaled.values.T / scaled.values.shape[1])
    explained[:, changed] = explained[changed].T
    return _with_labels(explained, scaled.values, scaled)


def _with_labels(explained: np.ndarray, vectors: np.ndarray, scaled: Scaled) -> np.ndarray:
    """Fill in the columns of labels, less what their further levels could explain by chance."""
    for column in np.flatnonzero(scaled.n_labels):
        further = scaled.n_labels[column] - 2
        by_chance = (further + 3 * np.sqrt(2 * further)) / vectors.shape[1]
        found = explained_shares(scaled.codes[column], scaled.n_labels[column], vectors)
        explained[:, column] = np.maximum(found - by_chance, 0.0)
    return explained


def support(forms: np.ndarray, columns: np.ndarray, scaled: Scaled) -> np.ndarray:
    """For one form of each of some columns, the summed χ² of its strongest partners."""
    explained = shares(forms, scaled)
    explained[np.arange(len(columns)), columns] = 0.0
    strongest = np.sort(explained, axis=1)[:, -_N_PARTNERS:].astype(float)
    return -forms.shape[1] * np.log1p(-np.minimum(strongest, 0.99)).sum(axis=1)


class Shapes(NamedTuple):
    """(columns, partners): the χ² by which each column's line, and then its bends, explain its partners."""

    partners: np.ndarray
    line: np.ndarray
    curve: np.ndarray
    p_straight: np.ndarray  # the p-value of that curve


def shapes_of(scaled: Scaled, histograms: Histograms, linear: np.ndarray) -> Shapes:
    """The partners are those with the largest shares in `linear`, and the one that a parabola fits best."""
    n_columns, n_rows = scaled.values.shape
    terms = bends(histograms, _SCREENED_BENDS)
    terms[scaled.n_labels > 0] = 0.0
    parabolic = _parabolic_shares(scaled, terms[:, 0].astype(np.float32))
    np.fill_diagonal(linear, 0.0)
    np.fill_diagonal(parabolic, 0.0)
    partners = np.column_stack((_largest(linear, _N_PARTNERS), parabolic.argmax(axis=1)))
    own = np.arange(n_columns)[:, None]
    is_label = scaled.n_labels[partners] > 0
    correlations = sums_by_code(scaled.codes, scaled.values, partners) @ terms.swapaxes(1, 2) / n_rows
    line = linear[own, partners]
    curve = np.where(is_label, parabolic[own, partners], (correlations**2).sum(axis=2))
    df = np.where(is_label, 1, np.maximum(terms.any(axis=2).sum(axis=1, keepdims=True), 1))
    is_new = (partners != own) & ~np.tril(partners[:, :, None] == partners[:, None], -1).any(axis=2)
    line, curve = line * is_new, curve * is_new
    unexplained = np.maximum(1 - line - curve, 0.05)
    return Shapes(partners, n_rows * line, n_rows * curve, special.chdtrc(df, n_rows * curve / unexplained))


def _parabolic_shares(scaled: Scaled, parabolas: np.ndarray) -> np.ndarray:
    height, blocks = max(1, _BLOCK_CELLS // scaled.values.shape[1]), []
    for top in range(0, len(parabolas), height):
        vectors = np.empty_like(scaled.values[top : top + height])
        for column, vector in enumerate(vectors, start=top):
            parabolas[column].take(scaled.codes[column], out=vector, mode="clip")
        blocks.append(shares(vectors, scaled))
    return np.concatenate(blocks)


def _largest(matrix: np.ndarray, count: int) -> np.ndarray:
    """The positions of each row's largest entries. For so few, this is quicker than partitioning."""
    left, rows, found = matrix.copy(), np.arange(len(matrix)), []
    for _ in range(count):
        found.append(left.argmax(axis=1))
        left[rows, found[-1]] = -1.0
    return np.column_stack(found)
