"""One pair copula: Gaussian, Student t or independence, by AIC and maximum likelihood."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyvinecopulib as pv
from scipy import special

from ..errors import check_choice

FAMILIES = {
    "independence": pv.BicopFamily.indep,
    "gaussian": pv.BicopFamily.gaussian,
    "student": pv.BicopFamily.student,
}
_SPELLINGS = FAMILIES | {"indep": pv.BicopFamily.indep, "t": pv.BicopFamily.student}
# AIC prefers the t copula from a score of about 1.4. Well below that, its costly fit is skipped.
_LEAST_TAIL_SCORE = 0.7


class PairFitter:
    def __init__(self, families: Sequence[Any], pretest: float | None, n_rows: int) -> None:
        self.families = set()
        for family in [families] if isinstance(families, str) else families:
            name = getattr(family, "name", family)
            check_choice("elliptical family", name, _SPELLINGS)
            self.families.add(_SPELLINGS[name])
        if not self.families - {pv.BicopFamily.indep}:
            raise ValueError("families must include 'gaussian' or 'student'.")
        if pretest is not None and not 0 < pretest < 1:
            raise ValueError(f"pretest is a level between 0 and 1, or None; got {pretest!r}.")
        self.least_tau = 0.0
        if pretest is not None and pv.BicopFamily.indep in self.families:
            spread = math.sqrt(2 * (2 * n_rows + 5) / (9 * n_rows * (n_rows - 1)))
            self.least_tau = -special.ndtri(pretest / 2) * spread
        self.independence = pv.Bicop()

    def __call__(self, first: np.ndarray, second: np.ndarray, tau: float) -> Any:
        if abs(tau) < self.least_tau:
            return self.independence
        pair, student = np.array([first, second]).T, pv.BicopFamily.student
        fits = [
            _fit(pair, family) for family in sorted(self.families - {student}, key=lambda family: family.name)
        ]
        if student in self.families and (
            pv.BicopFamily.gaussian not in self.families or _tail_score(pair, fits[0]) > _LEAST_TAIL_SCORE
        ):
            fits.append(_fit(pair, student))
        return min(fits, key=lambda fit: fit.aic())


def _fit(pair: np.ndarray, family: Any) -> Any:
    copula = pv.Bicop(family)
    copula.fit(pair)
    return copula


def _tail_score(pair: np.ndarray, gaussian: Any) -> float:
    """The derivative of the t copula's log-likelihood by 1 / df at the Gaussian fit, over √n."""
    z, rho = special.ndtri(pair.T), gaussian.parameters[0, 0]
    pull = (z - rho * z[::-1]) / (1 - rho**2)
    distance, squares = (z * pull).sum(axis=0), z * z
    margins = (z - pull) * z * (squares + 1) - (squares * (squares - 2) - 1)
    return float((distance * (distance - 4)).sum() + margins.sum()) / (4 * math.sqrt(len(pair)))
