"""The paper's distance test: (partial) distance correlation by permutation (Székely and Rizzo 2014)."""

import math

import numpy as np
lazy from scipy.spatial.distance import cdist

from ...errors import DataError
from ...jit import numeric_kernel
from ...numerics.elimination import EXACT
from ...table.table import Table
from ..base import UNTESTABLE, Outcome
from ..fitting import FittingTest
from ..permutation import MonteCarlo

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
        others = self.cells((y, *given), gaps)
        first, second = _centred(self.cells((x,), gaps), bool(given)), _centred(others[:1], bool(given))
        slope = 0.0
        if given:
            third = _centred(others[1:], unbiased=True)
            for matrix in (first, second):
                slope = float(np.vdot(matrix, third)) / max(float(np.vdot(third, third)), EXACT)
                matrix -= slope * third
        n_rows, norm = len(first), math.sqrt(np.vdot(first, first) * np.vdot(second, second))
        if norm < EXACT * n_rows**2:
            return UNTESTABLE

        def draw(rng: np.random.Generator, count: int) -> np.ndarray:
            orders = rng.permuted(np.tile(np.arange(n_rows), (count, 1)), axis=1)
            return _permuted_products(first, others.take(orders, axis=1), slope) / norm

        observed = float(np.vdot(first, second)) / norm
        # Small batches of permuted columns stay in the processor's cache.
        return Outcome(self.draws.log_p(observed, draw, 32 * n_rows, (x, y, given)), observed, 1.0, n_rows)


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
def _permuted_products(first: np.ndarray, permuted: np.ndarray, slope: float) -> np.ndarray:
    """⟨first, distances of y − slope × distances of the given⟩, for (y and the given, draws, rows).

    `first` is centred, so the other matrix need not be. Computing its entries beats looking them up.
    """
    products, squares = np.zeros(permuted.shape[1]), np.empty(len(first))
    for i in range(len(first)):
        weights = first[i]
        for draw in range(len(products)):
            y, total = permuted[0, draw], 0.0
            for j in range(i):
                total += weights[j] * abs(y[j] - y[i])
            if len(permuted) > 1:
                for j in range(i):
                    squares[j] = 0.0
                for column in range(1, len(permuted)):
                    z = permuted[column, draw]
                    for j in range(i):
                        squares[j] += (z[j] - z[i]) ** 2
                for j in range(i):
                    total -= slope * weights[j] * math.sqrt(squares[j])
            products[draw] += 2 * total
    return products
