"""The paper's G² test, and its p-value by permutation within strata."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ...graph.pdag import Pdag
from ..base import IndependenceTest, Outcome
from ..family import Setup
from ..permutation import MonteCarlo, monte_carlo
from .test import CountTest, Formula


def g2(setup: Setup, permutations: int | None = None) -> IndependenceTest:
    test, draws = CountTest(setup.table, Formula.G2), monte_carlo(permutations, setup)
    return test if draws is None else PermutedCounts(test, draws)


class PermutedCounts(IndependenceTest):
    """Permuting a stratum's rows draws a table with its margins. Drawing the table directly is far quicker."""

    releases_gil = True

    def __init__(self, test: CountTest, draws: MonteCarlo) -> None:
        self.closed_form, self.draws = test, draws

    def score(self, graph: Pdag, related: np.ndarray) -> Any:
        return self.closed_form.score(graph, related)

    def outruns(self, score: Any, dag: np.ndarray) -> np.ndarray:
        return self.closed_form.outruns(score, dag)

    def __call__(self, x: int, y: int, given: tuple[int, ...]) -> Outcome:
        plain = self.closed_form(x, y, given)
        if plain.df < 0 or plain.statistic == 0:
            return plain
        row_totals, column_totals = self._margins(x, y, given)
        fixed = (
            _sum_n_log_n(row_totals.sum(axis=0))
            - _sum_n_log_n(row_totals.ravel())
            - _sum_n_log_n(column_totals.ravel())
        )

        def draw(rng: np.random.Generator, count: int) -> np.ndarray:
            return _draw_cells(row_totals, column_totals, rng, count)

        observed = plain.statistic / 2 - fixed
        return plain._replace(log_p=self.draws.log_p(observed, draw, column_totals.size, (x, y, given)))

    def _margins(self, x: int, y: int, given: tuple[int, ...]) -> tuple[np.ndarray, ...]:
        """The (levels, strata) totals of x and of y."""
        columns = [x, y, *given]
        codes, levels = self.closed_form.data.codes[columns], self.closed_form.data.levels[columns]
        codes = codes[:, (codes < levels[:, None]).all(axis=0)].astype(np.int64)
        stratum = np.zeros(codes.shape[1], dtype=np.int64)
        for z_codes, z_levels in zip(codes[2:], levels[2:], strict=True):
            stratum = pd.factorize(stratum * z_levels + z_codes)[0]
        n_strata = stratum.max() + 1
        return tuple(
            np.bincount(codes[end] * n_strata + stratum, minlength=levels[end] * n_strata).reshape(
                -1, n_strata
            )
            for end in range(2)
        )


def _sum_n_log_n(counts: np.ndarray) -> np.ndarray:
    return xlogy(counts, counts).sum(axis=-1)


def _draw_cells(
    row_totals: np.ndarray, column_totals: np.ndarray, rng: np.random.Generator, count: int
) -> np.ndarray:
    """Σ n log n over the cells of `count` random sets of tables, one hypergeometric cell at a time."""
    left = np.repeat(column_totals[:, None, :], count, axis=1)
    total = np.zeros(count)
    for row_total in row_totals[:-1]:
        to_place, beyond = np.tile(row_total, (count, 1)), left.sum(axis=0)
        for column in left:
            beyond -= column
            cell = rng.hypergeometric(column, beyond, to_place) if beyond.any() else to_place.copy()
            column -= cell
            to_place -= cell
            total += _sum_n_log_n(cell)
    return total + _sum_n_log_n(left).sum(axis=0)
