import numpy as np
import pytest
from scipy import integrate, special, stats

from causal_pc_ext.numerics.tails import log_chi2_tail, log_f_tail, log_normal_tail, log_t_tail

SIZES = [0, 1e-6, 0.1, 1, 2.5, 6, 14, 31, 1e3, 1e6]


def far_tail(distribution, start):
    """log P(X > start) by quadrature of the density's ratio, which cannot underflow."""
    top = distribution.logpdf(start)
    width = start * 1e-6 / (top - distribution.logpdf(start * (1 + 1e-6)))
    area = integrate.quad(
        lambda u: np.exp(distribution.logpdf(start + u * width) - top), 0, np.inf, epsrel=1e-6
    )[0]
    return top + np.log(area * width)


def expected(distribution, value):
    tail = distribution.sf(value)
    return np.log(tail) if tail > 1e-280 else far_tail(distribution, value)


@pytest.mark.parametrize("df", [1, 3, 30, 99, 100, 1000, 10**6])
def test_student(df):
    for t in SIZES:
        assert log_t_tail(float(t), float(df)) == pytest.approx(
            np.log(2) + expected(stats.t(df), t), 1e-7, 1e-9
        )


@pytest.mark.parametrize("df", [0.3, 1, 4, 90, 5000, 10**7])
def test_chi_squared(df):
    for value in [*SIZES, df, df * 1.01]:
        assert log_chi2_tail(float(value), float(df)) == pytest.approx(
            expected(stats.chi2(df), value), 1e-6, 1e-8
        )


@pytest.mark.parametrize(("top", "bottom"), [(1, 5), (3, 200), (40, 2000)])
def test_fisher(top, bottom):
    for f in SIZES:
        assert log_f_tail(float(f), top * 1.0, bottom * 1.0) == pytest.approx(
            expected(stats.f(top, bottom), f), 1e-7, 1e-9
        )


def test_normal():
    for z in SIZES:
        assert log_normal_tail(float(z)) == pytest.approx(np.log(2) + special.log_ndtr(-z), 1e-10, 1e-12)
