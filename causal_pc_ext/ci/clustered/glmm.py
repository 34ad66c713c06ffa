"""Likelihood ratios of generalised linear models with a random intercept for each cluster."""

import math

import numpy as np

from ...jit import numeric_kernel
from ...numerics.least_squares import factor_in_place, weighted_gram
from ...numerics.tails import log_f_tail
from ..base import UNTESTABLE, Outcome
from ..mixed.symmetric import overdispersion
from .gee import score_test
from .laplace import Laplace
from .test import ClusteredTest, Model, independence_fit

_GOLDEN = (math.sqrt(5) - 1) / 2


class GlmmTest(ClusteredTest):
    """Exact for a continuous response, and by Laplace's approximation for the others."""

    def test_model(self, model: Model) -> Outcome:
        if model.between and model.n_contrasts > 1:
            # Some contrasts vary less between clusters than any random intercept allows, which costs power.
            return score_test(model)
        q, inflation = len(model.design) - model.n_null, 1.0
        if model.kind == "continuous":
            null, (deviance, dependence) = _linear(model, model.n_null)[0], _linear(model, len(model.design))
        else:
            smaller = Laplace(model._replace(design=model.design[: model.n_null]))
            null, start = smaller.fit(np.append(independence_fit(model, model.n_null), 0.7))
            larger = Laplace(model)
            deviance, best = larger.fit(np.concatenate((start[:-1], np.zeros(q), [max(abs(start[-1]), 0.2)])))
            dependence = best[-1] ** 2 * larger.variance.mean()
            if model.kind == "count":
                shrunk = model.clusters.sums(larger.variance) * best[-1] ** 2
                inflation = overdispersion(
                    model.response, larger.variance, len(best) + np.sum(shrunk / (1 + shrunk))
                )
        ratio = max(null - deviance, 0.0)
        rows, used = _effective_rows(model, dependence)
        if rows - used < 1:
            return UNTESTABLE
        f = math.expm1(min(ratio / inflation / rows, 600)) * (rows - used) / q
        return Outcome(log_f_tail(f, float(q), rows - used), ratio, q, 0)


def _effective_rows(model: Model, dependence: float) -> tuple[float, float]:
    """The rows and the parameters of the ordinary regression whose F test this likelihood ratio resembles.

    A predictor that varies only between clusters has as many rows as there are clusters. Taking its
    likelihood ratio as χ² would reject too often. `dependence` is the ratio of the two variances.
    """
    size, n_rows = model.clusters.size, len(model.response)
    between = model.clusters.sums(model.design) ** 2 / size
    weighted = between @ (1 / (1 + size * dependence))
    share = weighted / (weighted + np.maximum(n_rows - between.sum(axis=1), 0))
    tested, n_within = share[model.n_null :].mean(), max(n_rows - len(size), 1)
    rows = min(1 / (tested**2 / len(size) + (1 - tested) ** 2 / n_within), n_rows)
    lost = tested * share.sum() / len(size) + (1 - tested) * (1 - share).sum() / n_within
    return float(rows), float(rows * lost)


def _linear(model: Model, size: int) -> tuple[float, float]:
    """The least deviance with the first `size` predictors, and the variance ratio that gives it."""
    columns = np.concatenate((model.design[:size], model.response[None]))
    return _profile(columns @ columns.T, model.clusters.sums(columns), model.clusters.size)


@numeric_kernel
def _profile(gram: np.ndarray, sums: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Golden-section search over the logarithm of the variance ratio."""
    low, high = -16.0, 16.0
    inner = high - _GOLDEN * (high - low)
    best = _linear_deviance(gram, sums, sizes, math.exp(inner))
    while abs(high - low) > 1e-4:
        trial = low + _GOLDEN * (high - low)
        deviance = _linear_deviance(gram, sums, sizes, math.exp(trial))
        if deviance < best:
            low, inner, best = inner, trial, deviance
        else:
            low, high = trial, low
    return best, math.exp(inner)


@numeric_kernel
def _linear_deviance(gram: np.ndarray, sums: np.ndarray, sizes: np.ndarray, ratio: float) -> float:
    shrinkage, log_determinant, n_rows = np.empty(len(sizes)), 0.0, 0
    for cluster, size in enumerate(sizes):
        shrinkage[cluster] = ratio / (1 + size * ratio)
        log_determinant += math.log1p(size * ratio)
        n_rows += size
    block = np.empty(gram.shape)
    weighted_gram(sums, shrinkage, block)
    for i in range(len(gram)):
        for j in range(i + 1):
            block[i, j] = gram[i, j] - block[i, j]
    factor_in_place(block)
    return 2 * n_rows * math.log(max(block[-1, -1], 1e-6)) + log_determinant
