"""The symmetric test for mixed data: likelihood ratios, with a regression to suit each response."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...graph.pdag import Pdag
from ...numerics.glm import MULTINOMIAL, ORDINAL, POISSON, fit, poisson_mean, refit
from ...numerics.least_squares import inverse_factor, with_intercept
from ...numerics.tails import log_chi2_tail
from ..base import UNTESTABLE, Outcome
from ..family import Setup
from ..fitting import cached
from .dummies import DummyTest
from .symmetric import RegressionTest, overdispersion

_MODELS = {"binary": MULTINOMIAL, "nominal": MULTINOMIAL, "ordinal": ORDINAL, "count": POISSON}
_PREFERRED_RESPONSES = ("continuous", "binary", "nominal", "ordinal", "count")
_MOST_PARAMETERS = 120


class NullFit(NamedTuple):
    response: np.ndarray
    n_levels: int  # that occur in these rows; 0 for counts
    coefficients: np.ndarray
    log_likelihood: float


class MixedTest(RegressionTest):
    def __init__(self, setup: Setup, symmetric: bool) -> None:
        self.closed_form = DummyTest(setup)
        super().__init__(setup.table, self.closed_form.expanded)
        self.symmetric, self.levels = symmetric, setup.table.levels.tolist()
        self.widths = np.diff(self.expanded.start).tolist()

    def score(self, graph: Pdag, related: np.ndarray) -> Any:
        return self.closed_form.score(graph, related)

    def direction(
        self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...], second: bool
    ) -> Outcome:
        if second and not self.symmetric:
            return UNTESTABLE
        pair = sorted((x, y), key=lambda v: (_PREFERRED_RESPONSES.index(self.types[v]), self.levels[v]))
        response, predictor = pair[::-1] if second else pair
        linear = self.closed_form(x, y, given)
        if self.types[response] == "continuous" or linear.df <= 0:
            return linear
        model, design = (
            _MODELS[self.types[response]],
            with_intercept(self.predictors((*given, predictor), gaps)),
        )
        (width, n_rows), n_added = design.shape, self.widths[predictor]
        n_logits = self.levels[response] - 1 if model == MULTINOMIAL else 1
        if n_logits * width > min(_MOST_PARAMETERS, n_rows / 2):
            return linear  # such a fit would be slow, and mostly separated
        null = self._null_fit(response, given, gaps)
        coefficients, log_likelihood = refit(model, design, null.response, null.coefficients, n_added)
        ratio, n_logits = 2 * (log_likelihood - null.log_likelihood), min(n_logits, max(null.n_levels - 1, 1))
        if n_added > 1:  # levels that are absent here, or that the given columns determine, do not count
            n_added = int(inverse_factor(design @ design.T)[1][-n_added:].sum())
        if math.isnan(ratio) or n_added == 0:
            return linear
        if model == POISSON:
            is_overdispersed = (
                overdispersion(null.response, poisson_mean(design, coefficients), float(width)) > 1
            )
            inflation = _sandwich_inflation(design, null, self.widths[predictor]) if is_overdispersed else 1.0
        else:
            inflation = _small_sample_inflation(n_rows, width - self.widths[predictor], n_added, n_logits)
        df = float(n_logits * n_added)
        return Outcome(log_chi2_tail(ratio / inflation, df), max(ratio, 0.0), df, n_rows)

    @cached(floats_per_row=1)
    def _null_fit(self, column: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> NullFit:
        response, n_levels = self.values[column, self.rows(gaps)], self.levels[column]
        if n_levels:
            counts = np.bincount(codes := response.astype(np.intp))
            # The first level is the reference. Were it a rare one, the fit could fail, by how levels are named.
            order = np.argsort(counts == 0 if self.types[column] == "ordinal" else -counts, kind="stable")
            response, n_levels = np.argsort(order).astype(float)[codes], np.count_nonzero(counts)
        design = with_intercept(self.predictors(given, gaps))
        return NullFit(response, n_levels, *fit(_MODELS[self.types[column]], design, response, n_levels))


def _sandwich_inflation(design: np.ndarray, null: NullFit, n_added: int) -> float:
    """How much more the added predictors' score varies than Poisson's law says (Rao and Scott's factor).

    One dispersion for all rows would not do: the variance of real counts grows faster than their mean.
    """
    mean = poisson_mean(design[:-n_added], null.coefficients)
    transform, kept = inverse_factor((design * mean) @ design.T)
    scores = transform[-n_added:] @ design * (null.response - mean)
    return max(float(np.sum(scores**2)) / max(kept[-n_added:].sum(), 1), 1.0)


def _small_sample_inflation(n_rows: int, n_null: int, n_added: int, n_logits: float) -> float:
    """A Bartlett factor, where the plain χ² would reject over 6.5% at the 5% level, and otherwise 1.

    It is the linear model's factor, with parameters counted more heavily, as simulations call for.
    """
    used = (1.25 + 0.1 * n_logits) * (n_null + (n_added + n_logits + 1) / 2)
    factor = n_rows / max(n_rows - used, n_rows / 4)
    return factor if factor > 1 + 0.13 / math.sqrt(n_added * n_logits) else 1.0
