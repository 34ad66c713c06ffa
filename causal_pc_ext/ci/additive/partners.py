"""How well the other columns explain a column. This is the evidence for every choice of how to read it."""

import numpy as np

from ...numerics.sums import explained_shares
from ...table.table import Table
from .scaled import Scaled

# The χ² by which partners must prefer a less cautious form of a column. Chance gives it once in 10,000.
CONVINCING = 15.0
N_PARTNERS = 3
BLOCK_CELLS = 2**23


def shares(vectors: np.ndarray, scaled: Scaled) -> np.ndarray:
    """(vectors, columns): the share of each standardised vector's variance that each column explains."""
    explained = vectors @ scaled.values.T
    explained *= 1 / vectors.shape[1]
    np.square(explained, out=explained)
    for column in np.flatnonzero(scaled.n_labels):
        # Less what the further levels could explain by chance, so that labels compare with numbers.
        further = scaled.n_labels[column] - 2
        by_chance = (further + 3 * np.sqrt(2 * further)) / vectors.shape[1]
        found = explained_shares(scaled.codes[column], scaled.n_labels[column], vectors)
        explained[:, column] = np.maximum(found - by_chance, 0.0)
    return explained


def shares_of_columns(columns: np.ndarray, scaled: Scaled, table: Table, changed: np.ndarray) -> np.ndarray:
    """`shares` of some columns. If few are `changed`, the table's own correlations serve for the rest."""
    if changed.mean() > 0.25:
        return shares(scaled.values[columns], scaled)
    explained = np.square(table.correlation[columns], dtype=np.float32)
    if changed.any():
        vectors = scaled.values[columns]
        explained[:, changed] = shares(vectors, Scaled(*(part[changed] for part in scaled)))
        explained[changed[columns]] = shares(vectors[changed[columns]], scaled)
    return explained


def support(forms: np.ndarray, columns: np.ndarray, scaled: Scaled) -> np.ndarray:
    """For one form of each of some columns, the summed χ² of its strongest partners."""
    total = np.empty(len(columns))
    for block in blocks(len(columns), max(scaled.values.shape), BLOCK_CELLS):
        explained = shares(forms[block], scaled)
        explained[np.arange(len(explained)), columns[block]] = 0.0
        strongest = np.sort(explained, axis=1)[:, -N_PARTNERS:].astype(float)
        total[block] = -forms.shape[1] * np.log1p(-np.minimum(strongest, 0.99)).sum(axis=1)
    return total


def blocks(n_vectors: int, length: int, n_cells: int) -> list[slice]:
    """Cut some vectors of one length into blocks of about `n_cells`."""
    height = max(1, n_cells // length)
    return [slice(top, top + height) for top in range(0, n_vectors, height)]
