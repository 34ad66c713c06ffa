"""Permutation p-values."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from .base import Question
from .family import Setup

_FEWEST_WITHOUT_ALPHA = 999
_FEWEST_EXCEEDANCES = 10  # keeps an early estimate of p precise enough to weigh colliders with
_BATCH_CELLS = 2**20


class MonteCarlo(NamedTuple):
    permutations: int
    alpha: float | None  # None inside causal-learn, which never tells a test its alpha
    seed: int

    def log_p(
        self,
        observed: float,
        draw: Callable[[np.random.Generator, int], np.ndarray],
        cells: int,
        question: Question,
    ) -> float:
        """`draw(rng, count)` gives permuted statistics, each of which takes about `cells` of memory.

        Drawing stops once p > alpha is certain (Besag and Clifford 1991).
        """
        x, y, given = question
        rng = np.random.default_rng([self.seed, x, y, *given, len(given)])
        enough = (
            math.inf if self.alpha is None else max(self.alpha * (self.permutations + 1), _FEWEST_EXCEEDANCES)
        )
        done = exceeding = 0
        while done < self.permutations and exceeding < enough:
            count = min(self.permutations - done, max(24, 4 * done), max(1, _BATCH_CELLS // cells))
            exceeding += int(np.count_nonzero(draw(rng, count) >= observed - 1e-10 * abs(observed) - 1e-12))
            done += count
        return math.log((1 + exceeding) / (1 + done))

    def correlation_log_p(self, first: np.ndarray, second: np.ndarray, r: float, question: Question) -> float:
        """For a correlation r of two vectors of residuals."""
        first, second = (
            centred / np.linalg.norm(centred) for centred in (first - first.mean(), second - second.mean())
        )
        n_rows = len(first)

        def draw(rng: np.random.Generator, count: int) -> np.ndarray:
            """Shuffling takes far longer than multiplying, so each shuffle of one meets each of the other."""
            shape = (math.isqrt(count - 1) + 1, n_rows)
            firsts, seconds = (rng.permuted(np.broadcast_to(each, shape), axis=1) for each in (first, second))
            return np.abs(firsts @ seconds.T).ravel()[:count]

        # Residuals lie in fewer dimensions than their permutations do, which inflates r by this much.
        return self.log_p(abs(r) * math.sqrt(1 - len(question[2]) / (n_rows - 1)), draw, n_rows, question)


def monte_carlo(permutations: int | None, setup: Setup) -> MonteCarlo | None:
    """Check that so many permutations can reject at all."""
    if permutations is None:
        return None
    alpha = setup.alpha
    fewest = _FEWEST_WITHOUT_ALPHA if alpha is None else max(1, math.ceil(1 / alpha - 1 - 1e-9))
    if not isinstance(permutations, Integral) or permutations < fewest:
        where = (
            "inside causal-learn, which does not tell a test its alpha"
            if alpha is None
            else f"at alpha={alpha}"
        )
        raise ValueError(
            f"permutations={permutations!r} is too few {where}: every pair might be called independent. "
            f"Use a whole number of at least {fewest}."
        )
    return MonteCarlo(int(permutations), alpha, setup.seed)
