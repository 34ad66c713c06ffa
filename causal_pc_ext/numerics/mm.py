"""MM regression (Yohai 1987), and the robust distances that start it.

Starts are deterministic, so a fit depends on neither a seed nor the order of the rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from ..jit import numeric_kernel
from .least_squares import dot, inverse_factor, predict, solve_in_place, weighted_gram

_S_TUNING = 1.548  # half the rows may be outliers
_M_TUNING = 4.685  # 95% efficiency on Gaussian errors
_MOST_STEPS = 200
_COVERED = 0.75
_COLLAPSED = 1e-7  # a scale this far below its start means that most rows fit exactly

BISQUARE, SHARP = 0, 1


class Fit(NamedTuple):
    residuals: np.ndarray
    scale: float  # 0 when over half the rows fit exactly, as with heavy ties


def mm_regression(
    design: np.ndarray, response: np.ndarray, starts: list[np.ndarray], tolerance: float = 1e-5
) -> Fit:
    """A bisquare S-estimate from the best of the `starts`, which are row weights, then a bisquare M-step."""
    fits = []
    for weights in starts:
        residuals = response.copy()
        _refit(design, weights, residuals)
        fits.append(
            Fit(residuals, _s_estimate(design, residuals, median(np.abs(residuals)) / 0.6745, tolerance))
        )
    best = min(fits, key=lambda fit: fit.scale)
    if best.scale > 0:
        m_step(design, best.residuals, best.scale * _M_TUNING, BISQUARE, tolerance)
    return best


def median(values: np.ndarray) -> float:
    """np.median, less its overhead."""
    middle, parted = len(values) // 2, values.copy()
    parted.partition(middle)
    return float(parted[middle] if len(values) % 2 else (parted[middle] + parted[:middle].max()) / 2)


def typical_rows(columns: np.ndarray) -> np.ndarray:
    """The rows whose squared MCD distance is within the 0.975 quantile of χ².

    A column in which half the rows share one value has no robust scale, and is left out.
    """
    centred = columns - np.array([median(column) for column in columns]).reshape(-1, 1)
    spread = np.array([median(column) for column in np.abs(centred)])
    scaled = centred[spread > 0] / spread[spread > 0, None]
    n_columns, n_rows = scaled.shape
    if n_columns == 0:
        return np.ones(n_rows, dtype=bool)
    design, distances = np.concatenate((np.ones((1, n_rows)), scaled)), (scaled**2).sum(axis=0)
    covered, inside = int(_COVERED * n_rows), np.zeros(n_rows, dtype=bool)
    for _ in range(_MOST_STEPS):
        nearest = distances <= np.partition(distances, covered)[covered] * (1 + 1e-9)
        if np.count_nonzero(nearest != inside) <= n_rows // 500:
            break
        inside = nearest
        _distances(design, inside.astype(float), distances)
    cutoff = median(distances) * special.chdtri(n_columns, 0.025) / special.chdtri(n_columns, 0.5)
    return distances <= cutoff if cutoff > 0 else np.ones(n_rows, dtype=bool)


@numeric_kernel
def _distances(design: np.ndarray, weights: np.ndarray, distances: np.ndarray) -> None:
    """Squared Mahalanobis distances, up to a factor, from the weighted rows' mean and covariance."""
    gram, whitened = np.empty((len(design), len(design))), np.empty(len(weights))
    weighted_gram(design, weights, gram)
    inverse = inverse_factor(gram)[0]
    for row in range(len(weights)):
        distances[row] = 0.0
    for i in range(1, len(design)):
        predict(design[: i + 1], inverse[i], whitened)
        for row in range(len(weights)):
            distances[row] += whitened[row] * whitened[row]


@numeric_kernel
def _refit(design: np.ndarray, weights: np.ndarray, residuals: np.ndarray) -> float:
    """One weighted least-squares step on the residuals, in place. Returns its weighted mean square."""
    gram, step, change = np.empty((len(design), len(design))), np.empty(len(design)), np.empty(len(weights))
    weighted_gram(design, weights, gram)
    for row in range(len(weights)):
        change[row] = weights[row] * residuals[row]
    for i in range(len(design)):
        step[i] = dot(design[i], change)
    solve_in_place(gram, step)
    predict(design, step, change)
    size = 0.0
    for row in range(len(weights)):
        residuals[row] -= change[row]
        size += weights[row] * change[row] * change[row]
    return size / len(weights)


@numeric_kernel
def weigh(residuals: np.ndarray, cutoff: float, shape: int, weights: np.ndarray) -> None:
    """Weights that reach 0 at `cutoff`. SHARP ones are 1 up to two thirds of it, and then fall smoothly."""
    for row in range(len(weights)):
        share = min((residuals[row] * (1 / cutoff)) ** 2, 1.0)
        if shape == SHARP:
            fallen = max(share - 4 / 9, 0.0) * (9 / 5)
            weights[row] = (1 - fallen) ** 2 * (1 + 2 * fallen)
        else:
            weights[row] = (1 - share) ** 2


@numeric_kernel
def _s_estimate(design: np.ndarray, residuals: np.ndarray, scale: float, tolerance: float) -> float:
    weights, start = np.empty(len(residuals)), scale
    for _ in range(_MOST_STEPS):
        if scale <= _COLLAPSED * start or scale < 1e-13:
            return 0.0
        loss = 0.0
        for row in range(len(residuals)):
            loss += 1 - (1 - min((residuals[row] * (1 / (scale * _S_TUNING))) ** 2, 1.0)) ** 3
        ratio = loss / (0.5 * (len(residuals) - len(design)))
        scale *= ratio
        weigh(residuals, scale * _S_TUNING, BISQUARE, weights)
        moved = math.sqrt(_refit(design, weights, residuals))
        # The scale is flat near its minimum, so it settles long before the coefficients do.
        if abs(ratio - 1) < tolerance and moved < 100 * tolerance * scale:
            break
    return scale


@numeric_kernel
def m_step(design: np.ndarray, residuals: np.ndarray, cutoff: float, shape: int, tolerance: float) -> None:
    """Reweighted least squares at a fixed scale, in place."""
    weights = np.empty(len(residuals))
    for _ in range(_MOST_STEPS):
        weigh(residuals, cutoff, shape, weights)
        if math.sqrt(_refit(design, weights, residuals)) < 0.1 * tolerance * cutoff:
            break
