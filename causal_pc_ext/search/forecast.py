"""The warning that a skeleton search is about to take very long."""

import time

import numpy as np
from scipy import special

from ..errors import warn
from .levels import NOT_SEPARATED, Level
from .runner import Runner
from .subsets import Walk

_PATIENCE_SECONDS = 1.0  # between looks
_ALARMING_SECONDS = 300.0
_SIZES_AHEAD = 6


class Forecast:
    """Watches one level, whose search goes on to sets of `largest` members."""

    def __init__(self, runner: Runner, walk: Walk, level: Level, largest: int) -> None:
        self.runner, self.walk, self.level, self.largest = runner, walk, level, largest
        self.started = self.looked = time.perf_counter()
        self.tests_before = runner.n_tests

    def look(self, done: int) -> None:
        now, level = time.perf_counter(), self.level
        if self.runner.warned or level.n_drawn < 2 or now - self.looked < _PATIENCE_SECONDS:
            return
        self.looked = now
        degrees = self.walk.visible.sum(axis=1)
        tests = self._tests_ahead(degrees, done)
        seconds = tests * (now - self.started) / max(self.runner.n_tests - self.tests_before, 1)
        if seconds > _ALARMING_SECONDS:
            self.runner.warned = True
            warn(
                f"The search may take very long: one variable still has {degrees.max()} neighbours, so sets of "
                f"{level.size} and more may need {tests:.1g} tests ({seconds / 60:,.0f} minutes). "
                f"Pass max_k={level.size - 1} to stop before them, or lower alpha."
            )

    def _tests_ahead(self, degrees: np.ndarray, done: int) -> float:
        """Suppose that each later level removes the same share of the edges as this one has so far."""
        level = self.level
        surviving = (1 + np.count_nonzero(level.found.set_size[level.queue[:done]] == NOT_SEPARATED)) / (
            1 + done
        )
        tests = special.comb(degrees - 1, level.size)[level.pairs[level.queue[done:]]].sum()
        for ahead in range(1, min(self.largest - level.size, _SIZES_AHEAD) + 1):
            later = np.floor(degrees * surviving**ahead)
            tests += later @ special.comb(later - 1, level.size + ahead)
        return float(tests)
