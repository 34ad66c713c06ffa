"""Generalised estimating equations, with an exchangeable working correlation."""

from typing import NamedTuple

import numpy as np

from ...numerics.tails import log_f_tail
from ..base import UNTESTABLE, Outcome
from .test import ClusteredTest, Model, independence_fit, mean_and_variance

_MOST_STEPS = 30
_SEPARATED = 10.0  # a linear predictor that varies this much has run off towards infinity
_MOST_LEVERAGE = 0.5
# In a balanced design, an effect and its robust variance can both be 0. This share of the model's variance is added.
_ROUNDING = 1e-12


class Equations(NamedTuple):
    """At one value of the coefficients, cluster by cluster."""

    coefficients: np.ndarray
    scores: np.ndarray  # (clusters, predictors)
    information: np.ndarray  # (clusters, predictors, predictors)


class GeeTest(ClusteredTest):
    """Wald's statistic with the bias-reduced (Mancl–DeRouen) variance, a one-step jackknife of the clusters."""

    def test_model(self, model: Model) -> Outcome:
        n_clusters, added = len(model.clusters.size), slice(model.n_null, None)
        q = len(model.design) - model.n_null
        if n_clusters < q + 3:
            return UNTESTABLE
        if model.n_contrasts:  # Wald's slight excess would add up over the contrasts
            return score_test(model)
        fit = _solve(model, len(model.design))
        if fit is None or (
            model.kind != "continuous" and np.ptp(fit.coefficients[added] @ model.design[added]) > _SEPARATED
        ):
            return score_test(model)
        total = fit.information.sum(axis=0)
        inverse = np.linalg.inv(total)
        # Each cluster's share of the information on the added predictors, the others accounted for.
        contrast = inverse[:, added] @ np.linalg.solve(inverse[added, added], inverse[added])
        shares = (fit.information * contrast).sum(axis=(1, 2))
        if shares.max() > _MOST_LEVERAGE:
            return score_test(model)
        without = total * (1 + 1e-9) - fit.information + 1e-9 * np.eye(len(total))
        shifts = np.linalg.solve(without, fit.scores[:, :, None])[:, added, 0]
        variance = shifts.T @ shifts + _ROUNDING * inverse[added, added]
        wald = float(fit.coefficients[added] @ np.linalg.solve(variance, fit.coefficients[added]))
        return Outcome(_hotelling_log_p(wald * n_clusters / (n_clusters - 1), q, n_clusters), wald, q, 0)


def _hotelling_log_p(statistic: float, q: int, n_clusters: int) -> float:
    return log_f_tail(
        statistic * (n_clusters - q) / (q * (n_clusters - 1.0)), float(q), float(n_clusters - q)
    )


def score_test(model: Model) -> Outcome:
    """Wald's test breaks down under separation, or when few clusters hold a level. This one needs no such fit."""
    null = _solve(model, model.n_null)
    start = independence_fit(model, model.n_null) if null is None else null.coefficients
    k, q = model.n_null, len(model.design) - model.n_null
    at_null = _equations(model, np.append(start, np.zeros(q)))
    total = at_null.information.sum(axis=0)
    scores = at_null.scores[:, k:] - at_null.scores[:, :k] @ np.linalg.lstsq(total[:k, :k], total[:k, k:])[0]
    n_clusters, sums = len(scores), scores.sum(axis=0)
    statistic = float(sums @ np.linalg.lstsq(scores.T @ scores + _ROUNDING * total[k:, k:], sums)[0])
    hotelling = (n_clusters - 1) * statistic / max(n_clusters - statistic, 1e-9)
    return Outcome(_hotelling_log_p(hotelling, q, n_clusters), statistic, q, 0)


def _solve(model: Model, size: int) -> Equations | None:
    """Fisher scoring for the first `size` predictors, or None if it does not settle."""
    model = model._replace(design=model.design[:size])
    coefficients = independence_fit(model, size)
    for _ in range(_MOST_STEPS):
        design, errors, shrinkage = _standardised(model, coefficients)
        sums = model.clusters.sums(design)
        score = design @ errors - sums @ (shrinkage * model.clusters.sums(errors))
        step = np.linalg.solve(design @ design.T - (sums * shrinkage) @ sums.T + 1e-9 * np.eye(size), score)
        coefficients = coefficients + step
        if step @ score < 1e-7 * (errors @ errors) / len(errors):
            return _equations(model, coefficients)
    return None


def _equations(model: Model, coefficients: np.ndarray) -> Equations:
    design, errors, shrinkage = _standardised(model, coefficients)
    sums = model.clusters.sums(design)
    scores = model.clusters.sums(design * errors) - sums * shrinkage * model.clusters.sums(errors)
    information = (
        np.array([model.clusters.sums(design * row) for row in design]) - sums[:, None] * sums * shrinkage
    )
    return Equations(coefficients, scores.T, information.transpose(2, 0, 1))


def _standardised(model: Model, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weighted design, the Pearson residuals, and c for each cluster: its inverse correlation is I − c 11ᵀ."""
    mean, variance = mean_and_variance(model.kind, coefficients @ model.design)
    spread, size = np.sqrt(variance), model.clusters.size
    errors, n_parameters = (model.response - mean) / spread, len(coefficients)
    squares, totals = errors @ errors, model.clusters.sums(errors)
    n_pairs, correlation = (size @ size - len(errors)) / 2, 0.0
    if n_pairs > n_parameters:
        covariance = (totals @ totals - squares) / 2 / (n_pairs - n_parameters)
        correlation = min(
            max(covariance * (len(errors) - n_parameters) / squares, -0.5 / (size.max() - 1)), 0.99
        )
    return model.design * spread, errors, correlation / (1 + (size - 1) * correlation)
