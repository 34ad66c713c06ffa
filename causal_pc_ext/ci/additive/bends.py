"""The terms of a column that are looked up by its codes: the bends of a number, or the contrasts of labels."""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...data.sums import N_CODES, sums_by_code
from .scaled import BIN_CENTRES, MISSING, Scaled

MOST_BENDS = 10
_RIDGE, _DEPENDENT = 1e-11, 1e-7

# A parabola, and then ever faster waves, which are stretched in the tails, where cells are few.
_WAVES = np.cos(np.pi * np.arange(1, MOST_BENDS)[:, None] * special.ndtr(BIN_CENTRES / 1.6))
_CURVES = np.vstack((BIN_CENTRES**2, _WAVES))


class Histograms(NamedTuple):
    """(columns, codes): the number of observed cells with each code, and their mean."""

    counts: np.ndarray
    means: np.ndarray

    def select(self, columns: np.ndarray) -> "Histograms":
        return Histograms(self.counts[columns], self.means[columns])


def histograms_of(scaled: Scaled) -> Histograms:
    own = np.arange(len(scaled.values))
    sums = sums_by_code(scaled.codes, scaled.values, np.column_stack((np.full_like(own, -1), own)))
    sums[:, :, MISSING] = 0.0
    return Histograms(sums[:, 0], sums[:, 1] / np.maximum(sums[:, 0], 1))


def bends(histograms: Histograms, n_bends: int) -> np.ndarray:
    """(columns, bends, codes), the smoothest first: standardised, and unrelated to the column and each other.

    A bend for which a column has too few values is all zeros.
    """
    design = np.empty((len(histograms.counts), n_bends + 2, N_CODES))
    design[:, 0], design[:, 1], design[:, 2:] = 1.0, histograms.means, _CURVES[:n_bends]
    return _orthonormal(design, histograms.counts, first=2)


def contrasts(counts: np.ndarray) -> np.ndarray:
    """(levels − 1, codes): standardised, unrelated terms that together tell all the levels apart."""
    indicators = np.flatnonzero(counts)[1:, None] == np.arange(N_CODES)
    if len(indicators) == 0:
        return np.zeros((1, N_CODES))
    return _orthonormal(np.vstack((np.ones(N_CODES), indicators))[None], counts[None], first=1)[0]


def _orthonormal(design: np.ndarray, counts: np.ndarray, first: int) -> np.ndarray:
    """Gram–Schmidt on each column's functions of its codes. Returns those from `first` on."""
    weights = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    gram = (design * weights[:, None]) @ design.swapaxes(1, 2)
    factor = np.linalg.cholesky(gram + _RIDGE * np.eye(design.shape[1]))
    independent = np.diagonal(factor, axis1=1, axis2=2) ** 2 > _DEPENDENT
    terms = (np.linalg.inv(factor) * independent[:, :, None])[:, first:] @ design
    terms[:, :, MISSING] = 0.0
    return terms
