"""Maximum likelihood for logistic, multinomial, proportional-odds and Poisson regression.

A design is (predictors, rows), with the intercept first. Newton's method with step halving stops on the
deviance, so it also copes with separation, where the coefficients have no limit.
"""

import math

import numpy as np

from ..jit import inline_step, numeric_kernel
from .least_squares import dot, predict, solve_in_place, weighted_gram

MULTINOMIAL, ORDINAL, POISSON = range(3)  # logistic regression is multinomial with two levels

_MOST_STEPS = 200
_NEAR = 1e-4  # of the greatest log-likelihood, which the quadratic model then gives to about 1e-6
_LONGEST_STEP = 8.0  # a rare level's first steps would otherwise overshoot by far
_LARGEST_LINEAR = 40.0
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@numeric_kernel
def fit(model: int, design: np.ndarray, response: np.ndarray, n_levels: int) -> tuple[np.ndarray, float]:
    """The coefficients and the log-likelihood. Every level must occur; counts have `n_levels` 0.

    MULTINOMIAL has one run of coefficients for each level but the first. ORDINAL has its thresholds first.
    """
    intercepts, counts = np.empty(max(n_levels - 1, 1)), np.zeros(max(n_levels, 1))
    for value in response:
        counts[int(value) if n_levels else 0] += 1.0 if n_levels else value
    intercepts[0], below = math.log(counts[0] / len(response)), 0.0
    for level in range(n_levels - 1):
        below += counts[level]
        odds = below / (len(response) - below) if model == ORDINAL else counts[level + 1] / counts[0]
        intercepts[level] = math.log(odds)
    return refit(model, design, response, intercepts, len(design) - 1)


@numeric_kernel
def refit(
    model: int, design: np.ndarray, response: np.ndarray, smaller: np.ndarray, n_added: int
) -> tuple[np.ndarray, float]:
    """As `fit`, starting from the coefficients of the design without its last `n_added` predictors."""
    run = len(design) - n_added if model == MULTINOMIAL else len(smaller)
    coefficients = np.zeros(len(smaller) // run * (run + n_added))
    for i in range(len(smaller)):
        coefficients[i + i // run * n_added] = smaller[i]
    return coefficients, _maximise(model, design, response, coefficients)


@numeric_kernel
def _maximise(model: int, design: np.ndarray, response: np.ndarray, coefficients: np.ndarray) -> float:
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
        if not value >= best - 1e-9 - 1e-13 * abs(best):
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
        longest = _LONGEST_STEP
        for i in range(size):
            longest = max(longest, abs(step[i]))
        for i in range(size):
            step[i] *= _LONGEST_STEP / longest
            coefficients[i] += step[i]
    return np.nan


@inline_step
def _exp(x: float) -> float:
    """To 13 digits within ±40, and constant beyond. Unlike libm's, this vectorises."""
    small, result = min(max(x, -_LARGEST_LINEAR), _LARGEST_LINEAR) * (1 / 128), 0.0
    for coefficient in _TAYLOR:
        result = result * small + coefficient
    for _ in range(7):
        result *= result
    return result


@numeric_kernel
def sum_of_logs(values: np.ndarray) -> float:
    """One logarithm serves eight values, which `_exp` keeps far from overflow."""
    total = 0.0
    for start in range(0, len(values), 8):
        product = 1.0
        for value in values[start : start + 8]:
            product *= value
        total += math.log(product)
    return total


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
    value, total = 0.0, np.ones(n_rows)
    for a in range(n_logits):
        odds = chance[a]
        for row in range(n_rows):
            value += min(odds[row], _LARGEST_LINEAR) * (response[row] == a + 1)
            odds[row] = _exp(odds[row])
            total[row] += odds[row]
    for a in range(n_logits):
        odds = chance[a]
        for row in range(n_rows):
            odds[row] /= total[row]
    value -= sum_of_logs(total)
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
    return value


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
    for cut in range(1, n_cuts):
        if not coefficients[cut] > coefficients[cut - 1]:
            return -np.inf
    linear, above, below = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    predict(slopes, coefficients[n_cuts:], linear)
    for row in range(n_rows):
        level = int(response[row])
        above[row] = coefficients[level] if level < n_cuts else np.inf
        below[row] = coefficients[level - 1] if level > 0 else -np.inf
    chance, up, down, up_up, down_down, up_down = _between_thresholds(linear, above, below)

    gradient.fill(0.0)
    information.fill(0.0)
    block, weights = np.empty((len(slopes), len(slopes))), np.empty(n_rows)
    for cut in range(n_cuts):
        slope = curvature = with_previous = 0.0
        for row in range(n_rows):
            is_upper, is_lower = 1.0 * (response[row] == cut), 1.0 * (response[row] == cut + 1)
            slope += is_upper * up[row] - is_lower * down[row]
            curvature += is_upper * up_up[row] + is_lower * down_down[row]
            with_previous += is_upper * up_down[row]
            weights[row] = is_upper * (up_up[row] + up_down[row]) + is_lower * (down_down[row] + up_down[row])
        information[cut, max(cut - 1, 0)] = with_previous
        gradient[cut], information[cut, cut] = slope, curvature
        for i in range(len(slopes)):
            information[n_cuts + i, cut] = -dot(slopes[i], weights)
    for row in range(n_rows):
        down[row] -= up[row]
        weights[row] = up_up[row] + down_down[row] + 2 * up_down[row]
    weighted_gram(slopes, weights, block)
    for i in range(len(slopes)):
        gradient[n_cuts + i] = dot(slopes[i], down)
        for j in range(i + 1):
            information[n_cuts + i, n_cuts + j] = block[i, j]
    return sum_of_logs(chance)


@numeric_kernel
def _between_thresholds(linear: np.ndarray, above: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's chance, and the derivatives of its logarithm by its upper and its lower threshold."""
    n_rows = len(linear)
    for row in range(n_rows):
        above[row] = 1 / (1 + _exp(linear[row] - above[row]))
    for row in range(n_rows):
        below[row] = 1 / (1 + _exp(linear[row] - below[row]))
    chance, up, down = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        upper, lower = above[row], below[row]
        chance[row] = upper - lower
        up[row], down[row] = upper * (1 - upper) / (upper - lower), lower * (1 - lower) / (upper - lower)
    for row in range(n_rows):  # the inputs have served, and take the second derivatives
        above[row] = up[row] * (up[row] - 1 + 2 * above[row])
        below[row] = down[row] * (down[row] + 1 - 2 * below[row])
        linear[row] = -up[row] * down[row]
    return chance, up, down, above, below, linear


@numeric_kernel
def poisson_mean(design: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    mean = np.empty(design.shape[1])
    predict(design, coefficients, mean)
    for row in range(len(mean)):
        mean[row] = _exp(mean[row])
    return mean


@numeric_kernel
def _poisson(
    design: np.ndarray,
    response: np.ndarray,
    coefficients: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
) -> float:
    mean, errors, value = poisson_mean(design, coefficients), np.empty(len(response)), 0.0
    for row in range(len(response)):
        errors[row] = response[row] - mean[row]
        value -= mean[row]
    for i in range(len(design)):
        value += coefficients[i] * dot(design[i], response)
    for i in range(len(design)):
        gradient[i] = dot(design[i], errors)
    weighted_gram(design, mean, information)
    return value
