"""Maximum likelihood for logistic, multinomial, proportional-odds and Poisson regression.

A design is (predictors, rows), with the intercept first. Newton's method with step halving stops on the
deviance, so it also copes with separation, where the coefficients have no limit.
"""

import math

import numpy as np

from ..jit import numeric_kernel
from .linalg import dot, predict, solve_in_place, weighted_gram

MULTINOMIAL, ORDINAL, POISSON = range(3)  # logistic regression is multinomial with two levels

_MOST_STEPS = 60
_NEAR = 1e-5  # of the log-likelihood, which the quadratic model then gives to about 1e-8


def start_values(model: int, response: np.ndarray, n_levels: int, n_predictors: int) -> np.ndarray:
    """The fit with an intercept alone. ORDINAL has its thresholds first, and then the slopes."""
    shares = np.bincount(response.astype(np.intp), minlength=n_levels) / len(response) if n_levels else None
    if shares is None:
        intercepts = np.log([response.mean()])
    elif model == ORDINAL:
        below = np.cumsum(shares)[:-1]
        intercepts = np.log(below / (1 - below))
    else:
        intercepts = np.log(shares[1:] / shares[0])
    return widen(model, intercepts, n_levels, n_predictors - 1)


def widen(model: int, coefficients: np.ndarray, n_levels: int, n_added: int) -> np.ndarray:
    """The same fit, with zero slopes for predictors added at the end of the design."""
    by_level = coefficients.reshape(n_levels - 1 if model == MULTINOMIAL else 1, -1)
    return np.concatenate((by_level, np.zeros((len(by_level), n_added))), axis=1).ravel()


@numeric_kernel
def maximise(model: int, design: np.ndarray, response: np.ndarray, coefficients: np.ndarray) -> float:
    """Improve `coefficients` in place, and return the greatest log-likelihood, or NaN if the fit failed."""
    size = len(coefficients)
    gradient, information, step = np.empty(size), np.empty((size, size)), np.zeros(size)
    best = -np.inf
    for _ in range(_MOST_STEPS):
        if model == MULTINOMIAL:
            value = _multinomial(design, response, coefficients, gradient, information)
        elif model == ORDINAL:
            value = _ordinal(design, response, coefficients, gradient, information)
        else:
            value = _poisson(design, response, coefficients, gradient, information)
        if not value >= best - 1e-9:
            for i in range(size):
                step[i] /= 2
                coefficients[i] -= step[i]
            continue
        best = value
        for i in range(size):
            step[i] = gradient[i]
            information[i, i] += 1e-9  # keeps the step finite along a separated direction
        solve_in_place(information, step)
        gain = dot(step, gradient) / 2
        if gain < _NEAR:
            return best + gain
        for i in range(size):
            coefficients[i] += step[i]
    return np.nan


@numeric_kernel
def _multinomial(
    design: np.ndarray,
    response: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
) -> float:
    width, n_rows = design.shape
    n_logits = len(coefficients) // width
    chance, weights, block = np.empty((n_logits, n_rows)), np.empty(n_rows), np.empty((width, width))
    for a in range(n_logits):
        predict(design, coefficients[a * width :], chance[a])
    value, product = 0.0, 1.0
    for row in range(n_rows):
        top = 0.0
        for a in range(n_logits):
            top = max(top, chance[a, row])
        value += (chance[int(response[row]) - 1, row] if response[row] > 0 else 0.0) - top
        total = math.exp(-top) if top > 0 else 1.0
        for a in range(n_logits):
            chance[a, row] = math.exp(chance[a, row] - top) if chance[a, row] < top else 1.0
            total += chance[a, row]
        for a in range(n_logits):
            chance[a, row] /= total
        product *= total
        if product > 1e300:  # one logarithm serves hundreds of rows
            value, product = value - math.log(product), 1.0
    for a in range(n_logits):
        for row in range(n_rows):
            weights[row] = (response[row] == a + 1) - chance[a, row]
        for i in range(width):
            gradient[a * width + i] = dot(design[i], weights)
        for b in range(a + 1):
            for row in range(n_rows):
                weights[row] = chance[a, row] * ((a == b) - chance[b, row])
            weighted_gram(design, weights, block)
            for i in range(width):
                for j in range(width):
                    information[a * width + i, b * width + j] = block[i, j]
    return value - math.log(product)


@numeric_kernel
def _ordinal(
    design: np.ndarray,
    response: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
) -> float:
    """P(level ≤ j) = logistic(threshold j − slopes · predictors)."""
    slopes, n_rows = design[1:], design.shape[1]
    n_cuts = len(coefficients) - len(slopes)
    linear, pull, weights = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    predict(slopes, coefficients[n_cuts:], linear)
    gradient.fill(0.0)
    information.fill(0.0)
    value = 0.0
    for row in range(n_rows):
        level = int(response[row])
        upper = 1 / (1 + math.exp(linear[row] - coefficients[level])) if level < n_cuts else 1.0
        lower = 1 / (1 + math.exp(linear[row] - coefficients[level - 1])) if level > 0 else 0.0
        if not upper > lower:
            return -np.inf
        value += math.log(upper - lower)
        # Derivatives of the row's log-likelihood by its upper and its lower threshold.
        up, down = upper * (1 - upper) / (upper - lower), lower * (1 - lower) / (upper - lower)
        up_up, down_down, up_down = up * (up - 1 + 2 * upper), down * (down + 1 - 2 * lower), -up * down
        pull[row], weights[row] = down - up, up_up + down_down + 2 * up_down
        if level < n_cuts:
            gradient[level] += up
            information[level, level] += up_up
            for i in range(len(slopes)):
                information[n_cuts + i, level] -= (up_up + up_down) * slopes[i, row]
        if level > 0:
            gradient[level - 1] -= down
            information[level - 1, level - 1] += down_down
            for i in range(len(slopes)):
                information[n_cuts + i, level - 1] -= (down_down + up_down) * slopes[i, row]
        if 0 < level < n_cuts:
            information[level, level - 1] += up_down
    block = np.empty((len(slopes), len(slopes)))
    weighted_gram(slopes, weights, block)
    for i in range(len(slopes)):
        gradient[n_cuts + i] = dot(slopes[i], pull)
        for j in range(i + 1):
            information[n_cuts + i, n_cuts + j] = block[i, j]
    return value


@numeric_kernel
def _poisson(
    design: np.ndarray,
    response: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
) -> float:
    mean, errors = np.empty(len(response)), np.empty(len(response))
    predict(design, coefficients, mean)
    value = 0.0
    for row in range(len(response)):
        # Measured from near the saturated model, so that large counts lose no precision.
        linear, mean[row] = mean[row], math.exp(mean[row])
        errors[row] = response[row] - mean[row]
        value += response[row] * (linear - math.log(max(response[row], 1.0))) + errors[row]
    for i in range(len(design)):
        gradient[i] = dot(design[i], errors)
    weighted_gram(design, mean, information)
    return value
