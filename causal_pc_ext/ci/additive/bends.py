"""The terms of a column that are looked up by its codes: the bends of a number, or the contrasts of labels."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ...numerics.sums import N_CODES, sums_by_code
from .fences import PILE
from .scaled import BIN_CENTRES, MISSING, Scaled

TESTED_BENDS = 2  # conditioning uses them all, but faster waves seldom make an edge on their own
_MOST_CURVES = 10
_FEW_VALUES, _CELLS_PER_VALUE = 32, 20
_DEPENDENT = 1e-7

# A parabola, and then ever faster waves, which are stretched in the tails, where cells are few.
_WAVES = np.cos(np.pi * np.arange(1, _MOST_CURVES)[:, None] * special.ndtr(BIN_CENTRES / 1.6))
_CURVES = np.vstack((BIN_CENTRES**2, _WAVES))


class Histograms(NamedTuple):
    """(columns, codes): the number of observed cells with each code, and their mean."""

    counts: np.ndarray
    means: np.ndarray


def histograms_of(scaled: Scaled) -> Histograms:
    own = np.arange(len(scaled.values))
    sums = sums_by_code(scaled.codes, scaled.values, np.column_stack((np.full_like(own, -1), own)))
    sums[:, :, MISSING] = 0.0
    return Histograms(sums[:, 0], sums[:, 1] / np.maximum(sums[:, 0], 1))


def bends(counts: np.ndarray, means: np.ndarray, most: int) -> np.ndarray:
    """(bends, codes), the smoothest first: standardised, and unrelated to the column and each other.

    A column with few values, each of them frequent, gets enough to tell them all apart: it may be codes.
    """
    n_cells, n_values = counts.sum(), np.count_nonzero(counts)
    if n_values <= min(_FEW_VALUES, n_cells / _CELLS_PER_VALUE):
        curves = np.vstack((_CURVES[:TESTED_BENDS], _indicators(counts)))
    else:
        # More rows show finer wiggles, and would take what is left of them for dependence.
        curves = _CURVES[: max(round(0.7 * n_cells ** (1 / 3)), 4)]
        if counts.max() > PILE * n_cells:
            curves = np.vstack((curves, counts == counts.max()))
    return _orthonormal(np.vstack((np.ones(N_CODES), means, curves)), counts)[2:][:most]


def contrasts(counts: np.ndarray) -> np.ndarray:
    """(levels − 1, codes): standardised, unrelated terms that together tell all the levels apart."""
    terms = _orthonormal(np.vstack((np.ones(N_CODES), _indicators(counts))), counts)[1:]
    return terms if len(terms) else np.zeros((1, N_CODES))


def _indicators(counts: np.ndarray) -> np.ndarray:
    return np.flatnonzero(counts)[1:, None] == np.arange(N_CODES)


def _orthonormal(functions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Gram–Schmidt on functions of a column's codes, without those that the earlier ones determine."""
    weights, terms, rank = counts / max(counts.sum(), 1), np.empty((len(functions), N_CODES)), 0
    for function in functions:
        left = function - (terms[:rank] @ (weights * function)) @ terms[:rank]
        variance = (weights * left) @ left
        if variance > _DEPENDENT:
            terms[rank], rank = left / math.sqrt(variance), rank + 1
    terms[:, MISSING] = 0.0
    return terms[:rank]
