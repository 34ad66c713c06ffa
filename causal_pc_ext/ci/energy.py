"""The paper's distance test: (partial) distance correlation by permutation (Székely and Rizzo 2014)."""

import math

import numpy as np
from scipy.spatial.distance import cdist

from ..data.linear import EXACT
from ..data.table import Table
from ..errors import DataError
from ..jit import numeric_kernel
from .base import UNTESTABLE, Outcome
from .fitting import FittingTest
from .permutation import MonteCarlo

MOST_ROWS = 5000  # three n × n matrices take 600 MB


class PublishedDistanceTest(FittingTest):
    """Its statistic is dCor², or the partial distance correlation. Columns are standardised first."""

    batch = 1

    def __init__(self, table: Table, draws: MonteCarlo) -> None:
        if table.n_rows > MOST_ROWS:
            raise DataError(
                f"The published distance test needs n² memory: its limit is {MOST_ROWS:,} rows, and the table "
                f"has {table.n_rows:,}. Use the default variant, or a sample of the rows."
            )
        super().__init__(table)
        self.draws = draws

    def test_on(self, x: int, y: int, given: tuple[int, ...], gaps: tuple[int, ...]) -> Outcome:
        first, second = (_centred(self.cells((end,), gaps), unbiased=bool(given)) for end in (x, y))
        if given:
            third = _centred(self.cells(given, gaps), unbiased=True)
            for matrix in (first, second):
                matrix -= np.vdot(matrix, third) / max(np.vdot(third, third), EXACT) * third
        n_rows, norm = len(first), math.sqrt(np.vdot(first, first) * np.vdot(second, second))
        if norm < EXACT * n_rows**2:
            return UNTESTABLE

        def draw(rng: np.random.Generator, count: int) -> np.ndarray:
            orders = rng.permuted(np.tile(np.arange(n_rows, dtype=np.uint32), (count, 1)), axis=1)
            return _permuted_products(first, second, orders) / norm

        observed = float(np.vdot(first, second)) / norm
        # A draw needs little memory, but n² time, during which Ctrl-C waits.
        return Outcome(
            self.draws.log_p(observed, draw, n_rows**2 // 200 + 1, (x, y, given)), observed, 1.0, n_rows
        )


def _centred(columns: np.ndarray, unbiased: bool) -> np.ndarray:
    """The matrix of distances between rows, U-centred or double-centred."""
    matrix, n_rows = cdist(columns.T, columns.T), columns.shape[1]
    means = matrix.sum(axis=0) / (n_rows - 2 * unbiased)
    matrix -= means
    matrix -= means[:, None] - means.sum() / (n_rows - unbiased)
    if unbiased:
        np.fill_diagonal(matrix, 0.0)
    return matrix


@numeric_kernel
def _permuted_products(first: np.ndarray, second: np.ndarray, orders: np.ndarray) -> np.ndarray:
    products = np.zeros(len(orders))
    for draw, order in enumerate(orders):
        for i in range(len(order)):
            fixed, moved, below = first[i], second[order[i]], 0.0
            for j in range(i):
                below += fixed[j] * moved[order[j]]
            products[draw] += 2 * below + fixed[i] * moved[order[i]]
    return products
