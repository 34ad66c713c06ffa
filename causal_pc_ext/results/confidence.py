"""Confidence in edges from one run's p-values. Each function takes the matrix of the pairs' largest log p."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special
lazy from scipy import optimize
lazy from sklearn import metrics

from ..errors import DataError

_LEAST_LOG_P = -1e6


class Roc(NamedTuple):
    curve: pd.DataFrame  # false_positive_rate and true_positive_rate, when pairs up to log_p are edges
    auc: float


def _tested(log_p: np.ndarray) -> np.ndarray:
    return np.triu(~np.isnan(log_p), 1)


def proper_scores(log_p: np.ndarray, n_edges: int) -> np.ndarray:
    """PROPeR (Triantafillou et al. 2014): the p-values are a mixture of a uniform and a Beta(ξ, 1) density."""
    log_p = np.maximum(log_p, _LEAST_LOG_P)
    values = log_p[_tested(log_p)]
    if len(values) == 0:
        return log_p
    # Largest p-values crowd towards 1, so Storey's share of non-edges could otherwise reach 100%.
    most = 1 - max(min(n_edges, len(values) - 0.5), 0.5) / len(values)
    null_share = min(max(2 * np.mean(values > math.log(0.5)), 0.5 / len(values)), most)

    def log_odds(log_xi: float, log_p: np.ndarray) -> np.ndarray:
        return log_xi + (math.exp(log_xi) - 1) * log_p - special.logit(null_share)

    fit = optimize.minimize_scalar(
        lambda log_xi: -np.logaddexp(0, log_odds(log_xi, values)).sum(), bounds=(-16, 0)
    )
    return special.expit(log_odds(fit.x, log_p))


def fdr_bound(log_p: np.ndarray, alpha: float) -> float:
    """min(1, m p* / E) (Tsamardinos and Brown 2008), for m pairs, and E edges whose largest p is p*."""
    values = log_p[_tested(log_p)]
    edges = values[values <= math.log(alpha)]
    return min(1.0, len(values) * math.exp(edges.max()) / len(edges)) if len(edges) else 0.0


def roc(log_p: np.ndarray, adjacent: np.ndarray) -> Roc:
    tested = _tested(log_p)
    if len(np.unique(adjacent[tested])) < 2:
        raise DataError("A ROC curve needs a true graph with both adjacent and non-adjacent pairs.")
    false, true, cuts = metrics.roc_curve(adjacent[tested], -np.maximum(log_p[tested], _LEAST_LOG_P))
    curve = pd.DataFrame({"false_positive_rate": false, "true_positive_rate": true, "log_p": -cuts})
    return Roc(curve, float(metrics.auc(false, true)))
