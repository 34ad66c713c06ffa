"""Logarithms of upper tail probabilities, accurate where the probability itself underflows."""

import math

import numpy as np
from scipy import special

from ..jit import kernel, pasted_step

_TOLERANCE = 1e-15
_TINY = 1e-300
_MOST_TERMS = 100_000


@kernel
def log_normal_tail(z: float) -> float:
    """log P(|Z| > z), for z ≥ 0."""
    if z < 30.0:
        return math.log(math.erfc(z * math.sqrt(0.5)))
    w = 1.0 / (z * z)
    mills_series = 1.0 - w * (1.0 - 3.0 * w * (1.0 - 5.0 * w * (1.0 - 7.0 * w)))
    return -0.5 * z * z + math.log(mills_series * math.sqrt(2.0 / math.pi) / z)


@kernel
def log_t_tail(t: float, df: float) -> float:
    """log P(|T| > t) for Student's t."""
    ratio = t * t / df
    if df < 100.0 or ratio > 2.0:
        return log_f_tail(t * t, 1.0, df)
    # Hill's (1970) normalising expansion: as accurate here, in a fifth of the time.
    a = df - 0.5
    b = 48.0 * a * a
    y = a * math.log1p(ratio)
    correction = (((-0.4 * y - 3.3) * y - 24.0) * y - 85.5) / (0.8 * y * y + 100.0 + b)
    return log_normal_tail(((correction + y + 3.0) / b + 1.0) * math.sqrt(y))


@kernel
def log_f_tail(f: float, df_top: float, df_bottom: float) -> float:
    """log P(F > f), from the incomplete beta function."""
    odds = f * df_top / df_bottom
    if odds <= 0.0:
        return 0.0
    if odds == math.inf:
        return -math.inf
    a, b, x = 0.5 * df_bottom, 0.5 * df_top, 1.0 / (1.0 + odds)
    log_front = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    log_front += b * math.log(odds) - (a + b) * math.log1p(odds)
    if x < (a + 1.0) / (a + b + 2.0):
        return log_front + math.log(_beta_fraction(a, b, x) / a)
    return math.log1p(-math.exp(log_front) * _beta_fraction(b, a, odds * x) / b)


@kernel
def log_chi2_tail(statistic: float, df: float) -> float:
    """log P(χ² > statistic), from the incomplete gamma function."""
    if statistic <= 0.0 or df <= 0.0:
        return 0.0
    a, x = 0.5 * df, 0.5 * statistic
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1.0:
        term = total = 1.0 / a
        while term > _TOLERANCE * total:
            a += 1.0
            term *= x / a
            total += term
        return math.log1p(-math.exp(log_front) * total)
    fraction = upper = x + 1.0 - a
    lower = 0.0
    for i in range(1, _MOST_TERMS):
        upper, lower = _lentz(upper, lower, i * (a - i), x + 2.0 * i + 1.0 - a)
        fraction *= upper * lower
        if abs(upper * lower - 1.0) < _TOLERANCE:
            break
    return log_front - math.log(fraction)


@pasted_step
def _beta_fraction(a: float, b: float, x: float) -> float:
    fraction, upper, lower = 1.0, 1.0, 0.0
    for i in range(1, _MOST_TERMS):
        m = i // 2
        numerator = -(a + m) * (a + b + m) if i % 2 else m * (b - m)
        upper, lower = _lentz(upper, lower, numerator * x / ((a + i - 1.0) * (a + i)), 1.0)
        fraction *= upper * lower
        if abs(upper * lower - 1.0) < _TOLERANCE:
            break
    return 1.0 / fraction


@pasted_step
def _lentz(upper: float, lower: float, numerator: float, denominator: float) -> tuple[float, float]:
    """One term of a continued fraction by Lentz's method, which multiplies it by `upper * lower`."""
    return denominator + numerator / upper + _TINY, 1.0 / (denominator + numerator * lower + _TINY)


def chi2_with_tail(log_p: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    """The inverse of `log_chi2_tail`, and its straight continuation where p is too small for a float."""
    representable = np.maximum(log_p, -700.0)
    return special.chdtri(df, np.exp(representable)) + 2 * (representable - np.maximum(log_p, -1e6))
