"""Logistic and Poisson regression with a random intercept, by Laplace's approximation."""

import math

import numpy as np
lazy from scipy import optimize

from ...jit import numeric_kernel
from ...numerics.glm import poisson_mean, sum_of_logs
from ...numerics.least_squares import dot
from .test import Model

_MOST_STEPS, _SETTLED = 100, 1e-7


class Laplace:
    """The deviance as a function of the coefficients and, last, the intercepts' standard deviation."""

    def __init__(self, model: Model) -> None:
        self.model, self.modes = model, np.zeros(len(model.clusters.size))
        self.variance = np.empty(len(model.response))  # of each row, at the latest parameters
        self.identified = model.clusters.size.max() > 1

    def fit(self, start: np.ndarray) -> tuple[float, np.ndarray]:
        start[-1] *= self.identified
        self.deviance(start)
        options = {"hess_inv0": self._inverse_curvature(start[-1]), "gtol": 1e-3}
        result = optimize.minimize(self.deviance, start, jac=True, method="BFGS", options=options)
        return float(result.fun), result.x

    def deviance(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Its value and its gradient."""
        kind, response, design, _, (start, size), *_ = self.model
        return _deviance(
            kind == "count", response, design, start, size, parameters, self.modes, self.variance
        )

    def _inverse_curvature(self, sigma: float) -> np.ndarray:
        design, clusters = self.model.design, self.model.clusters
        weighted, totals = design * self.variance, clusters.sums(self.variance)
        sums, shrinkage = clusters.sums(weighted), sigma**2 / (1 + sigma**2 * totals)
        curvature = 1e-3 * np.eye(len(design) + 1)
        curvature[:-1, :-1] += weighted @ design.T - (sums * shrinkage) @ sums.T
        curvature[-1, -1] += 1 + 2 * np.sum(shrinkage * totals**2 / (1 + sigma**2 * totals))
        inverse = np.linalg.inv(2 * curvature)
        return (inverse + inverse.T) / 2


@numeric_kernel
def _deviance(
    is_count: bool,
    response: np.ndarray,
    design: np.ndarray,
    start: np.ndarray,
    size: np.ndarray,
    parameters: np.ndarray,
    modes: np.ndarray,
    variance: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Updates each cluster's mode, in standard deviations, and each row's variance."""
    sigma, odds = parameters[-1], poisson_mean(design, parameters)
    mean, by_row, gradient = np.empty(len(odds)), np.empty(len(odds)), np.zeros(len(parameters))
    value = 0.0
    for cluster in range(len(modes)):
        rows = slice(start[cluster], start[cluster] + size[cluster])
        own, means, variances, pulls = response[rows], mean[rows], variance[rows], by_row[rows]
        mode = modes[cluster] = _find_mode(is_count, own, odds[rows], sigma, modes[cluster], means, variances)
        observed = expected = total = skews = 0.0
        for row in range(len(own)):
            pulls[row] = variances[row] * (1.0 if is_count else 1 - 2 * means[row])
            observed, expected = observed + own[row], expected + means[row]
            total, skews = total + variances[row], skews + pulls[row]
        curvature, error = 1 + sigma**2 * total, observed - expected
        shrinkage, moved = sigma**2 / curvature, mode + sigma * (error - sigma * mode * total) / curvature
        value += mode**2 + math.log(curvature) - 2 * sigma * mode * observed + 2 * expected * is_count
        gradient[-1] += 2 * sigma * total / curvature + shrinkage * skews * moved - 2 * mode * error
        for row in range(len(own)):
            pulls[row] = shrinkage * (pulls[row] - shrinkage * skews * variances[row]) - 2 * (
                own[row] - means[row]
            )
    if not is_count:
        for row in range(len(mean)):
            odds[row] = variance[row] / mean[row]  # the chance of a 0, without cancellation
        value -= 2 * sum_of_logs(odds)
    for i in range(len(design)):
        value -= 2 * parameters[i] * dot(design[i], response)
        gradient[i] = dot(design[i], by_row)
    return value, gradient


@numeric_kernel
def _find_mode(
    is_count: bool,
    response: np.ndarray,
    odds: np.ndarray,
    sigma: float,
    mode: float,
    mean: np.ndarray,
    variance: np.ndarray,
) -> float:
    """Of one cluster's intercept, by Newton's method. Leaves its rows' means and variances there."""
    saturation = 0.0 if is_count else 1.0
    for _ in range(_MOST_STEPS):
        factor, error, total = math.exp(min(max(sigma * mode, -40.0), 40.0)), 0.0, 0.0
        for row in range(len(response)):
            rest = 1 / (1 + saturation * factor * odds[row])
            mean[row] = factor * odds[row] * rest
            variance[row] = mean[row] * rest
            error, total = error + response[row] - mean[row], total + variance[row]
        step = (sigma * error - mode) / (1 + sigma**2 * total)
        if abs(step) < _SETTLED:
            break
        mode += step / max(1.0, abs(sigma * step))
    return mode
