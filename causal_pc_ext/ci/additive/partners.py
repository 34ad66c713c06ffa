"""How well the other columns explain a column. This is the evidence for every choice of how to read it."""

import numpy as np

from ...data.sums import explained_shares
from ...data.table import Table
from .scaled import Scaled

# The χ² by which partners must prefer a less cautious form of a column. Chance gives it once in 10,000.
CONVINCING = 15.0
N_PARTNERS = 3


def shares(vectors: np.ndarray, scaled: Scaled) -> np.ndarray:
    """(vectors, columns): the share of each standardised vector's variance that each column explains."""
    explained = _squared_correlations(vectors, scaled)
    _fill_in_labels(explained, vectors, scaled)
    return explained


def shares_of_columns(columns: np.ndarray, scaled: Scaled, table: Table, changed: np.ndarray) -> np.ndarray:
    """`shares` of some columns. The table's own correlations serve for all but the `changed` ones."""
    if changed[columns].all():
        return shares(scaled.values[columns], scaled)
    explained = np.square(table.correlation, dtype=np.float32)
    explained[changed] = _squared_correlations(scaled.values[changed], scaled)
    explained[:, changed] = explained[changed].T
    explained = explained[columns]
    if scaled.n_labels.any():
        _fill_in_labels(explained, scaled.values[columns], scaled)
    return explained


def _squared_correlations(vectors: np.ndarray, scaled: Scaled) -> np.ndarray:
    products = vectors @ scaled.values.T
    products *= 1 / vectors.shape[1]
    return np.square(products, out=products)


def _fill_in_labels(explained: np.ndarray, vectors: np.ndarray, scaled: Scaled) -> None:
    """What a column of labels explains, less what its further levels could by chance."""
    for column in np.flatnonzero(scaled.n_labels):
        further = scaled.n_labels[column] - 2
        by_chance = (further + 3 * np.sqrt(2 * further)) / vectors.shape[1]
        found = explained_shares(scaled.codes[column], scaled.n_labels[column], vectors)
        explained[:, column] = np.maximum(found - by_chance, 0.0)


def support(forms: np.ndarray, columns: np.ndarray, scaled: Scaled) -> np.ndarray:
    """For one form of each of some columns, the summed χ² of its strongest partners."""
    explained = shares(forms, scaled)
    explained[np.arange(len(columns)), columns] = 0.0
    strongest = np.sort(explained, axis=1)[:, -N_PARTNERS:].astype(float)
    return -forms.shape[1] * np.log1p(-np.minimum(strongest, 0.99)).sum(axis=1)
